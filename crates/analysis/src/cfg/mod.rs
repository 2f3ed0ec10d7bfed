//! Control-flow graphs: basic blocks, edges, loops and each block's instruction mix.

pub(crate) mod blocks;
mod dot;
mod loops;
mod mix;
mod picture;

use std::fmt;
use std::ops::Range;

use gpuobj_demangle::demangle;
use gpuobj_isa::Formatter;
use gpuobj_object::CodeObject;

use crate::code::{Code, Destination, Role, Syntax};
use crate::program::Program;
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
    /// The graph of the kernel or function that holds an address.
    pub fn new(object: &dyn CodeObject, address: u64) -> Result<Self, Error> {
        let program = Program::new(object)?;
        let routine = program.routine_at(address)?;
        let code = Code::scan(&program, routine, Syntax::default());
        let mut blocks = blocks::find(&code);

        let mut texts = vec![Vec::new(); blocks.len()];
        let (mut formatter, mut references) = (Formatter::new(), code.references.iter().peekable());
        for item in code.items() {
            let reference = references.next_if(|reference| reference.address == item.address);
            let branch = reference.filter(|reference| reference.role == Role::Branch);
            let operand = branch.map(|branch| match code.local(branch.target) {
                Some(address) => Label(position(&blocks, address)).to_string(),
                None => text::shorten(&program.describe(branch.target), 40).into_owned(),
            });
            let index = position(&blocks, item.address);
            texts[index].push(item.text(&mut formatter, operand.as_deref()));
            blocks[index].instructions += 1;
            blocks[index].mix.add(Unit::of(item.instruction.as_ref()));
        }

        let open_ends = code.transfers.iter().filter_map(|transfer| {
            let target = match transfer.destination {
                Destination::Indirect => None,
                Destination::Known(to) if code.local(to).is_none() => Some(program.describe(to)),
                Destination::Known(_) | Destination::Exit => return None,
            };
            Some(OpenEnd { address: transfer.addresses.start, target })
        });
        let title = format!("{} ({})", demangle(&routine.name), object.target_name());
        Ok(Self { title, blocks, texts, open_ends: open_ends.collect() })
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

/// The position of the block that holds one of its function's addresses.
pub(crate) fn position(blocks: &[Block], address: u64) -> usize {
    blocks.partition_point(|block| block.addresses.end <= address)
}

impl Block {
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
