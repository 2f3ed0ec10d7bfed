//! Our own part of clang's command line. It comes before the caller's, which so has the last word.

use std::ffi::OsString;

use super::compilation::Compilation;
use crate::cache::Key;
use crate::job::{Emit, Language};
use crate::libraries::LibraryOptions;
use crate::options::Flag;
use crate::scratch::Scratch;
use crate::toolchain::TRIPLE;

/// HIP's headers still use these.
const WAVE_MACROS: [&str; 2] = ["__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__"];
/// The first clang that doesn't define them.
const FIRST_WITHOUT_WAVE_MACRO: u32 = 22;

impl Compilation<'_> {
    /// What a precompiled header must share with the source that uses it.
    pub(super) fn leading_arguments(&self) -> Vec<OsString> {
        let version = self.toolchain.version;
        let mut arguments = self.toolchain.common_arguments();
        arguments.extend(match self.language {
            Language::OpenCl12 => args![TRIPLE, "-O3", "-cl-std=CL1.2", "-x", "cl"],
            Language::OpenCl20 => args![TRIPLE, "-O3", "-cl-std=CL2.0", "-x", "cl"],
            Language::Hip => {
                args!["--cuda-device-only", "--no-gpu-bundle-output", "-O3", "-x", "hip"]
            }
            Language::LlvmIr => args![TRIPLE, "-O3", "-x", "ir"],
            Language::Assembly if self.is_preprocessed() => {
                args![TRIPLE, "-x", "assembler-with-cpp"]
            }
            Language::Assembly => args![TRIPLE, "-x", "assembler"],
        });
        let Some(target) = self.options.target else { return arguments };
        let option = if self.language == Language::Hip { "--offload-arch" } else { "-mcpu" };
        arguments.push(format!("{option}={target}").into());

        let processor = target.processor();
        let settings = LibraryOptions::new(self.options, self.language, processor);
        if settings.code_object_version.is_none()
            && let Some(libraries) = self.libraries
            && let Some(wanted) = libraries.code_object_version(version, processor)
        {
            arguments.push(format!("-mcode-object-version={wanted}").into());
        }
        arguments
    }

    /// The macros that give the size of a wave, unless clang or the caller defines them.
    pub(super) fn wave_macros(&self) -> Vec<Flag> {
        let is_lacking =
            self.language.has_preprocessor() && self.toolchain.version >= FIRST_WITHOUT_WAVE_MACRO;
        let Some(target) = self.options.target.filter(|_| is_lacking) else { return Vec::new() };
        let settings = LibraryOptions::new(self.options, self.language, target.processor());
        let lanes = settings.wave_size(target.processor()).lanes();
        let is_free = |name| self.options.flags.iter().all(|flag| flag.macro_name() != Some(name));
        let names = WAVE_MACROS.into_iter().filter(|name| is_free(name));
        names.map(|name| Flag::Define(format!("{name}={lanes}"))).collect()
    }

    /// What to write, and how to keep the scratch folder out of it.
    pub(super) fn output_arguments(&self, scratch: &Scratch) -> Vec<OsString> {
        // With `-fgpu-rdc`, HIP's object file is bitcode.
        let is_hip_object =
            self.language == Language::Hip && !self.options.is_relocatable_device_code();
        let mut arguments = match self.emit {
            Emit::Preprocessed => args!["-E"],
            Emit::Bitcode => args!["-c", "-emit-llvm"],
            Emit::Assembly => args!["-S"],
            _ if !is_hip_object => args!["-c"],
            _ if self.toolchain.version >= 17 => args!["-c", "-fhip-emit-relocatable"],
            _ => args!["-S", "-Xclang", "-emit-obj"],
        };
        if !self.input.on_disk {
            arguments.push("-fdebug-compilation-dir=.".into());
        }
        arguments.extend(self.prefix_maps(scratch.aliases()));
        if self.language == Language::Hip {
            // This tells apart the static variables of sources that are linked together. clang's own
            // choice depends on the source's full path.
            let mut unit = Key::new("compilation unit");
            unit.value((self.input.name, &self.job.options)).bytes(self.input.bytes);
            arguments.push(format!("-cuid={}", &unit.hex()[..16]).into());
        }
        arguments
    }

    /// The options that put the caller's names for ours in `__FILE__` and debug information.
    pub(super) fn prefix_maps<'a>(
        &self,
        aliases: impl Iterator<Item = (String, &'a str)>,
    ) -> Vec<OsString> {
        let kind = if self.language.has_preprocessor() { "file" } else { "debug" };
        let maps = aliases.map(|(ours, theirs)| format!("-f{kind}-prefix-map={ours}={theirs}"));
        maps.filter(|map| !map.contains('\0')).map(OsString::from).collect()
    }
}
