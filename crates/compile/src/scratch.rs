//! The private folder of one step, and running a program on what is in it.
//!
//! A program runs inside the folder and is given relative names, so that no temporary path reaches
//! its output. Only a source on disk is compiled from the caller's own folder.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::job::{Input, Job, Output};
use crate::process::Child;
use crate::save_temps::SavedTemps;

/// Starts the name of everything that we put in the folder, and of no file that keeps its own name.
const PREFIX: &str = "gpuobj-";
const INCLUDES: &str = "gpuobj-include";
const OUTPUT: &str = "gpuobj-output";
const LOG: &str = "gpuobj-log";

/// LLVM takes `PWD` for the current folder if it leads there. A precompiled header holds absolute
/// paths, and with this name they are right in every scratch folder.
pub(crate) const STABLE_FOLDER: &str = "/proc/self/cwd";

/// How far above the include folder a name such as `../../x.h` may lead.
const MAX_PARENTS: usize = 32;
/// How many empty folders at least lie above the one that a program runs in. `#include "../x.h"` looks
/// there first, and would otherwise find whatever anyone has left in `TMPDIR`.
const MIN_NESTING: usize = 4;

pub(crate) struct Scratch<'a> {
    folder: PathBuf,
    /// Holds `folder`, and removes it.
    _outermost: TempDir,
    environment: &'a Environment,
    pub job: &'a Job<'a>,
    runs_inside: bool,
    /// Pieces of our paths, each with what the caller knows it as.
    aliases: Vec<(String, String)>,
}

impl<'a> Scratch<'a> {
    pub fn new(environment: &'a Environment, job: &'a Job<'a>, runs_inside: bool) -> Result<Self> {
        let parent = environment.path("TMPDIR").unwrap_or_else(|| "/tmp".into());
        #[cfg(target_os = "linux")]
        crate::process::keep_main_thread_reachable();
        let mut builder = tempfile::Builder::new();
        builder.prefix(PREFIX).disable_cleanup(job.keep_temps);
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let unusable = |cause| Error::Scratch { folder: parent.clone(), cause };
        let _outermost = builder.tempdir_in(&parent).map_err(unusable)?;
        let mut folder = _outermost.path().to_owned();
        if runs_inside {
            folder.extend(std::iter::repeat_n("in", include_depth(job).max(MIN_NESTING)));
            fs::create_dir_all(&folder).map_err(unusable)?;
        }
        if job.keep_temps {
            job.note(format_args!("keeping {}", folder.display()));
        }
        Ok(Self { folder, _outermost, environment, job, runs_inside, aliases: Vec::new() })
    }

    /// The folder that a program's relative paths start from.
    pub fn base(&self) -> &Path {
        if self.runs_inside { self.folder.as_path() } else { Path::new("") }
    }

