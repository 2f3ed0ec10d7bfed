//! Section headers, and the addresses that a relocatable object's sections are given.

use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::{
    ET_REL, FileHeader64, SHF_ALLOC, SHF_EXECINSTR, SHT_NOBITS, SHT_NULL, SectionHeader64,
};
use object::read::elf::{FileHeader, SectionHeader};

use crate::layout::EM_CUDA;
use crate::reader::{Budget, span, text, until_nul};
use crate::{Error, Result};

/// A section's header.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section {
    /// The position in the section table.
    pub index: usize,
    /// The name.
    pub name: String,
    /// `sh_type`
    pub kind: u32,
    /// `sh_flags`
    pub flags: u64,
    /// `sh_addr`, except in a relocatable object or a cubin, where all of those are 0. There the loaded
    /// sections follow each other from 0, code first, so that an address means one place.
    pub address: u64,
    /// `sh_addr`
    pub stated_address: u64,
    /// `sh_offset`
    pub offset: u64,
    /// `sh_size`
    pub size: u64,
    /// `sh_link`
    pub link: u32,
    /// `sh_info`
    pub info: u32,
    /// `sh_addralign`
    pub alignment: u64,
    /// Whether its bytes are all another section's.
    is_alias: bool,
}

impl Section {
    /// Whether it holds instructions. Intel's compiler marks those by name alone.
    pub fn is_code(&self) -> bool {
        self.flags & u64::from(SHF_EXECINSTR) != 0 || self.name.starts_with(".text")
    }

    /// Whether it takes room in the GPU's memory.
    pub fn is_loaded(&self) -> bool {
        self.flags & u64::from(SHF_ALLOC) != 0 || self.is_code() || self.name.starts_with(".data")
    }

    /// The addresses that it takes.
    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.size)
    }

    /// The bytes that it takes in the file.
    pub fn file_size(&self) -> u64 {
        if takes_room(self.kind) && !self.is_alias { self.size } else { 0 }
    }

    pub(super) fn locate(&self, error: Error) -> Error {
        error.within(format_args!("section {}", self.name))
    }
}

/// Whether a type of section has bytes in the file.
pub(crate) fn takes_room(kind: u32) -> bool {
    // A cubin that is not linked has a type for each kind of memory that starts out empty.
    const SHT_CUDA_GLOBAL: u32 = 0x7000_0007;
    const SHT_CUDA_LOCAL: u32 = 0x7000_0009;
    const SHT_CUDA_SHARED: u32 = 0x7000_000a;
    const SHT_CUDA_RESERVED_SHARED: u32 = 0x7000_0015;
    let cuda = [SHT_CUDA_GLOBAL, SHT_CUDA_LOCAL, SHT_CUDA_SHARED, SHT_CUDA_RESERVED_SHARED];
    !matches!(kind, SHT_NOBITS | SHT_NULL) && !cuda.contains(&kind)
}

/// Whether all of a file's sections claim address 0, as a cubin's do even once it is linked.
pub(super) fn has_no_addresses(header: &FileHeader64<LE>) -> bool {
    header.e_type(LE) == ET_REL || header.e_machine(LE) == EM_CUDA
}

pub(super) fn read_all(header: &FileHeader64<LE>, data: &[u8]) -> Result<Vec<Section>> {
    let table = header.e_shoff(LE);
    let stated_size = u64::from(header.e_shnum(LE)) * size_of::<SectionHeader64<LE>>() as u64;
    span(data, table, stated_size, "the section table")?;
    let damaged = |error| Error::damaged(table, error);
    let headers = header.section_headers(LE, data).map_err(damaged)?;
    if headers.is_empty() {
        return Ok(Vec::new());
    }
    let names = headers.get(header.shstrndx(LE, data).map_err(damaged)? as usize);
    let names = names.ok_or_else(|| Error::damaged(table, "the section names are missing"))?;
    let names = &data[span(data, names.sh_offset(LE), names.sh_size(LE), "the section names")?];

    let mut budget = Budget::new(data.len(), "section names and sizes");
    let mut sections = Vec::with_capacity(headers.len());
    for (index, raw) in headers.iter().enumerate() {
        let name = names.get(raw.sh_name(LE) as usize..).map(until_nul).ok_or_else(|| {
            Error::damaged(table, format!("the name of section {index} is outside the names"))
        })?;
        let section = Section {
            index,
            name: text(name).into_owned(),
            kind: raw.sh_type(LE),
            flags: raw.sh_flags(LE),
            address: raw.sh_addr(LE),
            stated_address: raw.sh_addr(LE),
            offset: raw.sh_offset(LE),
            size: raw.sh_size(LE),
            link: raw.sh_link(LE),
            info: raw.sh_info(LE),
            alignment: raw.sh_addralign(LE),
            is_alias: false,
        };
        let bytes = section.file_size().min(data.len() as u64) as usize;
        budget.spend(name.len() + bytes).map_err(|error| error.at(table))?;
        sections.push(section);
    }
    if header.e_machine(LE) == EM_CUDA {
        mark_aliases(&mut sections);
    }
    if has_no_addresses(header) {
        lay_out(&mut sections)
            .ok_or_else(|| Error::damaged(table, "the sections are too large"))?;
    }
    Ok(sections)
}

/// From sm_100 on, a cubin has a second set of sections, whose constants are the first set's bytes.
fn mark_aliases(sections: &mut [Section]) {
    let mut seen = foldhash::HashSet::default();
    for section in sections.iter_mut().filter(|section| section.file_size() > 0) {
        let is_first = seen.insert((section.offset, section.size));
        section.is_alias = !is_first && section.name.starts_with(".nv.merc.");
    }
}

fn lay_out(sections: &mut [Section]) -> Option<()> {
    let mut next: u64 = 0;
    for is_code in [true, false] {
        for section in sections.iter_mut().filter(|s| s.is_loaded() && s.is_code() == is_code) {
            section.address = next.checked_next_multiple_of(section.alignment.max(1))?;
            next = section.address.checked_add(section.size)?;
        }
    }
    Some(())
}
