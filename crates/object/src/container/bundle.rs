//! A bundle: the code of one translation unit, for each target.

use std::ops::Range;
use std::path::Path;

use bytes::Bytes;

use super::part::Part;
use super::region::Region;
use super::walk::{Kind, Walk};
use super::{Compression, Entry, Format, aks2, compressed, kpack, plain, sycl};
use crate::layout::BUNDLE_MAGIC;
use crate::{Error, ErrorKind, Result};

/// The entries that a runtime chooses one from. Getting them may mean decompressing, so bundles are
/// the unit of parallel work.
#[derive(Clone, Debug)]
pub struct Bundle {
    index: usize,
    kind: BundleKind,
    region: Region,
    content: Content,
    kpack_key: Option<String>,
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
    /// A CUDA fat binary.
    Fatbin,
    /// One image of a linked SYCL library.
    Sycl,
    /// aotriton's pack of one kernel's variants, which are all for one target.
    Aks2,
}

/// How a bundle gets to a runtime.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It is in no host binary, so some program opens its file.
    Loose,
    /// Its host binary registers it on being loaded.
    Registered,
    /// It lies in a host binary's data, for the program to use as it likes.
    Data,
    /// It is relocatable CUDA code, which stays in a binary beside what was linked from it.
    Unlinked,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    Parts(Vec<Result<Part>>),
    Compressed(compressed::Header),
    Aks2(aks2::Header),
}

impl Content {
    /// Whether the headers show no damage, so that the bundle's end is known.
    pub fn is_whole(&self) -> bool {
        match self {
            Self::Parts(parts) => parts.iter().all(Result::is_ok),
            Self::Compressed(_) | Self::Aks2(_) => true,
        }
    }
}

impl Bundle {
    pub(super) fn new(index: usize, kind: BundleKind, region: Region, content: Content) -> Self {
        Self { index, kind, region, content, kpack_key: None }
    }

    pub(super) fn of_kpack(
        index: usize,
        key: &str,
        region: Region,
        parts: Vec<Result<Part>>,
    ) -> Self {
        let bundle = Self::new(index, BundleKind::Kpack, region, Content::Parts(parts));
        Self { kpack_key: Some(key.to_owned()), ..bundle }
    }

    /// The name by which kpack archives know the host binary that this bundle belongs to.
    #[doc(hidden)]
    pub fn kpack_binary(&self) -> Option<&str> {
        self.kpack_key.as_deref().map(kpack::binary_in)
    }

    /// Which of that binary's bundles it is, if its key in the archives tells.
    #[doc(hidden)]
    pub fn kpack_index(&self) -> Option<u64> {
        kpack::index_in(self.kpack_key.as_deref()?)
    }

    /// Whether it only stands for a host binary's bundles, in kpack archives that were not opened.
    #[doc(hidden)]
    pub fn is_kpack_reference(&self) -> bool {
        let is_empty = matches!(&self.content, Content::Parts(parts) if parts.is_empty());
        self.kind == BundleKind::Kpack && self.origin() != Origin::Loose && is_empty
    }

    #[doc(hidden)]
    pub fn origin(&self) -> Origin {
        self.region.origin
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
            Content::Parts(_) | Content::Aks2(_) => None,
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
        if self.kind == BundleKind::Sycl {
            let spirv =
                entries.iter_mut().flatten().filter(|entry| entry.format() == Format::Spirv);
            spirv.for_each(|entry| entry.default_target(sycl::SPIRV_TARGET));
        }
        entries
    }

    /// As [`Bundle::entries`], but exactly those of the bundle's own table, for rewriting it.
    #[doc(hidden)]
    pub fn direct_entries(&self) -> Vec<Result<Entry>> {
        let parts = match &self.content {
            Content::Parts(parts) => parts.clone(),
            Content::Compressed(header) => self.expand(header).unwrap_or_else(|e| vec![Err(e)]),
            Content::Aks2(header) => header.parts(&self.region).unwrap_or_else(|e| vec![Err(e)]),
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
