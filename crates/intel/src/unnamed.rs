//! DWARF whose relocations don't say which kernel they mean.
//!
//! They should use a symbol named `.text.KERNEL`. For kernels after the first, IGC 2.40 now and
//! then leaves that name empty, which would lay their DWARF over the first kernel's. Each unit
//! still names its kernel, as the function that starts at 0.

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;
use gimli::{AttributeValue, EndianSlice, LittleEndian, SectionId, constants as dw};
use gpuobj_object::{CodeObject, Error, ErrorKind, RelocationField, Result};

use crate::Zebin;

type Slice<'a> = EndianSlice<'a, LittleEndian>;

/// The sections in which each unit has a part of its own.
const SECTIONS: [SectionId; 4] =
    [SectionId::DebugInfo, SectionId::DebugLine, SectionId::DebugRanges, SectionId::DebugLoc];

/// Moves each address in a section that an unnamed symbol gave to the kernel of its unit.
pub(crate) fn place(zebin: &Zebin, name: &str, bytes: Bytes) -> Result<Bytes> {
    let Some(id) = SECTIONS.into_iter().find(|id| id.name() == name) else { return Ok(bytes) };
    let fields = unnamed_fields(zebin, name)?;
    if fields.is_empty() {
        return Ok(bytes);
    }
    let sections = gimli::DwarfSections::load(|id| {
        Ok::<_, Error>(zebin.relocated(id.name())?.unwrap_or_default())
    })?;
    let dwarf = sections.borrow(|bytes| Slice::new(bytes, LittleEndian));
    let kernels = zebin.code_sections().map(|(name, code)| (name.as_bytes(), code.address));
    let owners = owners(&dwarf, id, &kernels.collect())
        .map_err(|cause| Error::new(ErrorKind::Damaged, cause).within(".debug_info"))?;

    let mut bytes = Vec::from(bytes);
    for (offset, addend) in fields {
        let kernel = owners.range(..=offset).next_back().and_then(|(_, kernel)| *kernel);
        let field = bytes.get_mut(offset..).and_then(|rest| rest.first_chunk_mut());
        let (Some(kernel), Some(field)) = (kernel, field) else {
            let cause = "neither a relocation nor its unit names a kernel; compile it again";
            return Err(Error::damaged(offset as u64, cause).within(name));
        };
        *field = kernel.wrapping_add_signed(addend).to_le_bytes();
    }
    Ok(bytes.into())
}

/// The offset and addend of each address that is relocated by a symbol without a name.
fn unnamed_fields(zebin: &Zebin, name: &str) -> Result<Vec<(usize, i64)>> {
    let elf = zebin.elf();
    let Some(section) = elf.section(name) else { return Ok(Vec::new()) };
    let symbols = elf.symbols()?;
    let is_unnamed = |number: usize| {
        let symbol = number.checked_sub(1).and_then(|index| symbols.get(index));
        let is_in_code = |index: usize| elf.sections().get(index).is_some_and(|it| it.is_code());
        symbol.is_some_and(|it| it.name.is_empty() && !it.section.is_some_and(is_in_code))
    };
    let relocations = elf.relocations_for(section)?.into_iter();
    let addresses = relocations
        .filter(|relocation| {
            zebin.relocation_field(relocation.kind) == Some(RelocationField::Full64)
        })
        .filter(|relocation| is_unnamed(relocation.symbol));
    Ok(addresses.filter_map(|it| Some((it.offset as usize, it.addend?))).collect())
}

/// Offsets in a section at which something of a unit's begins, and the address of its kernel.
fn owners(
    dwarf: &gimli::Dwarf<Slice<'_>>,
    section: SectionId,
    kernels: &HashMap<&[u8], u64>,
) -> gimli::Result<BTreeMap<usize, Option<u64>>> {
    let mut owners = BTreeMap::new();
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let mut starts = Vec::new();
        if section == SectionId::DebugInfo {
            starts.extend(header.offset().as_debug_info_offset().map(|offset| offset.0));
        }
        let mut kernel = None;
        let mut entries = unit.entries();
        while let Some((_, entry)) = entries.next_dfs()? {
            let low_pc = entry.attr_value(dw::DW_AT_low_pc)?;
            let is_kernel = entry.tag() == dw::DW_TAG_subprogram
                && low_pc == Some(AttributeValue::Addr(unit.low_pc));
            let mut attributes = entry.attrs();
            while let Some(attribute) = attributes.next()? {
                starts.extend(offset_into(section, attribute.value()));
                if is_kernel && matches!(attribute.name(), dw::DW_AT_name | dw::DW_AT_linkage_name)
                {
                    let name = dwarf.attr_string(&unit, attribute.value())?;
                    kernel = kernel.or(kernels.get(name.slice()).copied());
                }
            }
        }
        owners.extend(starts.into_iter().map(|start| (start, kernel)));
    }
    Ok(owners)
}

fn offset_into(section: SectionId, value: AttributeValue<Slice<'_>>) -> Option<usize> {
    match (section, value) {
        (SectionId::DebugLine, AttributeValue::DebugLineRef(offset)) => Some(offset.0),
        (SectionId::DebugRanges, AttributeValue::RangeListsRef(offset)) => Some(offset.0),
        (SectionId::DebugLoc, AttributeValue::LocationListsRef(offset)) => Some(offset.0),
        _ => None,
    }
}
