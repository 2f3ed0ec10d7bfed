//! Source, IR and assembly as lines and words. None of them has to be UTF-8.

use std::borrow::Cow;

use memchr::memmem;

const LONGEST_HEADER_NAME: usize = 4096;

/// The name of a file, as the preprocessor takes it.
#[derive(Clone, Copy)]
pub(crate) enum HeaderName<'a> {
    Quoted(&'a str),
    Angled(&'a str),
}

impl<'a> HeaderName<'a> {
    /// The one that text starts with, after any blanks.
    pub fn starting(text: &'a [u8]) -> Option<Self> {
        let text = text.trim_ascii_start();
        let (open, rest) = text[..text.len().min(LONGEST_HEADER_NAME)].split_first()?;
        let up_to = |close| str::from_utf8(&rest[..memchr::memchr(close, rest)?]).ok();
        match open {
            b'"' => up_to(b'"').map(Self::Quoted),
            b'<' => up_to(b'>').map(Self::Angled),
            _ => None,
        }
    }

    /// The one in the text that follows `__has_include` or its like.
    pub fn operand(text: &'a [u8]) -> Option<Self> {
        Self::starting(text.trim_ascii_start().strip_prefix(b"(")?)
    }
}

pub(crate) fn lines(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split(|&c| c == b'\n')
}

pub(crate) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|c| !is_in_word(c)).filter(|word| !word.is_empty())
}

pub(crate) fn is_in_word(c: &u8) -> bool {
    c.is_ascii_alphanumeric() || *c == b'_'
}

pub(crate) fn contains(text: &[u8], piece: &str) -> bool {
    memmem::find(text, piece.as_bytes()).is_some()
}

pub(crate) fn has_word(text: &[u8], word: &str) -> bool {
    around(text, word)
        .any(|(before, after)| !before.last().is_some_and(is_in_word) && !starts_word(after))
}

pub(crate) fn starts_word(text: &[u8]) -> bool {
    text.first().is_some_and(is_in_word)
}

/// The text before and after each occurrence of `piece`.
pub(crate) fn around<'a>(
    text: &'a [u8],
    piece: &'a str,
) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
    memmem::find_iter(text, piece).map(move |at| (&text[..at], &text[at + piece.len()..]))
}

/// Text as the preprocessor sees it, with each line that ends in a backslash joined to the next.
pub(crate) fn spliced(text: &[u8]) -> Cow<'_, [u8]> {
    let mut joined = Vec::new();
    let mut copied = 0;
    for backslash in memchr::memchr_iter(b'\\', text) {
        let after = &text[backslash + 1..];
        let blanks = after.iter().take_while(|c| b" \t\x0b\x0c".contains(c)).count();
        let line_end = match after[blanks..] {
            [b'\r', b'\n', ..] | [b'\n', b'\r', ..] => 2,
            [b'\r' | b'\n', ..] => 1,
            _ => continue,
        };
        joined.extend(&text[copied..backslash]);
        copied = backslash + 1 + blanks + line_end;
    }
    if copied == 0 {
        return Cow::Borrowed(text);
    }
    joined.extend(&text[copied..]);
    Cow::Owned(joined)
}
