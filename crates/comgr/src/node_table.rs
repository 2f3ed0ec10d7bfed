//! What a metadata handle stands for.
//!
//! A client walks a tree with three or four calls for each node, so taking the table's lock in each
//! would be most of its time. The outermost visit of a map on a thread therefore takes out a *loan*: one
//! entry of the table, with a run of handles. The first of them are the tree's nodes by their indexes,
//! which visits lend to their callbacks. The rest are for the children that callbacks ask for and must
//! destroy. That thread reaches both with no lock, and any other thread finds them through the table.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use gpuobj_object::{Node, NodeId};

use crate::Result;
use crate::document::{Document, MetadataKind, in_key_order};
use crate::handle::{HandleKind, HandleTable, Lease};

enum Entry {
    Owned(Arc<Document>, NodeId),
    /// It outlasts its visit until the children on its shelf are destroyed.
    Loan {
        shelf: Arc<Shelf>,
        is_lending: bool,
    },
}

static TABLE: HandleTable<Entry> = HandleTable::new(HandleKind::MetadataNode);

thread_local!(static LOAN: RefCell<Option<Loan>> = const { RefCell::new(None) });

/// The part of a loan that other threads see.
struct Shelf {
    document: Arc<Document>,
    /// Each holds a child's position among the loan's handles and its node's index, as two halves, or
    /// else zero. Only the loan's thread fills one, and any thread may empty it.
    children: [AtomicU64; 8],
}

impl Shelf {
    /// The position of the first handle that is a child's.
    #[inline(always)]
    fn first_child(&self) -> u64 {
        self.document.tree.node_count() as u64
    }

    #[inline(always)]
    fn place(&self, position: u64) -> &AtomicU64 {
        &self.children[position as usize % self.children.len()]
    }

    /// What is stored for the live child at a position.
    #[inline(always)]
    fn child(&self, position: u64) -> Option<u64> {
        let stored = self.place(position).load(Ordering::Acquire);
        (stored != 0 && stored >> u32::BITS == position).then_some(stored)
    }

    #[inline(always)]
    fn node(&self, position: u64, is_lending: bool) -> Option<Node<'_>> {
        let is_lent = is_lending && position < self.first_child();
        let index = if is_lent { position } else { self.child(position)? };
        self.document.tree.node_at(index as u32 as usize)
    }

    /// Whether there was a child to destroy. Of threads that race, one wins.
    fn destroy(&self, position: u64) -> bool {
        self.child(position).is_some_and(|stored| {
            let place = self.place(position);
            place.compare_exchange(stored, 0, Ordering::AcqRel, Ordering::Relaxed).is_ok()
        })
    }

    fn is_empty(&self) -> bool {
        self.children.iter().all(|child| child.load(Ordering::Acquire) == 0)
    }
}

struct Loan {
    shelf: Arc<Shelf>,
    /// Its entry is removed by whichever is last: the loan's end, or that of a child.
    lease: ManuallyDrop<Lease<Entry>>,
    next_child: Cell<u64>,
}

impl Loan {
    fn new(document: Arc<Document>) -> Result<Self> {
        let shelf = Arc::new(Shelf { document, children: Default::default() });
        let entry = Entry::Loan { shelf: Arc::clone(&shelf), is_lending: true };
        let lease = TABLE.lease(entry, 2 * shelf.document.tree.node_count())?;
        let next_child = Cell::new(shelf.first_child());
        Ok(Self { shelf, lease: ManuallyDrop::new(lease), next_child })
    }

    /// Calls `work` with this thread's loan, if it has one. It has none while it ends.
    #[inline(always)]
    fn with_current<R>(work: impl FnOnce(&Self) -> Option<R>) -> Option<R> {
        LOAN.try_with(
            #[inline(always)]
            |loan| work(loan.borrow().as_ref()?),
        )
        .ok()?
    }

