//! Shortening names and paths so that they can still be told apart.

use std::collections::HashMap;

use gpuobj_demangle::{Parts, parts};

use super::abbreviation::{abbreviations, shorten_among};
use super::{cut_end, cut_start, width_of};

pub(super) const ELLIPSIS: &str = "…";

/// A label of at most `width` columns for each of these distinct kernels, given as mangled. What
/// says the least goes first: the return type, the parameters, the scope, and then the template
/// arguments that all instances share.
pub fn fit_kernels(mangled: &[&str], width: usize) -> Vec<String> {
    let mut labels = Vec::from_iter(mangled.iter().map(|name| (*name).to_owned()));
    let mut families: HashMap<String, Vec<(usize, Parts)>> = HashMap::new();
    let mut plain = Vec::new();
    for (index, name) in mangled.iter().enumerate() {
        match parts(name) {
            Some(parts) => families.entry(parts.name.clone()).or_default().push((index, parts)),
            None => plain.push(index),
        }
    }
    let mut names = Vec::from_iter(families.keys().cloned());
    names.sort_unstable();
    for family in families.into_values() {
        let (indexes, members): (Vec<_>, Vec<_>) = family.into_iter().unzip();
        for (index, label) in indexes.into_iter().zip(fit_family(&members, &names, width)) {
            labels[index] = label;
        }
    }
    let names = Vec::from_iter(plain.iter().map(|&index| mangled[index]));
    for (index, label) in plain.into_iter().zip(fit_texts(&names, width, cut_end)) {
        labels[index] = label;
    }
    numbered(labels, width)
}

/// A label of at most `width` columns for each of these distinct paths.
pub fn fit_paths(paths: &[&str], width: usize) -> Vec<String> {
    numbered(fit_texts(paths, width, cut_start), width)
}

type Cut = for<'t> fn(&'t str, usize) -> std::borrow::Cow<'t, str>;

/// Where cutting makes texts look the same, they are shown from where they start to differ.
fn fit_texts(texts: &[&str], width: usize, cut: Cut) -> Vec<String> {
    let mut labels = Vec::from_iter(texts.iter().map(|text| cut(text, width).into_owned()));
    for alike in repeats(&labels) {
        let differences = differences(&Vec::from_iter(alike.iter().map(|&index| texts[index])));
        for (index, difference) in alike.into_iter().zip(differences) {
            labels[index] = cut_end(&difference, width).into_owned();
        }
    }
    labels
}

/// The positions of each label that is there more than once.
pub(super) fn repeats(labels: &[String]) -> Vec<Vec<usize>> {
    let mut positions: HashMap<&str, Vec<usize>> = HashMap::new();
    labels
        .iter()
        .zip(0..)
        .for_each(|(label, index)| positions.entry(label).or_default().push(index));
    positions.into_values().filter(|positions| positions.len() > 1).collect()
}

/// The last resort for labels that are still the same. No number is given twice, since making room
/// for it may cut off what told two labels apart.
fn numbered(mut labels: Vec<String>, width: usize) -> Vec<String> {
    let mut alike = repeats(&labels).concat();
    alike.sort_unstable();
    for (index, number) in alike.into_iter().zip(1..) {
        let number = format!(" #{number}");
        labels[index] =
            cut_end(&labels[index], width.saturating_sub(number.len())).into_owned() + &number;
    }
    labels
}

/// Kernels whose last name is the same, all in the fullest form that they all fit in. `names`
/// are those of all families, sorted.
fn fit_family(members: &[Parts], names: &[String], width: usize) -> Vec<String> {
    let name = &members[0].name;
    let arguments = |parts: &Parts| bracketed(parts.template_arguments.iter().map(String::as_str));
    let without_result = |parts: &Parts| {
        let text = parts.return_type.as_ref().and_then(|result| parts.text.strip_prefix(result));
        text.unwrap_or(&parts.text).trim_start().to_owned()
    };
    let qualified = |parts: &Parts| match &*parts.scope {
        "" => format!("{name}{}", arguments(parts)),
        scope => format!("{scope}::{name}{}", arguments(parts)),
    };
    let forms: [&dyn Fn(&Parts) -> String; 5] = [
        &|parts| parts.text.trim_start_matches("typeinfo name for ").to_owned(),
        &|parts| without_result(parts).trim_start_matches("typeinfo name for ").to_owned(),
        &qualified,
        &|parts| format!("{name}{}", arguments(parts)),
        &|parts| format!("{name}{}", unqualified(&arguments(parts))),
    ];
    for form in forms {
        let fitting =
            members.iter().map(|parts| Some(form(parts)).filter(|l| width_of(l) <= width));
        if let Some(labels) = fitting.collect::<Option<Vec<_>>>().filter(|l| repeats(l).is_empty())
        {
            return labels;
        }
    }

    let longest = |details: &[String]| details.iter().map(|d| width_of(d)).max().unwrap_or(0);
    let least_name = if members.len() == 1 { width } else { width / 3 }.min(width_of(name));
    let mut details = distinguishing(members);
    for shorter in abbreviations(members) {
        if members.len() == 1 || longest(&details) + width_of(name).min(width / 2) <= width {
            break;
        }
        if longest(&shorter) < longest(&details) {
            details = shorter;
        }
    }
    let name = shorten_among(name, names, width.saturating_sub(longest(&details)).max(least_name));
    let details = Vec::from_iter(details.iter().map(String::as_str));
    let room = width.saturating_sub(width_of(&name));
    let shown =
        |detail: String| if room > 0 { format!("{name}{detail}") } else { name.to_string() };
    fit_texts(&details, room, cut_end).into_iter().map(shown).collect()
}

