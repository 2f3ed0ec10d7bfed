//! A code object, put together again from the copy that the loader made in GPU memory.
//!
//! That copy has the ELF header, the metadata, the kernels' symbols and the code. It lacks the
//! section headers, so new ones are made from the segments.

use object::elf::{self, Dyn64, FileHeader64, ProgramHeader64, SectionHeader64, Sym64};
use object::{LittleEndian as LE, U32, U64, bytes_of};

use super::image::Image;
use crate::Memory;
use crate::bits::little_endian;

/// Real code objects have about ten.
const MOST_SEGMENTS: u16 = 64;

const NAMES: &str = "\0.shstrtab\0.dynstr\0.dynsym\0.note\0.text\0.rodata\0";
const NAMES_INDEX: u16 = 1;
const STRINGS_INDEX: u32 = 2;

/// The ELF file for the code object at a load bias, if the dump has it and it takes no more than
/// `most_bytes`.
pub(super) fn rebuild(image: &Image, load_bias: u64, most_bytes: u64) -> Option<Vec<u8>> {
    let read =
        |address: u64, bytes: &mut [u8]| image.read(load_bias.checked_add(address)?, bytes).ok();
    let mut header_bytes = [0; size_of::<FileHeader64<LE>>()];
    read(0, &mut header_bytes)?;
    let mut header: FileHeader64<LE> = *object::from_bytes(&header_bytes).ok()?.0;
    let count = header.e_phnum.get(LE);
    if header.e_ident.magic != elf::ELFMAG || count > MOST_SEGMENTS {
        return None;
    }
    let mut table = vec![0; usize::from(count) * size_of::<ProgramHeader64<LE>>()];
    read(header.e_phoff.get(LE), &mut table)?;
    let segments: &[ProgramHeader64<LE>] = object::pod::slice_from_all_bytes(&table).ok()?;

    // In the new file, an offset is the same as an address.
    let loads = || segments.iter().filter(|segment| segment.p_type.get(LE) == elf::PT_LOAD);
    let size =
        loads().map(|load| span(load).end).max().filter(|&size| size as u64 <= most_bytes)?;
    let mut file = vec![0; size.max(header_bytes.len())];
    for load in loads() {
        read(load.p_vaddr.get(LE), &mut file[span(load)])?;
    }
    let mut sections = sections(&mut file, segments)?;
    sections[usize::from(NAMES_INDEX)] =
        section(".shstrtab", elf::SHT_STRTAB, 0, file.len()..file.len() + NAMES.len());
    file.extend(NAMES.as_bytes());
    file.resize(file.len().next_multiple_of(align_of::<u64>()), 0);

    header.e_phnum.set(LE, 0);
    header.e_shoff.set(LE, file.len() as u64);
    header.e_shnum.set(LE, sections.len() as u16);
    header.e_shentsize.set(LE, size_of::<SectionHeader64<LE>>() as u16);
    header.e_shstrndx.set(LE, NAMES_INDEX);
    file[..header_bytes.len()].copy_from_slice(bytes_of(&header));
    file.extend(object::bytes_of_slice(&sections));
    Some(file)
}

type Span = std::ops::Range<usize>;

fn span(segment: &ProgramHeader64<LE>) -> Span {
    let start = segment.p_vaddr.get(LE) as usize;
    start..start.saturating_add(segment.p_filesz.get(LE) as usize)
}

fn section(name: &str, kind: u32, flags: u32, span: Span) -> SectionHeader64<LE> {
    SectionHeader64 {
        sh_name: U32::new(LE, NAMES.find(name).unwrap_or(0) as u32),
        sh_type: U32::new(LE, kind),
        sh_flags: U64::new(LE, flags.into()),
        sh_addr: U64::new(LE, span.start as u64),
        sh_offset: U64::new(LE, span.start as u64),
        sh_size: U64::new(LE, span.len() as u64),
        sh_link: U32::new(LE, if kind == elf::SHT_DYNSYM { STRINGS_INDEX } else { 0 }),
        sh_info: U32::new(LE, 0),
        sh_addralign: U64::new(LE, 4),
        sh_entsize: U64::new(
            LE,
            if kind == elf::SHT_DYNSYM { size_of::<Sym64<LE>>() as u64 } else { 0 },
        ),
    }
}

/// The new section headers, with a place left for that of their names. This also gives each symbol
/// its new section.
fn sections(file: &mut [u8], segments: &[ProgramHeader64<LE>]) -> Option<Vec<SectionHeader64<LE>>> {
    let (symbols, strings) = dynamic_tables(file, segments)?;
    let null = section("", elf::SHT_NULL, 0, 0..0);
    let mut sections = vec![
        null,
        null,
        section(".dynstr", elf::SHT_STRTAB, 0, strings),
        section(".dynsym", elf::SHT_DYNSYM, 0, symbols.clone()),
    ];
    let mut loaded = Vec::new();
    for segment in segments {
        let (name, flags) = match segment.p_type.get(LE) {
            elf::PT_LOAD if segment.p_flags.get(LE) & elf::PF_X != 0 => {
                (".text", elf::SHF_ALLOC | elf::SHF_EXECINSTR)
            }
            elf::PT_LOAD => (".rodata", elf::SHF_ALLOC),
            elf::PT_NOTE => {
                sections.push(section(".note", elf::SHT_NOTE, 0, span(segment)));
                continue;
            }
            _ => continue,
        };
        loaded.push((sections.len() as u16, span(segment)));
        sections.push(section(name, elf::SHT_PROGBITS, flags, span(segment)));
    }
    let table: &mut [Sym64<LE>] =
        object::pod::slice_from_all_bytes_mut(file.get_mut(symbols)?).ok()?;
    for symbol in table.iter_mut().filter(|symbol| symbol.st_shndx.get(LE) != elf::SHN_UNDEF) {
        let address = symbol.st_value.get(LE) as usize;
        let holder = loaded.iter().find(|(_, span)| span.contains(&address));
        symbol.st_shndx.set(LE, holder.map_or(elf::SHN_ABS, |(index, _)| *index));
    }
    Some(sections)
}

/// Where the dynamic symbols and their names are.
fn dynamic_tables(file: &[u8], segments: &[ProgramHeader64<LE>]) -> Option<(Span, Span)> {
    let dynamic = segments.iter().find(|segment| segment.p_type.get(LE) == elf::PT_DYNAMIC)?;
    let entries: &[Dyn64<LE>] = object::pod::slice_from_all_bytes(file.get(span(dynamic))?).ok()?;
    let value = |tag: u32| {
        let entry = entries.iter().find(|entry| entry.d_tag.get(LE) == u64::from(tag))?;
        usize::try_from(entry.d_val.get(LE)).ok()
    };
    let symbols = value(elf::DT_SYMTAB)?;
    let strings = value(elf::DT_STRTAB)?;
    // The second word of the hash table is the number of symbols. Without one, the next table tells.
    let stated =
        value(elf::DT_HASH).and_then(|hash| file.get(hash..)?.get(4..8)).map(little_endian);
    let next_table = value(elf::DT_GNU_HASH).unwrap_or(strings);
    let room = next_table.saturating_sub(symbols) / size_of::<Sym64<LE>>();
    let size = stated.map_or(room, |count| count as usize) * size_of::<Sym64<LE>>();
    Some((
        symbols..symbols.checked_add(size)?,
        strings..strings.checked_add(value(elf::DT_STRSZ)?)?,
    ))
}
