//! `gpuobj check`

mod topology;
mod verdict;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use gpuobj_target::TargetId;

use self::verdict::{Contents, Verdict};
use crate::input::{Inputs, target_names};
use crate::output::{self, JsonArray, escape, style};

/// Say whether files will run on an AMD GPU, and if not, why. The exit status is 1 for a "no"
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj check librocrand.so --gpu gfx1031
  gpuobj check librocrand.so --gpu gfx90a:sramecc+:xnack+
  gpuobj check .venv        every library in a folder, on this machine's GPUs")]
pub struct Args {
    /// A file, a folder, a file:// URI, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The GPU, such as gfx1100 or gfx90a:xnack+. May repeat [default: this machine's]
    #[arg(short, long = "gpu", value_name = "TARGET")]
    gpus: Vec<String>,
    /// The kernel driver's description of the machine, or a copy from another one
    #[arg(long, value_name = "DIR", default_value = topology::DEFAULT_FOLDER, conflicts_with = "gpus")]
    topology: PathBuf,
    /// Print a JSON array, with a row for each file and GPU
    #[arg(long)]
    json: bool,
}

/// A file's name, whether it was found in a folder, and its bundles for AMD GPUs.
type File = (Arc<str>, bool, Vec<Contents>);

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let gpus = self.gpus()?;
        let inputs = Inputs::many(&self.files);
        let mut verdicts = Vec::new();
        for (name, is_found, bundles) in read_files(&inputs) {
            if !bundles.is_empty() {
                verdicts.extend(gpus.iter().map(|&gpu| Verdict::new(&name, &bundles, gpu)));
            } else if !is_found {
                output::report(anyhow!("{name}: none of its GPU code names an AMD processor"));
            }
        }
        if verdicts.is_empty() {
            return Err(output::unless_reported(anyhow!("{}: no AMD GPU code", inputs.name)));
        }

        let printed = if self.json { print_json(&verdicts) } else { print(&verdicts) };
        output::ignore_closed_pipe(printed)?;
        Ok(ExitCode::from(u8::from(verdicts.iter().any(|verdict| !verdict.runs))))
    }

    fn gpus(&self) -> Result<Vec<TargetId>> {
        if self.gpus.is_empty() {
            return topology::gpus(&self.topology);
        }
        let gpus: Result<Vec<_>, _> = target_names(&self.gpus).map(str::parse).collect();
        let gpus = gpus.context("--gpu")?;
        ensure!(!gpus.is_empty(), "--gpu names no GPU");
        Ok(gpus)
    }
}

fn read_files(inputs: &Inputs) -> Vec<File> {
    let mut files: Vec<File> = Vec::new();
    inputs.with_bundles(|bundles| {
        for bundle in bundles {
            let (source, contents) = (&bundle.source, Contents::of(&bundle));
            match files.last_mut().filter(|(name, ..)| Arc::ptr_eq(name, &source.name)) {
                Some((.., bundles)) => bundles.extend(contents),
                None => {
                    files.push((source.name.clone(), source.is_found, Vec::from_iter(contents)))
                }
            }
        }
    });
    files
}

fn print_json(verdicts: &[Verdict]) -> Result<()> {
    let mut array = JsonArray::new();
    verdicts.iter().try_for_each(|verdict| array.push(verdict))?;
    array.finish()
}

fn print(verdicts: &[Verdict]) -> Result<()> {
    let mut out = output::stdout();
    for verdict in verdicts {
        let answer = match verdict.runs {
            true => style::paint(style::GOOD, "yes"),
            false => style::paint(style::BAD, "no"),
        };
        write!(out, "{}: {answer} for {}", escape(&verdict.file), verdict.gpu)?;
        match &verdict.reason {
            Some(reason) => writeln!(out, ": {}", escape(reason)),
            None => writeln!(out),
        }?;
    }
    Ok(out.flush()?)
}
