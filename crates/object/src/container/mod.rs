//! Files that hold GPU code, told apart by content.

mod aks2;
mod archive;
mod audience;
mod bundle;
mod compressed;
mod embedded;
mod entry;
mod fat_binary;
mod fatbin;
mod file;
mod host;
mod kpack;
mod offload_binary;
mod part;
mod plain;
mod region;
mod sycl;
mod unread;
mod walk;

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

pub use audience::{Audience, Refusal};
pub use bundle::{Bundle, BundleKind, Origin};
pub use compressed::{Compression, compress_bundle, compress_bundle_hard};
pub use entry::{Entry, Format, Launch, target_matches};
pub use fat_binary::{check_fat_binary_targets, write_fat_binary};
pub use kpack::References;
pub use plain::{bundle_table, write_bundle};

use crate::Result;
use crate::reader::span;
use file::Access;
use region::Region;
use walk::{Kind, Walk};

/// The bytes of anything that may hold GPU code: a code object, a bundle, a host library, an archive.
#[derive(Clone, Debug)]
pub struct Container {
    region: Region,
}

impl Container {
    /// Bytes from memory. References to other files can't be followed from them.
    pub fn new(data: Bytes) -> Self {
        Self { region: Region::new(data, None, Access::Read) }
    }

    /// Maps a file, and those that it refers to. This is the fast way, but the process ends with
    /// `SIGBUS` if another one truncates the file meanwhile.
    pub fn map(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { region: Region::open(path.as_ref(), Access::Map)? })
    }

    /// Reads a file into memory, and those that it refers to.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { region: Region::open(path.as_ref(), Access::Read)? })
    }

    /// Narrows it to the bytes that a [`Uri`](crate::Uri) names. File offsets stay those of the
    /// whole file.
    pub fn slice(&self, offset: u64, size: Option<u64>) -> Result<Self> {
        let size = size.unwrap_or((self.data().len() as u64).saturating_sub(offset));
        Ok(Self { region: self.region.slice(span(self.data(), offset, size, "the URI's range")?) })
    }

    /// Chooses which kpack archives a host binary is followed to.
    #[doc(hidden)]
    #[must_use]
    pub fn with_references(mut self, references: References) -> Self {
        self.region.references = references;
        self
    }

    /// Whether a file that starts with these bytes may hold GPU code. 4 KiB are enough to tell.
    #[doc(hidden)]
    pub fn may_start_with(head: &[u8]) -> bool {
        Kind::may_start_with(head)
    }

    /// All of its bytes.
    pub fn data(&self) -> &Bytes {
        &self.region.data
    }

    /// The file that it came from.
    pub fn path(&self) -> Option<&Path> {
        self.region.path.as_ref().map(Arc::as_ref)
    }

    /// The bundles in file order, with an error in the place of each damaged one. Nothing is
    /// expanded, but a host binary's data sections are searched. A host binary without GPU code has none, and a file of any other kind gives one
    /// [`Unrecognized`](crate::ErrorKind::Unrecognized) error.
    pub fn bundles(&self) -> Vec<Result<Bundle>> {
        Walk::run(&self.region)
    }

    /// The device entries of all bundles, each of which is expanded when its turn comes.
    pub fn entries(&self) -> impl Iterator<Item = Result<Entry>> + use<> {
        let entries =
            |bundle: Result<Bundle>| bundle.map_or_else(|e| vec![Err(e)], |b| b.entries());
        self.bundles()
            .into_iter()
            .flat_map(entries)
            .filter(|e| !e.as_ref().is_ok_and(Entry::is_host))
    }
}
