//! The symbol table and the DWARF of one code object, asked together.

use std::fmt;
use std::ops::Range;

use bytes::Bytes;
use gimli::SectionId;
use gpuobj_object::CodeObject;

use crate::dwarf::descent::{Descent, Found, ScopeId};
use crate::dwarf::{DebugInfo, Slice};
use crate::range_map::RangeMap;
use crate::symbols::Symbols;
use crate::variables::{Type, TypeId, Variable};
use crate::{Error, Frame, LineRow, Location, Symbol};

/// Location lists are large, and only variables need them.
const LOCATION_SECTIONS: [SectionId; 2] = [SectionId::DebugLoc, SectionId::DebugLocLists];

const NEEDED_SECTIONS: [SectionId; 9] = [
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugInfo,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
];

type Sections = gimli::DwarfSections<Bytes>;

self_cell::self_cell!(
    struct OwnedDebugInfo {
        owner: Sections,
        #[not_covariant]
        dependent: DebugInfo,
    }
);

/// Answers questions about the addresses of one code object.
///
/// It keeps what it needs of the object alive, reads each part of the DWARF once, when it is first
/// needed, and can be shared between threads. Addresses are the code object's own: subtract the
/// load bias from a pc first.
pub struct Symbolizer {
    symbols: Symbols,
    code: RangeMap<()>,
    debug_info: Result<OwnedDebugInfo, Error>,
}

impl Symbolizer {
    /// Fails only if the symbol table is damaged. Damage in the DWARF is reported by the questions
    /// that meet it, and [`Symbolizer::symbol`] still answers then.
    pub fn new(object: &dyn CodeObject) -> Result<Self, Error> {
        Self::read(object, &[])
    }

    /// As [`Symbolizer::new`], and it can also say where variables are.
    #[doc(hidden)]
    pub fn with_variables(object: &dyn CodeObject) -> Result<Self, Error> {
        Self::read(object, &LOCATION_SECTIONS)
    }

    fn read(object: &dyn CodeObject, more_sections: &[SectionId]) -> Result<Self, Error> {
        object.elf().require_sections()?;
        let is_needed = |id| NEEDED_SECTIONS.contains(&id) || more_sections.contains(&id);
        let load = |id: SectionId| match is_needed(id) {
            true => object.debug_section(id.name()).map(Option::unwrap_or_default),
            false => Ok(Bytes::new()),
        };
        let parse = |sections| {
            OwnedDebugInfo::new(sections, |sections| {
                DebugInfo::new(sections.borrow(|bytes| Slice::new(bytes, gimli::LittleEndian)))
            })
        };
        let code = object.sections().iter().filter(|section| section.is_code());
        Ok(Self {
            symbols: Symbols::read(object)?,
            code: RangeMap::new(code.map(|section| (section.addresses(), ())).collect()),
            debug_info: Sections::load(load).map(parse).map_err(Error::from),
        })
    }

    fn debug_info(&self) -> Result<&OwnedDebugInfo, Error> {
        self.debug_info.as_ref().map_err(Error::clone)
    }

    /// Whether the object has DWARF, readable or not.
    pub fn has_debug_info(&self) -> bool {
        !self.debug_info.as_ref().is_ok_and(|info| info.with_dependent(|_, info| info.is_empty()))
    }

    /// Whether the address is in a section of instructions.
    pub fn is_code(&self, address: u64) -> bool {
        self.code.get(address).is_some()
    }

