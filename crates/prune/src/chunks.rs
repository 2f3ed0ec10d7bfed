//! An output that shares most of its bytes with the input.

use std::io::{self, Write};

use bytes::Bytes;

#[derive(Clone, Debug, Default)]
pub(crate) struct Chunks {
    chunks: Vec<Bytes>,
    size: u64,
}

impl Chunks {
    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn push(&mut self, bytes: Bytes) {
        self.size += bytes.len() as u64;
        self.chunks.push(bytes);
    }

    pub fn append(&mut self, other: Self) {
        self.size += other.size;
        self.chunks.extend(other.chunks);
    }

    /// Appends zeros up to this size.
    pub fn pad_to(&mut self, size: u64) {
        static ZEROS: [u8; 4096] = [0; _];
        while self.size < size {
            let count = (size - self.size).min(ZEROS.len() as u64);
            self.push(Bytes::from_static(&ZEROS[..count as usize]));
        }
    }

    pub fn pieces(&self) -> &[Bytes] {
        &self.chunks
    }

    pub fn write_to(&self, output: impl Write) -> io::Result<()> {
        let mut output = io::BufWriter::new(output);
        self.chunks.iter().try_for_each(|chunk| output.write_all(chunk))?;
        output.flush()
    }
}
