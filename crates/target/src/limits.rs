//! The hardware limits that processors share.

use crate::WaveSize::{self, Wave32, Wave64};

/// What a processor has of each resource that waves compete for.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The wave sizes that it runs.
    pub wave_sizes: &'static [WaveSize],
    /// The most waves that a SIMD holds.
    pub waves_per_simd: u32,
    /// The most VGPRs that one wave can name, not counting AGPRs.
    pub vgprs_per_wave: u32,
    /// The most accumulation registers that one wave can name.
    pub agprs_per_wave: u32,
    /// The most SGPRs that one wave can name, not counting VCC and the other special ones.
    pub sgprs_per_wave: u32,
    /// The most LDS that one workgroup can use, in bytes.
    pub lds_bytes: u32,
    /// LDS is allocated in multiples of this many bytes.
    pub lds_granule: u32,
    /// The most work-items in a workgroup.
    pub workgroup_size: u32,
    /// Whether a workgroup can spread over the two compute units of a workgroup processor.
    pub has_wgp_mode: bool,
    /// In 64-lane registers.
    vgprs_per_simd: u32,
    /// In 64-lane registers.
    vgpr_granule: u32,
    pub(crate) simds_per_cu: u32,
    /// Whether VGPRs and AGPRs come out of one register file, as from gfx90a.
    pub has_unified_registers: bool,
    /// From gfx10 on there is none, since every wave slot has its own SGPRs.
    pub(crate) sgpr_file: Option<SgprFile>,
}

/// The scalar registers that the waves on a SIMD share.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct SgprFile {
    pub size: u32,
    pub granule: u32,
    /// What each wave is given for the trap handler, beyond its own.
    pub for_traps: u32,
    /// The fewest that a wave can ask for.
    pub least: u32,
}

const GCN1_SGPRS: SgprFile = SgprFile { size: 512, granule: 8, for_traps: 16, least: 1 };
const GCN3_SGPRS: SgprFile = SgprFile { size: 800, granule: 16, ..GCN1_SGPRS };

impl Limits {
    /// The size of a SIMD's vector register file, in registers of this wave size.
    pub fn vgprs_per_simd(&self, wave_size: WaveSize) -> u32 {
        self.vgprs_per_simd * (64 / wave_size.lanes())
    }

    /// VGPRs are allocated in multiples of this many.
    pub fn vgpr_granule(&self, wave_size: WaveSize) -> u32 {
        self.vgpr_granule * (64 / wave_size.lanes())
    }
}

pub(crate) const GCN1: Limits = Limits {
    wave_sizes: &[Wave64],
    waves_per_simd: 10,
    vgprs_per_wave: 256,
    agprs_per_wave: 0,
    sgprs_per_wave: 104,
    lds_bytes: 32 << 10,
    lds_granule: 256,
    workgroup_size: 1024,
    has_wgp_mode: false,
    vgprs_per_simd: 256,
    vgpr_granule: 4,
    simds_per_cu: 4,
    has_unified_registers: false,
    sgpr_file: Some(GCN1_SGPRS),
};

pub(crate) const GCN2: Limits = Limits { lds_bytes: 64 << 10, lds_granule: 512, ..GCN1 };

pub(crate) const GCN3: Limits = Limits { sgprs_per_wave: 102, sgpr_file: Some(GCN3_SGPRS), ..GCN2 };

/// A hardware fault makes every wave ask for 96 SGPRs.
pub(crate) const GCN3_FIXED_SGPRS: Limits =
    Limits { sgpr_file: Some(SgprFile { least: 96, ..GCN3_SGPRS }), ..GCN3 };

pub(crate) const CDNA1: Limits = Limits { agprs_per_wave: 256, ..GCN3 };

pub(crate) const CDNA2: Limits = Limits {
    waves_per_simd: 8,
    vgprs_per_simd: 512,
    vgpr_granule: 8,
    has_unified_registers: true,
    ..CDNA1
};

pub(crate) const CDNA4: Limits = Limits { lds_bytes: 160 << 10, lds_granule: 1280, ..CDNA2 };

pub(crate) const RDNA1: Limits = Limits {
    wave_sizes: &[Wave32, Wave64],
    waves_per_simd: 20,
    sgprs_per_wave: 106,
    has_wgp_mode: true,
    vgprs_per_simd: 512,
    simds_per_cu: 2,
    sgpr_file: None,
    ..GCN3
};

/// Also the RDNA 3 processors with the smaller register file.
pub(crate) const RDNA2: Limits = Limits { waves_per_simd: 16, vgpr_granule: 8, ..RDNA1 };

/// RDNA 3, RDNA 4 and gfx13 with half as many VGPRs again.
pub(crate) const RDNA3_LARGE: Limits = Limits { vgprs_per_simd: 768, vgpr_granule: 12, ..RDNA2 };

pub(crate) const GFX125: Limits = Limits {
    wave_sizes: &[Wave32],
    vgprs_per_wave: 1024,
    lds_bytes: 320 << 10,
    lds_granule: 2048,
    has_wgp_mode: false,
    simds_per_cu: 4,
    ..RDNA2
};
