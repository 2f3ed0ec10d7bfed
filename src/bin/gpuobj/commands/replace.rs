//! `gpuobj replace`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use gpuobj::edit::ReplaceOptions;
use gpuobj::lint::Row;
use gpuobj::text::counted;

use super::bundle::{open_each, print};
use crate::input::opener;
use crate::output;

/// How many of lint's errors are shown.
const MOST_FINDINGS: usize = 20;

/// Copy a bundle, library or program, with edited code objects in place of its own
#[derive(clap::Args)]
#[command(after_help = "\
Each object replaces the entry that has its target and its kernels.

Example:
  gpuobj disasm libapp.so -t gfx942 --style asm > app.s    then edit app.s
  gpuobj compile app.s -t gfx942 -o app.hsaco
  gpuobj replace libapp.so app.hsaco -o edited/libapp.so")]
pub struct Args {
    /// An offload bundle, or an x86-64 ELF library or program
    file: PathBuf,
    /// The new code objects, or bundles of them
    #[arg(required = true, value_name = "OBJECT")]
    objects: Vec<PathBuf>,
    /// The new file, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Replace in this bundle, by its number in `gpuobj list`, and go by the target alone
    #[arg(long, value_name = "N")]
    bundle: Option<usize>,
    /// Print a JSON array, with a row for each code object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let mut options = ReplaceOptions::default();
        options.bundle = self.bundle;
        let input = opener().open(&self.file)?;
        let summary = input.replace(&open_each(&self.objects)?, &options, &self.output)?;
        summary.findings.iter().take(MOST_FINDINGS).for_each(show);
        if !summary.findings.is_empty() {
            let errors = counted(summary.findings.len(), "error");
            output::warn(format_args!(
                "the new code was written with {errors}, which `gpuobj lint` shows in full"
            ));
        }
        print(&summary, &self.output, self.json)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn show(finding: &Row) {
    let Row { file, message, rule, .. } = finding;
    let kernel = finding.demangled.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
    let address = finding.address.map(|address| format!(" at {address}")).unwrap_or_default();
    output::warn(format_args!("{file}: lint error{kernel}{address}: {message} [{rule}]"));
}
