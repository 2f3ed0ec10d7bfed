//! The libraries as `cargo xtask dist` installs them, under real clients and beside AMD's.
//!
//! Set `GPUOBJ_DIST` to an install tree to test that one, and not a fresh one of the dev profile.

mod clients;
mod differential;
mod install;
mod robustness;
mod samples;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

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

/// The install tree: the tarball, unpacked in a place that the build never heard of.
fn dist() -> &'static Path {
    static DIST: LazyLock<PathBuf> = LazyLock::new(|| {
        if let Some(tree) = std::env::var_os("GPUOBJ_DIST") {
            return fs::canonicalize(tree).unwrap();
        }
        // `cargo xtask` would build its dependencies again, with other features.
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--workspace"]).current_dir(testkit::inputs::workspace()).text();
        let mut xtask = Command::new(Path::new(HOST).with_file_name("xtask"));
        let paths =
            xtask.args(["dist", "--profile", "dev", "--out"]).arg(scratch("installed")).text();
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

/// A program whose compiles use Debian's toolchain, and a cache that lasts for this run.
fn client(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env_clear().env("PATH", "/usr/bin:/bin").env("AMD_COMGR_CACHE_DIR", scratch("cache"));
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
