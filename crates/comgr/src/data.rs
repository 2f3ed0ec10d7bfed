//! Data objects: named bytes of some kind, shared between their creator and any number of sets.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, Weak};

use bytes::Bytes;

use crate::contents::Contents;
use crate::handle::{HandleKind, HandleTable, lock};
use crate::{Error, Result};

/// What a data object holds, by comgr's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataKind(u32);

#[expect(missing_docs, reason = "named as in the C header")]
impl DataKind {
    pub const SOURCE: Self = Self(0x1);
    pub const INCLUDE: Self = Self(0x2);
    pub const PRECOMPILED_HEADER: Self = Self(0x3);
    pub const LOG: Self = Self(0x5);
    pub const BC: Self = Self(0x6);
    pub const RELOCATABLE: Self = Self(0x7);
    pub const EXECUTABLE: Self = Self(0x8);
    pub const BYTES: Self = Self(0x9);
    pub const FATBIN: Self = Self(0x10);
    pub const AR: Self = Self(0x11);
    pub const BC_BUNDLE: Self = Self(0x12);
    pub const AR_BUNDLE: Self = Self(0x13);
    pub const OBJ_BUNDLE: Self = Self(0x14);
    pub const SPIRV: Self = Self(0x15);
}

impl DataKind {
    /// The kind with this number, in an interface whose highest is `last`. As in comgr, the unnamed
    /// numbers between `BYTES` and `FATBIN` are kinds too.
    pub fn from_number(number: u32, last: Self) -> Option<Self> {
        (1..=last.0).contains(&number).then_some(Self(number))
    }

    /// The number in the C header.
    pub fn number(self) -> u32 {
        self.0
    }
}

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
    name: Mutex<Option<Bytes>>,
    contents: Mutex<Option<Arc<Contents>>>,
}

impl DataObject {
    fn new(kind: DataKind) -> Result<Arc<Self>> {
        let handle = Data(TABLE.insert(Entry { object: Weak::new(), references: Vec::new() })?);
        let object =
            Arc::new(Self { handle, kind, name: Mutex::default(), contents: Mutex::default() });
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
        *lock(&object.name) = Some(name.into());
        object.fill(bytes.into());
        Ok(object)
    }

    /// Gives the caller a reference.
    pub(crate) fn share(self: &Arc<Self>) -> Result<Data> {
        TABLE.with(self.handle.0, |entry| entry.references.push(Arc::clone(self)))?;
        Ok(self.handle)
    }

    pub(crate) fn name(&self) -> Option<Bytes> {
        lock(&self.name).clone()
    }

    pub(crate) fn contents(&self) -> Result<Arc<Contents>> {
        lock(&self.contents).clone().ok_or_else(|| Error::invalid("the data object is empty"))
    }

    /// The bytes, or none if they were never set.
    pub(crate) fn bytes(&self) -> Bytes {
        lock(&self.contents).as_ref().map(|contents| contents.bytes.clone()).unwrap_or_default()
    }

    fn fill(&self, bytes: Bytes) {
        let contents = Arc::new(Contents::new(self.kind, bytes));
        let _freed_outside_the_lock = lock(&self.contents).replace(contents);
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
            let kind = object.kind.0;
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
        *lock(&object.name) = Some(Bytes::copy_from_slice(name));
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
        let mut copy = reserve(bytes.len() as u64)?;
        copy.extend_from_slice(bytes);
        object.fill(copy.into());
        Ok(())
    }

    /// Reads `size` bytes at `offset`, or the whole file if `size` is `u64::MAX`. The file's position
    /// stays where it is.
    ///
    /// The bytes are copied: with a mapping, a file that shrinks would end the process.
    pub fn set_from_file(self, file: &File, offset: u64, size: u64) -> Result<()> {
        let object = self.object()?;
        let metadata = file.metadata().map_err(Error::failed)?;
        let size = if size == u64::MAX { metadata.len().saturating_sub(offset) } else { size };
        if metadata.is_file() && offset.saturating_add(size) > metadata.len() {
            let length = metadata.len();
            return Err(Error::failed(format!(
                "{size} bytes at offset {offset} reach past the file's {length} bytes"
            )));
        }
        let mut bytes = reserve(size)?;
        bytes.resize(size as usize, 0);
        file.read_exact_at(&mut bytes, offset).map_err(Error::failed)?;
        object.fill(bytes.into());
        Ok(())
    }
}

/// An empty buffer with room for `size` bytes. Running out of memory is an error, not an abort.
fn reserve(size: u64) -> Result<Vec<u8>> {
    let mut buffer = Vec::new();
    let reserved = usize::try_from(size).is_ok_and(|size| buffer.try_reserve_exact(size).is_ok());
    reserved.then_some(buffer).ok_or_else(|| Error::exhausted("out of memory"))
}