    /// What a program calls a file in the folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        if self.runs_inside { name.as_ref().into() } else { self.folder.join(name) }
    }

    /// Whether a path that a program reported is in the folder.
    pub fn holds(&self, path: &Path) -> bool {
        if self.runs_inside { path.is_relative() } else { path.starts_with(self.folder.as_path()) }
    }

    /// Whether such a path leads out of the folder, and so means something else in each.
    pub fn is_left_by(&self, path: &Path) -> bool {
        self.runs_inside && path.is_relative() && climb(path).0 > 0
    }

    /// Writes a file of our own, and gives the path that a program finds it by.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let name = format!("{PREFIX}{name}");
        self.write_at(name.as_ref(), bytes).map_err(|cause| self.unusable(cause))
    }

    /// Writes an input under a name of ours, which logs show as its own.
    pub fn add_numbered(&mut self, input: Input, extension: &str) -> Result<PathBuf> {
        let path = self.write(&format!("input-{}.{extension}", self.aliases.len()), input.bytes)?;
        self.alias(&path, &input.name());
        Ok(path)
    }

    /// Writes a source, under its own name if that is plainly a file name and not an option.
    /// One on disk stays where it is.
    pub fn add_source(&mut self, source: Input) -> Result<PathBuf> {
        if source.on_disk {
            // clang hands the file's name to its front end, which would read `@name` for options.
            let file_name = source.name.file_name().unwrap_or_default().to_string_lossy();
            return match source.name().starts_with(['-', '@']) {
                _ if file_name.starts_with('@') => self.add_numbered(source, "src"),
                true => Ok(Path::new(".").join(source.name)),
                false => Ok(source.name.into()),
            };
        }
        let plain = |part: &str| {
            (1..=128).contains(&part.len())
                && !part.starts_with(['-', '.'])
                && !part.starts_with(PREFIX)
                && part.bytes().all(|c| c.is_ascii_alphanumeric() || b"._+-".contains(&c))
        };
        if source.name().len() < 1024 && source.name().split('/').all(plain) {
            self.write_at(source.name, source.bytes).map_err(|cause| self.unusable(cause))
        } else {
            self.add_numbered(source, "src")
        }
    }

    /// Writes the job's includes. It gives the folder to search, and the path of each. The folder is
    /// nested so deep that no name with `..` leaves the scratch folder.
    pub fn add_includes(&mut self) -> Result<(PathBuf, Vec<PathBuf>)> {
        let depth = include_depth(self.job);
        let level = |depth| Path::new(INCLUDES).join(vec![INCLUDES; depth].join("/"));
        let folder: PathBuf = level(depth).components().collect();
        fs::create_dir_all(self.folder.join(&folder)).map_err(|e| self.unusable(e))?;
        let mut paths = Vec::new();
        for include in &self.job.includes {
            let (parents, rest) = climb(include.name);
            let bad = |cause: &dyn std::fmt::Display| {
                Error::bad_input(format!("include {:?}", include.name), cause)
            };
            if parents > depth {
                return Err(bad(&format!("its name leads up more than {MAX_PARENTS} folders")));
            }
            let written = self.write_at(&level(depth - parents).join(rest), include.bytes);
            paths.push(written.map_err(|cause| match cause.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => self.unusable(cause),
                _ => bad(&format!("its name cannot be a file's: {cause}")),
            })?);
        }
        let folder = self.path(folder);
        for up in 0..=depth {
            let level = folder.ancestors().nth(depth - up).unwrap_or(&folder);
            self.alias(&level.join(""), &"../".repeat(depth - up));
        }
        Ok((folder, paths))
    }

    /// Our paths and their beginnings, each with what the caller knows it as. Of two that match a
    /// path, the later is the longer.
    pub fn aliases(&self) -> impl DoubleEndedIterator<Item = (String, &str)> {
        let spellings = ["", "./", STABLE_FOLDER];
        let spellings = spellings.into_iter().take(if self.runs_inside { 3 } else { 1 });
        spellings.flat_map(|start| {
            let join = move |ours| Path::new(start).join(ours).display().to_string();
            self.aliases.iter().map(move |(ours, theirs)| (join(ours), theirs.as_str()))
        })
    }

    /// Has the caller know a path, or the start of some, by another name.
    pub fn alias(&mut self, ours: &Path, theirs: &str) {
        self.aliases.push((ours.display().to_string(), theirs.into()));
    }

    /// Puts the caller's names in the line markers of preprocessed source.
    pub fn restore_line_markers(&self, text: Vec<u8>) -> Vec<u8> {
        let aliases: Vec<_> = self.aliases().rev().collect();
        let restore = |line: &[u8]| {
            let (number, path) = str::from_utf8(line.strip_prefix(b"# ")?).ok()?.split_once('"')?;
            aliases.iter().find_map(|(ours, theirs)| {
                let theirs = theirs.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
                Some(format!("# {number}\"{theirs}{}", path.strip_prefix(ours)?).into_bytes())
            })
        };
        let lines = text.split_inclusive(|&c| c == b'\n');
        lines.flat_map(|line| restore(line).unwrap_or_else(|| line.into())).collect()
    }

    /// Runs a program with `-o` and a name after its arguments, and reads that file.
    pub fn produce(&self, program: &Path, arguments: &[OsString], task: &str) -> Result<Output> {
        let output = self.folder.join(OUTPUT);
        _ = fs::remove_file(&output);
        let temps = SavedTemps::watch(self.job, &self.folder);
        let (status, mut log) =
            self.run(program, &[arguments, &args!["-o", self.path(OUTPUT)]].concat())?;
        log.extend(temps.map(|temps| temps.deliver(&[OUTPUT, LOG])));
        let program = program.to_owned();
        let task = task.to_owned();
        // Both clang and lld leave no output when they fail, so a lost status loses little.
        if status.is_none_or(|status| status.success())
            && let Ok(bytes) = fs::read(output)
        {
            return Ok(Output { bytes, log, cached: false });
        }
        // clang's driver catches a crash of its front end, and exits as it does for an error.
        let reports_crash = log.lines().any(|line| line.starts_with("PLEASE submit a bug report"));
        let reports_error = log.contains("error: ");
        Err(match status {
            Some(status) if status.success() => Error::NoOutput { program, task, log },
            Some(status) if reports_crash || status.code() != Some(1) && !reports_error => {
                Error::Crashed { program, how: status.to_string(), task, log }
            }
            Some(_) => Error::Failed { task, log },
            None if reports_crash || log.is_empty() => {
                Error::Crashed { program, how: "the host took its exit status".into(), task, log }
            }
            None if reports_error => Error::Failed { task, log },
            None => Error::NoOutput { program, task, log },
        })
    }

    /// Runs a program, and gives its status and what it printed.
    pub fn run(
        &self,
        program: &Path,
        arguments: &[OsString],
    ) -> Result<(Option<std::process::ExitStatus>, String)> {
        self.job.note(format_args!("{program:?} {}", Quoted(arguments)));
        // Nothing else is passed on: not LD_PRELOAD, nor CPATH and its like, which the cache can't see.
        let mut environment = vec![
            ("TMPDIR", self.folder.clone().into()),
            ("LLVM_DISABLE_SYMBOLIZATION", "1".into()),
            // A heap in huge pages saves clang half of its page faults.
            ("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=33554432".into()),
        ];
        environment.extend(self.runs_inside.then(|| ("PWD", STABLE_FOLDER.into())));
        for name in ["PATH", "LD_LIBRARY_PATH"] {
            environment.extend(self.environment.get(name).map(|value| (name, value.into())));
        }
        let log = &self.folder.join(LOG);
        let folder = self.runs_inside.then_some(self.folder.as_path());
        let interrupt = self.job.interrupt;
        let child = Child { program, arguments, environment: &environment, folder, log, interrupt };
        let status = self.environment.run(&child);
        if child.is_interrupted() {
            return Err(Error::Interrupted);
        }
        let status = status.map_err(|cause| Error::Start { program: program.into(), cause })?;
        let log = fs::read(log).map_err(|cause| self.unusable(cause))?;
        let log = String::from_utf8_lossy(&log).into_owned();
        let present = |(ours, _): &(String, &str)| log.contains(ours.as_str());
        let aliases: Vec<_> = self.aliases().rev().filter(present).collect();
        Ok((status, aliases.iter().fold(log, |log, (ours, theirs)| log.replace(ours, theirs))))
    }

    fn write_at(&self, name: &Path, bytes: &[u8]) -> io::Result<PathBuf> {
        if let Some(parent) = name.parent().filter(|parent| !parent.as_os_str().is_empty()) {
            fs::create_dir_all(self.folder.join(parent))?;
        }
        fs::write(self.folder.join(name), bytes)?;
        Ok(self.path(name))
    }

    fn unusable(&self, cause: io::Error) -> Error {
        Error::Scratch { folder: self.folder.clone(), cause }
    }
}

/// How far the names of a job's includes lead up, within the limit.
fn include_depth(job: &Job) -> usize {
    job.includes.iter().map(|include| climb(include.name).0).max().unwrap_or(0).min(MAX_PARENTS)
}

/// How many folders a name leads up, and where it goes from there. A root counts for nothing.
fn climb(name: &Path) -> (usize, PathBuf) {
    let mut parents = 0;
    let mut rest = PathBuf::new();
    for component in name.components() {
        match component {
            Component::Normal(part) => rest.push(part),
            Component::ParentDir => parents += usize::from(!rest.pop()),
            _ => {}
        }
    }
    (parents, rest)
}

struct Quoted<'a>(&'a [OsString]);

impl std::fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let words: Vec<String> = self.0.iter().map(|word| format!("{word:?}")).collect();
        f.write_str(&words.join(" "))
    }
}
