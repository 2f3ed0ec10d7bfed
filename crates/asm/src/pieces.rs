//! Cutting the loaded sections into code, padding, data and kernel descriptors.

use std::ops::Range;

use gpuobj_analysis::model::{Program, Routine, RoutineId, RoutineKind, without_padding};
use gpuobj_isa::{Decoder, Flow};
use gpuobj_object::layout::DESCRIPTOR_SUFFIX;
use gpuobj_object::{CodeObject, Section, SymbolKind};
use gpuobj_target::Capability;
use object::elf::{SHF_ALLOC, SHT_FINI_ARRAY, SHT_INIT_ARRAY, SHT_NOBITS, SHT_PROGBITS};

use crate::Error;
use crate::symbols::Symbols;
use crate::text::WORD;

pub(crate) const DESCRIPTOR_SIZE: u64 = 64;

/// Kernels start at multiples of 256 bytes.
pub(crate) const KERNEL_ALIGNMENT: u32 = 8;

/// An address with its section, since one section's end can be another's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub section: usize,
    pub address: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub section: usize,
    pub addresses: Range<u64>,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A routine's instructions, from one symbol to the next.
    Code(RoutineId),
    Padding,
    /// What a symbol gives a size to.
    Variable,
    /// Data that no symbol covers.
    Unnamed,
    /// A kernel descriptor, with the position of its symbol.
    Descriptor(usize),
    /// No bytes, but the place for the symbols at a section's end.
    End,
}

impl Piece {
    pub fn start(&self) -> Place {
        Place { section: self.section, address: self.addresses.start }
    }

    pub fn size(&self) -> u64 {
        self.addresses.end - self.addresses.start
    }
}

/// Whether the linker makes a section anew.
pub(crate) fn is_made_by_linker(section: &Section) -> bool {
    matches!(&*section.name, ".got" | ".relro_padding")
}

/// Whether the source has a section's bytes. Unwind tables would go stale with the first edit.
pub(crate) fn is_written(section: &Section) -> bool {
    section.flags & u64::from(SHF_ALLOC) != 0
        && matches!(section.kind, SHT_PROGBITS | SHT_NOBITS | SHT_INIT_ARRAY | SHT_FINI_ARRAY)
        && !is_made_by_linker(section)
        && !section.name.starts_with(".eh_frame")
}

/// A kernel that has its arguments preloaded starts with 256 bytes of code that loads them itself.
/// Firmware that preloads them starts the waves here, after that code.
pub(crate) fn preloaded_entry(program: &Program, routine: &Routine) -> Option<u64> {
    let is_preloaded = program.processor().has(Capability::AlignedTuples)
        && program.descriptor(routine.id)?.field("kernarg_preload_spec_length")? > 0;
    is_preloaded.then(|| routine.code.start.saturating_add(1 << KERNEL_ALIGNMENT))
}

/// All of the written sections, by place.
pub(crate) fn cut(program: &Program, symbols: &Symbols) -> Result<Vec<Piece>, Error> {
    let object = program.object();
    let mut sections: Vec<_> = object.sections().iter().filter(|s| is_written(s)).collect();
    let mut pieces = Vec::new();
    for section in &sections {
        object.elf().section_data(section)?;
        Cutter { program, symbols, section, pieces: &mut pieces, next: section.address }.cut();
    }
    sections.retain(|section| section.size > 0);
    sections.sort_by_key(|section| section.address);
    match sections.array_windows().find(|[a, b]| b.address < a.addresses().end) {
        Some([a, b]) => Err(Error::Layout(format!("sections {} and {} overlap", a.name, b.name))),
        None => Ok(pieces),
    }
}

/// The position of the piece that holds a place.
pub(crate) fn holding(pieces: &[Piece], place: Place) -> usize {
    pieces.partition_point(|piece| piece.start() <= place).saturating_sub(1)
}

