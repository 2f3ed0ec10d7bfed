//! Everything that holds a bundle's address: registration records, relocations and symbols.

use std::collections::HashMap;

use object::elf::{self, Rela64, Relr64, Sym64};
use object::read::elf::{FileHeader, RelrIterator, SectionHeader};
use object::{I64Bytes, LittleEndian as LE, Pod, U64Bytes};

use super::Move;
use super::edits::Edits;
use super::file::{Header, HostFile, Placed, Section, malformed, overlap};
use crate::Error;
use crate::error::{ensure, unsupported};

type Word = U64Bytes<LE>;

/// A registration record is three words: this magic with version 1, a pointer, and a spare.
const RECORD_HEAD: u64 = 1 << 32 | 0x4849_5046;
const KPACK_RECORD_MAGIC: u32 = 0x4b50_4948;

const DT_RELRSZ: u32 = 35;
const DT_RELR: u32 = 36;
const UNSUPPORTED_RELOCATIONS: [(u32, &str); 5] = [
    (elf::DT_REL, "DT_REL"),
    (0x4000_0026, "DT_CREL"),
    (0x6000_000f, "DT_ANDROID_REL"),
    (0x6000_0011, "DT_ANDROID_RELA"),
    (0x6fff_e000, "DT_ANDROID_RELR"),
];

/// A word that the loader fills in.
pub(super) struct Pointer<'a> {
    /// The word's address.
    pub address: u64,
    /// The address in this file that it ends up holding, if it is one.
    pub target: Option<u64>,
    source: Source<'a>,
}

/// Where a pointer's target is written down.
enum Source<'a> {
    Addend(&'a I64Bytes<LE>),
    InPlace,
    /// The value of a symbol in the fat binary, which is changed with the other symbols.
    Symbol,
    /// Somewhere that can't be changed.
    Fixed,
}

impl Pointer<'_> {
    /// Whether its target can be changed without changing a symbol.
    pub(super) fn is_relative(&self) -> bool {
        matches!(self.source, Source::Addend(_) | Source::InPlace)
    }
}

