//! AMD's flavour of SPIR-V, `amdgcnspirv`, which a runtime finishes for the GPU that it finds.
//!
//! clang can write it but not read it. Reading takes the translator that comes with ROCm's LLVM.

mod block_sizes;
mod recorded_options;

use std::ffi::OsString;
use std::path::PathBuf;

use crate::bitcode::is_bitcode;
use crate::compiler::Compiler;
use crate::error::{Error, Result};
use crate::job::{Emit, Input, Job, Language, Output};
use crate::options::SPIRV_TARGET;
use crate::scratch::Scratch;
use crate::toolchain::Toolchain;

const TRANSLATOR: &str = "amd-llvm-spirv";
const BACK_END: &str = "-use-spirv-backend";
const TRANSLATOR_TARGET: &str = "--spirv-amdgcn-offload-arch";

/// What a module of IR can be written as.
#[derive(Clone, Copy)]
enum Form {
    Text,
    Bitcode,
    Spirv,
}

#[doc(hidden)]
impl Compiler {
    /// Compiles HIP for `amdgcnspirv`, whatever the job's target. [`Emit::Relocatable`] is SPIR-V. The
    /// device libraries are linked when that is finished for a GPU.
    pub fn compile_for_spirv(&self, job: &Job, input: Input, emit: Emit) -> Result<Output> {
        let mut job = job.clone().device_libraries(false);
        job.target = None;
        job.options.retain(|option| !option.starts_with("--offload-arch="));
        let job = job.options([SPIRV_TARGET]);
        let compile = |job: &Job| self.compile(job, input, Language::Hip, emit);
        if emit != Emit::Relocatable {
            return compile(&job);
        }
        // LLVM 22's back end crashes on a call to a hidden function that is defined elsewhere.
        let output = match compile(&job.clone().options([BACK_END, "-fvisibility=default"])) {
            // An older clang runs a translator by itself.
            Err(error) if is_unknown_option(&error, BACK_END) => compile(&job)?,
            result => result?,
        };
        // With `-fgpu-rdc`, clang stops at bitcode.
        if !is_bitcode(&output.bytes) {
            return Ok(output);
        }
        let spirv = self.convert(&job, Input::new(&input.name(), &output.bytes), Form::Spirv);
        Ok(spirv?.after(&output))
    }

    /// Translates SPIR-V to bitcode. Each kernel gets a copy named `NAME.bsSIZE` for each block size
    /// that it allows, other than its largest.
    pub fn spirv_to_bitcode(
        &self,
        job: &Job,
        input: Input,
        block_sizes: &[usize],
    ) -> Result<Output> {
        if block_sizes.is_empty() {
            return self.translate(job, input);
        }
        let text = self.translate_to_text(job, input, block_sizes)?;
        let bitcode = self.convert(job, Input::new(&input.name(), &text.bytes), Form::Bitcode);
        Ok(bitcode?.after(&text))
    }

    /// Compiles SPIR-V for the job's target, with the optimization and math options that its source
    /// was compiled with. Block sizes are as for [`Compiler::spirv_to_bitcode`].
    pub fn spirv_to_relocatable(
        &self,
        job: &Job,
        input: Input,
        block_sizes: &[usize],
    ) -> Result<Output> {
        let text = self.translate_to_text(job, input, block_sizes)?;
        let mut job = job.clone();
        job.options.splice(..0, recorded_options::of(&String::from_utf8_lossy(&text.bytes)));
        let name = input.name();
        let module = Input::new(&name, &text.bytes);
        Ok(self.compile(&job, module, Language::LlvmIr, Emit::Relocatable)?.after(&text))
    }
}

impl Compiler {
    /// The translator beside a toolchain's clang, or else in `PATH`.
    pub(crate) fn spirv_translator(&self, toolchain: &Toolchain) -> Option<PathBuf> {
        let beside = toolchain.clang.parent().map(PathBuf::from);
        let folders = beside.into_iter().chain([toolchain.prefix.join("bin")]);
        let mut programs =
            folders.chain(self.environment.programs()).map(|folder| folder.join(TRANSLATOR));
        programs.find(|program| program.is_file())
    }

    fn translate(&self, job: &Job, input: Input) -> Result<Output> {
        let task = format!("translating {} from SPIR-V", input.name());
        self.with_toolchain(job.target, |toolchain| {
            let translator = self.spirv_translator(toolchain).ok_or_else(|| {
                Error::Unsupported(format!(
                    "{task} needs {TRANSLATOR}, which is neither beside {} nor in PATH; \
                     set LLVM_PATH to ROCm's LLVM",
                    toolchain.clang.display()
                ))
            })?;
            let mut scratch = Scratch::new(&self.environment, job, true)?;
            let path = scratch.add_numbered(input, "spv")?;
            let plain = args!["-r", "--spirv-target-env=CL2.0", "--spirv-preserve-auxdata", path];
            let run = |arguments: &[OsString]| scratch.produce(&translator, arguments, &task);
            let Some(target) = job.target else { return run(&plain) };
            // The processor settles the code's tests for features. Older translators have neither.
            let processor = args![format!("{TRANSLATOR_TARGET}={}", target.processor())];
            match run(&[processor, plain.clone()].concat()) {
                Err(error) if is_unknown_option(&error, TRANSLATOR_TARGET) => run(&plain),
                result => result,
            }
        })
    }

    /// The module as IR text, with its kernels' copies.
    fn translate_to_text(&self, job: &Job, input: Input, block_sizes: &[usize]) -> Result<Output> {
        let bitcode = self.translate(job, input)?;
        let mut text = self.convert(job, Input::new(&input.name(), &bitcode.bytes), Form::Text)?;
        text.bytes =
            block_sizes::add_copies(&String::from_utf8_lossy(&text.bytes), block_sizes).into();
        Ok(text.after(&bitcode))
    }

    /// Writes a module of IR in another form, with no optimization.
    fn convert(&self, job: &Job, module: Input, form: Form) -> Result<Output> {
        let task = format!("converting {}", module.name());
        let (triple, emit) = match form {
            Form::Text => ("amdgcn-amd-amdhsa", "-emit-llvm"),
            Form::Bitcode => ("amdgcn-amd-amdhsa", "-emit-llvm-bc"),
            Form::Spirv => ("spirv64-amd-amdhsa", "-emit-obj"),
        };
        self.with_toolchain(job.target, |toolchain| {
            let mut scratch = Scratch::new(&self.environment, job, true)?;
            let path = scratch.add_numbered(module, "ir")?;
            let mut arguments = args!["-cc1", "-triple", triple, emit];
            arguments.extend(args!["-disable-llvm-passes", "-x", "ir", path]);
            scratch.produce(&toolchain.clang, &arguments, &task)
        })
    }
}

/// Whether clang or an LLVM tool stopped at an option that is newer than it is.
fn is_unknown_option(error: &Error, option: &str) -> bool {
    let mut lines = error.log().lines();
    lines.any(|line| line.contains(option) && line.to_ascii_lowercase().contains("unknown"))
}
