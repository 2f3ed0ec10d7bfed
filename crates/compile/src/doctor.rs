//! What a machine has for compiling, and what it lacks.

use std::path::Path;

use serde::Serialize;

use crate::compiler::Compiler;
use crate::error::{Error, HOW_TO_GET_LIBRARIES, Result};
use crate::job::{Emit, Input, Job, Language};
use crate::link::FIRST_TO_LINK_BITCODE;
use crate::toolchain::Toolchain;

/// A runtime compiles kernels of its own before it gives a queue. These are the library functions that
/// each release's kernels began to call, so a release also needs those above it.
const RUNTIMES: [(&str, &[&str]); 3] = [
    ("HIP 6.3", &["__amd_copyBuffer", "__amd_streamOpsWait", "__ockl_dm_init_v1"]),
    ("HIP and OpenCL 6.4", &["__amd_batchMemOp"]),
    ("AMD's development branch", &["__amd_streamOpsIncrement", "__amd_streamOpsDecrement"]),
];

/// A command that installs packages, and its name for clang and lld of a version.
struct PackageManager {
    /// A file that only this kind of system has.
    marker: &'static str,
    command: &'static str,
    has_versions_in_names: bool,
}

const PACKAGE_MANAGERS: [PackageManager; 4] = [
    PackageManager {
        marker: "/etc/debian_version",
        command: "sudo apt install",
        has_versions_in_names: true,
    },
    PackageManager {
        marker: "/etc/fedora-release",
        command: "sudo dnf install",
        has_versions_in_names: false,
    },
    PackageManager {
        marker: "/etc/arch-release",
        command: "sudo pacman -S",
        has_versions_in_names: false,
    },
    PackageManager {
        marker: "/",
        command: "conda install -c conda-forge",
        has_versions_in_names: false,
    },
];
const TESTED_CLANG: u32 = 22;

/// What `gpuobj doctor` shows.
#[derive(Serialize)]
pub struct Report {
    /// Whether a trial kernel compiled.
    pub ready: bool,
    /// Why it did not.
    pub problem: Option<String>,
    /// The command that installs what the first toolchain lacks.
    pub install: Option<String>,
    /// In the order in which they are tried.
    pub toolchains: Vec<ToolchainRow>,
    /// The folder of HIP's headers.
    pub hip_headers: Option<String>,
    /// None if the cache is off.
    pub cache: Option<CacheRow>,
    /// Oldest first.
    pub runtimes: Vec<RuntimeRow>,
}

/// One clang.
#[derive(Serialize)]
pub struct ToolchainRow {
    /// Its path.
    pub clang: String,
    /// Its major version.
    pub version: u32,
    /// Its linker.
    pub lld: Option<String>,
    /// The folder of its device libraries.
    pub device_libraries: Option<String>,
    /// The version of LLVM that built them.
    pub device_libraries_llvm: Option<u32>,
    /// The processors that it knows.
    pub targets: Vec<&'static str>,
}

/// The cache.
#[derive(Serialize)]
pub struct CacheRow {
    /// Where it is.
    pub folder: String,
    /// Whether files can be made there.
    pub writable: bool,
    /// The most bytes that it may hold.
    pub limit: Option<u64>,
}

/// Whether a ROCm runtime would start on the drop-in, with the first toolchain.
#[derive(Serialize)]
pub struct RuntimeRow {
    /// The runtime and its release.
    pub name: &'static str,
    /// Whether the toolchain has all that its own kernels are known to need.
    pub starts: bool,
    /// What stands in the way.
    pub problem: Option<String>,
}

impl Report {
    /// Looks the machine over, and compiles a trial kernel without the cache.
    pub fn new(compiler: &Compiler) -> Self {
        let toolchains = compiler.toolchains().unwrap_or_default();
        let problem = try_compiling(compiler).err().map(|error| match error.log().lines().next() {
            Some(first) => format!("{error}: {first}"),
            None => error.to_string(),
        });
        let working = toolchains.first().filter(|_| problem.is_none());
        Self {
            ready: problem.is_none(),
            problem,
            install: install_command(toolchains.first()),
            toolchains: toolchains.iter().map(|found| ToolchainRow::new(compiler, found)).collect(),
            hip_headers: compiler.hip_root().map(|root| text(&root.join("include"))),
            cache: compiler.cache_status().map(|cache| CacheRow {
                folder: text(cache.folder),
                writable: cache.is_writable,
                limit: cache.limit,
            }),
            runtimes: (0..RUNTIMES.len())
                .map(|release| RuntimeRow::new(release, working))
                .collect(),
        }
    }

