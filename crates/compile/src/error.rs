//! What can go wrong.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use gpuobj_target::Processor;

pub(crate) const HOW_TO_GET_LIBRARIES: &str = "To use newer ones, set HIP_DEVICE_LIB_PATH. \
    gpuobj's install tree and conda-forge's rocm-device-libs have those of ROCm 6.4.3, which need \
    clang 19 or later";

/// Why a step gave no output. [`Error::log`] has the compiler's own words.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No clang was found.
    #[error("no clang was found in {searched}; install clang and lld, or set LLVM_PATH")]
    #[non_exhaustive]
    NoToolchain {
        /// Where it was looked for.
        searched: String,
    },
    /// A clang was found, but no linker.
    #[error("no ld.lld was found beside {} or in PATH; install lld", clang.display())]
    #[non_exhaustive]
    NoLinker {
        /// The clang.
        clang: PathBuf,
    },
    /// No device libraries were found that the chosen clang can read.
    #[error(
        "no device libraries (amdgcn/bitcode/ocml.bc) were found that {} can read; \
         install rocm-device-libs, set ROCM_PATH, or pass -nogpulib",
        clang.display()
    )]
    #[non_exhaustive]
    NoDeviceLibraries {
        /// The clang.
        clang: PathBuf,
    },
    /// The code calls a function that the device libraries lack, or that is wrong in them.
    #[error(
        "{task} needs {function}, which {cause} the device libraries in {}. {HOW_TO_GET_LIBRARIES}",
        folder.display()
    )]
    #[non_exhaustive]
    OldDeviceLibraries {
        /// What was being done.
        task: String,
        /// The function.
        function: String,
        /// What is wrong with it.
        cause: &'static str,
        /// Where the libraries are.
        folder: PathBuf,
    },
    /// The code calls a function that needs a feature which the GPU lacks. LLVM would remove it, and
    /// with it the code around the call.
    #[error("{task} needs {}{}", describe_removed(functions), describe_origin(libraries))]
    #[non_exhaustive]
    RemovedFunction {
        /// What was being done.
        task: String,
        /// The symbol of each such function, with LLVM's name for the feature.
        functions: BTreeMap<String, String>,
        /// The folder of the device libraries, if one is theirs and newer ones may do better.
        libraries: Option<PathBuf>,
    },
    /// Every clang that was found is too old for the processor.
    #[error("no installed clang knows {processor} (tried {tried}); install a newer one")]
    #[non_exhaustive]
    UnknownProcessor {
        /// The processor.
        processor: Processor,
        /// The compilers that were asked.
        tried: String,
    },
    /// The step cannot be done with these options, language or toolchain.
    #[error("{0}")]
    Unsupported(String),
    /// An input or include cannot be used.
    #[error("{name}: {cause}")]
    #[non_exhaustive]
    BadInput {
        /// Its name.
        name: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The folder for temporary files cannot be used.
    #[error("cannot use {} for temporary files (set TMPDIR): {cause}", folder.display())]
    #[non_exhaustive]
    Scratch {
        /// The folder.
        folder: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A program could not be started.
    #[error("cannot run {}: {cause}", program.display())]
    #[non_exhaustive]
    Start {
        /// The program.
        program: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The caller stopped the step.
    #[error("interrupted")]
    Interrupted,
    /// The compiler or linker refused its input or options.
    #[error("{task} failed")]
    #[non_exhaustive]
    Failed {
        /// What was being done, such as "compiling k.cl for gfx90a".
        task: String,
        /// Its diagnostics.
        log: String,
    },
    /// The compiler or linker crashed, or was killed.
    #[error("{} crashed ({how}) while {task}", program.display())]
    #[non_exhaustive]
    Crashed {
        /// The program.
        program: PathBuf,
        /// The signal or exit status.
        how: String,
        /// What was being done.
        task: String,
        /// What it printed.
        log: String,
    },
    /// The compiler or linker stopped with no error and no output.
    #[error(
        "{} stopped with no output while {task}, as options such as --help make it do",
        program.display()
    )]
    #[non_exhaustive]
    NoOutput {
        /// The program.
        program: PathBuf,
        /// What was being done.
        task: String,
        /// What it printed.
        log: String,
    },
}

impl Error {
    /// What the compiler or linker printed, with the caller's file names. Empty if none ran.
    pub fn log(&self) -> &str {
        match self {
            Self::Failed { log, .. } | Self::Crashed { log, .. } | Self::NoOutput { log, .. } => {
                log
            }
            _ => "",
        }
    }

    /// Puts what earlier steps printed before the log.
    pub(crate) fn after(mut self, earlier: &str) -> Self {
        if let Self::Failed { log, .. } | Self::Crashed { log, .. } | Self::NoOutput { log, .. } =
            &mut self
        {
            log.insert_str(0, earlier);
        }
        self
    }

    pub(crate) fn bad_input(name: impl ToString, cause: impl ToString) -> Self {
        Self::BadInput { name: name.to_string(), cause: cause.to_string() }
    }
}

fn describe_removed(functions: &BTreeMap<String, String>) -> String {
    let describe = |(function, feature)| {
        format!("{function}, which uses the feature {feature} that this GPU lacks")
    };
    functions.iter().map(describe).collect::<Vec<_>>().join(", and ")
}

fn describe_origin(libraries: &Option<PathBuf>) -> String {
    libraries.as_ref().map_or(String::new(), |folder| {
        format!(". The device libraries in {} are old. {HOW_TO_GET_LIBRARIES}", folder.display())
    })
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
