//! The last steps of shortening, for a template with hundreds of instances and little room.

use std::collections::HashSet;

use gpuobj_demangle::Parts;

use super::distinct::{ELLIPSIS, repeats, tokens, unqualified};
use super::{cut_end, width_of};

/// How an identifier such as `log_normal_distribution` is shortened.
#[derive(Clone, Copy)]
enum Cut {
    /// To this width, with an ellipsis: `log_n…`.
    End(usize),
    /// Each part to this many letters: `log_nor_dis`.
    Parts(usize),
    Initial,
}

const CUTS: [Cut; 8] = [
    Cut::End(usize::MAX),
    Cut::End(10),
    Cut::Parts(3),
    Cut::End(6),
    Cut::End(4),
    Cut::Parts(1),
    Cut::End(2),
    Cut::Initial,
];

/// Ever shorter ways to write the instances' template arguments, each of which keeps them apart.
/// Parameters are added where the arguments aren't enough.
pub fn abbreviations(members: &[Parts]) -> impl Iterator<Item = Vec<String>> {
    let arguments = members.iter().map(|parts| parts.template_arguments.len()).max().unwrap_or(0);
    let rows = Vec::from_iter(members.iter().map(|parts| {
        let mut row = Vec::from_iter(parts.template_arguments.iter().map(|text| bare(text)));
        row.resize(arguments, String::new());
        row.extend(parts.parameters.iter().flatten().map(|text| bare(text)));
        row
    }));
    let (of_template, of_function): (Vec<_>, Vec<_>) =
        deciding_columns(&rows).into_iter().partition(|&column| column < arguments);
    let written = move |cut: Cut| {
        let label = |row: &Vec<String>| {
            list(row, &of_template, ['<', '>'], cut) + &list(row, &of_function, ['(', ')'], cut)
        };
        Vec::from_iter(rows.iter().map(label))
    };
    CUTS.into_iter().map(written).filter(|labels| repeats(labels).is_empty())
}

/// Some columns of a row, in brackets.
fn list(row: &[String], columns: &[usize], [open, close]: [char; 2], cut: Cut) -> String {
    let mut kept = Vec::from_iter(columns.iter().filter_map(|&column| row.get(column)));
    kept.retain(|text| !text.is_empty());
    let shown = kept.iter().enumerate().map(|(position, text)| {
        let own = without_repeat(text, position.checked_sub(1).map(|at| kept[at]));
        with_words_cut(&own, cut)
    });
    match Vec::from_iter(shown).join(",") {
        nothing if nothing.is_empty() => nothing,
        text => format!("{open}{text}{close}"),
    }
}

/// The text with each identifier shortened. Numbers stay whole.
fn with_words_cut(text: &str, cut: Cut) -> String {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let start = |part: &str, letters| String::from_iter(part.chars().take(letters));
    let shorten = |piece: &str| {
        let (word, end) = piece.split_at(piece.trim_end_matches(|c| !is_in_word(c)).len());
        let mut parts = word.split('_').filter(|part| !part.is_empty());
        let short = match cut {
            _ if word.starts_with(|c: char| c.is_ascii_digit()) => word.to_owned(),
            Cut::End(width) => cut_end(word, width).into_owned(),
            Cut::Parts(letters) => Vec::from_iter(parts.map(|part| start(part, letters))).join("_"),
            Cut::Initial => start(parts.next().unwrap_or(word), 1),
        };
        short + end
    };
    text.split_inclusive(|c| !is_in_word(c)).map(shorten).collect()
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
    columns.truncate(MOST_TRIED);
    let all = distinct(&columns);
    for position in (0..columns.len()).rev() {
        let column = columns.remove(position);
        if distinct(&columns) < all {
            columns.insert(position, column);
        }
    }
    columns
}

/// Each try reads every argument, and no line has room for more than this many.
const MOST_TRIED: usize = 48;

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
