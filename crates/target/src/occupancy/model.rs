//! The waves per SIMD that each resource would allow on its own.

use super::{Occupancy, Resource, Usage};
use crate::{Limits, Processor};

/// A workgroup of several waves takes one of a compute unit's barriers.
const BARRIERS_PER_CU: u32 = 16;

#[derive(Clone, Copy)]
pub(super) struct Model<'a> {
    pub limits: &'static Limits,
    pub usage: &'a Usage,
    /// The waves in a workgroup, if only whole workgroups count.
    pub group_waves: Option<u32>,
}

impl<'a> Model<'a> {
    pub fn of_compiler(processor: Processor, usage: &'a Usage) -> Self {
        Self { limits: processor.limits(), usage, group_waves: None }
    }

    pub fn of_launch(processor: Processor, usage: &'a Usage) -> Self {
        let model = Self::of_compiler(processor, usage);
        Self { group_waves: usage.workgroup_size().map(|size| model.waves_in(size)), ..model }
    }

    pub fn occupancy(&self) -> Occupancy {
        let usage = self.usage;
        let bounds = [
            (self.by_vgprs(usage.vgprs), self.fuller_vector_file()),
            (self.by_sgprs(usage.sgprs), Resource::Sgprs),
            (self.by_workgroups(0), Resource::WorkgroupSize),
            // This bound includes the workgroup size's, so LDS is to blame only if it is lower.
            (self.by_workgroups(usage.total_lds_bytes()), Resource::Lds),
            // LLVM also pads the reservations to match the other bounds, so they come last.
            (self.by_vgprs(usage.reserved_vgprs), Resource::Vgprs),
            (self.by_sgprs(usage.reserved_sgprs), Resource::Sgprs),
        ];
        let mut least = Occupancy { waves: self.limits.waves_per_simd, limited_by: None };
        for (waves, resource) in bounds {
            if waves < least.waves {
                least = Occupancy { waves, limited_by: Some(resource) };
            }
        }
        Occupancy { waves: self.in_whole_workgroups(least.waves), ..least }
    }

    /// The waves on the fullest SIMD, when each has room for `waves`.
    pub fn in_whole_workgroups(&self, waves: u32) -> u32 {
        let Some(group_waves) = self.group_waves else { return waves };
        let groups = waves * self.simds() / group_waves;
        (groups * group_waves).div_ceil(self.simds())
    }

    /// Where AGPRs have a file of their own, a wave takes as much of one file as of the other, and
    /// [`Usage::vgprs`] is the larger count.
    pub fn fuller_vector_file(&self) -> Resource {
        let Usage { vgprs, agprs, .. } = *self.usage;
        let are_agprs = !self.limits.has_unified_registers && agprs > 0 && agprs >= vgprs;
        if are_agprs { Resource::Agprs } else { Resource::Vgprs }
    }

    pub fn by_vgprs(&self, count: u32) -> u32 {
        let granule = self.limits.vgpr_granule(self.usage.wave_size);
        let granules = self.limits.vgprs_per_simd(self.usage.wave_size) / granule;
        (granules / count.div_ceil(granule).max(1)).clamp(1, self.limits.waves_per_simd)
    }

    pub fn by_sgprs(&self, count: u32) -> u32 {
        let Some(file) = &self.limits.sgpr_file else { return self.limits.waves_per_simd };
        let taken = count.clamp(file.least, file.size).next_multiple_of(file.granule);
        (file.size / (taken + file.for_traps)).clamp(1, self.limits.waves_per_simd)
    }

    /// Whole workgroups share the wave slots, barriers and LDS of their compute units.
    pub fn by_workgroups(&self, lds_bytes: u32) -> u32 {
        let Self { limits, usage, .. } = self;
        let slots = limits.waves_per_simd * self.simds();
        let lds_granules = limits.lds_bytes * self.cus() / limits.lds_granule;
        let groups_by_lds =
            lds_granules.checked_div(lds_bytes.div_ceil(limits.lds_granule)).unwrap_or(slots);
        if groups_by_lds == 0 {
            return 1;
        }
        let groups = |waves_each: u32| {
            let by_barriers = if waves_each == 1 { slots } else { BARRIERS_PER_CU * self.cus() };
            (slots / waves_each).min(by_barriers).min(groups_by_lds)
        };
        let [small, large] = [usage.workgroup_sizes.start(), usage.workgroup_sizes.end()]
            .map(|&size| self.waves_in(usage.launch_workgroup_size.unwrap_or(size)));
        // LLVM tries the largest workgroups, and the smallest grown as far as the slots allow.
        let waves = if large * groups(large) >= small * groups(small) {
            large * groups(large)
        } else {
            groups(small) * (slots / groups(small)).min(large)
        };
        waves.div_ceil(self.simds()).clamp(1, limits.waves_per_simd)
    }

    fn waves_in(&self, workgroup_size: u32) -> u32 {
        workgroup_size.clamp(1, self.limits.workgroup_size).div_ceil(self.usage.wave_size.lanes())
    }

    /// The compute units that a workgroup may spread over.
    fn cus(&self) -> u32 {
        if self.usage.wgp_mode && self.limits.has_wgp_mode { 2 } else { 1 }
    }

    /// The SIMDs that a workgroup may spread over.
    pub fn simds(&self) -> u32 {
        self.limits.simds_per_cu * self.cus()
    }
}
