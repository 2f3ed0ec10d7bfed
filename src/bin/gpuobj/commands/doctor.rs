//! `gpuobj doctor`

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use gpuobj_compile::{Compiler, Emit, Input, Job, Language, Toolchain};
use gpuobj_target::Processor;
use serde::Serialize;

use crate::output::{self, escape, human_size, style};

/// Show the clang, lld and device libraries that `compile` uses, and how to install what is missing
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj doctor
  LLVM_PATH=/usr/lib/llvm-19 gpuobj doctor    one toolchain alone
  gpuobj doctor --json | jq -e .ready         for a script

Only `compile` needs any of this.")]
pub struct Args {
    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

/// A command that installs packages, and its names for clang, lld and the device libraries.
struct Packages {
    /// A file that only this kind of system has.
    marker: &'static str,
    command: &'static str,
    names: [&'static str; 3],
}

const SYSTEMS: [Packages; 4] = [
    Packages {
        marker: "/etc/debian_version",
        command: "sudo apt install",
        names: ["clang-22", "lld-22", "rocm-device-libs"],
    },
    Packages {
        marker: "/etc/fedora-release",
        command: "sudo dnf install",
        names: ["clang", "lld", "rocm-device-libs"],
    },
    Packages {
        marker: "/etc/arch-release",
        command: "sudo pacman -S",
        names: ["clang", "lld", "rocm-device-libs"],
    },
    Packages {
        marker: "/",
        command: "conda install -c conda-forge",
        names: ["clang", "lld", "rocm-device-libs"],
    },
];

#[derive(Serialize)]
struct Report {
    /// Whether a trial kernel compiled.
    ready: bool,
    problem: Option<String>,
    install: Option<String>,
    toolchains: Vec<ToolchainRow>,
    hip_headers: Option<String>,
    cache: Option<CacheRow>,
}

#[derive(Serialize)]
struct ToolchainRow {
    clang: String,
    version: u32,
    lld: Option<String>,
    device_libraries: Option<String>,
    device_libraries_llvm: Option<u32>,
    targets: Vec<&'static str>,
}

#[derive(Serialize)]
struct CacheRow {
    folder: String,
    writable: bool,
    limit: Option<u64>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let report = Report::new(&super::compile::compiler());
        if self.json {
            output::print_json(&report)?;
        } else {
            report.print()?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Report {
    fn new(compiler: &Compiler) -> Self {
        let toolchains = compiler.toolchains().unwrap_or_default().iter();
        let toolchains: Vec<_> =
            toolchains.map(|found| ToolchainRow::new(compiler, found)).collect();
        let cache = compiler.cache_status().map(|cache| CacheRow {
            folder: text(cache.folder),
            writable: cache.is_writable,
            limit: cache.limit,
        });
        let problem = try_compiling().err().map(|error| match error.log().lines().next() {
            Some(first) => format!("{error}: {first}"),
            None => error.to_string(),
        });
        Self {
            ready: problem.is_none(),
            problem,
            install: install_command(toolchains.first()),
            toolchains,
            hip_headers: compiler.hip_root().map(|root| text(&root.join("include"))),
            cache,
        }
    }

    fn print(&self) -> Result<()> {
        let mut out = output::stdout();
        let mut line = |name: &str, value: Result<String, &str>| match value {
            Ok(value) => writeln!(out, "{name:20}{}", escape(&value)),
            Err(fault) => writeln!(out, "{name:20}{}", style::paint(style::BAD, escape(fault))),
        };
        if self.toolchains.is_empty() {
            line("clang", Err("not found"))?;
        }
        for row in &self.toolchains {
            line(&format!("clang {}", row.version), Ok(row.clang.clone()))?;
            line("  lld", row.lld.clone().ok_or("not found"))?;
            let built_by = row.device_libraries_llvm.map(|llvm| format!(" (built by LLVM {llvm})"));
            let libraries =
                row.device_libraries.clone().map(|at| at + &built_by.unwrap_or_default());
            line("  device libraries", libraries.ok_or("not found"))?;
            let newest = row.targets.iter().rfind(|name| !name.ends_with("generic"));
            let (known, all) = (row.targets.len(), Processor::all().len());
            line(
                "  targets",
                newest.map(|name| format!("{known} of {all}, up to {name}")).ok_or("none"),
            )?;
        }
        let minimal = || "not installed, so a minimal hip_runtime.h stands in".into();
        line("HIP headers", Ok(self.hip_headers.clone().unwrap_or_else(minimal)))?;
        let cache = self.cache.as_ref().map(|cache| match (cache.writable, cache.limit) {
            (false, _) => format!("{} (cannot be written, which only costs time)", cache.folder),
            (_, Some(limit)) => format!("{} (up to {})", cache.folder, human_size(limit)),
            (_, None) => cache.folder.clone(),
        });
        line("cache", Ok(cache.unwrap_or_else(|| "off".into())))?;
        line("trial kernel", self.problem.as_deref().map_or(Ok("compiles".into()), Err))?;
        if let Some(command) = &self.install {
            writeln!(out, "\nTo install what is missing:\n  {command}")?;
        }
        Ok(out.flush()?)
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

fn text(path: &Path) -> String {
    path.display().to_string()
}

fn try_compiling() -> Result<(), gpuobj_compile::Error> {
    let uncached = std::env::vars_os().chain([("AMD_COMGR_CACHE".into(), "0".into())]);
    let source = b"kernel void k(global float *x) { x[get_global_id(0)] = sin(x[0]); }";
    let job = Job::new().options(["-mcpu=gfx900"]);
    let source = Input::new("trial.cl", source);
    Compiler::with_env(uncached).compile(&job, source, Language::OpenCl12, Emit::Executable)?;
    Ok(())
}

/// The command that installs what the first toolchain lacks.
fn install_command(first: Option<&ToolchainRow>) -> Option<String> {
    let system = SYSTEMS.iter().find(|system| Path::new(system.marker).exists())?;
    let found =
        first.map_or([false; 3], |row| [true, row.lld.is_some(), row.device_libraries.is_some()]);
    let missing = system.names.iter().zip(found).filter(|(_, found)| !found);
    // A versioned lld must be the one for the clang that is there.
    let for_clang = |name: &str| match (name.strip_suffix("-22"), first) {
        (Some(plain), Some(row)) => format!("{plain}-{}", row.version),
        _ => name.to_owned(),
    };
    let missing: Vec<String> = missing.map(|(name, _)| for_clang(name)).collect();
    (!missing.is_empty()).then(|| format!("{} {}", system.command, missing.join(" ")))
}
