//! Intel's GPUs, by the numbers in a zebin's notes.

use crate::{Elf, Result};

const NOTE_OWNER: &[u8] = b"IntelGT";
const NOTE_PRODUCT_FAMILY: u32 = 1;
const NOTE_CORE_FAMILY: u32 = 2;

/// The number in one of a zebin's notes. 0 stands for one that is not known.
fn note(zebin: &Elf, kind: u32) -> Result<Option<u32>> {
    let found =
        zebin.notes()?.into_iter().find(|note| (note.name, note.kind) == (NOTE_OWNER, kind));
    let number = found.and_then(|note| note.data.first_chunk().copied()).map(u32::from_le_bytes);
    Ok(number.filter(|&number| number != 0))
}

/// The name of the GPU that a zebin is for, if its notes say. The GPU need not be a known one.
pub fn target_name(zebin: &Elf) -> Result<Option<String>> {
    let name = |number| match Platform::of_product_family(number) {
        Some(platform) => platform.name.to_owned(),
        None => format!("intelgt-{number}"),
    };
    Ok(note(zebin, NOTE_PRODUCT_FAMILY)?.map(name))
}

/// The name that `iga64 -p` has for a zebin's GPU. For a product that is not known, its core
/// family gives it.
pub fn iga_name(zebin: &Elf) -> Result<Option<&'static str>> {
    let product = note(zebin, NOTE_PRODUCT_FAMILY)?.and_then(Platform::of_product_family);
    let core = note(zebin, NOTE_CORE_FAMILY)?;
    let by_core = || CORE_FAMILIES.iter().find(|row| Some(row.0) == core).map(|row| row.1);
    Ok(product.map(|platform| platform.iga_name).or_else(by_core))
}

/// The core families that new products still come in, each with its name in `iga64`.
const CORE_FAMILIES: [(u32, &str); 4] =
    [(0xc07, "12p71"), (0xc09, "2"), (0x1e00, "3"), (0x2300, "3pxpc")];

/// A product family.
#[derive(Clone, Copy, Debug)]
struct Platform {
    product_family: u32,
    /// The name that `ocloc -device` takes.
    name: &'static str,
    /// The name that `iga64 -p` takes.
    iga_name: &'static str,
}

const fn row(product_family: u32, name: &'static str, iga_name: &'static str) -> Platform {
    Platform { product_family, name, iga_name }
}

const PLATFORMS: &[Platform] = &[
    row(16, "bdw", "8"),
    row(18, "skl", "9"),
    row(19, "kbl", "9"),
    row(20, "cfl", "9"),
    row(22, "apl", "9"),
    row(23, "glk", "9"),
    row(26, "icllp", "11"),
    row(27, "lkf", "11"),
    row(28, "ehl", "11"),
    row(29, "tgllp", "12p1"),
    row(30, "rkl", "12p1"),
    row(31, "adl-s", "12p1"),
    row(32, "adl-p", "12p1"),
    row(33, "adl-n", "12p1"),
    row(1210, "dg1", "12p1"),
    row(1250, "xe_hp_sdv", "12p5"),
    row(1270, "dg2", "12p71"),
    row(1271, "pvc", "12p72"),
    row(1272, "mtl", "12p71"),
    row(1273, "arl", "12p71"),
    row(1274, "bmg", "2"),
    row(1275, "lnl", "2"),
    row(1300, "ptl", "3"),
    row(1340, "nvl", "3"),
    row(1360, "nvl", "3pxpc"),
    row(1380, "cri", "3pxpc"),
];

impl Platform {
    fn of_product_family(number: u32) -> Option<Self> {
        PLATFORMS.iter().copied().find(|platform| platform.product_family == number)
    }
}
