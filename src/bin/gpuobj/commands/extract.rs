//! `gpuobj extract`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use crate::input::Targets;
use crate::output::{self, escape};

/// Write each code object to a file of its own
#[derive(clap::Args)]
#[command(after_help = "\
The files are named INPUT.BUNDLE.TARGET.hsaco (or .bc, .spv, .zebin, .cubin, .ptx, .bin), and their paths are printed.

Examples:
  gpuobj extract librocrand.so -o objects
  gpuobj extract librocrand.so --target gfx1030 -o objects")]
pub struct Args {
    /// A file, a package, a file:// URI, or - for standard input
    file: PathBuf,
    /// The folder to write to, which is made if need be
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    targets: Targets,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        // The files are the result, so the work goes on when nothing reads their names.
        let print = |path: PathBuf| output::ignore_closed_pipe(print_path(&path));
        self.targets.open(&self.file)?.stream_extract(&self.output, print)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn print_path(path: &Path) -> io::Result<()> {
    let mut out = output::stdout();
    writeln!(out, "{}", escape(&path.to_string_lossy()))?;
    out.flush()
}
