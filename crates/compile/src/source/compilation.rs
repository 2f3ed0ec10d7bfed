//! What is known of one compilation before it starts.

use std::path::PathBuf;

use super::hip_headers::HipHeaders;
use crate::compiler::Compiler;
use crate::job::{Emit, Input, Job, Language};
use crate::libraries::DeviceLibraries;
use crate::options::Options;
use crate::toolchain::Toolchain;

/// One input, on its way through one toolchain.
pub(super) struct Compilation<'a> {
    pub compiler: &'a Compiler,
    pub toolchain: &'a Toolchain,
    /// Those that were found, even if they are not to be linked now.
    pub libraries: Option<&'a DeviceLibraries>,
    pub hip: Option<HipHeaders>,
    pub job: &'a Job<'a>,
    pub options: &'a Options,
    pub input: Input<'a>,
    pub language: Language,
    pub emit: Emit,
}

impl Compilation<'_> {
    pub fn task(&self) -> String {
        let verb = if self.language == Language::Assembly { "assembling" } else { "compiling" };
        let target = self.options.target.map(|target| format!(" for {target}"));
        format!("{verb} {}{}", self.input.name(), target.unwrap_or_default())
    }

    pub fn is_preprocessed(&self) -> bool {
        self.language.has_preprocessor()
            || self.language == Language::Assembly && self.input.name().ends_with(".S")
    }

    /// The text that the caller gave: the source, the includes and the options.
    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        let inputs = [&self.input].into_iter().chain(&self.job.includes).map(|input| input.bytes);
        inputs.chain(self.job.options.iter().map(String::as_bytes))
    }

    /// The caller's folder, if clang runs there.
    pub fn folder(&self) -> Option<PathBuf> {
        self.input.on_disk.then(|| std::env::current_dir().unwrap_or_default())
    }
}
