//! Changes to the fields of a file that is itself left alone.

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::Bytes;
use object::{LittleEndian, Pod, U64Bytes};

use crate::chunks::Chunks;

pub(super) struct Edits<'a> {
    file: &'a Bytes,
    /// New bytes by file offset.
    changes: BTreeMap<usize, Vec<u8>>,
}

impl<'a> Edits<'a> {
    pub fn new(file: &'a Bytes) -> Self {
        Self { file, changes: BTreeMap::new() }
    }

    /// Gives a new value to a field, which must be borrowed from the file.
    pub fn replace<T: Pod>(&mut self, field: &T, value: T) {
        let offset = std::ptr::from_ref(field).addr() - self.file.as_ptr().addr();
        self.changes.insert(offset, object::bytes_of(&value).to_vec());
    }

    pub fn set(&mut self, field: &U64Bytes<LittleEndian>, value: u64) {
        self.replace(field, U64Bytes::new(LittleEndian, value));
    }

    /// Appends a part of the file as it is after the changes.
    pub fn copy(&self, range: Range<u64>, output: &mut Chunks) {
        let (mut position, end) = (range.start as usize, range.end as usize);
        for (&offset, new) in self.changes.range(position..end) {
            // Only the tables of a malformed file overlap each other.
            if offset >= position && offset + new.len() <= end {
                output.push(self.file.slice(position..offset));
                output.push(Bytes::copy_from_slice(new));
                position = offset + new.len();
            }
        }
        output.push(self.file.slice(position..end));
    }
}
