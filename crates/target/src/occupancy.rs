//! How many waves of a kernel fit on a SIMD, as LLVM counts them.

use std::fmt;
use std::ops::RangeInclusive;

use crate::{Limits, Processor, WaveSize};

/// A workgroup of several waves takes one of a compute unit's barriers.
const BARRIERS_PER_CU: u32 = 16;

/// What a kernel asks of the hardware. The names in brackets are those of its metadata.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The wave size (`.wavefront_size`).
    pub wave_size: WaveSize,
    /// Vector registers, AGPRs included (`.vgpr_count`).
    pub vgprs: u32,
    /// The vector registers that the kernel descriptor reserves, or 0 if that is not known. A
    /// compiler that is told to cap occupancy does so by reserving more than the kernel uses.
    pub reserved_vgprs: u32,
    /// Scalar registers, the special ones included (`.sgpr_count`).
    pub sgprs: u32,
    /// Bytes of LDS for each workgroup (`.group_segment_fixed_size`).
    pub lds_bytes: u32,
    /// The sizes that it may be launched with: the product of `.reqd_workgroup_size` alone, or
    /// else from 1 to `.max_flat_workgroup_size`. The best of them counts.
    pub workgroup_sizes: RangeInclusive<u32>,
    /// Whether a workgroup spreads over a workgroup processor (the descriptor's `WGP_MODE`).
    /// It is ignored on processors without them.
    pub wgp_mode: bool,
}

impl Usage {
    /// A kernel that uses nothing, with the compiler's defaults: any workgroup size, and WGP mode.
    pub fn new(wave_size: WaveSize) -> Self {
        Self {
            wave_size,
            vgprs: 0,
            reserved_vgprs: 0,
            sgprs: 0,
            lds_bytes: 0,
            workgroup_sizes: 1..=1024,
            wgp_mode: true,
        }
    }
}

/// Something that can keep waves off a SIMD.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Resource {
    /// Vector registers.
    Vgprs,
    /// Scalar registers.
    Sgprs,
    /// The local data share.
    Lds,
    /// Workgroups of this size don't fill the wave slots, or run out of barriers.
    WorkgroupSize,
}

impl Resource {
    /// `vgprs`, `sgprs`, `lds` or `workgroup_size`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vgprs => "vgprs",
            Self::Sgprs => "sgprs",
            Self::Lds => "lds",
            Self::WorkgroupSize => "workgroup_size",
        }
    }
}

/// How many waves of a kernel a SIMD holds at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occupancy {
    /// Waves per SIMD.
    pub waves: u32,
    /// What keeps out another wave, or `None` if every wave slot is filled. Of several that do, it
    /// is the first in [`Resource`]'s order.
    pub limited_by: Option<Resource>,
}

/// The least that a kernel must give up to gain a wave. All of it is needed together.
///
/// It prints as `2 VGPRs and 512 LDS bytes fewer would give 4 waves per SIMD`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gain {
    /// This many vector registers fewer.
    pub vgprs: u32,
    /// This many scalar registers fewer.
    pub sgprs: u32,
    /// This many bytes of LDS fewer.
    pub lds_bytes: u32,
    /// The waves per SIMD that it then has.
    pub waves: u32,
}

impl fmt::Display for Gain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let savings: Vec<String> =
            [(self.vgprs, "VGPR"), (self.sgprs, "SGPR"), (self.lds_bytes, "LDS byte")]
                .into_iter()
                .filter(|&(count, _)| count > 0)
                .map(|(count, unit)| format!("{count} {unit}{}", if count > 1 { "s" } else { "" }))
                .collect();
        write!(f, "{} fewer would give {} waves per SIMD", savings.join(" and "), self.waves)
    }
}

impl Processor {
    /// The occupancy of a kernel, which equals the `; Occupancy:` comment in clang's assembly.
    /// A kernel that asks for more than there is counts as one wave, as it does there.
    pub fn occupancy(self, usage: &Usage) -> Occupancy {
        let model = Model { limits: self.limits(), usage };
        let bounds = [
            (model.by_vgprs(usage.vgprs), Resource::Vgprs),
            (model.by_sgprs(usage.sgprs), Resource::Sgprs),
            (model.by_workgroups(0), Resource::WorkgroupSize),
            // This bound includes the workgroup size's, so LDS is to blame only if it is lower.
            (model.by_workgroups(usage.lds_bytes), Resource::Lds),
            // LLVM also pads the reservation to match the other bounds, so it comes last.
            (model.by_vgprs(usage.reserved_vgprs), Resource::Vgprs),
        ];
        let full = Occupancy { waves: model.limits.waves_per_simd, limited_by: None };
        bounds.into_iter().fold(full, |least, (waves, resource)| {
            if waves < least.waves {
                Occupancy { waves, limited_by: Some(resource) }
            } else {
                least
            }
        })
    }

