//! The files on disk that a result rests on: those that clang read, and those that it looked for.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::fields::{put_field, take_field};
use crate::text::{HeaderName, around, spliced, starts_word};
use crate::unreported::has_trigraph;

/// The directives that name a file. With `__has_` before them, they ask whether it is there.
const DIRECTIVES: [&str; 3] = ["include", "import", "embed"];
/// What a directive's name follows: any spelling of `#`, or a comment that may follow one.
const INTRODUCERS: [&[u8]; 3] = [b"#", b"%:", b"*/"];

/// A place where text makes the preprocessor look for a file.
enum Lookup<'a> {
    Read(HeaderName<'a>),
    /// A question whether the file is there. One with no name after it is left to the closer look.
    Test(HeaderName<'a>),
    /// A macro gives the name of a file to read.
    Computed,
}

/// Each path, with the hash of its contents, or none if no file may be there.
#[derive(Default)]
pub(crate) struct Dependencies(BTreeMap<PathBuf, Option<blake3::Hash>>);

impl Dependencies {
    /// Reads the files that clang has read. It gives nothing if the result should not be
    /// stored, as when a file changed after clang started. Relative paths start at `base`.
    /// `sought` has the places that clang looked in for reasons other than `#include`.
    pub fn collect(
        files: &[PathBuf],
        base: &Path,
        search: &[&Path],
        mut sought: BTreeSet<PathBuf>,
        started: SystemTime,
    ) -> Option<Self> {
        let mut this = Self::default();
        let mut folders = BTreeSet::from_iter(search.iter().map(PathBuf::from));
        let mut tested = BTreeSet::new();
        for path in files {
            let text = read_regular(&base.join(path))?;
            let changed = last_change(&fs::metadata(base.join(path)).ok()?)?;
            if has_trigraph(&text) || (started..=SystemTime::now()).contains(&changed) {
                return None;
            }
            let in_search = |name| search.iter().map(move |folder| folder.join(name));
            let spliced = spliced(&text);
            for lookup in lookups(&spliced) {
                match lookup {
                    Lookup::Read(HeaderName::Quoted(name)) => {
                        sought.extend(in_search(name).chain([path.with_file_name(name)]));
                    }
                    Lookup::Test(HeaderName::Quoted(name)) => {
                        sought.extend(in_search(name).chain([name.into()]));
                        tested.insert(name.to_owned());
                    }
                    Lookup::Read(HeaderName::Angled(name))
                    | Lookup::Test(HeaderName::Angled(name)) => sought.extend(in_search(name)),
                    Lookup::Computed => folders.extend(path.parent().map(PathBuf::from)),
                }
            }
            this.0.insert(path.into(), Some(blake3::hash(&text)));
        }
        // A test in a macro's body looks beside whichever file uses the macro.
        for name in &tested {
            sought.extend(files.iter().map(|file| file.with_file_name(name)));
        }
        // Where a macro gave the name, only the path that was found tells it.
        for name in this.files().flat_map(|file| search.iter().flat_map(|at| file.strip_prefix(at)))
        {
            sought.extend(folders.iter().map(|folder| folder.join(name)));
        }
        // A file that appears in one of these places may hide the one that was read.
        let absent = sought.into_iter().filter(|path| !base.join(path).is_file());
        this.0.extend(absent.map(|path| (path, None)));
        // An entry holds paths as text.
        this.0.keys().all(|path| path.to_str().is_some()).then_some(this)
    }

    pub fn hold(&self, base: &Path) -> bool {
        let hash = |path| read_regular(&base.join(path)).map(|text| blake3::hash(&text));
        self.0.iter().all(|(path, expected)| hash(path) == *expected)
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Drops the files of a scratch folder, for an entry whose key covers them.
    pub fn forget(&mut self, in_scratch: impl Fn(&Path) -> bool) {
        self.0.retain(|path, _| !in_scratch(path));
    }

    /// The files that were read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(|(_, hash)| hash.is_some()).map(|(path, _)| path.as_path())
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for (path, hash) in &self.0 {
            put_field(&mut out, path.to_string_lossy().as_bytes());
            put_field(&mut out, hash.as_ref().map_or(&[], |hash| hash.as_bytes()));
        }
        out
    }

    pub(super) fn decode(mut rest: &[u8]) -> Option<Self> {
        let mut this = Self::default();
        while !rest.is_empty() {
            let path = str::from_utf8(take_field(&mut rest)?).ok()?;
            this.0.insert(path.into(), blake3::Hash::from_slice(take_field(&mut rest)?).ok());
        }
        Some(this)
    }
}

/// Only a regular file reads the same twice.
pub(crate) fn read_regular(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| fs::read(path).ok())?
}

/// A file that is moved into place keeps the time of its contents, but not that of its inode.
#[cfg(unix)]
fn last_change(file: &fs::Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let since = std::time::Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec() as u32);
    SystemTime::UNIX_EPOCH.checked_add(since)
}

#[cfg(not(unix))]
fn last_change(file: &fs::Metadata) -> Option<SystemTime> {
    file.modified().ok()
}

/// Finding one in a comment does no harm.
fn lookups(text: &[u8]) -> impl Iterator<Item = Lookup<'_>> {
    DIRECTIVES.iter().flat_map(|name| around(text, name)).filter_map(|(before, after)| {
        let after = after.strip_prefix(b"_next").unwrap_or(after);
        if starts_word(after) {
            return None;
        }
        if before.ends_with(b"__has_") {
            return HeaderName::operand(after).map(Lookup::Test);
        }
        let lookup = || HeaderName::starting(after).map_or(Lookup::Computed, Lookup::Read);
        opens_directive(before).then(lookup)
    })
}

fn opens_directive(text: &[u8]) -> bool {
    INTRODUCERS.iter().any(|introducer| text.trim_ascii_end().ends_with(introducer))
}
