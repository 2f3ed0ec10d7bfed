//! One kernel's resources.

use std::sync::Arc;

use gpuobj_object::Kernel;
use gpuobj_target::{Processor, Resource};
use serde::Serialize;

use super::advice::Facts;
use super::{Stub, code_of};
use crate::Result;
use crate::launch::Launches;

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
    /// The path in the package that `file` names, or else the name in an archive or an AKS2 pack.
    pub member: Option<Arc<str>>,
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
    /// The LDS that the launch adds, if the caller, Triton's JSON or the container says.
    pub dynamic_lds_bytes: Option<u32>,
    /// Whether the launch adds LDS and nothing says how much. `occupancy` is then an upper bound.
    pub unknown_dynamic_lds: bool,
    /// The work-items in a workgroup, if the launch gives them or the kernel allows only one size.
    pub workgroup_size: Option<u32>,
    /// Whether a workgroup fits the hardware. It is `None` if that depends on LDS of unknown size.
    pub launchable: Option<bool>,
    /// The most waves that a SIMD can hold at once, or 0 if the kernel can't launch.
    pub occupancy: Option<u32>,
    /// What keeps out another wave, by [`Resource::name`].
    pub limited_by: Option<&'static str>,
    /// What to do about the kernel, the most pressing thing first.
    pub advice: Option<String>,
    /// All that it does, if it does no work of its own.
    pub stub: Option<Stub>,
    /// Triton: the warps in a workgroup.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub num_warps: Option<u32>,
    /// Triton: the stages of the software pipeline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub num_stages: Option<u32>,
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
    /// CUDA: registers for each thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registers: Option<u32>,
    /// CUDA: the stack of each thread, which is where spills go.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack_bytes: Option<u32>,
    /// CUDA: shared memory for each block, without what a launch adds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared_bytes: Option<u32>,
    /// CUDA: local memory for each thread, apart from the stack.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub local_bytes: Option<u32>,
    /// CUDA: the kernel's own bank of constants, which ends with its arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constant_bytes: Option<u32>,
    #[serde(skip)]
    pub(super) processor: Option<Processor>,
}

impl Launches<'_> {
    /// A kernel's row, with its launch counted in.
    pub fn row(&self, kernel: &Kernel<'_>) -> Result<Row> {
        let resources = &kernel.resources;
        let launch = self.of(kernel);
        let has_unknown_lds = self.has_unknown_lds(kernel)?;
        let has_stack =
            resources.scratch_bytes > Some(0) || resources.uses_dynamic_stack == Some(true);
        let code = code_of(self.object, kernel);
        let stub = code.and_then(|(decoder, code)| Stub::of(&decoder, code, has_stack));
        let usage = self.usage(kernel);
        let facts = self.processor.zip(usage.as_ref()).map(|(processor, usage)| Facts {
            processor,
            usage,
            resources,
            stub,
            has_unknown_lds,
        });
        let occupancy = facts.as_ref().map(|facts| facts.processor.launch_occupancy(facts.usage));
        let fits = occupancy.map(|occupancy| occupancy.waves > 0);
        Ok(Row {
            name: Arc::from(&*kernel.name),
            demangled: self.input.names().of_code(&kernel.name),
            target: self.target.clone(),
            file: self.item.file.clone(),
            member: self.item.member_name(),
            bundle: self.item.entry.bundle_index(),
            vgprs: resources.vgprs,
            agprs: resources.agprs,
            sgprs: resources.sgprs,
            vgpr_spills: resources.vgpr_spills,
            sgpr_spills: resources.sgpr_spills,
            lds_bytes: resources.reserved_lds_bytes.or(resources.lds_bytes),
            scratch_bytes: resources.scratch_bytes,
            uses_dynamic_stack: resources.uses_dynamic_stack,
            wavefront_size: resources.wavefront_size,
            code_bytes: Some(kernel.code_size()).filter(|&size| size > 0),
            dynamic_lds_bytes: launch.dynamic_lds_bytes,
            unknown_dynamic_lds: has_unknown_lds,
            workgroup_size: usage.as_ref().map_or(launch.workgroup_size, |u| u.workgroup_size()),
            launchable: fits.filter(|&fits| !(fits && has_unknown_lds)),
            occupancy: occupancy.map(|occupancy| occupancy.waves),
            limited_by: occupancy.and_then(|occupancy| occupancy.limited_by).map(Resource::name),
            advice: facts.map(|facts| facts.advice()),
            stub,
            num_warps: launch.warps,
            num_stages: launch.stages,
            simd_width: resources.simd_width,
            grf_count: resources.grf_count,
            slm_bytes: resources.slm_bytes,
            spill_bytes: resources.spill_bytes,
            registers: resources.registers,
            stack_bytes: resources.stack_bytes,
            shared_bytes: resources.shared_bytes,
            local_bytes: resources.local_bytes,
            constant_bytes: resources.constant_bytes,
            processor: self.processor,
        })
    }
}

impl Row {
    /// The memory that a workgroup shares, with what the launch is known to add.
    pub fn total_lds_bytes(&self) -> Option<u32> {
        Some(
            self.lds_bytes
                .or(self.slm_bytes)
                .or(self.shared_bytes)?
                .saturating_add(self.dynamic_lds_bytes.unwrap_or(0)),
        )
    }

    /// AMD's vector registers, or another vendor's general ones.
    pub(super) fn general_registers(&self) -> Option<u32> {
        self.vgprs.or(self.grf_count).or(self.registers)
    }

    /// Whether any register is spilled.
    pub fn spills(&self) -> bool {
        [self.vgpr_spills, self.sgpr_spills, self.spill_bytes].iter().any(|&count| count > Some(0))
    }
}
