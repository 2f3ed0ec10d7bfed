//! Handles to the nodes of metadata trees.

use std::cell::RefCell;
use std::sync::Arc;

use gpuobj_object::{Node, NodeId};

use crate::document::{Document, MetadataKind, in_key_order};
use crate::handle::{HandleKind, HandleTable, Lease};
use crate::isa::IsaName;
use crate::{Data, Error, Result, Version};

/// The handle of a node in a metadata tree. It keeps the tree alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct MetadataNode(u64);

enum Entry {
    Owned(Arc<Document>, NodeId),
    /// Every node of a tree, by its index, while a map is being visited.
    Lent(Arc<Document>),
}

static TABLE: HandleTable<Entry> = HandleTable::new(HandleKind::MetadataNode);

/// The handles that a visit lends to its callback, and to all visits of that tree from inside it.
struct Loan {
    document: Arc<Document>,
    lease: Lease<Entry>,
}

thread_local! {
    /// The loan of the outermost visit on this thread. Its nodes can't go away meanwhile, so they are
    /// read without the table's lock, which would take most of the time of a walk.
    static LOAN: RefCell<Option<Loan>> = const { RefCell::new(None) };
}

impl Loan {
    fn new(document: Arc<Document>) -> Result<Self> {
        let lease = TABLE.lease(Entry::Lent(Arc::clone(&document)), document.tree.node_count())?;
        Ok(Self { document, lease })
    }

    /// Calls `work` with this thread's loan. There is none while the thread ends.
    #[inline(always)]
    fn with_current<R>(work: impl FnOnce(&Self) -> Option<R>) -> Option<R> {
        LOAN.try_with(
            #[inline(always)]
            |loan| work(loan.borrow().as_ref()?),
        )
        .ok()?
    }

    #[inline(always)]
    fn node(&self, handle: MetadataNode) -> Option<Node<'_>> {
        self.document.tree.node_at(self.lease.position(handle.0).try_into().ok()?)
    }

    #[inline]
    fn visit(&self, map: NodeId, visit: &mut impl FnMut(MetadataNode, MetadataNode)) {
        let handle = |node: Node| MetadataNode(self.lease.handle(node.index()));
        if let Some(map) = self.document.tree.node(map) {
            in_key_order(map, |key, value| visit(handle(key), handle(value)));
        }
    }

    /// Visits a map with this as the thread's loan, unless an outer visit of another tree has that place.
    fn visit_as_current(self, map: NodeId, visit: &mut impl FnMut(MetadataNode, MetadataNode)) {
        if LOAN.try_with(|current| current.borrow().is_none()) != Ok(true) {
            return self.visit(map, visit);
        }
        LOAN.set(Some(self));
        LOAN.with_borrow(|loan| loan.iter().for_each(|loan| loan.visit(map, visit)));
        LOAN.take();
    }
}

impl Data {
    /// The root of a code object's metadata.
    pub fn metadata(self) -> Result<MetadataNode> {
        MetadataNode::root(Arc::clone(self.object()?.contents()?.metadata()?))
    }
}

impl MetadataNode {
    /// The limits that comgr states for an ISA.
    pub fn of_isa(name: &[u8], version: Version) -> Result<Self> {
        let tree = IsaName::parse(name, version)?.metadata(version)?;
        Self::root(Arc::new(Document::new(tree)))
    }

    fn root(document: Arc<Document>) -> Result<Self> {
        let id = document.tree.root().id();
        TABLE.insert(Entry::Owned(document, id)).map(Self)
    }

    /// Frees the handle. The zero handle is accepted, and a lent one is not.
    pub fn destroy(self) -> Result<()> {
        if self.0 == 0 {
            return Ok(());
        }
        TABLE.remove_if(self.0, |entry| matches!(entry, Entry::Owned(..))).map(drop)
    }

    #[inline(always)]
    fn with<R>(self, read: impl Fn(&Arc<Document>, Node) -> Result<R>) -> Result<R> {
        let lent = Loan::with_current(
            #[inline(always)]
            |loan| Some(read(&loan.document, loan.node(self)?)),
        );
        lent.unwrap_or_else(|| self.with_locked(read))
    }

    #[inline(never)]
    fn with_locked<R>(self, read: impl Fn(&Arc<Document>, Node) -> Result<R>) -> Result<R> {
        TABLE.with_position(self.0, |entry, position| {
            let (document, node) = match &*entry {
                Entry::Owned(document, id) => (document, document.tree.node(*id)),
                Entry::Lent(document) => (document, document.tree.node_at(position)),
            };
            read(document, node.ok_or_else(|| TABLE.not_live())?)
        })?
    }

    /// A new handle for the child that `find` picks.
    fn child(self, find: impl Fn(&Document, Node) -> Result<NodeId>) -> Result<Self> {
        let entry = self
            .with(|document, node| Ok(Entry::Owned(Arc::clone(document), find(document, node)?)));
        TABLE.insert(entry?).map(Self)
    }

    /// What the node is.
    #[inline]
    pub fn kind(self) -> Result<MetadataKind> {
        self.with(|_, node| Ok(MetadataKind::of(node)))
    }

    /// Calls `visit` with a scalar's text. `visit` must not use any metadata node.
    #[inline]
    pub fn with_text<R>(self, visit: impl Fn(&[u8]) -> R) -> Result<R> {
        self.with(
            #[inline(always)]
            |document, node| document.spell(node, &visit),
        )
    }

    /// The number of a map's entries.
    pub fn map_size(self) -> Result<usize> {
        self.with(|_, node| Ok(MetadataKind::Map.require(node)?.entries().len()))
    }

    /// Calls `visit` with each key and value of a map. Those handles last until this returns.
    pub fn for_each_entry(self, mut visit: impl FnMut(Self, Self)) -> Result<()> {
        let (document, map) = self.with(|document, node| {
            Ok((Arc::clone(document), MetadataKind::Map.require(node)?.id()))
        })?;
        let nested = Loan::with_current(|loan| {
            Arc::ptr_eq(&loan.document, &document).then(|| loan.visit(map, &mut visit))
        });
        if nested.is_none() {
            Loan::new(document)?.visit_as_current(map, &mut visit);
        }
        Ok(())
    }

    /// A map's value for the key that is spelled so.
    pub fn lookup(self, key: &[u8]) -> Result<Self> {
        self.child(|document, node| {
            let mut entries = MetadataKind::Map.require(node)?.entries();
            let entry = entries
                .find(|&(name, _)| document.spell(name, |name| name == key).unwrap_or(false));
            let missing = || Error::failed(format_args!("no key {}", key.escape_ascii()));
            entry.map(|(_, value)| value.id()).ok_or_else(missing)
        })
    }

    /// The number of a list's items.
    pub fn list_size(self) -> Result<usize> {
        self.with(|_, node| Ok(MetadataKind::List.require(node)?.items().len()))
    }

    /// One of a list's items.
    pub fn item(self, index: usize) -> Result<Self> {
        self.child(|_, node| {
            let item = MetadataKind::List.require(node)?.item(index);
            item.map(Node::id).ok_or_else(|| Error::invalid("the list has no item at that index"))
        })
    }
}
