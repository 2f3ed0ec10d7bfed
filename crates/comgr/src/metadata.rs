//! Metadata trees as comgr shows them: maps in the order of their keys, and every scalar as a string.

use std::borrow::Cow;
use std::cell::RefCell;
use std::cmp::Ordering;
use std::fmt::Write;
use std::sync::Arc;

use gpuobj_object::{CodeObject, Metadata, Node, NodeId, Value};

use crate::contents::Contents;
use crate::handle::{HandleKind, HandleTable};
use crate::isa::IsaName;
use crate::{Data, Error, Result};

/// A note's owner and type.
type NoteType = (&'static [u8], u32);

const YAML_NOTE: NoteType = (b"AMD", 10);
const MSGPACK_NOTE: NoteType = (b"AMDGPU", 32);
const PAL_NOTES: [NoteType; 2] = [(b"AMD", 13), (b"AMDGPU", 13)];

/// The handle of a node in a metadata tree. It keeps the tree alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct MetadataNode(u64);

/// What a node is, with comgr's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
#[non_exhaustive]
pub enum MetadataKind {
    /// Any scalar.
    String = 1,
    /// Keys and values.
    Map = 2,
    /// Items.
    List = 3,
}

pub(crate) struct Document {
    tree: Metadata,
    /// Whether it is code object V2's YAML, whose scalars comgr spells differently.
    is_yaml_note: bool,
}

enum Entry {
    Owned(Arc<Document>, NodeId),
    /// A map's keys and values, in the file's order, while they are being visited.
    Lent(Arc<Document>, NodeId),
}

/// The key and the value that a callback has been given.
struct Visit {
    document: Arc<Document>,
    nodes: [(MetadataNode, NodeId); 2],
}

thread_local! {
    /// The innermost visit on this thread. Its nodes can't go away meanwhile, so they are read without
    /// the table's lock, which would take half the time of a walk.
    static VISIT: RefCell<Option<Visit>> = const { RefCell::new(None) };
}

static TABLE: HandleTable<Entry> = HandleTable::new(HandleKind::MetadataNode);

impl Data {
    /// The root of a code object's metadata.
    pub fn metadata(self) -> Result<MetadataNode> {
        let contents = self.object()?.contents()?;
        let read = || Document::read(&contents).map(Arc::new).map_err(Error::into_invalid);
        MetadataNode::root(Arc::clone(contents.metadata.get_or_read(read)?))
    }
}

impl Document {
    fn read(contents: &Contents) -> Result<Self> {
        let object = contents.code_object()?;
        let notes = object.elf().notes().map_err(Error::failed)?;
        let find = |types: &[NoteType]| notes.iter().find(|n| types.contains(&(n.name, n.kind)));
        let tree = match (find(&[YAML_NOTE, MSGPACK_NOTE]), find(&PAL_NOTES)) {
            (Some(_), _) => object.metadata(),
            (None, Some(note)) => Metadata::from_msgpack(note.data),
            (None, None) => return Err(Error::failed("the code object has no metadata note")),
        };
        let tree = tree.map_err(Error::failed)?;
        expect(tree.root(), MetadataKind::Map)?;
        Ok(Self {
            tree,
            is_yaml_note: find(&[MSGPACK_NOTE]).is_none() && find(&[YAML_NOTE]).is_some(),
        })
    }

    /// Calls `visit` with a scalar's text.
    #[inline(always)]
    fn spell<R>(&self, scalar: Node, visit: impl FnOnce(&str) -> R) -> Result<R> {
        match scalar.value() {
            Value::String(text) if !self.is_yaml_note => Ok(visit(text)),
            Value::Unsigned(number) => Ok(visit(itoa::Buffer::new().format(number))),
            _ => Ok(visit(&self.spell_slowly(scalar)?)),
        }
    }

    #[inline(never)]
    fn spell_slowly<'a>(&self, scalar: Node<'a>) -> Result<Cow<'a, str>> {
        Ok(match expect(scalar, MetadataKind::String)?.value() {
            Value::String(text) => as_llvm_reads_yaml(text).into(),
            Value::Bool(value) if !self.is_yaml_note => if value { "1" } else { "0" }.into(),
            Value::Float(number) => scientific(number).into(),
            _ => scalar.to_text(),
        })
    }
}

/// LLVM guesses a YAML scalar's type even when it is quoted, so an argument named `n` is `false`.
fn as_llvm_reads_yaml(text: &str) -> &str {
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "True" | "TRUE" => "true",
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "False" | "FALSE" => "false",
        "" => "0.000000e+00",
        _ => text,
    }
}

/// As C's `%e`.
fn scientific(number: f64) -> String {
    let text = format!("{number:.6e}");
    match text
        .split_once('e')
        .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)))
    {
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => text.to_lowercase(),
    }
}

/// The order of a map's keys: by type, and then by value.
#[inline]
fn compare_keys(a: Node, b: Node) -> Ordering {
    let rank = |node: Node| match node.value() {
        Value::Signed(number) => (0, number.into()),
        Value::Unsigned(number) => (1, number.into()),
        Value::Null => (2, 0_i128),
        Value::Bool(value) => (3, value.into()),
        Value::Float(_) => (4, 0),
        _ => (5, 0),
    };
    match (a.value(), b.value()) {
        (Value::String(a), Value::String(b)) => a.cmp(b),
        (Value::Float(a), Value::Float(b)) => a.total_cmp(&b),
        _ => rank(a).cmp(&rank(b)),
    }
}

