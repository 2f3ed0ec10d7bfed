//! `gpuobj cfg`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use gpuobj::cfg::{self, Detail};

use crate::input::Filters;
use crate::output::{print_rows, write_picture};

/// Draw a kernel's control-flow graph, as DOT or SVG
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj cfg app -t gfx90a -k reduce --svg reduce.svg   blocks, loops and each block's instruction mix
  gpuobj cfg app -t gfx90a -k reduce --loop LBB2 -i     DOT of one loop, with every instruction
  gpuobj cfg app -t gfx90a -k reduce --json             a row for each block")]
pub struct Args {
    /// A file, a file:// URI, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    filters: Filters,
    /// Write an SVG picture in place of DOT, to this path or to standard output
    #[arg(long, value_name = "PATH", num_args = 0..=1, default_missing_value = "-")]
    svg: Option<PathBuf>,
    /// Draw only the loop with this label, as analyze and disasm show it
    #[arg(long = "loop", value_name = "LABEL", value_parser = cfg::parse_label)]
    only_loop: Option<String>,
    /// Show every instruction in its block
    #[arg(short, long)]
    instructions: bool,
    /// Print a JSON array, with a row for each block
    #[arg(long, conflicts_with_all = ["svg", "instructions"])]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let input = self.filters.open(&self.file)?;
        let graph = self
            .only_loop
            .as_ref()
            .map_or_else(|| input.graph(), |label| input.loop_graph(label))?;
        let detail = if self.instructions { Detail::Instructions } else { Detail::Summary };
        if self.json {
            print_rows(cfg::rows(&graph))?;
        } else if let Some(path) = &self.svg {
            let advise = |error| {
                let file = input.name();
                anyhow!(
                    "{file}: the kernel is {error}; draw one --loop, or leave out --svg for DOT, which has no limit"
                )
            };
            write_picture(&graph.to_svg(detail).map_err(advise)?, path, &input)?;
        } else {
            write_picture(&graph.to_dot(detail), Path::new("-"), &input)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
