//! `gpuobj report`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use gpuobj::report::{Options, USUAL_PAGES};
use gpuobj::text::counted;

use super::disasm::parse_source_map;
use crate::input::{Filters, Launch};
use crate::output;

/// Write one HTML file that shows the kernels, their code and their source in any browser
#[derive(clap::Args)]
#[command(after_help = "\
The table has every kernel. --kernel chooses those that get a page with their code; without it, the most notable do.

Examples:
  gpuobj report lib.so -t gfx942 -o lib.html              every kernel for one GPU
  gpuobj report lib.so -k gemm -o gemm.html               with pages for the kernels of this name
  gpuobj report new.so --against old.so -o changes.html   and what changed since another build")]
pub struct Args {
    /// A file, a folder, a file:// URI, or - for standard input
    file: PathBuf,
    /// The HTML file to write, or - for standard output
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    launch: Launch,
    /// Show what changed since this older build
    #[arg(long, value_name = "OLD")]
    against: Option<PathBuf>,
    /// The most kernels that get a page with their code
    #[arg(long, value_name = "COUNT", default_value_t = USUAL_PAGES)]
    pages: usize,
    /// Look for the sources that were compiled under FROM under TO. May repeat
    #[arg(long, value_name = "FROM=TO", value_parser = parse_source_map)]
    source_map: Vec<(String, PathBuf)>,
    /// Leave out the text of source files
    #[arg(long, conflicts_with = "source_map")]
    no_source: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let stdin = Path::new("-");
        ensure!(
            self.file != stdin || self.against.as_deref() != Some(stdin),
            "only one build can come from standard input"
        );
        let open = |file: &Path| self.filters.open(file).map(|input| self.launch.apply(input));
        let input = open(&self.file)?;
        let mut options = Options::default();
        options.against = self.against.as_deref().map(open).transpose()?;
        options.pages = Some(self.pages);
        options.source_map = self.source_map;
        options.no_source = self.no_source;
        let report = input.report(&options)?;
        report.save(&self.output)?;
        let sources = match report.source_files().len() {
            0 => String::new(),
            count => format!(", with lines of {}", counted(count, "source file")),
        };
        let kernels = counted(report.kernel_count(), "kernel");
        output::note(&format!(
            "the report has {kernels}, and the code of {}{sources}",
            report.page_count()
        ));
        Ok(ExitCode::SUCCESS)
    }
}
