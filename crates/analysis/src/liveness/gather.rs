//! Sorting the operands of one instruction into the groups of registers.

use std::ops::Range;

use gpuobj_isa::{Access, Effects, Half, Instruction, Label, RegisterId, Role};

use super::masks::Scalars;
use super::touches::{Bits, GROUP_SIZE, GROUPS, LOW_HALVES, Touch, first, place};
use crate::model::{Function, InstId};

/// There is a bit of a word for each. Beyond [`GROUPS`] come named registers, which are not followed.
const SLOTS: usize = u64::BITS as usize;
/// The slot of a label that names no register.
const CONSTANT: u8 = SLOTS as u8 - 1;
/// The slot of a label whose registers are in two groups, or depend on the size of the wave.
const UNPLACED: u8 = SLOTS as u8 - 2;
const FIRST_SCALARS: usize = RegisterId::SCALAR.start / GROUP_SIZE;
/// The last group has named registers after its numbered ones.
const LAST_FOLLOWED: Bits = first(RegisterId::SCALAR.end % GROUP_SIZE);

/// For each label, its slot and its bits.
static PLACES: ([u8; Label::COUNT], [Bits; Label::COUNT]) = {
    let (mut slots, mut bits) = ([UNPLACED; Label::COUNT], [0; Label::COUNT]);
    let mut label = 0;
    while label < Label::COUNT {
        if let Some((Range { start, end }, half)) = Label(label as u16).registers()
            && let Some((group, own)) = place(start, end, half)
        {
            slots[label] = if start == end { CONSTANT } else { group as u8 };
            bits[label] = own;
        }
        label += 1;
    }
    (slots, bits)
};

/// What one instruction does to each group.
pub(super) struct Gathered {
    /// By slot, and then by [`Role`].
    bits: [[Bits; 4]; SLOTS],
    /// A bit for each slot that has any.
    slots: u64,
    /// By slot, the registers that a glance is not enough for.
    watched: [Bits; SLOTS],
    watches_vcc: bool,
}

impl Gathered {
    pub fn new(watched: Scalars) -> Self {
        let mut gathered =
            Self { bits: [[0; 4]; SLOTS], slots: 0, watched: [0; SLOTS], watches_vcc: false };
        gathered.watch(watched);
        gathered
    }

    pub fn watch(&mut self, scalars: Scalars) {
        for (index, watched) in self.watched[FIRST_SCALARS..GROUPS].iter_mut().enumerate() {
            *watched = low_halves((scalars >> (index * GROUP_SIZE)) as u32);
        }
        self.watches_vcc = scalars & super::masks::pair(RegisterId::VCC_LO) != 0;
    }

    /// Says whether that was all there is to do for the instruction. If not, it may have added some
    /// of what [`Gathered::add_all`] does.
    #[inline(always)]
    pub fn add_at_a_glance(&mut self, function: &Function, inst: InstId) -> bool {
        let (mut slots, mut watched) = (0, 0);
        let glance = function.glance(inst, |Label(label), role| {
            let slot = usize::from(PLACES.0[usize::from(label)]) % SLOTS;
            let bits = PLACES.1[usize::from(label)];
            self.bits[slot][role as usize] |= bits;
            slots |= 1 << slot;
            watched |= bits & self.watched[slot];
        });
        self.slots = slots;
        let is_placed = slots & (1 << UNPLACED) == 0;
        glance.is_some_and(|glance| !(glance.writes_vcc & self.watches_vcc))
            && is_placed
            && watched == 0
    }

    pub fn add_all(&mut self, instruction: &Instruction, effects: &Effects) {
        let is_packed = has_pairs(instruction);
        for access in effects.accesses() {
            if is_packed && access.role == Role::Read && access.operand.is_some() {
                self.add_packed(instruction, access);
            } else {
                self.add(access.indexes(), access.half, access.role);
            }
        }
    }

    fn add(&mut self, mut registers: Range<usize>, half: Option<Half>, role: Role) {
        while !registers.is_empty() {
            let end = registers.end.min((registers.start + 1).next_multiple_of(GROUP_SIZE));
            if let Some((group, bits)) = place(registers.start, end, half) {
                self.bits[group][role as usize] |= bits;
                self.slots |= 1 << group;
            }
            registers.start = end;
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
                self.add(index..index + 1, None, Role::Read);
            }
        }
    }

    /// Takes out the next group that has any numbered register.
    #[inline(always)]
    pub fn take(&mut self, inst: InstId) -> Option<(usize, Touch)> {
        loop {
            let group = self.slots.trailing_zeros() as usize;
            let by_role = std::mem::take(self.bits[..GROUPS].get_mut(group)?);
            self.slots &= self.slots - 1;
            let followed = if group == GROUPS - 1 { LAST_FOLLOWED } else { Bits::MAX };
            let of = |role: Role| by_role[role as usize] & followed;
            let both = of(Role::Modify) | of(Role::Merge);
            let (read, killed) = (of(Role::Read) | both, of(Role::Write));
            if read | killed != 0 {
                return Some((
                    group,
                    Touch { inst, is_call: false, read, killed, written: killed | both },
                ));
            }
        }
    }
}

fn has_pairs(instruction: &Instruction) -> bool {
    matches!(
        instruction.mnemonic(),
        "v_pk_add_f32" | "v_pk_mul_f32" | "v_pk_fma_f32" | "v_pk_mov_b32"
    )
}

/// The low halves of the registers that have their bit set.
fn low_halves(registers: u32) -> Bits {
    const STEPS: [(u32, Bits); 5] = [
        (16, 0x0000_ffff_0000_ffff),
        (8, 0x00ff_00ff_00ff_00ff),
        (4, 0x0f0f_0f0f_0f0f_0f0f),
        (2, 0x3333_3333_3333_3333),
        (1, LOW_HALVES),
    ];
    STEPS.iter().fold(registers.into(), |bits, (shift, kept)| (bits | bits << shift) & kept)
}
