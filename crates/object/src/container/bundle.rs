//! A bundle: the code of one translation unit, for each target.

use std::ops::Range;
use std::path::Path;

use bytes::Bytes;

use super::region::Region;
use super::walk::{Kind, Walk};
use super::{Compression, Entry, compressed, plain};
use crate::layout::BUNDLE_MAGIC;
use crate::{Codec, Error, ErrorKind, Result};

/// The entries that a runtime chooses one from. Getting them may mean decompressing, so bundles are
/// the unit of parallel work.
#[derive(Clone, Debug)]
pub struct Bundle {
    index: usize,
    kind: BundleKind,
    region: Region,
    content: Content,
}

/// How a [`Bundle`] is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BundleKind {
    /// A code object on its own.
    Bare,
    /// Clang's offload bundle, plain or compressed.
    Offload,
    /// The `__CLANG_OFFLOAD_BUNDLE__<id>` sections of one `-fgpu-rdc` object.
    Sections,
    /// A run of LLVM's `OffloadBinary` records.
    OffloadBinary,
    /// One key of a kpack archive's table, or of all the archives that a host binary names.
    Kpack,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    Parts(Vec<Result<Part>>),
    Compressed(compressed::Header),
}

impl Content {
    /// Whether the headers show no damage, so that the bundle's end is known.
    pub fn is_whole(&self) -> bool {
        match self {
            Self::Parts(parts) => parts.iter().all(Result::is_ok),
            Self::Compressed(_) => true,
        }
    }
}

/// An entry as a table describes it, before its bytes are looked at.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub id: Option<String>,
    pub region: Region,
    /// The expanded size, if the region is a zstd frame.
    pub zstd_size: Option<u64>,
}

impl Part {
    pub fn new(id: Option<String>, region: Region) -> Self {
        Self { id, region, zstd_size: None }
    }

    fn open(self, bundle: usize) -> Result<Entry> {
        let Some(size) = self.zstd_size else {
            return Ok(Entry::new(bundle, self.id, self.region));
        };
        let expanded = self.region.expand(size, |frame| Codec::Zstd.expand(frame, size))?;
        Ok(Entry::new(bundle, self.id, expanded).stored_in(&self.region))
    }
}

impl Bundle {
    pub(super) fn new(index: usize, kind: BundleKind, region: Region, content: Content) -> Self {
        Self { index, kind, region, content }
    }

    /// The position in [`Container::bundles`](crate::Container::bundles).
    pub fn index(&self) -> usize {
        self.index
    }

    /// How it is stored.
    pub fn kind(&self) -> BundleKind {
        self.kind
    }

    /// How it is compressed, if it is a compressed offload bundle.
    pub fn compression(&self) -> Option<Compression> {
        match &self.content {
            Content::Compressed(header) => Some(header.compression),
            Content::Parts(_) => None,
        }
    }

    /// The file that [`Bundle::file_range`] is in. For a thin archive that is the member's.
    pub fn path(&self) -> Option<&Path> {
        self.region.path.as_deref()
    }

    /// The bytes that it takes in the file, headers included. It is empty for
    /// [`Sections`](BundleKind::Sections) and [`Kpack`](BundleKind::Kpack), whose entries lie apart.
    pub fn file_range(&self) -> Range<u64> {
        self.region.range()
    }

    /// The bytes of [`Bundle::file_range`].
    pub fn data(&self) -> &Bytes {
        &self.region.data
    }

    /// The name of the archive member that holds it.
    pub fn member(&self) -> Option<&str> {
        self.region.member.as_deref()
    }

    /// Where it is, for messages: `member a.o: section .hip_fatbin: bundle 2`. It is empty for a
    /// file that is one code object.
    pub fn place(&self) -> &str {
        &self.region.place
    }

    /// The entries, the host's included, with an error in the place of each damaged one. An entry
    /// that is itself a container gives way to the entries in it.
    ///
    /// Each call expands a compressed bundle anew, and checks its hash.
    pub fn entries(&self) -> Vec<Result<Entry>> {
        let mut entries = Vec::new();
        if let Err(limit) = self.push_entries(&mut entries) {
            entries.push(Err(limit));
        }
        entries
    }

    /// As [`Bundle::entries`], but exactly those of the bundle's own table, for rewriting it.
    #[doc(hidden)]
    pub fn direct_entries(&self) -> Vec<Result<Entry>> {
        let parts = match &self.content {
            Content::Parts(parts) => parts.clone(),
            Content::Compressed(header) => self.expand(header).unwrap_or_else(|e| vec![Err(e)]),
        };
        parts.into_iter().map(|part| part?.open(self.index)).collect()
    }

    fn expand(&self, header: &compressed::Header) -> Result<Vec<Result<Part>>> {
        let region = self.region.expand(header.expanded_size, |data| header.expand(data))?;
        if Kind::of(&region.data).is_some() && !region.data.starts_with(BUNDLE_MAGIC) {
            return Ok(vec![Ok(Part::new(None, region))]);
        }
        plain::parts(&region).0.map_err(|error| region.locate(error))
    }

    /// Damage costs one entry, but a limit met within expanded bytes ends the whole bundle, as
    /// it could be met millions of times.
    fn push_entries(&self, entries: &mut Vec<Result<Entry>>) -> Result<()> {
        let push_error = |error: Error, entries: &mut Vec<_>| {
            if error.kind() == ErrorKind::Limit && self.region.is_expanded() {
                return Err(error);
            }
            entries.push(Err(error));
            Ok(())
        };
        for entry in self.direct_entries() {
            match entry {
                Ok(entry) if entry.is_container() => {
                    for nested in Walk::run(entry.region()) {
                        match nested {
                            Ok(nested) => {
                                Self { index: self.index, ..nested }.push_entries(entries)?
                            }
                            Err(error) => push_error(error, entries)?,
                        }
                    }
                }
                Ok(entry) => entries.push(Ok(entry)),
                Err(error) => push_error(error, entries)?,
            }
        }
        Ok(())
    }
}
