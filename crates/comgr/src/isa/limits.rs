//! The limits that comgr states for a processor.
//!
//! They are not always the hardware's: gfx1030 has no 40 waves, and in version 2 gfx942 has only half
//! of its VGPRs. Clients compare and compute with these, so they stay. `Processor::limits` has the true
//! ones.

use gpuobj_target::{Generation, Processor};

use crate::Version;

struct Registers {
    granule: u32,
    total: u32,
    addressable: u32,
}

const fn registers(granule: u32, total: u32, addressable: u32) -> Registers {
    Registers { granule, total, addressable }
}

/// The numbers in an ISA's metadata, with their keys.
pub(super) fn of(processor: Processor, version: Version) -> Vec<(&'static str, u32)> {
    let sgprs = sgprs(processor);
    let vgprs = vgprs(processor, version);
    let (lds_bytes, lds_banks) = lds(processor);
    let mut limits = vec![
        ("TrapHandlerEnabled", 1),
        ("LocalMemorySize", lds_bytes),
        ("LDSBankCount", lds_banks),
        ("EUsPerCU", 4),
        ("MaxWavesPerCU", 40),
        ("MaxFlatWorkGroupSize", 1024),
        ("SGPRAllocGranule", sgprs.granule),
        ("TotalNumSGPRs", sgprs.total),
        ("AddressableNumSGPRs", sgprs.addressable),
        ("VGPRAllocGranule", vgprs.granule),
        ("TotalNumVGPRs", vgprs.total),
        ("AddressableNumVGPRs", vgprs.addressable),
    ];
    if version == Version::V3 {
        let has_images = !matches!(family(processor), (9, 4 | 5) | (12, 5));
        limits.push(("ImageSupport", has_images.into()));
    }
    limits
}

/// The major and minor version.
fn family(processor: Processor) -> (u8, u8) {
    (processor.version().major, processor.version().minor)
}

fn sgprs(processor: Processor) -> Registers {
    match (processor.generation(), processor.name()) {
        (Generation::Gfx6 | Generation::Gfx7, _) => registers(8, 512, 104),
        (_, "gfx802" | "gfx805") => registers(16, 800, 96),
        (Generation::Gfx8 | Generation::Gfx9, _) => registers(16, 800, 102),
        _ => registers(106, 800, 106),
    }
}

fn vgprs(processor: Processor, version: Version) -> Registers {
    match (family(processor), processor.name(), version) {
        ((9, 4 | 5), _, Version::V3) | (_, "gfx90a", Version::V3) => registers(8, 512, 512),
        ((..=9, _), ..) => registers(4, 256, 256),
        ((10, _), _, Version::V2) => registers(8, 256, 256),
        ((10, _), _, Version::V3) => registers(8, 1024, 256),
        ((12, 5), ..) => registers(16, 1024, 1024),
        ((12.., _), ..) | (_, "gfx1100" | "gfx1101" | "gfx1151", _) => registers(24, 1536, 256),
        _ => registers(16, 1024, 256),
    }
}

/// The LDS's bytes and banks.
fn lds(processor: Processor) -> (u32, u32) {
    match (family(processor), processor.name()) {
        (_, "gfx702" | "gfx703" | "gfx704" | "gfx705" | "gfx810") => (64 << 10, 16),
        ((9, 5), _) => (160 << 10, 64),
        ((12, 5), _) => (320 << 10, 64),
        ((13.., _), _) => (processor.limits().lds_bytes, 32),
        _ => (64 << 10, 32),
    }
}
