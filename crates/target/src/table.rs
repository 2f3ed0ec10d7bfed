//! The table of processors. A new processor is a new row.

use crate::limits::{
    CDNA1, CDNA2, CDNA4, GCN1, GCN2, GCN3, GCN3_FIXED_SGPRS, GFX125, Limits, RDNA1, RDNA2,
    RDNA3_LARGE,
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
    /// The chip names that LLVM also accepts.
    pub old_names: &'static [&'static str],
    /// The names that it is sold under.
    pub products: &'static [&'static str],
}

const fn row(
    name: &'static str,
    machine: u8,
    version: [u8; 3],
    switches: Switches,
    limits: &'static Limits,
) -> Row {
    Row { name, machine, version, switches, limits, old_names: &[], products: &[] }
}

impl Row {
    const fn chips(self, old_names: &'static [&'static str]) -> Self {
        Self { old_names, ..self }
    }

    const fn products(self, products: &'static [&'static str]) -> Self {
        Self { products, ..self }
    }
}

use Switches::{Neither, Xnack, XnackAndSramecc};

#[rustfmt::skip]
pub(crate) static PROCESSORS: &[Row] = &[
    row("gfx600",          0x20, [6, 0, 0],  Neither,         &GCN1)
        .chips(&["tahiti"]),
    row("gfx601",          0x21, [6, 0, 1],  Neither,         &GCN1)
        .chips(&["pitcairn", "verde"]),
    row("gfx602",          0x3a, [6, 0, 2],  Neither,         &GCN1)
        .chips(&["hainan", "oland"]),
    row("gfx700",          0x22, [7, 0, 0],  Neither,         &GCN2)
        .chips(&["kaveri"]),
    row("gfx701",          0x23, [7, 0, 1],  Neither,         &GCN2)
        .chips(&["hawaii"])
        .products(&["FirePro W8100", "FirePro W9100", "FirePro S9150", "FirePro S9170"]),
    row("gfx702",          0x24, [7, 0, 2],  Neither,         &GCN2)
        .products(&["R9 290", "R9 290X", "R9 390", "R9 390X"]),
    row("gfx703",          0x25, [7, 0, 3],  Neither,         &GCN2)
        .chips(&["kabini", "mullins"]),
    row("gfx704",          0x26, [7, 0, 4],  Neither,         &GCN2)
        .chips(&["bonaire"]),
    row("gfx705",          0x3b, [7, 0, 5],  Neither,         &GCN2),
    row("gfx801",          0x28, [8, 0, 1],  Xnack,           &GCN3)
        .chips(&["carrizo"]),
    row("gfx802",          0x29, [8, 0, 2],  Neither,         &GCN3_FIXED_SGPRS)
        .chips(&["iceland", "tonga"])
        .products(&["R9 285", "R9 380"]),
    row("gfx803",          0x2a, [8, 0, 3],  Neither,         &GCN3)
        .chips(&["fiji", "polaris10", "polaris11"])
        .products(&[
            "MI6", "MI8", "R9 Nano", "R9 Fury", "R9 Fury X", "RX 460", "RX 470", "RX 480",
            "RX 550", "RX 560", "RX 570", "RX 580", "RX 590",
        ]),
    row("gfx805",          0x3c, [8, 0, 5],  Neither,         &GCN3_FIXED_SGPRS)
        .chips(&["tongapro"])
        .products(&["FirePro S7150", "FirePro W7100"]),
    row("gfx810",          0x2b, [8, 1, 0],  Xnack,           &GCN3)
        .chips(&["stoney"]),
    row("gfx900",          0x2c, [9, 0, 0],  Xnack,           &GCN3)
        .products(&["MI25", "RX Vega 56", "RX Vega 64", "Vega Frontier Edition", "Pro WX 9100"]),
    row("gfx902",          0x2d, [9, 0, 2],  Xnack,           &GCN3),
    row("gfx904",          0x2e, [9, 0, 4],  Xnack,           &GCN3),
    row("gfx906",          0x2f, [9, 0, 6],  XnackAndSramecc, &GCN3)
        .products(&["MI50", "MI60", "Radeon VII", "Pro VII"]),
    row("gfx908",          0x30, [9, 0, 8],  XnackAndSramecc, &CDNA1)
        .products(&["MI100"]),
    row("gfx909",          0x31, [9, 0, 9],  Xnack,           &GCN3),
    row("gfx90a",          0x3f, [9, 0, 10], XnackAndSramecc, &CDNA2)
        .products(&["MI210", "MI250", "MI250X"]),
    row("gfx90c",          0x32, [9, 0, 12], Xnack,           &GCN3),
    row("gfx940",          0x40, [9, 4, 0],  XnackAndSramecc, &CDNA2),
    row("gfx941",          0x4b, [9, 4, 1],  XnackAndSramecc, &CDNA2),
    row("gfx942",          0x4c, [9, 4, 2],  XnackAndSramecc, &CDNA2)
        .products(&["MI300A", "MI300X", "MI308X", "MI325X"]),
    row("gfx950",          0x4f, [9, 5, 0],  XnackAndSramecc, &CDNA4)
        .products(&["MI350X", "MI355X"]),
    row("gfx1010",         0x33, [10, 1, 0], Xnack,           &RDNA1)
        .products(&["RX 5600", "RX 5600 XT", "RX 5700", "RX 5700 XT", "Pro W5700"]),
    row("gfx1011",         0x34, [10, 1, 1], Xnack,           &RDNA1)
        .products(&["Pro V520"]),
    row("gfx1012",         0x35, [10, 1, 2], Xnack,           &RDNA1)
        .products(&["RX 5300", "RX 5500", "RX 5500 XT", "Pro W5500"]),
    row("gfx1013",         0x42, [10, 1, 3], Xnack,           &RDNA1),
    row("gfx1030",         0x36, [10, 3, 0], Neither,         &RDNA2)
        .products(&["RX 6800", "RX 6800 XT", "RX 6900 XT", "RX 6950 XT", "Pro W6800", "Pro V620"]),
    row("gfx1031",         0x37, [10, 3, 1], Neither,         &RDNA2)
        .products(&["RX 6700", "RX 6700 XT", "RX 6750 XT", "RX 6700M", "RX 6800M"]),
    row("gfx1032",         0x38, [10, 3, 2], Neither,         &RDNA2)
        .products(&["RX 6600", "RX 6600 XT", "RX 6650 XT", "RX 6600M", "Pro W6600"]),
    row("gfx1033",         0x39, [10, 3, 3], Neither,         &RDNA2)
        .products(&["Steam Deck"]),
    row("gfx1034",         0x3e, [10, 3, 4], Neither,         &RDNA2)
        .products(&["RX 6400", "RX 6500 XT", "Pro W6400"]),
    row("gfx1035",         0x3d, [10, 3, 5], Neither,         &RDNA2)
        .products(&["Radeon 660M", "Radeon 680M"]),
    row("gfx1036",         0x45, [10, 3, 6], Neither,         &RDNA2),
    row("gfx1100",         0x41, [11, 0, 0], Neither,         &RDNA3_LARGE)
        .products(&[
            "RX 7900 GRE", "RX 7900 XT", "RX 7900 XTX", "RX 7900M", "Pro W7800", "Pro W7900",
        ]),
    row("gfx1101",         0x46, [11, 0, 1], Neither,         &RDNA3_LARGE)
        .products(&["RX 7700", "RX 7700 XT", "RX 7800 XT", "Pro W7700", "Pro V710"]),
    row("gfx1102",         0x47, [11, 0, 2], Neither,         &RDNA2)
        .products(&[
            "RX 7600", "RX 7600 XT", "RX 7600M XT", "RX 7600S", "RX 7700S", "Pro W7500",
            "Pro W7600",
        ]),
    row("gfx1103",         0x44, [11, 0, 3], Neither,         &RDNA2)
        .products(&["Radeon 740M", "Radeon 760M", "Radeon 780M"]),
    row("gfx1150",         0x43, [11, 5, 0], Neither,         &RDNA2)
        .products(&["Radeon 880M", "Radeon 890M"]),
    row("gfx1151",         0x4a, [11, 5, 1], Neither,         &RDNA3_LARGE)
        .products(&["Radeon 8040S", "Radeon 8050S", "Radeon 8060S"]),
    row("gfx1152",         0x55, [11, 5, 2], Neither,         &RDNA2)
        .products(&["Radeon 840M", "Radeon 860M"]),
    row("gfx1153",         0x58, [11, 5, 3], Neither,         &RDNA2),
    row("gfx1154",         0x57, [11, 5, 4], Neither,         &RDNA2),
    row("gfx1170",         0x5d, [11, 7, 0], Neither,         &RDNA2),
    row("gfx1171",         0x5e, [11, 7, 1], Neither,         &RDNA2),
    row("gfx1172",         0x5c, [11, 7, 2], Neither,         &RDNA2),
    row("gfx1200",         0x48, [12, 0, 0], Neither,         &RDNA3_LARGE)
        .products(&["RX 9060", "RX 9060 XT"]),
    row("gfx1201",         0x4e, [12, 0, 1], Neither,         &RDNA3_LARGE)
        .products(&["RX 9070", "RX 9070 GRE", "RX 9070 XT", "AI Pro R9700"]),
    row("gfx1250",         0x49, [12, 5, 0], XnackAndSramecc, &GFX125),
    row("gfx1251",         0x5a, [12, 5, 1], XnackAndSramecc, &GFX125),
    row("gfx1310",         0x50, [13, 1, 0], Neither,         &RDNA3_LARGE),
    row("gfx9-generic",    0x51, [9, 0, 0],  Xnack,           &GCN3),
    row("gfx9-4-generic",  0x5f, [9, 4, 0],  XnackAndSramecc, &CDNA2),
    row("gfx10-1-generic", 0x52, [10, 1, 0], Xnack,           &RDNA1),
    row("gfx10-3-generic", 0x53, [10, 3, 0], Neither,         &RDNA2),
    row("gfx11-generic",   0x54, [11, 0, 3], Neither,         &RDNA2),
    row("gfx11-7-generic", 0x62, [11, 7, 0], Neither,         &RDNA2),
    row("gfx12-generic",   0x59, [12, 0, 0], Neither,         &RDNA3_LARGE),
    row("gfx12-5-generic", 0x5b, [12, 5, 0], XnackAndSramecc, &GFX125),
    row("gfx13-generic",   0x63, [13, 1, 0], Neither,         &RDNA3_LARGE),
];

/// Each generic processor, a generic version, and the processors that the version added.
#[rustfmt::skip]
pub(crate) static FAMILIES: &[(&str, u8, &[&str])] = &[
    ("gfx9-generic",    1, &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    ("gfx9-4-generic",  1, &["gfx942", "gfx950"]),
    ("gfx10-1-generic", 1, &["gfx1010", "gfx1011", "gfx1012", "gfx1013"]),
    ("gfx10-3-generic", 1, &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"]),
    ("gfx11-generic",   1, &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153", "gfx1154"]),
    ("gfx11-7-generic", 1, &["gfx1170", "gfx1171", "gfx1172"]),
    ("gfx12-generic",   1, &["gfx1200", "gfx1201"]),
    ("gfx12-5-generic", 1, &["gfx1250", "gfx1251"]),
    ("gfx13-generic",   1, &["gfx1310"]),
];
