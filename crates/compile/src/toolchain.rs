//! Finding clang and lld. Nothing is run to find them, since starting clang costs as much as
//! compiling a small kernel.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use gpuobj_target::Processor;
use once_cell::race::OnceBox;

use crate::cache::Key;
use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::installation::Installation;
use crate::job::Job;
use crate::libraries::DeviceLibraries;
use crate::scratch::Scratch;

pub(crate) const TRIPLE: &str = "--target=amdgcn-amd-amdhsa";

/// One clang, with the linker and device libraries that go with it.
#[derive(Debug)]
pub struct Toolchain {
    pub(crate) clang: PathBuf,
    pub(crate) version: u32,
    /// The folder above the one that clang really lies in.
    pub(crate) prefix: PathBuf,
    linker: Option<PathBuf>,
    libraries: Option<DeviceLibraries>,
    /// `LD_LIBRARY_PATH`, which may give it another LLVM.
    library_path: Option<OsString>,
    processors: OnceBox<Vec<Processor>>,
}

impl Toolchain {
    /// The compiler.
    pub fn clang(&self) -> &Path {
        &self.clang
    }

    /// Its major version.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The linker, `ld.lld`.
    pub fn linker(&self) -> Result<&Path> {
        self.linker.as_deref().ok_or_else(|| Error::NoLinker { clang: self.clang.clone() })
    }

    /// The device libraries that a variable names, or else the newest that this clang can read.
    pub fn device_libraries(&self) -> Result<&DeviceLibraries> {
        let missing = || Error::NoDeviceLibraries { clang: self.clang.clone() };
        self.libraries.as_ref().ok_or_else(missing)
    }

    /// Every toolchain, in the order in which they are tried.
    pub(crate) fn find_all(environment: &Environment) -> Vec<Self> {
        let installation = Installation::find();
        let mut seen = HashSet::new();
        let mut newest_first = |folders: &mut dyn Iterator<Item = PathBuf>| {
            let mut found: Vec<Self> = folders
                .flat_map(|folder| clangs_in(&folder))
                .filter_map(|clang| Some((fs::canonicalize(&clang).ok()?, clang)))
                .filter(|(real, _)| seen.insert(real.clone()))
                .filter_map(|(real, clang)| Self::new(environment, &installation, clang, &real))
                .collect();
            found.sort_by_key(|toolchain| Reverse(toolchain.version));
            found
        };
        if let Some(llvm) = environment.path("LLVM_PATH") {
            return newest_first(&mut [llvm.join("bin"), llvm].into_iter());
        }
        let mut distinct = HashSet::new();
        let mut is_new = |folder: &PathBuf| distinct.insert(fs::canonicalize(folder).ok());
        let in_path: Vec<PathBuf> = environment.programs().filter(&mut is_new).collect();
        let of_rocm = |root: PathBuf| ["lib/llvm/bin", "llvm/bin", "bin"].map(|at| root.join(at));

        let mut all =
            newest_first(&mut environment.path("ROCM_PATH").into_iter().flat_map(of_rocm));
        // Where we lie in a prefix such as `/usr`, its clang waits for the turn of `PATH`.
        for folder in installation.prefixes().map(|prefix| prefix.join("bin")).filter(is_new) {
            all.extend(newest_first(&mut [folder].into_iter()));
        }
        for root in environment.rocm_roots() {
            all.extend(newest_first(&mut of_rocm(root).into_iter()));
        }
        all.extend(newest_first(&mut in_path.into_iter()));
        all
    }

