//! The libraries as `cargo xtask dist` installs them, under real clients and beside AMD's.
//!
//! Set `GPUOBJ_DIST` to an install tree to test that one, and not a fresh one of the dev profile.

mod clients;
mod differential;
mod environment;
mod fork_servers;
mod install;
mod interface;
mod robustness;
mod samples;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Once};

use testkit::RunExt;

const HOST: &str = env!("CARGO_BIN_EXE_comgr-host");

/// A folder that the tests share, emptied once for each run.
fn scratch(name: &str) -> PathBuf {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("comgr");
        let _ = fs::remove_dir_all(&root);
        root
    });
    fs::create_dir_all(ROOT.join(name)).unwrap();
    ROOT.join(name)
}

/// A file that Cargo builds beside the host.
fn built(name: &str) -> PathBuf {
    static BUILD: Once = Once::new();
    // `cargo xtask` would build its dependencies again, with other features.
    BUILD.call_once(|| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--workspace"]).current_dir(testkit::inputs::workspace()).text();
    });
    Path::new(HOST).with_file_name(name)
}

fn xtask(task: &str, out: &Path) -> String {
    Command::new(built("xtask")).args([task, "--profile", "dev", "--out"]).arg(out).text()
}

/// A library with no device libraries beside it, for the tests that compile nothing. Making it takes no
/// download.
fn bare(major: u32) -> PathBuf {
    static TREE: LazyLock<PathBuf> = LazyLock::new(|| {
        if std::env::var_os("GPUOBJ_DIST").is_some() {
            return dist().into();
        }
        xtask("comgr", &scratch("bare"));
        scratch("bare")
    });
    TREE.join(format!("lib/libamd_comgr.so.{major}"))
}

/// The install tree: the tarball, unpacked in a place that the build never heard of.
fn dist() -> &'static Path {
    static DIST: LazyLock<PathBuf> = LazyLock::new(|| {
        if let Some(tree) = std::env::var_os("GPUOBJ_DIST") {
            return fs::canonicalize(tree).unwrap();
        }
        let paths = xtask("dist", &scratch("installed"));
        assert!(scratch("installed").join("lib/libamd_comgr.so").exists());
        let mut tar = Command::new("tar");
        tar.args(["--strip-components=1", "-xf", paths.lines().last().unwrap()]);
        tar.current_dir(scratch("unpacked")).text();
        scratch("unpacked")
    });
    &DIST
}

fn ours(major: u32) -> PathBuf {
    dist().join(format!("lib/libamd_comgr.so.{major}"))
}

/// A file of conda-forge's ROCm 6.3.3.
fn rocm(path: &str) -> PathBuf {
    testkit::inputs::path("rocm-6.3.3").join(path)
}

/// A program whose compiles use Debian's clang 22, no HIP headers, and a cache that lasts for this run.
fn client(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env_clear().env("PATH", "/usr/bin:/bin").env("AMD_COMGR_CACHE_DIR", scratch("cache"));
    command.env("LLVM_PATH", "/usr/lib/llvm-22").env("HIP_PATH", scratch("no-hip"));
    command
}

fn host(library: &Path, scenario: &[&str]) -> Command {
    let mut command = client(HOST);
    command.arg(library).args(scenario);
    command
}

/// The standard output of a command that succeeds and writes nothing to standard error.
#[track_caller]
fn quietly(command: &mut Command) -> String {
    let output = command.run();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|s| String::from_utf8_lossy(s));
    assert!(
        output.status.success() && stderr.is_empty(),
        "{command:?}: {}\n{stdout}{stderr}",
        output.status
    );
    stdout.into_owned()
}

fn write_program(path: &Path, text: &str) {
    fs::write(path, text).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}
