//! A unit's functions, and the scopes in each: inlined calls, blocks and their variables.

use std::sync::OnceLock;

use gimli::{UnitOffset, constants as dw};

use super::lines::Place;
use super::scope_reader::ScopeReader;
use super::{Result, UnitRef};
use crate::range_map::RangeMap;

/// The functions that have code. Each is read in full only when an address falls in it.
pub(super) struct Functions {
    functions: Vec<Function>,
    by_address: RangeMap<usize>,
    /// Every function and inlined call, each before those within it.
    pub outline: Vec<Outlined>,
}

/// A function or an inlined call whose attributes have not been read.
pub(super) struct Outlined {
    pub entry: UnitOffset,
    /// The position after the last of those within it.
    pub end: u32,
    pub is_call: bool,
}

pub(super) struct Function {
    pub start: u64,
    entry: UnitOffset,
    /// Its position in the outline.
    pub position: usize,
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

struct ScopeTree {
    /// The root comes first.
    scopes: Vec<Scope>,
    innermost: RangeMap<usize>,
}

impl Functions {
    pub fn read(unit: UnitRef<'_, '_>) -> Result<Self> {
        let mut reader = ScopeReader::new(unit, None)?;
        let mut functions = Vec::new();
        let mut outline: Vec<Outlined> = Vec::new();
        // The positions in the outline that are around the current entry, each with its depth.
        let mut open: Vec<(isize, usize)> = Vec::new();
        while !reader.entries.is_empty() {
            let entry = reader.entries.next_offset();
            let depth = reader.entries.next_depth();
            let Some(abbreviation) = reader.entries.read_abbreviation()? else { continue };
            let position = outline.len();
            while let Some((_, ended)) = open.pop_if(|(outer, _)| *outer >= depth) {
                outline[ended].end = position as u32;
            }
            let is_function = abbreviation.tag() == dw::DW_TAG_subprogram;
            let is_call = abbreviation.tag() == dw::DW_TAG_inlined_subroutine;
            if is_function || is_call {
                outline.push(Outlined { entry, end: u32::MAX, is_call });
                open.push((depth, position));
            }
            if is_function {
                let ranges_before = reader.ranges.len();
                reader.read_scope(abbreviation, functions.len())?;
                if let Some((first, _)) = reader.ranges.get(ranges_before) {
                    functions.push(Function {
                        start: first.start,
                        entry,
                        position,
                        trees: Default::default(),
                    });
                }
            } else {
                reader.entries.skip_attributes(abbreviation.attributes())?;
            }
        }
        Ok(Self { functions, by_address: RangeMap::new(reader.ranges), outline })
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
        detail: Detail,
    ) -> Result<impl Iterator<Item = &Scope> + use<'_>> {
        let read = || ScopeTree::read(unit, Some(self.entry), detail);
        let ScopeTree { scopes, innermost } = super::cached(&self.trees[detail as usize], read)?;
        let indexes = std::iter::successors(innermost.get(address), |&index| scopes[index].parent);
        Ok(indexes.map(|index| &scopes[index]))
    }
}

/// The unit's own scope, with the variables that are in no function.
pub(super) fn unit_scope(unit: UnitRef<'_, '_>) -> Result<Option<Scope>> {
    Ok(ScopeTree::read(unit, None, Detail::Variables)?.scopes.into_iter().next())
}

impl ScopeTree {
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
