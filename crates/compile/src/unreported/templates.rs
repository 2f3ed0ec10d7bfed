//! The inline assembly in preprocessed C and C++.
//!
//! How such text splits into tokens depends on its dialect. So every `asm` is taken for the keyword,
//! even in a string, and only what follows it is read.

use super::assembly::assembly_reads_files;
use super::preprocessed::raw_string;
use crate::text::{around, contains, is_in_word, starts_word};

/// The operands that print a symbol's name, which can be any piece of a directive.
const NAMING_OPERANDS: [&str; 2] = ["%c", "%a"];

/// The text after each word that is `asm` once its underscores are trimmed.
pub(super) fn after_keywords(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    around(text, "asm").filter_map(|(before, after)| {
        let length = before.iter().rev().take_while(|c| is_in_word(c)).count();
        let (before, start) = before.split_at(before.len() - length);
        let after = &after[after.iter().take_while(|&&c| c == b'_').count()..];
        // After a backslash, the word starts with a universal character name, which may be a blank.
        let starts = start.iter().all(|&c| c == b'_') || before.ends_with(b"\\");
        (starts && !starts_word(after)).then_some(after)
    })
}

/// Whether any template may read a file. The text must have no comments and no directives.
pub(super) fn templates_read_files(code: &[u8]) -> bool {
    after_keywords(code).any(|after| {
        let is_in_qualifiers = |c: &&u8| is_in_word(c) || c.is_ascii_whitespace();
        match &after[after.iter().take_while(is_in_qualifiers).count()..] {
            [b'(', operands @ ..] => template(operands).is_none_or(|text| {
                assembly_reads_files(&text)
                    || NAMING_OPERANDS.iter().any(|operand| contains(&text, operand))
            }),
            // This may be a blank that we don't know.
            [next, ..] => *next == b'\\' || !next.is_ascii_graphic(),
            // A header may leave the rest to the source.
            [] => true,
        }
    })
}

/// The value of the adjacent string literals that text starts with, if they are the whole template.
fn template(mut text: &[u8]) -> Option<Vec<u8>> {
    let mut value = Vec::new();
    loop {
        text = match text.trim_ascii_start() {
            [b'"', rest @ ..] => decode_string(rest, &mut value)?,
            [b'R', b'"', rest @ ..] => {
                let (contents, rest) = raw_string(rest)?;
                value.extend(contents);
                rest
            }
            [b':' | b')', ..] => return Some(value),
            _ => return None,
        };
    }
}

/// Takes what follows an opening quote, adds the string's value, and gives what follows the string.
fn decode_string<'a>(mut text: &'a [u8], value: &mut Vec<u8>) -> Option<&'a [u8]> {
    loop {
        let byte;
        (byte, text) = match text {
            [b'"', rest @ ..] => return Some(rest),
            [b'\\', b'x', rest @ ..] => number(rest, 16, usize::MAX)?,
            [b'\\', b'0'..=b'7', ..] => number(&text[1..], 8, 3)?,
            [b'\\', b'n' | b'r' | b't' | b'f' | b'v', rest @ ..] => (b'\n', rest),
            [b'\\', quoted @ (b'\\' | b'"' | b'\''), rest @ ..] => (*quoted, rest),
            [b'\\', ..] | [] => return None,
            [plain, rest @ ..] => (*plain, rest),
        };
        value.push(byte);
    }
}

fn number(text: &[u8], radix: u32, most_digits: usize) -> Option<(u8, &[u8])> {
    let digits = text.iter().take(most_digits).take_while(|&&c| char::from(c).is_digit(radix));
    let (digits, rest) = text.split_at(digits.count());
    Some((u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()?, rest))
}
