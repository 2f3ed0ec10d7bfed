//! Reading DWARF, no more of it than each question needs.
//!
//! This is built on `gimli` and not on `addr2line`, which recurses as deep as the input nests and
//! drops the column that LLVM reports on line 0.

pub(crate) mod descent;
mod entry;
mod functions;
mod lines;
mod scope_reader;
mod statics;
pub(crate) mod types;
pub(crate) mod variables;

use std::borrow::Cow;
use std::collections::hash_map;
use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use gimli::UnitOffset;

use self::entry::Entry;
use self::functions::{Detail, Function, Functions, Scope};
use self::lines::{Files, Lines, Place, narrow};
use self::statics::Statics;
use crate::range_map::RangeMap;
use crate::{Error, Frame, LineRow, Location};

pub(crate) type Slice<'data> = gimli::EndianSlice<'data, gimli::LittleEndian>;
type UnitRef<'unit, 'data> = gimli::UnitRef<'unit, Slice<'data>>;
type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Malformed(#[from] gimli::Error),
    #[error("it claims more address ranges than its size allows")]
    TooManyRanges,
}

impl Fault {
    fn at(self, section: &'static str, offset: usize) -> Error {
        Error::Dwarf { section, offset: offset as u64, cause: self.to_string() }
    }
}

fn cached<T>(cell: &OnceLock<Result<T>>, read: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get_or_init(read).as_ref().map_err(|fault| *fault)
}

/// The DWARF of one code object.
pub(crate) struct DebugInfo<'data> {
    dwarf: gimli::Dwarf<Slice<'data>>,
    /// In the order of their offsets.
    units: Vec<Unit<'data>>,
    by_address: RangeMap<usize>,
    /// Why a unit is missing from `units`. It is the answer for any address in none of them.
    damage: Option<Error>,
}

struct Unit<'data> {
    offset: usize,
    raw: gimli::Unit<Slice<'data>>,
    files: Files,
    lines: OnceLock<Result<Lines>>,
    functions: OnceLock<Result<Functions>>,
    statics: OnceLock<Result<Statics>>,
    own_scope: OnceLock<Result<Option<Scope>>>,
    names: Mutex<Names<'data>>,
}

/// The names of the functions that frames have had, by their entries.
type Names<'data> = HashMap<UnitOffset, Option<Cow<'data, str>>>;

impl<'data> DebugInfo<'data> {
    pub fn new(mut dwarf: gimli::Dwarf<Slice<'data>>) -> Self {
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        let mut units = Vec::new();
        let mut ranges = Vec::new();
        let mut damage = None;
        let mut headers = dwarf.units();
        let mut next_offset = 0;
        while let Some(header) = headers.next().transpose() {
            let offset = next_offset;
            let unit = header.map_err(Fault::from).and_then(|header| {
                next_offset += header.length_including_self();
                let unit = Unit::new(&dwarf, offset, dwarf.unit(header)?);
                if ranges.len() > scope_reader::most_ranges(&dwarf) {
                    return Err(Fault::TooManyRanges);
                }
                ranges.extend(unit.ranges(&dwarf)?.into_iter().map(|range| (range, units.len())));
                Ok(unit)
            });
            match unit {
                Ok(unit) => units.push(unit),
                Err(fault) => damage = damage.or(Some(fault.at(".debug_info", offset))),
            }
        }
        Self { dwarf, units, by_address: RangeMap::new(ranges), damage }
    }

    pub fn is_empty(&self) -> bool {
        self.units.is_empty() && self.damage.is_none()
    }

    pub fn check_whole(&self) -> Result<(), Error> {
        self.damage.clone().map_or(Ok(()), Err)
    }

