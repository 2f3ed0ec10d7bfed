//! The tables as the build script lays them out, from the text in `tables/`.
//!
//! They hold indexes and no pointers, so loading the program touches none of their pages.

use crate::rules::{Dialect, Name, Slot, Text, Words};
use crate::{Family, Flow};

mod layout;
pub(crate) use layout::*;

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

macro_rules! blob {
    ($name:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name))
    };
}

/// For each opcode of each encoding, its first [`Candidate`].
static OPCODES: &[[u8; 4]] = blob!("opcodes.bin").as_chunks().0;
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
    encodings: [Encoding; 512],
    /// Where each class starts in [`CODES`].
    classes: [u32; 256],
}

pub(crate) fn config(dialect: Dialect) -> &'static Config {
    &CONFIGS[usize::from(CONFIG_OF[dialect.processor.index()][dialect.mode()])]
}

impl Config {
    /// The first form that an instruction may have.
    #[inline(always)]
    pub fn candidate(&self, word: u32) -> Candidate {
        let encoding = &self.encodings[word as usize >> 23];
        let opcode = word >> (encoding.shift % 32) & u32::from(encoding.mask);
        let [a, b, c, d] = OPCODES[(encoding.start + opcode) as usize];
        Candidate { form: u16::from_le_bytes([a, b]), shape: u16::from_le_bytes([c, d]) }
    }

    #[inline(always)]
    pub fn code(&self, check: &Check, words: &Words) -> Code {
        // Most checks have no top bit and a weight of 0, so the bit that is read is arbitrary.
        let top =
            std::hint::select_unpredictable(words.from(check.top) & 1 == 1, check.top_weight, 0);
        self.look_up(check, words.from(check.low) as u16 & check.mask | top)
    }

    /// [`Config::code`] for a shape that [`Shape::is_simple`].
    #[inline(always)]
    pub fn simple_code(&self, check: &Check, words: &Words) -> Code {
        self.look_up(check, words.from(check.low % 64) as u16 & check.mask)
    }

    #[inline(always)]
    fn look_up(&self, check: &Check, code: u16) -> Code {
        let index = self.classes[usize::from(check.class)] + u32::from(code);
        Code(u32::from_le_bytes(CODES[index as usize]))
    }
}

impl Candidate {
    #[inline(always)]
    pub fn get(self) -> (&'static Form, &'static Shape) {
        (&FORMS[usize::from(self.form)], &SHAPES[usize::from(self.shape)])
    }

    /// The same opcode's next form.
    #[inline(always)]
    pub fn next(self) -> Option<Self> {
        let form = self.form + 1;
        (!self.get().0.is_last).then(|| Self { form, shape: FORMS[usize::from(form)].shape })
    }
}

impl Code {
    /// The registers that it names, unless the rules have to be asked.
    #[inline(always)]
    pub fn run(self) -> Option<Run> {
        let run = RUNS[usize::from(self.0 as u16)];
        (self.0 & Self::UNLABELLED.0 == 0 && run.count != Run::BY_WAVE_SIZE).then_some(run)
    }

    /// Adds the name, a comma and a space.
    #[inline]
    pub fn write(self, text: &mut Text) {
        text.padded(&OPERANDS[usize::from(self.0 as u16)], (self.0 >> 24) as usize);
    }
}

impl Form {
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
