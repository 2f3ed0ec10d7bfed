//! An instruction's bits, and the fields within them.

/// The bytes at the start of an instruction. Any bit position can be read without a bounds check.
///
/// They are stored and read in the same aligned units. A load that spans two recent stores stalls.
#[derive(Clone, Copy)]
pub struct Words([u64; 4]);

impl Words {
    /// The longest instruction: an image instruction with three words of addresses.
    pub const LONGEST: usize = 20;

    /// Takes as many bytes as an instruction can have. Missing ones read as zero.
    #[inline(always)]
    pub fn new(bytes: &[u8]) -> Self {
        #[cold]
        fn pad(bytes: &[u8]) -> [u8; Words::LONGEST] {
            std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))
        }
        let padded;
        let whole = match bytes.first_chunk::<{ Self::LONGEST }>() {
            Some(whole) => whole,
            None => {
                padded = pad(bytes);
                &padded
            }
        };
        let unit = |at: usize| u64::from_le_bytes(whole.as_chunks().0[at]);
        let tail = u32::from_le_bytes(whole.as_chunks().0[4]);
        Self([unit(0), unit(1), tail.into(), 1 << (Range::ONE.low % 64)])
    }

    /// The bits that tell one form of an opcode from another.
    #[inline(always)]
    pub fn head(&self) -> u128 {
        u128::from(self.0[0]) | u128::from(self.0[1]) << 64
    }

    /// The bits from position `low` up to the next multiple of 64.
    #[inline(always)]
    pub fn from(&self, low: u8) -> u64 {
        self.0[usize::from(low / 64)] >> (low % 64)
    }

    /// The 4 or 8 bytes that end at byte `end`, or 0 for any other size.
    #[inline]
    pub fn literal(&self, end: u8, size: u8) -> u64 {
        let word = |back: u8| self.from(end.wrapping_sub(back).wrapping_mul(8)) & 0xffff_ffff;
        match size {
            4 => word(4),
            8 => word(8) | word(4) << 32,
            _ => 0,
        }
    }
}

/// Up to 32 adjacent bits, with no multiple of 64 between them.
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
        (words.from(self.low) & ((1 << (self.width & 63)) - 1)) as u32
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

    /// `None` if there are too many ranges, or one crosses a multiple of 64.
    pub fn new(ranges: &[Range]) -> Option<Self> {
        if ranges.iter().any(|range| range.low % 64 + range.width > 64) {
            return None;
        }
        let mut field = Self::NONE;
        field.0.get_mut(..ranges.len())?.copy_from_slice(ranges);
        Some(field)
    }

    pub fn ranges(&self) -> impl DoubleEndedIterator<Item = Range> {
        self.0.into_iter().filter(|range| range.width != 0)
    }

    #[inline(always)]
    pub fn get(&self, words: &Words) -> u32 {
        if self.0[1].width == 0 { self.0[0].get(words) } else { self.gather(words) }
    }

    fn gather(&self, words: &Words) -> u32 {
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
