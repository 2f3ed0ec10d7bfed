//! `gpuobj metadata`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use gpuobj::metadata::Options;

use crate::input::Filters;
use crate::output::{self, JsonArray, JsonRows, escape, style};

/// Print each code object's metadata as a YAML document
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj metadata kernel.hsaco
  gpuobj metadata librocrand.so --target gfx90a --kernel philox --descriptors
  gpuobj metadata kernel.hsaco --json | jq '.[0][\"amdhsa.kernels\"]'")]
pub struct Args {
    /// A file, a file:// URI, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    filters: Filters,
    /// Add each kernel's descriptor, field by field, under the key "descriptors"
    #[arg(short, long)]
    descriptors: bool,
    /// Print a JSON array, with each code object's tree
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let input = self.filters.open(&self.file)?;
        let mut options = Options::default();
        options.descriptors = self.descriptors;
        if self.json {
            let mut array = JsonArray::new();
            let serialize = |tree| JsonRows::of([tree]);
            input.stream_metadata(options, serialize, |_, rows| Ok(array.append(rows)?))?;
            array.finish()?;
        } else {
            let mut out = output::stdout();
            input.stream_metadata(
                options,
                |tree| tree.to_string(),
                |item, yaml| {
                    let comment = format!("# {}", escape(&item.heading()));
                    Ok(write!(out, "{}\n{yaml}", style::paint(style::HEADING, comment))?)
                },
            )?;
            out.flush()?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
