//! Handles that can be checked: a zero, stale or wrong-kind one finds nothing.
//!
//! A handle is not a pointer. It holds its table's tag, a slot's index, and a serial number that the
//! slot never gives out again. Each slot has a lock of its own, so threads that work on different
//! objects don't meet.

use crate::sync::{Lock, Locked, Once, Section};
use crate::{Error, Result};

const INDEX_BITS: u32 = 26;
const SERIAL_BITS: u32 = 35;
/// Chunk 0 has this many slots, and each further chunk twice as many as the one before.
const FIRST_CHUNK: usize = 64;
const CHUNKS: usize = (INDEX_BITS - FIRST_CHUNK.ilog2()) as usize + 1;

/// What a table's handles stand for. The number is the tag in their top bits.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "named as the C types are")]
pub enum HandleKind {
    Data = 1,
    DataSet,
    ActionInfo,
    MetadataNode,
    Symbol,
    DisassemblyInfo,
    SymbolizerInfo,
}

struct Slot<T> {
    /// The serial numbers `first..end` are live.
    first: u64,
    end: u64,
    value: Option<T>,
}

type Chunk<T> = Box<[Lock<Slot<T>>]>;

struct Vacancies {
    freed: Vec<usize>,
    never_used: usize,
}

/// The live objects of one kind.
pub struct HandleTable<T> {
    kind: HandleKind,
    chunks: [Once<Chunk<T>>; CHUNKS],
    vacancies: Lock<Vacancies>,
}

/// A run of handles to one value, such as one for each symbol of a table, which lasts until it is
/// dropped. It costs as much as a single handle.
pub(crate) struct Lease<T: 'static> {
    table: &'static HandleTable<T>,
    first: u64,
}

impl<T> HandleTable<T> {
    /// An empty table. There must be only one of each kind.
    pub const fn new(kind: HandleKind) -> Self {
        Self {
            kind,
            chunks: [const { Once::new() }; CHUNKS],
            vacancies: Lock::new(Vacancies { freed: Vec::new(), never_used: 0 }),
        }
    }

    /// Stores a value, and returns its handle.
    pub fn insert(&self, value: T) -> Result<u64> {
        self.occupy(value, 1)
    }

    /// Stores a value under `count` handles.
    pub(crate) fn lease(&'static self, value: T, count: usize) -> Result<Lease<T>> {
        Ok(Lease { table: self, first: self.occupy(value, count.max(1) as u64)? })
    }

    /// Calls `visit` with the value. The slot is locked meanwhile, so `visit` must be brief.
    #[inline]
    pub fn with<R>(&self, handle: u64, visit: impl FnOnce(&mut T) -> R) -> Result<R> {
        self.with_position(handle, |value, _| visit(value))
    }

    /// As [`Self::with`], and also tells which handle of a lease this is.
    #[inline]
    pub(crate) fn with_position<R>(
        &self,
        handle: u64,
        visit: impl FnOnce(&mut T, usize) -> R,
    ) -> Result<R> {
        let mut slot = self.live_slot(handle)?;
        let position = (serial(handle) - slot.first) as usize;
        slot.value.as_mut().map(|value| visit(value, position)).ok_or_else(|| self.not_live())
    }

    /// Takes a value out. Its handle is never valid again.
    pub fn remove(&self, handle: u64) -> Result<T> {
        self.remove_if(handle, |_, _| true)?.ok_or_else(|| self.not_live())
    }

    /// Takes a value out if `is_done` says so, which gets what [`Self::with_position`] gives.
    pub(crate) fn remove_if(
        &self,
        handle: u64,
        is_done: impl FnOnce(&mut T, usize) -> bool,
    ) -> Result<Option<T>> {
        let _one_for_both_locks = Section::enter();
        let mut slot = self.live_slot(handle)?;
        let position = (serial(handle) - slot.first) as usize;
        if !is_done(slot.value.as_mut().ok_or_else(|| self.not_live())?, position) {
            return Ok(None);
        }
        let value = slot.value.take();
        drop(slot);
        self.vacancies.lock().freed.push(index(handle));
        Ok(value)
    }

