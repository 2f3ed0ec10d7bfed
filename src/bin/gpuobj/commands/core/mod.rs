//! `gpuobj core`

mod contents;
mod json;
mod summary;
mod wave;

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use gpuobj_debug::{CoreDump, CoreFile, Locator};

use crate::output;

/// Show what went wrong in a GPU core dump, and its waves
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj core gpucore.4711 core.4711          what stopped, in which kernel and at which line
  gpuobj core merged.core --search build/     the same, with the program's files in another folder
  gpuobj core merged.core --all               a row for each wave
  gpuobj core merged.core --wave 3 --registers --lds
  gpuobj core merged.core --wave 3 --scratch --lane 0")]
pub struct Args {
    /// A merged core, or a GPU core (gpucore.PID) and its host core; - for standard input
    #[arg(required = true, num_args = 1..=2, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Look in this folder for code objects that have moved; may repeat
    #[arg(long, value_name = "DIR")]
    search: Vec<PathBuf>,
    /// Give each wave and each code object a row
    #[arg(short, long)]
    all: bool,
    /// Show one wave, by its number
    #[arg(short, long, value_name = "N")]
    wave: Option<usize>,
    /// Show registers, of every wave unless --wave is given
    #[arg(short, long)]
    registers: bool,
    /// Show the workgroup's LDS
    #[arg(long)]
    lds: bool,
    /// Show scratch memory, lane by lane
    #[arg(long)]
    scratch: bool,
    /// Show one lane of vector registers and scratch memory
    #[arg(long, value_name = "N", conflicts_with = "json", requires = "wave")]
    lane: Option<usize>,
    /// How many instructions to show on each side of a pc
    #[arg(short = 'C', long, value_name = "N", default_value_t = 3)]
    context: usize,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// A pipe is copied to a temporary file first, since a dump is not read in order.
fn open(path: &Path) -> Result<CoreFile> {
    let name = path.to_string_lossy();
    let spool = |pipe: &mut dyn Read| -> io::Result<File> {
        let mut file = tempfile::tempfile()?;
        io::copy(pipe, &mut file)?;
        Ok(file)
    };
    let file = || {
        if name == "-" {
            return spool(&mut io::stdin().lock());
        }
        let mut file = File::open(path)?;
        match io::Seek::stream_position(&mut file) {
            Err(error) if error.kind() == io::ErrorKind::NotSeekable => spool(&mut file),
            _ if path.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            _ => Ok(file),
        }
    };
    Ok(CoreFile::new(&*name, file().with_context(|| name.to_string())?)?)
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        for folder in &self.search {
            ensure!(folder.is_dir(), "--search {}: not a folder", folder.display());
        }
        let files: Vec<_> = self.files.iter().map(|path| open(path)).collect::<Result<_>>()?;
        let dump = CoreDump::read(files)?;
        let mut locator = Locator::new(&dump, &self.search);
        let printed = self.print(&dump, &mut locator);

        locator.problems().iter().for_each(output::warn);
        if locator.lacks_files() && self.search.is_empty() {
            output::warn(
                "if the program's files are somewhere else now, give the folder with --search",
            );
        }
        dump.problems().iter().for_each(|problem| output::report(anyhow!("{problem}")));
        printed.map(|()| ExitCode::SUCCESS)
    }

    fn print(&self, dump: &CoreDump, locator: &mut Locator) -> Result<()> {
        let chosen = self.chosen_waves(dump)?;
        if self.json {
            return json::print(self, dump, locator, chosen);
        }
        let mut out = output::stdout();
        if self.wave.is_some() || self.registers || self.lds || self.scratch {
            for index in chosen.clone() {
                if index > chosen.start {
                    writeln!(out)?;
                }
                wave::write(&mut out, self, dump, locator, index)?;
            }
        } else if self.all {
            wave::table(dump, locator).write(&mut out)?;
            writeln!(out)?;
            summary::code_objects(dump).write(&mut out)?;
        } else {
            summary::write(&mut out, dump, locator, self.context)?;
        }
        Ok(out.flush()?)
    }

    fn chosen_waves(&self, dump: &CoreDump) -> Result<Range<usize>> {
        let count = dump.waves().len();
        let Some(index) = self.wave else { return Ok(0..count) };
        let Some(chosen) = dump.waves().get(index) else {
            bail!("there is no wave {index}: the dump has {count}, numbered from 0");
        };
        let lanes = chosen.wave.saved().wave_size().lanes() as usize;
        if let Some(lane) = self.lane.filter(|&lane| lane >= lanes) {
            bail!("there is no lane {lane}: wave {index} has {lanes}, numbered from 0");
        }
        Ok(index..index + 1)
    }
}
