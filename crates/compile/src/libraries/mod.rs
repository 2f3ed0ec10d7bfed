//! AMD's device libraries: finding them, and fitting them to a clang that they didn't come with.

mod controls;
mod linking;
mod search;

use std::fs;
use std::path::{Path, PathBuf};

pub use controls::LibraryOptions;
use gpuobj_target::Processor;
pub(crate) use linking::{Linking, declared_in_ir};

use crate::cache::Key;
use crate::error::{Error, Result};
use crate::job::Language;

/// A folder of device libraries.
#[derive(Clone, Debug)]
pub struct DeviceLibraries {
    folder: PathBuf,
    llvm_version: Option<u32>,
}

impl DeviceLibraries {
    /// The folder that holds `ocml.bc`.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The major version of the LLVM that built them.
    pub fn llvm_version(&self) -> Option<u32> {
        self.llvm_version
    }

    /// Whether clang's driver can link them itself: its own LLVM built them, for this processor too.
    pub(crate) fn match_clang(&self, clang_version: u32, processor: Processor) -> bool {
        self.llvm_version == Some(clang_version)
            && self.has_isa(processor.name().trim_start_matches("gfx"))
    }

    fn has_isa(&self, number: &str) -> bool {
        self.path(&format!("oclc_isa_version_{number}")).is_file()
    }

    /// The version to ask clang for, if they predate its default. So will the runtime beside them.
    pub(crate) fn code_object_version(
        &self,
        clang_version: u32,
        processor: Processor,
    ) -> Option<u8> {
        let predate_v6 = !self.folder.join("oclc_abi_version_600.bc").is_file();
        let needs_v6 = processor.is_generic();
        match (needs_v6, predate_v6 && default_code_object_version(clang_version) > 5) {
            (true, _) => Some(6),
            (_, true) => Some(5),
            _ => None,
        }
    }

    pub(crate) fn identify(&self, key: &mut Key) {
        key.stamp(&self.folder);
        for name in ["opencl", "hip", "ocml", "ockl"] {
            key.stamp(&self.path(name));
        }
    }

    /// The name and contents of each that a language needs, callers before what they call.
    fn read(&self, language: Language) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let first = if language == Language::Hip { "hip" } else { "opencl" };
        // hip.bc has been all but empty for years, and newer sets leave it out.
        let names = [first, "ocml", "ockl"].into_iter();
        (names.filter(|&name| name != "hip" || self.path(name).exists()))
            .map(|name| Ok((name, fs::read(self.path(name)).map_err(|e| self.damaged(name, e))?)))
            .collect()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.bc"))
    }

    fn damaged(&self, name: &str, cause: impl ToString) -> Error {
        Error::bad_input(self.path(name).display(), cause)
    }
}

fn default_code_object_version(clang_version: u32) -> u8 {
    match clang_version {
        ..=17 => 4,
        18..=20 => 5,
        _ => 6,
    }
}