    fn occupy(&self, value: T, count: u64) -> Result<u64> {
        let exhausted = || Error::exhausted("no handle is left");
        if count >> SERIAL_BITS != 0 {
            return Err(exhausted());
        }
        let _one_for_both_locks = Section::enter();
        loop {
            let index = self.vacancy().ok_or_else(exhausted)?;
            let (chunk, offset) = locate(index);
            let slots = self.chunks[chunk].get_or_init(|| {
                let vacant = |_| Lock::new(Slot { first: 0, end: 0, value: None });
                (0..FIRST_CHUNK << chunk).map(vacant).collect()
            });
            let mut slot = slots[offset].lock();
            let first = slot.end;
            let end = slot.end + count;
            // A slot that has used up its serial numbers is left vacant for good.
            if end >> SERIAL_BITS == 0 {
                *slot = Slot { first, end, value: Some(value) };
                let tag = (self.kind as u64) << (SERIAL_BITS + INDEX_BITS);
                return Ok(tag | first << INDEX_BITS | index as u64);
            }
        }
    }

    fn vacancy(&self) -> Option<usize> {
        let mut vacancies = self.vacancies.lock();
        vacancies.freed.pop().or_else(|| {
            let index = vacancies.never_used;
            vacancies.never_used += 1;
            (index >> INDEX_BITS == 0).then_some(index)
        })
    }

    #[inline]
    fn live_slot(&self, handle: u64) -> Result<Locked<'_, Slot<T>>> {
        let (chunk, offset) = locate(index(handle));
        self.chunks[chunk]
            .get()
            .filter(|_| handle >> (SERIAL_BITS + INDEX_BITS) == self.kind as u64)
            .map(|slots| slots[offset].lock())
            .filter(|slot| (slot.first..slot.end).contains(&serial(handle)))
            .ok_or_else(|| self.not_live())
    }

    #[cold]
    pub(crate) fn not_live(&self) -> Error {
        Error::invalid(format!("not a live {:?} handle of the caller's", self.kind))
    }
}

impl<T> Lease<T> {
    #[inline]
    pub(crate) fn handle(&self, position: usize) -> u64 {
        self.first + ((position as u64) << INDEX_BITS)
    }

    /// Which of its handles this is. It is past their count for any other handle.
    #[inline(always)]
    pub(crate) fn position(&self, handle: u64) -> u64 {
        handle.wrapping_sub(self.first).rotate_right(INDEX_BITS)
    }
}

impl<T> Drop for Lease<T> {
    fn drop(&mut self) {
        // Nothing else removes a leased value, so this can't fail.
        let _ = self.table.remove(self.first);
    }
}

fn index(handle: u64) -> usize {
    (handle & ((1 << INDEX_BITS) - 1)) as usize
}

fn serial(handle: u64) -> u64 {
    (handle >> INDEX_BITS) & ((1 << SERIAL_BITS) - 1)
}

/// The chunk that holds a slot, and the slot's place in it.
fn locate(index: usize) -> (usize, usize) {
    let chunk = (index / FIRST_CHUNK + 1).ilog2() as usize;
    (chunk, index + FIRST_CHUNK - (FIRST_CHUNK << chunk))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reused_slot_does_not_revive_its_old_handle() {
        let table = HandleTable::new(HandleKind::Data);
        let old = table.insert("old").unwrap();
        table.remove(old).unwrap();
        let new = table.insert("new").unwrap();
        assert_eq!(index(old), index(new));
        assert!(table.with(old, |_| ()).is_err() && table.remove(old).is_err());
        assert_eq!(table.with(new, |value| *value).unwrap(), "new");
    }

    #[test]
    fn values_keep_their_handles_as_the_table_grows() {
        let table = HandleTable::new(HandleKind::Data);
        let handles: Vec<u64> = (0..1000).map(|n| table.insert(n).unwrap()).collect();
        assert!(handles.iter().map(|&handle| table.remove(handle).unwrap()).eq(0..1000));
        assert!(table.with(u64::MAX, |_| ()).is_err());
    }

    #[test]
    fn a_slot_retires_before_its_serial_numbers_wrap() {
        static TABLE: HandleTable<()> = HandleTable::new(HandleKind::Symbol);
        let spent = TABLE.lease((), (1 << SERIAL_BITS) - 1).unwrap().handle(0);
        assert_ne!(index(TABLE.insert(()).unwrap()), index(spent));
    }
}
