//! Rewriting a linked x86-64 ELF file around a new section of GPU code, here called its fat
//! binary: `.hip_fatbin`, or OpenMP's `.llvm.offloading`.
//!
//! Code reaches its data by distance, so no address outside the section may change. The bundles
//! are packed at the section's start, and the pages after them leave the file but not the address
//! space: the segment that held them is split around a gap. Bundles that no longer fit
//! take the whole section to a new segment, above all other addresses.

mod edits;
mod file;
mod pointers;
mod registry;
mod segments;

use std::ops::Range;

pub(crate) use file::{HostFile, linked_header};
pub(crate) use registry::Registries;

use crate::Error;
use crate::chunks::Chunks;

pub(crate) const HIP_SECTION: &str = ".hip_fatbin";

/// The page size of x86-64, which is also the alignment that clang gives each bundle.
pub(crate) const PAGE: u64 = 4096;

/// Where a bundle was and is, in bytes from the start of `.hip_fatbin`.
#[derive(Clone, Debug)]
pub(crate) struct Move {
    pub from: Range<u64>,
    pub to: Range<u64>,
}

impl HostFile<'_> {
    /// The whole file, with `fatbin` as the content of `.hip_fatbin`. `moves` has every bundle, in order.
    pub fn rewrite(&self, fatbin: Chunks, moves: &[Move]) -> Result<Chunks, Error> {
        let mut edits = edits::Edits::new(self.bytes);
        let pointers = self.dynamic_pointers()?;
        let address = self.home_of(&fatbin).address;
        self.redirect_to_bundles(&pointers, moves, address, &mut edits)?;
        self.close_gap(fatbin, &pointers, edits)
    }
}
