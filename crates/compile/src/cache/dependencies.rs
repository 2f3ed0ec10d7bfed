//! The files on disk that a result rests on: those that clang read, and those that it looked for.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use memchr::memmem;

use super::{put_field, take_field};
use crate::scratch::STABLE_FOLDER;

/// Whether text gives another result each time, or reads a file that clang doesn't report.
pub(crate) fn is_volatile(text: &[u8]) -> bool {
    let has = |word: &str| memmem::find(text, word.as_bytes()).is_some();
    ["__TIME__", "__DATE__", "__TIMESTAMP__", ".incbin", ".INCBIN", ".include", ".INCLUDE"]
        .into_iter()
        .any(has)
}

/// Each path, with the hash of its contents, or none if no file may be there.
#[derive(Default)]
pub(crate) struct Dependencies(BTreeMap<PathBuf, Option<blake3::Hash>>);

impl Dependencies {
    /// Reads the files in a make rule from clang. It gives nothing if the result should not be
    /// stored, as when a file changed after clang started. Relative paths start at `base`.
    /// `sought` has the places that clang looked in for reasons other than `#include`.
    pub fn collect(
        rule: &str,
        base: &Path,
        search: &[&Path],
        mut sought: BTreeSet<PathBuf>,
        started: SystemTime,
    ) -> Option<Self> {
        let mut this = Self::default();
        let mut folders = BTreeSet::from_iter(search.iter().map(PathBuf::from));
        for path in prerequisites(rule).into_iter().filter(|path| path != "/dev/null") {
            let path = path.strip_prefix(STABLE_FOLDER).unwrap_or(&path);
            let text = read(&base.join(path))?;
            let modified = fs::metadata(base.join(path)).ok()?.modified().ok()?;
            if is_volatile(&text) || (started..=SystemTime::now()).contains(&modified) {
                return None;
            }
            for (name, is_quoted) in included_names(&text) {
                let beside = path.parent().filter(|_| is_quoted);
                sought.extend(search.iter().copied().chain(beside).map(|folder| folder.join(name)));
            }
            folders.extend(path.parent().filter(|_| includes_by_macro(&text)).map(PathBuf::from));
            this.0.insert(path.into(), Some(blake3::hash(&text)));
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
        let hash = |path| read(&base.join(path)).map(|text| blake3::hash(&text));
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
fn read(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| fs::read(path).ok())?
}

/// The paths after the colon of a make rule.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let list = rule.split_once(':').map_or("", |(_, list)| list);
    // No path holds a zero byte, so it can stand for an escaped space.
    let list =
        list.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    list.split_ascii_whitespace().map(|path| path.replace('\0', " ").into()).collect()
}

/// Whether text has a line such as `#include CONFIG_HEADER`.
fn includes_by_macro(text: &[u8]) -> bool {
    memmem::find_iter(text, "include").any(|at| {
        let rest = &text[at + "include".len()..];
        let name = rest.strip_prefix(b"_next").unwrap_or(rest).trim_ascii_start();
        text[..at].trim_ascii_end().ends_with(b"#") && !matches!(name, [b'"' | b'<', ..])
    })
}

/// The names after `#include`, `__has_include` and their `_next` forms, and whether each is in
/// quotes. Finding one in a comment does no harm.
fn included_names(text: &[u8]) -> impl Iterator<Item = (&str, bool)> {
    const LONGEST: usize = 512;
    memmem::find_iter(text, "include").filter_map(|at| {
        let rest = &text[at + "include".len()..];
        let rest = &rest[..rest.len().min(LONGEST)];
        let rest = rest.strip_prefix(b"_next").unwrap_or(rest).trim_ascii_start();
        let (&open, rest) =
            rest.strip_prefix(b"(").unwrap_or(rest).trim_ascii_start().split_first()?;
        let close = [(b'"', b'"'), (b'<', b'>')].iter().find(|pair| pair.0 == open)?.1;
        Some((str::from_utf8(&rest[..memchr::memchr(close, rest)?]).ok()?, open == b'"'))
    })
}
