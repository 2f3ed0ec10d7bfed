//! `gpuobj bundle`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use gpuobj::Input;
use gpuobj::edit::{BundleOptions, Summary};
use gpuobj::object::Compression;

use crate::input::opener;
use crate::output::{self, Column, Table, human_size, print_rows};

/// Pack code objects into an offload bundle, as hipcc --genco writes one
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj bundle gfx942.hsaco gfx1100.hsaco -o kernels.hipfb
  gpuobj bundle kernels.hipfb gfx1201.hsaco --compress -o more.hipfb   with one more target")]
pub struct Args {
    /// Code objects, or bundles of them. Each entry's target is taken from its object
    #[arg(required = true, value_name = "OBJECT")]
    objects: Vec<PathBuf>,
    /// The new file, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Compress the bundle with zstd
    #[arg(long)]
    compress: bool,
    /// The compressed bundle's format: 3 as in clang 22, or 2 for older runtimes. Implies --compress
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..=3))]
    compress_version: Option<u16>,
    /// Print a JSON array, with a row for each code object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let mut compression = Compression::default();
        compression.version = self.compress_version.unwrap_or(compression.version);
        let mut options = BundleOptions::default();
        let compresses = self.compress || self.compress_version.is_some();
        options.compression = compresses.then_some(compression);
        let summary = gpuobj::edit::bundle(&open_each(&self.objects)?, &options, &self.output)?;
        print(&summary, &self.output, self.json)?;
        Ok(ExitCode::SUCCESS)
    }
}

pub(super) fn open_each(paths: &[PathBuf]) -> gpuobj::Result<Vec<Input>> {
    paths.iter().map(|path| opener().open(path)).collect()
}

/// Says what went into the file at `path`, unless that is on standard output itself.
pub(super) fn print(summary: &Summary, path: &Path, as_json: bool) -> io::Result<()> {
    match (summary.is_on_stdout, as_json) {
        (true, _) => return Ok(()),
        (false, true) => return print_rows(&summary.entries),
        (false, false) => {}
    }
    let mut table = Table::new([
        Column::number("BUNDLE"),
        Column::text("TARGET"),
        Column::number("SIZE"),
        Column::text("FROM"),
    ]);
    for row in &summary.entries {
        let bundle = row.bundle.to_string();
        table.push([bundle.as_str(), &row.target, &human_size(row.size), &row.file]);
    }
    let mut out = output::stdout();
    table.write(&mut out)?;
    let path = path.to_string_lossy();
    writeln!(out, "Wrote {}: {}", output::escape(&path), human_size(summary.size))?;
    out.flush()
}