struct Cutter<'a> {
    program: &'a Program<'a>,
    symbols: &'a Symbols<'a>,
    section: &'a Section,
    pieces: &'a mut Vec<Piece>,
    /// Where the last piece ends.
    next: u64,
}

impl Cutter<'_> {
    fn cut(mut self) {
        let (section, placed) = (self.section, &self.symbols.placed);
        let end = section.addresses().end;
        let first = placed.partition_point(|named| named.place().section < section.index);
        let own = (first..placed.len()).take_while(|&i| placed[i].place().section == section.index);
        for index in own {
            let symbol = &placed[index].symbol;
            let symbol_end = symbol.address.saturating_add(symbol.size).min(end);
            let is_data = symbol.kind() == SymbolKind::Object || !section.is_code();
            if symbol.address >= self.next && (section.is_code() || symbol.size > 0) {
                self.fill_to(symbol.address);
            }
            let is_descriptor = symbol.name.ends_with(DESCRIPTOR_SUFFIX)
                && section.kind == SHT_PROGBITS
                && symbol.address == self.next
                && symbol_end - symbol.address == DESCRIPTOR_SIZE;
            if is_descriptor {
                self.push(symbol_end, Kind::Descriptor(index));
            } else if is_data && symbol.size > 0 && symbol_end > self.next {
                self.push_variable(symbol.address..symbol_end);
            }
        }
        self.fill_to(end);
        self.push(end, Kind::End);
    }

    /// Variables that overlap are one piece.
    fn push_variable(&mut self, addresses: Range<u64>) {
        match self.pieces.last_mut() {
            Some(last) if addresses.start < self.next && last.kind == Kind::Variable => {
                last.addresses.end = addresses.end;
                self.next = addresses.end;
            }
            _ => self.push(addresses.end, Kind::Variable),
        }
    }

    /// Adds pieces for what no variable covers.
    fn fill_to(&mut self, end: u64) {
        while self.next < end {
            let routine = self.program.routine_at(self.next).filter(|_| self.section.is_code());
            let (kind, end) = match routine {
                Some(routine) if routine.kind == RoutineKind::Padding => {
                    (Kind::Padding, routine.code.end.min(end))
                }
                Some(routine) => {
                    let body = preloaded_entry(self.program, routine).filter(|&at| at > self.next);
                    let end = routine.code.end.min(end).min(body.unwrap_or(u64::MAX));
                    let next = self.program.routine_at(end);
                    if body == Some(end)
                        || next.is_some_and(|it| it.is_kernel() && it.address == end)
                    {
                        self.push_before_entry(routine, end);
                        continue;
                    }
                    (Kind::Code(routine.id), end)
                }
                None => (Kind::Unnamed, end),
            };
            self.push(end, kind);
        }
    }

    /// Adds code that ends where waves start. It may hold the padding that aligns that place.
    fn push_before_entry(&mut self, routine: &Routine, end: u64) {
        let offset = |address: u64| address.saturating_sub(routine.code.start) as usize;
        let bytes = &routine.bytes[offset(self.next)..offset(end)];
        let padding = (bytes.len() - without_padding(bytes).len()) as u64;
        // After any other instruction, the same words would be run, or be a part of it.
        let last = without_padding(bytes).last_chunk::<WORD>();
        let last = last.and_then(|word| Decoder::new(self.program.processor()).decode(word).ok());
        let leaves = |flow| matches!(flow, Flow::Terminate | Flow::Branch | Flow::IndirectBranch);
        if padding > 0 && last.is_some_and(|instruction| leaves(instruction.flow())) {
            self.push(end - padding, Kind::Code(routine.id));
            self.push(end, Kind::Padding);
        } else {
            self.push(end, Kind::Code(routine.id));
        }
    }

    fn push(&mut self, end: u64, kind: Kind) {
        self.pieces.push(Piece { section: self.section.index, addresses: self.next..end, kind });
        self.next = end;
    }
}
