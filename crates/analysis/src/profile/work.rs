//! What an instruction does, in the terms that a kernel is tuned in.

use gpuobj_isa::{Flow, Instruction, Operation, Space};

use crate::cfg::Unit;

/// A kind of instruction. It is finer than a [`Unit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Work {
    /// MFMA and WMMA.
    Matrix,
    /// Loads from global, buffer, flat and image memory, also those straight into LDS.
    Load,
    /// Stores to those.
    Store,
    /// Atomic operations on those.
    Atomic,
    /// The `scratch_` instructions. Before gfx940, scratch memory is mostly reached as a buffer.
    Scratch,
    /// The local data share.
    Lds,
    /// Scalar memory.
    Smem,
    /// Copies to, from and between AGPRs.
    AgprCopy,
    /// Other vector arithmetic.
    Valu,
    /// Scalar arithmetic.
    Salu,
    /// Waits for memory and other counters.
    Wait,
    /// Barriers, and each half of a split one.
    Barrier,
    /// Branches, calls, and the end of the program.
    Branch,
    /// Delays, messages, exports, cache control and the like.
    Other,
    /// Words that are no instruction.
    Invalid,
}

impl Work {
    pub(super) fn of(instruction: Option<&Instruction>) -> Self {
        let Some(instruction) = instruction else { return Self::Invalid };
        let named = |prefix| instruction.mnemonic().starts_with(prefix);
        match Unit::of(Some(instruction)) {
            Unit::Matrix => Self::Matrix,
            Unit::Valu if named("v_accvgpr_") => Self::AgprCopy,
            Unit::Valu => Self::Valu,
            Unit::Salu => Self::Salu,
            Unit::Smem => Self::Smem,
            Unit::Lds => Self::Lds,
            Unit::Branch => Self::Branch,
            Unit::Control if instruction.flow() == Flow::Barrier || named("s_barrier") => {
                Self::Barrier
            }
            Unit::Control if named("s_wait") => Self::Wait,
            Unit::Control | Unit::Invalid => Self::Other,
            Unit::Vmem => match instruction.memory() {
                Some(memory) if memory.space == Space::Scratch => Self::Scratch,
                Some(memory) => match memory.operation {
                    Operation::Load | Operation::LoadToLds => Self::Load,
                    Operation::Store | Operation::StoreFromLds => Self::Store,
                    Operation::Atomic => Self::Atomic,
                    _ => Self::Other,
                },
                None => Self::Other,
            },
        }
    }

    /// The name in JSON output, such as `agpr_copy`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Matrix => "matrix",
            Self::Load => "load",
            Self::Store => "store",
            Self::Atomic => "atomic",
            Self::Scratch => "scratch",
            Self::Lds => "lds",
            Self::Smem => "smem",
            Self::AgprCopy => "agpr_copy",
            Self::Valu => "valu",
            Self::Salu => "salu",
            Self::Wait => "wait",
            Self::Barrier => "barrier",
            Self::Branch => "branch",
            Self::Other => "other",
            Self::Invalid => "invalid",
        }
    }
}
