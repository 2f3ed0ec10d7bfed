//! A run of instructions.

use std::ops::Range;

use gpuobj_target::Generation;

use crate::{DecodeError, Decoder, Family, Half, Instruction, Value};

/// Instructions are made of words of this many bytes.
const WORD: usize = 4;

/// An instruction, or a word that is none, or the odd bytes at the end.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Decoded<'a> {
    /// Where it starts.
    pub address: u64,
    /// The bytes that it takes.
    pub bytes: &'a [u8],
    /// What they are.
    pub instruction: Result<Instruction, DecodeError>,
}

impl Decoded<'_> {
    /// The addresses of its bytes.
    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address.wrapping_add(self.bytes.len() as u64)
    }
}

/// The iterator of [`Decoder::iter`].
#[derive(Clone, Debug)]
pub struct Instructions<'a> {
    decoder: Decoder,
    address: u64,
    rest: &'a [u8],
}

impl<'a> Iterator for Instructions<'a> {
    type Item = Decoded<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Decoded<'a>> {
        if self.rest.is_empty() {
            return None;
        }
        let instruction = self.decoder.decode(self.rest);
        let size = instruction.as_ref().map_or(WORD.min(self.rest.len()), Instruction::size);
        let address = self.address;
        self.address = address.wrapping_add(size as u64);
        Some(Decoded { address, bytes: self.rest.split_off(..size)?, instruction })
    }
}

impl Decoder {
    /// Decodes all of `bytes`, which start at `address`. Where they are no instruction, it gives one
    /// word with the error and goes on after it, as LLVM does.
    ///
    /// ```
    /// let decoder = gpuobj_isa::Decoder::new("gfx90a".parse()?);
    /// let bytes = [0xff, 0xff, 0xff, 0xff, 0x00, 0x00, 0x81, 0xbf];
    /// let all: Vec<_> = decoder.iter(&bytes, 0x100).collect();
    /// assert!(all[0].instruction.is_err());
    /// assert_eq!((all[1].address, all[1].instruction?.mnemonic()), (0x104, "s_endpgm"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn iter<'a>(&self, bytes: &'a [u8], address: u64) -> Instructions<'a> {
        Instructions { decoder: *self, address, rest: bytes }
    }

    /// Whether a function's code is read rightly only with true16, on a processor that has it off
    /// by default (gfx12). Nothing in a code object says whether its compiler used true16. Code that
    /// did has words that are instructions only with it, or picks a high half that the other syntax
    /// doesn't show.
    pub fn needs_true16(&self, code: &[u8]) -> bool {
        if self.processor().generation() < Generation::Gfx12 {
            return false;
        }
        let plain = self.with_undefined(false).with_true16(false);
        let true16 = plain.with_true16(true);
        let mut invalid_words = 0;
        for Decoded { bytes, instruction, .. } in plain.iter(code, 0) {
            match &instruction {
                Ok(instruction) if hides_a_half(instruction, bytes, &true16) => return true,
                Ok(_) => {}
                Err(_) => invalid_words += 1,
            }
        }
        let invalid_with_true16 = true16.iter(code, 0).filter(|next| next.instruction.is_err());
        invalid_words > 0 && invalid_with_true16.count() < invalid_words
    }
}

/// Whether an instruction picks more high halves than its text without true16 shows in `op_sel`.
#[inline]
fn hides_a_half(plain: &Instruction, bytes: &[u8], true16: &Decoder) -> bool {
    /// Bits 11 to 14 of the first word, within its second byte.
    const OP_SEL: u8 = 0b0111_1000;
    if !matches!(plain.family(), Family::Vop3 | Family::Vinterp) || bytes[1] & OP_SEL == 0 {
        return false;
    }
    let Ok(with_halves) = true16.decode(bytes) else { return false };
    let is_high = |value| matches!(value, Value::Register(r) if r.half == Some(Half::High));
    let picked = with_halves.operands().filter(|operand| is_high(operand.value)).count();
    let op_sel = plain.modifiers().find(|modifier| modifier.name == "op_sel");
    picked > op_sel.map_or(0, |op_sel| op_sel.value.count_ones() as usize)
}
