//! One device entry of one file, and the one place that knows the vendors.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use gpuobj_object::{AmdObject, CodeObject, Entry, Format};

/// A code object, or other device code such as bitcode.
#[derive(Clone)]
pub struct Item {
    /// The [`Source`](super::Source)'s name.
    pub file: Arc<str>,
    pub entry: Entry,
    target: Option<String>,
}

impl Item {
    pub fn new(file: Arc<str>, entry: Entry) -> Self {
        let mut item = Self { target: entry.target().map(str::to_owned), file, entry };
        if item.target.is_none() {
            let name = item.open().ok().map(|object| object.target_name().to_owned());
            item.target = name.filter(|name| !name.is_empty());
        }
        item
    }

    /// The target, if the file states one.
    pub fn target(&self) -> Option<&str> {
        self.target.as_deref()
    }

    /// The target for people.
    pub fn target_name(&self) -> &str {
        self.target().unwrap_or("unknown")
    }

    /// Whether it is in a format that [`Item::open`] reads.
    pub fn is_code_object(&self) -> bool {
        matches!(self.entry.format(), Format::AmdgpuElf | Format::Zebin)
    }

    /// Reads the headers. The error doesn't name the item: see [`Item::error`].
    pub fn open(&self) -> Result<Arc<dyn CodeObject>> {
        let data = self.entry.data().clone();
        match self.entry.format() {
            Format::AmdgpuElf => Ok(Arc::new(AmdObject::parse(data)?)),
            Format::Zebin => Ok(Arc::new(gpuobj_intel::Zebin::parse(data)?)),
            Format::Bitcode | Format::Spirv => Err(anyhow!(
                "holds {}, which has no machine code or metadata until it is compiled",
                self.entry.format()
            )),
            _ => Err(anyhow!("not a code object: the format is unknown")),
        }
    }

    /// As [`Item::open`], with an error that names the item.
    pub fn object(&self) -> Result<Arc<dyn CodeObject>> {
        self.open().map_err(|error| self.error(error))
    }

    /// Names the file and the entry in an error that came from this item's bytes.
    pub fn error(&self, error: impl Into<anyhow::Error>) -> anyhow::Error {
        let error = error.into();
        let is_bare = error.chain().len() == 1;
        let cause = match error.downcast_ref() {
            Some(gpuobj_analysis::Error::Object(cause)) => Some(cause),
            _ => error.downcast_ref::<gpuobj_object::Error>(),
        };
        match cause.filter(|_| is_bare) {
            Some(cause) => anyhow!(self.entry.locate(cause.clone())).context(self.file.clone()),
            None => error.context(self.label()),
        }
    }

    /// The file and the entry, for messages.
    pub fn label(&self) -> String {
        match self.entry.place() {
            "" => self.file.to_string(),
            place => format!("{}: {place}", self.file),
        }
    }

    /// The target and where it is, short enough for a heading.
    pub fn heading(&self) -> String {
        let target = self.target_name();
        match self.entry.uri() {
            _ if self.entry.place().is_empty() => format!("{target}  {}", self.file),
            Some(uri) => format!("{target}  {uri}"),
            None => format!("{target}  {}, bundle {}", self.file, self.entry.bundle_index()),
        }
    }
}
