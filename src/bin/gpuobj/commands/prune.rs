//! `gpuobj prune`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use gpuobj::pasted;
use gpuobj::prune::Summary;

use crate::input::opener;
use crate::output::{self, Column, Table, human_size, print_rows};

/// Copy a wheel, bundle, library or program with only some GPUs' code
#[derive(clap::Args)]
#[command(override_usage = "gpuobj prune [OPTIONS] <FILE> --keep <GPU>... --output <OUT>")]
#[command(after_help = "\
Examples:
  gpuobj prune librocsparse.so --keep gfx1030 -o small.so
  gpuobj prune app --keep gfx90a:xnack- gfx1100 -o app.small   gfx1100 also keeps gfx11-generic")]
pub struct Args {
    /// A wheel, an offload bundle, or an x86-64 ELF library or program
    file: PathBuf,
    /// The GPUs to keep code for: gfx90a, gfx90a:xnack+, mi300x or a full ISA name
    #[arg(short, long, required = true, num_args = 1.., value_name = "GPU")]
    keep: Vec<String>,
    /// The new file, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Print a JSON array, with a row for each target
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let gpus = pasted::gpus(&self.keep).context("--keep")?;
        let summary = opener().open(&self.file)?.prune(&gpus, &self.output)?;
        match (summary.is_on_stdout, self.json) {
            (true, _) => {}
            (false, true) => print_rows(&summary.targets)?,
            (false, false) => self.print(&summary)?,
        }
        Ok(ExitCode::SUCCESS)
    }

    fn print(&self, summary: &Summary) -> io::Result<()> {
        let mut table = Table::new([
            Column::text("TARGET"),
            Column::number("OBJECTS"),
            Column::number("SIZE"),
            Column::text("RESULT"),
        ]);
        for row in &summary.targets {
            table.push([
                row.target.as_str(),
                &row.code_objects.to_string(),
                &human_size(row.size),
                if row.kept { "kept" } else { "removed" },
            ]);
        }
        let mut out = output::stdout();
        table.write(&mut out)?;
        writeln!(
            out,
            "Wrote {}: {}, from {}",
            output::escape(&self.output.to_string_lossy()),
            human_size(summary.new_size),
            human_size(summary.old_size)
        )?;
        out.flush()
    }
}
