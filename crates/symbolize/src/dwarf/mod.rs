//! Reading DWARF, no more of it than each question needs.
//!
//! This is built on `gimli` and not on `addr2line`, which recurses as deep as the input nests and
//! drops the column that LLVM reports on line 0.

mod functions;
mod lines;
mod variables;

use std::borrow::Cow;
use std::collections::hash_map::{Entry, HashMap};
use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use gimli::{AttributeValue, DwAt, UnitOffset};

use self::functions::Functions;
use self::lines::{Files, Lines, Place, narrow};
use self::variables::Variables;
use crate::range_map::RangeMap;
use crate::{Error, Frame, LineRow, Location};

pub(crate) type Slice<'data> = gimli::EndianSlice<'data, gimli::LittleEndian>;
type UnitRef<'unit, 'data> = gimli::UnitRef<'unit, Slice<'data>>;
type Result<T, E = Fault> = std::result::Result<T, E>;

/// How many `DW_AT_abstract_origin` and `DW_AT_specification` links are followed. They can loop.
const MOST_LINKS: usize = 16;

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
    variables: OnceLock<Result<Variables>>,
    names: Mutex<HashMap<UnitOffset, Option<Cow<'data, str>>>>,
}

/// An attribute, and the unit that gives its value a meaning.
type Found<'a, 'data> = (&'a Unit<'data>, gimli::Attribute<Slice<'data>>);

impl<'data> DebugInfo<'data> {
    pub fn new(mut dwarf: gimli::Dwarf<Slice<'data>>) -> Self {
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        let (mut units, mut ranges, mut damage) = (Vec::new(), Vec::new(), None);
        let (mut headers, mut next_offset) = (dwarf.units(), 0);
        while let Some(header) = headers.next().transpose() {
            let offset = next_offset;
            let unit = header.map_err(Fault::from).and_then(|header| {
                next_offset += header.length_including_self();
                let unit = Unit::new(&dwarf, offset, dwarf.unit(header)?);
                if ranges.len() > functions::most_ranges(&dwarf) {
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

    fn check_whole(&self) -> Result<(), Error> {
        self.damage.clone().map_or(Ok(()), Err)
    }

    /// The frames, and the address at which the outermost one's function starts.
    pub fn frames(&self, address: u64) -> Result<(Vec<Frame<'_>>, Option<u64>), Error> {
        let Some(unit) = self.by_address.get(address).map(|index| &self.units[index]) else {
            return self.check_whole().map(|()| (Vec::new(), None));
        };
        let row = unit.lines(&self.dwarf)?.within(address..address.saturating_add(1)).next();
        let mut location = row.and_then(|(_, place)| self.locate(unit, place));
        let mut frames = Vec::with_capacity(8);
        let mut add_scopes = || -> Result<_> {
            let raw = unit.raw.unit_ref(&self.dwarf);
            let functions = cached(&unit.functions, || Functions::read(raw))?;
            let Some(function) = functions.at(address) else { return Ok(None) };
            for scope in function.scopes(raw, address)? {
                frames.push(Frame { function: self.name(unit, scope.origin)?, location });
                location = self.locate(unit, scope.call_site);
            }
            Ok(Some(function.start))
        };
        let start = add_scopes().map_err(|fault| unit.blame(fault))?;
        if frames.is_empty() && location.is_some() {
            frames.push(Frame { function: None, location });
        }
        Ok((frames, start))
    }

    pub fn line_rows(&self, addresses: Range<u64>) -> Result<Vec<LineRow<'_>>, Error> {
        let mut rows = Vec::new();
        for (addresses, index) in self.by_address.within(addresses) {
            let unit = &self.units[index];
            rows.extend(unit.lines(&self.dwarf)?.within(addresses).filter_map(
                |(addresses, place)| {
                    Some(LineRow { addresses, location: self.locate(unit, place)? })
                },
            ));
        }
        if rows.is_empty() {
            self.check_whole()?;
        }
        Ok(rows)
    }

    /// Where the variable that starts at this address is declared.
    pub fn declaration(&self, address: u64) -> Result<Option<Location<'_>>, Error> {
        for unit in &self.units {
            let find = || -> Result<_> {
                let raw = unit.raw.unit_ref(&self.dwarf);
                let variables = cached(&unit.variables, || variables::read(raw))?;
                let Some(&entry) = variables.get(&address) else { return Ok(None) };
                let number = |found: &Found<'_, '_>| found.1.udata_value().map_or(0, narrow);
                let line = self
                    .inherited(unit, entry, &[gimli::DW_AT_decl_line])?
                    .as_ref()
                    .map_or(0, number);
                Ok(self.inherited(unit, entry, &[gimli::DW_AT_decl_file])?.and_then(|file| {
                    self.locate(file.0, Place { file: number(&file), line, column: 0 })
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

    fn name(&self, unit: &Unit<'data>, entry: UnitOffset) -> Result<Option<Cow<'data, str>>> {
        let mut names = unit.names.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(match names.entry(entry) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(slot) => slot.insert(self.read_name(unit, entry)?).clone(),
        })
    }

    /// A function's mangled name, or else its plain one.
    fn read_name(&self, unit: &Unit<'data>, entry: UnitOffset) -> Result<Option<Cow<'data, str>>> {
        for names in
            [&[gimli::DW_AT_linkage_name, gimli::DW_AT_MIPS_linkage_name][..], &[gimli::DW_AT_name]]
        {
            if let Some((unit, name)) = self.inherited(unit, entry, names)? {
                return Ok(Some(
                    self.dwarf.attr_string(&unit.raw, name.value())?.to_string_lossy(),
                ));
            }
        }
        Ok(None)
    }

    /// One of `names` from an entry, or from the entry that it is an instance or definition of.
    fn inherited<'a>(
        &'a self,
        mut unit: &'a Unit<'data>,
        mut entry: UnitOffset,
        names: &[DwAt],
    ) -> Result<Option<Found<'a, 'data>>> {
        for _ in 0..MOST_LINKS {
            let mut link = None;
            let current = unit.raw.entry(entry)?;
            let mut attributes = current.attrs();
            while let Some(attribute) = attributes.next()? {
                if names.contains(&attribute.name()) {
                    return Ok(Some((unit, attribute)));
                } else if matches!(
                    attribute.name(),
                    gimli::DW_AT_abstract_origin | gimli::DW_AT_specification
                ) {
                    link = Some(attribute.value());
                }
            }
            (unit, entry) = match link {
                Some(AttributeValue::UnitRef(entry)) => (unit, entry),
                Some(AttributeValue::DebugInfoRef(offset)) => self.entry_at(offset)?,
                _ => break,
            };
        }
        Ok(None)
    }

    fn entry_at(&self, offset: gimli::DebugInfoOffset) -> Result<(&Unit<'data>, UnitOffset)> {
        let unit = self.units[..self.units.partition_point(|unit| unit.offset <= offset.0)].last();
        let found = unit.and_then(|unit| Some((unit, offset.to_unit_offset(&unit.raw.header)?)));
        Ok(found.ok_or(gimli::Error::NoEntryAtGivenOffset)?)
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
            variables: OnceLock::new(),
            names: Mutex::default(),
        }
    }

    fn blame(&self, fault: Fault) -> Error {
        fault.at(".debug_info", self.offset)
    }

    fn lines(&self, dwarf: &gimli::Dwarf<Slice<'data>>) -> Result<&Lines, Error> {
        cached(&self.lines, || Lines::read(self.raw.unit_ref(dwarf))).map_err(|fault| {
            let program = self.raw.line_program.as_ref();
            fault.at(".debug_line", program.map_or(0, |program| program.header().offset().0))
        })
    }

    /// The code that it describes. A unit that doesn't say covers what its line table does.
    fn ranges(&self, dwarf: &gimli::Dwarf<Slice<'data>>) -> Result<Vec<Range<u64>>> {
        let ranges = functions::unit_ranges(self.raw.unit_ref(dwarf))?;
        if !ranges.is_empty() {
            return Ok(ranges);
        }
        Ok(cached(&self.lines, || Lines::read(self.raw.unit_ref(dwarf)))?.sequences().collect())
    }
}
