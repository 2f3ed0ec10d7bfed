//! What a caller asks for, and what it gets.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use gpuobj_target::TargetId;

/// The language of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// OpenCL C 1.2.
    OpenCl12,
    /// OpenCL C 2.0.
    OpenCl20,
    /// HIP. Only its device side is compiled.
    Hip,
    /// LLVM IR, as text or bitcode.
    LlvmIr,
    /// AMDGPU assembly.
    Assembly,
}

impl Language {
    pub(crate) fn is_opencl(self) -> bool {
        matches!(self, Self::OpenCl12 | Self::OpenCl20)
    }

    pub(crate) fn has_preprocessor(self) -> bool {
        self.is_opencl() || self == Self::Hip
    }
}

/// How far to take an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Emit {
    /// Source with its includes and macros expanded.
    Preprocessed,
    /// Optimized LLVM bitcode.
    Bitcode,
    /// AMDGPU assembly.
    Assembly,
    /// An object file that is yet to be linked.
    Relocatable,
    /// A code object that a runtime can load.
    Executable,
}

/// A named source, include, bitcode file, object or bundle.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub(crate) name: &'a Path,
    pub(crate) bytes: &'a [u8],
    pub(crate) on_disk: bool,
}

impl<'a> Input<'a> {
    /// Bytes in memory. Any name is safe: diagnostics show it, and `#include` finds an include by it.
    pub fn new(name: &'a str, bytes: &'a [u8]) -> Self {
        Self { name: Path::new(name), bytes, on_disk: false }
    }

    /// A regular file and its contents. It is compiled where it lies, so that `#include` looks
    /// beside it and debug information leads to it.
    pub fn file(path: &'a Path, bytes: &'a [u8]) -> Self {
        Self { name: path, bytes, on_disk: true }
    }

    /// What was read from a path that a user gave. A pipe cannot be read again, and `/dev/stdin` means
    /// something else to clang, so those are compiled from memory under `name`.
    #[doc(hidden)]
    pub fn read_from(path: &'a Path, name: &'a str, bytes: &'a [u8]) -> Self {
        let is_plain = path.is_file() && !path.starts_with("/dev") && !path.starts_with("/proc");
        if is_plain { Self::file(path, bytes) } else { Self::new(name, bytes) }
    }

    /// Whether it is bitcode, an object, a bundle or an archive, and not text.
    #[doc(hidden)]
    pub fn is_compiled(&self) -> bool {
        crate::bitcode::is_bitcode(self.bytes) || self.is_container()
    }

    /// Whether it is an object, a bundle or an archive.
    pub(crate) fn is_container(&self) -> bool {
        use gpuobj_object::layout::{
            ARCHIVE_MAGIC, BUNDLE_MAGIC, COMPRESSED_BUNDLE_MAGIC, ELF_MAGIC, THIN_ARCHIVE_MAGIC,
        };
        [ELF_MAGIC, BUNDLE_MAGIC, COMPRESSED_BUNDLE_MAGIC, ARCHIVE_MAGIC, THIN_ARCHIVE_MAGIC]
            .iter()
            .any(|magic| self.bytes.starts_with(magic))
    }

    /// Whether a file on disk still holds these bytes.
    pub(crate) fn is_current(&self) -> bool {
        !self.on_disk || std::fs::read(self.name).is_ok_and(|bytes| bytes == self.bytes)
    }

    pub(crate) fn name(&self) -> Cow<'a, str> {
        self.name.to_string_lossy()
    }
}

impl fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} ({} bytes)", self.name, self.bytes.len())
    }
}

/// What a step made.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Output {
    /// The file.
    pub bytes: Vec<u8>,
    /// Warnings and remarks, with the caller's file names.
    pub log: String,
    /// Whether all of it came from the cache.
    pub cached: bool,
}

impl Output {
    /// An input that needs no step.
    pub(crate) fn unchanged(input: Input) -> Self {
        Self { bytes: input.bytes.into(), log: String::new(), cached: true }
    }

