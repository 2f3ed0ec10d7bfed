//! `gpuobj check`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use gpuobj::check::{Answer, Gpu, Report, TOPOLOGY};
use gpuobj::text::counted;

use crate::input::{Launch, opener};
use crate::output::{self, escape, print_rows, style};

/// Say whether files will run on a GPU, and if not, why (exit status 1)
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj check librocrand.so --gpu gfx1031
  gpuobj check librocrand.so --gpu gfx90a:sramecc+:xnack+
  gpuobj check bitsandbytes.whl --gpu gfx1201 --gpu sm_120
  gpuobj check .venv        every library in a folder, on this machine's GPUs")]
pub struct Args {
    /// A file, a package, a folder, a file:// URI, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The GPU, such as gfx1100, gfx90a:xnack+, "RX 7900 XTX" or sm_90. May repeat [default: this machine's AMD GPUs]
    #[arg(short, long = "gpu", value_name = "TARGET")]
    gpus: Vec<String>,
    /// The kernel driver's description of the machine, or a copy from another one
    #[arg(long, value_name = "DIR", default_value = TOPOLOGY, conflicts_with = "gpus")]
    topology: PathBuf,
    #[command(flatten)]
    launch: Launch,
    /// Print a JSON array, with a row for each file and GPU
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let gpus = match &self.gpus[..] {
            [] => opener().gpus(&self.topology)?,
            named => Gpu::in_lists(named).context("--gpu")?,
        };
        let report = self.launch.apply(opener().open_all(&self.files)?).check_whole(&gpus)?;
        let printed = if self.json { print_rows(&report.verdicts) } else { print(&report) };
        output::ignore_closed_pipe(printed)?;
        Ok(ExitCode::from(u8::from(!report.runs())))
    }
}

/// A line for each file that decides, for each set of alternatives, and for each whole, and then the notes.
fn print(report: &Report) -> io::Result<()> {
    let mut out = output::stdout();
    for verdict in report.verdicts.iter().filter(|verdict| verdict.decides) {
        let path = output::path_in(&verdict.file, verdict.member.as_deref());
        write_line(&mut out, &path, verdict.runs, &verdict.gpu, verdict.reason.as_deref())?;
    }
    for Answer { file, member, runs, gpu, reason, .. } in report.sets.iter().chain(&report.wholes) {
        write_line(&mut out, &output::path_in(file, member.as_deref()), *runs, gpu, Some(reason))?;
    }
    for (note, files) in report.notes() {
        let extent = if report.wholes.is_empty() && files < 2 {
            ""
        } else {
            &format!(" ({})", counted(files, "file"))
        };
        writeln!(out, "{} {}{extent}", style::paint(style::DIM, "note:"), escape(note))?;
    }
    out.flush()
}

fn write_line(
    out: &mut impl Write,
    path: &str,
    runs: bool,
    gpu: &str,
    reason: Option<&str>,
) -> io::Result<()> {
    let answer = match runs {
        true => style::paint(style::GOOD, "yes"),
        false => style::paint(style::BAD, "no"),
    };
    write!(out, "{}: {answer} for {gpu}", escape(path))?;
    match reason {
        Some(reason) => writeln!(out, ": {}", escape(reason)),
        None => writeln!(out),
    }
}
