//! Finding the files in a folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::{Error, ErrorKind, Reporter, Result};

/// The files under a folder, by name. A link counts if it leads to a file that would otherwise be
/// missed, so a library with three names is listed once. Links to folders are not followed.
pub fn files(folder: &Path, reporter: &Reporter) -> Result<Vec<PathBuf>> {
    let root = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let mut outside = HashSet::new();
    let mut is_new = |link: &Path| {
        let file = link.canonicalize();
        file.is_ok_and(|file| file.is_file() && !file.starts_with(&root) && outside.insert(file))
    };
    let mut files = Vec::new();
    for found in WalkDir::new(folder).sort_by_file_name() {
        let found = found.map_err(|error| Error::new(ErrorKind::Io, error));
        let Some(found) = reporter.tolerate(found)? else { continue };
        if found.file_type().is_file() || found.path_is_symlink() && is_new(found.path()) {
            files.push(found.into_path());
        }
    }
    Ok(files)
}
