//! Placing the new fat binary, and taking the freed pages out of the file.
//!
//! Splitting a segment takes one more program header, and so does adding one. The table grows where
//! it is, since `strip` and older kernels mishandle one that has moved. What stood behind it is
//! found only through headers, so it can go behind the bundles.

use std::ops::Range;

use bytes::Bytes;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian as LE, U16Bytes, elf};

use super::PAGE;
use super::edits::Edits;
use super::file::{HostFile, Placed, Section, Segment, is_load, maps, overlap, within};
use super::pointers::Pointer;
use crate::Error;
use crate::chunks::Chunks;
use crate::error::{ensure, unsupported};

/// The sections that only a dynamic tag leads to.
const LOADER_TABLES: [(u32, u32); 7] = [
    (elf::SHT_HASH, elf::DT_HASH),
    (elf::SHT_GNU_HASH, elf::DT_GNU_HASH),
    (elf::SHT_DYNSYM, elf::DT_SYMTAB),
    (elf::SHT_STRTAB, elf::DT_STRTAB),
    (elf::SHT_GNU_VERSYM, elf::DT_VERSYM),
    (elf::SHT_GNU_VERNEED, elf::DT_VERNEED),
    (elf::SHT_GNU_VERDEF, elf::DT_VERDEF),
];

/// The sections that only a program header leads to, and that hold no distance to anything else.
const LOADER_NOTES: [&str; 5] =
    [".interp", ".note.gnu.build-id", ".note.gnu.property", ".note.ABI-tag", ".note.package"];

const SEGMENT_SIZE: u64 = size_of::<Segment>() as u64;

/// The sections that make way for a longer program header table.
#[derive(Default)]
struct Evicted {
    offsets: Range<u64>,
    addresses: Range<u64>,
    new_offset: u64,
    new_address: u64,
}

impl Evicted {
    fn holds(&self, part: &dyn Placed) -> bool {
        !part.offsets().is_empty() && within(&part.offsets(), &self.offsets)
    }

    fn offset(&self, old: u64) -> u64 {
        old - self.offsets.start + self.new_offset
    }

    fn address(&self, old: u64) -> u64 {
        old.wrapping_sub(self.addresses.start).wrapping_add(self.new_address)
    }

    fn new_end(&self) -> u64 {
        self.offset(self.offsets.end)
    }
}

/// The bytes that leave the file.
struct Cut {
    /// Where what stays in the fat binary's old place ends.
    start: u64,
    size: u64,
    /// The alignment that what follows has to keep, of which `size` is a multiple.
    alignment: u64,
}

/// Where the new fat binary starts.
#[derive(Clone, Copy)]
pub(super) struct Home {
    offset: u64,
    pub address: u64,
    is_new_segment: bool,
}

/// Where everything goes.
struct Layout {
    home: Home,
    /// The offset after the bundles and the evicted sections.
    end: u64,
    cut: Cut,
    evicted: Evicted,
}

impl<'a> HostFile<'a> {
    /// Whether the section can stay where it is.
    pub fn has_room_for(&self, fatbin: &Chunks) -> bool {
        fatbin.size() <= self.fatbin.sh_size(LE)
    }

    pub(super) fn home_of(&self, fatbin: &Chunks) -> Home {
        let (offset, address) = (self.fatbin.sh_offset(LE), self.fatbin.sh_addr(LE));
        if self.has_room_for(fatbin) {
            return Home { offset, address, is_new_segment: false };
        }
        let file_end = self.bytes.len() as u64 - self.cut_from(offset).size;
        Home {
            offset: file_end.next_multiple_of(PAGE),
            address: self.memory_end().next_multiple_of(PAGE),
            is_new_segment: true,
        }
    }

