//! LLVM's calling convention for AMD GPUs.

use gpuobj_isa::{RegisterFile, RegisterId};

/// The low and the high half.
pub const RETURN_ADDRESS: [RegisterId; 2] = [RegisterId::scalar(30), RegisterId::scalar(31)];
/// The stack grows upward from it.
pub const STACK_POINTER: RegisterId = RegisterId::scalar(32);
pub const FRAME_POINTER: RegisterId = RegisterId::scalar(33);
/// Keeps the stack pointer of a function that realigns its frame.
pub const BASE_POINTER: RegisterId = RegisterId::scalar(34);
pub const EXEC: [RegisterId; 2] = [RegisterId::EXEC_LO, RegisterId::EXEC_HI];

/// Whether a function leaves a register as it found it, for all that its caller knows. Of the SGPRs
/// these are the ones that every release of LLVM keeps. The inactive lanes of a vector register are
/// always kept.
pub fn is_callee_saved(register: RegisterId) -> bool {
    /// Registers are kept and not kept in turns of this many.
    const STRIPE: u16 = 8;
    match register.numbered() {
        Some((RegisterFile::Vector, number @ 40..256)) => number / STRIPE % 2 == 1,
        Some((RegisterFile::Scalar, number @ 32..96)) => (number / STRIPE).is_multiple_of(2),
        Some((RegisterFile::Scalar, 96..) | (RegisterFile::Accumulator, 32..)) => true,
        _ => EXEC.contains(&register),
    }
}

/// A set of registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers([u64; RegisterId::COUNT.div_ceil(64)]);

impl Registers {
    /// Every register that passes a test.
    pub fn matching(test: impl Fn(RegisterId) -> bool) -> Self {
        let mut set = Self::default();
        let all = (0..RegisterId::COUNT).filter_map(RegisterId::from_index);
        all.for_each(|register| set.set(register, test(register)));
        set
    }

    pub fn contains(&self, register: RegisterId) -> bool {
        self.0[register.index() / 64] >> (register.index() % 64) & 1 == 1
    }

    pub fn set(&mut self, register: RegisterId, is_member: bool) {
        let word = &mut self.0[register.index() / 64];
        let bit = 1 << (register.index() % 64);
        *word = if is_member { *word | bit } else { *word & !bit };
    }

    pub fn add_all(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= other);
    }
}
