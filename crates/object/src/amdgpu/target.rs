//! A code object's target, from `e_flags` or, in V2, from a note.

use gpuobj_target::{Feature, Processor, TargetId, Triple, Version};

use super::{AmdObject, ELFOSABI_AMDGPU_HSA, NOTE_ISA_VERSION};
use crate::CodeObject;
use crate::reader::Reader;

const MACHINE: u32 = 0xff;
/// Up to V3, a bit each.
const XNACK_V3: u32 = 0x100;
const SRAMECC_V3: u32 = 0x200;
/// From V4, two bits each: an index into `SETTINGS`.
const XNACK_SHIFT: u32 = 8;
const SRAMECC_SHIFT: u32 = 10;
const SRAMECC_V4: u32 = 0b11 << SRAMECC_SHIFT;
const SETTINGS: [Feature; 4] = [Feature::Unsupported, Feature::Any, Feature::Off, Feature::On];
pub(super) const GENERIC_VERSION_SHIFT: u32 = 24;

/// V2 has no target IDs. Each ISA version stands for a processor and its settings, as listed here
/// where that is not the processor of that number alone.
const V2_TARGETS: [([u32; 3], &str); 9] = [
    ([8, 0, 0], "gfx802"),
    ([8, 0, 1], "gfx801:xnack+"),
    ([8, 0, 4], "gfx803"),
    ([8, 1, 0], "gfx810:xnack+"),
    ([9, 0, 1], "gfx900:xnack+"),
    ([9, 0, 3], "gfx902:xnack+"),
    ([9, 0, 5], "gfx904:xnack+"),
    ([9, 0, 6], "gfx906:sramecc-:xnack-"),
    ([9, 0, 7], "gfx906:sramecc-:xnack+"),
];

pub(super) fn os_name(os_abi: u8) -> &'static str {
    match os_abi {
        65 => "amdpal",
        66 => "mesa3d",
        _ => "amdhsa",
    }
}

pub(super) fn identify(object: &AmdObject) -> Option<TargetId> {
    let (elf, flags) = (&object.elf, object.elf.flags());
    if let Some(target) = (elf.abi_version() == 0).then(|| from_isa_note(object)).flatten() {
        return Some(target);
    }
    let has_two_bits_each = match elf.os_abi() {
        ELFOSABI_AMDGPU_HSA => elf.abi_version() >= 2,
        // AMD's own PAL compiler writes V4's flags under ABI version 0, where LLVM writes V3's.
        _ => flags & SRAMECC_V4 != 0,
    };
    let (xnack, sramecc) = if has_two_bits_each {
        let setting = |shift: u32| SETTINGS[(flags >> shift) as usize % SETTINGS.len()];
        (setting(XNACK_SHIFT), setting(SRAMECC_SHIFT))
    } else {
        let setting = |bit| if flags & bit != 0 { Feature::On } else { Feature::Off };
        (setting(XNACK_V3), setting(SRAMECC_V3))
    };
    let processor = Processor::from_machine(flags & MACHINE)?;
    Some(TargetId::new(processor).with_xnack(xnack).with_sramecc(sramecc))
}

fn from_isa_note(object: &AmdObject) -> Option<TargetId> {
    // The sizes of two names come first.
    let mut note = Reader::new(object.note(NOTE_ISA_VERSION)?.data, 4, "the ISA version");
    let version = [note.u32().ok()?, note.u32().ok()?, note.u32().ok()?];
    if let Some((_, target)) = V2_TARGETS.iter().find(|(known, _)| *known == version) {
        return target.parse().ok();
    }
    let [major, minor, stepping] = version.map(|number| u8::try_from(number).ok());
    let version = Version { major: major?, minor: minor?, stepping: stepping? };
    let target = TargetId::new(Processor::from_version(version)?);
    Some(target.with_xnack(Feature::Off).with_sramecc(Feature::Off))
}

/// What to call a processor that is newer than our table. From V4 the metadata has its name.
pub(super) fn unknown_name(object: &AmdObject) -> String {
    let stated = object.metadata().ok().and_then(|metadata| {
        let isa_name = metadata.root().get("amdhsa.target")?.as_str()?;
        let name = Triple::parse(isa_name)?.target?;
        // A known name would pass the object off as one that we can decode.
        name.parse::<TargetId>().is_err().then(|| name.to_owned())
    });
    stated.unwrap_or_else(|| format!("unknown-{:#04x}", object.elf.flags() & MACHINE))
}