    /// Takes over the log of a step that led to this one.
    pub(crate) fn after(mut self, earlier: &Self) -> Self {
        self.log.insert_str(0, &earlier.log);
        self.cached &= earlier.cached;
        self
    }
}

/// The target, options and includes of a step.
#[derive(Clone, Default)]
#[must_use]
pub struct Job<'a> {
    pub(crate) target: Option<TargetId>,
    pub(crate) options: Vec<String>,
    pub(crate) includes: Vec<Input<'a>>,
    pub(crate) search: Vec<PathBuf>,
    pub(crate) device_libraries: Option<bool>,
    pub(crate) hip_headers: bool,
    pub(crate) keep_temps: bool,
    pub(crate) skips_cache: bool,
    pub(crate) interrupt: Option<&'a AtomicBool>,
    trace: Option<&'a (dyn Fn(&str) + Sync)>,
}

impl<'a> Job<'a> {
    /// A job that optimizes as `-O3` does, and links the device libraries into OpenCL and HIP.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the GPU. Without one, `--offload-arch=` or `-mcpu=` in the options chooses it.
    pub fn target(mut self, target: TargetId) -> Self {
        self.target = Some(target);
        self
    }

    /// Adds options for clang, or for lld in [`link_relocatable`](crate::Compiler::link_relocatable).
    /// Empty ones are dropped.
    pub fn options(mut self, options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.options.extend(options.into_iter().map(Into::into).filter(|o| !o.is_empty()));
        self
    }

    /// Adds a file that `#include` and `-include` can find. Its name may have folders.
    pub fn include(mut self, include: Input<'a>) -> Self {
        self.includes.push(include);
        self
    }

    /// Adds a folder in which to look for includes, before those in memory.
    pub fn search(mut self, folder: impl Into<PathBuf>) -> Self {
        self.search.push(folder.into());
        self
    }

    /// Sets whether the device libraries are linked. At first OpenCL and HIP get them, and IR doesn't.
    pub fn device_libraries(mut self, link: bool) -> Self {
        self.device_libraries = Some(link);
        self
    }

    /// Lets HIP use `__global__`, `threadIdx` and the math functions with no `#include`, as hipcc
    /// does. This is off at first, since a runtime brings its own header.
    pub fn hip_headers(mut self, provide: bool) -> Self {
        self.hip_headers = provide;
        self
    }

    /// Leaves the cache unused, and leaves each step's folder in `TMPDIR`. The trace names it.
    pub fn keep_temps(mut self, keep: bool) -> Self {
        self.keep_temps = keep;
        self
    }

    /// Has `line` called with each command that is run, each cache hit and each folder that is kept.
    pub fn trace(mut self, line: &'a (dyn Fn(&str) + Sync)) -> Self {
        self.trace = Some(line);
        self
    }

    /// Once `flag` is set, as a signal handler may do, kills clang or lld and fails with
    /// [`Error::Interrupted`](crate::Error::Interrupted). They then run in a process group of their
    /// own, which the terminal's signals don't reach.
    pub fn interrupted_by(mut self, flag: &'a AtomicBool) -> Self {
        self.interrupt = Some(flag);
        self
    }

    pub(crate) fn note(&self, line: fmt::Arguments<'_>) {
        if let Some(trace) = self.trace {
            trace(&line.to_string());
        }
    }

    /// The same hooks and target, for a step that the caller's options and includes are not meant for.
    pub(crate) fn bare(&self) -> Self {
        let Self { target, keep_temps, skips_cache, interrupt, trace, .. } = *self;
        Self { target, keep_temps, skips_cache, interrupt, trace, ..Self::new() }
    }
}

impl fmt::Debug for Job<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut job = f.debug_struct("Job");
        job.field("target", &self.target).field("options", &self.options);
        job.field("includes", &self.includes).finish_non_exhaustive()
    }
}
