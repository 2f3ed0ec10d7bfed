//! The process's memory, put together from the segments of its core files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::file::CoreFile;
use crate::{Memory, MemoryError};

/// A stretch of memory that lies in one piece in one file.
#[derive(Clone, Copy)]
struct Extent {
    end: u64,
    file: usize,
    offset: u64,
}

pub(super) struct Image {
    files: Vec<CoreFile>,
    /// By first address. They do not overlap.
    extents: BTreeMap<u64, Extent>,
}

impl Image {
    /// Where segments overlap, the later one counts.
    pub fn new(files: Vec<CoreFile>) -> Self {
        let mut image = Self { files: Vec::new(), extents: BTreeMap::new() };
        for (file, segments) in files.iter().map(|file| &file.segments).enumerate() {
            for segment in segments.iter().filter(|segment| segment.size > 0) {
                let end = segment.address + segment.size;
                image.cover(segment.address, Extent { end, file, offset: segment.offset });
            }
        }
        Self { files, ..image }
    }

    fn cover(&mut self, start: u64, extent: Extent) {
        self.split_at(start);
        self.split_at(extent.end);
        self.extents.extract_if(start..extent.end, |_, _| true).for_each(drop);
        self.extents.insert(start, extent);
    }

    fn split_at(&mut self, address: u64) {
        if let Some((&start, extent)) = self.extents.range_mut(..address).next_back()
            && extent.end > address
        {
            let upper = Extent { offset: extent.offset + (address - start), ..*extent };
            extent.end = address;
            self.extents.insert(address, upper);
        }
    }

    /// The file that the process had mapped at an address, and the offset into it.
    pub fn mapped_file(&self, address: u64) -> Option<(PathBuf, u64)> {
        self.files.iter().find_map(|file| file.mapped_file(address))
    }

    /// The files' sizes together.
    pub fn size(&self) -> u64 {
        self.files.iter().map(|file| file.size).sum()
    }

    /// The extent that holds an address, cut to begin there.
    fn from(&self, address: u64) -> Result<Extent, MemoryError> {
        match self.extents.range(..=address).next_back() {
            Some((start, &extent)) if address < extent.end => {
                Ok(Extent { offset: extent.offset + (address - start), ..extent })
            }
            _ => Err(MemoryError::new(address, "is not in the dump")),
        }
    }

    /// How many of the `size` bytes from an address are there without a break.
    pub fn available(&self, address: u64, size: u64) -> u64 {
        let mut found = 0;
        while found < size
            && let Ok(extent) = self.from(address + found)
        {
            found = extent.end - address;
        }
        found.min(size)
    }
}

impl Memory for Image {
    fn read(&self, mut address: u64, mut buffer: &mut [u8]) -> Result<(), MemoryError> {
        while !buffer.is_empty() {
            let extent = self.from(address)?;
            let size = (extent.end - address).min(buffer.len() as u64);
            let (piece, rest) = buffer.split_at_mut(size as usize);
            let file = &self.files[extent.file];
            file.read_at(extent.offset, piece).map_err(|error| {
                MemoryError::new(address, format!("cannot be read from {}: {error}", file.name))
            })?;
            address += size;
            buffer = rest;
        }
        Ok(())
    }
}
