//! The compressed offload bundle, `CCOB`.

use std::io::{self, Read, Write};

use md5::{Digest, Md5};
use zstd::zstd_safe::find_frame_compressed_size;

use super::bundle::Content;
use crate::expand::check_size;
use crate::layout::{COMPRESSED_BUNDLE_MAGIC, ZSTD_MAGIC};
use crate::reader::{Reader, span};
use crate::{Codec, Error, ErrorKind, Result};

/// By method number.
const CODECS: [Codec; 2] = [Codec::Zlib, Codec::Zstd];

/// How an offload bundle is compressed. The default is Clang's: version 3 with zstd.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Compression {
    /// The header's version, 1 to 3. A runtime reads only the versions that it is new enough for.
    pub version: u16,
    /// The method.
    pub codec: Codec,
}

impl Default for Compression {
    fn default() -> Self {
        Self { version: 3, codec: Codec::Zstd }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Header {
    pub compression: Compression,
    size: usize,
    /// With the header. Version 1 doesn't state it.
    total_size: Option<u64>,
    pub expanded_size: u64,
    hash: u64,
}

fn hash(data: &[u8]) -> u64 {
    u128::from_le_bytes(Md5::digest(data).into()) as u64
}

fn unknown_version(version: u16) -> Error {
    Error::new(ErrorKind::Unsupported, format!("unknown compressed bundle version {version}"))
}

/// Reads the header at the data's start. The size is that of the bytes accounted for, also after
/// an error.
pub(super) fn read(data: &[u8]) -> (Result<Content>, usize) {
    let mut size = 0;
    let content = Header::read(data).and_then(|header| {
        size = header.size;
        match header.total_size {
            Some(total) if total < size as u64 => {
                return Err(Error::damaged(8, format!("a total size of {total} is too small")));
            }
            Some(total) => size = span(data, 0, total, "the compressed bundle")?.end,
            None => header.find_end(data, &mut size).map_err(|error| {
                Error::damaged(header.size as u64, format!("cannot decompress: {error}"))
            })?,
        }
        Ok(Content::Compressed(header))
    });
    (content, size)
}

impl Header {
    fn read(data: &[u8]) -> Result<Self> {
        let mut reader = Reader::new(
            data,
            COMPRESSED_BUNDLE_MAGIC.len() as u64,
            "the compressed bundle's header",
        );
        let (version, method) = (reader.u16()?, reader.u16()?);
        let (total_size, expanded_size) = match version {
            1 => (None, reader.u32()?.into()),
            2 => (Some(reader.u32()?.into()), reader.u32()?.into()),
            3 => (Some(reader.u64()?), reader.u64()?),
            _ => return Err(unknown_version(version).at(4)),
        };
        let &codec = CODECS.get(usize::from(method)).ok_or_else(|| {
            Error::new(ErrorKind::Unsupported, format!("unknown compression method {method}")).at(6)
        })?;
        check_size(expanded_size)?;
        let (compression, hash) = (Compression { version, codec }, reader.u64()?);
        Ok(Self { compression, size: reader.position() as usize, total_size, expanded_size, hash })
    }

    /// Moves `end` to where the decompressor stops.
    fn find_end(&self, data: &[u8], end: &mut usize) -> io::Result<()> {
        if self.compression.codec == Codec::Zlib {
            let mut decoder = flate2::bufread::ZlibDecoder::new(&data[*end..]);
            let result =
                io::copy(&mut (&mut decoder).take(self.expanded_size + 1), &mut io::sink());
            *end += decoder.total_in() as usize;
            return result.map(drop);
        }
        let is_skippable = |at: usize| matches!(data[at..], [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..]);
        let is_frame = |at: usize| is_skippable(at) || data[at..].starts_with(ZSTD_MAGIC);
        while *end == self.size || is_frame(*end) {
            *end += find_frame_compressed_size(&data[*end..])
                .map_err(|code| io::Error::other(zstd::zstd_safe::get_error_name(code)))?;
        }
        Ok(())
    }

    /// Whether the bundle that this header starts goes on as its method's data does.
    pub fn has_payload(&self, bundle: &[u8]) -> bool {
        match (self.compression.codec, &bundle[self.size..]) {
            // zlib's header names deflate, and is a multiple of 31.
            (Codec::Zlib, &[method, flags, ..]) => {
                method & 0xf == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31)
            }
            (Codec::Zlib, _) => false,
            (Codec::Zstd, payload) => find_frame_compressed_size(payload).is_ok(),
        }
    }

    /// Expands the bundle that this header starts, and checks its hash.
    pub fn expand(&self, bundle: &[u8]) -> Result<Vec<u8>> {
        let expanded = self.compression.codec.expand(&bundle[self.size..], self.expanded_size);
        let expanded = expanded.map_err(|error| error.shifted(self.size as u64))?;
        let (stated, actual) = (self.hash.swap_bytes(), hash(&expanded).swap_bytes());
        if stated != actual {
            let cause = format!("wrong hash: the header has {stated:016x}, the data {actual:016x}");
            return Err(Error::damaged(self.size as u64 - 8, cause));
        }
        Ok(expanded)
    }
}

/// Compresses a plain offload bundle.
pub fn compress_bundle(bundle: &[u8], compression: Compression) -> Result<Vec<u8>> {
    compress(bundle, compression, flate2::Compression::default(), zstd::DEFAULT_COMPRESSION_LEVEL)
}

/// As [`compress_bundle`], smaller and many times slower.
pub fn compress_bundle_hard(bundle: &[u8], compression: Compression) -> Result<Vec<u8>> {
    compress(bundle, compression, flate2::Compression::best(), 19)
}

fn compress(
    bundle: &[u8],
    compression: Compression,
    zlib_level: flate2::Compression,
    zstd_level: i32,
) -> Result<Vec<u8>> {
    let payload = match compression.codec {
        Codec::Zlib => {
            let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), zlib_level);
            encoder.write_all(bundle)?;
            encoder.finish()?
        }
        Codec::Zstd => {
            // The targets' code is much alike, and lies megabytes apart.
            let mut encoder = zstd::bulk::Compressor::new(zstd_level)?;
            encoder.long_distance_matching(true)?;
            encoder.compress(bundle)?
        }
    };
    let (sizes, width) = match compression.version {
        1 => (vec![bundle.len()], 4),
        2 => (vec![payload.len() + 24, bundle.len()], 4),
        3 => (vec![payload.len() + 32, bundle.len()], 8),
        version => return Err(unknown_version(version)),
    };
    let method = CODECS.iter().take_while(|&&codec| codec != compression.codec).count() as u16;
    let mut out =
        [COMPRESSED_BUNDLE_MAGIC, &compression.version.to_le_bytes(), &method.to_le_bytes()]
            .concat();
    for size in sizes {
        if width == 4 && u32::try_from(size).is_err() {
            return Err(Error::new(ErrorKind::Limit, "a bundle over 4 GiB needs version 3"));
        }
        out.extend(&(size as u64).to_le_bytes()[..width]);
    }
    out.extend(hash(bundle).to_le_bytes());
    out.extend(payload);
    Ok(out)
}
