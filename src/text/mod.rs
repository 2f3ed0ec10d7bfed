//! Text for people: sizes, counts, and lines that have to fit.

mod abbreviation;
mod distinct;

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub use distinct::{fit_kernels, fit_paths};

/// A size such as `1.6 MB`.
pub fn human_size(bytes: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    match units.into_iter().find(|&(unit, _)| bytes as f64 >= unit * 0.99995) {
        Some((unit, name)) => format!("{:.1} {name}", bytes as f64 / unit),
        None => format!("{bytes} B"),
    }
}

/// `1 kernel` or `2 kernels`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The columns that text takes in a terminal.
pub fn width_of(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width() }
}

/// The characters that fit beside an ellipsis.
fn fitting(chars: impl Iterator<Item = char>, width: usize) -> impl Iterator<Item = char> {
    chars.scan(width.saturating_sub(1), |room, c| {
        *room = room.checked_sub(c.width().unwrap_or(1))?;
        Some(c)
    })
}

/// The text, with an ellipsis for the end that doesn't fit.
pub fn cut_end(text: &str, width: usize) -> Cow<'_, str> {
    if width_of(text) <= width {
        return text.into();
    }
    fitting(text.chars(), width).chain(['…']).collect()
}

/// The text, with an ellipsis for the start that doesn't fit.
pub fn cut_start(text: &str, width: usize) -> Cow<'_, str> {
    if width_of(text) <= width {
        return text.into();
    }
    let kept: usize = fitting(text.chars().rev(), width).map(char::len_utf8).sum();
    format!("…{}", &text[text.len() - kept..]).into()
}
