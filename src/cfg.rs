//! A kernel's control-flow graph.

use gpuobj_analysis::cfg::{Block, Label};
pub use gpuobj_analysis::cfg::{Detail, Graph};
use serde::{Serialize, Serializer};

use crate::{Error, ErrorKind, Hex, Input, Result};

/// A basic block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// Its label in listings.
    pub label: String,
    /// Where it starts.
    pub address: Hex,
    /// Its length in bytes.
    pub size: u64,
    /// How many instructions it has.
    pub instructions: usize,
    /// How many of them each unit runs.
    #[serde(serialize_with = "as_map")]
    pub mix: Vec<(&'static str, usize)>,
    /// The label of the innermost loop that it is in.
    pub loop_head: Option<String>,
    /// How many loops it is in.
    pub loop_depth: usize,
    /// The blocks that can come next.
    pub successors: Vec<Successor>,
}

/// An edge of the graph.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Successor {
    /// The label of the block that it leads to.
    pub label: String,
    /// How a wave gets there, by [`EdgeKind::name`](gpuobj_analysis::cfg::EdgeKind::name).
    pub kind: &'static str,
    /// Whether it leads back to a loop's head.
    pub closes_loop: bool,
}

fn as_map<S: Serializer>(pairs: &[(&str, usize)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().copied())
}

/// A row for each block of a graph.
pub fn rows(graph: &Graph) -> Vec<Row> {
    graph.blocks().iter().enumerate().map(|(index, block)| Row::new(index, block)).collect()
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
            mix: block.mix.iter().map(|(unit, count)| (unit.name(), count)).collect(),
            loop_head: block.loop_head.map(|head| Label(head).to_string()),
            loop_depth: block.loop_depth,
            successors: successors.collect(),
        }
    }
}

impl Input {
    /// The graph of the one kernel that the filters leave. A branch whose target is not known has
    /// no edge, and gets a warning.
    pub fn graph(&self) -> Result<Graph> {
        let (chosen, kernel) = self.one_kernel()?;
        let item = &chosen.item;
        if kernel.code.is_empty() {
            let cause = "the kernel has metadata but no code";
            return Err(item.error(Error::new(ErrorKind::NoCode, cause)));
        }
        let graph = Graph::new(&*chosen.object, kernel.code.start).map_err(|e| item.error(e))?;
        for open_end in graph.open_ends() {
            let label = item.label();
            self.reporter().warn(format!("{label}: {open_end}, so the graph has no edge for it"));
        }
        Ok(graph)
    }
}
