//! Walking through a block, to find the uses of registers that are still being loaded.

use gpuobj_isa::{Access, Instruction, RegisterId, Role};

use super::state::{Pending, State};
use super::{Action, Outstanding, Wait, Waits};
use crate::model::{BlockId, InstId};

/// A place in a block.
#[derive(Clone)]
pub struct Cursor<'w> {
    waits: &'w Waits<'w>,
    /// The index of the next event.
    next: usize,
    state: State,
    /// A bit for each register that a pending access writes.
    busy: [u64; RegisterId::COUNT / 64 + 2],
}

/// A use of registers that an outstanding access writes.
#[derive(Clone, Copy, Debug)]
pub struct Conflict {
    /// The access, once for each counter that it is in.
    pub load: Outstanding,
    /// What it writes.
    pub result: Access,
    /// The use.
    pub access: Access,
}

impl Waits<'_> {
    /// A cursor before a block's first instruction.
    #[doc(hidden)]
    pub fn cursor(&self, block: BlockId) -> Cursor<'_> {
        let (next, state) = self.starts[block].clone();
        let mut cursor = Cursor { waits: self, next, state, busy: [0; _] };
        cursor.find_busy();
        cursor
    }
}

/// The word of a bit set that a run starts in, and its bits in that word and the next.
#[inline]
fn bits(access: &Access) -> (usize, [u64; 2]) {
    let first = access.first.index();
    let bits = ((1_u128 << access.count) - 1) << (first % 64);
    (first / 64, [bits as u64, (bits >> 64) as u64])
}

impl Cursor<'_> {
    fn find_busy(&mut self) {
        self.busy = [0; _];
        for index in 0..self.state.pending.len() {
            self.mark(self.state.pending[index].event);
        }
    }

    fn mark(&mut self, event: u32) {
        for (word, [low, high]) in self.waits.results(event).iter().map(bits) {
            self.busy[word] |= low;
            self.busy[word + 1] |= high;
        }
    }

    /// Whether nothing is outstanding.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.state.pending.is_empty()
    }

    /// Whether an access had to be left out on the way here.
    pub fn has_overflowed(&self) -> bool {
        self.state.has_overflowed
    }

    /// Whether an access may touch a register that is being loaded. This is much faster than
    /// [`Cursor::conflicts`], which has the last word.
    #[inline]
    pub fn is_busy(&self, access: &Access) -> bool {
        let (word, [low, high]) = bits(access);
        self.busy[word] & low | self.busy[word + 1] & high != 0
    }

    /// Makes the wait that an instruction starts with, if it has one. It may be of another function.
    pub fn begin(&mut self, instruction: &Instruction, bytes: &[u8]) {
        if let Some(wait) = Wait::of(instruction, bytes, self.waits.counting.generation) {
            self.wait(wait);
        }
    }

    /// Goes on as if the code had this wait here.
    pub fn wait(&mut self, wait: Wait) {
        self.waits.retire(wait, &mut self.state);
        self.find_busy();
    }

    /// Moves past an instruction, which must be the next.
    #[inline]
    pub fn pass(&mut self, inst: InstId) {
        if let Some(event) = self.waits.events.get(self.next).filter(|event| event.inst == inst) {
            self.waits.apply(self.next, &mut self.state);
            match event.action {
                Action::Begin { .. } => self.mark(self.next as u32),
                _ => self.find_busy(),
            }
            self.next += 1;
        }
    }

    /// The conflicts of the accesses of `inst`, which is the next instruction, or `None` in a callee.
    pub fn conflicts(&self, inst: Option<InstId>, accesses: &[Access]) -> Vec<Conflict> {
        let waits = self.waits;
        let event = waits.events.get(self.next).filter(|event| Some(event.inst) == inst);
        let own_queues = match event.map(|event| &event.action) {
            Some(Action::Begin { queues, .. }) => *queues,
            _ => [None; 2],
        };
        let mut conflicts = Vec::new();
        for pending in &self.state.pending {
            // LLVM 22 doesn't rely on this from gfx12, but ROCm 6.4's compiler does.
            let writes_later =
                own_queues.contains(&Some(pending.queue)) && pending.queue.is_ordered();
            let takes_same_path = || {
                let decode = |inst| waits.function.inst(inst).instruction;
                let earlier = decode(waits.events[pending.event as usize].inst);
                let both = earlier.zip(inst.and_then(decode));
                both.is_some_and(|(earlier, own)| super::queue::takes_same_path(&earlier, &own))
            };
            for &result in waits.results(pending.event) {
                let clashing = accesses.iter().filter(|access| {
                    let is_write = matches!(access.role, Role::Write | Role::Merge);
                    overlap(access, &result) && !(is_write && writes_later && takes_same_path())
                });
                let load = waits.describe(pending);
                conflicts.extend(clashing.map(|&access| Conflict { load, result, access }));
            }
        }
        conflicts
    }

    /// The outstanding accesses, once for each of their counters.
    pub fn outstanding(&self) -> impl Iterator<Item = Outstanding> {
        self.state.pending.iter().map(|pending| self.waits.describe(pending))
    }

    /// The outstanding accesses that write a register, once for each of their counters.
    pub fn loads(&self) -> impl Iterator<Item = (Outstanding, Access)> {
        self.state.pending.iter().filter_map(|pending| {
            Some((self.waits.describe(pending), *self.waits.results(pending.event).first()?))
        })
    }

    /// The outstanding copies to LDS, if they are all the data that LDS can have been given so far.
    pub fn first_copies_to_lds(&self) -> impl Iterator<Item = Outstanding> {
        let is_first = |p: &&Pending| !self.state.lds_has_data && self.waits.fills_lds(p.event);
        self.state.pending.iter().filter(is_first).map(|pending| self.waits.describe(pending))
    }
}

fn overlap(a: &Access, b: &Access) -> bool {
    let are_other_halves = a.half.zip(b.half).is_some_and(|(a, b)| a != b);
    a.indexes().start < b.indexes().end && b.indexes().start < a.indexes().end && !are_other_halves
}
