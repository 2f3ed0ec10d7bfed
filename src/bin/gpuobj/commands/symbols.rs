//! `gpuobj symbols`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use gpuobj::symbols::Row;

use crate::input::Targets;
use crate::output::{self, Column, JsonArray, JsonRows, Table, escape, style};

/// Show the symbol table of each code object
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj symbols kernel.hsaco
  gpuobj symbols librocrand.so --target gfx90a --json")]
pub struct Args {
    /// A file, a package, a file:// URI, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    targets: Targets,
    /// Print names as they are mangled
    #[arg(long)]
    no_demangle: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let input = self.targets.open(&self.file)?;
        if self.json {
            let mut array = JsonArray::new();
            input.stream_symbols(JsonRows::of, |_, rows| Ok(array.append(rows)?))?;
            array.finish()?;
        } else {
            let mut out = output::stdout();
            let mut gap = "";
            input.stream_symbols(
                |rows| self.table(&rows),
                |item, table| {
                    let heading =
                        style::paint(style::HEADING, escape(&item.heading()).into_owned());
                    writeln!(out, "{}{heading}", std::mem::replace(&mut gap, "\n"))?;
                    Ok(table.write(&mut out)?)
                },
            )?;
            out.flush()?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn table(&self, rows: &[Row]) -> Table {
        let mut table = Table::new([
            Column::number("ADDRESS"),
            Column::number("SIZE"),
            Column::text("TYPE"),
            Column::text("BINDING").optional(),
            Column::path("SECTION").optional(),
            Column::name("NAME"),
        ]);
        for row in rows {
            table.push([
                row.address.to_string().as_str(),
                &row.size.to_string(),
                row.kind,
                row.binding.unwrap_or_default(),
                row.section.as_deref().unwrap_or(if row.undefined { "undefined" } else { "" }),
                if self.no_demangle { &row.name } else { &row.demangled },
            ]);
        }
        table
    }
}
