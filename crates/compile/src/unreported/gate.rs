//! The quick check that spares most sources a closer look.

use std::collections::BTreeSet;

use super::templates::after_keywords;
use super::{CLOCK_MACROS, FILE_TESTS};
use crate::text::{contains, has_word, lines, spliced, words};

const PASTING: [&str; 2] = ["##", "%:%:"];
/// It reads a string as tokens, and `#` can have joined several tokens to one word in that string.
const PRAGMA_OPERATOR: &str = "_Pragma";
/// A pragma that expands it changes its later values, which `-E` would not show.
const COUNTER: &str = "__COUNTER__";
/// A universal character name may be a blank, and then a word starts right after its digits.
const CHARACTER_NAMES: [&str; 3] = ["\\u", "\\U", "\\N"];
/// They stand for a backslash and for `#`, in some dialects.
const TRIGRAPHS: [&str; 2] = ["??/", "??="];

/// It knows the risky macros of the headers that have had their closer look. A macro is risky if its
/// body would not pass the gate.
#[derive(Default)]
pub(crate) struct Gate {
    pub(super) risky: BTreeSet<Vec<u8>>,
}

impl Gate {
    /// Whether the text can neither spell nor make any of the words that matter.
    pub fn passes(&self, text: &[u8]) -> bool {
        let text = spliced(text);
        let mut names = CLOCK_MACROS.iter().chain(&FILE_TESTS).chain([&PRAGMA_OPERATOR, &COUNTER]);
        !names.any(|name| has_word(&text, name))
            && !PASTING.iter().chain(&CHARACTER_NAMES).any(|piece| contains(&text, piece))
            && after_keywords(&text).next().is_none()
            && !self.names_risky_macro(&text)
    }

    pub(super) fn names_risky_macro(&self, text: &[u8]) -> bool {
        !self.risky.is_empty() && words(text).any(|word| self.risky.contains(word))
    }

    pub fn encode(&self) -> Vec<u8> {
        Vec::from_iter(self.risky.iter().map(Vec::as_slice)).join(&b'\n')
    }

    pub fn decode(bytes: &[u8]) -> Self {
        Self { risky: lines(bytes).filter(|name| !name.is_empty()).map(Vec::from).collect() }
    }
}

/// Whether text may mean something other than what it spells. No result of such text is stored.
pub(crate) fn has_trigraph(text: &[u8]) -> bool {
    TRIGRAPHS.iter().any(|trigraph| contains(text, trigraph))
}

/// Whether an option has what is only understood in a file's text.
pub(crate) fn is_opaque_option(option: &str) -> bool {
    FILE_TESTS.iter().any(|name| option.contains(name)) || has_trigraph(option.as_bytes())
}
