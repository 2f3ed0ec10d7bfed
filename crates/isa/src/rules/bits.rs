//! An instruction's bits, and the fields within them.

/// The bytes at the start of an instruction. Any bit position can be read without a bounds check.
#[derive(Clone, Copy)]
pub struct Words([u8; 40]);

impl Words {
    /// The longest instruction: an image instruction with three words of addresses.
    pub const LONGEST: usize = 20;

    /// Takes as many bytes as an instruction can have. Missing ones read as zero.
    #[inline]
    pub fn new(bytes: &[u8]) -> Self {
        let mut words = [0; 40];
        match bytes.first_chunk::<{ Self::LONGEST }>() {
            Some(whole) => words[..Self::LONGEST].copy_from_slice(whole),
            None => words[..bytes.len()].copy_from_slice(bytes),
        }
        words[usize::from(Range::ONE.low / 8)] = 1;
        Self(words)
    }

    #[inline]
    pub fn bytes<const N: usize>(&self, offset: u8) -> [u8; N] {
        *self.0[usize::from(offset & 31)..].first_chunk().unwrap_or(&[0; N])
    }

    /// The bits that tell one form of an opcode from another.
    #[inline]
    pub fn head(&self) -> u128 {
        u128::from_le_bytes(self.bytes(0))
    }

    /// At least 9 bits from position `low` on, which is enough for any register.
    #[inline]
    pub fn short(&self, low: u8) -> u16 {
        u16::from_le_bytes(self.bytes(low / 8)) >> (low % 8)
    }
}

/// Up to 32 adjacent bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Range {
    pub low: u8,
    pub width: u8,
}

impl Range {
    /// No bits. It reads as 0.
    pub const NONE: Self = Self { low: 0, width: 0 };
    /// A bit that always reads as 0.
    pub const ZERO: Self = Self::bit(249);
    /// A bit that always reads as 1.
    pub const ONE: Self = Self::bit(248);

    pub const fn bit(low: u8) -> Self {
        Self { low, width: 1 }
    }

    #[inline]
    pub fn get(self, words: &Words) -> u32 {
        let bits = u64::from_le_bytes(words.bytes(self.low / 8)) >> (self.low % 8);
        (bits & ((1 << (self.width & 63)) - 1)) as u32
    }

    /// Its bits within [`Words::head`].
    pub fn mask(self) -> u128 {
        ((1u128 << self.width) - 1).checked_shl(self.low.into()).unwrap_or(0)
    }
}

/// A value that is made of up to four ranges, the least significant first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Field(pub [Range; 4]);

impl Field {
    pub const NONE: Self = Self([Range::NONE; 4]);

    /// `None` if there are too many ranges.
    pub fn new(ranges: &[Range]) -> Option<Self> {
        let mut field = Self::NONE;
        field.0.get_mut(..ranges.len())?.copy_from_slice(ranges);
        Some(field)
    }

    pub fn ranges(&self) -> impl DoubleEndedIterator<Item = Range> {
        self.0.into_iter().filter(|range| range.width != 0)
    }

    #[inline]
    pub fn get(&self, words: &Words) -> u32 {
        if self.0[1].width == 0 {
            return self.0[0].get(words);
        }
        self.0.iter().rev().fold(0, |value, range| value << range.width | range.get(words))
    }

    /// The value as a two's complement number.
    #[inline]
    pub fn get_signed(&self, words: &Words) -> i32 {
        let unused = 32 - u32::from(self.width());
        (self.get(words).wrapping_shl(unused) as i32).wrapping_shr(unused)
    }

    #[inline]
    pub fn width(&self) -> u8 {
        self.0.iter().map(|range| range.width).sum()
    }

    /// Its bits within [`Words::head`].
    pub fn mask(&self) -> u128 {
        self.place(u32::MAX)
    }

    /// The bits of [`Words::head`] that give it this value.
    pub fn place(&self, value: u32) -> u128 {
        let (mut bits, mut rest) = (0, u128::from(value));
        for range in self.ranges() {
            bits |= rest.checked_shl(range.low.into()).unwrap_or(0) & range.mask();
            rest >>= range.width;
        }
        bits
    }
}
