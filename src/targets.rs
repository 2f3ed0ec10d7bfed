//! The known AMD processors.

use gpuobj_target::{Processor, TargetId};
use serde::Serialize;

use crate::Hex;

/// A processor, with its features and limits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The name, such as `gfx90a`.
    pub name: &'static str,
    /// The names that LLVM used to give it, such as `fiji`.
    pub old_names: &'static [&'static str],
    /// The products that have it, such as `MI300X`.
    pub products: Vec<&'static str>,
    /// Its number in an ELF header's flags.
    pub machine: Hex,
    /// The generic processor whose code it runs.
    pub generic: Option<&'static str>,
    /// For a generic processor, those that it stands for.
    pub members: Vec<&'static str>,
    /// Which of `sramecc` and `xnack` it has.
    pub features: Vec<&'static str>,
    /// The lanes that a wave may have, the default first.
    pub wave_sizes: Vec<u32>,
    /// The most waves that a SIMD holds.
    pub waves_per_simd: u32,
    /// The vector registers of a SIMD, at the default wave size.
    pub vgprs_per_simd: u32,
    /// The unit in which they are allocated, at the default wave size.
    pub vgpr_granule: u32,
    /// The most vector registers of one wave.
    pub vgprs_per_wave: u32,
    /// The most accumulation registers of one wave.
    pub agprs_per_wave: u32,
    /// The most scalar registers of one wave.
    pub sgprs_per_wave: u32,
    /// The most LDS of one workgroup.
    pub lds_bytes: u32,
}

/// The rows of some processors and, for a generic one, of its members. With none, it gives them all.
pub fn rows(wanted: &[TargetId]) -> Vec<Row> {
    let is_wanted = |processor: &Processor| {
        let mut named = wanted.iter().map(|target| target.processor());
        wanted.is_empty() || named.any(|p| p == *processor || Some(p) == processor.generic())
    };
    Processor::all().filter(is_wanted).map(Row::new).collect()
}

impl Row {
    fn new(processor: Processor) -> Self {
        let limits = processor.limits();
        let wave_size = processor.default_wave_size();
        let features =
            [("sramecc", processor.supports_sramecc()), ("xnack", processor.supports_xnack())];
        Self {
            name: processor.name(),
            old_names: processor.old_names(),
            products: processor.products().to_vec(),
            machine: Hex(processor.machine().into()),
            generic: processor.generic().map(Processor::name),
            members: processor.members().map(Processor::name).collect(),
            features: features.into_iter().filter_map(|(name, has)| has.then_some(name)).collect(),
            wave_sizes: limits.wave_sizes.iter().map(|size| size.lanes()).collect(),
            waves_per_simd: limits.waves_per_simd,
            vgprs_per_simd: limits.vgprs_per_simd(wave_size),
            vgpr_granule: limits.vgpr_granule(wave_size),
            vgprs_per_wave: limits.vgprs_per_wave,
            agprs_per_wave: limits.agprs_per_wave,
            sgprs_per_wave: limits.sgprs_per_wave,
            lds_bytes: limits.lds_bytes,
        }
    }
}
