//! Telling whether two names lead to one file.

use std::path::Path;

/// What all the names of a regular file share. Pipes and devices have none, since reading and
/// writing the same one destroys nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg(unix)]
pub struct FileId {
    device: u64,
    inode: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg(not(unix))]
pub struct FileId(std::path::PathBuf);

impl FileId {
    #[cfg(unix)]
    pub fn of(path: &Path) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
        Some(Self { device: metadata.dev(), inode: metadata.ino() })
    }

    #[cfg(not(unix))]
    pub fn of(path: &Path) -> Option<Self> {
        path.canonicalize().ok().filter(|path| path.is_file()).map(Self)
    }

    /// The file that standard output is redirected to.
    pub fn of_stdout() -> Option<Self> {
        Self::of("/dev/stdout".as_ref())
    }
}
