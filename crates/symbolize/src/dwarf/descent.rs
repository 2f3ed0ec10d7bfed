//! Finding inlined calls from the outside in.
//!
//! Address ranges are the bulk of a function's DWARF, and most belong to calls deep within others. This
//! reads the ranges of a call only once some question has reached the scope around it.

use foldhash::HashMap;
use gimli::UnitOffset;

use super::lines::Place;
use super::scope_reader::{ScopeReader, most_ranges};
use super::{DebugInfo, Fault, Result};
use crate::range_map::RangeMap;
use crate::{Error, Frame, Location};

/// A function, or a call that was inlined into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScopeId(usize);

/// What a scope has at an address.
#[derive(Clone, Copy, Debug)]
pub struct Found<'a> {
    /// The call, and where the scope makes it. It is `None` for the scope's own code.
    pub call: Option<(ScopeId, Location<'a>)>,
    /// The same holds from there up to this address.
    pub until: u64,
}

/// The scopes that questions have reached so far.
#[derive(Default)]
pub(crate) struct Descent {
    scopes: Vec<Scope>,
    /// By their units, and their positions in the outline.
    functions: HashMap<(usize, usize), usize>,
    range_count: usize,
}

struct Scope {
    unit: usize,
    /// Its position in the unit's outline.
    position: usize,
    origin: UnitOffset,
    call_site: Place,
    /// The calls that are directly within it, once they have been read.
    calls: Option<RangeMap<usize>>,
}

impl Descent {
    pub fn function_at(
        &mut self,
        info: &DebugInfo,
        address: u64,
    ) -> Result<Option<ScopeId>, Error> {
        let Some(index) = info.by_address.get(address) else {
            return info.check_whole().map(|()| None);
        };
        let unit = &info.units[index];
        let mut find = || {
            let Some(function) = unit.function_at(&info.dwarf, address)? else { return Ok(None) };
            self.function(info, index, function.position).map(|scope| Some(ScopeId(scope)))
        };
        find().map_err(|fault| unit.blame(fault))
    }

    /// The outermost call within a scope that holds an address and has a place in the source.
    pub fn call_in<'a>(
        &mut self,
        info: &'a DebugInfo,
        ScopeId(mut scope): ScopeId,
        address: u64,
    ) -> Result<Found<'a>, Error> {
        let unit = &info.units[self.scopes[scope].unit];
        let mut until = u64::MAX;
        loop {
            let (inner, end) = self.inner(info, scope, address).map_err(|it| unit.blame(it))?;
            until = until.min(end);
            let Some(call) = inner else { return Ok(Found { call: None, until }) };
            if let Some(location) = info.locate(unit, self.scopes[call].call_site) {
                return Ok(Found { call: Some((ScopeId(call), location)), until });
            }
            scope = call;
        }
    }

    /// As [`DebugInfo::frames`].
    pub fn frames<'a>(
        &mut self,
        info: &'a DebugInfo,
        address: u64,
    ) -> Result<(Vec<Frame<'a>>, Option<u64>), Error> {
        info.frames_from(address, |unit, function| {
            let mut next = Some(self.function(info, unit, function.position)?);
            let mut calls = Vec::new();
            while let Some(scope) = next {
                calls.push((self.scopes[scope].origin, self.scopes[scope].call_site));
                (next, _) = self.inner(info, scope, address)?;
            }
            Ok(calls.into_iter().rev())
        })
    }

    fn function(&mut self, info: &DebugInfo, unit: usize, position: usize) -> Result<usize> {
        if let Some(&known) = self.functions.get(&(unit, position)) {
            return Ok(known);
        }
        let scope = self.scopes.len();
        self.read(info, unit, [position].into_iter())?;
        self.functions.insert((unit, position), scope);
        Ok(scope)
    }

    #[inline]
    fn inner(
        &mut self,
        info: &DebugInfo,
        scope: usize,
        address: u64,
    ) -> Result<(Option<usize>, u64)> {
        if self.scopes[scope].calls.is_none() {
            self.read_calls(info, scope)?;
        }
        Ok(self.scopes[scope]
            .calls
            .as_ref()
            .map_or((None, address), |calls| calls.get_until(address)))
    }

    fn read_calls(&mut self, info: &DebugInfo, scope: usize) -> Result<()> {
        let Scope { unit, position, .. } = self.scopes[scope];
        let outline = &info.units[unit].functions(&info.dwarf)?.outline;
        let end = outline.len().min(outline[position].end as usize);
        let within = |position| Some(position).filter(|&position| position < end);
        let children = std::iter::successors(within(position + 1), |&child| {
            within(outline[child].end as usize)
        });
        let calls = self.read(info, unit, children.filter(|&child| outline[child].is_call))?;
        self.scopes[scope].calls = Some(calls);
        Ok(())
    }

    /// Adds the scopes at some positions of a unit's outline, and gives their addresses.
    fn read(
        &mut self,
        info: &DebugInfo,
        unit: usize,
        positions: impl Iterator<Item = usize>,
    ) -> Result<RangeMap<usize>> {
        let outline = &info.units[unit].functions(&info.dwarf)?.outline;
        let mut reader = ScopeReader::new(info.units[unit].raw.unit_ref(&info.dwarf), None)?;
        for position in positions {
            let entry = outline[position].entry;
            reader.seek(entry)?;
            let abbreviation =
                reader.entries.read_abbreviation()?.ok_or(gimli::Error::UnexpectedNull)?;
            let (call_site, origin) = reader.read_scope(abbreviation, self.scopes.len())?;
            let origin = origin.unwrap_or(entry);
            self.scopes.push(Scope { unit, position, origin, call_site, calls: None });
        }
        self.range_count += reader.ranges.len();
        if self.range_count > most_ranges(&info.dwarf) {
            return Err(Fault::TooManyRanges);
        }
        Ok(RangeMap::new(reader.ranges))
    }
}
