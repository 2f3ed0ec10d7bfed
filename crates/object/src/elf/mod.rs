//! The ELF structure that every vendor's code objects share.

mod debug;
mod note;
mod section;
mod symbol;

use std::ops::Range;

use bytes::Bytes;
use object::LittleEndian as LE;
use object::elf::{ET_REL, FileHeader64, ProgramHeader64};
use object::read::elf::FileHeader;

pub use debug::{Relocation, RelocationField};
pub use note::Note;
pub use section::Section;
pub(crate) use section::takes_room;
pub use symbol::{Symbol, SymbolKind};

use crate::reader::span;
use crate::{Error, ErrorKind, Result, limits};

/// A 64-bit little-endian ELF file. Parsing reads only the file's and the sections' headers.
#[derive(Clone, Debug)]
pub struct Elf {
    data: Bytes,
    header: FileHeader64<LE>,
    sections: Vec<Section>,
    /// The indexes of the loaded sections that have bytes in the file, by address.
    by_address: Vec<usize>,
    /// The indexes of the relocation tables, by the section that they apply to.
    relocation_tables: Vec<usize>,
}

/// A program header.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Segment {
    /// `p_type`
    pub kind: u32,
    /// `p_flags`
    pub flags: u32,
    /// `p_offset`
    pub offset: u64,
    /// `p_vaddr`
    pub address: u64,
    /// `p_filesz`
    pub file_size: u64,
    /// `p_memsz`
    pub memory_size: u64,
    /// `p_align`
    pub alignment: u64,
}

impl Elf {
    /// Reads the headers.
    pub fn parse(data: Bytes) -> Result<Self> {
        if !data.starts_with(&object::elf::ELFMAG) {
            return Err(Error::new(ErrorKind::Unrecognized, "not an ELF file").at(0));
        }
        span(&data, 0, size_of::<FileHeader64<LE>>() as u64, "the ELF header")?;
        let header = FileHeader64::<LE>::parse(&*data).ok().filter(|h| h.is_little_endian());
        let header = *header.ok_or_else(|| {
            Error::new(ErrorKind::Unsupported, "not a 64-bit little-endian ELF file").at(4)
        })?;
        let sections = section::read_all(&header, &data)?;
        let has_bytes = |s: &&Section| s.is_loaded() && s.file_size() > 0;
        let mut by_address: Vec<_> = sections.iter().filter(has_bytes).map(|s| s.index).collect();
        by_address.sort_by_key(|&index| sections[index].address);
        let tables = sections.iter().filter(|section| section.is_relocations());
        let mut relocation_tables: Vec<_> = tables.map(|table| table.index).collect();
        relocation_tables.sort_by_key(|&index| sections[index].info);
        Ok(Self { data, header, sections, by_address, relocation_tables })
    }

    /// The whole file.
    pub fn data(&self) -> &Bytes {
        &self.data
    }

    /// `e_type`
    pub fn file_type(&self) -> u16 {
        self.header.e_type(LE)
    }

    /// Whether it has yet to be linked.
    pub fn is_relocatable(&self) -> bool {
        self.file_type() == ET_REL
    }

    /// `e_machine`
    pub fn machine(&self) -> u16 {
        self.header.e_machine(LE)
    }

    /// `e_flags`
    pub fn flags(&self) -> u32 {
        self.header.e_flags(LE)
    }

    /// Fails if there are segments but no section headers, without which no code or symbol is found.
    #[doc(hidden)]
    pub fn require_sections(&self) -> Result<()> {
        if self.sections.is_empty() && self.header.e_phnum(LE) != 0 {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "it has no section headers, so its code can't be found",
            ));
        }
        Ok(())
    }

    /// `EI_OSABI`
    pub(crate) fn os_abi(&self) -> u8 {
        self.header.e_ident.os_abi
    }

    /// `EI_ABIVERSION`
    pub fn abi_version(&self) -> u8 {
        self.header.e_ident.abi_version
    }

    /// The sections, by ELF index.
    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    /// The first section with this name.
    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    /// The loaded section that has an address's byte in the file.
    pub fn section_at(&self, address: u64) -> Option<&Section> {
        let after = self.by_address.partition_point(|&i| self.sections[i].address <= address);
        let section = &self.sections[*self.by_address[..after].last()?];
        section.addresses().contains(&address).then_some(section)
    }

    /// A section's bytes as the file has them.
    pub fn section_data(&self, section: &Section) -> Result<&[u8]> {
        if section.file_size() == 0 {
            return Ok(&[]);
        }
        let range = span(&self.data, section.offset, section.size, "the section");
        Ok(&self.data[range.map_err(|error| section.locate(error))?])
    }

    /// The bytes at a range of addresses within one section.
    pub fn bytes_at(&self, addresses: Range<u64>) -> Result<&[u8]> {
        if addresses.is_empty() {
            return Ok(&[]);
        }
        let section =
            self.section_at(addresses.start).filter(|s| addresses.end <= s.addresses().end);
        let section = section.ok_or_else(|| {
            Error::new(ErrorKind::Damaged, format!("no section holds addresses {addresses:#x?}"))
        })?;
        let offset = |address: u64| (address - section.address) as usize;
        Ok(&self.section_data(section)?[offset(addresses.start)..offset(addresses.end)])
    }

    /// The program headers.
    pub fn segments(&self) -> Result<Vec<Segment>> {
        let headers = self.header.program_headers(LE, &*self.data);
        let headers = headers.map_err(|error| Error::damaged(self.header.e_phoff(LE), error))?;
        let segment = |header: &ProgramHeader64<LE>| Segment {
            kind: header.p_type.get(LE),
            flags: header.p_flags.get(LE),
            offset: header.p_offset.get(LE),
            address: header.p_vaddr.get(LE),
            file_size: header.p_filesz.get(LE),
            memory_size: header.p_memsz.get(LE),
            alignment: header.p_align.get(LE),
        };
        Ok(headers.iter().map(segment).collect())
    }

    /// A section as an array of records.
    fn table<T: object::Pod>(&self, section: &Section) -> Result<&[T]> {
        let data = self.section_data(section)?;
        limits::TABLE_ROWS
            .check(data.len() / size_of::<T>())
            .map_err(|error| section.locate(error))?;
        object::pod::slice_from_all_bytes(data).map_err(|()| {
            let cause = format!("the size is not a multiple of {}", size_of::<T>());
            section.locate(Error::damaged(section.offset, cause))
        })
    }

    /// The section that another's `sh_link` names.
    fn linked(&self, section: &Section) -> Result<&Section> {
        self.sections.get(section.link as usize).ok_or_else(|| {
            let cause = format!("links to section {}, which doesn't exist", section.link);
            section.locate(Error::damaged(section.offset, cause))
        })
    }
}