impl<'a> HostFile<'a> {
    /// All dynamic relocations, found as the loader finds them.
    pub(super) fn dynamic_pointers(&self) -> Result<Vec<Pointer<'a>>, Error> {
        for (tag, name) in UNSUPPORTED_RELOCATIONS {
            ensure!(self.dynamic_value(tag).is_none(), "its relocations are in the {name} format");
        }
        let mut pointers = Vec::new();
        let eager = self.dynamic_table::<Rela64<LE>>(elf::DT_RELA, elf::DT_RELASZ)?;
        for rela in eager.iter().chain(self.dynamic_table(elf::DT_JMPREL, elf::DT_PLTRELSZ)?) {
            let addend = rela.r_addend.get(LE);
            let (target, source) = match (rela.r_type(LE, false), rela.r_sym(LE, false)) {
                (elf::R_X86_64_NONE, _) => continue,
                (elf::R_X86_64_RELATIVE, _) => {
                    (Some(addend as u64), Source::Addend(&rela.r_addend))
                }
                (elf::R_X86_64_64 | elf::R_X86_64_GLOB_DAT, index) => {
                    let symbol = self.dynamic_symbol(index)?;
                    let section = self.sections.iter().nth(symbol.st_shndx.get(LE).into());
                    let in_fatbin =
                        section.is_some_and(|section| std::ptr::eq(section, self.fatbin));
                    let value = (symbol.st_shndx.get(LE) != elf::SHN_UNDEF)
                        .then(|| symbol.st_value.get(LE));
                    let source =
                        if in_fatbin && addend == 0 { Source::Symbol } else { Source::Fixed };
                    (value.map(|value| value.wrapping_add_signed(addend)), source)
                }
                _ => (None, Source::Fixed),
            };
            pointers.push(Pointer { address: rela.r_offset.get(LE), target, source });
        }
        let packed = self.dynamic_table::<Relr64<LE>>(DT_RELR, DT_RELRSZ)?;
        let is_sane =
            |entry: &Relr64<LE>| entry.0.get(LE) & 1 == 1 || self.word(entry.0.get(LE)).is_ok();
        ensure!(packed.iter().all(is_sane), "a packed relocation is outside the file");
        for address in RelrIterator::<Header>::new(LE, packed) {
            let target = Some(self.word(address)?.get(LE));
            pointers.push(Pointer { address, target, source: Source::InPlace });
            ensure!(pointers.len() <= self.bytes.len() / 8, "it has more relocations than words");
        }
        Ok(pointers)
    }

    fn dynamic_table<T: Pod>(&self, address_tag: u32, size_tag: u32) -> Result<&'a [T], Error> {
        let size = self.dynamic_value(size_tag).filter(|size| *size != 0);
        let Some((address, size)) = self.dynamic_value(address_tag).zip(size) else {
            return Ok(&[]);
        };
        self.loaded(address, size as usize / size_of::<T>())
            .ok_or_else(|| unsupported!("the relocations at {address:#x} are outside the file"))
    }

    pub(super) fn word(&self, address: u64) -> Result<&'a Word, Error> {
        let word = self.loaded(address, 1).and_then(<[_]>::first);
        word.ok_or_else(|| unsupported!("the pointer at {address:#x} is outside the file"))
    }

    fn dynamic_symbol(&self, index: u32) -> Result<&'a Sym64<LE>, Error> {
        let offset = u64::from(index) * size_of::<Sym64<LE>>() as u64;
        let address =
            self.dynamic_value(elf::DT_SYMTAB).and_then(|table| table.checked_add(offset));
        let symbol = address.and_then(|address| self.loaded::<Sym64<LE>>(address, 1)?.first());
        symbol.ok_or_else(|| unsupported!("dynamic symbol {index} is outside the file"))
    }

    /// The symbols of both tables, each with the section that it is in.
    pub(super) fn symbols(&self) -> Result<Vec<(&'a Sym64<LE>, &'a Section)>, Error> {
        let sections = self.sections.iter().as_slice();
        let mut symbols = Vec::new();
        for kind in [elf::SHT_DYNSYM, elf::SHT_SYMTAB] {
            let table = self.sections.symbols(LE, &self.bytes[..], kind).map_err(malformed)?;
            symbols.extend(table.iter().filter_map(|symbol| {
                Some((symbol, sections.get(usize::from(symbol.st_shndx.get(LE)))?))
            }));
        }
        Ok(symbols)
    }

    /// The address of the pointer in each registration record.
    fn record_pointers(&self) -> Result<Vec<u64>, Error> {
        let section = self.section(".hipFatBinSegment")?;
        let section = section.ok_or_else(|| unsupported!("it has no .hipFatBinSegment section"))?;
        let addresses = section.addresses();
        let mut pointers = Vec::new();
        let mut address = addresses.start;
        while address < addresses.end {
            match self.word(address)?.get(LE) {
                0 => address += 8,
                RECORD_HEAD if address + 24 <= addresses.end => {
                    pointers.push(address + 8);
                    address += 24;
                }
                head if head as u32 == KPACK_RECORD_MAGIC => {
                    return Err(unsupported!("its GPU code has been moved to kpack archives"));
                }
                head => {
                    return Err(unsupported!(
                        "the registration record at {address:#x} is cut off or of an unknown kind ({head:#018x})"
                    ));
                }
            }
        }
        Ok(pointers)
    }

    /// Gives a pointer a new target, wherever the old one is written down but in a symbol.
    pub(super) fn redirect(
        &self,
        pointer: &Pointer<'a>,
        target: u64,
        edits: &mut Edits<'_>,
    ) -> Result<(), Error> {
        if let Source::Addend(addend) = pointer.source {
            edits.replace(addend, I64Bytes::new(LE, target as i64));
        }
        // GNU ld also stores an addend in the word itself.
        let word = self.word(pointer.address)?;
        if Some(word.get(LE)) == pointer.target {
            edits.set(word, target);
        }
        Ok(())
    }

    /// Makes every reference to a bundle follow it.
    ///
    /// Code that computes a bundle's address can't be seen, so a bundle must have a registration
    /// record, which is how clang's code reaches it.
    pub(super) fn redirect_to_bundles(
        &self,
        pointers: &[Pointer<'a>],
        moves: &[Move],
        new_section_address: u64,
        edits: &mut Edits<'_>,
    ) -> Result<(), Error> {
        let fatbin = self.fatbin.addresses();
        let bundle_at = |address: u64| {
            let offset = address.checked_sub(fatbin.start)?;
            moves.binary_search_by_key(&offset, |bundle| bundle.from.start).ok()
        };
        let new_address = |bundle: usize| new_section_address + moves[bundle].to.start;

        let mut relocated = HashMap::new();
        for pointer @ Pointer { address, target, source } in pointers {
            ensure!(
                !overlap(&(*address..address.saturating_add(8)), &fatbin),
                "a relocation writes into .hip_fatbin, at {address:#x}"
            );
            let Some(target) = target.filter(|target| fatbin.contains(target)) else { continue };
            let bundle = bundle_at(target).filter(|_| !matches!(source, Source::Fixed));
            let bundle = bundle.ok_or_else(|| {
                unsupported!("the pointer at {address:#x} leads into .hip_fatbin, but not to a bundle's start")
            })?;
            relocated.insert(*address, bundle);
            self.redirect(pointer, new_address(bundle), edits)?;
        }

        let mut registered = vec![false; moves.len()];
        for address in self.record_pointers()? {
            let mut bundle = relocated.get(&address).copied();
            if bundle.is_none() && self.header.e_type(LE) == elf::ET_EXEC {
                let word = self.word(address)?;
                bundle =
                    bundle_at(word.get(LE)).inspect(|&bundle| edits.set(word, new_address(bundle)));
            }
            let bundle = bundle.ok_or_else(|| {
                unsupported!("the registration record at {:#x} points at no bundle", address - 8)
            })?;
            registered[bundle] = true;
        }
        if let Some(bundle) = registered.iter().position(|registered| !registered) {
            let offset = self.fatbin.sh_offset(LE) + moves[bundle].from.start;
            return Err(unsupported!(
                "no registration record points at the bundle at offset {offset:#x}"
            ));
        }

        for (symbol, section) in self.symbols()? {
            let address = symbol.st_value.get(LE);
            // `_edata` and `_end` are said to be in the last section, and mark its old end.
            let is_inside = std::ptr::eq(section, self.fatbin) && fatbin.contains(&address);
            if !is_inside {
                continue;
            }
            if symbol.st_type() == elf::STT_SECTION {
                edits.set(&symbol.st_value, new_section_address);
                continue;
            }
            let bundle = bundle_at(address).ok_or_else(|| {
                unsupported!(
                    "the symbol at {address:#x} is in .hip_fatbin, but not at a bundle's start"
                )
            })?;
            edits.set(&symbol.st_value, new_address(bundle));
            if symbol.st_size.get(LE) != 0 {
                edits.set(&symbol.st_size, moves[bundle].to.end - moves[bundle].to.start);
            }
        }
        Ok(())
    }
}
