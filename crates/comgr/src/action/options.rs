//! The options that clang gets. Clients write theirs for the clang inside comgr, so some need help to
//! mean the same to a stock one.

use gpuobj_compile::Language;

use super::kind::Action;
use super::run::Run;
use crate::{Result, environment};

/// Options from before ISA names had features, which MIOpen still passes. comgr's clang no longer knows
/// them either, but goes on without them.
const WITHDRAWN: [&str; 4] = ["-mxnack", "-mno-xnack", "-msram-ecc", "-mno-sram-ecc"];
/// clang 22 can't compile OpenCL with any of these: it includes its own header a second time.
const SAVE_TEMPS_HERE: [&str; 4] =
    ["-save-temps", "--save-temps", "-save-temps=cwd", "--save-temps=cwd"];
const SAVE_TEMPS_BESIDE_OUTPUT: [&str; 2] = ["-save-temps=obj", "--save-temps=obj"];
const INTERNALIZE: &str = "-amdgpu-internalize-symbols";

impl Run {
    /// The caller's options, without those that clang has withdrawn.
    pub(super) fn driver_options(&self) -> Result<Vec<String>> {
        let (withdrawn, known): (Vec<_>, Vec<_>) =
            self.options()?.into_iter().partition(|option| WITHDRAWN.contains(option));
        for option in withdrawn {
            self.log.warn(format_args!("{option} has no effect: the ISA name sets that feature"));
        }
        Ok(known.into_iter().map(String::from).collect())
    }

    /// All the options for compiling an input in this language. Ours come first, so that the caller's
    /// have the last word, and then the environment's.
    pub(super) fn compile_options(&self, language: Language) -> Result<Vec<String>> {
        let version = self.settings.version;
        let mut given = self.driver_options()?;
        given.extend(environment::appended_options(version));
        if is_opencl(language) {
            let saves_temps = [&SAVE_TEMPS_HERE[..], &SAVE_TEMPS_BESIDE_OUTPUT].concat();
            given.retain(|option| !saves_temps.contains(&option.as_str()));
        }

        let mut ours = Vec::new();
        let makes_final_object = matches!(
            self.action,
            Action::BitcodeToRelocatable
                | Action::CompileToRelocatable
                | Action::SpirvToRelocatable
        );
        // LLVM refuses an option that is given twice.
        if makes_final_object && !given.iter().any(|option| option.contains(INTERNALIZE)) {
            ours.extend(["-mllvm", INTERNALIZE]);
        }
        let warnings_are_errors = given.iter().any(|option| option == "-Werror");
        match language {
            // clang 22 made this warning an error.
            _ if is_opencl(language) && !warnings_are_errors => {
                ours.push("-Wno-error=incompatible-pointer-types");
            }
            // The OpenCL runtime passes a source's options again for its bitcode, even `-I` and `-Werror`.
            Language::LlvmIr => ours.push("-Qunused-arguments"),
            Language::Hip if self.saves_llvm_temps() => ours.push("-save-temps=obj"),
            _ => {}
        }
        if language == Language::Hip && environment::forces_embedded_headers(version) {
            self.log.warn(format_args!(
                "AMD_COMGR_USE_EMBEDDED_LIBCXX has no effect: this library carries no C++ headers, \
                 so the system's are used"
            ));
        }
        Ok(ours.into_iter().map(String::from).chain(given).collect())
    }

    /// Whether the caller asks for intermediate files that clang is not asked for.
    pub(super) fn saves_opencl_temps(&self, language: Language) -> Result<bool> {
        Ok(is_opencl(language) && self.options()?.iter().any(|o| SAVE_TEMPS_HERE.contains(o)))
    }

    /// Whether clang's intermediate files are kept, in the step's folder.
    pub(super) fn saves_llvm_temps(&self) -> bool {
        self.settings.language == crate::Language::Hip
            && environment::saves_llvm_temps(self.settings.version)
    }
}

fn is_opencl(language: Language) -> bool {
    matches!(language, Language::OpenCl12 | Language::OpenCl20)
}
