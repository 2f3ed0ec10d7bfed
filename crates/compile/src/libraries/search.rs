//! Where device libraries may be, and which of them a clang gets.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::folder::DeviceLibraries;
use crate::bitcode;
use crate::environment::Environment;
use crate::installation::Installation;

const VARIABLES: [&str; 3] = ["HIP_DEVICE_LIB_PATH", "LLVM_PATH", "ROCM_PATH"];
/// Where a root of ROCm, a prefix or clang's own folder keeps them.
const FOLDERS: [&str; 5] =
    ["amdgcn/bitcode", "lib/amdgcn/bitcode", "lib64/amdgcn/bitcode", "lib", ""];
/// Enough of a bitcode file to hold the name of the LLVM that wrote it.
const IDENTIFICATION_SIZE: u64 = 256;

impl DeviceLibraries {
    /// Those that a variable names, or else the newest that the clang in `prefix` can read.
    pub(crate) fn find(
        environment: &Environment,
        installation: &Installation,
        prefix: &Path,
        clang_version: u32,
    ) -> Option<Self> {
        let named = VARIABLES.iter().filter_map(|name| environment.path(name));
        Self::first_under(named, clang_version).or_else(|| {
            // Of two that one version of LLVM built, the earlier in this list is taken.
            let mut roots: Vec<PathBuf> = clang_folders(prefix).collect();
            roots.extend(prefix.ancestors().take(3).map(Path::to_owned));
            roots.extend(installation.carried().chain(installation.prefixes()));
            roots.extend(environment.rocm_roots());
            roots.extend(system_roots(environment));
            let found = Self::readable_under(roots.into_iter(), clang_version);
            found.min_by_key(|libraries| Reverse(libraries.llvm_version))
        })
    }

    pub(crate) fn first_under(
        roots: impl Iterator<Item = PathBuf>,
        clang_version: u32,
    ) -> Option<Self> {
        Self::readable_under(roots, clang_version).next()
    }

    fn readable_under(
        roots: impl Iterator<Item = PathBuf>,
        clang_version: u32,
    ) -> impl Iterator<Item = Self> {
        let folders = roots.flat_map(|root| FOLDERS.map(|folder| root.join(folder)));
        folders.filter_map(Self::at).filter(move |found| found.llvm_version <= Some(clang_version))
    }

    fn at(folder: PathBuf) -> Option<Self> {
        let mut start = Vec::new();
        let file = File::open(folder.join("ocml.bc")).ok()?;
        file.take(IDENTIFICATION_SIZE).read_to_end(&mut start).ok()?;
        let llvm_version = bitcode::producer_version(&start);
        Some(Self { folder: folder.components().collect(), llvm_version })
    }
}

/// The prefixes of `PATH` and `/usr`, and the places under each where distributions put libraries.
/// Debian 12 has a folder for the host's architecture, and later ones use `lib/llvm-N/lib/clang/N`.
fn system_roots(environment: &Environment) -> Vec<PathBuf> {
    let mut prefixes: Vec<PathBuf> = Vec::new();
    for programs in environment.programs().chain(["/usr/bin".into()]) {
        let prefix = programs.parent().filter(|prefix| !prefixes.iter().any(|seen| seen == prefix));
        prefixes.extend(prefix.map(Path::to_owned));
    }
    let mut roots = Vec::new();
    for prefix in prefixes {
        let libraries = prefix.join("lib");
        roots.push(prefix.clone());
        roots.push(libraries.join(format!("{}-linux-gnu", std::env::consts::ARCH)));
        roots.extend(clang_folders(&prefix));
        roots.extend(entries(&libraries, "llvm-").iter().flat_map(|llvm| clang_folders(llvm)));
    }
    roots
}

/// The folders in a prefix that hold the headers and libraries of each version of clang.
fn clang_folders(prefix: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    ["lib/clang", "lib64/clang"]
        .map(|folder| entries(&prefix.join(folder), ""))
        .into_iter()
        .flatten()
}

/// What a folder holds whose name has this start, in a fixed order.
fn entries(folder: &Path, start: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    let matching = all.filter(|entry| entry.file_name().to_string_lossy().starts_with(start));
    let mut paths: Vec<PathBuf> = matching.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
