//! One instruction at a time.

use gpuobj_isa::{Decoder, Formatter};

use crate::isa::IsaName;
use crate::{Error, Result, Version};

/// Gives single instructions in LLVM's text. Each is decoded as if it were the first.
#[derive(Clone, Debug)]
pub struct Disassembler {
    decoder: Decoder,
    /// A tab, the last instruction's text and a NUL. It is kept, since clearing it takes time.
    text: [u8; 1 + Formatter::ROOM + 1],
}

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

impl Disassembler {
    /// How many bytes to offer for one instruction.
    pub const READ_SIZE: usize = Decoder::LONGEST;

    /// A disassembler for an ISA name, with its default wave size.
    pub fn new(isa: &[u8], version: Version) -> Result<Self> {
        let decoder = Decoder::new(IsaName::parse(isa, version)?.gpu()?.processor());
        Ok(Self { decoder, text: [b'\t'; _] })
    }

    /// The instruction at the start of `bytes`, which lie at `address`.
    #[inline]
    pub fn disassemble(&mut self, bytes: &[u8], address: u64) -> Result<Disassembled<'_>> {
        let instruction = self.decoder.decode(bytes).map_err(Error::failed)?;
        let [_, room @ .., _] = &mut self.text;
        let end = 1 + Formatter::new().write(&instruction, room);
        self.text[end] = 0;
        Ok(Disassembled {
            size: instruction.size() as u64,
            text_with_nul: &self.text[..=end],
            branch_target: instruction.annotated_target(address),
        })
    }
}
