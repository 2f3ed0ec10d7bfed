//! GPU code in a host binary's data sections, which the program hands to a runtime by itself.
//!
//! No table leads to it, so it is found by its magic. Any data can hold those few bytes, and so a
//! find counts only if all of its headers agree. One that doesn't is no error.

use std::ops::Range;

use memchr::memmem::Finder;
use object::LittleEndian as LE;
use object::elf::{FileHeader64, ProgramHeader64, SHT_STRTAB, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader};

use super::bundle::{BundleKind, Content};
use super::part::Part;
use super::region::Region;
use super::walk::Walk;
use super::{Format, compressed, fatbin, plain};
use crate::elf::takes_room;
use crate::layout::{
    BUNDLE_MAGIC, COMPRESSED_BUNDLE_MAGIC, ELF_MAGIC, EM_CUDA, EM_INTELGT, FATBIN_MAGIC,
};
use crate::reader::Budget;
use crate::{Result, limits};

/// What a reader makes of the bytes at a magic.
struct Find {
    content: Option<Content>,
    /// The bytes that the code takes, or that were looked at in vain.
    size: usize,
}

/// One kind of thing to look for.
struct Sought {
    magic: &'static [u8],
    kind: BundleKind,
    /// A quick test of the bytes from the magic on, which spares most false finds a reading.
    is_plausible: fn(&[u8]) -> bool,
    read: fn(&Region) -> Find,
}

const SOUGHT: [Sought; 4] = [
    Sought {
        magic: ELF_MAGIC,
        kind: BundleKind::Bare,
        is_plausible: |data| Format::of(data) != Format::Other,
        read: code_object,
    },
    Sought {
        magic: BUNDLE_MAGIC,
        kind: BundleKind::Offload,
        is_plausible: |_| true,
        read: plain_bundle,
    },
    Sought {
        magic: COMPRESSED_BUNDLE_MAGIC,
        kind: BundleKind::Offload,
        is_plausible: has_small_version,
        read: compressed_bundle,
    },
    Sought {
        magic: FATBIN_MAGIC,
        kind: BundleKind::Fatbin,
        is_plausible: has_small_version,
        read: fat_binary,
    },
];

/// Each magic is sought in this much at a time, so that the bytes come from memory only once.
const WINDOW: usize = 128 << 10;

/// The search of one host binary.
pub(super) struct Search {
    finders: [Finder<'static>; SOUGHT.len()],
    wasted: Budget,
}

impl Search {
    pub fn new(file_size: usize) -> Self {
        let what = "the headers that only look like GPU code";
        Self {
            finders: SOUGHT.map(|sought| Finder::new(sought.magic)),
            wasted: Budget::with_factor(file_size, limits::FALSE_FINDS_FACTOR, what),
        }
    }

    /// Adds a bundle for each find in a data section.
    pub fn run(&mut self, walk: &mut Walk, section: &Region) -> Result<()> {
        let end = section.data.len();
        let mut position = 0;
        while position < end {
            let window = position..end.min(position + WINDOW);
            for (at, sought) in self.magics(&section.data, window.clone()) {
                if at < position {
                    continue;
                }
                if !walk.has_room(section) {
                    return Ok(());
                }
                let rest = section.slice(at..end).named(format_args!("bundle {}", walk.len()));
                let Find { content, size } = (sought.read)(&rest);
                match content {
                    Some(content) => {
                        walk.push(sought.kind, rest.slice(0..size), content);
                        position = at + size;
                    }
                    None => self.wasted.spend(size)?,
                }
            }
            position = position.max(window.end);
        }
        Ok(())
    }