    /// The functions that an instruction belongs to: the innermost inlined one first, and the one
    /// that holds the code last. Without DWARF there is one frame, from the symbol table. An
    /// address in no function has none.
    pub fn frames(&self, address: u64) -> Result<Vec<Frame<'_>>, Error> {
        self.frames_from(address, |info| info.frames(address))
    }

    fn frames_from<'s>(
        &'s self,
        address: u64,
        read: impl FnOnce(&'s DebugInfo) -> Result<(Vec<Frame<'s>>, Option<u64>), Error>,
    ) -> Result<Vec<Frame<'s>>, Error> {
        if !self.is_code(address) {
            return Ok(Vec::new());
        }
        let (mut frames, start) = self.debug_info()?.with_dependent(|_, info| read(info))?;
        if let Some(symbol) = self.symbol(address).filter(|symbol| symbol.is_code) {
            let function = Some(symbol.name.as_str().into());
            match frames.last_mut() {
                None => frames.push(Frame { function, location: None }),
                // `-gline-tables-only` leaves mangled names out of the DWARF. A symbol that starts
                // elsewhere is a kernel with subroutines, which only the DWARF names.
                Some(frame) if frame.function.is_none() || start == Some(symbol.address) => {
                    frame.function = function;
                }
                Some(_) => {}
            }
        }
        Ok(frames)
    }

    /// The function or variable that holds an address, by the symbol table alone.
    pub fn symbol(&self, address: u64) -> Option<&Symbol> {
        self.symbols.at(address)
    }

    /// Where a variable is declared.
    pub fn declaration(&self, variable: &Symbol) -> Result<Option<Location<'_>>, Error> {
        self.debug_info()?.with_dependent(|_, info| info.declaration(variable.address))
    }

    /// The line table over a range of addresses, in order. It gives the location of each address's
    /// innermost frame, much faster than [`Symbolizer::frames`].
    pub fn line_rows(&self, addresses: Range<u64>) -> Result<Vec<LineRow<'_>>, Error> {
        let mut rows = Vec::new();
        self.each_line_row(addresses, |row| rows.push(row)).map(|()| rows)
    }

    /// As [`Symbolizer::line_rows`], without gathering them.
    #[doc(hidden)]
    #[inline]
    pub fn each_line_row<'s>(
        &'s self,
        addresses: Range<u64>,
        each: impl FnMut(LineRow<'s>),
    ) -> Result<(), Error> {
        self.debug_info()?.with_dependent(|_, info| info.line_rows(addresses, each))
    }

    /// For questions about the inlined calls of one function, or of a few.
    #[doc(hidden)]
    pub fn calls(&self) -> Calls<'_> {
        Calls { symbolizer: self, descent: Descent::default() }
    }

    /// Fails if any unit's own entry is damaged, whichever addresses it describes.
    #[doc(hidden)]
    pub fn check_units(&self) -> Result<(), Error> {
        self.debug_info()?.with_dependent(|_, info| info.check_whole())
    }

    /// The variables in scope at an instruction: those of the innermost scope first, and the
    /// unit's own last.
    #[doc(hidden)]
    pub fn variables(&self, address: u64) -> Result<Vec<Variable<'_>>, Error> {
        self.debug_info()?.with_dependent(|_, info| info.variables(address))
    }

    /// What a type is made of, under its aliases and qualifiers.
    #[doc(hidden)]
    pub fn describe(&self, id: TypeId) -> Result<Type, Error> {
        self.debug_info()?.with_dependent(|_, info| info.describe(id))
    }
}

impl fmt::Debug for Symbolizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Symbolizer").finish_non_exhaustive()
    }
}

/// Finds inlined calls from the outside in. It reads only those that it passes, and keeps them only as
/// long as it lives, so it suits a caller that visits each function once.
#[doc(hidden)]
pub struct Calls<'s> {
    symbolizer: &'s Symbolizer,
    descent: Descent,
}

impl<'s> Calls<'s> {
    /// What it reads from.
    pub fn symbolizer(&self) -> &'s Symbolizer {
        self.symbolizer
    }

    /// The scope of the whole function that holds an address.
    pub fn function_at(&mut self, address: u64) -> Result<Option<ScopeId>, Error> {
        self.symbolizer
            .debug_info()?
            .with_dependent(|_, info| self.descent.function_at(info, address))
    }

    /// The outermost call within a scope that holds an address.
    pub fn call_in(&mut self, scope: ScopeId, address: u64) -> Result<Found<'s>, Error> {
        let info = self.symbolizer.debug_info()?;
        info.with_dependent(|_, info| self.descent.call_in(info, scope, address))
    }

    /// As [`Symbolizer::frames`].
    pub fn frames(&mut self, address: u64) -> Result<Vec<Frame<'s>>, Error> {
        self.symbolizer.frames_from(address, |info| self.descent.frames(info, address))
    }
}
