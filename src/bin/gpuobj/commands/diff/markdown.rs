//! A diff as a comment on a pull request.

use std::fmt::Write as _;
use std::io::{self, Write};

use gpuobj::diff::{Pair, Row, Status};
use gpuobj::text::{counted, cut_end};

use super::cells::{self, COLUMNS, Change};
use crate::output::escape;

/// A comment on GitHub holds 65,536 characters.
const MOST_ROWS: usize = 50;
const MOST_DETAILED: usize = 5;
const MOST_DETAIL_LINES: usize = 100;
const MOST_NAME_COLUMNS: usize = 160;

/// Text from the input as code, in which nothing is markup, a link or a mention.
fn code(text: &str) -> String {
    let text = escape(text);
    let characters: Vec<char> = cut_end(&text, MOST_NAME_COLUMNS).chars().collect();
    let is_word = |at: usize| characters.get(at).is_some_and(|c| c.is_alphanumeric());
    let mut html = String::from("<code>");
    for (at, &c) in characters.iter().enumerate() {
        let is_inside_word = c == '_' && is_word(at.wrapping_sub(1)) && is_word(at + 1);
        match c {
            '<' => html += "&lt;",
            '>' => html += "&gt;",
            ',' | '(' | ')' | '-' | '+' | '.' | '/' => html.push(c),
            _ if c.is_ascii_punctuation() && !is_inside_word => {
                _ = write!(html, "&#{};", u32::from(c))
            }
            _ => html.push(c),
        }
    }
    html + "</code>"
}

fn cells(row: &Row) -> Vec<String> {
    let change = |(measure, _, _)| match Change::of(row, measure) {
        Change { text, is_worse: true } => format!("**{text}**"),
        Change { text, .. } => text,
    };
    let mut cells =
        vec![row.status.name().to_owned(), cells::failed(row), code(&cells::target(row))];
    cells.extend(COLUMNS.map(change));
    cells.extend([cells::cause(row), row.file.as_deref().map(code).unwrap_or_default()]);
    cells.push(code(&row.demangled));
    cells
}

/// `rows` are those that differ. Those that fail the gate go first, so that none is cut off.
pub fn write(
    pairs: &[Pair],
    rows: &[Row],
    has_details: bool,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|row| row.failed.is_empty());
    writeln!(out, "### GPU kernels: {}", cells::totals(pairs))?;
    if let count @ 1.. = rows.partition_point(|row| !row.failed.is_empty()) {
        writeln!(out, "\n**The gate fails for {}.**", counted(count, "kernel"))?;
    }
    let (shown, rest) = rows.split_at(rows.len().min(MOST_ROWS));
    if !shown.is_empty() {
        write_table(shown, out)?;
    }
    if !rest.is_empty() {
        writeln!(out, "\nNot shown: {} more.", rest.len())?;
    }
    let changed = shown.iter().filter(|row| has_details && row.status == Status::Changed);
    for row in changed.clone().take(MOST_DETAILED) {
        writeln!(
            out,
            "\n<details><summary>{} {}</summary>\n",
            code(&cells::target(row)),
            code(&row.demangled)
        )?;
        // No line starts with a backtick, so none can end the block.
        let lines = cells::details(row);
        writeln!(out, "```diff\n{}\n```", lines[..lines.len().min(MOST_DETAIL_LINES)].join("\n"))?;
        if lines.len() > MOST_DETAIL_LINES {
            writeln!(out, "\nNot shown: {} more lines.", lines.len() - MOST_DETAIL_LINES)?;
        }
        writeln!(out, "\n</details>")?;
    }
    if changed.count() > MOST_DETAILED {
        writeln!(out, "\nOnly the first {MOST_DETAILED} changed kernels have their details here.")?;
    }
    Ok(())
}

/// A column in which no row has anything is left out.
fn write_table(rows: &[&Row], out: &mut impl Write) -> io::Result<()> {
    let text = |title| (title, ":--");
    let mut columns = ["STATUS", "FAILS", "TARGET"].map(text).to_vec();
    columns.extend(COLUMNS.map(|(_, title, _)| (title, "--:")));
    columns.extend(["CAUSE", "FILE", "KERNEL"].map(text));
    let body: Vec<_> = rows.iter().map(|row| cells(row)).collect();
    let used =
        Vec::from_iter((0..columns.len()).filter(|&at| body.iter().any(|row| !row[at].is_empty())));

    let heading = [
        columns.iter().map(|(title, _)| title.to_string()).collect::<Vec<_>>(),
        columns.iter().map(|(_, alignment)| alignment.to_string()).collect(),
    ];
    writeln!(out)?;
    for row in heading.iter().chain(&body) {
        writeln!(out, "| {} |", Vec::from_iter(used.iter().map(|&at| &*row[at])).join(" | "))?;
    }
    Ok(())
}
