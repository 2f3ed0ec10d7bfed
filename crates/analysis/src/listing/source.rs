//! Finding and reading the source files that DWARF names.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A file's lines, or `None` if it can't be read.
type Lines = Option<Arc<[String]>>;

/// The source files of listings, each read once.
#[derive(Debug, Default)]
pub struct Sources {
    folders: Vec<(PathBuf, PathBuf)>,
    /// By the path that DWARF gives.
    files: Mutex<BTreeMap<String, Lines>>,
}

/// The code may have been compiled on Windows.
fn portable(path: &str) -> PathBuf {
    let path = PathBuf::from(path.replace('\\', "/"));
    path.strip_prefix(".").map_or_else(|_| path.clone(), Path::to_owned)
}

/// Of frames that are innermost first, that of the function which holds the code. Clang makes an
/// OpenCL kernel a stub with the body inlined into it, and the body's frame is then the one.
pub fn own_frame<F>(frames: &[F], name: impl Fn(&F) -> Option<&str>) -> Option<&F> {
    let is_body = |frame| name(frame).is_some_and(|name| name.starts_with("__clang_ocl_kern_imp_"));
    match frames {
        [.., body, _stub] if is_body(body) => Some(body),
        _ => frames.last(),
    }
}

impl Sources {
    /// Looks for files where the compiler saw them.
    pub fn new() -> Self {
        Self::default()
    }

    /// Looks for the files that were compiled under `from` under `to` first. Folders are tried in
    /// the order that they were added in.
    pub fn remap(&mut self, from: &str, to: impl Into<PathBuf>) {
        self.folders.push((portable(from), to.into()));
    }

    /// The files that listings wanted and could not read, as the compiler saw them.
    pub fn missing(&self) -> Vec<String> {
        let files = self.files();
        files.iter().filter(|(_, lines)| lines.is_none()).map(|(path, _)| path.clone()).collect()
    }

    fn files(&self) -> MutexGuard<'_, BTreeMap<String, Lines>> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The text of a line, counted from 1, without the space around it.
    pub fn line(&self, path: &str, line: u32) -> Option<String> {
        Some(self.lines(path)?.get(line.checked_sub(1)? as usize)?.trim().replace('\t', " "))
    }

    /// All of a file's lines as they are written, if it can be read.
    pub fn lines(&self, path: &str) -> Option<Arc<[String]>> {
        let mut files = self.files();
        match files.get(path) {
            Some(lines) => lines.clone(),
            None => files.entry(path.to_owned()).or_insert(self.read(&portable(path))).clone(),
        }
    }

    fn read(&self, path: &Path) -> Lines {
        let remapped = self.folders.iter().filter_map(|(from, to)| {
            let rest = path.strip_prefix(from).ok().filter(|rest| rest.is_relative())?;
            Some(to.join(rest))
        });
        // The path comes from the input, and a pipe, a device or a file in /proc may have no end.
        let has_end = |path: &PathBuf| path.metadata().is_ok_and(|m| m.is_file() && m.len() > 0);
        let bytes =
            remapped.chain([path.to_owned()]).filter(has_end).find_map(|p| fs::read(p).ok())?;
        let text = String::from_utf8_lossy(&bytes);
        // A compiler ends a line at a lone CR too.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let lines = text.split_terminator(['\n', '\r']);
        Some(lines.map(str::to_owned).collect())
    }
}
