//! The actions that run clang or lld.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::LazyLock;

use gpuobj_compile::{Compiler, Emit, Job, Language, Output};
use gpuobj_target::TargetId;

use super::libraries::OPENCL_HEADER;
use super::{Action, Input, Run};
use crate::{DataKind, Error, Result, log};

/// LLVM IR comes as either kind.
const TRANSLATION_UNITS: &[DataKind] = &[DataKind::SOURCE, DataKind::BC];
const BITCODE_HOLDERS: &[DataKind] =
    &[DataKind::BC, DataKind::BC_BUNDLE, DataKind::AR, DataKind::AR_BUNDLE];
/// The options that name a fat binary's targets.
const TARGET_OPTIONS: [&str; 3] = ["--offload-arch=", "--cuda-gpu-arch=", "--amdgpu-target="];

/// The one compiler of the process, which reads the environment when it is first needed.
pub(super) fn compiler() -> &'static Compiler {
    static COMPILER: LazyLock<Compiler> = LazyLock::new(Compiler::from_env);
    &COMPILER
}

impl Input {
    pub(super) fn for_compiler(&self) -> gpuobj_compile::Input<'_> {
        gpuobj_compile::Input::new(&self.label, &self.bytes)
    }
}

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
        let mut options = self.options()?;
        let is_final =
            matches!(self.action, Action::BitcodeToRelocatable | Action::CompileToRelocatable);
        // LLVM refuses an option that is given twice.
        if is_final && !options.iter().any(|option| option.contains("-amdgpu-internalize-symbols"))
        {
            options.splice(..0, ["-mllvm", "-amdgpu-internalize-symbols"]);
        }
        self.warn_of_precompiled_headers();
        for input in self.inputs_of(TRANSLATION_UNITS) {
            let output = self.with_job(&options, |job| {
                compiler().compile(
                    &job.device_libraries(with_libraries),
                    input.for_compiler(),
                    language,
                    emit,
                )
            })?;
            self.emit(kind, input.name_with(suffix), output)?;
        }
        Ok(())
    }

    /// The targets are those in the options, or else the one of the ISA name.
    pub(super) fn compile_to_fat_binary(&self) -> Result<()> {
        let language = self.hip_only()?;
        let (mut targets, mut options) = (Vec::<TargetId>::new(), Vec::new());
        for option in self.options()? {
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
        let output =
            self.with_job(&self.options()?, |job| compiler().link_relocatable(&job, &inputs))?;
        self.emit(DataKind::RELOCATABLE, "a.o", output)
    }

    pub(super) fn link_to_executable(&self) -> Result<()> {
        let inputs = self.compiler_inputs(&[DataKind::RELOCATABLE]);
        let output =
            self.with_job(&self.options()?, |job| compiler().link_executable(&job, &inputs))?;
        self.emit(DataKind::EXECUTABLE, "a.so", output)
    }

    fn compiler_inputs<'a>(&'a self, kinds: &'a [DataKind]) -> Vec<gpuobj_compile::Input<'a>> {
        self.inputs_of(kinds).map(Input::for_compiler).collect()
    }

    /// Runs a step with the action's target and includes, and moves its diagnostics to the log.
    fn with_job(
        &self,
        options: &[&str],
        step: impl FnOnce(Job) -> Result<Output, gpuobj_compile::Error>,
    ) -> Result<Vec<u8>> {
        let trace = |line: &str| self.log(line);
        let mut job = Job::new().options(options.iter().copied()).keep_temps(log::save_temps());
        // One source may include another.
        let sources = Some(self.compiler_inputs(&[DataKind::SOURCE])).filter(|all| all.len() > 1);
        let includes =
            sources.into_iter().flatten().chain(self.compiler_inputs(&[DataKind::INCLUDE]));
        job = includes.fold(job, Job::include);
        if let Some(isa) = &self.settings.isa {
            job = job.target(isa.target);
        }
        if !self.settings.working_directory.is_empty() {
            job = job.search(OsStr::from_bytes(&self.settings.working_directory));
        }
        if log::verbose() {
            job = job.trace(&trace);
        }
        let output = step(job).map_err(|error| self.tool_failed(&error))?;
        self.log(&output.log);
        Ok(output.bytes)
    }

    pub(super) fn tool_failed(&self, error: &gpuobj_compile::Error) -> Error {
        self.log(error.log());
        Error::failed(error)
    }

    /// A precompiled header suits only the clang that made it, and which one runs here isn't fixed.
    fn warn_of_precompiled_headers(&self) {
        let headers = self.inputs_of(&[DataKind::PRECOMPILED_HEADER]);
        for header in headers.filter(|header| header.bytes != OPENCL_HEADER) {
            self.log(&format!("warning: the precompiled header {} is not used", header.label));
        }
    }
}
