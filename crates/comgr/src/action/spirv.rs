//! The actions that make or take SPIR-V.

use gpuobj_compile::{Emit, Language};

use super::run::Run;
use crate::compiler::compiler;
use crate::{DataKind, Result};

impl Run {
    pub(super) fn compile_to_spirv(&self) -> Result<()> {
        let options = self.compile_options(self.hip_only()?)?;
        for input in self.inputs_of(&[DataKind::SOURCE]) {
            let output = self.with_job_for(None, &options, |job| {
                compiler().compile_for_spirv(&job, input.for_compiler(), Emit::Relocatable)
            })?;
            self.emit(DataKind::SPIRV, input.name_with(".spv"), output)?;
        }
        Ok(())
    }

    pub(super) fn translate_spirv(&self) -> Result<()> {
        // A GPU is optional here, and the ISA name may be SPIR-V's own.
        let target = self.target().ok();
        for input in self.inputs_all_of(DataKind::SPIRV, "SPIRV")? {
            let output = self.with_job_for(target, &[], |job| {
                compiler().spirv_to_bitcode(&job, input.for_compiler(), &self.settings.block_sizes)
            })?;
            self.emit(DataKind::BC, input.name_with(".bc"), output)?;
        }
        Ok(())
    }

    pub(super) fn compile_spirv(&self) -> Result<()> {
        let options = self.compile_options(Language::LlvmIr)?;
        let block_sizes = &self.settings.block_sizes;
        for input in self.inputs_all_of(DataKind::SPIRV, "SPIRV")? {
            let output = self.with_job(&options, |job| {
                let job = job.device_libraries(self.settings.link_device_libraries);
                compiler().spirv_to_relocatable(&job, input.for_compiler(), block_sizes)
            })?;
            self.emit(DataKind::RELOCATABLE, input.name_with(".o"), output)?;
        }
        Ok(())
    }
}
