//! The table of processors. A new processor is a new row.

use crate::limits::{
    CDNA1, CDNA2, CDNA4, GCN1, GCN2, GCN3, GFX125, Limits, RDNA1, RDNA2, RDNA3_LARGE,
};

/// Which target features a processor can switch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Switches {
    Neither,
    Xnack,
    XnackAndSramecc,
}

pub(crate) struct Row {
    pub name: &'static str,
    /// The low byte of a code object's `e_flags`.
    pub machine: u8,
    pub version: [u8; 3],
    pub switches: Switches,
    pub limits: &'static Limits,
    pub old_names: &'static [&'static str],
}

const fn row(
    name: &'static str,
    machine: u8,
    version: [u8; 3],
    switches: Switches,
    limits: &'static Limits,
    old_names: &'static [&'static str],
) -> Row {
    Row { name, machine, version, switches, limits, old_names }
}

use Switches::{Neither, Xnack, XnackAndSramecc};

#[rustfmt::skip]
pub(crate) static PROCESSORS: &[Row] = &[
    row("gfx600",          0x20, [6, 0, 0],   Neither,         &GCN1,        &["tahiti"]),
    row("gfx601",          0x21, [6, 0, 1],   Neither,         &GCN1,        &["pitcairn", "verde"]),
    row("gfx602",          0x3a, [6, 0, 2],   Neither,         &GCN1,        &["hainan", "oland"]),
    row("gfx700",          0x22, [7, 0, 0],   Neither,         &GCN2,        &["kaveri"]),
    row("gfx701",          0x23, [7, 0, 1],   Neither,         &GCN2,        &["hawaii"]),
    row("gfx702",          0x24, [7, 0, 2],   Neither,         &GCN2,        &[]),
    row("gfx703",          0x25, [7, 0, 3],   Neither,         &GCN2,        &["kabini", "mullins"]),
    row("gfx704",          0x26, [7, 0, 4],   Neither,         &GCN2,        &["bonaire"]),
    row("gfx705",          0x3b, [7, 0, 5],   Neither,         &GCN2,        &[]),
    row("gfx801",          0x28, [8, 0, 1],   Xnack,           &GCN3,        &["carrizo"]),
    row("gfx802",          0x29, [8, 0, 2],   Neither,         &GCN3,        &["iceland", "tonga"]),
    row("gfx803",          0x2a, [8, 0, 3],   Neither,         &GCN3,        &["fiji", "polaris10", "polaris11"]),
    row("gfx805",          0x3c, [8, 0, 5],   Neither,         &GCN3,        &["tongapro"]),
    row("gfx810",          0x2b, [8, 1, 0],   Xnack,           &GCN3,        &["stoney"]),
    row("gfx900",          0x2c, [9, 0, 0],   Xnack,           &GCN3,        &[]),
    row("gfx902",          0x2d, [9, 0, 2],   Xnack,           &GCN3,        &[]),
    row("gfx904",          0x2e, [9, 0, 4],   Xnack,           &GCN3,        &[]),
    row("gfx906",          0x2f, [9, 0, 6],   XnackAndSramecc, &GCN3,        &[]),
    row("gfx908",          0x30, [9, 0, 8],   XnackAndSramecc, &CDNA1,       &[]),
    row("gfx909",          0x31, [9, 0, 9],   Xnack,           &GCN3,        &[]),
    row("gfx90a",          0x3f, [9, 0, 10],  XnackAndSramecc, &CDNA2,       &[]),
    row("gfx90c",          0x32, [9, 0, 12],  Xnack,           &GCN3,        &[]),
    row("gfx942",          0x4c, [9, 4, 2],   XnackAndSramecc, &CDNA2,       &[]),
    row("gfx950",          0x4f, [9, 5, 0],   XnackAndSramecc, &CDNA4,       &[]),
    row("gfx1010",         0x33, [10, 1, 0],  Xnack,           &RDNA1,       &[]),
    row("gfx1011",         0x34, [10, 1, 1],  Xnack,           &RDNA1,       &[]),
    row("gfx1012",         0x35, [10, 1, 2],  Xnack,           &RDNA1,       &[]),
    row("gfx1013",         0x42, [10, 1, 3],  Xnack,           &RDNA1,       &[]),
    row("gfx1030",         0x36, [10, 3, 0],  Neither,         &RDNA2,       &[]),
    row("gfx1031",         0x37, [10, 3, 1],  Neither,         &RDNA2,       &[]),
    row("gfx1032",         0x38, [10, 3, 2],  Neither,         &RDNA2,       &[]),
    row("gfx1033",         0x39, [10, 3, 3],  Neither,         &RDNA2,       &[]),
    row("gfx1034",         0x3e, [10, 3, 4],  Neither,         &RDNA2,       &[]),
    row("gfx1035",         0x3d, [10, 3, 5],  Neither,         &RDNA2,       &[]),
    row("gfx1036",         0x45, [10, 3, 6],  Neither,         &RDNA2,       &[]),
    row("gfx1100",         0x41, [11, 0, 0],  Neither,         &RDNA3_LARGE, &[]),
    row("gfx1101",         0x46, [11, 0, 1],  Neither,         &RDNA3_LARGE, &[]),
    row("gfx1102",         0x47, [11, 0, 2],  Neither,         &RDNA2,       &[]),
    row("gfx1103",         0x44, [11, 0, 3],  Neither,         &RDNA2,       &[]),
    row("gfx1150",         0x43, [11, 5, 0],  Neither,         &RDNA2,       &[]),
    row("gfx1151",         0x4a, [11, 5, 1],  Neither,         &RDNA3_LARGE, &[]),
    row("gfx1152",         0x55, [11, 5, 2],  Neither,         &RDNA2,       &[]),
    row("gfx1153",         0x58, [11, 5, 3],  Neither,         &RDNA2,       &[]),
    row("gfx1200",         0x48, [12, 0, 0],  Neither,         &RDNA3_LARGE, &[]),
    row("gfx1201",         0x4e, [12, 0, 1],  Neither,         &RDNA3_LARGE, &[]),
    row("gfx1250",         0x49, [12, 5, 0],  XnackAndSramecc, &GFX125,      &[]),
    row("gfx1251",         0x5a, [12, 5, 1],  XnackAndSramecc, &GFX125,      &[]),
    row("gfx9-generic",    0x51, [9, 0, 0],   Xnack,           &GCN3,        &[]),
    row("gfx9-4-generic",  0x5f, [9, 4, 0],   XnackAndSramecc, &CDNA2,       &[]),
    row("gfx10-1-generic", 0x52, [10, 1, 0],  Xnack,           &RDNA1,       &[]),
    row("gfx10-3-generic", 0x53, [10, 3, 0],  Neither,         &RDNA2,       &[]),
    row("gfx11-generic",   0x54, [11, 0, 3],  Neither,         &RDNA2,       &[]),
    row("gfx12-generic",   0x59, [12, 0, 0],  Neither,         &RDNA3_LARGE, &[]),
];

/// Each generic processor, a generic version, and the processors that the version added.
#[rustfmt::skip]
pub(crate) static FAMILIES: &[(&str, u8, &[&str])] = &[
    ("gfx9-generic",    1, &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    ("gfx9-4-generic",  1, &["gfx942", "gfx950"]),
    ("gfx10-1-generic", 1, &["gfx1010", "gfx1011", "gfx1012", "gfx1013"]),
    ("gfx10-3-generic", 1, &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"]),
    ("gfx11-generic",   1, &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"]),
    ("gfx12-generic",   1, &["gfx1200", "gfx1201"]),
];
