//! A processor as a debugger sees it.

use std::fmt;

use gpuobj_isa::Decoder;
use gpuobj_target::Processor;

use crate::Error;
use crate::family::Family;

/// The facts about one processor that need no process: its registers and special instructions.
#[derive(Clone, Copy)]
pub struct Architecture {
    processor: Processor,
    pub(crate) family: &'static Family,
    pub(crate) decoder: Decoder,
}

/// The operand of `s_trap`, which tells the runtime's trap handler why it was called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TrapId(pub u8);

impl TrapId {
    /// A debugger's breakpoint.
    pub const BREAKPOINT: Self = Self(1);
    /// A failed assertion or `__builtin_trap`.
    pub const ASSERT: Self = Self(2);
    /// `__builtin_debugtrap`.
    pub const DEBUG: Self = Self(3);
}

impl Architecture {
    /// Every instruction's address is a multiple of this.
    pub const INSTRUCTION_ALIGNMENT: u64 = 4;

    /// Fails for processors before gfx900, and for gfx117x and gfx13, whose saved state is not known.
    pub fn new(processor: Processor) -> Result<Self, Error> {
        let family = Family::of(processor).ok_or(Error::UnsupportedProcessor(processor))?;
        Ok(Self { processor, family, decoder: Decoder::new(processor) })
    }

    /// The processor.
    pub fn processor(self) -> Processor {
        self.processor
    }

    /// The size in bytes that amd-dbgapi gives for the longest instruction.
    pub fn largest_instruction_size(self) -> usize {
        self.family.largest_instruction
    }

    /// The most packets that a queue can have if its waves are to name theirs.
    pub fn max_queue_packets(self) -> u32 {
        self.family.ttmps.ring_slot.bits.of(u32::MAX) + 1
    }

    /// The bytes of `s_trap`. A wave that hits a breakpoint stops with its pc just past them.
    pub fn trap_instruction(self, id: TrapId) -> [u8; 4] {
        (self.family.trap | u32::from(id.0)).to_le_bytes()
    }

    /// The bytes of `s_endpgm`.
    pub fn terminating_instruction(self) -> [u8; 4] {
        self.family.end_program.to_le_bytes()
    }
}

impl PartialEq for Architecture {
    fn eq(&self, other: &Self) -> bool {
        self.processor == other.processor
    }
}

impl Eq for Architecture {}

impl fmt::Debug for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.processor.fmt(f)
    }
}
