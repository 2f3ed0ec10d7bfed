//! One kernel's resources.

use std::sync::Arc;

use gpuobj_object::Kernel;
use gpuobj_target::{Processor, Resource};
use serde::Serialize;

/// A kernel's resources and occupancy. A value that the code object doesn't give is `None`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The name as mangled.
    pub name: Arc<str>,
    /// The name for people.
    pub demangled: Arc<str>,
    /// The code object's target.
    pub target: Option<Arc<str>>,
    /// The file as it was given, or as found in a folder.
    pub file: Arc<str>,
    /// The position of the code object's bundle in the file.
    pub bundle: usize,
    /// Vector registers for each lane. Where the register file is unified, it includes the AGPRs.
    pub vgprs: Option<u32>,
    /// Accumulation registers for each lane.
    pub agprs: Option<u32>,
    /// Scalar registers for each wave.
    pub sgprs: Option<u32>,
    /// Vector registers spilled.
    pub vgpr_spills: Option<u32>,
    /// Scalar registers spilled.
    pub sgpr_spills: Option<u32>,
    /// Local data share for each workgroup, without what a launch adds.
    pub lds_bytes: Option<u32>,
    /// Private memory for each lane, without a dynamic stack. On Intel, it is for each thread.
    pub scratch_bytes: Option<u32>,
    /// Whether the stack can grow past `scratch_bytes`.
    pub uses_dynamic_stack: Option<bool>,
    /// Lanes in a wave.
    pub wavefront_size: Option<u32>,
    /// The size of the instructions.
    pub code_bytes: Option<u64>,
    /// The most waves that a SIMD can hold at once.
    pub occupancy: Option<u32>,
    /// What keeps out another wave, by [`Resource::name`].
    pub limited_by: Option<&'static str>,
    /// What would gain the kernel a wave, or why nothing would.
    #[serde(skip)]
    pub advice: Option<String>,
    /// Intel: lanes in a thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub simd_width: Option<u32>,
    /// Intel: general registers for each thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grf_count: Option<u32>,
    /// Intel: shared local memory for each workgroup.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slm_bytes: Option<u32>,
    /// Intel: scratch memory for spills.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spill_bytes: Option<u32>,
    #[serde(skip)]
    pub(super) processor: Option<Processor>,
}

/// What the kernels of one code object share.
pub(super) struct Origin {
    pub file: Arc<str>,
    pub bundle: usize,
    pub target: Option<Arc<str>>,
    pub processor: Option<Processor>,
}

impl Row {
    pub(super) fn new(origin: &Origin, kernel: &Kernel<'_>, demangled: Arc<str>) -> Self {
        let resources = &kernel.resources;
        let known = origin.processor.zip(resources.usage());
        let occupancy = known.as_ref().map(|(processor, usage)| processor.occupancy(usage));
        let limited_by = occupancy.and_then(|occupancy| occupancy.limited_by);
        let advice =
            known.map(|(processor, usage)| match (processor.next_wave(&usage), limited_by) {
                (Some(gain), _) => gain.to_string(),
                (None, None) => "every wave slot is filled".into(),
                (None, Some(Resource::Vgprs)) => {
                    "the descriptor reserves more VGPRs than are used".into()
                }
                (None, Some(_)) => "only another workgroup size would gain a wave".into(),
            });
        Self {
            name: Arc::from(&*kernel.name),
            demangled,
            target: origin.target.clone(),
            file: origin.file.clone(),
            bundle: origin.bundle,
            vgprs: resources.vgprs,
            agprs: resources.agprs,
            sgprs: resources.sgprs,
            vgpr_spills: resources.vgpr_spills,
            sgpr_spills: resources.sgpr_spills,
            lds_bytes: resources.lds_bytes,
            scratch_bytes: resources.scratch_bytes,
            uses_dynamic_stack: resources.uses_dynamic_stack,
            wavefront_size: resources.wavefront_size,
            code_bytes: Some(kernel.code_size()).filter(|&size| size > 0),
            occupancy: occupancy.map(|occupancy| occupancy.waves),
            limited_by: limited_by.map(Resource::name),
            advice,
            simd_width: resources.simd_width,
            grf_count: resources.grf_count,
            slm_bytes: resources.slm_bytes,
            spill_bytes: resources.spill_bytes,
            processor: origin.processor,
        }
    }

    /// Whether any register is spilled.
    pub fn spills(&self) -> bool {
        [self.vgpr_spills, self.sgpr_spills, self.spill_bytes].iter().any(|&count| count > Some(0))
    }
}
