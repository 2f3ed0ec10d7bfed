//! Text that is written in place. `core::fmt` would take longer over a line's numbers than the
//! decoder takes over its instruction.

use std::fmt;

use gpuobj_isa::digits::lower_hex;

use crate::cfg::Label;
use crate::model::BlockId;

/// A growing buffer whose unused end is initialized, so that it can be lent out to write in.
#[derive(Default)]
pub(super) struct Buffer {
    bytes: Vec<u8>,
    len: usize,
}

impl Buffer {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// The bytes after the text. [`Buffer::advance`] makes some of them text.
    #[inline]
    pub fn room<const N: usize>(&mut self) -> &mut [u8; N] {
        self.reserve(N).try_into().expect("the length that was asked for")
    }

    #[inline]
    pub fn advance(&mut self, count: usize) {
        self.len += count;
    }

    #[inline]
    fn reserve(&mut self, count: usize) -> &mut [u8] {
        if self.bytes.len() < self.len + count {
            self.grow(count);
        }
        &mut self.bytes[self.len..self.len + count]
    }

    #[cold]
    fn grow(&mut self, count: usize) {
        self.bytes.resize(self.len + count + (16 << 10), 0);
    }

    #[inline]
    pub fn push(&mut self, text: impl AsRef<[u8]>) {
        let text = text.as_ref();
        self.reserve(text.len()).copy_from_slice(text);
        self.len += text.len();
    }

    /// `{:0width$x}`, for a width of 1 to 16.
    #[inline]
    pub fn push_hex(&mut self, value: u64, width: usize) {
        self.len += write_hex(value, width, self.room::<16>());
    }

    /// A block's label, as it prints.
    #[inline]
    pub fn push_label(&mut self, block: BlockId) {
        self.push(Label::PREFIX);
        let mut number = block.index();
        let count = number.checked_ilog10().unwrap_or(0) as usize + 1;
        for digit in self.reserve(count).iter_mut().rev() {
            *digit = b'0' + (number % 10) as u8;
            number /= 10;
        }
        self.len += count;
    }

    /// Lets `write!` add to the text, for lines that are rare.
    pub fn write_fmt(&mut self, text: fmt::Arguments) {
        fmt::write(self, text).expect("memory takes any text");
    }
}

/// Writes `{:0width$x}` and gives its length. `out` needs 16 bytes.
#[inline(always)]
pub(super) fn write_hex(value: u64, width: usize, out: &mut [u8]) -> usize {
    let count = (16 - value.leading_zeros() as usize / 4).max(width);
    // A copy of fixed length is cheaper than one of varying length.
    let leading = value << (64 - 4 * count);
    out[..8].copy_from_slice(&lower_hex((leading >> 32) as u32));
    if count > 8 {
        out[8..16].copy_from_slice(&lower_hex(leading as u32));
    }
    count
}

impl fmt::Write for Buffer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use gpuobj_isa::digits::upper_hex;

    use super::*;

    #[test]
    fn a_label_is_written_as_it_prints() {
        for block in [0, 9, 10, 99, 100, 123_456, u32::MAX as usize].map(BlockId::new) {
            let mut text = Buffer::default();
            text.push_label(block);
            assert_eq!(text.as_bytes(), block.to_string().as_bytes());
        }
    }

    #[test]
    fn digits_equal_the_standard_library() {
        for value in (0..64).map(|shift| 0xfedc_ba98_7654_3210_u64 >> shift).chain([0]) {
            assert_eq!(upper_hex(value as u32), format!("{:08X}", value as u32).as_bytes());
            for width in [1, 6, 16] {
                let mut text = Buffer::default();
                text.push_hex(value, width);
                assert_eq!(text.as_bytes(), format!("{value:0width$x}").as_bytes());
            }
        }
    }
}
