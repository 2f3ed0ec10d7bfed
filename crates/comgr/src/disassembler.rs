//! One instruction at a time.

use gpuobj_isa::{Decoder, Formatter, Instruction};

use crate::isa::IsaName;
use crate::{Error, Result};

/// Gives single instructions in LLVM's text. It keeps no state between them.
#[derive(Clone, Copy, Debug)]
pub struct Disassembler(Decoder);

/// An instruction.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Disassembled<'a> {
    /// Its length in bytes.
    pub size: u64,
    /// A tab, the text in ASCII, and a NUL.
    pub text_with_nul: &'a [u8],
    /// Where it leads, if it is a direct branch.
    pub branch_target: Option<u64>,
}

/// The target that LLVM reports. It looks only at the first operand, and so misses `s_call_b64`.
#[inline]
pub(crate) fn annotated_target(instruction: &Instruction, address: u64) -> Option<u64> {
    instruction.branch_target(address).filter(|_| instruction.operands().len() == 1)
}

impl Disassembler {
    /// How many bytes to offer for one instruction.
    pub const READ_SIZE: usize = Decoder::LONGEST;

    /// A disassembler for an ISA name, with its default wave size.
    pub fn new(isa: &[u8]) -> Result<Self> {
        Ok(Self(Decoder::new(IsaName::parse(isa)?.target.processor())))
    }

    /// Calls `visit` with the instruction at the start of `bytes`, which lie at `address`.
    #[inline]
    pub fn disassemble<R>(
        &self,
        bytes: &[u8],
        address: u64,
        visit: impl FnOnce(Disassembled) -> R,
    ) -> Result<R> {
        let instruction = self.0.decode(bytes).map_err(Error::failed)?;
        let mut text = [0; 1 + Formatter::ROOM + 1];
        let [tab, room @ .., _] = &mut text;
        *tab = b'\t';
        let end = 1 + Formatter::new().write(&instruction, room);
        text[end] = 0;
        Ok(visit(Disassembled {
            size: instruction.size() as u64,
            text_with_nul: &text[..=end],
            branch_target: annotated_target(&instruction, address),
        }))
    }
}
