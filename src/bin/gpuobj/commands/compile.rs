//! `gpuobj compile`

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use gpuobj::{OutputFile, Source, pasted};
use gpuobj_compile::{Compiler, Emit, Input, Job, Language};
use gpuobj_target::TargetId;

use crate::input::opener;
use crate::{output, signals};

/// Compile OpenCL, HIP, LLVM IR or assembly to a code object, with clang and lld
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj compile saxpy.cl --target gfx90a -o saxpy.hsaco
  gpuobj compile saxpy.hip -t gfx942 -t gfx1100 -o saxpy.hipfb    a fat binary
  gpuobj compile saxpy.hip -t gfx1201 --emit assembly -o -
  gpuobj compile scan.cl -t gfx90a -o scan.hsaco -- -cl-std=CL2.0 -g -Iinclude -DN=256

`gpuobj doctor` shows which toolchain is used.")]
pub struct Args {
    /// A source, an object, bitcode (in an archive or bundle too), or - for standard input
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The GPU: gfx90a, gfx90a:xnack+ or a full ISA name. Several make a fat binary
    #[arg(short, long = "target", required = true, value_name = "TARGET")]
    targets: Vec<String>,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// What to write [default: executable, or fatbin for several targets]
    #[arg(long, value_name = "KIND", ignore_case = true)]
    emit: Option<Kind>,
    /// The language of the sources, where their names' endings don't tell it
    #[arg(short = 'x', long, ignore_case = true)]
    language: Option<SourceLanguage>,
    /// Don't link the device libraries
    #[arg(long)]
    no_device_libs: bool,
    /// Print each command that is run, and each cache hit
    #[arg(short, long)]
    verbose: bool,
    /// Keep each step's temporary folder, and print where it is
    #[arg(long)]
    save_temps: bool,
    /// Options for clang. It optimizes as -O3 does unless they say otherwise
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    #[value(alias = "i")]
    Preprocessed,
    #[value(alias = "bc")]
    Bitcode,
    #[value(alias = "asm")]
    Assembly,
    #[value(aliases = ["object", "obj"])]
    Relocatable,
    #[value(aliases = ["exe", "hsaco"])]
    Executable,
    Fatbin,
}

/// The aliases are the endings of file names.
#[derive(Clone, Copy, clap::ValueEnum)]
enum SourceLanguage {
    #[value(name = "opencl1.2", aliases = ["opencl", "cl", "ocl"])]
    OpenCl12,
    #[value(name = "opencl2.0")]
    OpenCl20,
    #[value(aliases = ["cu", "cpp", "cc", "cxx"])]
    Hip,
    #[value(aliases = ["ll", "bc"])]
    Ir,
    #[value(aliases = ["s", "asm"])]
    Assembly,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let targets = pasted::gpus(&self.targets).context("--target")?;
        let emit = self.emit(&targets)?;
        let files: Vec<Source> =
            self.sources.iter().map(|path| opener().source(path)).collect::<Result<_, _>>()?;
        let output = OutputFile::new(&self.output, &files, opener().reporter())?;
        let sources = self.sources.iter().zip(&files).map(|(path, file)| self.source(path, file));
        let sources: Vec<_> = sources.collect::<Result<_>>()?;

        let compiler = compiler();
        let mut job = Job::new().options(&self.flags).hip_headers(true);
        job = job.device_libraries(!self.no_device_libs).keep_temps(self.save_temps);
        if self.verbose || self.save_temps {
            job = job.trace(&print_log);
        }
        // The step kills clang and removes its temporary folder before a signal ends the command.
        let result = signals::deferred(|interrupted| {
            let job = job.interrupted_by(interrupted);
            match emit {
                Some(emit) => compiler.build(&job.target(targets[0]), &sources, emit),
                None => compiler.fat_binary(&job, &sources, &targets),
            }
        });
        print_log(result.as_ref().map_or_else(|error| error.log(), |compiled| &compiled.log));

        output.write_bytes(&result?.bytes)?;
        Ok(ExitCode::SUCCESS)
    }

    /// What to make for the one target, or `None` for a fat binary.
    fn emit(&self, targets: &[TargetId]) -> Result<Option<Emit>> {
        Ok(Some(match (self.emit, targets.len()) {
            (Some(Kind::Fatbin), _) | (None | Some(Kind::Executable), 2..) => return Ok(None),
            (_, 2..) => {
                bail!("several targets can only make a fat binary; give one for this --emit")
            }
            (Some(Kind::Preprocessed), _) => Emit::Preprocessed,
            (Some(Kind::Bitcode), _) => Emit::Bitcode,
            (Some(Kind::Assembly), _) => Emit::Assembly,
            (Some(Kind::Relocatable), _) => Emit::Relocatable,
            (Some(Kind::Executable) | None, _) => Emit::Executable,
        }))
    }

    fn source<'a>(&self, path: &'a Path, file: &'a Source) -> Result<(Input<'a>, Language)> {
        let bytes = file.container.data();
        let input = match &*file.name {
            "-" => Input::new("<stdin>", bytes),
            name => Input::read_from(path, name, bytes),
        };
        if input.is_compiled() {
            return Ok((input, Language::LlvmIr));
        }
        let by_name = || clap::ValueEnum::from_str(path.extension()?.to_str()?, true).ok();
        let language = self.language.or_else(by_name).with_context(|| {
            format!("{}: its name doesn't tell its language; give --language", file.name)
        })?;
        let language = match language {
            SourceLanguage::OpenCl12 => Language::OpenCl12,
            SourceLanguage::OpenCl20 => Language::OpenCl20,
            SourceLanguage::Hip => Language::Hip,
            SourceLanguage::Ir => Language::LlvmIr,
            SourceLanguage::Assembly => Language::Assembly,
        };
        Ok((input, language))
    }
}

/// The compiler that the environment asks for. It warns of settings that have no effect.
pub(super) fn compiler() -> Compiler {
    let compiler = Compiler::from_env();
    for setting in compiler.cache_status().iter().flat_map(|cache| cache.ignored_settings) {
        output::warn(format_args!("AMD_COMGR_CACHE_POLICY: {setting} is not understood"));
    }
    compiler
}

/// Diagnostics quote the source, so they are escaped.
fn print_log(log: &str) {
    let lines: String = log.lines().map(|line| format!("{}\n", output::escape(line))).collect();
    // If standard error is closed, there is nowhere to say so.
    _ = std::io::stderr().write_all(lines.as_bytes());
}
