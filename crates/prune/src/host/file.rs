//! A host file's headers, and the checks that nothing in it is unaccounted for.

use std::ops::Range;

use bytes::Bytes;
use object::elf::{self, Dyn64, FileHeader64, ProgramHeader64, SectionHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable};
use object::{LittleEndian as LE, Pod, ReadRef};

use crate::Error;
use crate::error::{ensure, unsupported};

pub(super) type Header = FileHeader64<LE>;
pub(super) type Segment = ProgramHeader64<LE>;
pub(super) type Section = SectionHeader64<LE>;

/// User space on x86-64 ends below this, so that sums of checked addresses and sizes can't overflow.
const ADDRESS_LIMIT: u64 = 1 << 57;

/// A library or program. Every section and segment lies within the file and the address space.
pub(crate) struct HostFile<'a> {
    pub(super) bytes: &'a Bytes,
    pub(super) header: &'a Header,
    pub(super) segments: &'a [Segment],
    pub(super) sections: SectionTable<'a, Header>,
    pub(super) dynamic: &'a [Dyn64<LE>],
    pub(super) fatbin: &'a Section,
    pub(super) fatbin_name: &'static str,
    /// The index of the segment that loads `fatbin`.
    pub(super) fatbin_segment: usize,
    /// The loadable segments, by rising address.
    loads: Vec<&'a Segment>,
}

/// What has a place in the file and in memory.
pub(super) trait Placed {
    fn offsets(&self) -> Range<u64>;
    fn addresses(&self) -> Range<u64>;
}

fn span(start: u64, size: u64) -> Range<u64> {
    start..start.saturating_add(size)
}

impl Placed for Section {
    fn offsets(&self) -> Range<u64> {
        let stored = !matches!(self.sh_type(LE), elf::SHT_NOBITS | elf::SHT_NULL);
        span(self.sh_offset(LE), if stored { self.sh_size(LE) } else { 0 })
    }

    fn addresses(&self) -> Range<u64> {
        let loaded = self.sh_flags(LE) & u64::from(elf::SHF_ALLOC) != 0;
        span(self.sh_addr(LE), if loaded { self.sh_size(LE) } else { 0 })
    }
}

impl Placed for Segment {
    fn offsets(&self) -> Range<u64> {
        span(self.p_offset(LE), self.p_filesz(LE))
    }

    fn addresses(&self) -> Range<u64> {
        span(self.p_vaddr(LE), self.p_memsz(LE))
    }
}

pub(super) fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

