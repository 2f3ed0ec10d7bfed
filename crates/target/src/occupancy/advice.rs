//! The next step for a kernel: what would let it launch, or gain it a wave.

use std::fmt;

use super::{Model, Resource, Usage};

/// What would raise a kernel's occupancy, or why nothing would. It prints as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Advice {
    /// The kernel can't launch.
    CannotLaunch(Obstacle),
    /// Using less would gain a wave.
    Save(Gain),
    /// Every wave slot is filled.
    Full,
    /// Workgroups of this size leave wave slots empty, however little they use.
    ResizeWorkgroup,
    /// The descriptor reserves more registers than the kernel uses, which is how a compiler caps
    /// the occupancy when it is told to.
    Capped(Resource),
    /// The processor gives every wave so many SGPRs that no more waves fit.
    FixedSgprs,
}

/// Why a kernel can't launch. It prints with what would fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// A workgroup asks for more LDS than it can have.
    #[non_exhaustive]
    Lds {
        /// The bytes that the kernel and the launch ask for together.
        bytes: u32,
        /// The most that would fit.
        most: u32,
    },
    /// The kernel or the processor doesn't allow workgroups of this size.
    #[non_exhaustive]
    WorkgroupSize {
        /// The size asked for.
        size: u32,
        /// The nearest that is allowed.
        allowed: u32,
    },
    /// The register file doesn't hold all the waves of one workgroup.
    #[non_exhaustive]
    Registers {
        /// Which file.
        file: Resource,
        /// The registers that each wave takes.
        count: u32,
        /// The most that would fit.
        most: u32,
        /// The largest workgroup that would fit with `count` registers, or 0 if none would.
        largest_workgroup: u32,
    },
}

/// The least that a kernel must give up to gain a wave. All of it is needed together.
///
/// It prints as `2 VGPRs and 512 LDS bytes fewer would give 4 waves per SIMD`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gain {
    /// This many vector registers fewer, as [`Usage::vgprs`] counts them.
    pub vgprs: u32,
    /// This many AGPRs fewer, where they have a file of their own.
    pub agprs: u32,
    /// This many scalar registers fewer.
    pub sgprs: u32,
    /// This many bytes of LDS fewer.
    pub lds_bytes: u32,
    /// The waves per SIMD that it then has.
    pub waves: u32,
    counted: VectorCount,
}

/// What [`Usage::vgprs`] is a count of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum VectorCount {
    Vgprs,
    VgprsAndAgprs,
    /// The larger of the two counts is the AGPRs', so all that is known of the VGPRs is a limit.
    Agprs {
        most_vgprs: u32,
    },
}

impl Model<'_> {
    pub(super) fn advice(&self) -> Advice {
        if let Some(obstacle) = self.obstacle() {
            return Advice::CannotLaunch(obstacle);
        }
        let now = self.occupancy();
        let Some(resource) = now.limited_by else { return Advice::Full };
        if let Some(gain) = self.gain() {
            Advice::Save(gain)
        } else if !self.beats(self.by_workgroups(0), now.waves) {
            Advice::ResizeWorkgroup
        } else if !self.beats(self.by_sgprs(0), now.waves) {
            Advice::FixedSgprs
        } else {
            Advice::Capped(resource)
        }
    }

    pub(super) fn obstacle(&self) -> Option<Obstacle> {
        let Self { limits, usage, .. } = self;
        if usage.total_lds_bytes() > limits.lds_bytes {
            return Some(Obstacle::Lds { bytes: usage.total_lds_bytes(), most: limits.lds_bytes });
        }
        if let Some(size) = usage.workgroup_size() {
            let (smallest, largest) = usage.workgroup_sizes.clone().into_inner();
            let allowed = size.max(smallest).min(largest).clamp(1, limits.workgroup_size);
            if size != allowed {
                return Some(Obstacle::WorkgroupSize { size, allowed });
            }
        }
        let waves_each = self.group_waves.unwrap_or(1).div_ceil(self.simds());
        let file_size = limits.vgprs_per_simd(usage.wave_size);
        let granule = limits.vgpr_granule(usage.wave_size);
        let most = file_size / waves_each / granule * granule;
        let count = usage.vgprs.max(usage.reserved_vgprs);
        // SGPRs need no such test: the most that a descriptor can reserve hold any workgroup.
        (count > most).then(|| {
            let waves = if count > file_size { 0 } else { self.by_vgprs(count) };
            let largest_workgroup = waves * self.simds() * usage.wave_size.lanes();
            Obstacle::Registers { file: self.fuller_vector_file(), count, most, largest_workgroup }
        })
    }

    pub(super) fn gain(&self) -> Option<Gain> {
        let usage = self.usage;
        let now = self.occupancy().waves;
        let total_lds_bytes = usage.total_lds_bytes();
        let vgprs = self.most_that_beats(now, usage.vgprs, Self::by_vgprs)?;
        let sgprs = self.most_that_beats(now, usage.sgprs, Self::by_sgprs)?;
        let lds_bytes = self.most_that_beats(now, total_lds_bytes, Self::by_workgroups)?;
        if (vgprs, sgprs, lds_bytes) == (usage.vgprs, usage.sgprs, total_lds_bytes) {
            return None;
        }
        let leaner = Usage {
            vgprs,
            reserved_vgprs: 0,
            sgprs,
            reserved_sgprs: 0,
            lds_bytes,
            dynamic_lds_bytes: 0,
            ..usage.clone()
        };
        let is_unified = self.limits.has_unified_registers;
        Some(Gain {
            vgprs: usage.vgprs - vgprs,
            agprs: if is_unified { 0 } else { usage.agprs.saturating_sub(vgprs) },
            sgprs: usage.sgprs - sgprs,
            lds_bytes: total_lds_bytes - lds_bytes,
            waves: Model { usage: &leaner, ..*self }.occupancy().waves,
            counted: match self.fuller_vector_file() {
                Resource::Agprs => VectorCount::Agprs { most_vgprs: vgprs },
                _ if is_unified && usage.agprs > 0 => VectorCount::VgprsAndAgprs,
                _ => VectorCount::Vgprs,
            },
        })
    }

    /// Whether room for `bound` waves on each SIMD gives more than `waves`.
    fn beats(&self, bound: u32, waves: u32) -> bool {
        self.in_whole_workgroups(bound) > waves
    }

    /// The largest amount up to `used` whose `bound`, which never rises, gives more than `waves`.
    fn most_that_beats(&self, waves: u32, used: u32, bound: fn(&Self, u32) -> u32) -> Option<u32> {
        let is_enough = |amount| self.beats(bound(self, amount), waves);
        if is_enough(used) {
            return Some(used);
        }
        let mut low = 0;
        let mut high = used;
        while low < high {
            let middle = high - (high - low) / 2;
            if is_enough(middle) { low = middle } else { high = middle - 1 }
        }
        is_enough(low).then_some(low)
    }
}

