//! Random variations of an instruction.

use crate::llvm::Bytes;
use crate::tables::field;

/// Codes at the edges of the kinds of operand.
#[rustfmt::skip]
const CODES: &[u32] = &[
    0, 101, 102, 104, 105, 106, 107, 108, 111, 112, 123, 124, 125, 126, 127, 128, 192, 193, 208, 209,
    230, 231, 233, 234, 235, 239, 240, 247, 248, 249, 250, 251, 253, 254, 255, 255, 255, 256, 383, 384, 510, 511,
];

/// Where operand fields start, in one family or another.
const STARTS: &[u8] =
    &[0, 0, 0, 8, 9, 16, 17, 32, 32, 40, 41, 41, 48, 50, 50, 56, 64, 96, 105, 114];

/// Literals that equal an inline constant in some type, or nearly do.
#[rustfmt::skip]
const LITERALS: &[u64] = &[
    0, 1, 64, 65, 0x80, 0xf0, 0xff, 0xfff0, 0xffff_fff0, 0xffff_ffef, 0x3c00, 0x3118, 0x3f80, 0x3e22, 0x1_3c00,
    0x3c00_3c00, 0x1_0001, 0x3f80_0000, 0x3e22_f983, 0x3ff0_0000, 0xc010_0000, 0x3ff0_0000 << 32,
    0x3fc4_5f30_6dc9_c882, 0x1234_5678 << 32, u64::MAX,
];

pub struct Mutator(fastrand::Rng);

impl Mutator {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.0.usize(..items.len())]
    }

    pub fn random(&mut self) -> Bytes {
        Bytes(std::array::from_fn(|_| self.0.u8(..)))
    }

    pub fn set_vgpr_msb(&mut self) -> [u8; 4] {
        [if self.0.bool() { self.0.u8(..) } else { 0 }, self.0.u8(..), 0x86, 0xbf]
    }

    /// Changes an instruction of `size` bytes, and says how many bytes the decoder gets.
    pub fn vary(&mut self, bytes: Bytes, size: usize) -> (Bytes, usize) {
        let (bits, all) = (size * 8, bytes.0.len());
        let varied = match self.0.u8(..20) {
            0 => return (bytes, self.0.usize(..all)),
            1..3 => bytes.with_literal(self.pick(&[4, size]), self.pick(LITERALS)),
            3..7 => bytes
                .with(field(self.pick(STARTS) % bits as u8, self.pick(&[8, 9])), self.pick(CODES)),
            7..10 => bytes
                .with(field(self.0.u8(..bits.min(128) as u8), self.0.u8(2..17)), self.0.u32(..)),
            _ => (0..self.0.u8(1..=4)).fold(bytes, |bytes, _| bytes.flipped(self.0.usize(..bits))),
        };
        (varied, all)
    }
}