pub(super) fn within(inner: &Range<u64>, outer: &Range<u64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

pub(super) fn is_load(segment: &Segment) -> bool {
    segment.p_type(LE) == elf::PT_LOAD
}

/// Whether the segment puts the section's bytes at the section's address.
pub(super) fn maps(segment: &Segment, section: &Section) -> bool {
    within(&section.offsets(), &segment.offsets())
        && section.sh_addr(LE).checked_sub(segment.p_vaddr(LE))
            == Some(section.sh_offset(LE) - segment.p_offset(LE))
}

pub(super) fn malformed(error: object::Error) -> Error {
    unsupported!("the ELF file is damaged: {error}")
}

/// Fails unless the bytes are a linked x86-64 ELF file.
pub(crate) fn linked_header(data: &[u8]) -> Result<&Header, Error> {
    ensure!(data.len() >= size_of::<Header>(), "it is truncated within its ELF header");
    let header = Header::parse(data).ok().filter(|header| header.is_little_endian());
    let header = header.filter(|header| header.e_machine(LE) == elf::EM_X86_64);
    let header = header.ok_or(Error::NotPrunable("an ELF file that is not for x86-64"))?;
    if !matches!(header.e_type(LE), elf::ET_DYN | elf::ET_EXEC) {
        return Err(Error::NotPrunable("an ELF file that is not linked"));
    }
    let (table, size) = (header.e_shoff(LE), data.len() as u64);
    ensure!(
        table.saturating_add(u64::from(header.e_shnum(LE)) * size_of::<Section>() as u64) <= size,
        "it is truncated: its section headers at offset {table:#x} pass its end at {size:#x}"
    );
    Ok(header)
}

impl<'a> HostFile<'a> {
    pub fn parse(bytes: &'a Bytes, fatbin_name: &'static str) -> Result<Self, Error> {
        let data = &bytes[..];
        let header = linked_header(data)?;
        let segments = header.program_headers(LE, data).map_err(malformed)?;
        let sections = header.sections(LE, data).map_err(malformed)?;
        ensure!(!sections.is_empty(), "it has no section headers");
        ensure!(
            segments.len() < usize::from(elf::PN_XNUM) - 2
                && sections.len() < elf::SHN_LORESERVE.into(),
            "it has too many segments or sections"
        );
        let fatbin = only_section(&sections, fatbin_name)?.ok_or(Error::NoBundles)?;
        let loads_fatbin = |segment| is_load(segment) && maps(segment, fatbin);
        let fatbin_segment = segments.iter().position(loads_fatbin);
        let fatbin_segment = fatbin_segment.filter(|_| fatbin.sh_type(LE) != elf::SHT_NOBITS);
        let dynamic = segments.iter().find_map(|segment| segment.dynamic(LE, data).transpose());
        let dynamic = dynamic.transpose().map_err(malformed)?.unwrap_or_default();
        let file = Self {
            bytes,
            header,
            segments,
            sections,
            dynamic: dynamic.split(|entry| entry.d_tag.get(LE) == 0).next().unwrap_or_default(),
            fatbin,
            fatbin_name,
            fatbin_segment: fatbin_segment
                .ok_or_else(|| unsupported!("no segment loads {fatbin_name}"))?,
            loads: segments.iter().filter(|segment| is_load(segment)).collect(),
        };
        file.check_bounds()?;
        file.check_fatbin_stands_alone()?;
        Ok(file)
    }

    /// The file offsets of the fat binary.
    pub fn fatbin_offsets(&self) -> Range<u64> {
        self.fatbin.offsets()
    }

    /// The address after all that is loaded.
    pub(super) fn memory_end(&self) -> u64 {
        self.loads.last().map_or(0, |segment| segment.addresses().end)
    }

    pub(super) fn section(&self, name: &str) -> Result<Option<&'a Section>, Error> {
        only_section(&self.sections, name)
    }

    pub(super) fn name(&self, section: &Section) -> String {
        String::from_utf8_lossy(self.sections.section_name(LE, section).unwrap_or(b"?"))
            .into_owned()
    }

    pub(super) fn segment_table(&self) -> Range<u64> {
        span(self.header.e_phoff(LE), size_of_val(self.segments) as u64)
    }

    fn section_table(&self) -> Range<u64> {
        span(self.header.e_shoff(LE), (self.sections.len() * size_of::<Section>()) as u64)
    }

    pub(super) fn dynamic_value(&self, tag: u32) -> Option<u64> {
        let entry = self.dynamic.iter().rfind(|entry| entry.d_tag.get(LE) == u64::from(tag));
        entry.map(|entry| entry.d_val.get(LE))
    }

    /// The items that the loader finds at an address.
    pub(super) fn loaded<T: Pod>(&self, address: u64, count: usize) -> Option<&'a [T]> {
        let after = self.loads.partition_point(|segment| segment.p_vaddr(LE) <= address);
        let segment = self.loads[..after].last()?;
        let data = segment.data(LE, &self.bytes[..]).ok()?;
        data.read_slice_at(address - segment.p_vaddr(LE), count).ok()
    }

    fn check_bounds(&self) -> Result<(), Error> {
        let size = self.bytes.len() as u64;
        let sections = self.sections.iter().map(|section| section as &dyn Placed);
        let mut end = self.segment_table().end.max(self.section_table().end);
        for part in sections.chain(self.segments.iter().map(|segment| segment as _)) {
            let (offsets, addresses) = (part.offsets(), part.addresses());
            ensure!(
                (offsets.is_empty() || offsets.end <= size)
                    && offsets.end.max(addresses.end) < ADDRESS_LIMIT,
                "the section or segment at offset {:#x} goes past the end of the file or of memory",
                offsets.start
            );
            end = end.max(if offsets.is_empty() { 0 } else { offsets.end });
        }
        ensure!(
            self.loads.is_sorted_by(|a, b| a.addresses().end <= b.addresses().start)
                && self.loads.iter().all(|load| load.p_filesz(LE) <= load.p_memsz(LE)),
            "its loadable segments overlap or are out of order"
        );
        ensure!(
            self.bytes[end as usize..].iter().all(|&byte| byte == 0),
            "the {} bytes from offset {end:#x} belong to no section, and may be a signature or a payload",
            size - end
        );
        Ok(())
    }

    fn check_fatbin_stands_alone(&self) -> Result<(), Error> {
        let name = self.fatbin_name;
        let (offsets, addresses) = (self.fatbin.offsets(), self.fatbin.addresses());
        ensure!(!addresses.is_empty(), "{name} is empty or is not loaded");
        ensure!(
            self.segment_table().start >= size_of::<Header>() as u64
                && offsets.start >= size_of::<Header>() as u64
                && !overlap(&self.segment_table(), &offsets)
                && !overlap(&self.section_table(), &offsets),
            "the ELF headers overlap each other or {name}"
        );
        for section in self.sections.iter().filter(|section| !std::ptr::eq(*section, self.fatbin)) {
            ensure!(
                !overlap(&section.offsets(), &offsets),
                "{} overlaps {name}",
                self.name(section)
            );
            ensure!(
                !matches!(section.sh_type(LE), elf::SHT_RELA | elf::SHT_REL | elf::SHT_CREL)
                    || section.sh_flags(LE) & u64::from(elf::SHF_ALLOC) != 0,
                "{} holds link-time relocations (--emit-relocs), which would go stale",
                self.name(section)
            );
        }
        for (index, segment) in self.segments.iter().enumerate() {
            ensure!(
                index == self.fatbin_segment
                    || !overlap(&segment.offsets(), &offsets)
                        && !overlap(&segment.addresses(), &addresses),
                "segments {index} and {} both cover {name}",
                self.fatbin_segment
            );
        }
        Ok(())
    }
}

fn only_section<'a>(
    sections: &SectionTable<'a, Header>,
    name: &str,
) -> Result<Option<&'a Section>, Error> {
    let mut named = sections.iter().filter(|s| sections.section_name(LE, s) == Ok(name.as_bytes()));
    let first = named.next();
    ensure!(named.next().is_none(), "it has more than one {name} section");
    Ok(first)
}
