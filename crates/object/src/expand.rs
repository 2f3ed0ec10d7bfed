//! Bounded decompression.

use std::io::{self, Read};

use crate::{Error, ErrorKind, Result, limits};

/// A compression method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Codec {
    /// Deflate, in zlib's wrapper.
    Zlib,
    /// Zstandard.
    Zstd,
}

/// Up to this ratio a stated size is believed, and zstd writes straight into a buffer of that size.
/// Past it, memory grows only with what really comes out.
const PLAUSIBLE_RATIO: u64 = 256;

pub(crate) fn check_size(size: u64) -> Result<()> {
    if size <= limits::EXPANDED_SIZE {
        return Ok(());
    }
    let limit = limits::EXPANDED_SIZE >> 30;
    let cause = format!("claims to expand to {size} bytes, over the limit of {limit} GiB");
    Err(Error::new(ErrorKind::Limit, cause).at(0))
}

/// Runs a decompressor whose output must come to `size` bytes.
fn exactly(size: u64, expand: impl FnOnce(&mut Vec<u8>) -> io::Result<usize>) -> Result<Vec<u8>> {
    check_size(size)?;
    let mut expanded = Vec::new();
    expand(&mut expanded)
        .map_err(|error| Error::damaged(0, format!("cannot decompress: {error}")))?;
    if expanded.len() as u64 != size {
        let cause = format!("compressed data doesn't expand to the stated {size} bytes");
        return Err(Error::damaged(0, cause));
    }
    Ok(expanded)
}

/// Expands one raw LZ4 block, which can't reach the plausible ratio.
pub(crate) fn lz4(block: &[u8], size: u64) -> Result<Vec<u8>> {
    exactly(size, |out| {
        if size / PLAUSIBLE_RATIO <= block.len() as u64 {
            let size = usize::try_from(size).map_err(io::Error::other)?;
            out.try_reserve_exact(size)?;
            out.resize(size, 0);
            let written = lz4_flex::block::decompress_into(block, out);
            out.truncate(written.map_err(|error| io::Error::other(error.to_string()))?);
        }
        Ok(out.len())
    })
}

/// A reader of an xz stream, or of several in a row.
#[cfg(feature = "xz")]
pub fn xz_reader<R: Read>(stream: R) -> impl Read + use<R> {
    /// Sixteen times what `xz -9` needs.
    const MEMORY_LIMIT_KIB: u32 = 1 << 20;
    lzma_rust2::XzReader::new_mem_limit(stream, true, MEMORY_LIMIT_KIB)
}

#[cfg(feature = "xz")]
pub(crate) fn xz(stream: &[u8], size: u64) -> Result<Vec<u8>> {
    exactly(size, |out| xz_reader(stream).take(size + 1).read_to_end(out))
}

#[cfg(not(feature = "xz"))]
pub(crate) fn xz(_: &[u8], _: u64) -> Result<Vec<u8>> {
    Err(Error::new(ErrorKind::Unsupported, "AKS2 needs gpuobj-object's cargo feature `xz`"))
}

impl Codec {
    /// Expands data that must come to `size` bytes.
    pub(crate) fn expand(self, data: &[u8], size: u64) -> Result<Vec<u8>> {
        exactly(size, |out| self.expand_into(data, size, out))
    }

    fn expand_into(self, data: &[u8], size: u64, out: &mut Vec<u8>) -> io::Result<usize> {
        match self {
            Self::Zlib => flate2::bufread::ZlibDecoder::new(data).take(size + 1).read_to_end(out),
            Self::Zstd if size / PLAUSIBLE_RATIO <= data.len() as u64 => {
                out.try_reserve_exact(usize::try_from(size).map_err(io::Error::other)?)?;
                zstd::bulk::Decompressor::new()?.decompress_to_buffer(data, out)
            }
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(data)?;
                decoder.window_log_max(if usize::BITS < 64 { 30 } else { 31 })?;
                decoder.take(size + 1).read_to_end(out)
            }
        }
    }
}
