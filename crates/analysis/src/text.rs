//! Making long names fit.

use std::borrow::Cow;

/// The text, cut off with an ellipsis if it has more than `most` characters.
pub(crate) fn shorten(text: &str, most: usize) -> Cow<'_, str> {
    if text.len() <= most || text.chars().count() <= most {
        return Cow::Borrowed(text);
    }
    text.chars().take(most.saturating_sub(1)).chain(['…']).collect()
}

/// The text in at most `lines` lines of `columns` characters.
pub(crate) fn wrap(text: &str, columns: usize, lines: usize) -> Vec<String> {
    let characters: Vec<char> = shorten(text, columns.saturating_mul(lines)).chars().collect();
    characters.chunks(columns.max(1)).map(String::from_iter).collect()
}

/// A bar that is so many eighths of a column long.
pub fn bar(eighths: usize) -> String {
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
