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

/// A regular file's canonical path.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg(not(unix))]
pub struct FileId(std::path::PathBuf);

impl FileId {
    #[cfg(unix)]
    pub(crate) fn of(path: &Path) -> Option<Self> {
        Self::with(path.metadata().ok()?)
    }

    #[cfg(unix)]
    fn with(metadata: std::fs::Metadata) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        metadata.is_file().then(|| Self { device: metadata.dev(), inode: metadata.ino() })
    }

    #[cfg(not(unix))]
    pub(crate) fn of(path: &Path) -> Option<Self> {
        path.canonicalize().ok().filter(|path| path.is_file()).map(Self)
    }

    /// The file that standard output is redirected to.
    #[cfg(unix)]
    pub fn of_stdout() -> Option<Self> {
        use std::os::fd::AsFd;
        let stdout = std::fs::File::from(std::io::stdout().as_fd().try_clone_to_owned().ok()?);
        Self::with(stdout.metadata().ok()?)
    }

    /// Only on Unix is it known.
    #[cfg(not(unix))]
    pub fn of_stdout() -> Option<Self> {
        None
    }
}
