//! Merging, narrowing and adding to metadata.

use std::collections::HashMap;

use super::{Metadata, Node, Slot, Span, Value};
use crate::{Descriptor, Error, ErrorKind, Field, Result};

/// The key of a kernel's name: from V3 on, in V2, and in Intel's `.ze_info`.
const NAME_KEYS: [&str; 3] = [".name", "Name", "name"];

impl Metadata {
    /// Joins the notes of a linked object, whose roots are maps. Under one key, the lists that
    /// `is_joined` names are put end to end, and of other values the first counts.
    pub(crate) fn merge(mut trees: Vec<Self>, is_joined: impl Fn(&str) -> bool) -> Result<Self> {
        if trees.len() <= 1 {
            return Ok(trees.pop().unwrap_or_default());
        }
        let mut merged = Self::default();
        let mut positions = HashMap::new();
        let mut entries: Vec<(Slot, Slot, Vec<Slot>)> = Vec::new();
        for tree in &trees {
            if tree.root().value() != Value::Map {
                return Err(Error::new(ErrorKind::Damaged, "a metadata note is not a map"));
            }
            for (key, value) in tree.root().entries() {
                let (name, key, value) = (key.to_text(), merged.copy(key)?, merged.copy(value)?);
                let position = *positions.entry(name.clone()).or_insert(entries.len());
                if position == entries.len() {
                    entries.push((key, value, Vec::new()));
                }
                if let (Slot::List(items), true) = (value, is_joined(&name)) {
                    entries[position].2.extend(&merged.slots[items.range()]);
                }
            }
        }
        let mut root = Vec::new();
        for (key, first, items) in entries {
            let value =
                if items.is_empty() { first } else { Slot::List(merged.push_slots(items)?) };
            root.extend([key, value]);
        }
        merged.slots[0] = Slot::Map(merged.push_slots(root)?);
        Ok(merged)
    }

    /// Copies in a node of another tree.
    fn copy(&mut self, node: Node<'_>) -> Result<Slot> {
        let mut copy_all = |span: Span| {
            let children: Result<Vec<_>> = node.nodes(span).map(|child| self.copy(child)).collect();
            self.push_slots(children?)
        };
        match node.slot() {
            Slot::List(span) => copy_all(span).map(Slot::List),
            Slot::Map(span) => copy_all(span).map(Slot::Map),
            Slot::String(span) => self.push_text(&node.tree.text[span.range()]),
            scalar => Ok(scalar),
        }
    }

    /// Drops from the root's lists the kernels whose names are not wanted.
    #[doc(hidden)]
    pub fn retain_kernels(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        let is_kept = |item: &Node<'_>| {
            let name = NAME_KEYS.iter().find_map(|key| item.get(key));
            name.is_none_or(|name| is_wanted(&name.to_text()))
        };
        let kept =
            |list: Node<'_>| (list.id(), list.items().filter(is_kept).map(Node::slot).collect());
        let values = self.root().entries().map(|(_, value)| value);
        let lists: Vec<(_, Vec<_>)> =
            values.filter(|v| v.value() == Value::List).map(kept).collect();
        for (id, items) in lists {
            self.slots[id.0 as usize] = Slot::List(self.push_slots(items)?);
        }
        Ok(())
    }

    /// Adds kernels' names and decoded descriptors to the root, under `descriptors`.
    #[doc(hidden)]
    pub fn add_descriptors(&mut self, descriptors: &[(&str, Descriptor<'_>)]) -> Result<()> {
        let Slot::Map(root) = self.slots[0] else {
            return Err(Error::new(ErrorKind::Damaged, "the metadata is not a map"));
        };
        let mut list = Vec::new();
        for (name, descriptor) in descriptors {
            let address = format!("{:#x}", descriptor.address());
            let head = ["name", name, "type", descriptor.type_name(), "address", &address];
            let mut map =
                head.iter().map(|text| self.push_text(text)).collect::<Result<Vec<_>>>()?;
            let fields: Vec<_> = descriptor.fields().collect();
            for run in fields.chunk_by(|a, b| a.group == b.group) {
                let slots = self.push_fields(run)?;
                match run[0].group {
                    Some(group) => {
                        map.extend([self.push_text(group)?, Slot::Map(self.push_slots(slots)?)])
                    }
                    None => map.extend(slots),
                }
            }
            list.push(Slot::Map(self.push_slots(map)?));
        }
        let mut root = self.slots[root.range()].to_vec();
        root.extend([self.push_text("descriptors")?, Slot::List(self.push_slots(list)?)]);
        self.slots[0] = Slot::Map(self.push_slots(root)?);
        Ok(())
    }

    fn push_fields(&mut self, fields: &[Field]) -> Result<Vec<Slot>> {
        let mut slots = Vec::new();
        for Field { name, value, .. } in fields {
            let number = u64::try_from(*value).map_or(Slot::Signed(*value as i64), Slot::Unsigned);
            slots.extend([self.push_text(name)?, number]);
        }
        Ok(slots)
    }
}
