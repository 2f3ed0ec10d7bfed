//! The kernels as a table for people.

use std::collections::HashSet;
use std::io::{self, Write};

use anstyle::Style;
use gpuobj::kernels::{Group, Row, Span};
use gpuobj::text::counted;

use crate::output::{self, Column, Table, cell, escape, style};

/// Up to this many rows get their advice under the table.
const MOST_ADVISED: usize = 12;

fn spills(row: &Row) -> String {
    match (row.vgpr_spills, row.sgpr_spills) {
        (Some(0), Some(0)) => "0".into(),
        (Some(vgprs), Some(sgprs)) => format!("{vgprs}v {sgprs}s"),
        (vgprs, sgprs) => cell(vgprs.or(sgprs)),
    }
}

/// A `+` marks an amount that can be more when the kernel runs.
fn at_least(amount: Option<u32>, can_grow: bool) -> String {
    cell(amount) + if can_grow { "+" } else { "" }
}

fn occupancy(row: &Row) -> (Style, String) {
    match row.occupancy {
        Some(0) => (style::BAD, "0".into()),
        Some(waves) if row.unknown_dynamic_lds => (style::WARNING, format!("≤{waves}")),
        waves => (Style::new(), cell(waves)),
    }
}

fn plain(text: String) -> (Style, String) {
    (Style::new(), text)
}

pub fn print(rows: &[Row], shows_files: bool) -> io::Result<()> {
    let has_agprs = rows.iter().any(|row| row.agprs > Some(0));
    let is_any_unlaunchable = rows.iter().any(|row| row.launchable == Some(false));
    let limit = Column::text("LIMIT");
    let mut table = Table::new([
        Column::path("FILE"),
        Column::path("MEMBER").optional(),
        Column::text("TARGET"),
        Column::number("WARPS").optional(),
        Column::number("STAGES").optional(),
        Column::number("SIMD"),
        Column::number("GRFS"),
        Column::number("REGS"),
        Column::number("VGPRS"),
        Column::number("AGPRS").optional(),
        Column::number("SGPRS").optional(),
        Column::number("SPILLS"),
        Column::number("SPILL BYTES"),
        Column::number("LDS").optional(),
        Column::number("SLM").optional(),
        Column::number("SHARED").optional(),
        Column::number("STACK").optional(),
        Column::number("LOCAL").optional(),
        Column::number("SCRATCH").optional(),
        Column::number("OCC"),
        if is_any_unlaunchable { limit } else { limit.optional() },
        Column::text("STUB").optional(),
        Column::number("CODE").optional(),
        Column::number("WAVE").optional(),
        Column::kernel("KERNEL"),
    ]);
    for row in rows {
        let spill_style = if row.spills() { style::BAD } else { Style::new() };
        table.push_styled([
            plain(cell(shows_files.then_some(&row.file))),
            plain(cell(row.member.as_ref())),
            plain(cell(row.target.as_ref())),
            plain(cell(row.num_warps)),
            plain(cell(row.num_stages)),
            plain(cell(row.simd_width)),
            plain(cell(row.grf_count)),
            plain(cell(row.registers)),
            plain(cell(row.vgprs)),
            plain(cell(row.agprs.filter(|_| has_agprs))),
            plain(cell(row.sgprs)),
            (spill_style, spills(row)),
            (spill_style, cell(row.spill_bytes)),
            plain(at_least(row.lds_bytes.and(row.total_lds_bytes()), row.unknown_dynamic_lds)),
            plain(cell(row.slm_bytes)),
            plain(cell(row.shared_bytes)),
            plain(cell(row.stack_bytes)),
            plain(cell(row.local_bytes)),
            plain(at_least(row.scratch_bytes, row.uses_dynamic_stack == Some(true))),
            occupancy(row),
            match row.launchable {
                Some(false) => (style::BAD, "cannot launch".to_owned()),
                _ => (style::WARNING, cell(row.limited_by)),
            },
            (style::DIM, cell(row.stub)),
            plain(cell(row.code_bytes)),
            plain(cell(row.wavefront_size)),
            plain(row.name.to_string()),
        ]);
    }
    let mut out = output::stdout();
    table.write(&mut out)?;
    if rows.iter().all(|row| row.name == rows[0].name) {
        write_advice(&mut out, rows.iter(), shows_files)?;
    } else {
        let unlaunchable = rows.iter().filter(|row| row.launchable == Some(false));
        write_advice(&mut out, unlaunchable.take(MOST_ADVISED), shows_files)?;
        write_unknown_lds(&mut out, rows.iter().filter(|row| row.unknown_dynamic_lds).count())?;
    }
    out.flush()
}

/// Each kernel's whole name, and its advice for each target.
fn write_advice<'a>(
    out: &mut impl Write,
    rows: impl Iterator<Item = &'a Row>,
    shows_files: bool,
) -> io::Result<()> {
    let mut last_name = None;
    let mut seen = HashSet::new();
    for row in rows {
        let (Some(target), Some(advice)) = (&row.target, &row.advice) else { continue };
        if last_name.replace(&row.name) != Some(&row.name) {
            writeln!(out, "\n{}", style::paint(style::HEADING, escape(&row.demangled)))?;
        }
        let file = shows_files.then_some(&row.file);
        if seen.insert((&row.name, file, target, advice)) {
            let file = cell(file.map(|file| format!("{}, ", escape(file))));
            writeln!(out, "  {file}{}: {advice}", escape(target))?;
        }
    }
    Ok(())
}

fn write_unknown_lds(out: &mut impl Write, count: usize) -> io::Result<()> {
    if count == 0 {
        return Ok(());
    }
    let kernels = counted(count, "kernel");
    writeln!(
        out,
        "\n≤ marks LDS of unknown size, taken at launch ({kernels}). --dynamic-lds gives it."
    )
}

pub fn print_groups(groups: &[Group]) -> io::Result<()> {
    let mut table = Table::new([
        Column::text("TARGET"),
        Column::number("KERNELS"),
        Column::number("SPILLING"),
        Column::number("CANNOT LAUNCH"),
        Column::number("VGPRS"),
        Column::number("LDS").optional(),
        Column::number("SCRATCH").optional(),
        Column::number("OCC"),
        Column::number("CODE").optional(),
        Column::path("TEMPLATE"),
    ]);
    let span = |span: Option<Span>| match span {
        Some(Span { min, max }) if min < max => format!("{min}-{max}"),
        span => cell(span.map(|span| span.min)),
    };
    let bad_count = |count: usize| (style::BAD, cell((count > 0).then_some(count)));
    for group in groups {
        let bound = if group.unknown_dynamic_lds > 0 { "≤" } else { "" };
        table.push_styled([
            plain(cell(group.target.as_ref())),
            plain(group.kernels.to_string()),
            bad_count(group.spilling),
            bad_count(group.unlaunchable),
            plain(span(group.vgprs)),
            plain(span(group.lds_bytes)),
            plain(span(group.scratch_bytes)),
            plain(format!("{bound}{}", span(group.occupancy))),
            plain(output::human_size(group.code_bytes)),
            plain(group.template.clone()),
        ]);
    }
    let mut out = output::stdout();
    table.write(&mut out)?;
    write_unknown_lds(&mut out, groups.iter().map(|group| group.unknown_dynamic_lds).sum())?;
    out.flush()
}
