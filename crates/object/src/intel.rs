//! Intel's GPUs, by the numbers in a zebin's notes.

use crate::{Elf, Result};

const NOTE_OWNER: &[u8] = b"IntelGT";
const NOTE_PRODUCT_FAMILY: u32 = 1;

/// The name of the GPU that a zebin is for, if its notes say. The GPU need not be a known one.
pub fn target_name(zebin: &Elf) -> Result<Option<String>> {
    let product_family = zebin.notes()?.into_iter().find_map(|note| {
        let is_family = (note.name, note.kind) == (NOTE_OWNER, NOTE_PRODUCT_FAMILY);
        Some(u32::from_le_bytes(*note.data.first_chunk().filter(|_| is_family)?))
    });
    let name = |number| match Platform::of_product_family(number) {
        Some(platform) => platform.name.to_owned(),
        None => format!("intelgt-{number}"),
    };
    Ok(product_family.filter(|&number| number != 0).map(name))
}

/// A product family.
#[derive(Clone, Copy, Debug)]
pub struct Platform {
    product_family: u32,
    /// The name that `ocloc -device` takes.
    pub name: &'static str,
    /// The name that `iga64 -p` takes.
    pub iga_name: &'static str,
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
];

impl Platform {
    fn of_product_family(number: u32) -> Option<Self> {
        PLATFORMS.iter().copied().find(|platform| platform.product_family == number)
    }

    pub fn named(name: &str) -> Option<Self> {
        PLATFORMS.iter().copied().find(|platform| platform.name == name)
    }
}
