//! An output that shares most of its bytes with the input.

use std::io::{self, Write};

use bytes::Bytes;

/// A file's bytes, in pieces.
#[derive(Clone, Debug, Default)]
pub struct Chunks {
    chunks: Vec<Bytes>,
    size: u64,
}

impl Chunks {
    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    pub(crate) fn push(&mut self, bytes: Bytes) {
        self.size += bytes.len() as u64;
        self.chunks.push(bytes);
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.size += other.size;
        self.chunks.extend(other.chunks);
    }

    /// Appends zeros up to this size.
    pub(crate) fn pad_to(&mut self, size: u64) {
        static ZEROS: [u8; 4096] = [0; _];
        while self.size < size {
            let count = (size - self.size).min(ZEROS.len() as u64);
            self.push(Bytes::from_static(&ZEROS[..count as usize]));
        }
    }

    pub(crate) fn pieces(&self) -> &[Bytes] {
        &self.chunks
    }

    /// Writes all of it.
    pub fn write_to(&self, output: impl Write) -> io::Result<()> {
        let mut output = io::BufWriter::new(output);
        self.chunks.iter().try_for_each(|chunk| output.write_all(chunk))?;
        output.flush()
    }
}
