//! The numbers that two builds of a kernel are compared by.

use gpuobj_object::{CodeObject, Kernel};

/// Something that a kernel uses, or its occupancy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Measure {
    /// Vector registers spilled.
    VgprSpills,
    /// Waves per SIMD. Of this alone, more is better.
    Occupancy,
    /// Scalar registers spilled.
    SgprSpills,
    /// Intel: scratch memory for spills.
    SpillBytes,
    /// Private memory.
    ScratchBytes,
    /// Vector registers, or Intel's general registers.
    Vgprs,
    /// Accumulation registers.
    Agprs,
    /// Local data share, or Intel's shared local memory.
    LdsBytes,
    /// Scalar registers.
    Sgprs,
    /// The size of the instructions.
    CodeBytes,
}

impl Measure {
    /// The one that costs most when it worsens is first.
    pub(super) const ALL: [Self; 10] = [
        Self::VgprSpills,
        Self::Occupancy,
        Self::SgprSpills,
        Self::SpillBytes,
        Self::ScratchBytes,
        Self::Vgprs,
        Self::Agprs,
        Self::LdsBytes,
        Self::Sgprs,
        Self::CodeBytes,
    ];

    /// Every measure, the one that costs most when it worsens first.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter()
    }

    /// The name in JSON output, such as `vgpr_spills`.
    pub fn name(self) -> &'static str {
        match self {
            Self::VgprSpills => "vgpr_spills",
            Self::Occupancy => "occupancy",
            Self::SgprSpills => "sgpr_spills",
            Self::SpillBytes => "spill_bytes",
            Self::ScratchBytes => "scratch_bytes",
            Self::Vgprs => "vgprs",
            Self::Agprs => "agprs",
            Self::LdsBytes => "lds_bytes",
            Self::Sgprs => "sgprs",
            Self::CodeBytes => "code_bytes",
        }
    }

    pub(super) fn read(self, object: &dyn CodeObject, kernel: &Kernel) -> Option<u32> {
        let resources = &kernel.resources;
        match self {
            Self::VgprSpills => resources.vgpr_spills,
            Self::Occupancy => {
                Some(object.target_id()?.processor().occupancy(&resources.usage()?).waves)
            }
            Self::SgprSpills => resources.sgpr_spills,
            Self::SpillBytes => resources.spill_bytes,
            Self::ScratchBytes => resources.scratch_bytes,
            Self::Vgprs => resources.vgprs.or(resources.grf_count),
            Self::Agprs => resources.agprs,
            Self::LdsBytes => resources.lds_bytes.or(resources.slm_bytes),
            Self::Sgprs => resources.sgprs,
            Self::CodeBytes => kernel.code_size().try_into().ok(),
        }
    }
}
