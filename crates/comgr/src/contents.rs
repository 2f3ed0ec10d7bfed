//! A data object's bytes, with all that has been read from them.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use gpuobj_object::{AmdObject, Elf};

use crate::metadata::Document;
use crate::symbols::SymbolTable;
use crate::{DataKind, Error, Result};

/// Setting a data object anew replaces its contents as a whole, so nothing here can be out of date, and
/// a call that is under way keeps the bytes that it began with.
pub(crate) struct Contents {
    pub kind: DataKind,
    pub bytes: Bytes,
    pub metadata: Once<Arc<Document>>,
    pub symbols: Once<SymbolTable>,
    pub mangled_names: Once<Vec<Bytes>>,
    pub name_expressions: Once<HashMap<Bytes, Bytes>>,
}

impl Contents {
    pub(crate) fn new(kind: DataKind, bytes: Bytes) -> Self {
        Self {
            kind,
            bytes,
            metadata: Once::new(),
            symbols: Once::new(),
            mangled_names: Once::new(),
            name_expressions: Once::new(),
        }
    }

    pub(crate) fn elf(&self) -> Result<Elf> {
        Elf::parse(self.bytes.clone()).map_err(Error::failed)
    }

    pub(crate) fn code_object(&self) -> Result<AmdObject> {
        AmdObject::parse(self.bytes.clone()).map_err(|error| Error::invalid(error.to_string()))
    }
}

/// An answer, or a failure, that is worked out at most once.
pub(crate) struct Once<T>(OnceLock<Result<T>>);

impl<T> Once<T> {
    fn new() -> Self {
        Self(OnceLock::new())
    }

    pub(crate) fn get_or_read(&self, read: impl FnOnce() -> Result<T>) -> Result<&T> {
        self.0.get_or_init(read).as_ref().map_err(Error::clone)
    }

    /// The answer, if it has been read.
    pub(crate) fn get(&self) -> Option<&T> {
        self.0.get()?.as_ref().ok()
    }
}