    fn new(
        environment: &Environment,
        installation: &Installation,
        clang: PathBuf,
        real: &Path,
    ) -> Option<Self> {
        // A link to ccache or the like would run whatever PATH gives it.
        real.file_name()?.to_str()?.contains("clang").then_some(())?;
        let folder = real.parent()?;
        let prefix = folder.parent().unwrap_or(folder).to_owned();
        let version = [&clang, real]
            .iter()
            .find_map(|path| version_in_name(path.file_name()?.to_str()?))
            .or_else(|| version_of_headers(&prefix))
            .unwrap_or_else(|| ask_version(environment, &clang));
        let names = [format!("ld.lld-{version}"), "ld.lld".into()];
        let beside = [folder, clang.parent()?].map(|at| names.each_ref().map(|name| at.join(name)));
        let in_path =
            names.iter().flat_map(|name| environment.programs().map(move |at| at.join(name)));
        let linker = beside.into_iter().flatten().chain(in_path).find(|path| is_program(path));
        let libraries = DeviceLibraries::find(environment, installation, &prefix, version);
        let library_path = environment.get("LD_LIBRARY_PATH").map(OsString::from);
        let processors = OnceBox::new();
        Some(Self { clang, version, prefix, linker, libraries, library_path, processors })
    }

    /// The processors that it can compile for, which takes one run of clang.
    pub(crate) fn processors(&self, environment: &Environment) -> Result<&[Processor]> {
        if let Some(known) = self.processors.get() {
            return Ok(known);
        }
        let arguments = args![TRIPLE, "-nogpulib", "--print-supported-cpus"];
        let (_, list) =
            Scratch::new(environment, &Job::new(), true)?.run(&self.clang, &arguments)?;
        let names: HashSet<&str> = list.lines().map(str::trim).collect();
        let known = Processor::all().filter(|processor| names.contains(processor.name())).collect();
        Ok(self.processors.get_or_init(|| Box::new(known)))
    }

    /// The same, if it has been asked already.
    pub(crate) fn known_processors(&self) -> Option<&[Processor]> {
        self.processors.get().map(Vec::as_slice)
    }

    /// The options that every run of clang starts with.
    pub(crate) fn common_arguments(&self) -> Vec<OsString> {
        let mut arguments = args!["-fno-crash-diagnostics"];
        // Configuration files are for the host, and the cache would not see them change.
        arguments.extend((self.version >= 16).then(|| "--no-default-config".into()));
        arguments
    }

    /// Adds what changes when it is replaced. Most of clang is in shared libraries under `lib`.
    pub(crate) fn identify(&self, key: &mut Key) {
        key.stamp(&self.clang).stamp(&self.prefix.join("lib")).value(&self.library_path);
        self.linker.iter().for_each(|linker| _ = key.stamp(linker));
    }
}

fn clangs_in(folder: &Path) -> Vec<PathBuf> {
    let is_clang = |name: &str| name == "clang" || version_in_name(name).is_some();
    let mut found: Vec<PathBuf> = (fs::read_dir(folder).into_iter().flatten().flatten())
        .filter(|entry| entry.file_name().to_str().is_some_and(is_clang))
        .map(|entry| entry.path())
        .filter(|path| is_program(path))
        .collect();
    found.sort();
    found
}

fn version_in_name(name: &str) -> Option<u32> {
    name.strip_prefix("clang-")?.parse().ok()
}

fn major(version: &str) -> Option<u32> {
    version.trim().split('.').next()?.parse().ok()
}

/// clang's own headers are in `lib/clang/VERSION`. A prefix that several share says nothing.
fn version_of_headers(prefix: &Path) -> Option<u32> {
    let entries = fs::read_dir(prefix.join("lib/clang")).ok()?.flatten();
    let mut versions = entries.filter_map(|entry| major(entry.file_name().to_str()?));
    let first = versions.next()?;
    versions.all(|version| version == first).then_some(first)
}

fn ask_version(environment: &Environment, clang: &Path) -> u32 {
    let job = Job::new();
    let asked =
        Scratch::new(environment, &job, true).and_then(|s| s.run(clang, &args!["-dumpversion"]));
    // One that cannot answer is kept, last, so that using it reports what is wrong with it.
    asked.ok().and_then(|(_, text)| text.lines().find_map(major)).unwrap_or(0)
}

fn is_program(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| {
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&file) & 0o111 == 0 {
            return false;
        }
        file.is_file()
    })
}
