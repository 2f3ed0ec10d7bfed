//! Whether each `__has_include` in a file asks for the name that is written after it.

use std::collections::HashSet;

use super::FILE_TESTS;
use super::gate::Gate;
use crate::text::{HeaderName, around, contains, is_in_word, spliced, starts_word, words};

const NAMING_DIRECTIVES: [&[u8]; 4] = [b"define", b"undef", b"ifdef", b"ifndef"];

/// What is known of the macros that were defined.
pub(super) struct FileTests<'a> {
    /// The words that the preprocessor may replace in an operand.
    pub replaced: HashSet<&'a [u8]>,
    pub gate: &'a Gate,
}

impl FileTests<'_> {
    pub fn are_literal_in(&self, text: &[u8]) -> bool {
        let text = spliced(text);
        let tests = FILE_TESTS.iter().flat_map(|test| around(&text, test));
        tests.filter(|(_, after)| !starts_word(after)).all(|(before, after)| {
            let line = before.rsplit(|c| b"\r\n".contains(c)).next().unwrap_or_default();
            HeaderName::operand(after).is_some_and(|name| self.is_literal(name))
                || self.is_only_named(line)
        })
    }

    /// In a macro's body or arguments, a name in angle brackets is tokens like any others.
    fn is_literal(&self, name: HeaderName) -> bool {
        // `-dD` doesn't print the built-in macros, such as `__LINE__`.
        let may_be_replaced = |word: &[u8]| self.replaced.contains(word) || word.ends_with(b"__");
        match name {
            // A backslash may hide the closing quote, and question marks may be a trigraph.
            HeaderName::Quoted(name) => !name.contains(['\\', '?']),
            HeaderName::Angled(name) => {
                name.bytes().all(|c| is_in_word(&c) || b"./+-".contains(&c))
                    && !name.contains("//")
                    && !words(name.as_bytes()).any(may_be_replaced)
            }
        }
    }

    /// Whether what follows this start of a line is surely in a comment, or a name that is only
    /// defined or asked about.
    fn is_only_named(&self, line: &[u8]) -> bool {
        // The line may have started inside a comment or a raw string.
        if contains(line, "*/") || line.contains(&b'"') {
            return false;
        }
        let comments = ["//", "/*"].into_iter().flat_map(|opener| around(line, opener));
        if comments.into_iter().any(|(code, _)| !code.iter().any(|c| b"'<".contains(c))) {
            return true;
        }
        let Some(directive) = line.trim_ascii().strip_prefix(b"#") else { return false };
        let directive = directive.trim_ascii_start();
        let condition = directive.strip_suffix(b"(").unwrap_or(directive).trim_ascii_end();
        // Pasting could make another word of `defined`.
        let asks_if_defined = matches!(words(condition).next(), Some(b"if" | b"elif"))
            && condition.rsplit(|c| !is_in_word(c)).next() == Some(b"defined")
            && !self.gate.names_risky_macro(condition);
        NAMING_DIRECTIVES.contains(&directive) || asks_if_defined
    }
}
