//! The names and types of DWARF entries.

use std::sync::Arc;

use gimli::{AttributeValue, DwAt, DwTag, Reader as _, UnitOffset, constants::*};

use gpuobj_object::Error;

pub type Reader = gimli::EndianReader<gimli::LittleEndian, Arc<[u8]>>;

/// How many links from entry to entry are followed. They can loop.
const MOST_LINKS: usize = 16;

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub unit: gimli::UnitRef<'a, Reader>,
    pub offset: UnitOffset,
}

impl Entry<'_> {
    pub fn blame(self, cause: gimli::Error) -> Error {
        let offset =
            self.offset.to_debug_info_offset(&self.unit.header).map_or(0, |offset| offset.0);
        Error::damaged(offset as u64, cause).within(".debug_info")
    }

    pub fn tag(self) -> gimli::Result<DwTag> {
        Ok(self.unit.entry(self.offset)?.tag())
    }

    fn follow(self, link: Option<AttributeValue<Reader>>) -> Option<Self> {
        let offset = match link? {
            AttributeValue::UnitRef(offset) => offset,
            AttributeValue::DebugInfoRef(offset) => offset.to_unit_offset(&self.unit.header)?,
            _ => return None,
        };
        Some(Self { offset, ..self })
    }

    /// An attribute of this entry, or of the one that it is an instance or definition of.
    pub fn inherited(mut self, name: DwAt) -> gimli::Result<Option<AttributeValue<Reader>>> {
        for _ in 0..MOST_LINKS {
            let entry = self.unit.entry(self.offset)?;
            if let Some(value) = entry.attr_value(name)? {
                return Ok(Some(value));
            }
            let link =
                entry.attr_value(DW_AT_abstract_origin)?.or(entry.attr_value(DW_AT_specification)?);
            let Some(origin) = self.follow(link) else { break };
            self = origin;
        }
        Ok(None)
    }

    pub fn name(self) -> gimli::Result<Option<String>> {
        let Some(name) = self.inherited(DW_AT_name)? else { return Ok(None) };
        Ok(Some(self.unit.attr_string(name)?.to_string_lossy()?.into_owned()))
    }

    /// The type as C would write it, with each qualifier on the right of what it qualifies.
    pub fn type_name(self) -> gimli::Result<Option<String>> {
        let mut next = self.follow(self.inherited(DW_AT_type)?);
        if next.is_none() {
            return Ok(None);
        }
        let mut wrappers = Vec::new();
        let mut text = loop {
            let Some(current) = next else { break "void".to_owned() };
            if let Some(name) = current.name()? {
                break name;
            }
            wrappers.push(match current.tag()? {
                _ if wrappers.len() == MOST_LINKS => break "...".to_owned(),
                gimli::DW_TAG_pointer_type => " *".to_owned(),
                gimli::DW_TAG_reference_type => " &".to_owned(),
                gimli::DW_TAG_rvalue_reference_type => " &&".to_owned(),
                gimli::DW_TAG_const_type => " const".to_owned(),
                gimli::DW_TAG_volatile_type => " volatile".to_owned(),
                gimli::DW_TAG_restrict_type => " restrict".to_owned(),
                gimli::DW_TAG_array_type => current.dimensions()?,
                _ => break "(unnamed)".to_owned(),
            });
            next = current.follow(current.inherited(DW_AT_type)?);
        };
        text.extend(wrappers.into_iter().rev());
        Ok(Some(text))
    }

    fn dimensions(self) -> gimli::Result<String> {
        let mut text = String::new();
        let mut tree = self.unit.entries_tree(Some(self.offset))?;
        let mut subranges = tree.root()?.children();
        while let Some(subrange) = subranges.next()? {
            let number = |name| subrange.entry().attr_value(name).map(|value| value?.udata_value());
            let count =
                number(DW_AT_count)?.or(number(DW_AT_upper_bound)?.and_then(|n| n.checked_add(1)));
            text += &count.map_or_else(|| "[]".to_owned(), |count| format!("[{count}]"));
        }
        Ok(text)
    }
}
