//! Control-flow graphs: basic blocks, edges, loops and each block's instruction mix.

mod column;
mod dot;
mod layers;
mod mix;
mod picture;

use std::fmt;
use std::ops::Range;

use gpuobj_demangle::demangle;
use gpuobj_isa::Formatter;
use gpuobj_object::{CodeObject, Resources};

use crate::model::{BasicBlock, Exit, Function, Loop, LoopId, Program, Role};
use crate::profile::{Profile, SpillKind};
use crate::{Error, text};
pub use mix::{Mix, Unit};

/// The outline of a block that spills.
const SPILL_COLOR: &str = "#cf222e";

/// A function's control-flow graph. Calls don't end blocks.
#[derive(Clone, Debug)]
pub struct Graph {
    title: String,
    blocks: Vec<Block>,
    /// Each block's instructions.
    texts: Vec<Vec<String>>,
    open_ends: Vec<OpenEnd>,
    loops: Vec<Loop>,
    /// For each block.
    innermost_loops: Vec<Option<LoopId>>,
    /// For each block.
    shown: Vec<Shown>,
}

/// How much a drawing has of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shown {
    Fully,
    /// It is where the one loop that is drawn leads out to.
    AsExit,
    Not,
}

/// Instructions that run from first to last.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// Where it is. A function's blocks cover it without a gap.
    pub addresses: Range<u64>,
    /// Where a wave can go next.
    pub edges: Vec<Edge>,
    /// The head of the innermost loop that it is in, which may be the block itself.
    pub loop_head: Option<usize>,
    /// How many loops it is in.
    pub loop_depth: usize,
    /// The number of instructions. An invalid word counts as one.
    pub instructions: usize,
    /// The instructions by kind.
    pub mix: Mix,
    /// How many of them store vector registers to scratch memory: see [`Spill`](crate::profile::Spill).
    pub spill_stores: usize,
    /// How many load them back.
    pub spill_loads: usize,
}

/// A way from one block to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edge {
    /// The position of the block that it leads to.
    pub to: usize,
    /// When it is followed.
    pub kind: EdgeKind,
    /// Whether it goes from within a loop to the loop's head.
    pub closes_loop: bool,
}

/// When an edge is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EdgeKind {
    /// By an unconditional branch, or by running into the next block.
    Always,
    /// When a conditional branch is taken.
    Taken,
    /// When it isn't.
    NotTaken,
}

/// A branch that has no edge, because it leads to no known instruction of the function. It prints
/// as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OpenEnd {
    /// The branch's address.
    pub address: u64,
    /// What it leads to, or `None` if it is indirect.
    pub target: Option<String>,
}

/// How much a drawing says of each block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detail {
    /// The instruction mix, and the branch at the end.
    Summary,
    /// Every instruction too.
    Instructions,
}

/// The name of the block at a position, in drawings and listings alike: `.LBB3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Label(pub usize);

impl Graph {
    /// The graph of the kernel or function that holds an address. This indexes the whole object, so
    /// use [`Graph::of`] for more than one.
    pub fn new(object: &dyn CodeObject, address: u64) -> Result<Self, Error> {
        let program = Program::new(object)?;
        let function = program.function_at(address)?;
        // The metadata only sharpens the count of spills, so a graph can do without it.
        let kernels = object.kernels().unwrap_or_default();
        let kernel = kernels.iter().find(|kernel| kernel.code == function.routine().code);
        Ok(Self::of(&function, kernel.map(|kernel| &kernel.resources)))
    }

    /// The graph of a function. A kernel's `resources` tell its spills from its private variables.
    pub fn of(function: &Function, resources: Option<&Resources>) -> Self {
        let program = function.program();
        let mut blocks: Vec<_> =
            function.blocks().iter().map(|b| Block::new(function, b)).collect();
        let mut texts = vec![Vec::new(); blocks.len()];
        let mut formatter = Formatter::new();
        for block in function.blocks() {
            for inst in function.insts_in(block.insts) {
                let branch = function.reference(inst.id).filter(|r| r.role == Role::Branch);
                let operand = branch.map(|branch| match branch.block {
                    Some(block) => block.to_string(),
                    None => text::shorten(&program.describe(branch.target), 40).into_owned(),
                });
                texts[block.id].push(inst.text(&mut formatter, operand.as_deref()));
                blocks[block.id].mix.add(Unit::of(inst.instruction.as_ref()));
            }
        }

        for spill in Profile::of(function, resources).spills() {
            let block = &mut blocks[function.block_of(spill.inst).id];
            block.spill_stores += usize::from(spill.kind == SpillKind::Store);
            block.spill_loads += usize::from(spill.kind == SpillKind::Load);
        }

        let open_ends = function.blocks().iter().filter_map(|block| {
            let target = match block.exit? {
                Exit::Indirect => None,
                Exit::Jump(target) => Some(program.describe(target)),
                Exit::End | Exit::Return | Exit::PastEnd => return None,
            };
            Some(OpenEnd { address: function.address(block.last()), target })
        });
        let name = demangle(&function.routine().name);
        let title = format!("{name} ({})", program.object().target_name());
        Self {
            title,
            shown: vec![Shown::Fully; blocks.len()],
            blocks,
            texts,
            open_ends: open_ends.collect(),
            loops: function.loops().to_vec(),
            innermost_loops: function.blocks().iter().map(|block| block.innermost_loop).collect(),
        }
    }

