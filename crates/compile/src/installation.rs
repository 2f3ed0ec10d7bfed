//! Where this code was loaded from. The install tree carries device libraries, and ROCm's Python
//! packages put LLVM beside their libraries.

use std::path::{Path, PathBuf};

/// The folder of the shared library or program that this crate is a part of, and the one above it.
pub(crate) struct Installation {
    folder: Option<PathBuf>,
    root: Option<PathBuf>,
}

impl Installation {
    pub fn find() -> Self {
        let file = own_file().unwrap_or_default();
        let above = |levels| file.ancestors().nth(levels).filter(|&at| is_private(at));
        Self { folder: above(1).map(PathBuf::from), root: above(2).map(PathBuf::from) }
    }

    /// The folders in which `cargo xtask dist` puts `amdgcn/bitcode`, from a library and from `bin`.
    pub fn carried(&self) -> impl Iterator<Item = PathBuf> {
        let from_library = self.folder.iter().map(|folder| folder.join("gpuobj"));
        from_library.chain(self.root.iter().map(|root| root.join("lib/gpuobj")))
    }

    /// The prefixes in which comgr seeks LLVM: `../llvm`, `llvm` and `..`.
    pub fn prefixes(&self) -> impl Iterator<Item = PathBuf> {
        let llvm = self.root.iter().chain(&self.folder).map(|folder| folder.join("llvm"));
        llvm.chain(self.root.clone())
    }
}

/// The loader's own name for a library may be relative to a folder that the host has since left. The
/// kernel's is absolute, and leads through no link.
#[cfg(target_os = "linux")]
pub(crate) fn own_file() -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;

    let here = (own_file as fn() -> _) as usize;
    let holds_us = |mapping: &&[u8]| {
        let range = mapping.split(|&c| c == b' ').next().unwrap_or_default();
        let address = |hex| usize::from_str_radix(hex, 16).unwrap_or(0);
        let bounds = str::from_utf8(range).unwrap_or_default().split_once('-');
        bounds.is_some_and(|(start, end)| (address(start)..address(end)).contains(&here))
    };
    let mappings = std::fs::read("/proc/self/maps").ok()?;
    let mapping = mappings.split(|&c| c == b'\n').find(holds_us)?;
    Some(std::ffi::OsStr::from_bytes(&mapping[memchr::memchr(b'/', mapping)?..]).into())
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn own_file() -> Option<PathBuf> {
    std::env::current_exe().ok()
}

/// In a folder such as `/tmp`, anyone could leave a clang for us to run.
fn is_private(folder: &Path) -> bool {
    folder.metadata().is_ok_and(|folder| {
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&folder) & 0o002 != 0 {
            return false;
        }
        folder.is_dir()
    })
}