    /// How to get newer device libraries, if compiling works and yet no runtime would start.
    pub fn advice(&self) -> Option<&'static str> {
        let none_starts = !self.runtimes.iter().any(|runtime| runtime.starts);
        let can_link =
            self.toolchains.first().is_some_and(|row| row.version >= FIRST_TO_LINK_BITCODE);
        (self.ready && can_link && none_starts).then_some(HOW_TO_GET_LIBRARIES)
    }
}

impl ToolchainRow {
    fn new(compiler: &Compiler, toolchain: &Toolchain) -> Self {
        let libraries = toolchain.device_libraries().ok();
        // If clang cannot be asked, the trial kernel says why.
        let processors = compiler.processors(toolchain).unwrap_or_default();
        Self {
            clang: text(toolchain.clang()),
            version: toolchain.version(),
            lld: toolchain.linker().ok().map(text),
            device_libraries: libraries.map(|libraries| text(libraries.folder())),
            device_libraries_llvm: libraries.and_then(|libraries| libraries.llvm_version()),
            targets: processors.iter().map(|processor| processor.name()).collect(),
        }
    }
}

impl RuntimeRow {
    fn new(release: usize, toolchain: Option<&Toolchain>) -> Self {
        let needs =
            RUNTIMES[..=release].iter().flat_map(|(_, functions)| functions.iter().copied());
        let problem = match toolchain {
            Some(toolchain) => check_runtime(toolchain, needs).err().map(|error| error.to_string()),
            None => Some("nothing compiles".into()),
        };
        Self { name: RUNTIMES[release].0, starts: problem.is_none(), problem }
    }
}

fn check_runtime<'a>(toolchain: &Toolchain, needs: impl Iterator<Item = &'a str>) -> Result<()> {
    if toolchain.version() < FIRST_TO_LINK_BITCODE {
        return Err(Error::Unsupported(format!("it needs clang {FIRST_TO_LINK_BITCODE} or newer")));
    }
    match &toolchain.device_libraries()?.lacking(needs)?[..] {
        [] => Ok(()),
        names => Err(Error::Unsupported(format!("the device libraries lack {}", names.join(", ")))),
    }
}

fn try_compiling(compiler: &Compiler) -> Result<()> {
    let source = b"kernel void k(global float *x) { x[get_global_id(0)] = sin(x[0]); }";
    let source = Input::new("trial.cl", source);
    let mut job = Job::new().options(["-mcpu=gfx900"]);
    job.skips_cache = true;
    compiler.compile(&job, source, Language::OpenCl12, Emit::Executable).map(drop)
}

fn install_command(toolchain: Option<&Toolchain>) -> Option<String> {
    let manager = PACKAGE_MANAGERS.iter().find(|manager| Path::new(manager.marker).exists())?;
    // A versioned lld must be the one for the clang that is there.
    let version = toolchain.map_or(TESTED_CLANG, Toolchain::version);
    let suffix = if manager.has_versions_in_names { format!("-{version}") } else { String::new() };
    let mut missing = Vec::new();
    if toolchain.is_none() {
        missing.push(format!("clang{suffix}"));
    }
    if toolchain.is_none_or(|toolchain| toolchain.linker().is_err()) {
        missing.push(format!("lld{suffix}"));
    }
    if toolchain.is_none_or(|toolchain| toolchain.device_libraries().is_err()) {
        missing.push("rocm-device-libs".into());
    }
    (!missing.is_empty()).then(|| format!("{} {}", manager.command, missing.join(" ")))
}

fn text(path: &Path) -> String {
    path.display().to_string()
}
