//! What a code object is, apart from where the linker put its sections.
//!
//! It finds pointers by their encodings in the ISA manuals, and shares no analysis with the writer.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use gpuobj_object::{Elf, Section, SymbolKind};

const GET_PC: [u32; 3] = [0xbe80_1c00, 0xbe80_1f00, 0xbe80_4700];
const ADD_LITERAL: u32 = 0x8000_ff00;
const ADD_LITERAL_WITH_CARRY: u32 = 0x8200_ff00;
const ADD_WIDE_LITERAL: u32 = 0xa980_fe00;
/// `s_nop 0` and `s_code_end`.
const PADDING: [u32; 2] = [0xbf80_0000, 0xbf9f_0000];
const GFX1250: u32 = 0x49;
const XNACK_ANY: u32 = 0x100;
const RELATIVE64: u32 = 13;

pub struct Image {
    /// By name, with zeros for the distances that `facts` has.
    sections: BTreeMap<String, Vec<u8>>,
    notes: Vec<Vec<u8>>,
    /// The header, the symbols, and where each pointer and relocation leads.
    facts: BTreeSet<String>,
}

fn is_compared(section: &Section) -> bool {
    const CONTENT: [u32; 4] = [1, 8, 14, 15];
    let is_remade =
        [".got", ".relro_padding", ".eh_frame"].iter().any(|n| section.name.starts_with(n));
    section.is_loaded() && section.size > 0 && CONTENT.contains(&section.kind) && !is_remade
}

/// An address by the nearest section.
fn place(elf: &Elf, address: u64) -> String {
    let distance = |s: &&Section| address.abs_diff(address.clamp(s.address, s.addresses().end - 1));
    let candidates = elf.sections().iter().filter(|s| is_compared(s) || s.name == ".got");
    let section = candidates.min_by_key(distance).unwrap();
    format!("{}{:+}", section.name, address.wrapping_sub(section.address) as i64)
}

/// For the address of each relocated field, its type and what it leads to.
fn relocations(elf: &Elf) -> BTreeMap<u64, (u32, String)> {
    let mut all = BTreeMap::new();
    for table in elf.sections().iter().filter(|section| section.is_relocations()) {
        let patched = &elf.sections()[table.info as usize];
        if elf.is_relocatable() && !is_compared(patched) {
            continue;
        }
        let symbols = elf.symbols_in(&elf.sections()[table.link as usize]).unwrap();
        for relocation in elf.relocations_in(table).unwrap() {
            let addend = relocation.addend.unwrap();
            let symbol = symbols.iter().find(|symbol| symbol.index == relocation.symbol);
            let target = match symbol.map(|symbol| (symbol, symbol.section)) {
                _ if relocation.kind == RELATIVE64 => place(elf, addend as u64),
                Some((symbol, Some(index))) => {
                    let section = &elf.sections()[index];
                    format!(
                        "{}{:+}",
                        section.name,
                        (symbol.address - section.address) as i64 + addend
                    )
                }
                _ => format!("{:?}{addend:+}", symbol.map(|symbol| &symbol.name)),
            };
            let base = if elf.is_relocatable() { patched.address } else { 0 };
            all.insert(base + relocation.offset, (relocation.kind, target));
        }
    }
    all
}

/// Clears the literals that are added to a program counter. It gives their offsets and the sums'.
fn take_distances(code: &mut [u8]) -> Vec<(usize, i64)> {
    let words = code.as_chunks_mut::<4>().0;
    let mut distances = Vec::new();
    for at in 0..words.len() {
        let word = u32::from_le_bytes(words[at]);
        if !GET_PC.contains(&(word & 0xff80_ff00)) {
            continue;
        }
        let register = word >> 16 & 0x7f;
        let mut take = |opcode: u32, register: u32, which: usize| {
            let wanted = (opcode | register << 16 | register).to_le_bytes();
            let literal =
                at + 1 + which + words[at..].iter().take(8).position(|word| *word == wanted)?;
            Some((literal, i32::from_le_bytes(std::mem::take(words.get_mut(literal)?))))
        };
        let halves = [
            take(ADD_LITERAL, register, 0).or_else(|| take(ADD_WIDE_LITERAL, register, 0)),
            take(ADD_LITERAL_WITH_CARRY, register + 1, 0)
                .or_else(|| take(ADD_WIDE_LITERAL, register, 1)),
        ];
        if let [Some((literal, low)), high] = halves {
            let distance =
                high.map_or(low.into(), |(_, high)| i64::from(high) << 32 | i64::from(low as u32));
            distances.push((literal * 4, (at as i64 + 1) * 4 + distance));
        }
    }
    distances
}

