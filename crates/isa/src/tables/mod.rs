//! The tables as the build script lays them out, from the text in `tables/`.
//!
//! They hold indexes and no pointers, so loading the program touches none of their pages.

use crate::rules::{Dialect, Name, Slot, Words};
use crate::{Family, Flow};

mod layout;
pub(crate) use layout::*;

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

macro_rules! blob {
    ($name:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name))
    };
}

/// For each opcode of each encoding, the index of its first form.
static OPCODES: &[[u8; 2]] = blob!("opcodes.bin").as_chunks().0;
/// For each code of each class, a [`Code`].
static CODES: &[[u8; 4]] = blob!("codes.bin").as_chunks().0;
/// Labels for registers and inline constants, each with a comma and a space after it.
static OPERANDS: &[[u8; 32]] = blob!("operands.bin").as_chunks().0;
/// Labels for the second mnemonics of dual instructions.
static DUALS: &[[u8; 32]] = blob!("duals.bin").as_chunks().0;
/// Every mnemonic, and padding after the last.
static MNEMONICS: &str = include_str!(concat!(env!("OUT_DIR"), "/mnemonics.txt"));

/// The tables of one processor in one mode.
pub(crate) struct Config {
    /// The encoding, by the first word's upper nine bits.
    prefixes: [u8; 512],
    encodings: [Encoding; 32],
    /// Where each class starts in [`CODES`].
    classes: [u32; 256],
}

pub(crate) fn config(dialect: Dialect) -> &'static Config {
    &CONFIGS[usize::from(CONFIG_OF[dialect.processor.index()][dialect.mode()])]
}

impl Config {
    /// The forms that an instruction may have, up to the one that [`Form::is_last`].
    #[inline]
    pub fn forms(&self, word: u32) -> &'static [Form] {
        let encoding = &self.encodings[usize::from(self.prefixes[word as usize >> 23]) % 32];
        let opcode = word >> (encoding.shift % 32) & u32::from(encoding.mask);
        &FORMS[u16::from_le_bytes(OPCODES[(encoding.start + opcode) as usize]).into()..]
    }

    #[inline]
    pub fn code(&self, check: &Check, words: &Words) -> Code {
        let top = 0u16.wrapping_sub(words.short(check.top) & 1) & check.top_weight;
        let code = words.short(check.low) & check.mask | top;
        let index = self.classes[usize::from(check.class)] + u32::from(code);
        Code(u32::from_le_bytes(CODES[index as usize]))
    }
}

impl Code {
    #[inline]
    pub fn name(self) -> &'static [u8; 32] {
        &OPERANDS[usize::from(self.0 as u16)]
    }
}

impl Form {
    #[inline]
    pub fn shape(&self) -> &'static Shape {
        &SHAPES[usize::from(self.shape)]
    }

    #[inline]
    pub fn mnemonic(&self) -> &'static str {
        &MNEMONICS[self.mnemonic as usize..][..self.mnemonic_len.into()]
    }

    #[inline]
    pub fn padded_mnemonic(&self) -> (&'static [u8; LONGEST_MNEMONIC], usize) {
        let bytes = MNEMONICS.as_bytes()[self.mnemonic as usize..].first_chunk();
        (bytes.unwrap_or(&[0; LONGEST_MNEMONIC]), self.mnemonic_len.into())
    }

    #[inline]
    pub fn dual(&self) -> &'static [u8; 32] {
        &DUALS[usize::from(self.dual)]
    }
}

impl Shape {
    #[inline]
    pub fn has_more_checks(&self) -> bool {
        self.check_count != 0
    }

    #[inline]
    pub fn more_checks(&self) -> &'static [Check] {
        &CHECKS[self.first_check.into()..][..self.check_count.into()]
    }

    #[inline]
    pub fn slot_indexes(&self) -> &'static [u16] {
        &SLOT_LISTS[self.first_slot as usize..][..self.slot_count.into()]
    }

    pub fn slots(&self) -> impl Iterator<Item = &'static Slot> + use<> {
        self.slot_indexes().iter().map(|&index| &SLOTS[usize::from(index)])
    }
}
