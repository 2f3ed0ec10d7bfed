//! A code object, indexed for writing.

use std::collections::HashMap;

use gpuobj_analysis::model::{Program, RoutineId};
use gpuobj_isa::Decoder;
use gpuobj_isa::rules::Dialect;
use gpuobj_object::{CodeObject, Section};
use gpuobj_target::{Generation, WaveSize};

use crate::pieces::{self, Piece};
use crate::symbols::Symbols;
use crate::{Error, Options, target};

/// The processors that LLVM dropped before release 22.
const DROPPED: [&str; 2] = ["gfx940", "gfx941"];

pub(crate) struct Object<'a> {
    pub program: &'a Program<'a>,
    /// The code object version.
    pub version: u32,
    /// The mode that the assembler will be in.
    pub dialect: Dialect,
    pub symbols: Symbols<'a>,
    pub pieces: Vec<Piece>,
    pub sections_by_address: Vec<&'a Section>,
    /// For each name, the first section that has it.
    pub first_sections: HashMap<&'a str, usize>,
}

impl<'a> Object<'a> {
    pub fn new(program: &'a Program<'a>, options: &Options) -> Result<Self, Error> {
        let (object, processor) = (program.object(), program.processor());
        let version = object.version().ok_or_else(|| Error::NotHsa(object.isa_name()))?;
        if !(4..=6).contains(&version) {
            return Err(Error::Version(version));
        }
        let usual = Dialect::new(processor);
        if usual.llvm23 || DROPPED.contains(&processor.name()) {
            return Err(Error::Processor(processor));
        }
        let dialect = usual.with_wave(options.wave_size.unwrap_or(usual.wave));
        let symbols = Symbols::new(object)?;
        Ok(Self {
            program,
            version,
            dialect: dialect.with_true16(usual.true16 || options.true16),
            pieces: pieces::cut(program, &symbols)?,
            symbols,
            sections_by_address: target::sections_by_address(object),
            first_sections: object.sections().iter().rev().map(|s| (&*s.name, s.index)).collect(),
        })
    }

    pub fn section(&self, index: usize) -> &'a Section {
        &self.program.object().sections()[index]
    }

    /// A piece's bytes, or none if its section takes no room in the file.
    pub fn bytes(&self, piece: &Piece) -> &'a [u8] {
        let section = self.section(piece.section);
        let data = self.program.object().elf().section_data(section).unwrap_or_default();
        let start = (piece.addresses.start - section.address) as usize;
        data.get(start..start + piece.size() as usize).unwrap_or_default()
    }

    /// The decoder that tells what a routine means. Flags that change the assembler's mode change
    /// this too.
    pub fn decoder(&self, routine: RoutineId) -> Decoder {
        let processor = self.dialect.processor;
        let is_forced = self.dialect.wave != processor.default_wave_size();
        let wave = if is_forced { self.dialect.wave } else { self.program.wave_size(routine) };
        let decoder = Decoder::new(processor).with_wave_size(wave).with_undefined(true);
        let code = self.program.routines()[routine].bytes;
        decoder.with_true16(self.dialect.true16 || decoder.needs_true16(code))
    }

    /// gfx101x mishandles one offset, so the assembler puts an `s_nop` after a branch that may have it.
    pub fn pads_branches(&self) -> bool {
        let version = self.dialect.processor.version();
        (version.major, version.minor) == (10, 1)
    }

    /// Whether a routine has 64 lanes where the assembler assumes 32.
    pub fn is_wider_than_assembler(&self, routine: RoutineId) -> bool {
        self.dialect.generation >= Generation::Gfx10
            && self.dialect.wave == WaveSize::Wave32
            && self.program.wave_size(routine) == WaveSize::Wave64
    }
}
