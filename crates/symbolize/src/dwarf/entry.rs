//! One entry, and the links from it to others, in any unit.

use std::borrow::Cow;

use gimli::{AttributeValue, DwAt, DwTag, UnitOffset, constants as dw};

use super::{DebugInfo, Result, Slice, Unit, UnitRef};

/// How many links from entry to entry are followed. They can loop.
pub(super) const MOST_LINKS: usize = 16;

pub(super) type Value<'data> = AttributeValue<Slice<'data>>;

#[derive(Clone, Copy)]
pub(super) struct Entry<'a, 'data> {
    info: &'a DebugInfo<'data>,
    pub unit: &'a Unit<'data>,
    pub offset: UnitOffset,
}

impl<'a, 'data> Entry<'a, 'data> {
    pub fn new(info: &'a DebugInfo<'data>, unit: &'a Unit<'data>, offset: UnitOffset) -> Self {
        Self { info, unit, offset }
    }

    /// The entry at an offset in `.debug_info`.
    pub fn at(info: &'a DebugInfo<'data>, offset: usize) -> Result<Self> {
        let unit = info.units[..info.units.partition_point(|unit| unit.offset <= offset)].last();
        let within =
            |unit: &Unit<'_>| gimli::DebugInfoOffset(offset).to_unit_offset(&unit.raw.header);
        let found = unit.and_then(|unit| Some(Self::new(info, unit, within(unit)?)));
        Ok(found.ok_or(gimli::Error::NoEntryAtGivenOffset)?)
    }

    pub fn unit_ref(self) -> UnitRef<'a, 'data> {
        self.unit.raw.unit_ref(&self.info.dwarf)
    }

    pub fn tag(self) -> Result<DwTag> {
        Ok(self.unit.raw.entry(self.offset)?.tag())
    }

    fn follow(self, link: Value<'data>) -> Result<Option<Self>> {
        Ok(match link {
            AttributeValue::UnitRef(offset) => Some(Self { offset, ..self }),
            AttributeValue::DebugInfoRef(offset) => Some(Self::at(self.info, offset.0)?),
            _ => None,
        })
    }

    /// One of `names` from this entry, or from the one that it is an instance or definition of. It
    /// comes with the entry that has it, whose unit gives the value its meaning.
    pub fn inherited(mut self, names: &[DwAt]) -> Result<Option<(Self, Value<'data>)>> {
        for _ in 0..MOST_LINKS {
            let mut link = None;
            let entry = self.unit.raw.entry(self.offset)?;
            let mut attributes = entry.attrs();
            while let Some(attribute) = attributes.next()? {
                match attribute.name() {
                    name if names.contains(&name) => return Ok(Some((self, attribute.value()))),
                    dw::DW_AT_abstract_origin | dw::DW_AT_specification => {
                        link = Some(attribute.value());
                    }
                    _ => {}
                }
            }
            match link.map(|link| self.follow(link)).transpose()?.flatten() {
                Some(origin) => self = origin,
                None => break,
            }
        }
        Ok(None)
    }

    pub fn value(self, name: DwAt) -> Result<Option<Value<'data>>> {
        Ok(self.inherited(&[name])?.map(|(_, value)| value))
    }

    pub fn number(self, name: DwAt) -> Result<Option<u64>> {
        Ok(self.value(name)?.and_then(|value| value.udata_value()))
    }

    fn text(self, names: &[DwAt]) -> Result<Option<Cow<'data, str>>> {
        let Some((holder, text)) = self.inherited(names)? else { return Ok(None) };
        Ok(Some(holder.unit_ref().attr_string(text)?.to_string_lossy()))
    }

    pub fn name(self) -> Result<Option<Cow<'data, str>>> {
        self.text(&[dw::DW_AT_name])
    }

    /// The mangled name, or else the plain one.
    pub fn linkage_name(self) -> Result<Option<Cow<'data, str>>> {
        match self.text(&[dw::DW_AT_linkage_name, dw::DW_AT_MIPS_linkage_name])? {
            None => self.name(),
            mangled => Ok(mangled),
        }
    }

    /// The entry of its type.
    pub fn type_entry(self) -> Result<Option<Self>> {
        let Some((holder, link)) = self.inherited(&[dw::DW_AT_type])? else { return Ok(None) };
        holder.follow(link)
    }

    pub fn children(self) -> Result<Vec<Self>> {
        let mut tree = self.unit.raw.entries_tree(Some(self.offset))?;
        let mut nodes = tree.root()?.children();
        let mut children = Vec::new();
        while let Some(node) = nodes.next()? {
            children.push(Self { offset: node.entry().offset(), ..self });
        }
        Ok(children)
    }
}
