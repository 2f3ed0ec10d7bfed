//! What some processors have and others lack, where that doesn't follow from the generation.

use crate::{Processor, Version};

/// A part of the instruction set or of the kernel descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capability {
    /// Two 16-bit components of an image share a register.
    PackedD16,
    /// VGPRs and AGPRs come out of one register file.
    UnifiedRegisters,
    /// A tuple of vector registers starts at an even one.
    AlignedTuples,
    /// A matrix instruction can have a prefix that gives its scale factors.
    ScaledMatrices,
    /// The hardware sets up scratch memory, so a kernel has no registers for that.
    ArchitectedScratch,
    /// A dot product can't choose the halves of its sources.
    FixedDotSelectors,
    /// `s_waitcnt_depctr` has the field `depctr_hold_cnt`.
    HoldCounter,
    /// The descriptor has the two floating-point modes of these names.
    Dx10ClampAndIeeeMode,
    /// The VGPR that a global access adds to its scalar base is signed.
    SignedVectorOffset,
    /// A literal can have 64 bits.
    Literal64,
    /// `s_set_vgpr_msb` chooses among four banks of 256 VGPRs.
    VgprBanks,
    /// The descriptor counts user SGPRs in six bits, not five.
    WideUserSgprCount,
    /// The descriptor reserves named barriers.
    NamedBarriers,
    /// The descriptor has gfx125x's switches for caches, throttling and dynamic VGPRs.
    Gfx125Controls,
}

impl Processor {
    /// Whether it has a capability. A generic processor has those that all its members have.
    #[doc(hidden)]
    pub fn has(self, capability: Capability) -> bool {
        let Version { major, minor, stepping } = self.version();
        let version = (major, minor, stepping);
        let is_gfx125 = matches!(version, (12, 5, _));
        let is_from_cdna3 = matches!(version, (9, 4.., _));
        match capability {
            Capability::PackedD16 => version >= (8, 1, 0),
            Capability::UnifiedRegisters => self.limits().has_unified_registers,
            Capability::AlignedTuples => self.limits().has_unified_registers || is_gfx125,
            Capability::ScaledMatrices => matches!(version, (9, 5, _)) || is_gfx125,
            Capability::ArchitectedScratch => is_from_cdna3 || major >= 11,
            Capability::FixedDotSelectors => is_from_cdna3,
            Capability::HoldCounter => version >= (10, 3, 0),
            Capability::Dx10ClampAndIeeeMode => version < (11, 7, 0),
            Capability::Literal64 | Capability::NamedBarriers | Capability::WideUserSgprCount => {
                version >= (12, 5, 0)
            }
            Capability::VgprBanks | Capability::Gfx125Controls | Capability::SignedVectorOffset => {
                is_gfx125
            }
        }
    }
}
