//! What each byte of a code object is for.

use gpuobj_object::{CodeObject, Section};

use crate::model::{Routine, RoutineKind};

pub(super) const CODE: &str = "code";
pub(super) const OTHER: &str = "other";
const DATA: &str = "data";
const PADDING: &str = "padding";
const HEADERS: &str = "headers";

const ELF_HEADER_BYTES: u64 = 64;
const SECTION_HEADER_BYTES: u64 = 64;
const PROGRAM_HEADER_BYTES: u64 = 56;

fn purpose(section: &Section) -> &'static str {
    use object::elf::*;
    let named = |prefixes: &[&str]| prefixes.iter().any(|prefix| section.name.starts_with(prefix));
    match section.kind {
        _ if section.is_code() => CODE,
        _ if named(&[".debug", ".zdebug", ".rela.debug", ".rel.debug"]) => "debug_info",
        _ if section.kind == SHT_NOTE || named(&[".ze_info", ".comment"]) => "metadata",
        SHT_SYMTAB | SHT_DYNSYM | SHT_STRTAB | SHT_HASH | SHT_GNU_HASH | SHT_DYNAMIC | SHT_REL
        | SHT_RELA | SHT_SYMTAB_SHNDX => "symbols",
        _ if section.is_loaded() => DATA,
        _ => OTHER,
    }
}

/// Amounts that add up to the object's size, with those of [`CODE`] adding up to the routines'.
pub(super) fn split(
    object: &dyn CodeObject,
    routines: &[Routine],
) -> Option<Vec<(&'static str, u64)>> {
    let elf = object.elf();
    let mut parts: Vec<_> = (elf.sections().iter())
        .filter(|section| !section.is_code())
        .map(|section| (purpose(section), section.file_size()))
        .collect();
    for routine in routines {
        let purpose = if routine.kind == RoutineKind::Padding { PADDING } else { CODE };
        // Code object V2 has a kernel's descriptor among the code.
        parts.extend([
            (purpose, routine.bytes.len() as u64),
            (DATA, routine.code.start - routine.address),
        ]);
    }
    let segments = elf.segments().ok()?.len() as u64;
    let tables =
        SECTION_HEADER_BYTES * elf.sections().len() as u64 + PROGRAM_HEADER_BYTES * segments;
    parts.push((HEADERS, ELF_HEADER_BYTES + tables));
    let rest = parts
        .iter()
        .try_fold(elf.data().len() as u64, |rest, (_, bytes)| rest.checked_sub(*bytes))?;
    parts.push((PADDING, rest));
    Some(parts)
}
