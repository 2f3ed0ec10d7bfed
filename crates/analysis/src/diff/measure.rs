//! The numbers that two builds of a kernel are compared by.

use gpuobj_object::{CodeObject, Kernel};
use gpuobj_target::Usage;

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
    /// Local data share, with the launch's where that is known, or Intel's shared local memory.
    LdsBytes,
    /// Scalar registers.
    Sgprs,
    /// The size of the instructions.
    CodeBytes,
    /// CUDA: registers for each thread.
    Registers,
    /// CUDA: the stack, which holds the spills too.
    StackBytes,
    /// CUDA: shared memory for each block.
    SharedBytes,
    /// CUDA: local memory beside the stack.
    LocalBytes,
}

impl Measure {
    /// The one that costs most when it worsens is first.
    pub(super) const ALL: [Self; 14] = [
        Self::VgprSpills,
        Self::Occupancy,
        Self::SgprSpills,
        Self::SpillBytes,
        Self::ScratchBytes,
        Self::StackBytes,
        Self::LocalBytes,
        Self::Registers,
        Self::Vgprs,
        Self::Agprs,
        Self::LdsBytes,
        Self::SharedBytes,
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
            Self::Registers => "registers",
            Self::StackBytes => "stack_bytes",
            Self::SharedBytes => "shared_bytes",
            Self::LocalBytes => "local_bytes",
        }
    }

    /// Its place in [`Measure::ALL`].
    pub(super) fn position(self) -> usize {
        Self::ALL.iter().take_while(|&&earlier| earlier != self).count()
    }

    /// Whether it is of a thread's private memory.
    pub fn is_scratch(self) -> bool {
        matches!(self, Self::ScratchBytes | Self::StackBytes | Self::LocalBytes)
    }

    /// Whether only CUDA's kernels have it.
    pub fn is_cuda(self) -> bool {
        matches!(self, Self::Registers | Self::StackBytes | Self::SharedBytes | Self::LocalBytes)
    }

    /// Whether it is a count of what is spilled.
    pub fn is_spills(self) -> bool {
        matches!(self, Self::VgprSpills | Self::SgprSpills | Self::SpillBytes)
    }

    pub(super) fn read(
        self,
        object: &dyn CodeObject,
        kernel: &Kernel,
        usage: Option<&Usage>,
    ) -> Option<u32> {
        let resources = &kernel.resources;
        match self {
            Self::VgprSpills => resources.vgpr_spills,
            Self::Occupancy => Some(object.target_id()?.processor().launch_occupancy(usage?).waves),
            Self::SgprSpills => resources.sgpr_spills,
            Self::SpillBytes => resources.spill_bytes,
            Self::ScratchBytes => resources.scratch_bytes,
            Self::Vgprs => resources.vgprs.or(resources.grf_count),
            Self::Agprs => resources.agprs,
            Self::LdsBytes => {
                usage.map(Usage::total_lds_bytes).or(resources.lds_bytes).or(resources.slm_bytes)
            }
            Self::Sgprs => resources.sgprs,
            Self::CodeBytes => kernel.code_size().try_into().ok(),
            Self::Registers => resources.registers,
            Self::StackBytes => resources.stack_bytes,
            Self::SharedBytes => resources.shared_bytes,
            Self::LocalBytes => resources.local_bytes,
        }
    }
}
