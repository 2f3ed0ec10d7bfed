//! Metadata as one tree, whether it was MessagePack or YAML.

mod edit;
pub(crate) mod msgpack;
mod print;
mod yaml;

use std::borrow::Cow;
use std::ops::Range;

use crate::{Error, ErrorKind, Result, limits};

/// A tree of maps, lists and scalars, in file order. It displays as a YAML document, and
/// serializes with serde.
///
/// ```
/// let metadata = gpuobj_object::Metadata::from_yaml("version: [1, 2]")?;
/// let minor = metadata.root().get("version").and_then(|list| list.item(1));
/// assert_eq!(minor.and_then(|node| node.as_u64()), Some(2));
/// # Ok::<(), gpuobj_object::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Metadata {
    /// The root is the first. A list's items lie side by side, as do a map's keys and values.
    slots: Vec<Slot>,
    /// All the strings.
    text: String,
}

#[derive(Clone, Copy, Debug)]
enum Slot {
    Null,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    String(Span),
    List(Span),
    Map(Span),
}

/// A range of the slots or of the text.
#[derive(Clone, Copy, Debug, Default)]
struct Span(u32, u32);

impl Span {
    fn new(range: Range<usize>) -> Result<Self> {
        let end = u32::try_from(range.end)
            .map_err(|_| Error::new(ErrorKind::Limit, "metadata is over the limit of 4 GiB"))?;
        Ok(Self(range.start as u32, end))
    }

    #[inline]
    fn range(self) -> Range<usize> {
        self.0 as usize..self.1 as usize
    }
}

fn too_deep() -> Error {
    let cause = format!("metadata nests past the limit of {}", limits::METADATA_DEPTH);
    Error::new(ErrorKind::Limit, cause)
}

/// A node's place in its tree, for holding on to it without a borrow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(u32);

/// A map, a list or a scalar in a [`Metadata`] tree.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Metadata,
    id: NodeId,
}

/// A node's type, with a scalar's value.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// Nothing.
    Null,
    /// True or false.
    Bool(bool),
    /// An integer from 0 up.
    Unsigned(u64),
    /// An integer below 0.
    Signed(i64),
    /// A floating-point number.
    Float(f64),
    /// Text.
    String(&'a str),
    /// See [`Node::items`].
    List,
    /// See [`Node::entries`].
    Map,
}

impl Default for Metadata {
    /// An empty map.
    fn default() -> Self {
        Self { slots: vec![Slot::Map(Span::default())], text: String::new() }
    }
}

impl Metadata {
    /// The top of the tree.
    pub fn root(&self) -> Node<'_> {
        Node { tree: self, id: NodeId(0) }
    }

    /// The node that an id from this tree stands for.
    #[inline]
    pub fn node(&self, id: NodeId) -> Option<Node<'_>> {
        ((id.0 as usize) < self.slots.len()).then_some(Node { tree: self, id })
    }

    /// The number of its nodes. Each has an [index](Node::index) below it.
    #[doc(hidden)]
    #[inline]
    pub fn node_count(&self) -> usize {
        self.slots.len()
    }

    /// The node with this index.
    #[doc(hidden)]
    #[inline]
    pub fn node_at(&self, index: usize) -> Option<Node<'_>> {
        (index < self.slots.len()).then_some(Node { tree: self, id: NodeId(index as u32) })
    }

    fn push_text(&mut self, text: &str) -> Result<Slot> {
        self.text.push_str(text);
        Span::new(self.text.len() - text.len()..self.text.len()).map(Slot::String)
    }

    fn push_slots(
        &mut self,
        slots: impl IntoIterator<Item = Slot, IntoIter: ExactSizeIterator>,
    ) -> Result<Span> {
        let (start, slots) = (self.slots.len(), slots.into_iter());
        limits::METADATA_NODES.check(start + slots.len())?;
        self.slots.extend(slots);
        Span::new(start..self.slots.len())
    }
}

impl<'a> Node<'a> {
    #[inline]
    fn slot(self) -> Slot {
        self.tree.slots[self.id.0 as usize]
    }

    #[inline]
    fn at(self, index: u32) -> Self {
        Self { tree: self.tree, id: NodeId(index) }
    }

