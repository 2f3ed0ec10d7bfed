//! Carrying sets of registers along a graph's edges until nothing changes.

use super::touches::Bits;

/// What a stretch of code does to a set that passes through it.
#[derive(Clone, Copy, Default)]
pub(super) struct Transfer {
    removed: Bits,
    added: Bits,
}

impl Transfer {
    /// Extends the stretch by a step that removes some bits and then adds some.
    #[inline]
    pub fn then(&mut self, removed: Bits, added: Bits) {
        self.removed |= removed;
        self.added = self.added & !removed | added;
    }

    #[inline]
    pub fn apply(self, bits: Bits) -> Bits {
        bits & !self.removed | self.added
    }
}

/// For each node, the nodes that its edges lead to.
pub(super) struct Edges {
    /// For each node where its edges start in `ends`, and then the end.
    starts: Vec<u32>,
    ends: Vec<u32>,
}

impl Edges {
    pub fn new(nodes: usize, edges: impl Iterator<Item = (usize, usize)> + Clone) -> Self {
        let mut starts = vec![0_u32; nodes + 1];
        edges.clone().for_each(|(from, _)| starts[from] += 1);
        let mut total = 0;
        for end in &mut starts {
            total += *end;
            *end = total;
        }
        // Each list is filled from its end, which leaves its start behind.
        let mut ends = vec![0; total as usize];
        for (from, to) in edges {
            starts[from] -= 1;
            ends[starts[from] as usize] = to as u32;
        }
        Self { starts, ends }
    }

    pub fn nodes(&self) -> usize {
        self.starts.len() - 1
    }

    /// Adds to the set that enters each node all that leaves the nodes with an edge to it. Nodes are
    /// first taken in the order given. A set can grow only 64 times, so the time is linear.
    pub fn spread(
        &self,
        entering: &mut [Bits],
        order: impl Iterator<Item = usize>,
        transfer: impl Fn(usize) -> Transfer,
    ) {
        let mut is_due = vec![true; entering.len()];
        let mut again = std::collections::VecDeque::new();
        let mut order = order.fuse();
        while let Some(node) = order.next().or_else(|| again.pop_front()) {
            is_due[node] = false;
            let leaving = transfer(node).apply(entering[node]);
            for &next in &self.ends[self.starts[node] as usize..self.starts[node + 1] as usize] {
                let next = next as usize;
                if leaving & !entering[next] != 0 {
                    entering[next] |= leaving;
                    if !std::mem::replace(&mut is_due[next], true) {
                        again.push_back(next);
                    }
                }
            }
        }
    }
}
