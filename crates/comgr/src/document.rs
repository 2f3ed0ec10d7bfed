//! A metadata tree as comgr shows it: maps in the order of their keys, and every scalar as a string.

use std::borrow::Cow;
use std::cmp::Ordering;

use gpuobj_object::{AmdObject, CodeObject, Metadata, Node, Value};

use crate::{Error, Result};

/// A note's owner and type.
type NoteType = (&'static [u8], u32);

const YAML_NOTE: NoteType = (b"AMD", 10);
const MSGPACK_NOTE: NoteType = (b"AMDGPU", 32);
const PAL_NOTES: [NoteType; 2] = [(b"AMD", 13), (b"AMDGPU", 13)];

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

impl MetadataKind {
    #[inline(always)]
    pub(crate) fn of(node: Node) -> Self {
        match node {
            _ if node.is_map() => Self::Map,
            _ if node.is_list() => Self::List,
            _ => Self::String,
        }
    }

    /// The node, which must be of this kind.
    #[inline]
    pub(crate) fn require(self, node: Node) -> Result<Node> {
        if Self::of(node) == self { Ok(node) } else { Err(self.mismatch()) }
    }

    #[cold]
    fn mismatch(self) -> Error {
        Error::invalid(format!("the metadata node is not a {self:?}"))
    }
}

pub(crate) struct Document {
    pub tree: Metadata,
    /// Whether it is code object V2's YAML, whose scalars comgr spells differently.
    is_yaml_note: bool,
}

impl Document {
    pub(crate) fn new(tree: Metadata) -> Self {
        Self { tree, is_yaml_note: false }
    }

    pub(crate) fn of_object(object: &AmdObject) -> Result<Self> {
        let notes = object.elf().notes().map_err(Error::failed)?;
        let find = |types: &[NoteType]| notes.iter().find(|n| types.contains(&(n.name, n.kind)));
        let tree = match (find(&[YAML_NOTE, MSGPACK_NOTE]), find(&PAL_NOTES)) {
            (Some(_), _) => object.metadata(),
            (None, Some(note)) => Metadata::from_msgpack(note.data),
            (None, None) => return Err(Error::failed("the code object has no metadata note")),
        };
        let tree = tree.map_err(Error::failed)?;
        MetadataKind::Map.require(tree.root())?;
        let is_yaml_note = find(&[MSGPACK_NOTE]).is_none() && find(&[YAML_NOTE]).is_some();
        Ok(Self { tree, is_yaml_note })
    }

    /// Calls `visit` with a scalar's text.
    #[inline(always)]
    pub(crate) fn spell<R>(&self, scalar: Node, visit: impl FnOnce(&[u8]) -> R) -> Result<R> {
        match (scalar.as_bytes(), scalar.as_u64()) {
            (Some(text), _) if !self.is_yaml_note => Ok(visit(text)),
            (_, Some(number)) => Ok(visit(itoa::Buffer::new().format(number).as_bytes())),
            _ => Ok(visit(self.spell_slowly(scalar)?.as_bytes())),
        }
    }

    #[inline(never)]
    fn spell_slowly<'a>(&self, scalar: Node<'a>) -> Result<Cow<'a, str>> {
        Ok(match MetadataKind::String.require(scalar)?.value() {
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

/// Calls `visit` with each key and value of a map, in the order of the keys.
#[inline]
pub(crate) fn in_key_order<'a>(map: Node<'a>, mut visit: impl FnMut(Node<'a>, Node<'a>)) {
    // LLVM writes them in that order.
    if map.entries().is_sorted_by(|a, b| compare_keys(a.0, b.0).is_le()) {
        return map.entries().for_each(|(key, value)| visit(key, value));
    }
    let mut entries: Vec<_> = map.entries().collect();
    entries.sort_by(|a, b| compare_keys(a.0, b.0));
    entries.into_iter().for_each(|(key, value)| visit(key, value));
}

/// The order of a map's keys: by type, and then by value.
#[inline(always)]
fn compare_keys(a: Node, b: Node) -> Ordering {
    let (Some(a), Some(b)) = (a.as_bytes(), b.as_bytes()) else {
        return compare_other_keys(a.value(), b.value());
    };
    // Most keys differ in their first four bytes, and one number compares faster than a string.
    match (a.first_chunk(), b.first_chunk()) {
        (Some(&a), Some(&b)) if a != b => u32::from_be_bytes(a).cmp(&u32::from_be_bytes(b)),
        _ => a.cmp(b),
    }
}

#[cold]
fn compare_other_keys(a: Value, b: Value) -> Ordering {
    let rank = |value| match value {
        Value::Signed(number) => (0, number.into()),
        Value::Unsigned(number) => (1, number.into()),
        Value::Null => (2, 0_i128),
        Value::Bool(value) => (3, value.into()),
        Value::Float(_) => (4, 0),
        _ => (5, 0),
    };
    match (a, b) {
        (Value::Float(a), Value::Float(b)) => a.total_cmp(&b),
        _ => rank(a).cmp(&rank(b)),
    }
}
