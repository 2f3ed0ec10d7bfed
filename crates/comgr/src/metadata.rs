//! The nodes of metadata trees.

use std::sync::Arc;

use crate::document::{Document, MetadataKind};
use crate::isa::IsaName;
use crate::{Data, Error, Result, Version, node_table};

/// The handle of a node in a metadata tree. It keeps the tree alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct MetadataNode(u64);

impl Data {
    /// The root of a code object's metadata.
    pub fn metadata(self) -> Result<MetadataNode> {
        let document = Arc::clone(self.object()?.contents()?.metadata()?);
        node_table::root(document).map(MetadataNode)
    }
}

impl MetadataNode {
    /// The limits that comgr states for an ISA.
    pub fn of_isa(name: &[u8], version: Version) -> Result<Self> {
        let tree = IsaName::parse(name, version)?.metadata(version)?;
        node_table::root(Arc::new(Document::new(tree))).map(Self)
    }

    /// Frees the handle. The zero handle is accepted, and a lent one is not.
    pub fn destroy(self) -> Result<()> {
        if self.0 == 0 { Ok(()) } else { node_table::destroy(self.0) }
    }

    /// What the node is.
    #[inline]
    pub fn kind(self) -> Result<MetadataKind> {
        node_table::with(self.0, |_, node| Ok(MetadataKind::of(node)))
    }

    /// Calls `visit` with a scalar's text. `visit` must not use any metadata node.
    #[inline]
    pub fn with_text<R>(self, visit: impl Fn(&[u8]) -> R) -> Result<R> {
        node_table::with(
            self.0,
            #[inline(always)]
            |document, node| document.spell(node, &visit),
        )
    }

    /// The number of a map's entries.
    pub fn map_size(self) -> Result<usize> {
        node_table::with(self.0, |_, node| Ok(MetadataKind::Map.require(node)?.entries().len()))
    }

    /// Calls `visit` with each key and value of a map. Those handles last at least until this returns.
    pub fn for_each_entry(self, mut visit: impl FnMut(Self, Self)) -> Result<()> {
        node_table::visit_entries(self.0, |key, value| visit(Self(key), Self(value)))
    }

    /// A map's value for the key that is spelled so.
    pub fn lookup(self, key: &[u8]) -> Result<Self> {
        let value = node_table::child(self.0, |document, node| {
            let mut entries = MetadataKind::Map.require(node)?.entries();
            let entry = entries
                .find(|&(name, _)| document.spell(name, |name| name == key).unwrap_or(false));
            let missing = || Error::failed(format_args!("no key {}", key.escape_ascii()));
            entry.map(|(_, value)| value).ok_or_else(missing)
        });
        value.map(Self)
    }

    /// The number of a list's items.
    pub fn list_size(self) -> Result<usize> {
        node_table::with(self.0, |_, node| Ok(MetadataKind::List.require(node)?.items().len()))
    }

    /// One of a list's items.
    pub fn item(self, index: usize) -> Result<Self> {
        let item = node_table::child(self.0, |_, node| {
            let item = MetadataKind::List.require(node)?.item(index);
            item.ok_or_else(|| Error::invalid("the list has no item at that index"))
        });
        item.map(Self)
    }
}
