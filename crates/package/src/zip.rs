//! ZIP files, among them wheels and conda packages.

use std::io::{Cursor, Read};

use gpuobj_object::{Bytes, Error, ErrorKind, Result};
use zip::{CompressionMethod, ZipArchive};

use crate::body::{self, File};
use crate::limits::Allowance;
use crate::stream::Method;

/// That of a member's header.
const MAGIC: &[u8] = b"PK\x03\x04";

/// A Python program that is a ZIP file has a line before it that names the interpreter.
pub fn is_start(data: &[u8]) -> bool {
    let line = data.starts_with(b"#!").then(|| memchr::memchr(b'\n', data)).flatten();
    data[line.map_or(0, |end| end + 1)..].starts_with(MAGIC)
}

pub struct Zip {
    data: Bytes,
    pub archive: ZipArchive<Cursor<Bytes>>,
    next: usize,
    /// The bytes of the file that no member has taken.
    unclaimed: usize,
}

/// A member as it lies in the file.
pub struct Stored {
    data: Bytes,
    /// `None` if it is not compressed.
    method: Option<Method>,
    size: u64,
    crc: u32,
}

pub fn damaged(error: zip::result::ZipError) -> Error {
    Error::new(ErrorKind::Damaged, format!("truncated or damaged ZIP file: {error}"))
}

/// The number of members, if there are too many for the original format to count.
fn zip64_count(data: &[u8]) -> Option<u64> {
    const END_RECORD_MAGIC: &[u8] = b"PK\x06\x06";
    const COUNT_OFFSET: usize = 32;
    const LOCATOR_MAGIC: &[u8] = b"PK\x06\x07";
    const END_RECORD_SIZE: usize = 56;
    // Only a comment of up to 64 KiB and two short records follow it.
    let tail = &data[data.len().saturating_sub(66 << 10)..];
    let record = &tail[memchr::memmem::rfind(tail, END_RECORD_MAGIC)?..];
    record.get(END_RECORD_SIZE..)?.starts_with(LOCATOR_MAGIC).then_some(())?;
    Some(u64::from_le_bytes(*record[COUNT_OFFSET..].first_chunk()?))
}

/// The number of members, as the original format counts them.
fn plain_count(data: &[u8], comment: &[u8]) -> Option<u64> {
    const END_RECORD_MAGIC: &[u8] = b"PK\x05\x06";
    const COUNT_OFFSET: usize = 10;
    let record: &[u8; 22] = data.strip_suffix(comment)?.last_chunk()?;
    let count = u16::from_le_bytes(*record[COUNT_OFFSET..].first_chunk()?);
    record.starts_with(END_RECORD_MAGIC).then_some(count.into())
}

impl Zip {
    pub fn open(data: Bytes, allowance: &mut Allowance) -> Result<Self> {
        // Opening it reads the whole directory, so a large count is judged first.
        let stated = zip64_count(&data).unwrap_or(0);
        allowance.spend_members(stated)?;
        let archive = ZipArchive::new(Cursor::new(data.clone())).map_err(damaged)?;
        allowance.spend_members((archive.len() as u64).saturating_sub(stated))?;
        Ok(Self { unclaimed: data.len(), data, archive, next: 0 })
    }

    /// Of the members that share a name, the archive gives only the last, as unpacking would leave it.
    pub fn repeated_names(&self) -> Option<Error> {
        let stated =
            zip64_count(&self.data).or_else(|| plain_count(&self.data, self.archive.comment()))?;
        let hidden = stated.checked_sub(self.archive.len() as u64).filter(|&count| count > 0)?;
        let cause =
            format!("{hidden} of its members are not read, since later ones have the same names");
        Some(Error::new(ErrorKind::NotRead, cause))
    }

    pub fn progress(&self) -> f64 {
        1.0 - self.unclaimed as f64 / self.data.len() as f64
    }

    pub fn name(&self, index: usize) -> String {
        let entry = self.archive.by_index_data(index);
        entry
            .map(|entry| String::from_utf8_lossy(entry.name_raw()).into_owned())
            .unwrap_or_default()
    }

