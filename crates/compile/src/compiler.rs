//! The compiler's state, and what its steps share.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gpuobj_target::{Processor, TargetId};
use once_cell::race::OnceBox;

use crate::cache::{Cache, Key};
use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::job::{Job, Output};
use crate::options::Options;
use crate::toolchain::Toolchain;

/// Runs clang and lld as child processes. Any number of threads can share one, and none waits for
/// another. It holds no lock, so a forked child can use it too. It looks for toolchains when one is
/// first needed.
pub struct Compiler {
    pub(crate) environment: Environment,
    pub(crate) cache: Option<Cache>,
    toolchains: OnceBox<Vec<Toolchain>>,
}

/// Where results are kept.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CacheStatus<'a> {
    /// The folder.
    pub folder: &'a Path,
    /// Whether files can be made in it.
    pub is_writable: bool,
    /// The most bytes that it may hold, if there is a limit.
    pub limit: Option<u64>,
    /// The settings in `AMD_COMGR_CACHE_POLICY` that were not understood.
    pub ignored_settings: &'a [String],
}

impl Compiler {
    /// A compiler that follows this process's environment variables as they are now.
    pub fn from_env() -> Self {
        Self::with_env(std::env::vars_os())
    }

    /// A compiler that follows these variables alone. Of two with one name, the later holds.
    pub fn with_env(
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        let environment = Environment::new(variables);
        Self { cache: Cache::new(&environment), environment, toolchains: OnceBox::new() }
    }

    /// Has a burst of jobs share one start of clang and of lld, unless `GPUOBJ_FORK_SERVER` is 0. It
    /// works only in a shared library whose constructor calls `serve_if_asked`.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[doc(hidden)]
    #[must_use]
    pub fn with_fork_servers(mut self) -> Self {
        if self.environment.get("GPUOBJ_FORK_SERVER").is_none_or(|value| value != "0") {
            self.environment.fork_servers =
                crate::installation::own_file().and_then(crate::process::ForkServers::new);
        }
        self
    }

    /// The toolchains that were found, in the order in which they are tried. There is at least one.
    pub fn toolchains(&self) -> Result<&[Toolchain]> {
        let found =
            self.toolchains.get_or_init(|| Box::new(Toolchain::find_all(&self.environment)));
        if found.is_empty() {
            let searched = match self.environment.path("LLVM_PATH") {
                Some(llvm) => format!("LLVM_PATH ({})", llvm.display()),
                None => "ROCM_PATH, gpuobj's own prefix, /opt/rocm or PATH".into(),
            };
            return Err(Error::NoToolchain { searched });
        }
        Ok(found)
    }

    /// The processors that a toolchain can compile for.
    pub fn processors<'a>(&self, toolchain: &'a Toolchain) -> Result<&'a [Processor]> {
        toolchain.processors(&self.environment)
    }

    /// The root of HIP's headers, from `HIP_PATH`, ROCm or the system.
    #[doc(hidden)]
    pub fn hip_root(&self) -> Option<PathBuf> {
        self.environment.hip_root()
    }

    /// The state of the cache, whose folder this makes. It is `None` if the cache is off.
    #[doc(hidden)]
    pub fn cache_status(&self) -> Option<CacheStatus<'_>> {
        self.cache.as_ref().map(|cache| CacheStatus {
            folder: &cache.folder,
            is_writable: cache.prepare(),
            limit: Some(cache.policy.bytes).filter(|&limit| limit != u64::MAX),
            ignored_settings: &cache.policy.ignored,
        })
    }

    /// Runs a step with the first toolchain that knows the target. Asking takes as long as a small
    /// step, so a toolchain is asked only after it has failed.
    pub(crate) fn with_toolchain<T>(
        &self,
        target: Option<TargetId>,
        step: impl Fn(&Toolchain) -> Result<T>,
    ) -> Result<T> {
        let toolchains = self.toolchains()?;
        let Some(processor) = target.map(TargetId::processor) else { return step(&toolchains[0]) };
        // One that lists nothing is broken, and its own error says more.
        let lacks = |known: &[Processor]| !known.is_empty() && !known.contains(&processor);
        for toolchain in toolchains.iter().filter(|t| !t.known_processors().is_some_and(lacks)) {
            match step(toolchain) {
                Err(Error::Failed { .. } | Error::NoDeviceLibraries { .. })
                    if self.processors(toolchain).is_ok_and(lacks) => {}
                result => return result,
            }
        }
        let tried: Vec<_> = toolchains.iter().map(|t| t.clang.to_string_lossy()).collect();
        Err(Error::UnknownProcessor { processor, tried: tried.join(", ") })
    }

    /// The cache, if this job may use it.
    pub(crate) fn cache_for(&self, job: &Job, options: &Options) -> Option<&Cache> {
        self.cache.as_ref().filter(|_| !job.keep_temps && !job.skips_cache && !options.uncacheable)
    }
}

impl std::fmt::Debug for Compiler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Compiler").field("toolchains", &self.toolchains).finish_non_exhaustive()
    }
}

/// The start of a step's key: its toolchain, its target, and the files that its options name.
pub(crate) fn base_key(step: &str, toolchain: &Toolchain, options: &Options) -> Key {
    let mut key = Key::new(step);
    toolchain.identify(&mut key);
    key.value(options.target);
    for file in &options.files {
        key.bytes(std::fs::read(file).unwrap_or_default());
    }
    key
}

/// Looks for a step's result, and traces a hit.
pub(crate) fn recall(cache: Option<&Cache>, key: &Key, job: &Job, task: &str) -> Option<Output> {
    let (output, _) = cache?.get(key, Path::new(""))?;
    job.note(format_args!("found in the cache: {task}"));
    Some(output)
}