    /// Draws only the loop whose head is the block at a position, and where it leads out to. It is
    /// `None` if that block heads no loop.
    pub fn only_loop(mut self, head: usize) -> Option<Self> {
        let chosen = self.loops.iter().find(|each| each.head.index() == head)?;
        let shown = |inner: &Option<LoopId>| match inner.is_some_and(|inner| chosen.encloses(inner))
        {
            true => Shown::Fully,
            false => Shown::Not,
        };
        self.shown = self.innermost_loops.iter().map(shown).collect();
        for to in Vec::from_iter(self.edges().map(|(_, edge)| edge.to)) {
            if self.shown[to] == Shown::Not {
                self.shown[to] = Shown::AsExit;
            }
        }
        self.title = format!("loop {} of {}", Label(head), self.title);
        Some(self)
    }

    /// The blocks that are drawn, each with its position: all, unless [`Graph::only_loop`] chose.
    pub fn drawn(&self) -> impl Iterator<Item = (usize, &Block)> {
        self.blocks.iter().enumerate().filter(|&(index, _)| self.shown[index] == Shown::Fully)
    }

    /// The positions of the blocks that have a box.
    fn boxes(&self) -> impl Iterator<Item = usize> {
        (0..self.blocks.len()).filter(|&index| self.shown[index] != Shown::Not)
    }

    /// The edges that are drawn, each with the position that it starts at.
    fn edges(&self) -> impl Iterator<Item = (usize, &Edge)> {
        self.drawn().flat_map(|(from, block)| block.edges.iter().map(move |edge| (from, edge)))
    }

    /// Deeper loops are warmer.
    fn fill(&self, index: usize) -> &'static str {
        match self.shown[index] {
            Shown::Fully => {
                ["#f6f8fa", "#fff3c4", "#ffddb0", "#ffc4a8"][self.blocks[index].loop_depth.min(3)]
            }
            Shown::AsExit | Shown::Not => "#ffffff",
        }
    }

    /// Whether a block's box is marked for its spills.
    fn spills(&self, index: usize) -> bool {
        let block = &self.blocks[index];
        self.shown[index] == Shown::Fully && block.spill_stores + block.spill_loads > 0
    }

    /// The blocks by address. The first is the entry.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The branches that the graph has no edge for.
    pub fn open_ends(&self) -> &[OpenEnd] {
        &self.open_ends
    }

    /// The lines in a block's box.
    fn caption(&self, index: usize, detail: Detail) -> Vec<String> {
        let block = &self.blocks[index];
        let texts = &self.texts[index];
        let mut lines = vec![format!("{} at {:#x}", Label(index), block.addresses.start)];
        if self.shown[index] == Shown::AsExit {
            lines.push("outside the loop".to_owned());
            return lines;
        }
        if block.loop_head == Some(index) {
            lines.push(format!("loop head, depth {}", block.loop_depth));
        }
        let mix: Vec<_> =
            block.mix.iter().map(|(unit, n)| format!("{n} {}", unit.name())).collect();
        lines.extend(mix.chunks(3).map(|parts| parts.join(", ")));
        if self.spills(index) {
            lines.push(format!(
                "spills: {} stores, {} loads",
                block.spill_stores, block.spill_loads
            ));
        }
        let falls_through = matches!(block.edges[..], [Edge { to, .. }] if to == index + 1);
        match detail {
            Detail::Instructions => lines.extend_from_slice(texts),
            Detail::Summary if falls_through => {}
            Detail::Summary => lines.extend(texts.last().cloned()),
        }
        lines
    }
}

impl Block {
    /// With its instructions not yet counted by kind.
    fn new(function: &Function, block: &BasicBlock) -> Self {
        let around = block.innermost_loop.map(|id| &function.loops()[id]);
        let edges = block.successors().iter().map(|successor| Edge {
            to: successor.block.index(),
            kind: successor.kind,
            closes_loop: function
                .loop_headed_by(successor.block)
                .is_some_and(|l| l.contains(block)),
        });
        Self {
            addresses: block.addresses.clone(),
            edges: edges.collect(),
            loop_head: around.map(|around| around.head.index()),
            loop_depth: around.map_or(0, |around| around.depth),
            instructions: block.insts.len(),
            mix: Mix::default(),
            spill_stores: 0,
            spill_loads: 0,
        }
    }
}

impl Edge {
    fn color(&self) -> &'static str {
        match self.kind {
            _ if self.closes_loop => "#0969da",
            EdgeKind::Always => "#57606a",
            EdgeKind::Taken => "#1a7f37",
            EdgeKind::NotTaken => "#cf222e",
        }
    }
}

impl EdgeKind {
    /// `always`, `taken` or `not_taken`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Always => "always",
            Self::Taken => "taken",
            Self::NotTaken => "not_taken",
        }
    }
}

impl Label {
    pub(crate) const PREFIX: &str = ".LBB";
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", Self::PREFIX, self.0)
    }
}

impl fmt::Display for OpenEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = self.address;
        match &self.target {
            None => write!(f, "the indirect branch at {address:#x} has no known target"),
            Some(target) => write!(
                f,
                "the branch at {address:#x} goes to {target}, which is no instruction of this function"
            ),
        }
    }
}
