//! Picking values out of text that may have been wrapped anywhere.

use std::borrow::Cow;

/// The text without the sequences that colour it on a terminal, which loggers put around lines.
pub fn without_colours(text: &str) -> Cow<'_, str> {
    if memchr::memchr(0x1b, text.as_bytes()).is_none() {
        return text.into();
    }
    let mut pieces = text.split("\x1b[");
    let first = pieces.next();
    let rest = pieces.map(|piece| {
        let rest = take(piece, |c| c.is_ascii_digit() || c == ';').1;
        rest.strip_prefix(['m', 'K']).unwrap_or(piece)
    });
    first.into_iter().chain(rest).collect()
}

/// The text without white space, which wrapping adds and takes away.
pub fn squeeze(text: &str) -> String {
    text.split_ascii_whitespace().collect()
}

/// What follows the first `key`.
pub fn after<'t>(text: &'t str, key: &str) -> Option<&'t str> {
    text.split_once(key).map(|(_, rest)| rest)
}

/// What lies between the first `key` and the next `end`.
pub fn between<'t>(text: &'t str, key: &str, end: &str) -> Option<&'t str> {
    after(text, key)?.split_once(end).map(|(inside, _)| inside)
}

/// The longest start of the text whose characters all pass a test, and the rest.
pub fn take(text: &str, test: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !test(c)).unwrap_or(text.len()))
}

/// The decimal number that the text begins with, and the rest.
pub fn decimal(text: &str) -> Option<(u64, &str)> {
    let (digits, rest) = take(text, |c| c.is_ascii_digit());
    Some((digits.parse().ok()?, rest))
}

/// The number that the text begins with, and the rest. HIP writes `0x0x` before some.
pub fn hexadecimal(text: &str) -> Option<(u64, &str)> {
    let (digits, rest) =
        take(text.strip_prefix("0x")?.trim_start_matches("0x"), |c| c.is_ascii_hexdigit());
    Some((u64::from_str_radix(digits, 16).ok()?, rest))
}

/// An address that is all of the text. C prints 0 as `(nil)`.
pub fn address(text: &str) -> Option<u64> {
    match hexadecimal(text) {
        Some((address, "")) => Some(address),
        _ => (text == "(nil)").then_some(0),
    }
}