/// What sets each of a family apart: the template arguments that differ, or else the scope and the
/// parameters.
fn distinguishing(members: &[Parts]) -> Vec<String> {
    if let [only] = members {
        return vec![unqualified(&bracketed(only.template_arguments.iter().map(String::as_str)))];
    }
    let count = members.iter().map(|parts| parts.template_arguments.len()).max().unwrap_or(0);
    let columns = Vec::from_iter((0..count).map(|position| {
        let argument =
            |parts: &Parts| parts.template_arguments.get(position).map(|a| unqualified(a));
        let arguments = Vec::from_iter(members.iter().map(|p| argument(p).unwrap_or_default()));
        differences(&Vec::from_iter(arguments.iter().map(String::as_str)))
    }));
    let mut details = Vec::from_iter((0..members.len()).map(|member| {
        let mut shown = Vec::from_iter(columns.iter().map(|column| &*column[member]));
        shown.retain(|argument| !argument.is_empty());
        shown.dedup_by(|a, b| a == b && *a == ELLIPSIS);
        bracketed(shown.into_iter()).replace(", ", ",")
    }));
    for alike in repeats(&details) {
        let texts = Vec::from_iter(alike.iter().map(|&member| &*members[member].text));
        for (member, difference) in alike.into_iter().zip(differences(&texts)) {
            details[member] += &format!(" {difference}");
        }
    }
    details
}

fn bracketed<'a>(arguments: impl Iterator<Item = &'a str>) -> String {
    match Vec::from_iter(arguments).join(", ") {
        list if list.is_empty() => list,
        list => format!("<{list}>"),
    }
}

/// Words, and each character between them.
pub(super) fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len());
        let (token, after) = rest.split_at(word.max(first.len_utf8()));
        tokens.push(token);
        rest = after;
    }
    tokens
}

/// The text without the namespaces in it.
pub(super) fn unqualified(text: &str) -> String {
    let text = text.replace("(anonymous namespace)::", "");
    let (scoped, last) = text.rsplit_once("::").unwrap_or(("", &text));
    let before_names = scoped
        .split("::")
        .map(|piece| piece.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_'));
    before_names.chain([last]).collect()
}

/// Each text, with an ellipsis for the start and the end that all of them share. A shared part that
/// is hardly longer than the ellipsis stays.
fn differences(texts: &[&str]) -> Vec<String> {
    const SHORTEST_LEFT_OUT: usize = 4;
    if texts.iter().all(|text| *text == texts[0]) {
        return vec![ELLIPSIS.to_owned(); texts.len()];
    }
    let lists = Vec::from_iter(texts.iter().map(|text| tokens(text)));
    let shortest = lists.iter().map(Vec::len).min().unwrap_or(0);
    let start =
        (0..shortest).take_while(|&at| lists.iter().all(|list| list[at] == lists[0][at])).count();
    let from_end = |list: &[&str], back: usize| list[list.len() - 1 - back].to_owned();
    let shares_end =
        |&back: &usize| lists.iter().all(|l| from_end(l, back) == from_end(&lists[0], back));
    let end = (0..shortest - start).take_while(shares_end).count();
    let abridged = |shared: &[&str]| match shared.concat() {
        text if text.len() < SHORTEST_LEFT_OUT => text,
        _ => ELLIPSIS.to_owned(),
    };
    let difference = |list: &Vec<&str>| {
        let (before, rest) = list.split_at(start);
        let (own, after) = rest.split_at(rest.len() - end);
        abridged(before) + &own.concat() + &abridged(after)
    };
    lists.iter().map(difference).collect()
}
