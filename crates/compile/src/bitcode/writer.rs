//! Writing a bitstream, and a module that holds only constants.

use super::codes::{MAGIC, block, constant_code, item, module_code, type_code};
use super::module::{Item, Module};
use super::reader::Block;

pub(super) struct Writer {
    bytes: Vec<u8>,
    /// The bits that don't fill a word yet, and how many they are.
    pending: u64,
    pending_bits: u32,
    /// The size in bits of the number that introduces each item.
    width: u32,
}

impl Writer {
    pub fn new() -> Self {
        Self { bytes: MAGIC.to_vec(), pending: 0, pending_bits: 0, width: 2 }
    }

    pub fn record(&mut self, code: u64, fields: &[u64]) {
        self.fixed(item::RECORD, self.width);
        for &number in [code, fields.len() as u64].iter().chain(fields) {
            self.variable(number, 6);
        }
    }

    pub fn block(&mut self, id: u64, contents: impl FnOnce(&mut Self)) {
        const WIDTH: u32 = 3;
        self.header(id, WIDTH, 0);
        let start = self.bytes.len();
        let outer_width = std::mem::replace(&mut self.width, WIDTH);
        contents(self);
        self.fixed(item::END_BLOCK, WIDTH);
        self.align();
        self.width = outer_width;
        let words = (self.bytes.len() - start) as u32 / 4;
        self.bytes[start - 4..start].copy_from_slice(&words.to_le_bytes());
    }

    pub fn copy(&mut self, block: &Block) {
        self.header(block.id, block.width, block.bytes.len() as u64 / 4);
        self.bytes.extend(block.bytes);
    }

    /// Ends the file with its string table.
    pub fn finish(mut self, strings: &[u8]) -> Vec<u8> {
        self.block(block::STRINGS, |out| {
            // A blob needs an abbreviation. This one has two fields: the literal code 1, and a blob.
            out.fixed(item::ABBREVIATION, out.width);
            for (value, width) in [(2, 5), (1, 1), (1, 8), (0, 1), (5, 3)] {
                out.fixed(value, width);
            }
            out.fixed(item::FIRST_ABBREVIATED, out.width);
            out.variable(strings.len() as u64, 6);
            out.align();
            out.bytes.extend(strings);
            out.bytes.resize(out.bytes.len().next_multiple_of(4), 0);
        });
        self.bytes
    }

    fn header(&mut self, id: u64, width: u32, words: u64) {
        self.fixed(item::BLOCK, self.width);
        self.variable(id, 8);
        self.variable(width.into(), 4);
        self.align();
        self.fixed(words, 32);
    }

    fn fixed(&mut self, value: u64, width: u32) {
        self.pending |= value << self.pending_bits;
        self.pending_bits += width;
        if self.pending_bits >= 32 {
            self.bytes.extend((self.pending as u32).to_le_bytes());
            self.pending >>= 32;
            self.pending_bits -= 32;
        }
    }

    fn variable(&mut self, mut value: u64, width: u32) {
        let more = 1 << (width - 1);
        while value >= more {
            self.fixed(value & (more - 1) | more, width);
            value >>= width - 1;
        }
        self.fixed(value, width);
    }

    fn align(&mut self) {
        self.fixed(0, (32 - self.pending_bits) % 32);
    }
}

/// A named integer in the GPU's constant address space.
pub(crate) enum Constant {
    Flag(&'static str, bool),
    Word(&'static str, u32),
}

/// A module that defines `constants`, with the triple and data layout of `like`.
pub(crate) fn constants_module(like: &Module, constants: &[Constant]) -> Vec<u8> {
    const HAS_STRING_TABLE: u64 = 2;
    /// Constant, with an explicit type, in address space 4.
    const FLAGS: u64 = 1 | 1 << 1 | 4 << 2;
    const LINKONCE_ODR: u64 = 19;
    const PROTECTED: u64 = 2;
    let parts = |constant: &Constant| match *constant {
        Constant::Flag(name, value) => (name, 0, 0, u64::from(value)),
        Constant::Word(name, value) => (name, 1, 2, u64::from(value)),
    };
    let mut out = Writer::new();
    let mut strings = String::new();
    out.block(block::MODULE, |out| {
        out.record(module_code::VERSION, &[HAS_STRING_TABLE]);
        out.block(block::TYPES, |out| {
            out.record(type_code::COUNT, &[2]);
            out.record(type_code::INTEGER, &[8]);
            out.record(type_code::INTEGER, &[32]);
        });
        for item in &like.items {
            if let Item::Record(record) = item
                && matches!(record.code, module_code::TRIPLE | module_code::DATA_LAYOUT)
            {
                out.record(record.code, like.fields(record));
            }
        }
        // Both an initializer and an alignment are stored plus one, since 0 means none.
        for (constant, initializer) in constants.iter().zip(constants.len() as u64 + 1..) {
            let (name, type_index, log2_align, _) = parts(constant);
            let place = [strings.len() as u64, name.len() as u64];
            let rest = [type_index, FLAGS, initializer, LINKONCE_ODR, log2_align + 1, 0, PROTECTED];
            out.record(module_code::VARIABLE, &[&place[..], &rest].concat());
            strings += name;
        }
        out.block(block::CONSTANTS, |out| {
            for (_, type_index, _, value) in constants.iter().map(parts) {
                out.record(constant_code::SET_TYPE, &[type_index]);
                out.record(constant_code::INTEGER, &[value << 1]);
            }
        });
    });
    out.finish(strings.as_bytes())
}
