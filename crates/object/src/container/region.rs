//! A piece of the input, and the way to it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;

use super::file::Access;
use super::{Origin, References};
use crate::{Error, ErrorKind, Result, limits};

/// The most characters of an id or a member's name that messages repeat.
const NAME_LENGTH: usize = 200;

/// Expanded bytes count as at least this many when their allowance is set.
const LEAST_EXPANDED_SIZE: u64 = 1 << 20;

/// Bytes, and what is known of where they lie.
#[derive(Clone, Debug)]
pub(super) struct Region {
    pub data: Bytes,
    pub path: Option<Arc<Path>>,
    pub access: Access,
    pub references: References,
    /// From the start of the file, or of the expanded bytes.
    pub offset: u64,
    /// For expanded bytes, how many more may be expanded from within them. Without this bound,
    /// each level of nesting could multiply the size again.
    allowance: Option<Arc<AtomicU64>>,
    /// The archive member's name.
    pub member: Option<Arc<str>>,
    /// The host binary's section.
    pub section: Option<Arc<str>>,
    pub origin: Origin,
    /// The way here, for messages: `member a.o: section .hip_fatbin`.
    pub place: Arc<str>,
    pub depth: usize,
}

impl Region {
    pub fn new(data: Bytes, path: Option<Arc<Path>>, access: Access) -> Self {
        Self {
            data,
            path,
            access,
            references: References::default(),
            offset: 0,
            allowance: None,
            member: None,
            section: None,
            origin: Origin::Loose,
            place: Arc::default(),
            depth: 0,
        }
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
        Ok(Self {
            place,
            depth: self.depth,
            origin: self.origin,
            references: self.references.clone(),
            ..region
        })
    }

    /// The folder that the paths in this file are relative to.
    pub fn folder(&self) -> Option<PathBuf> {
        Some(self.path.as_ref()?.canonicalize().ok()?.parent()?.to_owned())
    }

    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset + self.data.len() as u64
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let offset = self.offset + range.start as u64;
        Self { data: self.data.slice(range), offset, ..self.clone() }
    }

    pub fn in_member(self, name: &str) -> Self {
        Self { member: Some(name.into()), ..self }
    }

    pub fn in_section(&self, name: &str) -> Self {
        let section = self.section.clone().or_else(|| Some(name.into()));
        Self { section, ..self.named(format_args!("section {name}")) }
    }

    pub fn with_origin(&self, origin: Origin) -> Self {
        Self { origin, ..self.clone() }
    }

    pub fn deeper(&self) -> Self {
        Self { depth: self.depth + 1, ..self.clone() }
    }

    pub fn named(&self, name: impl std::fmt::Display) -> Self {
        let separator = if self.place.is_empty() { "" } else { ": " };
        let name = name.to_string();
        Self {
            place: format!("{}{separator}{name:.NAME_LENGTH$}", self.place).into(),
            ..self.clone()
        }
    }

    pub fn is_expanded(&self) -> bool {
        self.allowance.is_some()
    }

    /// The region of the `size` bytes that `expand` makes of this one's.
    pub fn expand(&self, size: u64, expand: impl FnOnce(&[u8]) -> Result<Vec<u8>>) -> Result<Self> {
        let factor = limits::SHARING_FACTOR as u64;
        let allowance = match &self.allowance {
            None => Arc::new(size.max(LEAST_EXPANDED_SIZE).saturating_mul(factor).into()),
            Some(left) if left.fetch_update(Relaxed, Relaxed, |n| n.checked_sub(size)).is_ok() => {
                left.clone()
            }
            Some(_) => {
                let cause =
                    format!("nested bundles expand past the limit of {factor} times the outer one");
                return Err(self.locate(Error::new(ErrorKind::Limit, cause)));
            }
        };
        let data = expand(&self.data).map_err(|error| self.locate(error))?.into();
        Ok(Self { data, offset: 0, allowance: Some(allowance), ..self.named("expanded") })
    }

    /// Places an error whose offset counts from this region's start.
    pub fn locate(&self, error: Error) -> Error {
        error.shifted(self.offset).within(&self.place)
    }
}
