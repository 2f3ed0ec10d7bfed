//! The bytes of a core file, which is read piece by piece and in no order.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

const ZSTD_MAGIC: [u8; 4] = zstd::zstd_safe::MAGICNUMBER.to_le_bytes();

/// Following a call stack reads single words that lie near each other, so the last few blocks are
/// kept.
const BLOCK: u64 = 2048;
const KEPT_BLOCKS: usize = 61;

pub(super) trait Reader: Read + Seek + Send {}
impl<T: Read + Seek + Send> Reader for T {}

pub(super) struct Source {
    reader: Box<dyn Reader>,
    /// A block's number, and as much of it as the file has.
    kept: Vec<(Option<u64>, Vec<u8>)>,
}

impl Source {
    pub fn new(reader: impl Reader + 'static) -> Self {
        Self { reader: Box::new(reader), kept: vec![(None, Vec::new()); KEPT_BLOCKS] }
    }

    pub fn reader(&mut self) -> &mut dyn Reader {
        &mut self.reader
    }

    pub fn size(&mut self) -> io::Result<u64> {
        self.reader.seek(SeekFrom::End(0))
    }

    pub fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let number = offset / BLOCK;
        let start = (offset % BLOCK) as usize;
        if start + buffer.len() > BLOCK as usize {
            self.reader.seek(SeekFrom::Start(offset))?;
            return self.reader.read_exact(buffer);
        }
        let (kept, block) = &mut self.kept[(number % KEPT_BLOCKS as u64) as usize];
        if *kept != Some(number) {
            *kept = None;
            block.clear();
            block.reserve(BLOCK as usize);
            self.reader.seek(SeekFrom::Start(number * BLOCK))?;
            self.reader.by_ref().take(BLOCK).read_to_end(block)?;
            *kept = Some(number);
        }
        block.get(start..).unwrap_or_default().read_exact(buffer)
    }
}

fn read_magic(reader: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut magic = Vec::new();
    reader.take(ZSTD_MAGIC.len() as u64).read_to_end(&mut magic)?;
    Ok(magic)
}

pub(super) fn is_compressed(reader: &mut (impl Read + Seek)) -> io::Result<bool> {
    reader.rewind()?;
    let magic = read_magic(reader)?;
    reader.rewind()?;
    Ok(magic == ZSTD_MAGIC)
}

/// Copies a stream to a temporary file, and expands it if it is compressed. If the compressed data
/// breaks off, this gives what came before and the cause.
pub(super) fn spool(mut stream: impl Read) -> io::Result<(File, Option<String>)> {
    let magic = read_magic(&mut stream)?;
    let whole = magic.as_slice().chain(stream);
    let mut copy = tempfile::tempfile().map_err(blame_temporary_folder)?;
    if magic != ZSTD_MAGIC {
        copy_sparsely(whole, &mut copy)??;
        return Ok((copy, None));
    }
    let broken = copy_sparsely(zstd::Decoder::new(whole)?, &mut copy)?.err();
    Ok((copy, broken.map(|cause| format!("its zstd compression is damaged: {cause}"))))
}

/// Most of a dump is zeros, which need take no room on the disk. The outer error is one of writing,
/// and the inner one of reading.
fn copy_sparsely(mut from: impl Read, to: &mut File) -> io::Result<io::Result<()>> {
    const CHUNK: u64 = 64 << 10;
    let mut chunk = Vec::with_capacity(CHUNK as usize);
    let mut size = 0;
    loop {
        chunk.clear();
        let read = from.by_ref().take(CHUNK).read_to_end(&mut chunk);
        let is_core = size > 0 || chunk.starts_with(&object::elf::ELFMAG);
        if chunk.iter().fold(0, |all, byte| all | byte) != 0 {
            to.seek(SeekFrom::Start(size))?;
            to.write_all(&chunk).map_err(blame_temporary_folder)?;
        }
        size += chunk.len() as u64;
        if read.is_err() || chunk.is_empty() || !is_core {
            to.set_len(size).map_err(blame_temporary_folder)?;
            return Ok(read.map(drop));
        }
    }
}

fn blame_temporary_folder(error: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    io::Error::other(format!(
        "cannot write a temporary copy in {} (TMPDIR chooses another folder): {error}",
        folder.display()
    ))
}