impl Obstacle {
    /// What there is too little of.
    pub fn resource(self) -> Resource {
        match self {
            Self::Lds { .. } => Resource::Lds,
            Self::WorkgroupSize { .. } => Resource::WorkgroupSize,
            Self::Registers { file, .. } => file,
        }
    }
}

fn registers(file: Resource) -> &'static str {
    match file {
        Resource::Agprs => "AGPRs",
        Resource::Sgprs => "SGPRs",
        _ => "VGPRs",
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::CannotLaunch(obstacle) => write!(f, "cannot launch: {obstacle}"),
            Self::Save(gain) => gain.fmt(f),
            Self::Full => f.write_str("every wave slot is filled"),
            Self::ResizeWorkgroup => f.write_str("only another workgroup size would gain a wave"),
            Self::Capped(file) => {
                write!(f, "the descriptor reserves more {} than are used", registers(file))
            }
            Self::FixedSgprs => f.write_str("this processor fixes the SGPRs that each wave takes"),
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Lds { bytes, most } => {
                write!(f, "a workgroup asks for {bytes} bytes of LDS, and at most {most} fit")
            }
            Self::WorkgroupSize { size, allowed } => {
                let side = if allowed < size { "largest" } else { "smallest" };
                write!(f, "the workgroup size is {size}, and the {side} allowed is {allowed}")
            }
            Self::Registers { file, count, most, largest_workgroup } => {
                let file = registers(file);
                write!(f, "a workgroup doesn't fit with {count} {file}; it would with {most}")?;
                if largest_workgroup > 0 {
                    write!(f, ", or with at most {largest_workgroup} work-items")?;
                }
                Ok(())
            }
        }
    }
}

impl fmt::Display for Gain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let amount = |count: u32, unit: &str| match count {
            0 => None,
            1 => Some(format!("1 {unit}")),
            _ => Some(format!("{count} {unit}s")),
        };
        let vgprs = match self.counted {
            VectorCount::Vgprs => amount(self.vgprs, "VGPR"),
            VectorCount::VgprsAndAgprs => {
                amount(self.vgprs, "vector register").map(|text| text + " (VGPRs + AGPRs)")
            }
            VectorCount::Agprs { .. } => None,
        };
        let savings = [
            vgprs,
            amount(self.agprs, "AGPR"),
            amount(self.sgprs, "SGPR"),
            amount(self.lds_bytes, "LDS byte"),
        ];
        let savings: Vec<String> = savings.into_iter().flatten().collect();
        write!(f, "{} fewer would give {} waves per SIMD", savings.join(" and "), self.waves)?;
        match self.counted {
            VectorCount::Agprs { most_vgprs } if self.agprs > 0 => {
                write!(f, ", with at most {most_vgprs} VGPRs")
            }
            _ => Ok(()),
        }
    }
}
