//! What went wrong in a GPU core dump, and its waves.
//!
//! ```
//! use gpuobj::fault::Options;
//!
//! # std::env::set_current_dir("tests/samples/faults")?;
//! let options = Options::new().variables(true);
//! let dump = gpuobj::Opener::new().core(["clang22-O0.core.zst"], &options)?;
//! let group = &dump.report()?.groups[0];
//! let lines: Vec<_> = group.stack.iter().map(|call| call.frames[0].place.line.unwrap()).collect();
//! assert_eq!(lines, [8, 14, 19, 26]);
//! let index = &group.stack[0].variables.as_ref().unwrap()[1];
//! assert_eq!((&*index.name, index.value.as_deref()), ("index", Some("71")));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod contents;
mod rows;

use std::io;
use std::path::Path;

pub use gpuobj_debug::RegisterClass;
use gpuobj_debug::{CoreDump, CoreFile, DumpedWave, Locator};
use gpuobj_fault::{Wave as _, WaveInDump, kernel_arguments};

pub use self::contents::{Register, RegisterValue};
pub use self::rows::{Agent, Launch, Queue, Report, Wave};
use crate::fault::groups::{Grouper, Stopped, detailed, no_lane};
use crate::fault::{Group, Options};
use crate::symbolize::Frame;
use crate::{Error, ErrorKind, Opener, Reporter, Result};

self_cell::self_cell!(
    struct Located {
        owner: CoreDump,
        #[covariant]
        dependent: Locator,
    }
);

/// An open core dump. It holds a few hundred bytes for each wave, and reads the rest from its files
/// when it is asked for.
pub struct Dump {
    located: Located,
    options: Options,
    reporter: Reporter,
}

impl Opener {
    /// Opens a merged core, or a GPU core and its host core in either order. `-` is standard input,
    /// and any of them may be compressed with zstd.
    pub fn core(
        &self,
        files: impl IntoIterator<Item = impl AsRef<Path>>,
        options: &Options,
    ) -> Result<Dump> {
        options.check()?;
        let open = |path: &Path| match path.to_str() {
            Some("-") => CoreFile::from_stream("standard input", io::stdin().lock()),
            _ => CoreFile::open(path),
        };
        let files: Result<Vec<_>, _> = files.into_iter().map(|path| open(path.as_ref())).collect();
        let dump = files
            .and_then(CoreDump::read)
            .map_err(|error| Error::new(ErrorKind::Damaged, error))?;
        let reporter = self.reporter().clone();
        dump.remarks().iter().for_each(|remark| reporter.warn(remark));
        for problem in dump.problems() {
            reporter.damage(Error::new(ErrorKind::Damaged, problem))?;
        }
        let located = Located::new(dump, |dump| Locator::new(dump, &options.places));
        Ok(Dump { located, options: options.clone(), reporter })
    }
}

impl Dump {
    fn dump(&self) -> &CoreDump {
        self.located.borrow_owner()
    }

    fn locator(&self) -> &Locator<'_> {
        self.located.borrow_dependent()
    }

    fn dumped(&self, wave: usize) -> Result<&DumpedWave> {
        let count = self.wave_count();
        self.dump().waves().get(wave).ok_or_else(|| {
            let cause = format!("there is no wave {wave}: the dump has {count}, numbered from 0");
            Error::new(ErrorKind::NoMatch, cause)
        })
    }

    /// How many waves it has. They are numbered from 0.
    pub fn wave_count(&self) -> usize {
        self.dump().waves().len()
    }

    /// The GPUs, queues and code objects, and the waves by where they are.
    pub fn report(&self) -> Result<Report> {
        Ok(Report::new(self.dump(), self.groups(0..self.wave_count())?))
    }

    /// As [`Dump::report`], with the addresses and variables of this wave in its group.
    pub fn report_on(&self, wave: usize) -> Result<Report> {
        let others = (0..self.wave_count()).filter(|&other| other != wave);
        Ok(Report::new(self.dump(), self.groups([wave].into_iter().chain(others))?))
    }

    /// One wave's state.
    pub fn wave(&self, wave: usize) -> Result<Wave> {
        let kernel = self.locator().launched(self.dumped(wave)?).map(|(_, name)| name);
        self.warn_of_code();
        let row = Wave::new(self.dump(), wave, kernel);
        match self.options.lane.filter(|&lane| lane >= row.lanes) {
            Some(lane) => Err(no_lane(lane, wave, row.lanes)),
            None => Ok(row),
        }
    }

    /// Where one wave is, as a group of its own.
    pub fn place(&self, wave: usize) -> Result<Group> {
        Ok(self.groups([wave])?.swap_remove(0))
    }

    /// The warnings that have had no sink to go to.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut *self.reporter.kept()).into_iter().collect()
    }

    fn groups(&self, waves: impl IntoIterator<Item = usize>) -> Result<Vec<Group>> {
        let mut grouper = Grouper::new(&self.options, &self.reporter);
        for number in waves {
            grouper.add(&WaveInDump::new(
                self.dump(),
                self.locator(),
                self.dumped(number)?,
                number,
            ))?;
        }
        let mut groups = grouper.finish();
        let detailed = detailed(&groups);
        for group in &mut groups[..detailed] {
            let listed = self.locator().listing(self.dumped(group.wave)?, self.options.context);
            group.instructions = Some(listed.into_iter().map(Into::into).collect());
        }
        self.warn_of_code();
        Ok(groups)
    }

    fn warn_of_code(&self) {
        let problems = self.locator().take_problems();
        problems.iter().for_each(|problem| self.reporter.warn(problem));
        if !problems.is_empty() && self.locator().lacks_files() && self.options.places.is_empty() {
            self.reporter.warn(
                "if the program's files are somewhere else now, give the folder with --search",
            );
        }
    }
}

impl std::fmt::Debug for Dump {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Dump").field("waves", &self.wave_count()).finish_non_exhaustive()
    }
}

impl<'a> Stopped<'a> for WaveInDump<'a> {
    fn number(&self) -> usize {
        self.number
    }

    fn reason_names(&self) -> Vec<String> {
        self.stop_reasons().iter().map(|reason| reason.name().to_owned()).collect()
    }

    fn kernel(&self) -> Option<&str> {
        self.locator.launched(self.dumped).map(|(_, name)| name)
    }

    fn frames(&self, address: u64) -> Vec<Frame> {
        self.locator.frames(address).iter().map(Into::into).collect()
    }

    fn arguments(&self) -> Result<Option<Vec<gpuobj_fault::Variable>>> {
        let launch = self.dumped.dispatch.and_then(|dispatch| dispatch.launch);
        let arguments =
            self.locator.launched(self.dumped).zip(launch).map(|((code, name), launch)| {
                kernel_arguments(self, code, name, launch.kernel_arguments)
            });
        Ok(arguments.transpose()?)
    }
}
