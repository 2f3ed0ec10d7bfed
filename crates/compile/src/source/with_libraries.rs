//! Running clang with the device libraries that its input needs.

use std::ffi::OsString;

use gpuobj_target::Processor;

use super::compilation::Compilation;
use super::hip_headers::HipHeaders;
use crate::error::{Error, Result};
use crate::job::{Emit, Language, Output};
use crate::libraries::{DeviceLibraries, LibraryOptions, Linking, declared_in_ir};
use crate::scratch::Scratch;
use crate::text::has_word;

impl Compilation<'_> {
    pub(super) fn links_libraries(&self) -> bool {
        let is_asked = match self.language {
            Language::Assembly => false,
            Language::LlvmIr => self.job.device_libraries == Some(true),
            _ => self.job.device_libraries != Some(false),
        };
        is_asked
            && self.emit != Emit::Preprocessed
            && !["-nogpulib", "--no-offloadlib", "-nostdlib"].iter().any(|o| self.options.has(o))
    }

    pub(super) fn run_with_libraries(
        &self,
        scratch: &Scratch,
        arguments: &[OsString],
    ) -> Result<Output> {
        let task = self.task();
        let run = |first: Vec<OsString>| {
            scratch.produce(&self.toolchain.clang, &[&first, arguments].concat(), &task)
        };
        if self.language == Language::Assembly {
            return run(Vec::new());
        }
        let is_ir = self.language == Language::LlvmIr;
        if !self.links_libraries() || is_ir && declared_in_ir(self.input.bytes).is_empty() {
            return run(args!["-nogpulib"]);
        }
        let libraries = self.libraries.map_or_else(|| self.toolchain.device_libraries(), Ok)?;
        let no_target =
            || Error::Unsupported(format!("{task} needs a target, for the device libraries"));
        let processor = self.options.target.ok_or_else(no_target)?.processor();
        let output = if libraries.suit_driver(self.toolchain.version, processor) && !is_ir {
            let mut option = OsString::from("--rocm-device-lib-path=");
            option.push(libraries.folder());
            run(vec![option])?
        } else {
            self.run_with_fitted(libraries, processor, scratch, run)?
        };
        libraries.refuse_unresolved(&output.bytes, processor, &task)?;
        Ok(output)
    }

    /// Whether HIP source seems to spell every library function that it calls. A header would call
    /// others, and so does the code that clang writes for `printf`.
    fn is_self_contained_hip(&self) -> bool {
        matches!(self.hip, Some(HipHeaders::Callers(_)))
            && !self.options.flags.iter().any(|flag| flag.forced_include().is_some())
            && !["include", "printf"].iter().any(|word| has_word(self.input.bytes, word))
    }

    fn run_with_fitted(
        &self,
        libraries: &DeviceLibraries,
        processor: Processor,
        scratch: &Scratch,
        run: impl Fn(Vec<OsString>) -> Result<Output>,
    ) -> Result<Output> {
        let options = LibraryOptions::new(self.options, self.language, processor);
        let mut linking =
            Linking::new(libraries, self.toolchain.version, self.language, processor, options)?;
        if self.language.is_opencl() || self.is_self_contained_hip() {
            linking.narrow_to(self.texts());
        } else if self.language == Language::LlvmIr {
            linking.narrow_to(declared_in_ir(self.input.bytes).into_iter());
        }
        loop {
            let mut arguments = args!["-nogpulib"];
            for library in linking.files()? {
                let path = scratch.write(&library.name, &library.bytes)?;
                let option = if library.is_pinned { "bitcode-file" } else { "builtin-bitcode" };
                arguments.extend(args!["-Xclang", format!("-mlink-{option}"), "-Xclang", path]);
            }
            let output = run(arguments)?;
            if !linking.widen_for(&output.bytes)? {
                return Ok(output);
            }
        }
    }
}
