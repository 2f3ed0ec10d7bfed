//! A function's loops, numbered so that each nest is contiguous.

use std::ops::Range;

use super::nest::Nest;
use super::{BasicBlock, BlockId, LoopId};

/// Blocks that can run again and again.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loop {
    /// Its position in the function.
    pub id: LoopId,
    /// The block that each round starts with. Its label names the loop.
    pub head: BlockId,
    /// The loop around it.
    pub parent: Option<LoopId>,
    /// 1 for a loop that is in no other.
    pub depth: usize,
    /// Whether it can be entered elsewhere than at its head. The head is then one choice of several.
    pub is_irreducible: bool,
    /// The loop after the last of those inside it.
    end: LoopId,
    /// Where its blocks are in [`Loops::members`].
    members: Range<usize>,
}

impl Loop {
    /// Whether another loop is this one or lies inside it.
    #[inline]
    pub fn encloses(&self, other: LoopId) -> bool {
        (self.id..self.end).contains(&other)
    }

    /// Whether a block is in this loop or in one inside it.
    #[inline]
    pub fn contains(&self, block: &BasicBlock) -> bool {
        block.innermost_loop.is_some_and(|inner| self.encloses(inner))
    }

    /// Whether it has no loop inside it.
    pub fn is_innermost(&self) -> bool {
        self.end.index() == self.id.index() + 1
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Loops {
    pub all: Vec<Loop>,
    /// The blocks that are in a loop, by their innermost loop and then by address.
    members: Vec<BlockId>,
}

impl Loops {
    /// Numbers the loops of a nest, and tells each block its own.
    pub fn new(nest: &Nest, blocks: &mut [BasicBlock]) -> Self {
        // Those of one parent are neighbours here, the last first, as a stack wants them.
        let mut heads: Vec<_> = (0..blocks.len()).rev().filter(|&n| nest.is_head[n]).collect();
        if heads.is_empty() {
            return Self::default();
        }
        heads.sort_by_key(|&head| nest.enclosing[head]);
        let inside = |parent: Option<usize>| {
            let first = heads.partition_point(|&head| nest.enclosing[head] < parent);
            heads[first..].iter().copied().take_while(move |&head| nest.enclosing[head] == parent)
        };

        let mut all = Vec::<Loop>::with_capacity(heads.len());
        let mut pending: Vec<_> = inside(None).collect();
        while let Some(head) = pending.pop() {
            let id = LoopId::new(all.len());
            let parent = nest.enclosing[head].and_then(|outer| blocks[outer].innermost_loop);
            blocks[head].innermost_loop = Some(id);
            all.push(Loop {
                id,
                head: BlockId::new(head),
                parent,
                depth: parent.map_or(0, |parent| all[parent].depth) + 1,
                is_irreducible: nest.has_side_entrance[head],
                end: LoopId::new(all.len() + 1),
                members: 0..0,
            });
            pending.extend(inside(Some(head)));
        }
        for inner in (0..all.len()).rev() {
            if let Some(parent) = all[inner].parent {
                all[parent].end = all[parent].end.max(all[inner].end);
            }
        }
        for block in (0..blocks.len()).filter(|&block| !nest.is_head[block]) {
            let head = nest.enclosing[block];
            blocks[block].innermost_loop = head.and_then(|head| blocks[head].innermost_loop);
        }

        let in_loops = blocks.iter().filter(|block| block.innermost_loop.is_some());
        let mut members: Vec<_> = in_loops.map(|block| block.id).collect();
        members.sort_by_key(|&block| blocks[block].innermost_loop);
        let before = |id| members.partition_point(|&block| blocks[block].innermost_loop < Some(id));
        for each in &mut all {
            each.members = before(each.id)..before(each.end);
        }
        Self { all, members }
    }

    pub fn members(&self, id: LoopId) -> &[BlockId] {
        &self.members[self.all[id].members.clone()]
    }
}
