//! The tables by which a linked file registers its OpenMP images.
//!
//! A registry is a count and a pointer to that many descriptors. A descriptor starts with pointers
//! to its image's first byte and to its end.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, U32Bytes, elf};

use super::edits::Edits;
use super::file::{HostFile, Placed};
use super::pointers::Pointer;
use crate::Error;
use crate::chunks::Chunks;
use crate::error::{ensure, unsupported};

const WORD: u64 = 8;

/// A descriptor's other two words bound the table of kernels and variables, as the registry's last
/// two do.
const DESCRIPTOR_SIZE: u64 = 4 * WORD;

pub(crate) struct Registry {
    address: u64,
    descriptors: u64,
    /// Each descriptor's image, in bytes from the section's start.
    pub images: Vec<Range<u64>>,
}

/// A file's registries, and what is needed to change them.
pub(crate) struct Registries<'f, 'a> {
    file: &'f HostFile<'a>,
    pointers: Vec<Pointer<'a>>,
    /// The index in `pointers` of each address.
    positions: HashMap<u64, usize>,
    pub all: Vec<Registry>,
}

impl<'f, 'a> Registries<'f, 'a> {
    /// Symbols may be stripped, so they are found by their shape.
    pub fn find(file: &'f HostFile<'a>) -> Result<Self, Error> {
        let pointers = file.dynamic_pointers()?;
        let positions = pointers.iter().map(|pointer| pointer.address).zip(0..).collect();
        let mut this = Self { file, pointers, positions, all: Vec::new() };
        let mut seen = HashSet::new();
        let found = |address: u64| this.registry_at(address.checked_sub(WORD)?, &mut seen);
        this.all = this.pointer_addresses().into_iter().filter_map(found).collect();

        let section = file.fatbin.addresses();
        let ours: HashSet<u64> = this.all.iter().flat_map(Registry::image_pointers).collect();
        for Pointer { address, target, .. } in &this.pointers {
            ensure!(
                !section.contains(address)
                    && (ours.contains(address) || !target.is_some_and(|to| section.contains(&to))),
                "the pointer at {address:#x} leads into {}, but is in no table of OpenMP images",
                file.fatbin_name
            );
        }
        Ok(this)
    }

    /// Where a pointer could be. A program with fixed addresses has no relocations for them.
    fn pointer_addresses(&self) -> Vec<u64> {
        if self.file.header.e_type(LE) != elf::ET_EXEC {
            return self.pointers.iter().map(|pointer| pointer.address).collect();
        }
        let data = self.file.sections.iter().filter(|section| {
            section.sh_type(LE) == elf::SHT_PROGBITS
                && section.sh_flags(LE) & u64::from(elf::SHF_EXECINSTR) == 0
                && !std::ptr::eq(*section, self.file.fatbin)
        });
        let words = data.map(Placed::addresses).flat_map(|addresses| {
            (addresses.start.next_multiple_of(WORD)..addresses.end).step_by(WORD as usize)
        });
        words.take(self.file.bytes.len() / WORD as usize).collect()
    }

    /// The address in this file that a word holds once it is loaded.
    fn target(&self, address: u64) -> Option<u64> {
        match self.positions.get(&address) {
            Some(&position) => self.pointers[position].target,
            None if self.file.header.e_type(LE) != elf::ET_EXEC => None,
            None => Some(self.file.word(address).ok()?.get(LE)),
        }
    }

    /// `seen` has the descriptors that were read before, since each belongs to one registry.
    fn registry_at(&self, address: u64, seen: &mut HashSet<u64>) -> Option<Registry> {
        let descriptors = self.target(address + WORD)?;
        let symbols = |at: u64| [2, 3].map(|word| self.target(at.wrapping_add(word * WORD)));
        let section = self.file.fatbin.addresses();
        let image = |index: u32| {
            let descriptor = descriptors.checked_add(u64::from(index) * DESCRIPTOR_SIZE)?;
            let start = self.target(descriptor).filter(|start| section.contains(start))?;
            let end =
                self.target(descriptor + WORD).filter(|&end| start < end && end <= section.end)?;
            (symbols(descriptor) == symbols(address) && seen.insert(descriptor))
                .then(|| start - section.start..end - section.start)
        };
        let count = self.count(address).map(|count| count.get(LE)).filter(|&count| count != 0)?;
        Some(Registry {
            address,
            descriptors,
            images: (0..count).map(image).collect::<Option<_>>()?,
        })
    }

    fn count(&self, registry: u64) -> Option<&'a U32Bytes<LE>> {
        self.file.loaded(registry, 1)?.first()
    }

    /// The whole file with `content` in the section. `moved` gives the new offset of a byte of an
    /// image that stays, and `None` for one that goes.
    pub fn rewrite(
        &self,
        content: Chunks,
        moved: impl Fn(u64) -> Option<u64>,
    ) -> Result<Chunks, Error> {
        let section = self.file.fatbin.addresses();
        let mut edits = Edits::new(self.file.bytes);
        for registry in &self.all {
            let new_place =
                |old: &Range<u64>| moved(old.start).map(|new| [new, new + (old.end - old.start)]);
            let kept: Vec<_> = registry.images.iter().filter_map(new_place).collect();
            let count = self.count(registry.address).expect("it was read before");
            edits.replace(count, U32Bytes::new(LE, kept.len() as u32));
            // The descriptors past the new count are left with empty images.
            let offsets = kept.into_iter().flatten().chain(std::iter::repeat(0));
            for (address, offset) in registry.image_pointers().zip(offsets) {
                self.redirect(address, section.start + offset, &mut edits)?;
            }
        }
        for (symbol, holder) in self.file.symbols()? {
            let address = symbol.st_value.get(LE);
            if std::ptr::eq(holder, self.file.fatbin) && section.contains(&address) {
                let offset = moved(address - section.start);
                edits.set(&symbol.st_value, section.start + offset.unwrap_or(0));
                edits.set(&symbol.st_size, offset.map_or(0, |_| symbol.st_size.get(LE)));
            }
        }
        self.file.close_gap(content, &self.pointers, edits)
    }

    fn redirect(&self, address: u64, target: u64, edits: &mut Edits<'_>) -> Result<(), Error> {
        let Some(&position) = self.positions.get(&address) else {
            edits.set(self.file.word(address)?, target);
            return Ok(());
        };
        let pointer = &self.pointers[position];
        if !pointer.is_relative() {
            return Err(unsupported!("the pointer at {address:#x} reaches its image by a symbol"));
        }
        self.file.redirect(pointer, target, edits)
    }
}

impl Registry {
    /// The addresses of the pointers to each image's start and end.
    fn image_pointers(&self) -> impl Iterator<Item = u64> + use<> {
        let first = self.descriptors;
        let descriptors =
            (0..self.images.len() as u64).map(move |index| first + index * DESCRIPTOR_SIZE);
        descriptors.flat_map(|descriptor| [descriptor, descriptor + WORD])
    }
}
