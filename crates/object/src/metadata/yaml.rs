//! Reading YAML, as code object V2 and Intel's `.ze_info` have it.

use std::collections::HashMap;

use yaml_rust2::Yaml;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

use super::{Metadata, Slot, too_deep};
use crate::reader::Budget;
use crate::{Error, Result, limits};

/// A finished node, with what it would come to if its aliases were copies.
#[derive(Clone, Copy)]
struct Built {
    slot: Slot,
    size: usize,
    height: usize,
}

/// A list or map whose end hasn't come.
struct Open {
    is_map: bool,
    anchor: usize,
    children: Vec<Built>,
}

struct Builder {
    tree: Metadata,
    open: Vec<Open>,
    anchors: HashMap<usize, Built>,
    aliases: Budget,
}

impl Metadata {
    /// Reads the first document of YAML text. Trailing NULs are taken as padding.
    pub fn from_yaml(text: &str) -> Result<Self> {
        let text = text.trim_end_matches('\0');
        let mut parser = Parser::new_from_str(text);
        let mut builder = Builder {
            tree: Self::default(),
            open: Vec::new(),
            anchors: HashMap::new(),
            aliases: Budget::new(text.len(), "YAML aliases"),
        };
        loop {
            let (event, marker) = parser.next_token().map_err(|error| {
                // The scanner looks ahead, so its own bound on nesting can come before ours.
                let is_deep = error.info().contains("recursion limit");
                let bad = || Error::damaged(0, format!("bad YAML: {error}"));
                if is_deep { too_deep() } else { bad() }.at(error.marker().index() as u64)
            })?;
            if matches!(event, Event::StreamEnd | Event::DocumentEnd) {
                return Ok(builder.tree);
            }
            builder.take(event).map_err(|error| error.at(marker.index() as u64))?;
        }
    }
}

impl Builder {
    fn take(&mut self, event: Event) -> Result<()> {
        match event {
            Event::SequenceStart(anchor, _) => self.start(false, anchor),
            Event::MappingStart(anchor, _) => self.start(true, anchor),
            Event::SequenceEnd | Event::MappingEnd => self.end(),
            Event::Scalar(text, style, anchor, tag) => {
                let is_typed =
                    style == TScalarStyle::Plain && tag.is_none_or(|t| t.suffix != "str");
                let slot = match is_typed.then(|| plain_scalar(&text)).flatten() {
                    Some(slot) => slot,
                    None => self.tree.push_text(&text)?,
                };
                self.add(Built { slot, size: 1 + text.len(), height: 0 }, anchor)
            }
            Event::Alias(anchor) => {
                let node = self.anchors.get(&anchor).copied();
                let node = node.ok_or_else(|| Error::damaged(0, "a YAML alias holds itself"))?;
                self.aliases.spend(node.size)?;
                self.add(node, 0)
            }
            _ => Ok(()),
        }
    }

    fn start(&mut self, is_map: bool, anchor: usize) -> Result<()> {
        self.open.push(Open { is_map, anchor, children: Vec::new() });
        if self.open.len() > limits::METADATA_DEPTH { Err(too_deep()) } else { Ok(()) }
    }

    fn end(&mut self) -> Result<()> {
        let Some(Open { is_map, anchor, children }) = self.open.pop() else { return Ok(()) };
        let bad_key = children.iter().step_by(2).any(|key| key.height > 0);
        if is_map && (bad_key || children.len() % 2 == 1) {
            return Err(Error::damaged(0, "bad YAML: a key is not a scalar"));
        }
        let span = self.tree.push_slots(children.iter().map(|child| child.slot))?;
        let node = Built {
            slot: if is_map { Slot::Map(span) } else { Slot::List(span) },
            size: 1 + children.iter().map(|child| child.size).sum::<usize>(),
            height: 1 + children.iter().map(|child| child.height).max().unwrap_or(0),
        };
        self.add(node, anchor)
    }

    fn add(&mut self, node: Built, anchor: usize) -> Result<()> {
        if self.open.len() + node.height > limits::METADATA_DEPTH {
            return Err(too_deep());
        }
        if anchor != 0 {
            self.anchors.insert(anchor, node);
        }
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None => self.tree.slots[0] = node.slot,
        }
        Ok(())
    }
}

/// What text without quotes stands for, unless it is a string.
pub(super) fn plain_scalar(text: &str) -> Option<Slot> {
    if let Ok(number) = text.parse() {
        return Some(Slot::Unsigned(number));
    }
    match Yaml::from_str(text) {
        Yaml::Null => Some(Slot::Null),
        Yaml::Boolean(value) => Some(Slot::Bool(value)),
        Yaml::Integer(n) => Some(u64::try_from(n).map_or(Slot::Signed(n), Slot::Unsigned)),
        other => other.as_f64().map(Slot::Float),
    }
}