    fn nodes(self, span: Span) -> impl ExactSizeIterator<Item = Self> + Clone {
        (span.0..span.1).map(move |index| self.at(index))
    }

    /// Its place in the tree.
    #[inline]
    pub fn id(self) -> NodeId {
        self.id
    }

    /// Its place in the tree, as a small number.
    #[doc(hidden)]
    #[inline]
    pub fn index(self) -> usize {
        self.id.0 as usize
    }

    /// Whether it is a map.
    #[doc(hidden)]
    #[inline]
    pub fn is_map(self) -> bool {
        matches!(self.slot(), Slot::Map(_))
    }

    /// Whether it is a list.
    #[doc(hidden)]
    #[inline]
    pub fn is_list(self) -> bool {
        matches!(self.slot(), Slot::List(_))
    }

    /// As [`Node::as_str`], but without looking at the text.
    #[doc(hidden)]
    #[inline]
    pub fn as_bytes(self) -> Option<&'a [u8]> {
        let Slot::String(span) = self.slot() else { return None };
        self.tree.text.as_bytes().get(span.range())
    }

    /// Its type, with a scalar's value.
    #[inline(always)]
    pub fn value(self) -> Value<'a> {
        match self.slot() {
            Slot::Null => Value::Null,
            Slot::Bool(value) => Value::Bool(value),
            Slot::Unsigned(value) => Value::Unsigned(value),
            Slot::Signed(value) => Value::Signed(value),
            Slot::Float(value) => Value::Float(value),
            Slot::String(span) => Value::String(&self.tree.text[span.range()]),
            Slot::List(_) => Value::List,
            Slot::Map(_) => Value::Map,
        }
    }

    /// A list's items. Other nodes have none.
    #[inline]
    pub fn items(self) -> impl ExactSizeIterator<Item = Self> + Clone {
        self.nodes(if let Slot::List(span) = self.slot() { span } else { Span::default() })
    }

    /// One of a list's items, in constant time.
    #[inline]
    pub fn item(self, index: usize) -> Option<Self> {
        let Slot::List(span) = self.slot() else { return None };
        span.range().nth(index).map(|index| self.at(index as u32))
    }

    /// A map's keys and values. Other nodes have none.
    #[inline]
    pub fn entries(self) -> impl ExactSizeIterator<Item = (Self, Self)> + Clone {
        let span = if let Slot::Map(span) = self.slot() { span } else { Span::default() };
        let keys = (0..(span.1 - span.0) / 2).map(move |entry| span.0 + 2 * entry);
        keys.map(move |key| (self.at(key), self.at(key + 1)))
    }

    /// One of a map's entries, in constant time.
    #[inline]
    pub fn entry(self, index: usize) -> Option<(Self, Self)> {
        let Slot::Map(span) = self.slot() else { return None };
        let key = span.range().nth(index.checked_mul(2)?)? as u32;
        Some((self.at(key), self.at(key + 1)))
    }

    /// A map's value for a key.
    pub fn get(self, key: &str) -> Option<Self> {
        self.entries().find(|(name, _)| name.as_str() == Some(key)).map(|(_, value)| value)
    }

    /// The text, if it is a string.
    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        if let Value::String(text) = self.value() { Some(text) } else { None }
    }

    /// The number, if it is an integer from 0 up.
    #[inline]
    pub fn as_u64(self) -> Option<u64> {
        if let Slot::Unsigned(number) = self.slot() { Some(number) } else { None }
    }

    /// The truth value, if it is one.
    pub fn as_bool(self) -> Option<bool> {
        if let Slot::Bool(value) = self.slot() { Some(value) } else { None }
    }

    /// Any scalar as text, without quotes. It is empty for null, lists and maps.
    pub fn to_text(self) -> Cow<'a, str> {
        match self.value() {
            Value::String(text) => text.into(),
            Value::Bool(value) => value.to_string().into(),
            Value::Unsigned(number) => number.to_string().into(),
            Value::Signed(number) => number.to_string().into(),
            Value::Float(number) => format!("{number:?}").into(),
            Value::Null | Value::List | Value::Map => "".into(),
        }
    }
}

impl std::fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.value() {
            Value::List => f.debug_list().entries(self.items()).finish(),
            Value::Map => f.debug_map().entries(self.entries()).finish(),
            scalar => scalar.fmt(f),
        }
    }
}
