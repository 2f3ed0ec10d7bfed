//! Whether clang 22 turns an instruction's text back into the same bytes.
//!
//! A decoder takes more than an assembler writes. The text doesn't show ignored bits, two encodings
//! can share a text, and the assembler refuses what the hardware's manual forbids. The instruction
//! tables say which bits the text shows; the files here add what the assembler allows in them. In
//! doubt the answer is no, since data is always exact. `tests/sweep.rs` compares with LLVM.

mod dual;
mod form;
mod immediate;
mod operand;
mod relation;

use gpuobj_isa::rules::Dialect;
use gpuobj_isa::{Decoder, Instruction};

use self::form::Form;
use crate::text::WORD;

/// The assembler for one processor in one mode. It remembers what it has worked out for each form.
pub struct Assembler {
    decoder: Decoder,
    dialect: Dialect,
    /// By [`Fields::form`](gpuobj_isa::Fields::form), a position in `forms`, plus one.
    positions: Vec<u16>,
    forms: Vec<Form>,
}

impl Assembler {
    /// The assembler in a mode.
    pub fn new(dialect: Dialect) -> Self {
        let decoder = Decoder::new(dialect.processor).with_wave_size(dialect.wave);
        let decoder = decoder.with_true16(dialect.true16);
        Self { decoder, dialect, positions: Vec::new(), forms: Vec::new() }
    }

    /// Whether the text of an instruction, decoded from `bytes` in any mode, assembles to them.
    #[inline]
    pub fn reproduces(&mut self, instruction: &Instruction, bytes: &[u8]) -> bool {
        let fields = instruction.fields();
        let dialect = fields.context().dialect;
        let own = self.dialect;
        if dialect.mode() != own.mode() {
            let Ok(as_assembled) = self.decoder.decode(bytes) else { return false };
            let is_same_text = as_assembled.fields().form() == fields.form()
                && (dialect.wave == own.wave || !self.form(instruction).has_lane_mask);
            if !is_same_text {
                return false;
            }
        }
        self.form(instruction).reproduces(instruction)
    }

    /// The same for a scalar instruction of one word whose literal is left to the linker.
    pub(crate) fn reproduces_with_any_literal(&mut self, bytes: &[u8]) -> bool {
        let mut plain = vec![0x55; bytes.len()];
        plain[..WORD].copy_from_slice(&bytes[..WORD]);
        self.decoder.decode(&plain).is_ok_and(|instruction| self.reproduces(&instruction, &plain))
    }

    #[inline(always)]
    fn form(&mut self, instruction: &Instruction) -> &Form {
        let number = instruction.fields().form();
        if self.positions.get(number).is_none_or(|&position| position == 0) {
            self.add_form(instruction, number);
        }
        &self.forms[usize::from(self.positions[number]) - 1]
    }

    #[cold]
    fn add_form(&mut self, instruction: &Instruction, number: usize) {
        self.forms.push(Form::of(instruction));
        self.positions.resize(self.positions.len().max(number + 1), 0);
        self.positions[number] = self.forms.len() as u16;
    }
}
