//! The last steps of shortening, for a template with hundreds of instances and little room.

use std::collections::HashSet;

use gpuobj_demangle::Parts;

use super::distinct::{ELLIPSIS, repeats, tokens, unqualified};
use super::{cut_end, width_of};

/// Words are cut to these widths in turn.
const WORD_WIDTHS: [usize; 5] = [usize::MAX, 10, 6, 4, 2];

/// Ever shorter ways to write the instances' template arguments, each of which keeps them apart.
pub fn abbreviations(members: &[Parts]) -> impl Iterator<Item = Vec<String>> {
    let rows = Vec::from_iter(members.iter().map(|parts| {
        Vec::from_iter(parts.template_arguments.iter().map(|argument| bare(argument)))
    }));
    let columns = deciding_columns(&rows);
    let written = move |word_width: usize| {
        let label = |row: &Vec<String>| {
            let kept = Vec::from_iter(columns.iter().filter_map(|&column| row.get(column)));
            let shown = kept.iter().enumerate().map(|(position, argument)| {
                let own = without_repeat(argument, position.checked_sub(1).map(|at| kept[at]));
                with_words_cut(&own, word_width)
            });
            format!("<{}>", Vec::from_iter(shown).join(","))
        };
        Vec::from_iter(rows.iter().map(label))
    };
    WORD_WIDTHS.into_iter().map(written).filter(|labels| repeats(labels).is_empty())
}

/// The text with each identifier cut to a width. Numbers stay whole.
fn with_words_cut(text: &str, width: usize) -> String {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let cut = |piece: &str| {
        let (word, end) = piece.split_at(piece.trim_end_matches(|c| !is_in_word(c)).len());
        let is_number = word.starts_with(|c: char| c.is_ascii_digit());
        format!("{}{end}", cut_end(word, if is_number { usize::MAX } else { width }))
    };
    text.split_inclusive(|c| !is_in_word(c)).map(cut).collect()
}

/// An argument without what only gives its type: namespaces, a cast, a number's suffix and `const`.
fn bare(argument: &str) -> String {
    let text = unqualified(argument).replace(" const", "").replace(", ", ",");
    let value = text.strip_prefix('(').and_then(|cast| cast.split_once(')'));
    let word = |token| match token {
        number if str::starts_with(number, |c: char| c.is_ascii_digit()) => {
            number.trim_end_matches(['u', 'l'])
        }
        _ => token,
    };
    tokens(value.map_or(&text, |(_, value)| value)).into_iter().map(word).collect()
}

/// The fewest positions whose arguments tell as many rows apart as all of them do.
fn deciding_columns(rows: &[Vec<String>]) -> Vec<usize> {
    let distinct = |columns: &[usize]| {
        let keys = rows.iter().map(|row| Vec::from_iter(columns.iter().map(|&at| row.get(at))));
        HashSet::<Vec<_>>::from_iter(keys).len()
    };
    let mut columns = Vec::from_iter(0..rows.iter().map(Vec::len).max().unwrap_or(0));
    columns.retain(|&column| distinct(&[column]) > 1);
    let all = distinct(&columns);
    for position in (0..columns.len().min(MOST_TRIED)).rev() {
        let column = columns.remove(position);
        if distinct(&columns) < all {
            columns.insert(position, column);
        }
    }
    columns
}

/// Each try reads every argument, and no line has room for more than this many.
const MOST_TRIED: usize = 32;

/// A type that starts with the type before it, as `float*` after `float`, gets an ellipsis for that.
fn without_repeat(argument: &str, before: Option<&String>) -> String {
    const SHORTEST_REPEAT: usize = 5;
    let before = before.filter(|before| before.len() >= SHORTEST_REPEAT);
    match before.and_then(|before| argument.strip_prefix(before.as_str())) {
        Some(rest) if !matches!(argument, "true" | "false") => format!("{ELLIPSIS}{rest}"),
        _ => argument.to_owned(),
    }
}

/// A name in `room` columns. Where its start is that of another of the sorted `names`, the middle
/// goes and not the end.
pub fn shorten_among(name: &str, names: &[String], room: usize) -> String {
    let at = names.partition_point(|other| other.as_str() < name);
    let neighbours = [at.checked_sub(1), Some(at + 1)].into_iter().flatten();
    let shared = |other: &String| {
        let same = name.chars().zip(other.chars()).take_while(|(a, b)| a == b);
        same.map(|(c, _)| c.len_utf8()).sum::<usize>()
    };
    let shared = neighbours.filter_map(|at| names.get(at)).map(shared).max().unwrap_or(0);
    if width_of(name) <= room || width_of(&name[..shared]) + 1 < room || shared == name.len() {
        return cut_end(name, room).into_owned();
    }
    let own = cut_end(&name[shared..], room / 3);
    format!("{}{own}", cut_end(name, room - width_of(&own)))
}
