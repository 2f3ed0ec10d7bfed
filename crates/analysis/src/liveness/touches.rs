//! What each instruction does to the registers, sorted into groups that fit a machine word.
//!
//! No register's life depends on another's, so each group is solved alone, and one that a function
//! never names costs nothing.

use gpuobj_isa::{Access, Effects, Family, Half, Instruction, RegisterId, Role, VgprBanks};

use super::calls::{self, Callees, Handover};
use super::masks::Masks;
use crate::model::{Function, InstId};

/// Two bits for each register of a group: its low half, and its high half.
pub(super) type Bits = u64;

const GROUP_SIZE: usize = 32;
const GROUPS: usize = RegisterId::SCALAR.end.div_ceil(GROUP_SIZE);
/// With those of the named registers, which are not followed.
const ALL_GROUPS: usize = RegisterId::COUNT.div_ceil(GROUP_SIZE) + 1;
const LOW_HALVES: Bits = 0x5555_5555_5555_5555;

/// The bits of a group's first registers.
pub(super) const fn first(registers: usize) -> Bits {
    !Bits::MAX.unbounded_shl(2 * registers as u32)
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

/// What one instruction does to each group. Which operand is in which group is hard to predict, so
/// this gathers them with no branch on that.
struct Gathered {
    /// What is read, killed and written.
    bits: [[Bits; 3]; ALL_GROUPS],
    /// A bit for each group that has any.
    groups: u64,
}

impl Gathered {
    #[inline(always)]
    fn add(&mut self, access: &Access) {
        let halves = match access.half {
            None => Bits::MAX,
            Some(Half::Low) => LOW_HALVES,
            Some(Half::High) => !LOW_HALVES,
        };
        let roles = [access.is_read(), access.role == Role::Write, access.is_written()];
        let mut registers = access.indexes();
        loop {
            let (group, place) = (registers.start / GROUP_SIZE, registers.start % GROUP_SIZE);
            let bits = first(registers.len()) << (2 * place) & halves;
            self.add_bits(group, roles.map(|has_role| bits * Bits::from(has_role)));
            registers.start += GROUP_SIZE - place;
            if registers.is_empty() {
                return;
            }
        }
    }

    /// Adds an input of packed 32-bit arithmetic. It names a pair of registers, but `op_sel` may
    /// take both values from one of them, and compilers then leave anything in the other.
    fn add_packed(&mut self, instruction: &Instruction, access: &Access) {
        let input = access.operand.unwrap_or(1).saturating_sub(1);
        let picked = |name, default: i64| {
            let modifier = instruction.modifiers().find(|modifier| modifier.name == name);
            (modifier.map_or(default, |modifier| modifier.value) >> input & 1) as usize
        };
        let low = picked("op_sel", 0);
        let high =
            if instruction.mnemonic() == "v_pk_mov_b32" { low } else { picked("op_sel_hi", -1) };
        for index in [low, high].map(|half| access.first.index() + half) {
            if access.indexes().contains(&index) {
                self.add_bits(index / GROUP_SIZE, [first(1) << (2 * (index % GROUP_SIZE)), 0, 0]);
            }
        }
    }

    #[inline(always)]
    fn add_bits(&mut self, group: usize, bits: [Bits; 3]) {
        let followed = FOLLOWED[group];
        for (all, more) in self.bits[group].iter_mut().zip(bits) {
            *all |= more & followed;
        }
        self.groups |= u64::from((bits[0] | bits[2]) & followed != 0) << group;
    }
}

/// For each group, the bits of its numbered registers.
const FOLLOWED: [Bits; ALL_GROUPS] = {
    let mut followed = [0; ALL_GROUPS];
    let mut group = 0;
    while group < GROUPS {
        followed[group] = first(RegisterId::SCALAR.end - group * GROUP_SIZE);
        group += 1;
    }
    followed
};

fn has_pairs(instruction: &Instruction) -> bool {
    matches!(
        instruction.mnemonic(),
        "v_pk_add_f32" | "v_pk_mul_f32" | "v_pk_fma_f32" | "v_pk_mov_b32"
    )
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
        let mut effects = Effects::none();
        let mut gathered = Gathered { bits: [[0; 3]; ALL_GROUPS], groups: 0 };
        let mut calls = function.calls().iter().peekable();
        let mut banks = VgprBanks::default();
        for block in function.blocks() {
            for inst in function.insts_in(block.insts) {
                let Some(instruction) = &inst.instruction else { continue };
                instruction.write_effects(banks, &mut effects);
                banks = banks.after(instruction);
                let mut writes_scalars = false;
                let is_packed = instruction.family() == Family::Vop3p && has_pairs(instruction);
                for access in effects.accesses() {
                    if is_packed && access.role == Role::Read && access.operand.is_some() {
                        gathered.add_packed(instruction, access);
                    } else {
                        gathered.add(access);
                    }
                    writes_scalars |=
                        access.is_written() & (access.first.index() >= RegisterId::SCALAR.start);
                }
                touches.take(inst.id, &mut gathered);
                if writes_scalars {
                    masks.step(inst.id, instruction, &effects);
                }
                if effects.is_indexed() {
                    touches.indexed.push(inst.id);
                }
                if let Some(call) = calls.next_if(|call| call.inst == inst.id) {
                    calls::add_call(&mut touches, inst.id, call.target.and_then(callees));
                }
            }
            calls::add_exit(&mut touches, block, callees);
            masks.end_block(function, block);
        }
        touches
    }

    #[inline(always)]
    fn take(&mut self, inst: InstId, gathered: &mut Gathered) {
        while gathered.groups != 0 {
            let group = gathered.groups.trailing_zeros() as usize;
            gathered.groups &= gathered.groups - 1;
            let [read, killed, written] = std::mem::take(&mut gathered.bits[group]);
            let touches = &mut self.all[group];
            if touches.capacity() == 0 {
                touches.reserve(self.usual_length);
            }
            touches.push(Touch { inst, is_call: false, read, killed, written });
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