    /// The magics that start in a window, in order.
    fn magics(&self, data: &[u8], window: Range<usize>) -> Vec<(usize, &'static Sought)> {
        let mut found = Vec::new();
        for (sought, finder) in SOUGHT.iter().zip(&self.finders) {
            let end = data.len().min(window.end + finder.needle().len() - 1);
            let starts = finder.find_iter(&data[window.start..end]).map(|at| window.start + at);
            found.extend(
                starts.filter(|&at| (sought.is_plausible)(&data[at..])).map(|at| (at, sought)),
            );
        }
        found.sort_unstable_by_key(|&(at, _)| at);
        found
    }
}

/// Whether a magic of four bytes is followed by a 16-bit version that could be in use.
fn has_small_version(data: &[u8]) -> bool {
    matches!(data, [_, _, _, _, 1..=3, 0, ..])
}

fn code_object(rest: &Region) -> Find {
    let Some((header, sections)) = elf_headers(&rest.data) else {
        return Find { content: None, size: 0 };
    };
    match elf_size(header, sections).filter(|&size| size <= rest.data.len() as u64) {
        Some(size) => {
            let part = Part::new(None, rest.slice(0..size as usize));
            Find { content: Some(Content::Parts(vec![Ok(part)])), size: size as usize }
        }
        None => Find { content: None, size: size_of_val(sections) },
    }
}

fn elf_headers(data: &[u8]) -> Option<(&FileHeader64<LE>, &[SectionHeader64<LE>])> {
    let header = FileHeader64::<LE>::parse(data).ok().filter(|header| header.is_little_endian())?;
    let machines = [object::elf::EM_AMDGPU, EM_INTELGT, EM_CUDA];
    let sections = header.section_headers(LE, data).ok()?;
    let names = sections.get(header.shstrndx(LE, data).ok()? as usize)?;
    let is_sound = machines.contains(&header.e_machine(LE)) && names.sh_type(LE) == SHT_STRTAB;
    is_sound.then_some((header, sections))
}

/// An ELF file doesn't state its size. It ends with the last of its tables and sections.
fn elf_size(header: &FileHeader64<LE>, sections: &[SectionHeader64<LE>]) -> Option<u64> {
    let segments = u64::from(header.e_phnum(LE)) * size_of::<ProgramHeader64<LE>>() as u64;
    let tables =
        [(header.e_shoff(LE), size_of_val(sections) as u64), (header.e_phoff(LE), segments)];
    let stored = sections.iter().filter(|section| takes_room(section.sh_type(LE)));
    let mut pieces =
        stored.map(|section| (section.sh_offset(LE), section.sh_size(LE))).chain(tables);
    pieces.try_fold(0, |end, (offset, size)| Some(offset.checked_add(size)?.max(end)))
}

fn plain_bundle(rest: &Region) -> Find {
    // An id has a kind and a triple.
    let has_id = |part: &Part| {
        part.id
            .as_ref()
            .is_some_and(|id| id.contains('-') && id.bytes().all(|b| b.is_ascii_graphic()))
    };
    let (content, size) = plain::read(rest);
    Find { content: content.ok().filter(|content| all_parts(content, has_id)), size }
}

fn compressed_bundle(rest: &Region) -> Find {
    let (content, size) = compressed::read(&rest.data);
    let is_sound = |content: &Content| matches!(content, Content::Compressed(header) if header.has_payload(&rest.data[..size]));
    Find { content: content.ok().filter(is_sound), size }
}

fn fat_binary(rest: &Region) -> Find {
    let Ok((content, size)) = fatbin::read(rest) else { return Find { content: None, size: 0 } };
    if all_parts(&content, |_| true) {
        return Find { content: Some(content), size };
    }
    // Its stated size may reach far past the few headers that were read.
    let entries = if let Content::Parts(parts) = &content { parts.len() } else { 0 };
    Find { content: None, size: entries * fatbin::LEAST_ENTRY_HEADER_SIZE as usize }
}

/// Whether there are entries, and all are whole and pass a test.
fn all_parts(content: &Content, test: impl Fn(&Part) -> bool) -> bool {
    let Content::Parts(parts) = content else { return false };
    !parts.is_empty() && parts.iter().all(|part| part.as_ref().is_ok_and(&test))
}
