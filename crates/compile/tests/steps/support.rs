//! A machine of one's own for each test, and a few inputs.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use gpuobj_compile::{Compiler, Emit, Error, Input, Job, Language, Output};
use object::{Object, ObjectSection, ObjectSymbol};
use testkit::{RunExt, TempDir, llvm};

pub const KERNEL: &str = "kernel void k(global float *p) { p[get_global_id(0)] = sin(p[0]); }";
pub const CLANG: &str = "/usr/lib/llvm-22/bin/clang";
pub const OLD_LIBRARIES: &str = "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode";

pub fn new_libraries() -> PathBuf {
    testkit::inputs::path("device-libs-6.4.3/lib/amdgcn/bitcode")
}

/// Folders for the cache, temporary files and anything else, and the variables that lead to them.
pub struct Machine {
    folder: TempDir,
    pub variables: Vec<(&'static str, OsString)>,
}

impl Machine {
    /// One with clang 22, Debian's libraries and no HIP headers, whatever else is installed.
    pub fn new() -> Self {
        let mut this = Self { folder: testkit::tempdir().unwrap(), variables: Vec::new() };
        for (name, folder) in [("TMPDIR", "tmp"), ("HIP_PATH", "no-hip")] {
            let folder = this.path(folder);
            fs::create_dir(&folder).unwrap();
            this = this.with(name, folder);
        }
        let cache = this.path("cache");
        this.with("AMD_COMGR_CACHE_DIR", cache)
            .with("PATH", "/usr/bin:/bin")
            .with("LLVM_PATH", "/usr/lib/llvm-22")
            .with("HIP_DEVICE_LIB_PATH", OLD_LIBRARIES)
    }

    /// One with the libraries that the install tree carries.
    pub fn current() -> Self {
        Self::new().with("HIP_DEVICE_LIB_PATH", new_libraries())
    }

    /// One for each set of device libraries: Debian's 5.2.3, and conda-forge's 6.4.3.
    pub fn both() -> [Self; 2] {
        [Self::new(), Self::current()]
    }

    pub fn with(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// Puts a shell script in the place of clang.
    pub fn with_clang(self, script: &str) -> Self {
        self.script("llvm/bin/clang-22", script);
        _ = symlink("/usr/lib/llvm-22/bin/ld.lld", self.path("llvm/bin/ld.lld"));
        let llvm = self.path("llvm");
        self.with("LLVM_PATH", llvm)
    }

    pub fn compiler(&self) -> Compiler {
        Compiler::with_env(self.variables.clone())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    pub fn script(&self, name: &str, script: &str) {
        // Another thread's child may briefly share a descriptor of ours, and a file that is open
        // for writing cannot be run. So a child writes it.
        let draft = self.write(&format!("{name}.draft"), format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(&draft, fs::Permissions::from_mode(0o755)).unwrap();
        std::process::Command::new("cp").arg(draft).arg(self.path(name)).text();
    }

    /// Compiles OpenCL 2.0 to an object file.
    pub fn object(&self, job: &Job, source: &str) -> Result<Output, Error> {
        let source = Input::new("k.cl", source.as_bytes());
        self.compiler().compile(job, source, Language::OpenCl20, Emit::Relocatable)
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        let left = files_in(&self.path("tmp"));
        assert!(left.is_empty() || std::thread::panicking(), "left behind: {left:?}");
    }
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

pub fn job<'a>(target: &str) -> Job<'a> {
    Job::new().target(target.parse().unwrap())
}

/// Unwraps a result, and shows the log if there is none.
#[track_caller]
pub fn done(result: Result<Output, Error>) -> Output {
    result.unwrap_or_else(|error| panic!("{error}\n{}", error.log()))
}

/// What one of LLVM's tools prints for a file.
pub fn show(tool: &str, options: &[&str], file: &[u8]) -> String {
    llvm(tool).args(options).arg("-").text_with(file)
}

pub fn contains(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}

/// The header that hiprtc 6.3.3 puts before every source.
pub static HIPRTC_HEADER: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let library = fs::read(testkit::inputs::path("rocm-6.3.3/lib/libhiprtc-builtins.so")).unwrap();
    let library = object::File::parse(&library[..]).unwrap();
    let at = |name| {
        let symbol = library.dynamic_symbols().find(|symbol| symbol.name() == Ok(name)).unwrap();
        let section = library.section_by_index(symbol.section_index().unwrap()).unwrap();
        &section.data().unwrap()[(symbol.address() - section.address()) as usize..]
    };
    let size = u32::from_le_bytes(*at("__hipRTC_header_size").first_chunk().unwrap());
    at("__hipRTC_header")[..size as usize].to_vec()
});

pub const HIPRTC_OPTIONS: [&str; 10] = [
    "-O3",
    "--hip-version=6.3.42134",
    "-DHIP_VERSION_MAJOR=6",
    "-std=c++14",
    "-Wno-gnu-line-marker",
    "-Wno-missing-prototypes",
    "-D__HIPCC_RTC__",
    "-nogpuinc",
    "-include",
    "hiprtc_runtime.h",
];

/// A job as hiprtc 6.3.3 gives it.
pub fn hiprtc_job<'a>(target: &str) -> Job<'a> {
    job(target).options(HIPRTC_OPTIONS).include(Input::new("hiprtc_runtime.h", &HIPRTC_HEADER))
}