    #[inline(always)]
    fn node(&self, handle: u64) -> Option<Node<'_>> {
        self.shelf.node(self.lease.position(handle), true)
    }

    /// A handle for a child, unless the shelf is full or the handles are used up.
    #[inline]
    fn shelve(&self, child: Node) -> Option<u64> {
        let shelf = &self.shelf;
        let unused = self.next_child.get()..2 * shelf.first_child();
        let is_free = |&position: &u64| shelf.place(position).load(Ordering::Acquire) == 0;
        let position = unused.take(shelf.children.len()).find(is_free)?;
        self.next_child.set(position + 1);
        let stored = position << u32::BITS | child.index() as u64;
        shelf.place(position).store(stored, Ordering::Release);
        Some(self.lease.handle(position as usize))
    }

    #[inline]
    fn visit(&self, map: NodeId, visit: &mut impl FnMut(u64, u64)) {
        let handle = |node: Node| self.lease.handle(node.index());
        if let Some(map) = self.shelf.document.tree.node(map) {
            in_key_order(map, |key, value| visit(handle(key), handle(value)));
        }
    }

    /// Visits a map with this as the thread's loan, unless an outer visit has that place.
    fn visit_as_current(self, map: NodeId, visit: &mut impl FnMut(u64, u64)) {
        if LOAN.try_with(|current| current.borrow().is_none()) != Ok(true) {
            return self.visit(map, visit);
        }
        LOAN.set(Some(self));
        LOAN.with_borrow(|loan| loan.iter().for_each(|loan| loan.visit(map, visit)));
        LOAN.take();
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // While it is lending nothing else removes the entry, so this can't fail.
        _ = TABLE.remove_if(self.lease.handle(0), |entry, _| {
            if let Entry::Loan { is_lending, .. } = entry {
                *is_lending = false;
            }
            self.shelf.is_empty()
        });
    }
}

/// A handle for a tree's root.
pub(crate) fn root(document: Arc<Document>) -> Result<u64> {
    let id = document.tree.root().id();
    TABLE.insert(Entry::Owned(document, id))
}

/// Calls `read` with a handle's node.
#[inline(always)]
pub(crate) fn with<R>(handle: u64, read: impl Fn(&Arc<Document>, Node) -> Result<R>) -> Result<R> {
    let on_loan = Loan::with_current(
        #[inline(always)]
        |loan| Some(read(&loan.shelf.document, loan.node(handle)?)),
    );
    on_loan.unwrap_or_else(|| with_locked(handle, read))
}

#[inline(never)]
fn with_locked<R>(handle: u64, read: impl Fn(&Arc<Document>, Node) -> Result<R>) -> Result<R> {
    TABLE.with_position(handle, |entry, position| {
        let (document, node) = match &*entry {
            Entry::Owned(document, id) => (document, document.tree.node(*id)),
            Entry::Loan { shelf, is_lending } => {
                (&shelf.document, shelf.node(position as u64, *is_lending))
            }
        };
        read(document, node.ok_or_else(|| TABLE.not_live())?)
    })?
}

/// A new handle for the child that `find` picks.
#[inline]
pub(crate) fn child(
    parent: u64,
    find: impl for<'a> Fn(&Document, Node<'a>) -> Result<Node<'a>>,
) -> Result<u64> {
    let shelved = Loan::with_current(|loan| {
        find(&loan.shelf.document, loan.node(parent)?).map(|child| loan.shelve(child)).transpose()
    });
    shelved.unwrap_or_else(|| {
        let entry = with_locked(parent, |document, node| {
            Ok(Entry::Owned(Arc::clone(document), find(document, node)?.id()))
        });
        TABLE.insert(entry?)
    })
}

/// Frees a handle, which must not be a lent one.
pub(crate) fn destroy(handle: u64) -> Result<()> {
    let on_shelf = |loan: &Loan| loan.shelf.destroy(loan.lease.position(handle)).then_some(());
    if Loan::with_current(on_shelf).is_some() {
        return Ok(());
    }
    let mut was_live = true;
    TABLE.remove_if(handle, |entry, position| match entry {
        Entry::Owned(..) => true,
        Entry::Loan { shelf, is_lending } => {
            was_live = shelf.destroy(position as u64);
            !*is_lending && shelf.is_empty()
        }
    })?;
    if was_live { Ok(()) } else { Err(TABLE.not_live()) }
}

/// Calls `visit` with lent handles for each key and value of a map.
pub(crate) fn visit_entries(map: u64, mut visit: impl FnMut(u64, u64)) -> Result<()> {
    let nested = Loan::with_current(|loan| {
        let map = MetadataKind::Map.require(loan.node(map)?);
        Some(map.map(|map| loan.visit(map.id(), &mut visit)))
    });
    nested.unwrap_or_else(|| {
        let (document, map) = with_locked(map, |document, node| {
            Ok((Arc::clone(document), MetadataKind::Map.require(node)?.id()))
        })?;
        Loan::new(document)?.visit_as_current(map, &mut visit);
        Ok(())
    })
}
