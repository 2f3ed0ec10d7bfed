//! Control-flow graphs: basic blocks, edges, loops and each block's instruction mix.

mod dot;
mod mix;
mod picture;

use std::fmt;
use std::ops::Range;

use gpuobj_demangle::demangle;
use gpuobj_isa::Formatter;
use gpuobj_object::CodeObject;

use crate::model::{BasicBlock, Exit, Function, Program, Role};
use crate::{Error, text};
pub use mix::{Mix, Unit};

/// A function's control-flow graph. Calls don't end blocks.
#[derive(Clone, Debug)]
pub struct Graph {
    title: String,
    blocks: Vec<Block>,
    /// Each block's instructions.
    texts: Vec<Vec<String>>,
    open_ends: Vec<OpenEnd>,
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
        Ok(Self::of(&Program::new(object)?.function_at(address)?))
    }

    /// The graph of a function.
    pub fn of(function: &Function) -> Self {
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
        Self { title, blocks, texts, open_ends: open_ends.collect() }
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
        let (block, texts) = (&self.blocks[index], &self.texts[index]);
        let mut lines = vec![format!("{} at {:#x}", Label(index), block.addresses.start)];
        if block.loop_head == Some(index) {
            lines.push(format!("loop head, depth {}", block.loop_depth));
        }
        let mix: Vec<_> =
            block.mix.iter().map(|(unit, n)| format!("{n} {}", unit.name())).collect();
        lines.extend(mix.chunks(3).map(|parts| parts.join(", ")));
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
        }
    }

    /// Deeper loops are warmer.
    fn fill(&self) -> &'static str {
        ["#f6f8fa", "#fff3c4", "#ffddb0", "#ffc4a8"][self.loop_depth.min(3)]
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

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, ".LBB{}", self.0)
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