impl Image {
    pub fn read(path: &Path) -> Self {
        let elf = Elf::parse(fs::read(path).unwrap().into()).unwrap();
        let symbols = elf.symbols().unwrap();
        let symbols = if symbols.is_empty() { elf.dynamic_symbols().unwrap() } else { symbols };
        let relocations = relocations(&elf);
        // Releases of LLVM differ in whether gfx1250 supports xnack, and name the target the same.
        let flags =
            if elf.flags() & 0x3ff == GFX1250 { elf.flags() | XNACK_ANY } else { elf.flags() };
        let header = format!("header {} {:#x} {}", elf.file_type(), flags, elf.abi_version());
        let mut facts = BTreeSet::from([header]);
        let mut sections: BTreeMap<String, Vec<u8>> = BTreeMap::new();
        for section in elf.sections().iter().filter(|section| is_compared(section)) {
            let Section { name, kind, flags, alignment, address, .. } = section;
            facts.insert(format!("section {name} {kind} {:#x} {alignment}", flags & 7));
            let mut bytes = elf.section_data(section).unwrap().to_vec();
            bytes.resize(section.size as usize, 0);
            let mut distances =
                if section.is_code() { take_distances(&mut bytes) } else { Vec::new() };
            for symbol in symbols.iter().filter(|s| s.section == Some(section.index)) {
                let start = (symbol.address - address) as usize;
                if symbol.name.ends_with(".kd") && symbol.size == 64 {
                    let field = bytes[start + 16..].first_chunk_mut().unwrap();
                    distances.push((
                        start + 16,
                        start as i64 + i64::from_le_bytes(std::mem::take(field)),
                    ));
                }
                if symbol.kind() != SymbolKind::Section {
                    let looks = (symbol.size, symbol.info, symbol.other);
                    facts.insert(format!("symbol {:?} {name}+{start} {looks:?}", symbol.name));
                }
            }
            for (field, (kind, target)) in relocations.range(section.addresses()) {
                facts.insert(format!("relocation {name}+{} {kind} {target}", field - address));
            }
            for (field, offset) in distances {
                let target = address.wrapping_add_signed(offset);
                let target = match (elf.section_at(target), relocations.get(&target)) {
                    _ if relocations.contains_key(&(address + field as u64)) => continue,
                    (Some(table), Some((_, entry))) if table.name == ".got" => {
                        format!("got {entry}")
                    }
                    _ => place(&elf, target),
                };
                facts.insert(format!("pointer {name}+{field} {target}"));
            }
            sections.entry(name.clone()).or_default().extend(bytes);
        }
        let notes = elf.notes().unwrap();
        let notes =
            notes.iter().map(|note| [note.name, &note.kind.to_le_bytes(), note.data].concat());
        Self { sections, notes: notes.collect(), facts }
    }

    /// A compiler pads its code's end to a cache line, so the length of that follows an edit.
    pub fn without_last_padding(mut self) -> Self {
        let text = self.sections.get_mut(".text").unwrap();
        while text.last_chunk().is_some_and(|&word| PADDING.contains(&u32::from_le_bytes(word))) {
            text.truncate(text.len() - 4);
        }
        self
    }

    #[track_caller]
    pub fn assert_same(&self, new: &Self) {
        let lost = Vec::from_iter(self.facts.difference(&new.facts).take(5));
        let gained = Vec::from_iter(new.facts.difference(&self.facts).take(5));
        assert!(lost.is_empty() && gained.is_empty(), "lost {lost:#?}, and gained {gained:#?}");
        for (name, old) in &self.sections {
            let new = &new.sections[name];
            let change = old.iter().zip(new).position(|(old, new)| old != new);
            assert_eq!(
                (change, old.len()),
                (None, new.len()),
                "{name}'s first change, and its size"
            );
        }
        assert!(self.notes == new.notes, "the notes differ");
    }
}
