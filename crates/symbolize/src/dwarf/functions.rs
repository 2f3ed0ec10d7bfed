//! A unit's functions, and the scopes in each: inlined calls, blocks and their variables.

use std::ops::Range;
use std::sync::OnceLock;

use gimli::{AttributeValue, Section, UnitOffset, constants as dw};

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
    /// By [`Detail`].
    trees: [OnceLock<Result<ScopeTree>>; 2],
}

/// How much of a function is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    /// The calls that were inlined, which is all that naming frames needs.
    Calls,
    /// Blocks too, and the variables of every scope.
    Variables,
}

/// A function, a call that was inlined into one, or a block.
pub(super) struct Scope {
    pub entry: UnitOffset,
    /// The entry to take its function's name from, which all calls of one function share.
    pub origin: UnitOffset,
    /// Where its caller calls it.
    pub call_site: Place,
    pub variables: Vec<UnitOffset>,
    parent: Option<usize>,
}

impl Scope {
    /// Whether it lies within another, as all do but the function itself.
    pub fn is_nested(&self) -> bool {
        self.parent.is_some()
    }
}

pub(super) struct ScopeTree {
    /// The root comes first.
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
            if abbreviation.tag() == dw::DW_TAG_subprogram {
                let ranges_before = reader.ranges.len();
                reader.read_scope(abbreviation, functions.len())?;
                if let Some((first, _)) = reader.ranges.get(ranges_before) {
                    functions.push(Function {
                        start: first.start,
                        entry,
                        trees: Default::default(),
                    });
                }
            } else {
                reader.entries.skip_attributes(abbreviation.attributes())?;
            }
        }
        Ok(Self { functions, by_address: RangeMap::new(reader.ranges) })
    }

    pub fn at(&self, address: u64) -> Option<&Function> {
        self.piece(address).map(|(_, function)| function)
    }

    /// The function at an address, with addresses around that one which are its too.
    pub fn piece(&self, address: u64) -> Option<(Range<u64>, &Function)> {
        self.by_address.piece(address).map(|(bounds, index)| (bounds, &self.functions[index]))
    }
}

impl Function {
    /// The scopes around an address, innermost first.
    pub fn scopes(
        &self,
        unit: UnitRef<'_, '_>,
        address: u64,
        detail: Detail,
    ) -> Result<impl Iterator<Item = &Scope> + use<'_>> {
        let tree = self.tree(unit, detail)?;
        Ok(tree.outwards(tree.innermost(address)))
    }

    pub fn tree(&self, unit: UnitRef<'_, '_>, detail: Detail) -> Result<&ScopeTree> {
        let read = || ScopeTree::read(unit, Some(self.entry), detail);
        super::cached(&self.trees[detail as usize], read)
    }
}

/// The unit's own scope, with the variables that are in no function.
pub(super) fn unit_scope(unit: UnitRef<'_, '_>) -> Result<Option<Scope>> {
    Ok(ScopeTree::read(unit, None, Detail::Variables)?.scopes.into_iter().next())
}

impl ScopeTree {
    pub fn len(&self) -> usize {
        self.scopes.len()
    }

    /// The index of the innermost scope around an address.
    pub fn innermost(&self, address: u64) -> Option<usize> {
        self.innermost.get(address)
    }

    /// A scope, and then those around it.
    pub fn outwards(&self, scope: Option<usize>) -> impl Iterator<Item = &Scope> {
        let indexes = std::iter::successors(scope, |&index| self.scopes[index].parent);
        indexes.map(|index| &self.scopes[index])
    }

    /// Reads the scopes under a function's entry, or else under the unit's. It keeps its own stack,
    /// so that no depth of nesting can overflow the thread's.
    fn read(unit: UnitRef<'_, '_>, root: Option<UnitOffset>, detail: Detail) -> Result<Self> {
        let wants_variables = detail == Detail::Variables;
        let mut reader = ScopeReader::new(unit, root)?;
        let mut scopes: Vec<Scope> = Vec::new();
        // The scopes around the current entry, each with its depth.
        let mut open: Vec<(isize, usize)> = Vec::new();
        // The depth of a function or a function's type that is being passed over.
        let mut foreign = None;
        while !reader.entries.is_empty() && (scopes.is_empty() || reader.entries.next_depth() > 0) {
            let entry = reader.entries.next_offset();
            let depth = reader.entries.next_depth();
            let Some(abbreviation) = reader.entries.read_abbreviation()? else { continue };
            let tag = abbreviation.tag();
            let is_function = matches!(tag, dw::DW_TAG_subprogram | dw::DW_TAG_subroutine_type);
            foreign = foreign.filter(|&outer| outer < depth);
            foreign = foreign.or((depth > 0 && is_function).then_some(depth));
            while open.pop_if(|(outer, _)| *outer >= depth).is_some() {}
            let parent = open.last().map(|&(_, index)| index);

            let is_block = tag == dw::DW_TAG_lexical_block && wants_variables;
            let is_call = tag == dw::DW_TAG_inlined_subroutine;
            if foreign.is_some() || !(depth == 0 || is_call || is_block) {
                let is_variable = matches!(tag, dw::DW_TAG_variable | dw::DW_TAG_formal_parameter);
                if let Some(parent) = parent.filter(|_| wants_variables && foreign.is_none())
                    && is_variable
                {
                    scopes[parent].variables.push(entry);
                }
                reader.entries.skip_attributes(abbreviation.attributes())?;
                continue;
            }
            let ranges_before = reader.ranges.len();
            let (call_site, origin) = reader.read_scope(abbreviation, scopes.len())?;
            // IGC states no addresses for a call whose only trace is a `local` array.
            if is_call && wants_variables && depth > 0 && reader.ranges.len() == ranges_before {
                continue;
            }
            let origin = match parent {
                Some(parent) if is_block => scopes[parent].origin,
                _ => origin.unwrap_or(entry),
            };
            open.push((depth, scopes.len()));
            scopes.push(Scope { entry, origin, call_site, variables: Vec::new(), parent });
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
