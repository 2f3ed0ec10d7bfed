//! clang's `-save-temps`. clang runs in a private folder, but the caller looks in its own.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use crate::job::Job;

/// What a folder held before clang ran in it.
pub(crate) struct SavedTemps<'a> {
    folder: &'a Path,
    before: HashSet<OsString>,
}

impl<'a> SavedTemps<'a> {
    /// Starts to watch a folder, if the job asks for intermediate files in the working directory.
    pub fn watch(job: &Job, folder: &'a Path) -> Option<Self> {
        let mut places = job.options.iter().filter_map(|option| {
            option.strip_prefix("-save-temps").or(option.strip_prefix("--save-temps"))
        });
        let is_asked = matches!(places.next_back()?, "" | "=cwd");
        is_asked.then(|| Self { folder, before: files_in(folder).collect() })
    }

    /// Copies the new files to the working directory, except for those that are `ours`. It gives a
    /// warning for each that can't be copied.
    pub fn deliver(self, ours: &[&str]) -> String {
        let is_temporary =
            |name: &OsString| !self.before.contains(name) && ours.iter().all(|own| name != own);
        let copy = |name: OsString| {
            let error = fs::copy(self.folder.join(&name), &name).err()?;
            Some(format!("warning: cannot save {}: {error}\n", name.display()))
        };
        files_in(self.folder).filter(is_temporary).filter_map(copy).collect()
    }
}

fn files_in(folder: &Path) -> impl Iterator<Item = OsString> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.path().is_file()).map(|entry| entry.file_name())
}