    /// What would gain the kernel a wave. It is `None` if using less would not help: the SIMD is
    /// full, the workgroup size is the limit, or the compiler was told to cap the occupancy.
    pub fn next_wave(self, usage: &Usage) -> Option<Gain> {
        let model = Model { limits: self.limits(), usage };
        let now = self.occupancy(usage).waves;
        let vgprs = most_that_beats(now, usage.vgprs, |count| model.by_vgprs(count))?;
        let sgprs = most_that_beats(now, usage.sgprs, |count| model.by_sgprs(count))?;
        let lds_bytes = most_that_beats(now, usage.lds_bytes, |size| model.by_workgroups(size))?;
        let leaner = Usage { vgprs, reserved_vgprs: 0, sgprs, lds_bytes, ..usage.clone() };
        let gain = Gain {
            vgprs: usage.vgprs - vgprs,
            sgprs: usage.sgprs - sgprs,
            lds_bytes: usage.lds_bytes - lds_bytes,
            waves: self.occupancy(&leaner).waves,
        };
        ([gain.vgprs, gain.sgprs, gain.lds_bytes] != [0; 3]).then_some(gain)
    }
}

/// The largest amount up to `used` for which `bound`, which never rises, is above `waves`.
fn most_that_beats(waves: u32, used: u32, bound: impl Fn(u32) -> u32) -> Option<u32> {
    let (mut low, mut high) = (0, used);
    while low < high {
        let middle = high - (high - low) / 2;
        if bound(middle) > waves { low = middle } else { high = middle - 1 }
    }
    (bound(low) > waves).then_some(low)
}

/// The waves per SIMD that each resource would allow on its own.
struct Model<'a> {
    limits: &'a Limits,
    usage: &'a Usage,
}

impl Model<'_> {
    fn by_vgprs(&self, count: u32) -> u32 {
        let granule = self.limits.vgpr_granule(self.usage.wave_size);
        let granules = self.limits.vgprs_per_simd(self.usage.wave_size) / granule;
        (granules / count.div_ceil(granule).max(1)).clamp(1, self.limits.waves_per_simd)
    }

    fn by_sgprs(&self, count: u32) -> u32 {
        let exceeded = self.limits.sgpr_steps.iter().filter(|&&step| count > step).count();
        self.limits.waves_per_simd - exceeded as u32
    }

    /// Whole workgroups share the wave slots, barriers and LDS of a compute unit, or of two in WGP
    /// mode.
    fn by_workgroups(&self, lds_bytes: u32) -> u32 {
        let Self { limits, usage } = self;
        let cus = if usage.wgp_mode && limits.has_wgp_mode { 2 } else { 1 };
        let simds = limits.simds_per_cu * cus;
        let slots = limits.waves_per_simd * simds;
        let groups_by_lds = limits.lds_bytes * cus / lds_bytes.max(1);
        if groups_by_lds == 0 {
            return 1;
        }
        let [small, large] = [usage.workgroup_sizes.start(), usage.workgroup_sizes.end()]
            .map(|&size| size.clamp(1, limits.workgroup_size).div_ceil(usage.wave_size.lanes()));
        let groups = |waves_each: u32| {
            let by_barriers = if waves_each == 1 { slots } else { BARRIERS_PER_CU * cus };
            (slots / waves_each).min(by_barriers).min(groups_by_lds)
        };
        // LLVM tries the largest workgroups, and the smallest grown as far as the slots allow.
        let (with_small, with_large) = (small * groups(small), large * groups(large));
        let waves = if with_large >= with_small {
            with_large
        } else {
            groups(small) * (slots / groups(small)).min(large)
        };
        waves.div_ceil(simds).clamp(1, limits.waves_per_simd)
    }
}
