//! One instruction of a function, and its text.

use std::ops::Range;

use gpuobj_isa::{Formatter, Instruction};

use super::InstId;

/// Instructions are made of words of this many bytes.
pub(crate) const WORD: usize = 4;

/// An instruction in its place, or a word that is none, or the odd bytes at a function's end.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Inst<'p> {
    /// Its position in the function.
    pub id: InstId,
    /// Where it starts.
    pub address: u64,
    /// Its encoding.
    pub bytes: &'p [u8],
    /// `None` if the bytes are no instruction.
    pub instruction: Option<Instruction>,
}

impl Inst<'_> {
    /// The addresses of its bytes.
    #[inline]
    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.bytes.len() as u64
    }

    /// The text, or a `.long` for a word that is no instruction. `last_operand` takes the place of
    /// the last operand, which is where a [`Reference`](super::Reference) has its distance.
    pub fn text(&self, formatter: &mut Formatter, last_operand: Option<&str>) -> String {
        let Some(instruction) = &self.instruction else {
            formatter.reset();
            return data_directive(self.bytes);
        };
        let text = formatter.format(instruction);
        match last_operand {
            Some(operand) => format!("{}{operand}", &text[..last_operand_start(text.as_bytes())]),
            None => text.to_owned(),
        }
    }
}

/// Branch offsets and the literals of pointers all come last, and have no space in them.
pub(crate) fn last_operand_start(text: &[u8]) -> usize {
    text.iter().rposition(|&byte| byte == b' ').map_or(text.len(), |space| space + 1)
}

/// `.long` for a word, and `.byte` for less.
pub fn data_directive(bytes: &[u8]) -> String {
    match bytes.first_chunk() {
        Some(&word) => format!(".long {:#010x}", u32::from_le_bytes(word)),
        None => {
            let bytes: Vec<_> = bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
            format!(".byte {}", bytes.join(", "))
        }
    }
}
