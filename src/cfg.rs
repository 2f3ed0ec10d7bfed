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
    /// How many of them store vector registers to scratch memory.
    pub spill_stores: usize,
    /// How many load them back.
    pub spill_loads: usize,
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

/// A row for each block that a graph draws.
pub fn rows(graph: &Graph) -> Vec<Row> {
    graph.drawn().map(|(index, block)| Row::new(index, block)).collect()
}

/// A block's label as listings have it, from any way of typing it: `.LBB3`, `lbb3`, `.LBB3:` or `3`.
#[doc(hidden)]
pub fn parse_label(text: &str) -> Result<String> {
    Ok(Label(position(text)?).to_string())
}

fn position(label: &str) -> Result<usize> {
    let bare =
        label.trim().trim_start_matches('.').trim_end_matches([':', ',']).to_ascii_uppercase();
    let number = bare.strip_prefix("LBB").unwrap_or(&bare).parse();
    number.map_err(|_| Error::invalid(format!("{label} is no label such as .LBB3")))
}

/// Fails unless a label is among those of the loops.
#[doc(hidden)]
pub fn require_loop<'a>(label: &str, loops: impl Iterator<Item = &'a str>) -> Result<()> {
    let loops = Vec::from_iter(loops);
    if loops.contains(&label) { Ok(()) } else { Err(no_such_loop(label, &loops)) }
}

fn no_such_loop(label: &str, loops: &[impl std::fmt::Display]) -> Error {
    let others = if loops.is_empty() { "there are none" } else { "there are" };
    let error = Error::new(ErrorKind::NoMatch, format!("no loop starts at {label}; {others}"));
    error.with_choices(loops.iter())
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
            spill_stores: block.spill_stores,
            spill_loads: block.spill_loads,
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

    /// As [`Input::graph`], drawing only the loop whose head has a label.
    pub fn loop_graph(&self, label: &str) -> Result<Graph> {
        let head = position(label)?;
        let graph = self.graph()?;
        let heads = graph.drawn().filter(|(index, block)| block.loop_head == Some(*index));
        let heads: Vec<_> = heads.map(|(index, _)| Label(index)).collect();
        let missing = || no_such_loop(&Label(head).to_string(), &heads).within(self.name());
        graph.only_loop(head).ok_or_else(missing)
    }
}
