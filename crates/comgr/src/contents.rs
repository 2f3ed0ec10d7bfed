//! A data object's bytes, with all that has been read from them.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use gpuobj_object::{AmdObject, Elf};

use crate::document::Document;
use crate::symbol_table::SymbolTable;
use crate::sync::Once;
use crate::{DataKind, Error, Result};

/// Setting a data object anew replaces its contents as a whole, so nothing here can be out of date, and
/// a call that is under way keeps the bytes that it began with.
pub(crate) struct Contents {
    pub kind: DataKind,
    pub bytes: Bytes,
    metadata: Answer<Arc<Document>>,
    symbols: Answer<SymbolTable>,
    pub mangled_names: Answer<Vec<Bytes>>,
    pub name_expressions: Answer<HashMap<Bytes, Bytes>>,
}

impl Contents {
    pub(crate) fn new(kind: DataKind, bytes: Bytes) -> Self {
        Self {
            kind,
            bytes,
            metadata: Answer::new(),
            symbols: Answer::new(),
            mangled_names: Answer::new(),
            name_expressions: Answer::new(),
        }
    }

    pub(crate) fn elf(&self) -> Result<Elf> {
        Elf::parse(self.bytes.clone()).map_err(Error::failed)
    }

    pub(crate) fn code_object(&self) -> Result<AmdObject> {
        AmdObject::parse(self.bytes.clone()).map_err(|error| Error::invalid(error.to_string()))
    }

    pub(crate) fn metadata(&self) -> Result<&Arc<Document>> {
        let read = || Document::of_object(&self.code_object()?).map_err(Error::into_invalid);
        self.metadata.get_or_read(|| read().map(Arc::new))
    }

    pub(crate) fn symbol_table(&self) -> Result<&SymbolTable> {
        self.symbols.get_or_read(|| SymbolTable::read(&self.elf()?, self.kind))
    }
}

/// An answer, or a failure, that is worked out at most once.
pub(crate) struct Answer<T>(Once<Result<T>>);

impl<T> Answer<T> {
    fn new() -> Self {
        Self(Once::new())
    }

    pub(crate) fn get_or_read(&self, read: impl FnOnce() -> Result<T>) -> Result<&T> {
        self.0.get_or_init(read).as_ref().map_err(Error::clone)
    }

    /// The answer, if it has been read.
    pub(crate) fn get(&self) -> Option<&T> {
        self.0.get()?.as_ref().ok()
    }
}
