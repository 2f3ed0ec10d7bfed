//! `gpuobj check`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use gpuobj::check::{TOPOLOGY, Verdict};
use gpuobj::pasted;

use crate::input::opener;
use crate::output::{self, escape, print_rows, style};

/// Say whether files will run on an AMD GPU, and if not, why. The exit status is 1 for a "no"
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj check librocrand.so --gpu gfx1031
  gpuobj check librocrand.so --gpu gfx90a:sramecc+:xnack+
  gpuobj check .venv        every library in a folder, on this machine's GPUs")]
pub struct Args {
    /// A file, a folder, a file:// URI, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The GPU, such as gfx1100, gfx90a:xnack+ or "RX 7900 XTX". May repeat [default: this machine's]
    #[arg(short, long = "gpu", value_name = "TARGET")]
    gpus: Vec<String>,
    /// The kernel driver's description of the machine, or a copy from another one
    #[arg(long, value_name = "DIR", default_value = TOPOLOGY, conflicts_with = "gpus")]
    topology: PathBuf,
    /// Print a JSON array, with a row for each file and GPU
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let gpus = match &self.gpus[..] {
            [] => opener().gpus(&self.topology)?,
            named => pasted::gpus(named).context("--gpu")?,
        };
        let verdicts = opener().open_all(&self.files)?.check(&gpus)?;
        output::ignore_closed_pipe(if self.json {
            print_rows(&verdicts)
        } else {
            print(&verdicts)
        })?;
        Ok(ExitCode::from(u8::from(verdicts.iter().any(|verdict| !verdict.runs))))
    }
}

fn print(verdicts: &[Verdict]) -> io::Result<()> {
    let mut out = output::stdout();
    for verdict in verdicts {
        let answer = match verdict.runs {
            true => style::paint(style::GOOD, "yes"),
            false => style::paint(style::BAD, "no"),
        };
        write!(out, "{}: {answer} for {}", escape(&verdict.file), verdict.gpu)?;
        match &verdict.reason {
            Some(reason) => writeln!(out, ": {}", escape(reason)),
            None => writeln!(out),
        }?;
    }
    out.flush()
}
