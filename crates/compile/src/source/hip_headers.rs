//! Where HIP source gets `__global__`, `threadIdx` and `<hip/hip_runtime.h>` from.

use std::path::{Path, PathBuf};

use crate::environment::{Environment, HIP_RUNTIME, has_hip_headers};
use crate::error::Result;
use crate::job::Job;
use crate::options::{Flag, Options};
use crate::scratch::Scratch;

const MINIMAL: &str = include_str!("hip_runtime.h");

#[derive(Debug)]
pub(super) enum HipHeaders {
    /// The caller brings its own, and may include those under this root of HIP.
    Callers(Option<PathBuf>),
    /// Those under this root.
    Installed(PathBuf),
    /// HIP is not installed, so a few of ours stand in.
    Minimal,
}

impl HipHeaders {
    pub fn new(environment: &Environment, job: &Job, options: &Options) -> Self {
        let named = options.library_roots.iter().rfind(|root| has_hip_headers(root));
        let root = named.cloned().or_else(|| environment.hip_root());
        let brings_own = ["-nogpuinc", "--no-offload-inc"].iter().any(|option| options.has(option))
            || options.flags.iter().any(|flag| flag.macro_name() == Some("__HIPCC_RTC__"));
        match root {
            _ if brings_own || !job.hip_headers => Self::Callers(root),
            Some(root) => Self::Installed(root),
            None => Self::Minimal,
        }
    }

    pub fn is_installed_at(&self, header: &Path) -> bool {
        matches!(self, Self::Installed(root) if root.join("include").join(HIP_RUNTIME) == header)
    }

    pub fn flags(&self, scratch: &mut Scratch) -> Result<Vec<Flag>> {
        let option = |word: &str| Flag::Other(vec![word.into()]);
        let search = |root: &PathBuf| Flag::Search("-idirafter", root.join("include"));
        Ok(match self {
            Self::Callers(root) => {
                [option("-nogpuinc")].into_iter().chain(root.iter().map(search)).collect()
            }
            Self::Installed(root) => vec![
                option(&format!("--rocm-path={}", root.display())),
                search(root),
                Flag::Include(HIP_RUNTIME.into()),
            ],
            Self::Minimal => {
                let header =
                    scratch.write(&format!("minimal/{HIP_RUNTIME}"), MINIMAL.as_bytes())?;
                let folder = header.ancestors().nth(2).unwrap_or(&header);
                scratch.alias(&folder.join(""), "");
                let search = Flag::Search("-idirafter", folder.into());
                vec![option("-nogpuinc"), search, Flag::Include(HIP_RUNTIME.into())]
            }
        })
    }
}
