//! What each byte of a code object is for.

use gpuobj_object::{CodeObject, Section};

use super::Purpose;
use crate::model::{Routine, RoutineKind};

const ELF_HEADER_BYTES: u64 = 64;
const SECTION_HEADER_BYTES: u64 = 64;
const PROGRAM_HEADER_BYTES: u64 = 56;

fn purpose(section: &Section) -> Purpose {
    use object::elf::*;
    let named = |prefixes: &[&str]| prefixes.iter().any(|prefix| section.name.starts_with(prefix));
    match section.kind {
        _ if section.is_code() => Purpose::Code,
        _ if named(&[".nv.merc.", ".nv.capmerc."]) => Purpose::Mercury,
        _ if named(&[".debug", ".zdebug", ".rela.debug", ".rel.debug"]) => Purpose::DebugInfo,
        _ if section.kind == SHT_NOTE || named(&[".ze_info", ".nv.info", ".comment"]) => {
            Purpose::Metadata
        }
        SHT_SYMTAB | SHT_DYNSYM | SHT_STRTAB | SHT_HASH | SHT_GNU_HASH | SHT_DYNAMIC | SHT_REL
        | SHT_RELA | SHT_SYMTAB_SHNDX => Purpose::Symbols,
        _ if section.is_loaded() => Purpose::Data,
        _ => Purpose::Other,
    }
}

/// Amounts that add up to the object's size, with those of [`Purpose::Code`] adding up to the routines'.
pub(super) fn split(object: &dyn CodeObject, routines: &[Routine]) -> Option<Vec<(Purpose, u64)>> {
    let elf = object.elf();
    let mut parts: Vec<_> = (elf.sections().iter())
        .filter(|section| !section.is_code())
        .map(|section| (purpose(section), section.file_size()))
        .collect();
    for routine in routines {
        let purpose =
            if routine.kind == RoutineKind::Padding { Purpose::Padding } else { Purpose::Code };
        // Code object V2 has a kernel's descriptor among the code.
        parts.extend([
            (purpose, routine.bytes.len() as u64),
            (Purpose::Data, routine.code.start - routine.address),
        ]);
    }
    let segments = elf.segments().ok()?.len() as u64;
    let tables =
        SECTION_HEADER_BYTES * elf.sections().len() as u64 + PROGRAM_HEADER_BYTES * segments;
    parts.push((Purpose::Headers, ELF_HEADER_BYTES + tables));
    let rest = parts
        .iter()
        .try_fold(elf.data().len() as u64, |rest, (_, bytes)| rest.checked_sub(*bytes))?;
    parts.push((Purpose::Padding, rest));
    Some(parts)
}
