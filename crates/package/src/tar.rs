//! Tarballs.

use std::io::{self, Read};

use gpuobj_object::{Bytes, Error, ErrorKind, Result};
use tar::EntryType;

use crate::body::{self, File};
use crate::limits::Allowance;
use crate::stream::Stream;

const BLOCK: u64 = 512;
const MAGIC_OFFSET: usize = 257;

/// The most that a header may take, with the long names and attributes before it.
const HEADER_LIMIT: u64 = 1 << 20;

pub fn is_header(data: &[u8]) -> bool {
    let magic = data.get(MAGIC_OFFSET..).unwrap_or_default();
    magic.starts_with(b"ustar\0") || magic.starts_with(b"ustar  \0") || has_checksum(data)
}

/// The oldest form has no magic number.
fn has_checksum(data: &[u8]) -> bool {
    let Some(block) = data.get(..BLOCK as usize) else { return false };
    let mut header = tar::Header::from_byte_slice(block).clone();
    let Ok(stated) = header.entry_size().and_then(|_| header.cksum()) else { return false };
    header.set_cksum();
    header.cksum().is_ok_and(|sum| sum == stated)
}

/// What is left of a tarball.
pub enum Tar {
    /// Its members are not copied.
    Plain(Bytes),
    Stream(Stream),
    Ended,
}

struct Header {
    name: String,
    kind: EntryType,
    /// The bytes that follow, without padding.
    size: u64,
    /// The bytes that the header took.
    own_size: u64,
}

impl Header {
    /// Leaves the reader at the member's bytes. `None` at the tarball's end.
    fn read(reader: impl Read) -> Result<Option<Self>> {
        let mut reader = reader.take(HEADER_LIMIT);
        let mut read = || -> io::Result<_> {
            let mut archive = tar::Archive::new(&mut reader);
            let Some(entry) = archive.entries()?.next().transpose()? else { return Ok(None) };
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let kind = entry.header().entry_type();
            let size =
                if kind.is_gnu_sparse() { entry.header().entry_size()? } else { entry.size() };
            Ok(Some((name, kind, size)))
        };
        let fields = read().map_err(|error| {
            Error::new(ErrorKind::Damaged, format!("truncated or damaged tarball: {error:.200}"))
        })?;
        let own_size = HEADER_LIMIT - reader.limit();
        Ok(fields.map(|(name, kind, size)| Self { name, kind, size, own_size }))
    }

    fn padded_size(&self) -> u64 {
        self.size.checked_next_multiple_of(BLOCK).unwrap_or(u64::MAX)
    }

    /// What comes of a member whose first bytes are wanted.
    fn file(self, data: Bytes) -> Option<Result<File>> {
        if self.kind.is_gnu_sparse() {
            let error = Error::new(ErrorKind::NotRead, "it is a sparse file, which is not read");
            return Some(Err(body::in_member(error, &self.name)));
        }
        let is_file = self.kind.is_file() || self.kind.is_contiguous();
        is_file.then_some(Ok(File { name: Some(self.name), data }))
    }
}

impl Tar {
    pub fn next(&mut self, allowance: &mut Allowance) -> Option<Result<File>> {
        loop {
            // Unless a step says how to go on, the tarball has ended.
            let step = match std::mem::replace(self, Self::Ended) {
                Self::Plain(rest) => self.step_plain(rest, allowance),
                Self::Stream(stream) => self.step_stream(stream, allowance),
                Self::Ended => return None,
            };
            if let Some(file) = step.unwrap_or_else(|error| Some(Err(error))) {
                return Some(file);
            }
        }
    }

    fn step_plain(
        &mut self,
        rest: Bytes,
        allowance: &mut Allowance,
    ) -> Result<Option<Result<File>>> {
        allowance.spend_members(1)?;
        let header = Header::read(&rest[..]).inspect_err(|_| {
            let mut blocks = (0..rest.len()).step_by(BLOCK as usize).skip(1);
            if let Some(next) = blocks.find(|&at| is_header(&rest[at..])) {
                *self = Self::Plain(rest.slice(next..));
            }
        });
        let Some(header) = header? else { return Ok(None) };
        let rest = rest.slice(header.own_size as usize..);
        if header.size > rest.len() as u64 {
            return Err(body::in_member(body::truncated(header.size), &header.name));
        }
        let data = rest.slice(..header.size as usize);
        *self = Self::Plain(rest.slice((header.padded_size() as usize).min(rest.len())..));
        Ok(body::is_wanted(&data).then(|| header.file(data)).flatten())
    }

    fn step_stream(
        &mut self,
        mut stream: Stream,
        allowance: &mut Allowance,
    ) -> Result<Option<Result<File>>> {
        allowance.spend_members(1)?;
        let Some(header) = Header::read(&mut stream)? else {
            // The stream's checksum comes after the tarball's padding.
            io::copy(&mut stream.take(HEADER_LIMIT), &mut io::sink()).map_err(body::undecodable)?;
            return Ok(None);
        };
        let in_member = |error| body::in_member(error, &header.name);
        let cost = header.padded_size().saturating_add(header.own_size);
        allowance.spend_bytes(cost).map_err(in_member)?;
        let data = read_member(&mut stream, &header).map_err(in_member)?;
        *self = Self::Stream(stream);
        Ok(data.and_then(|data| header.file(data)))
    }
}

/// Moves past a member, and gives its bytes if they are wanted.
fn read_member(stream: &mut Stream, header: &Header) -> Result<Option<Bytes>> {
    let mut member = stream.take(header.padded_size());
    let head = body::read_head((&mut member).take(header.size)).map_err(body::undecodable)?;
    let data = body::is_wanted(&head).then(|| body::read_rest(head, &mut member, header.size));
    let data = data.transpose()?;
    io::copy(&mut member, &mut io::sink()).map_err(body::undecodable)?;
    if member.limit() != 0 {
        return Err(body::truncated(header.size));
    }
    Ok(data)
}
