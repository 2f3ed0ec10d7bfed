//! A kernel's loops: a line for each, and the opcodes of a few.

use std::cmp::Reverse;
use std::io::{self, Write};

use anstyle::Style;
use gpuobj::analyze::{Counts, Lines, Loop, Row, Work};
use gpuobj::text::counted;

use super::screen::Page;
use crate::output::{self, Column, Table, cell, style};

const MOST_DETAILED: usize = 3;
/// Deeper loops are not indented further.
const MOST_INDENT: usize = 6;
/// Of arithmetic and the like, only the most frequent opcodes are named.
const MOST_NAMED: usize = 4;

/// The table's columns of work.
const COLUMNS: [(Work, &str); 7] = [
    (Work::Matrix, "MATRIX"),
    (Work::Load, "LOADS"),
    (Work::Store, "STORES"),
    (Work::Lds, "LDS"),
    (Work::Wait, "WAITS"),
    (Work::Barrier, "BARRIERS"),
    (Work::AgprCopy, "COPIES"),
];

/// Each kind of work, its topic, and whether all of its opcodes are named.
const TOPICS: [(Work, &str, bool); 15] = [
    (Work::Matrix, "matrix", true),
    (Work::Load, "loads", true),
    (Work::Store, "stores", true),
    (Work::Atomic, "atomics", true),
    (Work::Scratch, "scratch", true),
    (Work::Lds, "LDS", true),
    (Work::Smem, "smem", true),
    (Work::Wait, "waits", true),
    (Work::Barrier, "barriers", true),
    (Work::AgprCopy, "AGPRs", true),
    (Work::Valu, "valu", false),
    (Work::Salu, "salu", false),
    (Work::Branch, "branches", false),
    (Work::Other, "other", false),
    (Work::Invalid, "invalid", true),
];

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn source(Lines { file, first_line, last_line, .. }: &Lines) -> String {
    let last = if last_line > first_line { format!("-{last_line}") } else { String::new() };
    format!("{}:{first_line}{last}", file_name(file))
}

pub fn write(row: &Row, chosen: &[String], page: &mut Page<impl Write>) -> io::Result<()> {
    if row.loops.is_empty() {
        return write_opcodes("No loops", &row.counts, page);
    }
    writeln!(page.out)?;
    table(row).write(page.out)?;
    let detailed = match chosen {
        [] => weightiest(&row.loops),
        _ => row.loops.iter().filter(|each| chosen.contains(&each.label)).collect(),
    };
    for each in &detailed {
        let place = each.source.as_ref().map(|lines| format!(" at {}", source(lines)));
        write_opcodes(
            &format!("Loop {}{}", each.label, place.unwrap_or_default()),
            &each.counts,
            page,
        )?;
    }
    if chosen.is_empty() && detailed.len() < row.loops.len() {
        writeln!(
            page.out,
            "\n{}",
            style::paint(style::DIM, "--loop LABEL gives the opcodes of another loop.")
        )?;
    }
    Ok(())
}

/// The loops with none inside them, where the time usually goes: those with matrix work or spills
/// first, and then the deepest and longest.
fn weightiest(loops: &[Loop]) -> Vec<&Loop> {
    let is_innermost = |&(at, each): &(usize, &Loop)| {
        loops.get(at + 1).is_none_or(|next| next.depth <= each.depth)
    };
    let mut chosen: Vec<_> = loops.iter().enumerate().filter(is_innermost).collect();
    chosen.sort_by_key(|(_, Loop { counts, depth, .. })| {
        let is_heavy = counts.of(Work::Matrix) + counts.spill_stores + counts.spill_loads > 0;
        Reverse((is_heavy, counts.instructions * depth))
    });
    chosen.truncate(MOST_DETAILED);
    chosen.sort_by_key(|&(at, _)| at);
    chosen.into_iter().map(|(_, each)| each).collect()
}

/// A loop's counts include those of the loops inside it.
fn table(row: &Row) -> Table {
    let first = [
        Column::text("LOOP"),
        Column::number("INSTR"),
        Column::number("LIVE"),
        Column::number("SPILLS"),
    ];
    let work = COLUMNS.map(|(_, title)| Column::number(title).optional());
    let mut table = Table::new(first.into_iter().chain(work).chain([Column::path("SOURCE")]));
    let mut push = |name: String, counts: &Counts, live: Option<u16>, lines: Option<&Lines>| {
        let plain = |text: String| (Style::new(), text);
        let spills = match (counts.spill_stores, counts.spill_loads) {
            (0, 0) => String::new(),
            (stores, loads) => format!("{stores} st {loads} ld"),
        };
        let first = [name, counts.instructions.to_string(), cell(live)].map(plain);
        let work =
            COLUMNS.map(|(work, _)| plain(cell(Some(counts.of(work)).filter(|&count| count > 0))));
        let cells = first.into_iter().chain([(style::BAD, spills)]).chain(work);
        table.push_styled(cells.chain([plain(cell(lines.map(source)))]));
    };
    for each in &row.loops {
        let name = " ".repeat((each.depth - 1).min(MOST_INDENT)) + &each.label;
        push(name, &each.counts, Some(each.peak_vectors), each.source.as_ref());
    }
    push("outside".to_owned(), &row.outside_loops, None, None);
    table
}

fn write_opcodes(title: &str, counts: &Counts, page: &mut Page<impl Write>) -> io::Result<()> {
    let title = format!("{title}: {}", counted(counts.instructions, "instruction"));
    writeln!(page.out, "\n{}", style::paint(style::HEADING, output::fit(&title)))?;
    for (work, topic, names_all) in TOPICS {
        let opcodes: Vec<_> =
            counts.mnemonics.iter().filter(|opcode| opcode.work == work).collect();
        let (named, rest) =
            opcodes.split_at(if names_all { opcodes.len() } else { opcodes.len().min(MOST_NAMED) });
        let mut parts: Vec<_> =
            named.iter().map(|opcode| format!("{} {}", opcode.count, opcode.mnemonic)).collect();
        if !rest.is_empty() {
            let count: usize = rest.iter().map(|opcode| opcode.count).sum();
            parts.push(format!("{count} of other kinds"));
        }
        if !parts.is_empty() {
            page.list(&format!("  {topic}"), Style::new(), ", ", parts)?;
        }
    }
    Ok(())
}
