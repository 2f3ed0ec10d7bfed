//! `gpuobj registers`

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use gpuobj::TargetId;
use gpuobj::registers::{self, RegisterClass, Row, span};

use crate::output::{self, Column, Table, cell};

/// Show a processor's registers as a debugger sees them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj registers gfx942                  sizes, types, classes and DWARF numbers
  gpuobj registers gfx1201 status mode     the bit fields of some registers
  gpuobj registers gfx90a --class system   the registers of one class")]
pub struct Args {
    /// A processor or a target ID, such as gfx90a
    #[arg(value_name = "TARGET")]
    target: TargetId,
    /// Show only these registers or runs (v0-v7), with their bit fields
    #[arg(value_name = "REGISTER")]
    names: Vec<String>,
    /// Show only one class
    #[arg(long, ignore_case = true, value_parser = RegisterClass::ALL.iter().map(|c| c.name()).collect::<Vec<_>>())]
    class: Option<String>,
    /// Give each register a row, and not each run such as v0-v255
    #[arg(short, long)]
    all: bool,
    /// Print a JSON array, with a row for each register
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let is_chosen = |class: &RegisterClass| {
            self.class.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(class.name()))
        };
        let class = RegisterClass::ALL.iter().copied().find(is_chosen);
        let rows = registers::rows(self.target, &self.names, class)?;
        if self.json {
            output::print_rows(rows)?;
        } else {
            self.print(&rows)?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn print(&self, rows: &[Row]) -> Result<()> {
        let mut table = Table::new([
            Column::text("REGISTER"),
            Column::number("BYTES"),
            Column::text("TYPE"),
            Column::number("DWARF"),
            Column::text("CLASSES"),
            Column::number("READ-ONLY").optional(),
        ]);
        let mut fields = Table::new([
            Column::text("REGISTER"),
            Column::number("BITS"),
            Column::text("FIELD"),
            Column::name("VALUES"),
        ]);
        for run in rows.chunk_by(|previous, next| !self.all && previous.is_followed_by(next)) {
            let first = &run[0];
            let last = &run[run.len() - 1];
            table.push([
                span(&first.name, &last.name),
                first.size.to_string(),
                if first.fields.is_empty() { first.type_name.clone() } else { "flags32_t".into() },
                cell(first.dwarf.zip(last.dwarf).map(|(first, last)| span(first, last))),
                first.classes.join(", "),
                cell(Some(first.read_only_bits).filter(|bits| bits.0 != 0)),
            ]);
            for field in first.fields.iter().filter(|_| !self.names.is_empty()) {
                let values = field.values.iter().map(|(value, name)| format!("{value} {name}"));
                let values = values.collect::<Vec<_>>().join(", ");
                fields.push([&first.name, &span(field.low, field.high), field.name, &values]);
            }
        }
        let mut out = output::stdout();
        table.write(&mut out)?;
        if !fields.is_empty() {
            writeln!(out)?;
            fields.write(&mut out)?;
        }
        Ok(out.flush()?)
    }
}
