//! The actions that run clang or lld.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use gpuobj_compile::{Emit, Job, Language, Output};
use gpuobj_target::TargetId;

use super::run::{Input, Run};
use crate::compiler::compiler;
use crate::isa::IsaTarget;
use crate::log::Level;
use crate::{DataKind, Error, Result, environment};

/// What stands for the precompiled OpenCL header. clang declares the built-in functions by itself, which
/// is faster than loading them, but clients count and pass on this object.
pub(super) const OPENCL_HEADER: &[u8] = b"/* The compiler declares OpenCL's built-ins itself. */\n";
/// LLVM IR comes as either kind.
const TRANSLATION_UNITS: &[DataKind] = &[DataKind::SOURCE, DataKind::BC];
const BITCODE_HOLDERS: &[DataKind] =
    &[DataKind::BC, DataKind::BC_BUNDLE, DataKind::AR, DataKind::AR_BUNDLE];
/// The options that name a fat binary's targets.
const TARGET_OPTIONS: [&str; 3] = ["--offload-arch=", "--cuda-gpu-arch=", "--amdgpu-target="];

impl Run {
    pub(super) fn language(&self) -> Result<Language> {
        match self.settings.language {
            crate::Language::OpenCl12 => Ok(Language::OpenCl12),
            crate::Language::OpenCl20 => Ok(Language::OpenCl20),
            crate::Language::Hip => Ok(Language::Hip),
            crate::Language::LlvmIr => Ok(Language::LlvmIr),
            crate::Language::Hc => Err(Error::invalid("the language HC is unsupported")),
            crate::Language::None => Err(Error::invalid("the action needs a language")),
        }
    }

    pub(super) fn hip_only(&self) -> Result<Language> {
        match self.language()? {
            Language::Hip => Ok(Language::Hip),
            _ => Err(Error::invalid("the action takes only HIP")),
        }
    }

    /// Takes each source or bitcode file as far as `emit`.
    pub(super) fn compile(
        &self,
        language: Language,
        emit: Emit,
        with_libraries: bool,
    ) -> Result<()> {
        let (kind, suffix) = match emit {
            Emit::Preprocessed => (DataKind::SOURCE, ".i"),
            Emit::Bitcode => (DataKind::BC, ".bc"),
            Emit::Assembly => (DataKind::SOURCE, ".s"),
            Emit::Relocatable => (DataKind::RELOCATABLE, ".o"),
            _ => (DataKind::EXECUTABLE, ".so"),
        };
        let is_for_spirv = self.settings.isa.as_ref().is_some_and(|i| i.target == IsaTarget::Spirv)
            && language == Language::Hip
            && matches!(emit, Emit::Preprocessed | Emit::Bitcode);
        let options = self.compile_options(language)?;
        self.warn_of_precompiled_headers();
        for input in self.inputs_of(TRANSLATION_UNITS) {
            if self.saves_opencl_temps(language)? {
                self.save_preprocessed(input, language, &options)?;
            }
            let source = input.for_compiler();
            let output = if is_for_spirv {
                self.with_job_for(None, &options, |job| {
                    compiler().compile_for_spirv(&job, source, emit)
                })?
            } else {
                self.with_job(&options, |job| {
                    compiler().compile(
                        &job.device_libraries(with_libraries),
                        source,
                        language,
                        emit,
                    )
                })?
            };
            self.emit(kind, input.name_with(suffix), output)?;
        }
        Ok(())
    }

    /// Leaves in the working directory what `-save-temps` would of an OpenCL source.
    fn save_preprocessed(
        &self,
        input: &Input,
        language: Language,
        options: &[String],
    ) -> Result<()> {
        let text = self.with_job(options, |job| {
            compiler().compile(
                &job.options(["-w"]),
                input.for_compiler(),
                language,
                Emit::Preprocessed,
            )
        })?;
        let name = format!("{}.cli", input.stem());
        if let Err(error) = std::fs::write(&name, text) {
            self.log.warn(format_args!("cannot save {name}: {error}"));
        }
        Ok(())
    }

