//! The actions that pass their inputs on and add to them.

use std::sync::Arc;

use gpuobj_compile::{Language, LibraryOptions};

use super::Run;
use super::compile::compiler;
use crate::{DataKind, Error, Result};

/// What stands for the precompiled OpenCL header. clang declares the built-in functions by itself, which
/// is faster than loading them, but clients count and pass on this object.
pub(super) const OPENCL_HEADER: &[u8] = b"/* The compiler declares OpenCL's built-ins itself. */\n";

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
        Ok(())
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