/// The indexes of a map's entries in the order of their keys, or none if they are in that order, as
/// LLVM writes them.
fn reordering(map: Node) -> Vec<usize> {
    let keys = || map.entries().map(|(key, _)| key);
    if keys().is_sorted_by(|&a, &b| compare_keys(a, b).is_le()) {
        return Vec::new();
    }
    let mut keys: Vec<_> = keys().enumerate().collect();
    keys.sort_by(|a, b| compare_keys(a.1, b.1));
    keys.into_iter().map(|(index, _)| index).collect()
}

#[inline]
fn kind_of(node: Node) -> MetadataKind {
    match node.value() {
        Value::Map => MetadataKind::Map,
        Value::List => MetadataKind::List,
        _ => MetadataKind::String,
    }
}

#[inline]
fn expect(node: Node, kind: MetadataKind) -> Result<Node> {
    if kind_of(node) != kind {
        return Err(Error::invalid(format!("the metadata node is not a {kind:?}")));
    }
    Ok(node)
}

impl MetadataNode {
    /// The limits that comgr states for an ISA.
    pub fn of_isa(name: &[u8]) -> Result<Self> {
        let isa = IsaName::parse(name)?;
        let features: Vec<_> = isa.features().map(|(name, on)| format!("{name}: '{on}'")).collect();
        let mut yaml = format!("Features: {{{}}}\n", features.join(", "));
        for (key, value) in isa.properties() {
            writeln!(yaml, "{key}: '{value}'").map_err(Error::failed)?;
        }
        let tree = Metadata::from_yaml(&yaml).map_err(Error::failed)?;
        Self::root(Arc::new(Document { tree, is_yaml_note: false }))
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
        let visited = VISIT.try_with(
            #[inline(always)]
            |visit| {
                let visit = visit.borrow();
                let Visit { document, nodes } = visit.as_ref()?;
                let &(_, id) = nodes.iter().find(|&&(handle, _)| handle == self)?;
                Some(read(document, document.tree.node(id)?))
            },
        );
        if let Ok(Some(answer)) = visited { answer } else { self.with_locked(read) }
    }

    #[inline(never)]
    fn with_locked<R>(self, read: impl Fn(&Arc<Document>, Node) -> Result<R>) -> Result<R> {
        TABLE.with_position(self.0, |entry, position| {
            let (Entry::Owned(document, id) | Entry::Lent(document, id)) = &*entry;
            let mut node = document.tree.node(*id);
            if matches!(entry, Entry::Lent(..)) {
                let pair = node.and_then(|map| map.entry(position / 2));
                node = pair.map(|(key, value)| [key, value][position % 2]);
            }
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
        self.with(|_, node| Ok(kind_of(node)))
    }

    /// Calls `visit` with a scalar's text. `visit` must not use any metadata node.
    #[inline]
    pub fn with_text<R>(self, visit: impl Fn(&[u8]) -> R) -> Result<R> {
        self.with(
            #[inline(always)]
            |document, node| document.spell(node, |text| visit(text.as_bytes())),
        )
    }

    /// The number of a map's entries.
    pub fn map_size(self) -> Result<usize> {
        self.with(|_, node| Ok(expect(node, MetadataKind::Map)?.entries().len()))
    }

    /// Calls `visit` with each key and value of a map. Those handles last until this returns.
    pub fn for_each_entry(self, mut visit: impl FnMut(Self, Self)) -> Result<()> {
        let (document, id) = self.with(|document, node| {
            Ok((Arc::clone(document), expect(node, MetadataKind::Map)?.id()))
        })?;
        let map = document.tree.node(id).ok_or_else(|| TABLE.not_live())?;
        let (order, count) = (reordering(map), map.entries().len());
        let lease = TABLE.lease(Entry::Lent(Arc::clone(&document), id), 2 * count)?;
        let nodes = [(self, id); 2];
        // `VISIT` is gone while a thread ends, and then the table answers.
        let outer = VISIT.try_with(|current| {
            current.replace(Some(Visit { document: Arc::clone(&document), nodes }))
        });
        for index in (0..count).map(|turn| order.get(turn).copied().unwrap_or(turn)) {
            let Some((key, value)) = map.entry(index) else { break };
            let handles = [0, 1].map(|half| Self(lease.handle(2 * index + half)));
            let _ = VISIT.try_with(|current| {
                if let Some(current) = &mut *current.borrow_mut() {
                    current.nodes = [(handles[0], key.id()), (handles[1], value.id())];
                }
            });
            visit(handles[0], handles[1]);
        }
        let _ = outer.map(|outer| VISIT.set(outer));
        Ok(())
    }

    /// A map's value for the key that is spelled so.
    pub fn lookup(self, key: &[u8]) -> Result<Self> {
        self.child(|document, node| {
            let mut entries = expect(node, MetadataKind::Map)?.entries();
            let entry = entries.find(|&(name, _)| {
                document.spell(name, |name| name.as_bytes() == key).unwrap_or(false)
            });
            let missing = || Error::failed(format_args!("no key {}", key.escape_ascii()));
            entry.map(|(_, value)| value.id()).ok_or_else(missing)
        })
    }

    /// The number of a list's items.
    pub fn list_size(self) -> Result<usize> {
        self.with(|_, node| Ok(expect(node, MetadataKind::List)?.items().len()))
    }

    /// One of a list's items.
    pub fn item(self, index: usize) -> Result<Self> {
        self.child(|_, node| {
            let item = expect(node, MetadataKind::List)?.item(index);
            item.map(Node::id).ok_or_else(|| Error::invalid("the list has no item at that index"))
        })
    }
}
