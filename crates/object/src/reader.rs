//! Bounds-checked reading of little-endian data.

use std::borrow::Cow;
use std::ops::Range;

use crate::{Error, ErrorKind, Result, limits};

/// Reads the fields of one structure in order.
pub(crate) struct Reader<'a> {
    data: &'a [u8],
    position: u64,
    what: &'static str,
}

impl<'a> Reader<'a> {
    /// `what` names the structure, for when it turns out to be cut off.
    pub fn new(data: &'a [u8], position: u64, what: &'static str) -> Self {
        Self { data, position, what }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn remaining(&self) -> u64 {
        (self.data.len() as u64).saturating_sub(self.position)
    }

    pub fn bytes(&mut self, size: u64) -> Result<&'a [u8]> {
        let bytes = &self.data[span(self.data, self.position, size, self.what)?];
        self.position += size;
        Ok(bytes)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.bytes(N as u64)?);
        Ok(array)
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }
}

/// The range of `size` bytes at `offset`, if `data` has them.
#[inline]
pub(crate) fn span(data: &[u8], offset: u64, size: u64, what: &str) -> Result<Range<usize>> {
    match offset.checked_add(size) {
        Some(end) if end <= data.len() as u64 => Ok(offset as usize..end as usize),
        _ => Err(truncated(data, offset, size, what)),
    }
}

#[cold]
fn truncated(data: &[u8], offset: u64, size: u64, what: &str) -> Error {
    let left = (data.len() as u64).saturating_sub(offset);
    Error::damaged(offset, format!("truncated: {what} needs {size} bytes, and {left} are left"))
}

/// Bytes as text. `from_utf8_lossy` alone is several times slower on long names.
pub(crate) fn text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// The bytes before the first NUL.
pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

/// The number of zeros at the start, unless there is nothing else. Padding can be gigabytes.
pub(crate) fn leading_zeros(bytes: &[u8]) -> Option<usize> {
    const PAGE: [u8; 4096] = [0; _];
    let skipped =
        bytes.chunks(PAGE.len()).position(|page| page != &PAGE[..page.len()])? * PAGE.len();
    Some(skipped + bytes[skipped..].iter().position(|&byte| byte != 0)?)
}

/// Bounds the work on input whose parts can all refer to the same large piece.
pub(crate) struct Budget {
    left: usize,
    factor: usize,
    what: &'static str,
}

impl Budget {
    pub fn new(input_size: usize, what: &'static str) -> Self {
        Self::with_factor(input_size, limits::SHARING_FACTOR, what)
    }

    pub fn with_factor(input_size: usize, factor: usize, what: &'static str) -> Self {
        Self { left: input_size.max(1024).saturating_mul(factor), factor, what }
    }

    pub fn spend(&mut self, size: usize) -> Result<()> {
        self.left = self.left.checked_sub(size).ok_or_else(|| {
            let (what, factor) = (self.what, self.factor);
            let cause =
                format!("{what} add up to over the limit of {factor} times the input's size");
            Error::new(ErrorKind::Limit, cause)
        })?;
        Ok(())
    }
}
