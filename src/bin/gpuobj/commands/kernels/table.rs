//! The kernels as a table for people.

use std::collections::HashSet;
use std::io::Write;

use anstyle::Style;
use anyhow::Result;
use gpuobj_object::Resources;

use super::Row;
use crate::output::{self, Column, Table, escape, style};

fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn spills(resources: &Resources) -> String {
    match (resources.vgpr_spills, resources.sgpr_spills) {
        (Some(0), Some(0)) => "0".into(),
        (Some(vgprs), Some(sgprs)) => format!("{vgprs}v {sgprs}s"),
        (vgprs, sgprs) => cell(vgprs.or(sgprs)),
    }
}

/// A `+` marks a stack that can grow past the fixed size.
fn scratch(resources: &Resources) -> String {
    cell(resources.scratch_bytes)
        + if resources.uses_dynamic_stack == Some(true) { "+" } else { "" }
}

pub fn print(rows: &[Row], shows_files: bool) -> Result<()> {
    let has_agprs = rows.iter().any(|row| row.resources.agprs > Some(0));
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
    for row @ Row { origin, resources, .. } in rows {
        let plain = |text| (Style::new(), text);
        let spill_style = if resources.spills() { style::BAD } else { Style::new() };
        table.push_styled([
            plain(cell(shows_files.then_some(&origin.file))),
            plain(cell(origin.target.as_ref())),
            plain(cell(resources.simd_width)),
            plain(cell(resources.grf_count)),
            plain(cell(resources.vgprs)),
            plain(cell(resources.agprs.filter(|_| has_agprs))),
            plain(cell(resources.sgprs)),
            (spill_style, spills(resources)),
            (spill_style, cell(resources.spill_bytes)),
            plain(cell(resources.lds_bytes)),
            plain(cell(resources.slm_bytes)),
            plain(scratch(resources)),
            plain(cell(row.occupancy.map(|occupancy| occupancy.waves))),
            (style::WARNING, cell(row.limited_by())),
            plain(cell(row.code_bytes)),
            plain(cell(resources.wavefront_size)),
            plain(row.name.demangled().to_owned()),
        ]);
    }
    let mut out = output::stdout();
    table.write(&mut out)?;
    if rows.iter().all(|row| row.name.mangled() == rows[0].name.mangled()) {
        write_advice(&mut out, rows)?;
    }
    Ok(out.flush()?)
}

/// For a single kernel: its whole name, and on each target what would gain it a wave.
fn write_advice(out: &mut impl Write, rows: &[Row]) -> Result<()> {
    let advice =
        |row: &Row| Some(format!("{}: {}", escape(row.origin.target.as_ref()?), row.advice()?));
    let mut seen = HashSet::new();
    for line in rows.iter().filter_map(advice) {
        if seen.is_empty() {
            writeln!(out, "\n{}", style::paint(style::HEADING, escape(rows[0].name.demangled())))?;
        }
        if seen.insert(line.clone()) {
            writeln!(out, "  {line}")?;
        }
    }
    Ok(())
}
