//! Cutting a function into basic blocks.

use std::ops::Range;

use super::scan::{Scan, Transfer};
use super::{BlockId, InstId, InstRange, LoopId, Referent, Routine, WORD};
use crate::cfg::EdgeKind;

/// Instructions that run from first to last. A call doesn't end a block.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BasicBlock<'p> {
    /// Its position in the function.
    pub id: BlockId,
    /// Its instructions, of which there is at least one.
    pub insts: InstRange,
    /// Where it is. A function's blocks cover it without a gap.
    pub addresses: Range<u64>,
    /// How a wave can leave the function at its end, beside going to a successor.
    pub exit: Option<Exit<'p>>,
    /// The innermost loop that it is in.
    pub innermost_loop: Option<LoopId>,
    /// Whether a branch or a pointer of the function leads to it, so that it needs a label.
    pub is_target: bool,
    /// Whether known edges lead to it from the entry.
    pub is_reachable: bool,
    successors: [Successor; 2],
    successor_count: u8,
}

/// A way from one block to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Successor {
    /// Where it leads.
    pub block: BlockId,
    /// When it is followed.
    pub kind: EdgeKind,
}

/// A way out of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exit<'p> {
    /// The wave ends.
    End,
    /// A device function returns.
    Return,
    /// A branch to what is no instruction of this function, such as a tail call.
    Jump(Referent<'p>),
    /// A branch to an address that the code doesn't show. It may well be within the function.
    Indirect,
    /// The function's bytes end, as they do after a trap, a call that never returns, or padding.
    PastEnd,
}

impl BasicBlock<'_> {
    /// Where a wave can go next within the function: the next block first, then a branch's target.
    #[inline]
    pub fn successors(&self) -> &[Successor] {
        &self.successors[..self.successor_count.into()]
    }

    /// Its last instruction.
    #[inline]
    pub fn last(&self) -> InstId {
        InstId::new(self.insts.end.index() - 1)
    }

    fn lead_to(&mut self, block: BlockId, kind: EdgeKind) {
        self.successors[usize::from(self.successor_count)] = Successor { block, kind };
        self.successor_count += 1;
    }
}

/// The blocks by address, with their edges. It also tells the scan's references their blocks.
pub(super) fn find<'p>(routine: &Routine, scan: &mut Scan<'p>) -> Vec<BasicBlock<'p>> {
    let targets: Vec<_> =
        scan.references.iter().map(|r| scan.inst_starting(routine, r.target)).collect();
    let mut starts = Vec::with_capacity(targets.len() + scan.transfers.len() + 2);
    starts.push(InstId::new(0));
    starts.extend(scan.transfers.iter().map(|transfer| InstId::new(transfer.inst.index() + 1)));
    starts.push(InstId::new(scan.words.len() - 1));
    starts.extend(targets.iter().flatten());
    starts.sort();
    starts.dedup();

    let address = |inst: InstId| {
        let offset = scan.words[inst] as usize * WORD;
        routine.code.start + offset.min(routine.bytes.len()) as u64
    };
    let block = |(index, &[start, end]): (usize, &[InstId; 2])| BasicBlock {
        id: BlockId::new(index),
        insts: InstRange { start, end },
        addresses: address(start)..address(end),
        exit: None,
        innermost_loop: None,
        is_target: false,
        is_reachable: false,
        successors: [Successor { block: BlockId::ENTRY, kind: EdgeKind::Always }; 2],
        successor_count: 0,
    };
    let mut blocks: Vec<_> = starts.array_windows().enumerate().map(block).collect();

    for (reference, target) in scan.references.iter_mut().zip(targets) {
        reference.block =
            target.and_then(|inst| starts.binary_search(&inst).ok()).map(BlockId::new);
        if let Some(block) = reference.block {
            blocks[block].is_target = true;
        }
    }
    connect(&mut blocks, scan);
    blocks
}

fn connect<'p>(blocks: &mut [BasicBlock<'p>], scan: &Scan<'p>) {
    let count = blocks.len();
    let mut transfers = scan.transfers.iter().peekable();
    let mut references = scan.references.iter().peekable();
    let mut latest_reference = None;
    for block in blocks {
        while let Some(reference) = references.next_if(|r| r.inst < block.insts.end) {
            latest_reference = Some(reference);
        }
        let transfer = transfers.next_if(|transfer| transfer.inst == block.last());
        if transfer.is_none_or(|transfer| transfer.is_conditional) {
            let kind = if transfer.is_some() { EdgeKind::NotTaken } else { EdgeKind::Always };
            match block.id.index() + 1 {
                next if next < count => block.lead_to(BlockId::new(next), kind),
                _ => block.exit = Some(Exit::PastEnd),
            }
        }
        let Some(&Transfer { destination, is_conditional, .. }) = transfer else { continue };
        // A jump's target is that of its own reference, or of the pointer that was built just before.
        let jump = latest_reference.filter(|r| destination == Exit::Jump(r.target));
        match jump.and_then(|reference| reference.block) {
            Some(target) if is_conditional => block.lead_to(target, EdgeKind::Taken),
            Some(target) => block.lead_to(target, EdgeKind::Always),
            None => block.exit = Some(destination),
        }
    }
}

/// The blocks that lead to each block.
#[derive(Clone, Debug)]
pub(super) struct Predecessors {
    /// For each block where its predecessors start in `all`, and then the end.
    starts: Vec<u32>,
    all: Vec<BlockId>,
}

impl Predecessors {
    pub fn new(blocks: &[BasicBlock]) -> Self {
        let mut starts = vec![0_u32; blocks.len() + 1];
        for successor in blocks.iter().flat_map(BasicBlock::successors) {
            starts[successor.block] += 1;
        }
        let mut total = 0;
        for end in &mut starts {
            total += *end;
            *end = total;
        }
        // Each list is filled from its end, which leaves its start behind.
        let mut all = vec![BlockId::ENTRY; total as usize];
        for block in blocks.iter().rev() {
            for successor in block.successors() {
                starts[successor.block] -= 1;
                all[starts[successor.block] as usize] = block.id;
            }
        }
        Self { starts, all }
    }

    #[inline]
    pub fn of(&self, block: BlockId) -> &[BlockId] {
        &self.all[self.starts[block] as usize..self.starts[block.index() + 1] as usize]
    }
}
