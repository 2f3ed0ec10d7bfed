//! The macros that `clang -E -dD` prints.

use std::collections::HashSet;

use super::FILE_TESTS;
use super::gate::Gate;
use crate::text::{has_word, is_in_word, lines, words};

/// Every definition, also those that were undone or replaced later.
pub(super) struct Macros<'a>(Vec<Definition<'a>>);

struct Definition<'a> {
    name: &'a [u8],
    parameters: &'a [u8],
    body: &'a [u8],
}

impl<'a> Macros<'a> {
    /// It gives nothing if a name has a character such as `$`, since we would not know it as a word.
    pub fn parse(preprocessed: &'a [u8]) -> Option<Self> {
        let definition = |line: &'a [u8]| {
            let (head, body) = line.split_at(memchr::memchr(b' ', line).unwrap_or(line.len()));
            let (name, parameters) =
                head.split_at(memchr::memchr(b'(', head).unwrap_or(head.len()));
            name.iter().all(is_in_word).then_some(Definition { name, parameters, body })
        };
        let definitions = lines(preprocessed).filter_map(|line| line.strip_prefix(b"#define "));
        definitions.map(definition).collect::<Option<_>>().map(Self)
    }

    /// The gate for text that may use these macros.
    pub fn gate(&self) -> Gate {
        let mut gate = Gate::default();
        let (mut risky, mut rest): (Vec<_>, Vec<_>) =
            self.0.iter().partition(|definition| !gate.passes(definition.body));
        while !risky.is_empty() {
            gate.risky.extend(risky.iter().map(|definition| definition.name.to_vec()));
            (risky, rest) =
                rest.into_iter().partition(|definition| gate.names_risky_macro(definition.body));
        }
        gate
    }

    /// The words that the preprocessor may replace in the operand of a test for a file.
    pub fn replaced_in_tests(&self) -> HashSet<&'a [u8]> {
        let has_test = |body| FILE_TESTS.iter().any(|test| has_word(body, test));
        let testing = self.0.iter().filter(|definition| has_test(definition.body));
        let parameters = testing.flat_map(|definition| words(definition.parameters));
        self.0.iter().map(|definition| definition.name).chain(parameters).collect()
    }
}
