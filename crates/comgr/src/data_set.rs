//! Data sets: the inputs and results of actions.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use crate::data::DataObject;
use crate::handle::{HandleKind, HandleTable};
use crate::{Data, DataKind, Error, Result};

/// The handle of a set of data objects, which keeps them in the order that they were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct DataSet(u64);

#[derive(Default)]
struct Members {
    in_order: Vec<Arc<DataObject>>,
    /// Positions in `in_order`, by the kind's number.
    by_kind: BTreeMap<u32, Vec<usize>>,
    handles: HashSet<Data>,
}

static TABLE: HandleTable<Members> = HandleTable::new(HandleKind::DataSet);

impl Members {
    fn add(&mut self, object: Arc<DataObject>) {
        if self.handles.insert(object.handle) {
            self.by_kind.entry(object.kind.number()).or_default().push(self.in_order.len());
            self.in_order.push(object);
        }
    }

    fn positions(&self, kind: DataKind) -> &[usize] {
        self.by_kind.get(&kind.number()).map_or(&[], Vec::as_slice)
    }
}

impl DataSet {
    /// Makes an empty set.
    pub fn create() -> Result<Self> {
        TABLE.insert(Members::default()).map(Self)
    }

    /// Destroys the set, and with it each member that nothing else holds.
    pub fn destroy(self) -> Result<()> {
        TABLE.remove(self.0).map(drop)
    }

    /// Adds an object that has a name, unless it is a member already.
    pub fn insert(self, data: Data) -> Result<()> {
        let object = data.object()?;
        if object.name().is_none() {
            return Err(Error::invalid("a data object needs a name to join a set"));
        }
        self.extend([object])
    }

    /// Takes out all members of a kind.
    pub fn remove(self, kind: DataKind) -> Result<()> {
        TABLE.with(self.0, |members| {
            let old = std::mem::take(members).in_order;
            old.into_iter().filter(|object| object.kind != kind).for_each(|kept| members.add(kept));
        })
    }

    /// The number of members of a kind.
    pub fn count(self, kind: DataKind) -> Result<usize> {
        TABLE.with(self.0, |members| members.positions(kind).len())
    }

    /// A reference to one of the members of a kind, which the caller must release.
    pub fn get(self, kind: DataKind, index: usize) -> Result<Data> {
        let member = TABLE.with(self.0, |members| {
            members.positions(kind).get(index).map(|&at| Arc::clone(&members.in_order[at]))
        })?;
        member.ok_or_else(|| Error::invalid("the set has no member at that index"))?.share()
    }

    pub(crate) fn members(self) -> Result<Vec<Arc<DataObject>>> {
        TABLE.with(self.0, |members| members.in_order.clone())
    }

    pub(crate) fn extend(self, objects: impl IntoIterator<Item = Arc<DataObject>>) -> Result<()> {
        TABLE.with(self.0, |members| objects.into_iter().for_each(|object| members.add(object)))
    }
}
