//! Listings: one for people, and the text of `llvm-objdump -d`.

mod annotated;
mod buffer;
mod gauge;
mod intel;
mod objdump;
mod objdump_lines;
mod ordered;
mod page;
mod plain_lines;
mod source;

use std::io::Write;
use std::ops::Range;

use gpuobj_object::CodeObject;
use gpuobj_symbolize::Symbolizer;
use gpuobj_target::WaveSize;

use crate::Error;
use crate::model::{Program, Routine, RoutineKind, Syntax};
pub use source::Sources;
#[doc(hidden)]
pub use source::own_frame;

/// A code object's instructions as text. Large objects are listed on all cores, in order, with a
/// few megabytes of text held at once.
#[derive(Clone)]
#[must_use]
pub struct Listing<'a> {
    object: &'a dyn CodeObject,
    /// In order and apart.
    only: Option<Vec<Range<u64>>>,
    syntax: Syntax,
    color: bool,
    width: Option<usize>,
    source: Option<(&'a Symbolizer, &'a Sources)>,
    is_live: bool,
}

impl<'a> Listing<'a> {
    /// All of the code, without colour.
    pub fn new(object: &'a dyn CodeObject) -> Self {
        Self {
            object,
            only: None,
            syntax: Syntax::default(),
            color: false,
            width: None,
            source: None,
            is_live: false,
        }
    }

    /// Lists only the functions whose symbol or first instruction is within these addresses.
    pub fn only(self, addresses: impl IntoIterator<Item = Range<u64>>) -> Self {
        let mut ranges: Vec<_> = addresses.into_iter().collect();
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        Self { only: Some(ranges), ..self }
    }

    /// Sets the wave size, whatever the descriptors or LLVM's defaults say.
    pub fn wave_size(mut self, wave_size: Option<WaveSize>) -> Self {
        self.syntax.wave_size = wave_size;
        self
    }

    /// Uses true16 syntax (`v1.h`) throughout, on the processors that have it.
    pub fn true16(mut self, always: bool) -> Self {
        self.syntax.true16 = always;
        self
    }

    /// Colours the listing for people with ANSI escapes.
    pub fn color(self, color: bool) -> Self {
        Self { color, ..self }
    }

    /// Fits the names and comments of the listing for people to a terminal's columns.
    pub fn width(self, width: Option<usize>) -> Self {
        Self { width, ..self }
    }

    /// Puts source lines among the instructions of the listing for people.
    pub fn source(self, symbolizer: &'a Symbolizer, sources: &'a Sources) -> Self {
        Self { source: Some((symbolizer, sources)), ..self }
    }

    /// Puts a gauge of the live registers beside each instruction of the listing for people, and
    /// says what each wait is for.
    pub fn live(self, is_live: bool) -> Self {
        Self { is_live, ..self }
    }

    /// The code object, decoded as this listing decodes it.
    pub fn program(&self) -> Result<Program<'a>, Error> {
        Ok(Program::new(self.object)?.with_syntax(self.syntax))
    }

    /// The routines of [`Listing::program`] that are listed.
    pub fn routines<'p>(&self, program: &'p Program<'p>) -> Vec<&'p Routine<'p>> {
        // In code object V2 a kernel's symbol is at its header, and its code starts after that.
        let is_selected = |r: &&Routine| self.selects(r.address) || self.selects(r.code.start);
        let code = program.routines().iter().filter(|r| r.kind != RoutineKind::Padding);
        code.filter(is_selected).collect()
    }

    /// Writes the listing for people: demangled names, labels, loop heads, and what pointers point
    /// at. Each kernel has its descriptor's wave size, and true16 if its code needs it. Intel's code
    /// goes through `iga64`.
    ///
    /// # Errors
    /// Damaged DWARF is reported after the whole listing has been written.
    pub fn write(&self, out: &mut (dyn Write + Send)) -> Result<(), Error> {
        let page = page::Page::new(self);
        match self.program() {
            Ok(program) => annotated::write(&page, &program, out),
            Err(Error::NotAmd) if !self.is_live => intel::write(&page, out),
            Err(error) => Err(error),
        }?;
        page.finish()
    }

    /// Writes what `llvm-objdump-22 -d` prints for a file of this name.
    pub fn write_objdump(
        &self,
        file_name: &str,
        out: &mut (dyn Write + Send),
    ) -> Result<(), Error> {
        objdump::write(self, file_name, out)
    }

    fn selects(&self, address: u64) -> bool {
        self.only.as_ref().is_none_or(|ranges| {
            let first = ranges.partition_point(|range| range.end <= address);
            ranges.get(first).is_some_and(|range| range.contains(&address))
        })
    }
}
