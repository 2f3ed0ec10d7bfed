//! What each instruction does to the registers, sorted into groups that fit a machine word.
//!
//! No register's life depends on another's, so each group is solved alone, and one that a function
//! never names costs nothing.

use std::ops::Range;

use gpuobj_isa::{Half, RegisterId, VgprBanks};

use super::calls::{self, Callees, Handover};
use super::gather::Gathered;
use super::masks::Masks;
use crate::model::{Function, InstId, InstRange};

/// Two bits for each register of a group: its low half, and its high half.
pub(super) type Bits = u64;

pub(super) const GROUP_SIZE: usize = 32;
pub(super) const GROUPS: usize = RegisterId::SCALAR.end.div_ceil(GROUP_SIZE);
pub(super) const LOW_HALVES: Bits = 0x5555_5555_5555_5555;

/// The bits of a group's first registers.
pub(super) const fn first(registers: usize) -> Bits {
    !Bits::MAX.unbounded_shl(2 * registers as u32)
}

/// The group and the bits of a run of registers, unless it reaches into the next group.
pub(super) const fn place(start: usize, end: usize, half: Option<Half>) -> Option<(usize, Bits)> {
    let halves = match half {
        None => Bits::MAX,
        Some(Half::Low) => LOW_HALVES,
        Some(Half::High) => !LOW_HALVES,
    };
    let (offset, count) = (start % GROUP_SIZE, end - start);
    if offset + count > GROUP_SIZE {
        return None;
    }
    Some((start / GROUP_SIZE, first(count) << (2 * offset) & halves))
}

/// The number of registers that have a bit set.
#[inline]
pub(super) fn count(bits: Bits) -> i16 {
    ((bits | bits >> 1) & LOW_HALVES).count_ones() as i16
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum File {
    Vector,
    Accumulator,
    Scalar,
}

impl File {
    pub const COUNT: usize = 3;
}

/// 32 neighbouring registers of one file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Group(usize);

impl Group {
    /// `v0` to `v31`
    pub const FIRST_VECTORS: Self = Self(RegisterId::VECTOR.start / GROUP_SIZE);
    /// `s0` to `s31`
    pub const FIRST_SCALARS: Self = Self(RegisterId::SCALAR.start / GROUP_SIZE);
    /// `s32` to `s63`
    pub const SECOND_SCALARS: Self = Self(Self::FIRST_SCALARS.0 + 1);

    pub fn file(self) -> File {
        match self.0 * GROUP_SIZE {
            index if RegisterId::VECTOR.contains(&index) => File::Vector,
            index if RegisterId::ACCUMULATOR.contains(&index) => File::Accumulator,
            _ => File::Scalar,
        }
    }
}

/// What one instruction does to one group.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub inst: InstId,
    pub is_call: bool,
    pub read: Bits,
    /// What loses its old value.
    pub killed: Bits,
    /// What may get a new value.
    pub written: Bits,
}

pub(super) struct Touches {
    /// For each group, in the order of the code.
    all: [Vec<Touch>; GROUPS],
    /// The calls and returns whose registers have to be guessed.
    pub handovers: Vec<Handover>,
    pub indexed: Vec<InstId>,
    pub guessed_calls: Vec<InstId>,
    /// The room that a group's list starts with.
    usual_length: usize,
}

impl Touches {
    /// Decodes the function, and shows `masks` each instruction on the way.
    pub fn collect(function: &Function, callees: Callees, masks: &mut Masks) -> Self {
        let mut touches = Self {
            all: [const { Vec::new() }; GROUPS],
            handovers: Vec::new(),
            indexed: Vec::new(),
            guessed_calls: Vec::new(),
            usual_length: function.all().len().min(1 << 11),
        };
        let mut gathered = Gathered::new(masks.watched());
        let mut calls = function.calls().iter().peekable();
        let mut banks = VgprBanks::default();
        for block in function.blocks() {
            for id in block.insts.iter() {
                if banks == VgprBanks::default() && gathered.add_at_a_glance(function, id) {
                    touches.take(id, &mut gathered);
                    continue;
                }
                let Some(instruction) = &function.inst(id).instruction else { continue };
                let effects = &instruction.effects(banks);
                banks = banks.after(instruction);
                gathered.add_all(instruction, effects);
                touches.take(id, &mut gathered);
                masks.step(id, instruction, effects);
                gathered.watch(masks.watched());
                if effects.is_indexed() {
                    touches.indexed.push(id);
                }
                if let Some(call) = calls.next_if(|call| call.inst == id) {
                    calls::add_call(&mut touches, id, call.target.and_then(callees));
                }
            }
            calls::add_exit(&mut touches, block, callees);
            masks.end_block(function, block);
        }
        touches
    }

    #[inline(always)]
    fn take(&mut self, inst: InstId, gathered: &mut Gathered) {
        while let Some((group, touch)) = gathered.take(inst) {
            let touches = &mut self.all[group];
            if touches.capacity() == 0 {
                touches.reserve(self.usual_length);
            }
            touches.push(touch);
        }
    }

    /// The last of some instructions to write any of a run of registers, if that is among the last `most`
    /// that name its group. It is `Some(None)` if none does.
    pub fn last_write(
        &self,
        registers: &Range<usize>,
        insts: InstRange,
        most: usize,
    ) -> Option<Option<InstId>> {
        let (group, bits) = place(registers.start, registers.end, None)?;
        let touches = self.all.get(group).filter(|_| registers.end <= RegisterId::SCALAR.end)?;
        let earlier =
            touches[..touches.partition_point(|touch| touch.inst < insts.end)].iter().rev();
        let mut within = earlier.take_while(|touch| touch.inst >= insts.start);
        match within.by_ref().take(most).find(|touch| touch.written & bits != 0) {
            Some(touch) => Some(Some(touch.inst)),
            None => within.next().is_none().then_some(None),
        }
    }

    /// What the latest instruction does to a group.
    #[inline]
    pub fn at(&mut self, group: Group, inst: InstId) -> &mut Touch {
        let touches = &mut self.all[group.0];
        if touches.last().is_none_or(|last| last.inst != inst) {
            touches.push(Touch { inst, is_call: false, read: 0, killed: 0, written: 0 });
        }
        let last = touches.len() - 1;
        &mut touches[last]
    }

    /// The groups that the function names.
    pub fn groups(&mut self) -> impl Iterator<Item = (Group, &mut [Touch], &[Handover])> {
        let used = self.all.iter_mut().enumerate().filter(|(_, touches)| !touches.is_empty());
        used.map(|(index, touches)| (Group(index), &mut touches[..], &self.handovers[..]))
    }
}
