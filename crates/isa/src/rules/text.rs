//! Writing text into a fixed buffer.
//!
//! Short strings are copied at a fixed width and the length then moves on by their real size, which
//! takes no branch and no call. So the buffer's contents past the text are arbitrary.

use std::fmt;

use crate::digits;

/// More than any instruction's text, and a power of two so that a mask bounds a position.
const CAPACITY: usize = 512;

/// The size of the buffer that text is written into.
pub const BUFFER: usize = CAPACITY + 64;

/// Up to 31 bytes of text, with their number in the last byte.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(pub [u8; 32]);

impl Label {
    pub const LONGEST: usize = 31;

    pub const fn new(text: &str) -> Self {
        let mut label = [0; 32];
        label.split_at_mut(31).0.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        label[31] = text.len() as u8;
        Self(label)
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0[..usize::from(self.0[31])]).unwrap_or_default()
    }
}

impl fmt::Debug for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Label::new({:?})", self.as_str())
    }
}

pub struct Text<'a> {
    buffer: &'a mut [u8; BUFFER],
    len: usize,
}

impl<'a> Text<'a> {
    #[inline]
    pub fn new(buffer: &'a mut [u8; BUFFER]) -> Self {
        Self { buffer, len: 0 }
    }

    #[inline]
    pub fn end(&self) -> usize {
        self.len % CAPACITY
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.buffer[..self.end()]
    }

    /// Takes back the last bytes.
    #[inline]
    pub fn back(&mut self, count: usize) {
        self.len -= count;
    }

    /// Adds the first `len` of up to 64 bytes.
    #[inline]
    pub fn padded<const N: usize>(&mut self, bytes: &[u8; N], len: usize) -> &mut Self {
        let end = self.end();
        self.buffer[end..end + N].copy_from_slice(bytes);
        self.len += len;
        self
    }

    #[inline]
    pub fn label(&mut self, label: &[u8; 32]) -> &mut Self {
        self.padded(label, label[31].into())
    }

    /// Adds up to 64 bytes.
    #[inline]
    pub fn str(&mut self, text: &str) -> &mut Self {
        let end = self.end();
        self.buffer[end..end + text.len()].copy_from_slice(text.as_bytes());
        self.len += text.len();
        self
    }

    #[inline]
    pub fn byte(&mut self, byte: u8) -> &mut Self {
        self.padded(&[byte], 1)
    }

    /// Adds a decimal number of up to eight digits, which holds any field but a literal.
    #[inline]
    pub fn decimal(&mut self, value: u32) -> &mut Self {
        let (digits, len) = digits::decimal(value);
        self.padded(&digits, len)
    }

    #[inline]
    pub fn signed(&mut self, value: i32) -> &mut Self {
        self.padded(b"-", usize::from(value < 0)).decimal(value.unsigned_abs())
    }

    /// Adds `0x` and lower-case digits.
    #[inline]
    pub fn hex(&mut self, value: u64) -> &mut Self {
        let digits = |word: u32| 8 - (word | 1).leading_zeros() / 4;
        self.str("0x");
        match ((value >> 32) as u32, value as u32) {
            (0, low) => self.hex_digits(low, digits(low)),
            (high, low) => self.hex_digits(high, digits(high)).hex_digits(low, 8),
        }
    }

    #[inline]
    fn hex_digits(&mut self, word: u32, count: u32) -> &mut Self {
        self.padded(&digits::lower_hex(word << (32 - count * 4)), count as usize)
    }

    /// Adds `count` groups of `width` bits as digits, the lowest first, with commas between them.
    pub fn digits(&mut self, value: u32, width: u32, count: u32) -> &mut Self {
        for index in 0..count {
            let digit = (value >> (index * width)) & ((1 << width) - 1);
            self.padded(&[b'0' + digit as u8, b','], 2);
        }
        self.back(1);
        self
    }

    /// Adds the name that a value has in a list, or the number if it has none.
    pub fn named(&mut self, names: &[&str], value: u32) -> &mut Self {
        match names.get(value as usize) {
            Some(name) => self.str(name),
            None => self.decimal(value),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(write: impl FnOnce(&mut Text)) -> String {
        let mut buffer = [0; BUFFER];
        let mut text = Text::new(&mut buffer);
        write(&mut text);
        String::from_utf8(text.as_bytes().to_vec()).unwrap()
    }

    #[test]
    fn numbers_are_written_as_the_standard_library_writes_them() {
        let mut random = fastrand::Rng::with_seed(1);
        for value in (0..20_000).chain((0..20_000).map(|_| random.i32(-99_999_999..100_000_000))) {
            assert_eq!(written(|text| _ = text.signed(value)), value.to_string());
        }
        for value in (0..300).chain((0..20_000).map(|_| random.u64(..) >> random.u32(0..64))) {
            assert_eq!(written(|text| _ = text.hex(value)), format!("{value:#x}"));
        }
    }
}
