//! Putting files into the install tree.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// An install tree. The paths that its methods take are relative to its root.
pub struct Tree(PathBuf);

impl Tree {
    pub fn new(root: PathBuf) -> Self {
        Self(root)
    }

    /// Creates a folder, and returns its full path.
    pub fn folder(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = self.0.join(path);
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }

    /// The full path of a file to be, whose folder then exists.
    pub fn file(&self, path: &str) -> Result<PathBuf> {
        self.folder(Path::new(path).parent().unwrap_or(&self.0))?;
        Ok(self.0.join(path))
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        fs::write(self.file(path)?, contents).with_context(|| format!("cannot write {path}"))
    }

    pub fn copy(&self, source: &Path, path: &str) -> Result<()> {
        let copied = fs::copy(source, self.file(path)?);
        copied.map(drop).with_context(|| format!("cannot copy {}", source.display()))
    }

    /// Copies all that is in a folder.
    pub fn copy_all(&self, source: &Path, folder: &str) -> Result<()> {
        let entries = fs::read_dir(source);
        for entry in entries.with_context(|| format!("cannot read {}", source.display()))? {
            let entry = entry?;
            let copy = if entry.path().is_dir() { Self::copy_all } else { Self::copy };
            copy(self, &entry.path(), &format!("{folder}/{}", entry.file_name().display()))?;
        }
        Ok(())
    }

    /// Makes `path` a symbolic link to `target`, which is relative to the link's folder.
    pub fn link(&self, path: &str, target: &str) -> Result<()> {
        Ok(std::os::unix::fs::symlink(target, self.file(path)?)?)
    }
}
