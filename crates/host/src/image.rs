//! A linked file as it would be in memory.

use std::collections::HashMap;

use object::read::elf::ElfFile64;
use object::{
    Architecture, LittleEndian, Object, ObjectKind, ObjectSection, ObjectSegment, ObjectSymbol,
    ObjectSymbolTable, RelocationTarget,
};

const POINTER_BYTES: usize = 8;

pub struct Image<'a> {
    /// By address.
    segments: Vec<Segment<'a>>,
    /// The words that the loader fills in, by their address.
    relocated: HashMap<u64, Pointee<'a>>,
    /// The addresses of the words that point at constructors.
    constructor_slots: std::ops::Range<u64>,
    pub file_size: usize,
}

struct Segment<'a> {
    address: u64,
    offset: u64,
    bytes: &'a [u8],
}

#[derive(Clone, Copy)]
pub enum Pointee<'a> {
    Address(u64),
    Import(&'a [u8]),
}

impl<'a> Image<'a> {
    pub fn parse(data: &'a [u8]) -> Option<Self> {
        let file = ElfFile64::<LittleEndian>::parse(data).ok()?;
        if file.architecture() != Architecture::X86_64 || file.kind() == ObjectKind::Relocatable {
            return None;
        }
        let mut segments = Vec::from_iter(file.segments().filter_map(|segment| {
            let bytes = segment.data().ok()?;
            Some(Segment { address: segment.address(), offset: segment.file_range().0, bytes })
        }));
        segments.sort_by_key(|segment| segment.address);

        let symbols = file.dynamic_symbol_table()?;
        let pointee = |relocation: object::Relocation| match relocation.target() {
            RelocationTarget::Symbol(index) => {
                let symbol = symbols.symbol_by_index(index).ok()?;
                Some(match symbol.is_undefined() {
                    true => Pointee::Import(symbol.name_bytes().ok()?),
                    false => {
                        Pointee::Address(symbol.address().wrapping_add_signed(relocation.addend()))
                    }
                })
            }
            _ => Some(Pointee::Address(relocation.addend() as u64)),
        };
        // Sections may overlap, and so repeat the same relocations without end.
        let relocations = file.dynamic_relocations()?.take(data.len() / POINTER_BYTES);
        let relocated = relocations.filter_map(|(at, relocation)| Some((at, pointee(relocation)?)));
        let slots = file.section_by_name(".init_array")?;
        let slots_end = slots.address().checked_add(slots.data().ok()?.len() as u64)?;
        Some(Self {
            segments,
            relocated: relocated.collect(),
            constructor_slots: slots.address()..slots_end,
            file_size: data.len(),
        })
    }

    pub fn constructors(&self) -> impl Iterator<Item = u64> {
        self.constructor_slots
            .clone()
            .step_by(POINTER_BYTES)
            .filter_map(|slot| self.address_in(slot))
    }

    fn segment_at(&self, address: u64) -> Option<(&Segment<'a>, usize)> {
        let after = self.segments.partition_point(|segment| segment.address <= address);
        let segment = &self.segments[after.checked_sub(1)?];
        let offset = usize::try_from(address - segment.address).ok()?;
        (offset < segment.bytes.len()).then_some((segment, offset))
    }

    /// The bytes from an address to the end of its segment.
    pub fn bytes_from(&self, address: u64) -> Option<&'a [u8]> {
        self.segment_at(address).map(|(segment, offset)| &segment.bytes[offset..])
    }

    pub fn file_offset(&self, address: u64) -> Option<u64> {
        self.segment_at(address).map(|(segment, offset)| segment.offset + offset as u64)
    }

    /// What a word holds once the file is loaded at 0.
    pub fn pointer_in(&self, slot: u64) -> Option<Pointee<'a>> {
        let stored = || Some(u64::from_le_bytes(*self.bytes_from(slot)?.first_chunk()?));
        self.relocated.get(&slot).copied().or_else(|| stored().map(Pointee::Address))
    }

    pub fn address_in(&self, slot: u64) -> Option<u64> {
        match self.pointer_in(slot)? {
            Pointee::Address(address) => Some(address),
            Pointee::Import(_) => None,
        }
    }
}
