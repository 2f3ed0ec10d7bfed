//! The kernels as a table for people.

use std::collections::HashSet;
use std::io::Write;

use anstyle::Style;
use anyhow::Result;
use gpuobj::kernels::Row;

use crate::output::{self, Column, Table, cell, escape, style};

fn spills(row: &Row) -> String {
    match (row.vgpr_spills, row.sgpr_spills) {
        (Some(0), Some(0)) => "0".into(),
        (Some(vgprs), Some(sgprs)) => format!("{vgprs}v {sgprs}s"),
        (vgprs, sgprs) => cell(vgprs.or(sgprs)),
    }
}

/// A `+` marks a stack that can grow past the fixed size.
fn scratch(row: &Row) -> String {
    cell(row.scratch_bytes) + if row.uses_dynamic_stack == Some(true) { "+" } else { "" }
}

pub fn print(rows: &[Row], shows_files: bool) -> Result<()> {
    let has_agprs = rows.iter().any(|row| row.agprs > Some(0));
    let mut table = Table::new([
        Column::path("FILE"),
        Column::text("TARGET"),
        Column::number("SIMD"),
        Column::number("GRFS"),
        Column::number("VGPRS"),
        Column::number("AGPRS").optional(),
        Column::number("SGPRS").optional(),
        Column::number("SPILLS"),
        Column::number("SPILL BYTES"),
        Column::number("LDS").optional(),
        Column::number("SLM").optional(),
        Column::number("SCRATCH").optional(),
        Column::number("OCC"),
        Column::text("LIMIT").optional(),
        Column::number("CODE").optional(),
        Column::number("WAVE").optional(),
        Column::name("KERNEL"),
    ]);
    for row in rows {
        let plain = |text| (Style::new(), text);
        let spill_style = if row.spills() { style::BAD } else { Style::new() };
        table.push_styled([
            plain(cell(shows_files.then_some(&row.file))),
            plain(cell(row.target.as_ref())),
            plain(cell(row.simd_width)),
            plain(cell(row.grf_count)),
            plain(cell(row.vgprs)),
            plain(cell(row.agprs.filter(|_| has_agprs))),
            plain(cell(row.sgprs)),
            (spill_style, spills(row)),
            (spill_style, cell(row.spill_bytes)),
            plain(cell(row.lds_bytes)),
            plain(cell(row.slm_bytes)),
            plain(scratch(row)),
            plain(cell(row.occupancy)),
            (style::WARNING, cell(row.limited_by)),
            plain(cell(row.code_bytes)),
            plain(cell(row.wavefront_size)),
            plain(row.demangled.to_string()),
        ]);
    }
    let mut out = output::stdout();
    table.write(&mut out)?;
    if rows.iter().all(|row| row.name == rows[0].name) {
        write_advice(&mut out, rows)?;
    }
    Ok(out.flush()?)
}

/// For a single kernel: its whole name, and on each target what would gain it a wave.
fn write_advice(out: &mut impl Write, rows: &[Row]) -> Result<()> {
    let advice =
        |row: &Row| Some(format!("{}: {}", escape(row.target.as_ref()?), row.advice.as_ref()?));
    let mut seen = HashSet::new();
    for line in rows.iter().filter_map(advice) {
        if seen.is_empty() {
            writeln!(out, "\n{}", style::paint(style::HEADING, escape(&rows[0].demangled)))?;
        }
        if seen.insert(line.clone()) {
            writeln!(out, "  {line}")?;
        }
    }
    Ok(())
}