    fn unit_at(&self, address: u64) -> Option<&Unit<'data>> {
        self.by_address.get(address).map(|index| &self.units[index])
    }

    /// The frames, and the address at which the outermost one's function starts.
    pub fn frames(&self, address: u64) -> Result<(Vec<Frame<'_>>, Option<u64>), Error> {
        self.frames_from(address, |unit, function| {
            let raw = self.units[unit].raw.unit_ref(&self.dwarf);
            let scopes = function.scopes(raw, address, Detail::Calls)?;
            Ok(scopes.map(|scope| (scope.origin, scope.call_site)))
        })
    }

    /// `scopes` takes a unit's index and a function of it. It gives the origin and the call site of each
    /// scope around the address, innermost first.
    fn frames_from<'a, I: Iterator<Item = (UnitOffset, Place)>>(
        &'a self,
        address: u64,
        scopes: impl FnOnce(usize, &'a Function) -> Result<I>,
    ) -> Result<(Vec<Frame<'a>>, Option<u64>), Error> {
        let Some(index) = self.by_address.get(address) else {
            return self.check_whole().map(|()| (Vec::new(), None));
        };
        let unit = &self.units[index];
        let row = unit.lines(&self.dwarf)?.within(address..address.saturating_add(1)).next();
        let mut location = row.and_then(|(_, place)| self.locate(unit, place));
        let mut frames = Vec::with_capacity(8);
        let add_scopes = || -> Result<_> {
            let Some(function) = unit.function_at(&self.dwarf, address)? else { return Ok(None) };
            let scopes = scopes(index, function)?;
            let mut names = unit.names.lock().unwrap_or_else(PoisonError::into_inner);
            for (origin, call_site) in scopes {
                let function = self.name(unit, origin, &mut names)?;
                frames.push(Frame { function, location });
                location = self.locate(unit, call_site);
            }
            Ok(Some(function.start))
        };
        let start = add_scopes().map_err(|fault| unit.blame(fault))?;
        if frames.is_empty() && location.is_some() {
            frames.push(Frame { function: None, location });
        }
        Ok((frames, start))
    }

    /// Gives `each` the rows over a range of addresses, in order.
    #[inline]
    pub fn line_rows<'a>(
        &'a self,
        addresses: Range<u64>,
        mut each: impl FnMut(LineRow<'a>),
    ) -> Result<(), Error> {
        let mut has_any = false;
        for (addresses, index) in self.by_address.within(addresses) {
            let unit = &self.units[index];
            unit.lines(&self.dwarf)?.within(addresses).for_each(|(addresses, place)| {
                if let Some(location) = self.locate(unit, place) {
                    has_any = true;
                    each(LineRow { addresses, location });
                }
            });
        }
        if has_any { Ok(()) } else { self.check_whole() }
    }

    /// Where the variable that starts at this address is declared.
    pub fn declaration(&self, address: u64) -> Result<Option<Location<'_>>, Error> {
        for unit in &self.units {
            let find = || -> Result<_> {
                let raw = unit.raw.unit_ref(&self.dwarf);
                let statics = cached(&unit.statics, || statics::read(raw))?;
                let Some(&offset) = statics.get(&address) else { return Ok(None) };
                let variable = Entry::new(self, unit, offset);
                let line = variable.number(gimli::DW_AT_decl_line)?.map_or(0, narrow);
                Ok(variable.inherited(&[gimli::DW_AT_decl_file])?.and_then(|(holder, file)| {
                    let file = file.udata_value().map_or(0, narrow);
                    self.locate(holder.unit, Place { file, line, column: 0 })
                }))
            };
            if let Some(location) = find().map_err(|fault| unit.blame(fault))? {
                return Ok(Some(location));
            }
        }
        self.check_whole().map(|()| None)
    }

    fn locate<'a>(&'a self, unit: &'a Unit<'data>, place: Place) -> Option<Location<'a>> {
        let file = unit.files.path(unit.raw.unit_ref(&self.dwarf), place.file)?;
        Some(Location { file, line: place.line, column: place.column })
    }

    /// A function's mangled name, or else its plain one.
    fn name(
        &self,
        unit: &Unit<'data>,
        offset: UnitOffset,
        names: &mut Names<'data>,
    ) -> Result<Option<Cow<'data, str>>> {
        Ok(match names.entry(offset) {
            hash_map::Entry::Occupied(known) => known.get().clone(),
            hash_map::Entry::Vacant(slot) => {
                slot.insert(Entry::new(self, unit, offset).linkage_name()?).clone()
            }
        })
    }
}

impl<'data> Unit<'data> {
    fn new(
        dwarf: &gimli::Dwarf<Slice<'data>>,
        offset: usize,
        raw: gimli::Unit<Slice<'data>>,
    ) -> Self {
        Self {
            offset,
            files: Files::new(raw.unit_ref(dwarf)),
            raw,
            lines: OnceLock::new(),
            functions: OnceLock::new(),
            statics: OnceLock::new(),
            own_scope: OnceLock::new(),
            names: Mutex::default(),
        }
    }

    fn blame(&self, fault: Fault) -> Error {
        fault.at(".debug_info", self.offset)
    }

    fn function_at(
        &self,
        dwarf: &gimli::Dwarf<Slice<'data>>,
        address: u64,
    ) -> Result<Option<&Function>> {
        Ok(self.functions(dwarf)?.at(address))
    }

    fn functions(&self, dwarf: &gimli::Dwarf<Slice<'data>>) -> Result<&Functions> {
        cached(&self.functions, || Functions::read(self.raw.unit_ref(dwarf)))
    }

    fn lines(&self, dwarf: &gimli::Dwarf<Slice<'data>>) -> Result<&Lines, Error> {
        cached(&self.lines, || Lines::read(self.raw.unit_ref(dwarf))).map_err(|fault| {
            let program = self.raw.line_program.as_ref();
            fault.at(".debug_line", program.map_or(0, |program| program.header().offset().0))
        })
    }

    /// The code that it describes. A unit that doesn't say covers what its line table does.
    fn ranges(&self, dwarf: &gimli::Dwarf<Slice<'data>>) -> Result<Vec<Range<u64>>> {
        let ranges = scope_reader::unit_ranges(self.raw.unit_ref(dwarf))?;
        if !ranges.is_empty() {
            return Ok(ranges);
        }
        Ok(cached(&self.lines, || Lines::read(self.raw.unit_ref(dwarf)))?.sequences().collect())
    }
}
