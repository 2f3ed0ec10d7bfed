//! The environment variables that a compiler follows, and how it starts programs.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use crate::process::Child;

/// HIP's main header, as a source names it.
pub(crate) const HIP_RUNTIME: &str = "hip/hip_runtime.h";

pub(crate) fn has_hip_headers(root: &Path) -> bool {
    root.join("include").join(HIP_RUNTIME).is_file()
}

pub(crate) struct Environment {
    /// A copy, taken once. An empty one counts as unset.
    variables: BTreeMap<OsString, OsString>,
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    pub fork_servers: Option<crate::process::ForkServers>,
}

impl Environment {
    pub fn new(variables: impl Iterator<Item = (OsString, OsString)>) -> Self {
        Self {
            variables: variables.collect(),
            #[cfg(all(target_os = "linux", target_env = "gnu"))]
            fork_servers: None,
        }
    }

    /// Runs a child to its end. The status is `None` if the host took it first.
    pub fn run(&self, child: &Child) -> io::Result<Option<ExitStatus>> {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        if let Some(status) = self.fork_servers.as_ref().and_then(|servers| servers.run(child)) {
            return Ok(Some(status));
        }
        child.run()
    }

    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.variables
            .get(OsStr::new(name))
            .map(OsString::as_os_str)
            .filter(|value| !value.is_empty())
    }

    /// A variable that names a file or folder, made absolute since children run elsewhere.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        std::path::absolute(self.get(name)?).ok()
    }

    /// The folders of `PATH`. Relative ones are left out, so that no folder can bring its own clang.
    pub fn programs(&self) -> impl Iterator<Item = PathBuf> {
        std::env::split_paths(self.get("PATH").unwrap_or("/usr/local/bin:/usr/bin".as_ref()))
            .filter(|folder| folder.is_absolute())
    }

    /// The root of HIP's headers. An empty folder in `HIP_PATH` hides those that are installed.
    pub fn hip_root(&self) -> Option<PathBuf> {
        let named = self.path("HIP_PATH");
        let is_empty =
            |folder: &PathBuf| folder.read_dir().is_ok_and(|mut all| all.next().is_none());
        if named.as_ref().is_some_and(is_empty) {
            return None;
        }
        let mut roots = named.into_iter().chain(self.rocm_roots()).chain(["/usr".into()]);
        roots.find(|root| has_hip_headers(root))
    }

    /// The roots of ROCm: the one that is named, then those that are installed, newest first.
    pub fn rocm_roots(&self) -> Vec<PathBuf> {
        let version = |name: &str| -> Option<Vec<u32>> {
            name.strip_prefix("rocm-")?.split('.').map(|part| part.parse().ok()).collect()
        };
        let mut installed: Vec<_> = (std::fs::read_dir("/opt").into_iter().flatten().flatten())
            .filter_map(|entry| Some((version(entry.file_name().to_str()?)?, entry.path())))
            .collect();
        installed.sort();
        let installed = installed.into_iter().rev().map(|(_, root)| root);
        self.path("ROCM_PATH").into_iter().chain(["/opt/rocm".into()]).chain(installed).collect()
    }
}