    pub fn next(&mut self, allowance: &mut Allowance) -> Option<Result<File>> {
        while self.next < self.archive.len() {
            let index = self.next;
            self.next += 1;
            match self.read(index, allowance, body::is_wanted) {
                Ok(None) => {}
                Ok(Some(data)) => {
                    // A conda package has its files in one tarball.
                    let is_conda = |name: &String| {
                        name.starts_with("pkg-")
                            && name.ends_with(".tar.zst")
                            && !name.contains('/')
                    };
                    let name = Some(self.name(index)).filter(|name| !is_conda(name));
                    return Some(Ok(File { name, data }));
                }
                Err(error) => return Some(Err(error)),
            }
        }
        self.next += 1;
        self.repeated_names().filter(|_| self.next == self.archive.len() + 1).map(Err)
    }

    /// A member's bytes, if it is a file and its first bytes pass a test. Each member may be read
    /// only once.
    pub fn read(
        &mut self,
        index: usize,
        allowance: &mut Allowance,
        is_wanted: fn(&[u8]) -> bool,
    ) -> Result<Option<Bytes>> {
        let data = self.stored(index).and_then(|stored| match stored {
            Some(stored) => stored.expand(allowance, is_wanted),
            None => Ok(None),
        });
        data.map_err(|error| body::in_member(error, &self.name(index)))
    }

    /// `None` for a folder, a link or an empty file.
    fn stored(&mut self, index: usize) -> Result<Option<Stored>> {
        let file = self.archive.by_index_raw(index).map_err(damaged)?;
        if !file.is_file() || file.size() == 0 {
            return Ok(None);
        }
        if file.encrypted() {
            return Err(Error::new(ErrorKind::NotRead, "it is encrypted, and so is not read"));
        }
        let method = match file.compression() {
            CompressionMethod::STORE => None,
            CompressionMethod::DEFLATE => Some(Method::Deflate),
            CompressionMethod::BZIP2 => Some(Method::Bzip2),
            CompressionMethod::XZ => Some(Method::Xz),
            CompressionMethod::ZSTD => Some(Method::Zstd),
            other => {
                let cause = format!("its compression method is not read: {other}");
                return Err(Error::new(ErrorKind::NotRead, cause));
            }
        };
        let range = file.data_start().and_then(|start| {
            let end = start.checked_add(file.compressed_size())?;
            (end <= self.data.len() as u64).then_some(start as usize..end as usize)
        });
        let range = range.ok_or_else(|| body::truncated(file.compressed_size()))?;
        self.unclaimed = self.unclaimed.checked_sub(range.len()).ok_or_else(|| {
            Error::new(ErrorKind::Limit, "members overlap, and the limit on that is none")
        })?;
        Ok(Some(Stored {
            data: self.data.slice(range),
            method,
            size: file.size(),
            crc: file.crc32(),
        }))
    }
}

impl Stored {
    fn expand(
        self,
        allowance: &mut Allowance,
        is_wanted: fn(&[u8]) -> bool,
    ) -> Result<Option<Bytes>> {
        let data = match self.method {
            None if is_wanted(&self.data) => self.data,
            None => return Ok(None),
            Some(method) => {
                let mut stream = method.open(self.data).map_err(body::undecodable)?;
                let head = body::read_head((&mut stream).take(self.size));
                let head = head.map_err(body::undecodable)?;
                if !is_wanted(&head) {
                    return Ok(None);
                }
                allowance.spend_bytes(self.size)?;
                body::read_rest(head, stream, self.size)?
            }
        };
        let mut crc = flate2::Crc::new();
        crc.update(&data);
        if crc.sum() != self.crc {
            let cause =
                format!("wrong CRC: the package has {:08x}, the data {:08x}", self.crc, crc.sum());
            return Err(Error::new(ErrorKind::Damaged, cause));
        }
        Ok(Some(data))
    }
}
