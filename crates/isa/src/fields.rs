//! How an instruction's bits are divided, for those who judge its encoding.

use crate::Instruction;
use crate::rules::{Context, Slot, Words};
use crate::tables::FORMS;

/// The rows of the tables that an instruction was decoded with.
#[derive(Clone, Copy)]
pub struct Fields<'a>(&'a Instruction);

impl Instruction {
    #[doc(hidden)]
    #[inline]
    pub fn fields(&self) -> Fields<'_> {
        Fields(self)
    }
}

impl<'a> Fields<'a> {
    /// A small number that instructions share if they have the same mnemonic and slots.
    #[inline]
    pub fn form(self) -> usize {
        (std::ptr::from_ref(self.0.form).addr() - FORMS.as_ptr().addr()) / size_of_val(self.0.form)
    }

    /// The bits, which may go on past the instruction's end.
    #[inline]
    pub fn words(self) -> &'a Words {
        &self.0.words
    }

    /// The operands and modifiers, in the order of the text.
    pub fn slots(self) -> impl Iterator<Item = &'static Slot> + use<> {
        self.0.shape.slots()
    }

    /// What the slots' rules need to know.
    #[inline(always)]
    pub fn context(self) -> Context<'a> {
        self.0.context(0)
    }

    /// The size without a literal that an operand's code asks for.
    pub fn fixed_size(self) -> usize {
        self.0.shape.size.into()
    }

    /// The bits of [`Words::head`] that choose the form: the prefix, the opcode, and those that
    /// the form fixes.
    pub fn choosing_bits(self) -> u128 {
        let first_word = self.0.words.from(0) as u32;
        let candidate = |word| self.0.config.candidate(word);
        let bits = (0..u32::BITS).map(|position| 1 << position);
        let choosing = bits.filter(|bit| candidate(first_word ^ bit) != candidate(first_word));
        u128::from(choosing.sum::<u32>()) | self.0.shape.mask
    }
}
