//! Compressed streams.

use std::io::{self, Cursor, Read};

use gpuobj_object::layout::ZSTD_MAGIC;
use gpuobj_object::{Bytes, xz_reader};

pub type Stream = Box<dyn Read + Send>;

/// The largest window that the `zstd` command reads when it is given `--long`.
const ZSTD_WINDOW_LOG: u32 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Deflate,
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

impl Method {
    /// Deflate alone has no magic.
    pub fn of(data: &[u8]) -> Option<Self> {
        match data {
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some(Self::Bzip2),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            // The second is a skippable frame, which `pzstd` starts with.
            _ if data.starts_with(ZSTD_MAGIC) => Some(Self::Zstd),
            [0x50, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    pub fn open(self, data: Bytes) -> io::Result<Stream> {
        let data = Cursor::new(data);
        Ok(match self {
            Self::Deflate => Box::new(flate2::bufread::DeflateDecoder::new(data)),
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(data)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(data)),
            Self::Xz => Box::new(xz_reader(data)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(data)?;
                decoder.window_log_max(ZSTD_WINDOW_LOG)?;
                Box::new(decoder)
            }
        })
    }
}