    fn layout(&self, fatbin: &Chunks, pointers: &[Pointer<'a>]) -> Result<Layout, Error> {
        let home = self.home_of(fatbin);
        let bundles_end = home.offset + fatbin.size();
        let with = |evicted: Evicted| {
            let end = bundles_end.max(evicted.new_end());
            let kept_end = if home.is_new_segment { self.fatbin.sh_offset(LE) } else { end };
            Layout { home, end, cut: self.cut_from(kept_end), evicted }
        };
        let plain = with(Evicted::default());
        let added = self.new_segments(&plain).len().saturating_sub(self.segments.len());
        if added == 0 {
            return Ok(plain);
        }
        let layout = with(self.evict(added as u64, home, bundles_end, pointers)?);
        if layout.cut.size == 0 && !home.is_new_segment {
            // The evicted sections would fill the pages that they were to free.
            return Ok(Layout { cut: Cut { size: 0, ..plain.cut }, ..plain });
        }
        Ok(layout)
    }

    /// The whole file, with new content in the fat binary, and without the pages that this frees.
    pub(super) fn close_gap(
        &self,
        fatbin: Chunks,
        pointers: &[Pointer<'a>],
        mut edits: Edits<'_>,
    ) -> Result<Chunks, Error> {
        let old = self.fatbin.offsets();
        let layout = self.layout(&fatbin, pointers)?;
        let segments = self.new_segments(&layout);
        let Layout { home, cut, evicted, .. } = layout;
        self.update_sections(&cut, &evicted, &mut edits)?;
        edits.set(&self.fatbin.sh_offset, home.offset);
        edits.set(&self.fatbin.sh_addr, home.address);
        edits.set(&self.fatbin.sh_size, fatbin.size());
        edits.replace(&self.header.e_phnum, U16Bytes::new(LE, segments.len() as u16));
        for offset in [&self.header.e_phoff, &self.header.e_shoff] {
            edits.set(offset, self.offset_after(&cut, offset.get(LE)));
        }

        let table = Bytes::copy_from_slice(object::bytes_of_slice(&segments));
        let table_start = self.header.e_phoff(LE);
        let table_end = table_start + table.len() as u64;
        let copy = |mut range: Range<u64>, output: &mut Chunks| {
            if range.contains(&table_start) {
                edits.copy(range.start..table_start, output);
                output.push(table.clone());
                output.pad_to(output.size() + evicted.offsets.end.saturating_sub(table_end));
                range.start = table_end.max(evicted.offsets.end);
            }
            edits.copy(range, output);
        };
        let add_fatbin = |output: &mut Chunks| {
            output.pad_to(home.offset);
            output.append(fatbin.clone());
            output.pad_to(evicted.new_offset);
            edits.copy(evicted.offsets.clone(), output);
        };
        let mut output = Chunks::default();
        copy(0..old.start, &mut output);
        if !home.is_new_segment {
            add_fatbin(&mut output);
        }
        output.pad_to(old.end - cut.size);
        copy(old.end..self.bytes.len() as u64, &mut output);
        if home.is_new_segment {
            add_fatbin(&mut output);
        }
        Ok(output)
    }

    fn cut_from(&self, start: u64) -> Cut {
        let end = self.fatbin.offsets().end;
        let later = self.sections.iter().filter(|section| section.sh_offset(LE) >= end);
        let alignment = later.map(|section| section.sh_addralign(LE)).fold(PAGE, u64::max);
        Cut { start, size: end.saturating_sub(start) / alignment * alignment, alignment }
    }

    fn offset_after(&self, cut: &Cut, offset: u64) -> u64 {
        if offset >= self.fatbin.offsets().end { offset - cut.size } else { offset }
    }

    /// Chooses the sections that make way for `count` more headers, and their place from `free` on.
    fn evict(
        &self,
        count: u64,
        home: Home,
        free: u64,
        pointers: &[Pointer<'a>],
    ) -> Result<Evicted, Error> {
        let table = self.segment_table();
        let needed = table.end..table.end + count * SEGMENT_SIZE;
        let grown = table.start..needed.end;
        let segment = self.segments.iter().find(|s| is_load(s) && within(&grown, &s.offsets()));
        let segment = segment.ok_or_else(|| {
            unsupported!("the program header table has no room to grow within a loaded segment")
        })?;

        // A note segment may hold several sections, which then move together.
        let sections = self.sections.iter().map(Placed::offsets);
        let groups = self.segments.iter().filter(|segment| !is_load(segment)).map(Placed::offsets);
        let mut parts: Vec<_> =
            sections.chain(groups).filter(|part| part.end > table.end).collect();
        parts.retain(|part| !part.is_empty());
        parts.sort_by_key(|part| part.start);
        let Some(mut offsets) = parts.first().filter(|part| overlap(part, &needed)).cloned() else {
            return Ok(Evicted::default());
        };
        for part in parts {
            if part.start < offsets.end.max(needed.end) {
                offsets.end = offsets.end.max(part.end);
            }
        }
        ensure!(
            offsets.start >= table.end && within(&offsets, &segment.offsets()),
            "a section overlaps the program header table or the end of its segment"
        );

        let mut alignment = 8;
        for section in self.sections.iter().filter(|section| overlap(&section.offsets(), &offsets))
        {
            ensure!(
                maps(segment, section)
                    && section.sh_addralign(LE) <= PAGE
                    && self.is_movable(section),
                "the program header table has to grow, and {} behind it can't be moved",
                self.name(section)
            );
            alignment = alignment.max(section.sh_addralign(LE));
        }
        let address = |offset| offset - segment.p_offset(LE) + segment.p_vaddr(LE);
        let addresses = address(offsets.start)..address(offsets.end);
        for pointer in pointers {
            ensure!(
                !addresses.contains(&pointer.address)
                    && !pointer.target.is_some_and(|target| addresses.contains(&target)),
                "the program header table has to grow, and the relocation at {:#x} needs what is behind it",
                pointer.address
            );
        }
        let new_offset = free.next_multiple_of(alignment) + offsets.start % alignment;
        Ok(Evicted {
            offsets,
            addresses,
            new_offset,
            new_address: home.address + (new_offset - home.offset),
        })
    }

    fn is_movable(&self, section: &Section) -> bool {
        let is_table = |&(kind, tag): &(u32, u32)| {
            section.sh_type(LE) == kind && self.dynamic_value(tag) == Some(section.sh_addr(LE))
        };
        LOADER_TABLES.iter().any(is_table) || LOADER_NOTES.contains(&self.name(section).as_str())
    }

    fn update_sections(
        &self,
        cut: &Cut,
        evicted: &Evicted,
        edits: &mut Edits<'_>,
    ) -> Result<(), Error> {
        for section in self.sections.iter() {
            if evicted.holds(section) {
                edits.set(&section.sh_offset, evicted.offset(section.sh_offset(LE)));
                edits.set(&section.sh_addr, evicted.address(section.sh_addr(LE)));
            } else {
                edits.set(&section.sh_offset, self.offset_after(cut, section.sh_offset(LE)));
            }
        }
        for (symbol, section) in self.symbols()? {
            // `__ehdr_start` and its like are said to be in the first section, but stay put.
            let address = symbol.st_value.get(LE);
            if evicted.holds(section) && evicted.addresses.contains(&address) {
                edits.set(&symbol.st_value, evicted.address(address));
            }
        }
        for entry in self.dynamic {
            let is_table = LOADER_TABLES.iter().any(|row| u64::from(row.1) == entry.d_tag.get(LE));
            if is_table && evicted.addresses.contains(&entry.d_val.get(LE)) {
                edits.set(&entry.d_val, evicted.address(entry.d_val.get(LE)));
            }
        }
        Ok(())
    }

    fn new_segments(&self, layout: &Layout) -> Vec<Segment> {
        let Layout { home, end, cut, evicted } = layout;
        let mut segments = Vec::new();
        for (index, old) in self.segments.iter().enumerate() {
            let mut new = *old;
            if index == self.fatbin_segment && cut.size != 0 {
                resize(&mut new, cut.start - old.p_offset(LE));
                segments.extend((!new.addresses().is_empty()).then_some(new));
                if old.addresses().end <= self.fatbin.addresses().end {
                    continue;
                }
                new = self.rest_of_segment(old);
            } else if !is_load(old) && evicted.holds(old) {
                new.p_offset.set(LE, evicted.offset(old.p_offset(LE)));
                new.p_vaddr.set(LE, evicted.address(old.p_vaddr(LE)));
                new.p_paddr.set(LE, evicted.address(old.p_paddr(LE)));
                segments.push(new);
                continue;
            }
            let offset = self.offset_after(cut, new.p_offset(LE));
            // An offset must equal its address modulo `p_align`, which linkers may set to 2 MiB
            // though no section needs it.
            if offset != new.p_offset(LE) && !cut.size.is_multiple_of(new.p_align(LE).max(1)) {
                new.p_align.set(LE, cut.alignment);
            }
            new.p_offset.set(LE, offset);
            segments.push(new);
        }
        if home.is_new_segment {
            let mut new = self.segments[self.fatbin_segment];
            new.p_flags.set(LE, elf::PF_R);
            new.p_offset.set(LE, home.offset);
            new.p_vaddr.set(LE, home.address);
            new.p_paddr.set(LE, home.address);
            new.p_align.set(LE, PAGE);
            resize(&mut new, end - home.offset);
            segments.insert(segments.iter().rposition(is_load).map_or(0, |last| last + 1), new);
        }
        let table_size = size_of_val(&segments[..]) as u64;
        let tables = segments.iter_mut().filter(|segment| segment.p_type(LE) == elf::PT_PHDR);
        tables.for_each(|table| resize(table, table_size));
        segments
    }

    /// The part of the segment that follows the fat binary, from its first section on.
    fn rest_of_segment(&self, segment: &Segment) -> Segment {
        let end = self.fatbin.offsets().end;
        let starts = self.sections.iter().map(Placed::offsets).filter(|part| !part.is_empty());
        let starts = starts
            .map(|part| part.start)
            .filter(|start| (end..segment.offsets().end).contains(start));
        let skipped = starts.min().unwrap_or(end) - segment.p_offset(LE);
        let mut rest = *segment;
        for field in [&mut rest.p_offset, &mut rest.p_vaddr, &mut rest.p_paddr] {
            field.set(LE, field.get(LE).wrapping_add(skipped));
        }
        for field in [&mut rest.p_filesz, &mut rest.p_memsz] {
            field.set(LE, field.get(LE) - skipped);
        }
        rest
    }
}

fn resize(segment: &mut Segment, size: u64) {
    segment.p_filesz.set(LE, size);
    segment.p_memsz.set(LE, size);
}
