//! Bit fields of 32-bit words, and little-endian numbers in fixed records.

/// A run of bits in a 32-bit word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bits {
    pub low: u8,
    pub high: u8,
}

/// The bits from `low` to `high`, both included.
pub(crate) const fn bits(low: u8, high: u8) -> Bits {
    Bits { low, high }
}

pub(crate) const fn bit(position: u8) -> Bits {
    bits(position, position)
}

/// The union of several runs, each given by its lowest and highest bit.
pub(crate) const fn mask(runs: &[(u8, u8)]) -> u32 {
    match runs {
        [] => 0,
        [(low, high), rest @ ..] => bits(*low, *high).mask() | mask(rest),
    }
}

impl Bits {
    pub const fn mask(self) -> u32 {
        (u32::MAX >> (31 - self.high)) & (u32::MAX << self.low)
    }

    pub fn of(self, word: u32) -> u32 {
        (word & self.mask()) >> self.low
    }

    pub fn is_set(self, word: u32) -> bool {
        word & self.mask() != 0
    }

    /// `word` with these bits replaced by as much of `value` as fits.
    pub fn replace(self, word: u32, value: u32) -> u32 {
        (word & !self.mask()) | ((value << self.low) & self.mask())
    }
}

/// The number in up to eight little-endian bytes.
pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

pub(crate) fn u32_at<const N: usize>(record: &[u8; N], offset: usize) -> u32 {
    little_endian(&record[offset..offset + 4]) as u32
}

pub(crate) fn u64_at<const N: usize>(record: &[u8; N], offset: usize) -> u64 {
    little_endian(&record[offset..offset + 8])
}
