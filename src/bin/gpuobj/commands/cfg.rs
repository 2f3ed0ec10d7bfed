//! `gpuobj cfg`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use gpuobj_analysis::cfg::{Block, Detail, Graph, Label};
use serde::Serialize;

use crate::input::{Inputs, KernelFilter, Source, TargetFilter};
use crate::output::{self, Hex, JsonArray};

/// Draw a kernel's control-flow graph, as DOT or SVG
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj cfg app -t gfx90a -k reduce --svg reduce.svg   blocks, loops and each block's instruction mix
  gpuobj cfg app -t gfx90a -k reduce --instructions     DOT, with every instruction
  gpuobj cfg app -t gfx90a -k reduce --json             a row for each block")]
pub struct Args {
    /// A file, a file:// URI, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    targets: TargetFilter,
    #[command(flatten)]
    kernels: KernelFilter,
    /// Write an SVG picture in place of DOT, to this path or to standard output
    #[arg(long, value_name = "PATH", num_args = 0..=1, default_missing_value = "-")]
    svg: Option<PathBuf>,
    /// Show every instruction in its block
    #[arg(short, long)]
    instructions: bool,
    /// Print a JSON array, with a row for each block
    #[arg(long, conflicts_with_all = ["svg", "instructions"])]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    label: String,
    address: Hex,
    size: u64,
    instructions: usize,
    mix: serde_json::Map<String, serde_json::Value>,
    loop_head: Option<String>,
    loop_depth: usize,
    successors: Vec<Successor>,
}

#[derive(Serialize)]
struct Successor {
    label: String,
    kind: &'static str,
    closes_loop: bool,
}

impl Row {
    fn new(index: usize, block: &Block) -> Self {
        let successors = block.edges.iter().map(|edge| Successor {
            label: Label(edge.to).to_string(),
            kind: edge.kind.name(),
            closes_loop: edge.closes_loop,
        });
        Self {
            label: Label(index).to_string(),
            address: Hex(block.addresses.start),
            size: block.addresses.end - block.addresses.start,
            instructions: block.instructions,
            mix: block
                .mix
                .iter()
                .map(|(unit, count)| (unit.name().to_owned(), count.into()))
                .collect(),
            loop_head: block.loop_head.map(|head| Label(head).to_string()),
            loop_depth: block.loop_depth,
            successors: successors.collect(),
        }
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let source = Source::open(&self.file)?;
        let (chosen, kernel) =
            Inputs::from(source.clone()).one_kernel(&self.targets, &self.kernels)?;
        let item = &chosen.item;
        ensure!(!kernel.code.is_empty(), "{}: the kernel has metadata but no code", item.label());
        let graph =
            Graph::new(&*chosen.object, kernel.code.start).map_err(|error| item.error(error))?;
        for open_end in graph.open_ends() {
            output::warn(format!("{}: {open_end}, so the graph has no edge for it", item.label()));
        }

        let detail = if self.instructions { Detail::Instructions } else { Detail::Summary };
        if self.json {
            let mut array = JsonArray::new();
            for (index, block) in graph.blocks().iter().enumerate() {
                array.push(&Row::new(index, block))?;
            }
            array.finish()?;
        } else if let Some(path) = &self.svg {
            let advise = |error| {
                anyhow!("the kernel is {error}; leave out --svg for DOT, which has no limit")
            };
            let picture = graph.to_svg(detail).map_err(|error| item.error(advise(error)))?;
            output::write_picture(&picture, path, source.container.path())?;
        } else {
            output::write_picture(&graph.to_dot(detail), Path::new("-"), None)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
