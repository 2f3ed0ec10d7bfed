//! `gpuobj doctor`

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use gpuobj_compile::doctor::{CacheRow, Report};
use gpuobj_target::Processor;

use crate::output::{self, escape, human_size, style};

/// Show the toolchain for `compile`, and whether a ROCm runtime would start
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj doctor
  LLVM_PATH=/usr/lib/llvm-19 gpuobj doctor    one toolchain alone
  gpuobj doctor --json | jq -e .ready         for a script

Only `compile` and the libamd_comgr drop-in need any of this.")]
pub struct Args {
    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let report = Report::new(&super::compile::compiler());
        if self.json {
            output::print_json(&report)?;
        } else {
            print(&report)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn print(report: &Report) -> Result<()> {
    let mut out = output::stdout();
    let mut line = |name: &str, value: Result<String, &str>| match value {
        Ok(value) => writeln!(out, "{name:20}{}", escape(&value)),
        Err(fault) => writeln!(out, "{name:20}{}", style::paint(style::BAD, escape(fault))),
    };
    if report.toolchains.is_empty() {
        line("clang", Err("not found"))?;
    }
    for row in &report.toolchains {
        line(&format!("clang {}", row.version), Ok(row.clang.clone()))?;
        line("  lld", row.lld.clone().ok_or("not found"))?;
        let built_by = row.device_libraries_llvm.map(|llvm| format!(" (built by LLVM {llvm})"));
        let libraries = row.device_libraries.clone().map(|at| at + &built_by.unwrap_or_default());
        line("  device libraries", libraries.ok_or("not found"))?;
        let newest = row.targets.iter().rfind(|name| !name.ends_with("generic"));
        let share = format!("{} of {}", row.targets.len(), Processor::all().len());
        line("  targets", newest.map(|name| format!("{share}, up to {name}")).ok_or("none"))?;
    }
    let minimal = || "not installed, so a minimal hip_runtime.h stands in".into();
    line("HIP headers", Ok(report.hip_headers.clone().unwrap_or_else(minimal)))?;
    line("cache", Ok(report.cache.as_ref().map_or("off".into(), describe_cache)))?;
    line("trial kernel", report.problem.as_deref().map_or(Ok("compiles".into()), Err))?;
    for runtime in &report.runtimes {
        match &runtime.problem {
            None => line("runtime", Ok(format!("{} would start on the drop-in", runtime.name)))?,
            Some(why) => line("runtime", Err(&format!("{} would not start: {why}", runtime.name)))?,
        }
    }
    if let Some(command) = &report.install {
        writeln!(out, "\nTo install what is missing:\n  {command}")?;
    }
    if let Some(advice) = report.advice() {
        writeln!(out, "\nThe device libraries are too old for any of these runtimes. {advice}.")?;
    }
    Ok(out.flush()?)
}

fn describe_cache(cache: &CacheRow) -> String {
    match (cache.writable, cache.limit) {
        (false, _) => format!("{} (cannot be written, which only costs time)", cache.folder),
        (_, Some(limit)) => format!("{} (up to {})", cache.folder, human_size(limit)),
        (_, None) => cache.folder.clone(),
    }
}