    /// The targets are those in the options, or else the one of the ISA name.
    pub(super) fn compile_to_fat_binary(&self) -> Result<()> {
        let language = self.hip_only()?;
        let mut targets = Vec::<TargetId>::new();
        let mut options = Vec::new();
        for option in self.compile_options(language)? {
            match TARGET_OPTIONS.iter().find_map(|prefix| option.strip_prefix(prefix)) {
                Some(names) => {
                    for name in names.split(',') {
                        targets.push(name.parse().map_err(Error::failed)?);
                    }
                }
                None => options.push(option),
            }
        }
        if targets.is_empty() {
            targets.push(self.target()?);
        }
        for input in self.inputs_of(&[DataKind::SOURCE]) {
            let output = self.with_job(&options, |job| {
                compiler().fat_binary(&job, &[(input.for_compiler(), language)], &targets)
            })?;
            self.emit(DataKind::FATBIN, input.name_with(".fatbin"), output)?;
        }
        Ok(())
    }

    pub(super) fn link_bitcode(&self) -> Result<()> {
        let inputs = self.compiler_inputs(BITCODE_HOLDERS);
        // comgr links bitcode with no options, and clients leave those of the step before in place.
        let output = self.with_job(&[], |job| compiler().link_bitcode(&job, &inputs))?;
        self.emit(DataKind::BC, "linked.bc", output)
    }

    pub(super) fn link_to_relocatable(&self) -> Result<()> {
        let inputs = self.compiler_inputs(&[DataKind::RELOCATABLE]);
        let options: Vec<String> = self.options()?.into_iter().map(String::from).collect();
        let output = self.with_job(&options, |job| compiler().link_relocatable(&job, &inputs))?;
        self.emit(DataKind::RELOCATABLE, "a.o", output)
    }

    pub(super) fn link_to_executable(&self) -> Result<()> {
        let inputs = self.compiler_inputs(&[DataKind::RELOCATABLE]);
        let options = self.driver_options()?;
        let output = self.with_job(&options, |job| compiler().link_executable(&job, &inputs))?;
        self.emit(DataKind::EXECUTABLE, "a.so", output)
    }

    fn compiler_inputs<'a>(&'a self, kinds: &'a [DataKind]) -> Vec<gpuobj_compile::Input<'a>> {
        self.inputs_of(kinds).map(Input::for_compiler).collect()
    }

    /// Runs a step with the action's target and includes, and moves its diagnostics to the log.
    pub(super) fn with_job(
        &self,
        options: &[String],
        step: impl FnOnce(Job) -> Result<Output, gpuobj_compile::Error>,
    ) -> Result<Vec<u8>> {
        let target = self.settings.isa.as_ref().map(|isa| isa.gpu()).transpose()?;
        self.with_job_for(target, options, step)
    }

    /// As [`Self::with_job`], but whatever the ISA name is.
    pub(super) fn with_job_for(
        &self,
        target: Option<TargetId>,
        options: &[String],
        step: impl FnOnce(Job) -> Result<Output, gpuobj_compile::Error>,
    ) -> Result<Vec<u8>> {
        let trace = |line: &str| self.log.add(line);
        let keeps_temps = environment::saves_temps() || self.saves_llvm_temps();
        let mut job = Job::new().options(options).keep_temps(keeps_temps);
        // One source may include another.
        let sources = Some(self.compiler_inputs(&[DataKind::SOURCE])).filter(|all| all.len() > 1);
        let includes =
            sources.into_iter().flatten().chain(self.compiler_inputs(&[DataKind::INCLUDE]));
        job = includes.fold(job, Job::include);
        if let Some(target) = target {
            job = job.target(target);
        }
        if !self.settings.working_directory.is_empty() {
            job = job.search(OsStr::from_bytes(&self.settings.working_directory));
        }
        if self.log.shows(Level::Info) {
            job = job.trace(&trace);
        }
        let output = step(job).map_err(|error| self.tool_failed(&error))?;
        self.log.add(&output.log);
        Ok(output.bytes)
    }

    /// A precompiled header suits only the clang that made it, and which one runs here isn't fixed.
    fn warn_of_precompiled_headers(&self) {
        let headers = self.inputs_of(&[DataKind::PRECOMPILED_HEADER]);
        for header in headers.filter(|header| header.bytes != OPENCL_HEADER) {
            self.log.warn(format_args!("the precompiled header {} is not used", header.label));
        }
    }
}
