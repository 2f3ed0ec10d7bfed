//! A unit's functions, and the calls that were inlined into each.

use std::ops::Range;
use std::sync::OnceLock;

use gimli::{AttributeValue, Section, UnitOffset};

use super::lines::{Place, narrow};
use super::{Fault, Result, Slice, UnitRef};
use crate::range_map::RangeMap;

/// The functions that have code. Each is read in full only when an address falls in it.
pub(super) struct Functions {
    functions: Vec<Function>,
    by_address: RangeMap<usize>,
}

pub(super) struct Function {
    pub start: u64,
    entry: UnitOffset,
    tree: OnceLock<Result<CallTree>>,
}

/// A function, or a call that was inlined into one.
pub(super) struct Scope {
    /// The entry to take its name from, which all calls of one function share.
    pub origin: UnitOffset,
    /// Where its caller calls it.
    pub call_site: Place,
    caller: Option<usize>,
}

struct CallTree {
    /// The function itself comes first.
    scopes: Vec<Scope>,
    innermost: RangeMap<usize>,
}

impl Functions {
    pub fn read(unit: UnitRef<'_, '_>) -> Result<Self> {
        let mut reader = ScopeReader::new(unit, None)?;
        let mut functions = Vec::new();
        while !reader.entries.is_empty() {
            let entry = reader.entries.next_offset();
            let Some(abbreviation) = reader.entries.read_abbreviation()? else { continue };
            if abbreviation.tag() == gimli::DW_TAG_subprogram {
                let ranges_before = reader.ranges.len();
                reader.read_scope(abbreviation, functions.len())?;
                if let Some((first, _)) = reader.ranges.get(ranges_before) {
                    functions.push(Function { start: first.start, entry, tree: OnceLock::new() });
                }
            } else {
                reader.entries.skip_attributes(abbreviation.attributes())?;
            }
        }
        Ok(Self { functions, by_address: RangeMap::new(reader.ranges) })
    }

    pub fn at(&self, address: u64) -> Option<&Function> {
        self.by_address.get(address).map(|index| &self.functions[index])
    }
}

impl Function {
    /// The scopes around an address, innermost first.
    pub fn scopes(
        &self,
        unit: UnitRef<'_, '_>,
        address: u64,
    ) -> Result<impl Iterator<Item = &Scope> + use<'_>> {
        let CallTree { scopes, innermost } =
            super::cached(&self.tree, || CallTree::read(unit, self.entry))?;
        let indexes = std::iter::successors(innermost.get(address), |&index| scopes[index].caller);
        Ok(indexes.map(|index| &scopes[index]))
    }
}

impl CallTree {
    /// Keeps its own stack, so that no depth of nesting can overflow the thread's.
    fn read(unit: UnitRef<'_, '_>, function: UnitOffset) -> Result<Self> {
        let mut reader = ScopeReader::new(unit, Some(function))?;
        let mut scopes = Vec::new();
        let mut open: Vec<(isize, usize)> = Vec::new();
        let mut nested_function = None;
        while !reader.entries.is_empty() && (scopes.is_empty() || reader.entries.next_depth() > 0) {
            let (entry, depth) = (reader.entries.next_offset(), reader.entries.next_depth());
            let Some(abbreviation) = reader.entries.read_abbreviation()? else { continue };
            nested_function = nested_function
                .filter(|&outer| outer < depth)
                .or((depth > 0 && abbreviation.tag() == gimli::DW_TAG_subprogram).then_some(depth));
            let is_scope = depth == 0 || abbreviation.tag() == gimli::DW_TAG_inlined_subroutine;
            while open.pop_if(|(outer, _)| *outer >= depth).is_some() {}
            if is_scope && nested_function.is_none() {
                let (call_site, origin) = reader.read_scope(abbreviation, scopes.len())?;
                let caller = open.last().map(|&(_, index)| index);
                open.push((depth, scopes.len()));
                scopes.push(Scope { origin: origin.unwrap_or(entry), call_site, caller });
            } else {
                reader.entries.skip_attributes(abbreviation.attributes())?;
            }
        }
        Ok(Self { scopes, innermost: RangeMap::new(reader.ranges) })
    }
}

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
struct ScopeReader<'unit, 'data> {
    unit: UnitRef<'unit, 'data>,
    entries: gimli::EntriesRaw<'unit, 'unit, Slice<'data>>,
    ranges: Vec<(Range<u64>, usize)>,
}

impl<'unit, 'data> ScopeReader<'unit, 'data> {
    fn new(unit: UnitRef<'unit, 'data>, start: Option<UnitOffset>) -> Result<Self> {
        Ok(Self { unit, entries: unit.unit.entries_raw(start)?, ranges: Vec::new() })
    }

    /// Files the entry's ranges under `index`, and returns its call site and abstract origin.
    fn read_scope(
        &mut self,
        abbreviation: &gimli::Abbreviation,
        index: usize,
    ) -> Result<(Place, Option<UnitOffset>)> {
        let (mut low, mut high, mut call_site) = (None, None, Place::default());
        let mut origin = None;
        for &specification in abbreviation.attributes() {
            let attribute = self.entries.read_attribute(specification)?;
            let number = || attribute.udata_value().map_or(0, narrow);
            match attribute.name() {
                gimli::DW_AT_low_pc => low = self.unit.attr_address(attribute.value())?,
                gimli::DW_AT_high_pc => high = Some(attribute.value()),
                gimli::DW_AT_ranges => self.read_range_list(attribute.value(), index)?,
                gimli::DW_AT_call_file => call_site.file = number(),
                gimli::DW_AT_call_line => call_site.line = number(),
                gimli::DW_AT_call_column => call_site.column = number(),
                gimli::DW_AT_abstract_origin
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
