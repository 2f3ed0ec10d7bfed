//! The actions that pass their inputs on and add to them.

use std::sync::Arc;

use gpuobj_compile::{Emit, Input, Language, LibraryOptions};
use memchr::memmem;

use super::compile::OPENCL_HEADER;
use super::old_fence;
use super::run::Run;
use crate::compiler::compiler;
use crate::{DataKind, Error, Result};

impl Run {
    fn pass_inputs_on(&self) -> Result<()> {
        self.results.extend(self.inputs.iter().map(|input| Arc::clone(&input.object)))
    }

    pub(super) fn add_precompiled_header(&self) -> Result<()> {
        self.pass_inputs_on()?;
        let name = match self.language()? {
            Language::OpenCl12 => "opencl1.2-c.pch",
            Language::OpenCl20 => "opencl2.0-c.pch",
            _ => return Err(Error::invalid("only OpenCL has a precompiled header")),
        };
        self.emit(DataKind::PRECOMPILED_HEADER, name, OPENCL_HEADER)
    }

    pub(super) fn add_device_libraries(&self) -> Result<()> {
        self.pass_inputs_on()?;
        let language = self.language()?;
        if language == Language::LlvmIr {
            return Err(Error::invalid("only OpenCL and HIP have device libraries"));
        }
        let libraries =
            compiler().device_libraries(self.target()?, language, self.library_options()?);
        for (name, bitcode) in libraries.map_err(|error| self.tool_failed(&error))? {
            self.emit(DataKind::BC, name, bitcode)?;
        }
        self.add_old_fence()
    }

    fn add_old_fence(&self) -> Result<()> {
        // Bitcode has its symbols' names as plain text.
        let mut modules = self.inputs_of(&[DataKind::BC]);
        if !modules.any(|module| memmem::find(&module.bytes, old_fence::NAME.as_bytes()).is_some())
        {
            return Ok(());
        }
        // The optimizer would drop a function that nothing calls yet.
        let options = ["-Xclang", "-disable-llvm-passes"].map(String::from);
        let text = old_fence::module();
        let bitcode = self.with_job(&options, |job| {
            let module = Input::new("fence.ll", text.as_bytes());
            compiler().compile(&job, module, Language::LlvmIr, Emit::Bitcode)
        })?;
        self.emit(DataKind::BC, "fence.bc", bitcode)
    }

    fn library_options(&self) -> Result<LibraryOptions> {
        let mut chosen = LibraryOptions::default();
        for option in self.options()? {
            match option {
                "correctly_rounded_sqrt" => chosen.correctly_rounded_sqrt = true,
                "daz_opt" => chosen.denormals_are_zero = true,
                "finite_only" => chosen.finite_only = true,
                "unsafe_math" => chosen.unsafe_math = true,
                "wavefrontsize64" => chosen.wave64 = true,
                "code_object_v4" => chosen.code_object_version = Some(4),
                "code_object_v5" => chosen.code_object_version = Some(5),
                "code_object_v6" => chosen.code_object_version = Some(6),
                _ => {
                    return Err(Error::invalid(format!(
                        "unknown device library option {option:?}"
                    )));
                }
            }
        }
        Ok(chosen)
    }
}
