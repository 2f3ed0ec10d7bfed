//! Telling containers apart, and finding the bundles in them.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use super::bundle::{Bundle, BundleKind, Content, Part};
use super::file::Access;
use super::{Format, archive, compressed, host, kpack, offload_binary, plain};
use crate::{Error, ErrorKind, Result, limits};

/// Bytes, and what is known of where they lie.
#[derive(Clone, Debug)]
pub(super) struct Region {
    pub data: Bytes,
    pub path: Option<Arc<Path>>,
    pub access: Access,
    /// From the start of the file, or of the expanded bytes.
    pub offset: u64,
    pub is_expanded: bool,
    /// The archive member's name.
    pub member: Option<Arc<str>>,
    /// The way here, for messages: `member a.o: section .hip_fatbin`.
    pub place: Arc<str>,
    pub depth: usize,
}

impl Region {
    pub fn new(data: Bytes, path: Option<Arc<Path>>, access: Access) -> Self {
        let place = Arc::default();
        Self { data, path, access, offset: 0, is_expanded: false, member: None, place, depth: 0 }
    }

    pub fn open(path: &Path, access: Access) -> Result<Self> {
        Ok(Self::new(access.load(path)?, Some(path.into()), access))
    }

    /// Opens a file that this one names.
    pub fn follow(&self, path: &Path) -> Result<Self> {
        let place = self.named(path.display()).place;
        let open = || match path.metadata()?.is_file() {
            true => Self::open(path, self.access),
            false => Err(Error::new(ErrorKind::Io, "not a regular file")),
        };
        let region = open().map_err(|error| error.within(&place))?;
        Ok(Self { place, depth: self.depth, ..region })
    }

    /// The folder that the paths in this file are relative to.
    pub fn folder(&self) -> Option<std::path::PathBuf> {
        Some(self.path.as_ref()?.canonicalize().ok()?.parent()?.to_owned())
    }

    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset + self.data.len() as u64
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let offset = self.offset + range.start as u64;
        Self { data: self.data.slice(range), offset, ..self.clone() }
    }

    pub fn named(&self, name: impl std::fmt::Display) -> Self {
        let separator = if self.place.is_empty() { "" } else { ": " };
        Self { place: format!("{}{separator}{name}", self.place).into(), ..self.clone() }
    }

    pub fn expanded(&self, data: Vec<u8>) -> Self {
        Self { data: data.into(), offset: 0, is_expanded: true, ..self.named("expanded") }
    }

    /// Places an error whose offset counts from this region's start.
    pub fn locate(&self, error: Error) -> Error {
        error.shifted(self.offset).within(&self.place)
    }
}

/// The kinds of container.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    CodeObject,
    Bundles,
    OffloadBinaries,
    Kpack,
    Archive,
    Host,
}

impl Kind {
    pub fn of(data: &[u8]) -> Option<Self> {
        let magics: [(&[u8], Self); _] = [
            (plain::MAGIC, Self::Bundles),
            (compressed::MAGIC, Self::Bundles),
            (offload_binary::MAGIC, Self::OffloadBinaries),
            (kpack::MAGIC, Self::Kpack),
            (&object::archive::MAGIC, Self::Archive),
            (&object::archive::THIN_MAGIC, Self::Archive),
        ];
        if let Some(&(_, kind)) = magics.iter().find(|(magic, _)| data.starts_with(magic)) {
            return Some(kind);
        }
        match Format::of(data) {
            // Link-time optimization leaves the host's code as bitcode too.
            Format::Bitcode => memchr::memmem::find(data, b"amdgcn-").map(|_| Self::CodeObject),
            Format::Other => host::recognizes(data).then_some(Self::Host),
            _ => Some(Self::CodeObject),
        }
    }
}

/// The bundles found so far.
pub(super) struct Walk(Vec<Result<Bundle>>);

impl Walk {
    pub fn run(region: &Region) -> Vec<Result<Bundle>> {
        let Some(kind) = Kind::of(&region.data) else {
            let cause = match region.data.is_empty() {
                true => "no GPU code: it is empty",
                false => "no GPU code: not a code object, offload bundle, archive or host binary",
            };
            return vec![Err(region.locate(Error::new(ErrorKind::Unrecognized, cause)))];
        };
        let mut walk = Self(Vec::new());
        walk.container(kind, region);
        walk.0
    }

    pub fn container(&mut self, kind: Kind, region: &Region) {
        if kind != Kind::CodeObject && region.depth >= limits::CONTAINER_DEPTH {
            let cause = format!("containers nest past the limit of {}", limits::CONTAINER_DEPTH);
            return self.report(region.locate(Error::new(ErrorKind::Limit, cause)));
        }
        let region = &Region { depth: region.depth + 1, ..region.clone() };
        let result = match kind {
            Kind::CodeObject => {
                let content = Content::Parts(vec![Ok(Part::new(None, region.clone()))]);
                return self.push(BundleKind::Bare, region.clone(), content);
            }
            Kind::Bundles => return self.bundles(region),
            Kind::OffloadBinaries => return offload_binary::walk(self, region),
            Kind::Kpack => kpack::walk(self, region),
            Kind::Archive => archive::walk(self, region),
            Kind::Host => host::walk(self, region),
        };
        if let Err(error) = result {
            self.report(region.locate(error));
        }
    }

    pub fn push(&mut self, kind: BundleKind, region: Region, content: Content) {
        self.0.push(Ok(Bundle::new(self.0.len(), kind, region, content)));
    }

    pub fn report(&mut self, error: Error) {
        self.0.push(Err(error));
    }

    /// Walks plain and compressed bundles that follow each other with zeros between. Payloads can
    /// hold the magic, so it goes by sizes, and looks for a magic only to get past damage.
    pub fn bundles(&mut self, region: &Region) {
        let mut position = 0;
        while let Some(zeros) = region.data[position..].iter().position(|&byte| byte != 0) {
            position += zeros;
            let rest = region.slice(position..region.data.len());
            let rest = rest.named(format_args!("bundle {}", self.0.len()));
            let (found, size) = match rest.data.starts_with(compressed::MAGIC) {
                true => compressed::read(&rest),
                false => plain::read(&rest),
            };
            let is_whole = found.as_ref().is_ok_and(Content::is_whole);
            match found {
                Ok(content) => self.push(BundleKind::Offload, rest.slice(0..size), content),
                Err(error) => self.report(rest.locate(error)),
            }
            position += size.max(1);
            if !is_whole {
                position = next_aligned_bundle(&region.data, position);
            }
        }
    }
}

fn next_aligned_bundle(data: &[u8], position: usize) -> usize {
    (position.next_multiple_of(plain::FAT_BINARY_ALIGNMENT)..data.len())
        .step_by(plain::FAT_BINARY_ALIGNMENT)
        .find(|&at| {
            data[at..].starts_with(plain::MAGIC) || data[at..].starts_with(compressed::MAGIC)
        })
        .unwrap_or(data.len())
}
