//! `gpuobj disasm`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use gpuobj::disasm::{Options, Style};
use gpuobj::target::WaveSize;

use crate::input::Filters;
use crate::output::{self, JsonArray, JsonRows, style};

/// Disassemble kernels and device functions
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj disasm app -t gfx90a -k saxpy            one kernel, with labels and loop heads
  gpuobj disasm app -t gfx90a -k saxpy --source   with its source lines
  gpuobj disasm app -t gfx90a -k saxpy --live     with its live registers, and what each wait is for
  gpuobj disasm app --source-map /build=src       sources that have moved since the build
  gpuobj disasm app -t gfx90a --style asm         source to edit, assemble and put back
  gpuobj disasm kernel.hsaco --style objdump      what llvm-objdump -d prints")]
pub struct Args {
    /// A file, a file:// URI, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    filters: Filters,
    /// How the listing looks
    #[arg(long, value_enum, default_value_t = Style::Annotated, ignore_case = true)]
    style: Style,
    /// Put source lines among the instructions, or their locations where a file is absent
    #[arg(short = 'S', long)]
    source: bool,
    /// Look for the sources that were compiled under FROM under TO. Implies --source. May repeat
    #[arg(long, value_name = "FROM=TO", value_parser = parse_source_map)]
    source_map: Vec<(String, PathBuf)>,
    /// Show how many registers are live before each instruction, and what each wait is for
    #[arg(long)]
    live: bool,
    /// Decode for waves of 64 lanes, whatever the descriptors or LLVM's defaults say
    #[arg(long)]
    wave64: bool,
    /// Show halves of registers (v1.h) throughout, on the processors that have them
    #[arg(long)]
    true16: bool,
    /// Print a JSON array, with a row for each instruction
    #[arg(long, conflicts_with = "style")]
    json: bool,
}

pub fn parse_source_map(text: &str) -> Result<(String, PathBuf)> {
    let (from, to) = text.split_once('=').context("give it as FROM=TO")?;
    Ok((from.to_owned(), to.into()))
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let mut options = Options::default();
        options.style = self.style;
        options.source = self.source || !self.source_map.is_empty();
        options.source_map = self.source_map;
        options.wave_size = self.wave64.then_some(WaveSize::Wave64);
        options.true16 = self.true16;
        options.live = self.live;
        options.color = style::is_on();
        options.width = output::width();
        let input = self.filters.open(&self.file)?;
        if self.json {
            let mut array = JsonArray::new();
            input.stream_instructions(&options, JsonRows::of, |rows| Ok(array.append(rows)?))?;
            array.finish()?;
        } else {
            input.write_listing(&options, &mut output::stdout())?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
