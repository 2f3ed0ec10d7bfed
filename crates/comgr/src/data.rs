//! Data objects: named bytes of some kind, shared between their creator and any number of sets.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use memmap2::MmapMut;

use crate::contents::Contents;
use crate::handle::{HandleKind, HandleTable};
use crate::sync::Lock;
use crate::{DataKind, Error, Result};

/// The handle of a data object.
///
/// It is valid while the caller has a reference or a set holds the object. [`Data::create`] and
/// [`DataSet::get`](crate::DataSet::get) each give a reference, and [`Data::release`] returns one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Data(u64);

struct Entry {
    object: Weak<DataObject>,
    /// One for each reference that the caller has.
    references: Vec<Arc<DataObject>>,
}

static TABLE: HandleTable<Entry> = HandleTable::new(HandleKind::Data);

pub(crate) struct DataObject {
    pub(crate) handle: Data,
    pub(crate) kind: DataKind,
    name: Lock<Option<Bytes>>,
    contents: Lock<Option<Arc<Contents>>>,
}

impl DataObject {
    fn new(kind: DataKind) -> Result<Arc<Self>> {
        let handle = Data(TABLE.insert(Entry { object: Weak::new(), references: Vec::new() })?);
        let object =
            Arc::new(Self { handle, kind, name: Lock::default(), contents: Lock::default() });
        TABLE.with(handle.0, |entry| entry.object = Arc::downgrade(&object))?;
        Ok(object)
    }

    /// An object that the library made, such as an action's result.
    pub(crate) fn filled(
        kind: DataKind,
        name: impl Into<Bytes>,
        bytes: impl Into<Bytes>,
    ) -> Result<Arc<Self>> {
        let object = Self::new(kind)?;
        *object.name.lock() = Some(name.into());
        object.fill(bytes.into());
        Ok(object)
    }

    /// Gives the caller a reference.
    pub(crate) fn share(self: &Arc<Self>) -> Result<Data> {
        TABLE.with(self.handle.0, |entry| entry.references.push(Arc::clone(self)))?;
        Ok(self.handle)
    }

    pub(crate) fn name(&self) -> Option<Bytes> {
        self.name.lock().clone()
    }

    pub(crate) fn contents(&self) -> Result<Arc<Contents>> {
        self.contents.lock().clone().ok_or_else(|| Error::invalid("the data object is empty"))
    }

    /// The bytes, or none if they were never set.
    pub(crate) fn bytes(&self) -> Bytes {
        self.contents.lock().as_ref().map(|contents| contents.bytes.clone()).unwrap_or_default()
    }

    fn fill(&self, bytes: Bytes) {
        let contents = Arc::new(Contents::new(self.kind, bytes));
        let _freed_outside_the_lock = self.contents.lock().replace(contents);
    }
}

impl Drop for DataObject {
    fn drop(&mut self) {
        // Nothing else removes the entry, so this can't fail.
        let _ = TABLE.remove(self.handle.0);
    }
}

impl Data {
    /// Makes an object with no name and no bytes.
    pub fn create(kind: DataKind) -> Result<Self> {
        DataObject::new(kind)?.share()
    }

    /// Returns one of the caller's references.
    pub fn release(self) -> Result<()> {
        let reference = TABLE.with(self.0, |entry| entry.references.pop())?;
        reference.map(drop).ok_or_else(|| TABLE.not_live())
    }

    pub(crate) fn object(self) -> Result<Arc<DataObject>> {
        TABLE.with(self.0, |entry| entry.object.upgrade())?.ok_or_else(|| TABLE.not_live())
    }

    /// The object, which must be of one of these kinds.
    pub(crate) fn object_of(self, kinds: &[DataKind]) -> Result<Arc<DataObject>> {
        let object = self.object()?;
        if !kinds.contains(&object.kind) {
            let kind = object.kind.number();
            return Err(Error::invalid(format!("data of kind {kind:#x} doesn't suit this call")));
        }
        Ok(object)
    }

    /// The kind that it was made with.
    pub fn kind(self) -> Result<DataKind> {
        Ok(self.object()?.kind)
    }

    /// The name, which is empty until it is set.
    pub fn name(self) -> Result<Bytes> {
        Ok(self.object()?.name().unwrap_or_default())
    }

    /// Names it. An object needs a name, if only an empty one, to join a set.
    pub fn set_name(self, name: &[u8]) -> Result<()> {
        let object = self.object()?;
        *object.name.lock() = Some(Bytes::copy_from_slice(name));
        Ok(())
    }

    /// The bytes. It is an error if they were never set.
    pub fn bytes(self) -> Result<Bytes> {
        Ok(self.object()?.contents()?.bytes.clone())
    }

    /// Copies in at least one byte, and forgets all that was read from the old ones.
    pub fn set_bytes(self, bytes: &[u8]) -> Result<()> {
        let object = self.object()?;
        if bytes.is_empty() {
            return Err(Error::invalid("the size is zero"));
        }
        let mut copy = Vec::new();
        copy.try_reserve_exact(bytes.len()).map_err(|_| out_of_memory())?;
        copy.extend_from_slice(bytes);
        object.fill(copy.into());
        Ok(())
    }

    /// Reads `size` bytes at `offset`, where `u64::MAX` stands for the file's size. Past the file's end
    /// they are zeros. The file's position stays where it is.
    ///
    /// The bytes are copied: with a mapping of the file, one that shrinks would end the process.
    pub fn set_from_file(self, file: &File, offset: u64, size: u64) -> Result<()> {
        let object = self.object()?;
        let metadata = file.metadata().map_err(Error::failed)?;
        let size = if size == u64::MAX { metadata.len() } else { size };
        // A device has no length to go by.
        let available =
            if metadata.is_file() { metadata.len().saturating_sub(offset) } else { size };
        // Fresh pages are zeros, and take no memory until they are written.
        let pages = usize::try_from(size).ok().and_then(|size| MmapMut::map_anon(size).ok());
        let mut pages = pages.ok_or_else(out_of_memory)?;
        let present = &mut pages[..size.min(available) as usize];
        file.read_exact_at(present, offset).map_err(Error::failed)?;
        object.fill(Bytes::from_owner(pages));
        Ok(())
    }
}

fn out_of_memory() -> Error {
    Error::exhausted("out of memory")
}
