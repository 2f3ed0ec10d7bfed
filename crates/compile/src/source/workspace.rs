//! The folder in which one source is compiled, and what clang says that it read there.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::cache::Dependencies;
use crate::options::Flag;
use crate::scratch::Scratch;

/// The file in which clang lists what it read, as a rule for `make`.
const RULE: &str = "gpuobj-rule";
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

    pub fn dependency_arguments(&self) -> Vec<OsString> {
        // The driver drops `-MD` on HIP's device side.
        let rule = self.scratch.path(RULE);
        let words = args!["-dependency-file", rule, "-MT", "output", "-sys-header-deps"];
        words.into_iter().flat_map(|word| ["-Xclang".into(), word]).collect()
    }

    /// The rule from the last run of clang. It is empty if there is none that can be read.
    pub fn rule(&self) -> String {
        fs::read_to_string(self.scratch.base().join(self.scratch.path(RULE))).unwrap_or_default()
    }

    /// What the last run of clang read, if its result can be stored.
    pub fn dependencies(&self) -> Option<Dependencies> {
        let rule = Some(self.rule()).filter(|rule| !rule.is_empty())?;
        let search = self.flags.iter().filter_map(Flag::search_folder);
        let search: Vec<&Path> = search.chain(SYSTEM_HEADERS.map(Path::new)).collect();
        let forced = self.flags.iter().filter_map(Flag::forced_include);
        let sought = forced.flat_map(|name| self.places_of(name)).collect();
        Dependencies::collect(&rule, self.scratch.base(), &search, sought, self.started)
            .filter(|found| !found.files().any(|file| self.scratch.is_left_by(file)))
    }

    /// Where clang looks for a forced include.
    pub fn places_of(&self, name: &Path) -> impl Iterator<Item = PathBuf> {
        let folders = self.flags.iter().filter_map(Flag::search_folder);
        [Path::new("")].into_iter().chain(folders).map(move |folder| folder.join(name))
    }
}
