//! Rewriting a linked x86-64 ELF file around a smaller `.hip_fatbin`.
//!
//! Code reaches its data by distance, so no address outside the section may change. The bundles
//! are packed at the section's start, and the pages after them leave the file but not the address
//! space: the segment that held them is split around a gap.

mod edits;
mod file;
mod pointers;
mod segments;

use std::ops::Range;

pub(crate) use file::HostFile;

use crate::Error;
use crate::chunks::Chunks;

/// The page size of x86-64, which is also the alignment that clang gives each bundle.
pub(crate) const PAGE: u64 = 4096;

/// Where a bundle was and is, in bytes from the start of `.hip_fatbin`.
#[derive(Clone, Debug)]
pub(crate) struct Move {
    pub from: Range<u64>,
    pub to: Range<u64>,
}

impl HostFile<'_> {
    /// The whole file, with `fatbin` as the section's content. `moves` has every bundle, in order.
    pub fn rewrite(&self, fatbin: Chunks, moves: &[Move]) -> Result<Chunks, Error> {
        let mut edits = edits::Edits::new(self.bytes);
        let pointers = self.dynamic_pointers()?;
        self.redirect_to_bundles(&pointers, moves, &mut edits)?;
        self.close_gap(fatbin, &pointers, edits)
    }
}
