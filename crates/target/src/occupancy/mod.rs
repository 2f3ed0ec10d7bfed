//! How many waves of a kernel fit on a SIMD, and what would let in more.

mod advice;
mod model;

use std::ops::RangeInclusive;

pub use self::advice::{Advice, Gain, Obstacle};
use self::model::Model;
use crate::{Processor, WaveSize};

/// What a kernel and its launch ask of the hardware. The names in brackets are those of its metadata.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The wave size (`.wavefront_size`).
    pub wave_size: WaveSize,
    /// Vector registers, AGPRs included (`.vgpr_count`).
    pub vgprs: u32,
    /// Accumulation registers (`.agpr_count`).
    pub agprs: u32,
    /// The vector registers that the kernel descriptor reserves, or 0 if that is not known. A
    /// compiler that is told to cap occupancy does so by reserving more than the kernel uses.
    pub reserved_vgprs: u32,
    /// Scalar registers, the special ones included (`.sgpr_count`).
    pub sgprs: u32,
    /// The scalar registers that the kernel descriptor reserves, or 0 if that is not known.
    pub reserved_sgprs: u32,
    /// Bytes of LDS for each workgroup (`.group_segment_fixed_size`).
    pub lds_bytes: u32,
    /// Bytes of LDS that the launch adds for each workgroup.
    pub dynamic_lds_bytes: u32,
    /// The sizes that it may be launched with: the product of `.reqd_workgroup_size` alone, or
    /// else from 1 to `.max_flat_workgroup_size`.
    pub workgroup_sizes: RangeInclusive<u32>,
    /// The size that it is launched with. If that is not known, the best of the sizes counts.
    pub launch_workgroup_size: Option<u32>,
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
            agprs: 0,
            reserved_vgprs: 0,
            sgprs: 0,
            reserved_sgprs: 0,
            lds_bytes: 0,
            dynamic_lds_bytes: 0,
            workgroup_sizes: 1..=1024,
            launch_workgroup_size: None,
            wgp_mode: true,
        }
    }

    /// The size of a workgroup, if the launch gives it or the kernel allows only one.
    pub fn workgroup_size(&self) -> Option<u32> {
        let (smallest, largest) = self.workgroup_sizes.clone().into_inner();
        self.launch_workgroup_size.or((smallest == largest).then_some(largest))
    }

    /// The kernel's own LDS and the launch's together.
    pub fn total_lds_bytes(&self) -> u32 {
        self.lds_bytes.saturating_add(self.dynamic_lds_bytes)
    }
}

/// Something that can keep waves off a SIMD.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Resource {
    /// Vector registers. Where AGPRs come out of the same file, they are included.
    Vgprs,
    /// Scalar registers.
    Sgprs,
    /// The local data share.
    Lds,
    /// Workgroups of this size don't fill the wave slots, or run out of barriers.
    WorkgroupSize,
    /// Accumulation registers, where they have a file of their own, as on gfx908.
    Agprs,
}

impl Resource {
    /// `vgprs`, `agprs`, `sgprs`, `lds` or `workgroup_size`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vgprs => "vgprs",
            Self::Agprs => "agprs",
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
    /// Waves per SIMD. From [`Processor::launch_occupancy`], 0 means that the kernel can't launch.
    pub waves: u32,
    /// What keeps out another wave, or `None` if every wave slot is filled. Of several that do,
    /// registers are named before the workgroup size, and that before LDS.
    pub limited_by: Option<Resource>,
}

impl Processor {
    /// The occupancy that the hardware can reach. It starts from [`Processor::occupancy`]. Where the
    /// size of a workgroup is known, only whole workgroups count. A kernel that can't launch has 0
    /// waves, and [`Processor::advice`] tells why.
    pub fn launch_occupancy(self, usage: &Usage) -> Occupancy {
        let model = Model::of_launch(self, usage);
        match model.obstacle() {
            Some(obstacle) => Occupancy { waves: 0, limited_by: Some(obstacle.resource()) },
            None => model.occupancy(),
        }
    }

    /// What would raise [`Processor::launch_occupancy`], or why nothing would.
    pub fn advice(self, usage: &Usage) -> Advice {
        Model::of_launch(self, usage).advice()
    }

    /// The compiler's figure, which equals the `; Occupancy:` comment in clang 23's assembly. It may
    /// count part of a workgroup, and a kernel that asks for more than there is counts as one wave.
    pub fn occupancy(self, usage: &Usage) -> Occupancy {
        Model::of_compiler(self, usage).occupancy()
    }

    /// What would raise [`Processor::occupancy`]. It is `None` if using less would not help: the SIMD
    /// is full, the workgroup size is the limit, or the compiler was told to cap the occupancy.
    pub fn next_wave(self, usage: &Usage) -> Option<Gain> {
        Model::of_compiler(self, usage).gain()
    }
}
