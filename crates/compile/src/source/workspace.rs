//! The folder in which one source is compiled, and what clang says that it read there.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::cache::{Dependencies, read_regular};
use crate::make_rule::{RULE, prerequisites};
use crate::options::Flag;
use crate::scratch::{STABLE_FOLDER, Scratch};

/// The source for a run that is only about the forced includes.
pub(super) const NO_SOURCE: &str = "/dev/null";
/// The file in which clang lists each header that it enters, as often as it does so.
const ENTERED: &str = "gpuobj-entered";
/// The file of macros with which we ask the preprocessor a question.
const PROBE: &str = "gpuobj-probe.h";
/// The folders that clang searches by itself, and in which a package may put a new header.
const SYSTEM_HEADERS: [&str; 2] = ["/usr/local/include", "/usr/include"];

/// A scratch folder that holds the job's includes.
pub(super) struct Workspace<'a> {
    pub scratch: Scratch<'a>,
    /// The caller's options, and ours that lead to the includes.
    pub flags: Vec<Flag>,
    /// When the folder was ready. A file that changed later may not be what clang read.
    started: SystemTime,
}

impl<'a> Workspace<'a> {
    pub fn new(scratch: Scratch<'a>, flags: Vec<Flag>) -> Self {
        Self { scratch, flags, started: SystemTime::now() }
    }

    /// Empties the lists of files, and gives the arguments that have clang fill them.
    pub fn start_lists(&self) -> Vec<OsString> {
        let [rule, entered] = [RULE, ENTERED].map(|name| self.scratch.path(name));
        for list in [&rule, &entered] {
            _ = fs::remove_file(self.scratch.base().join(list));
        }
        // The driver drops `-MD` on HIP's device side.
        let mut words = args!["-dependency-file", rule, "-MT", "output", "-sys-header-deps"];
        words.extend(args!["-header-include-file", entered]);
        words.into_iter().flat_map(|word| ["-Xclang".into(), word]).collect()
    }

    /// The arguments that put these directives before the source. No list of files shows them.
    pub fn probe_arguments(&self, directives: &str) -> Option<Vec<OsString>> {
        let path = self.scratch.path(PROBE);
        fs::write(self.scratch.base().join(&path), directives).ok()?;
        Some(args!["-imacros", path])
    }

    /// Every file that the last run of clang read, if it said so.
    pub fn files_read(&self) -> Option<Vec<PathBuf>> {
        Some(
            prerequisites(&self.list(RULE)?)?.iter().filter_map(|path| listed_file(path)).collect(),
        )
    }

    /// The headers that it preprocessed, in order. Those that a guard kept out are not among them,
    /// nor are those that only went into a precompiled header.
    pub fn files_entered(&self) -> Option<Vec<PathBuf>> {
        Some(self.list(ENTERED)?.lines().filter_map(listed_file).collect())
    }

    fn list(&self, name: &str) -> Option<String> {
        Some(String::from_utf8_lossy(&self.read(&self.scratch.path(name))?).into_owned())
    }

    /// The contents of a regular file, by the path that clang knows it by.
    pub fn read(&self, file: &Path) -> Option<Vec<u8>> {
        read_regular(&self.scratch.base().join(file))
    }

    /// What a run of clang that read these files rests on, if its result can be stored.
    pub fn dependencies(&self, files: &[PathBuf]) -> Option<Dependencies> {
        let search = self.flags.iter().filter_map(Flag::search_folder);
        let search: Vec<&Path> = search.chain(SYSTEM_HEADERS.map(Path::new)).collect();
        let forced = self.flags.iter().filter_map(Flag::forced_include);
        let sought = forced.flat_map(|name| self.places_of(name)).collect();
        Dependencies::collect(files, self.scratch.base(), &search, sought, self.started)
            .filter(|found| !found.files().any(|file| self.scratch.is_left_by(file)))
    }

    /// Where clang looks for a forced include.
    pub fn places_of(&self, name: &Path) -> impl Iterator<Item = PathBuf> {
        let folders = self.flags.iter().filter_map(Flag::search_folder);
        [Path::new("")].into_iter().chain(folders).map(move |folder| folder.join(name))
    }
}

/// A path from one of clang's lists, unless it is no input of the caller's.
fn listed_file(path: &str) -> Option<PathBuf> {
    let path = Path::new(path);
    let is_ours = path == Path::new(NO_SOURCE) || path.ends_with(PROBE);
    (!is_ours).then(|| path.strip_prefix(STABLE_FOLDER).unwrap_or(path).to_owned())
}
