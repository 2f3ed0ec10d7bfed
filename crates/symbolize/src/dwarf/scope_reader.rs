//! Reading the addresses and the call site of a unit, a function, an inlined call or a block.

use std::ops::Range;

use gimli::{AttributeValue, Section, UnitOffset, constants as dw};

use super::lines::{Place, narrow};
use super::{Fault, Result, Slice, UnitRef};

/// The address ranges of the unit's own entry.
pub(super) fn unit_ranges(unit: UnitRef<'_, '_>) -> Result<Vec<Range<u64>>> {
    let mut reader = ScopeReader::new(unit, None)?;
    if let Some(abbreviation) = reader.entries.read_abbreviation()? {
        reader.read_scope(abbreviation, 0)?;
    }
    Ok(reader.ranges.into_iter().map(|(range, _)| range).collect())
}

/// Entries may share a range list, so a small file could otherwise claim ranges without end.
pub(super) fn most_ranges(dwarf: &gimli::Dwarf<Slice<'_>>) -> usize {
    let lists =
        dwarf.ranges.debug_ranges().reader().len() + dwarf.ranges.debug_rnglists().reader().len();
    dwarf.debug_info.reader().len() + 4 * lists
}

/// Walks entries, and gathers the address ranges of those that it is asked to read.
pub(super) struct ScopeReader<'unit, 'data> {
    unit: UnitRef<'unit, 'data>,
    pub entries: gimli::EntriesRaw<'unit, 'unit, Slice<'data>>,
    pub ranges: Vec<(Range<u64>, usize)>,
}

impl<'unit, 'data> ScopeReader<'unit, 'data> {
    pub fn new(unit: UnitRef<'unit, 'data>, start: Option<UnitOffset>) -> Result<Self> {
        Ok(Self { unit, entries: unit.unit.entries_raw(start)?, ranges: Vec::new() })
    }

    /// Goes on from another entry of the unit.
    pub fn seek(&mut self, entry: UnitOffset) -> Result<()> {
        self.entries = self.unit.unit.entries_raw(Some(entry))?;
        Ok(())
    }

    /// Files the entry's ranges under `index`, and returns its call site and abstract origin.
    pub fn read_scope(
        &mut self,
        abbreviation: &gimli::Abbreviation,
        index: usize,
    ) -> Result<(Place, Option<UnitOffset>)> {
        let (mut low, mut high) = (None, None);
        let mut call_site = Place::default();
        let mut origin = None;
        for &specification in abbreviation.attributes() {
            let attribute = self.entries.read_attribute(specification)?;
            let number = || attribute.udata_value().map_or(0, narrow);
            match attribute.name() {
                dw::DW_AT_low_pc => low = self.unit.attr_address(attribute.value())?,
                dw::DW_AT_high_pc => high = Some(attribute.value()),
                dw::DW_AT_ranges => self.read_range_list(attribute.value(), index)?,
                dw::DW_AT_call_file => call_site.file = number(),
                dw::DW_AT_call_line => call_site.line = number(),
                dw::DW_AT_call_column => call_site.column = number(),
                dw::DW_AT_abstract_origin
                    if let AttributeValue::UnitRef(entry) = attribute.value() =>
                {
                    origin = Some(entry)
                }
                _ => {}
            }
        }
        if let (Some(low), Some(high)) = (low, high) {
            let high = match high {
                AttributeValue::Udata(size) => low.checked_add(size),
                address => self.unit.attr_address(address)?,
            };
            self.ranges.extend(high.map(|high| (low..high, index)));
        }
        Ok((call_site, origin))
    }

    fn read_range_list(&mut self, list: AttributeValue<Slice<'data>>, index: usize) -> Result<()> {
        let Some(mut list) = self.unit.attr_ranges(list)? else { return Ok(()) };
        while let Some(range) = list.next()? {
            self.ranges.push((range.begin..range.end, index));
        }
        if self.ranges.len() > most_ranges(self.unit.dwarf) {
            return Err(Fault::TooManyRanges);
        }
        Ok(())
    }
}
