//! One device entry of one file.

use std::sync::Arc;

use gpuobj_object::{CodeObject, Entry};

use super::Source;
use super::vendor::{self, Contents, Reader, Vendor};
use crate::{Error, ErrorKind, Result};

/// A code object, or other device code such as bitcode.
#[derive(Clone)]
pub struct Item {
    /// The [`Source`]'s name.
    pub file: Arc<str>,
    /// Its bytes and its place.
    pub entry: Entry,
    /// The file, or the member of a package, that holds it.
    pub source: Arc<Source>,
}

impl Item {
    /// The target, if the file states one.
    pub fn target(&self) -> Option<&str> {
        self.entry.target()
    }

    /// The path in the package that `file` names.
    pub fn member(&self) -> Option<&Arc<str>> {
        self.source.member.as_ref()
    }

    /// What rows call `member`: the path in the package, or else the name in an archive.
    pub(crate) fn member_name(&self) -> Option<Arc<str>> {
        self.member().cloned().or_else(|| self.entry.member().map(Arc::from))
    }

    /// The target for people.
    pub fn target_name(&self) -> &str {
        self.target().unwrap_or("unknown")
    }

    pub(crate) fn reader(&self) -> &'static Reader {
        vendor::reader(self.entry.format())
    }

    /// Whose machine code it is, if it is a code object.
    pub(crate) fn vendor(&self) -> Option<Vendor> {
        match self.reader().contents {
            Contents::Object(vendor, _) => Some(vendor),
            Contents::Uncompiled | Contents::Unknown => None,
        }
    }

    /// Whether it is in a format that [`Item::open`] reads.
    pub(crate) fn is_code_object(&self) -> bool {
        matches!(self.reader().contents, Contents::Object(..))
    }

    /// Reads the headers. The error doesn't name the item: see [`Item::error`].
    pub(crate) fn open(&self) -> Result<Arc<dyn CodeObject>> {
        let cause = match self.reader().contents {
            Contents::Object(_, parse) => return Ok(parse(self.entry.data().clone())?),
            Contents::Uncompiled => &format!(
                "holds {}, which has no machine code or metadata until it is compiled",
                self.entry.format()
            ),
            Contents::Unknown => "not a code object: the format is unknown",
        };
        Err(Error::new(ErrorKind::Unsupported, cause))
    }

    /// As [`Item::open`], with an error that names the item.
    pub(crate) fn object(&self) -> Result<Arc<dyn CodeObject>> {
        self.open().map_err(|error| self.error(error))
    }

    /// Names the file and the entry in an error that came from this item's bytes.
    pub fn error(&self, error: impl Into<Error>) -> Error {
        self.source.error(error.into().within_entry(&self.entry))
    }

    /// The file and the entry, for messages.
    pub fn label(&self) -> String {
        match self.entry.place() {
            "" => self.source.label(),
            place => format!("{}: {place}", self.source.label()),
        }
    }

    /// The target and where it is, short enough for a heading.
    pub fn heading(&self) -> String {
        let target = self.target_name();
        let file = self.source.label();
        match self.entry.uri() {
            _ if self.entry.place().is_empty() => format!("{target}  {file}"),
            Some(uri) => format!("{target}  {uri}"),
            None => format!("{target}  {file}, bundle {}", self.entry.bundle_index()),
        }
    }
}
