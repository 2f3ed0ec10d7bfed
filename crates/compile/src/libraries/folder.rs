//! One folder of device libraries: what it defines, and what it is to blame for.

use std::fs;
use std::path::{Path, PathBuf};

use gpuobj_target::Processor;

use super::faults::{Fault, Release};
use super::symbols;
use crate::bitcode::Module;
use crate::cache::Key;
use crate::error::{Error, Result};
use crate::job::Language;

/// How the names start that only the libraries define.
const PREFIXES: [&str; 2] = ["__ocml_", "__ockl_"];
/// The version that built the libraries in the install tree.
const LLVM_OF_CARRIED: u32 = 19;
const IS_MISSING: &str = "is missing from";

/// A folder of device libraries.
#[derive(Clone, Debug)]
pub struct DeviceLibraries {
    pub(super) folder: PathBuf,
    pub(super) llvm_version: Option<u32>,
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

    /// Whether clang's driver can link them itself: its own LLVM built them, for this processor too,
    /// and nothing in them has to be kept from it.
    pub(crate) fn suit_driver(&self, clang_version: u32, processor: Processor) -> bool {
        self.llvm_version == Some(clang_version)
            && self.has_isa(processor.name().trim_start_matches("gfx"))
            && self.faults(processor).next().is_none()
    }

    /// Fails if the libraries were linked, and yet the output waits for one of their functions.
    pub(crate) fn refuse_unresolved(
        &self,
        output: &[u8],
        processor: Processor,
        task: &str,
    ) -> Result<()> {
        let undefined = symbols::undefined_in(output)?.into_iter();
        let mut undefined: Vec<&str> = undefined.flat_map(str::from_utf8).collect();
        undefined.sort();
        let faulty =
            undefined.iter().find_map(|name| Some((name, self.fault_of(name, processor)?)));
        // IR may call a missing function from code that is dropped later.
        let missing =
            undefined.iter().find(|name| is_library_name(name) && !symbols::is_ir(output));
        match faulty.or(missing.map(|name| (name, IS_MISSING))) {
            Some((function, cause)) => Err(self.too_old(task, function, cause)),
            None => Ok(()),
        }
    }

    /// The error that tells why the linker found no such function, if the libraries are to blame.
    pub(crate) fn blame(
        &self,
        function: &str,
        processor: Option<Processor>,
        task: &str,
    ) -> Option<Error> {
        let is_theirs = is_library_name(function) || function.starts_with("__amd_");
        let is_missing = is_theirs && !self.lacking([function].into_iter()).ok()?.is_empty();
        let fault = processor.and_then(|processor| self.fault_of(function, processor));
        Some(self.too_old(task, function, fault.or(is_missing.then_some(IS_MISSING))?))
    }

    /// Their folder, if they are older than those that gpuobj carries and define one of these.
    pub(crate) fn old_origin_of<'a>(
        &self,
        functions: impl ExactSizeIterator<Item = &'a str>,
    ) -> Option<PathBuf> {
        let count = functions.len();
        let is_old = self.llvm_version < Some(LLVM_OF_CARRIED);
        (is_old && self.lacking(functions).ok()?.len() < count).then(|| self.folder.clone())
    }

    /// Those of these functions that they don't define.
    pub(crate) fn lacking<'a>(&self, names: impl Iterator<Item = &'a str>) -> Result<Vec<&'a str>> {
        let mut lacking: Vec<&str> = names.collect();
        for (library, bytes) in self.read(Language::OpenCl20)? {
            let module = Module::parse(&bytes).map_err(|cause| self.damaged(library, cause))?;
            lacking.retain(|name| module.defined().all(|symbol| symbol != name.as_bytes()));
        }
        Ok(lacking)
    }

    pub(super) fn faults(&self, processor: Processor) -> impl Iterator<Item = &'static Fault> {
        Release { llvm_version: self.llvm_version, knows_gfx11: self.has_isa("1100") }
            .faults(processor)
    }

    fn fault_of(&self, function: &str, processor: Processor) -> Option<&'static str> {
        let fault = self.faults(processor).find(|fault| fault.functions.contains(&function))?;
        Some(fault.cause)
    }

    fn too_old(&self, task: &str, function: &str, cause: &'static str) -> Error {
        let folder = self.folder.clone();
        Error::OldDeviceLibraries { task: task.into(), function: function.into(), cause, folder }
    }

    fn has_isa(&self, number: &str) -> bool {
        self.path(&format!("oclc_isa_version_{number}")).is_file()
    }

    /// The version to ask clang for, if not its default. The runtimes that go with libraries from
    /// before V6 was LLVM's default may not load it.
    pub(crate) fn code_object_version(
        &self,
        clang_version: u32,
        processor: Processor,
    ) -> Option<u8> {
        let defaults_to_v6 = |llvm_version| default_code_object_version(llvm_version) >= 6;
        if processor.is_generic() {
            return Some(6);
        }
        (defaults_to_v6(clang_version) && !self.llvm_version.is_some_and(defaults_to_v6))
            .then_some(5)
    }

    pub(crate) fn identify(&self, key: &mut Key) {
        key.stamp(&self.folder);
        for name in ["opencl", "hip", "ocml", "ockl"] {
            key.stamp(&self.path(name));
        }
    }

    /// The name and contents of each that a language needs, callers before what they call.
    pub(super) fn read(&self, language: Language) -> Result<Vec<(&'static str, Vec<u8>)>> {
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

    pub(super) fn damaged(&self, name: &str, cause: impl ToString) -> Error {
        Error::bad_input(self.path(name).display(), cause)
    }
}

fn is_library_name(symbol: &str) -> bool {
    PREFIXES.iter().any(|prefix| symbol.starts_with(prefix))
}

pub(super) fn default_code_object_version(clang_version: u32) -> u8 {
    match clang_version {
        ..=17 => 4,
        18..=20 => 5,
        _ => 6,
    }
}
