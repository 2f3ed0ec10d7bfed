//! `cargo xtask dist`: the install tree, and a tarball of it that works wherever it is unpacked.

mod build;
pub mod comgr;
mod device_libraries;
mod tree;

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use build::Build;
use tree::Tree;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Builds the command and the C libraries, and lays them out for installing.
#[derive(clap::Args)]
pub struct Args {
    /// The Cargo profile to build with.
    #[arg(long, default_value = "release")]
    profile: String,

    /// The folder to install into, whose other files are left alone [default: a fresh target/dist]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    #[command(flatten)]
    device_libraries: device_libraries::Args,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let device_libraries = self.device_libraries.locate()?;
        let build = Build::run(&self.profile)?;
        let target = build.target_folder()?;
        let suffix = if self.profile == "release" { "" } else { &format!("-{}", self.profile) };
        let name = format!("gpuobj-{VERSION}-{ARCH}-{OS}{suffix}");

        let staging = tempfile::tempdir_in(target)?;
        let tree = Tree::new(staging.path().join(&name));
        lay_out(&build, &tree)?;
        device_libraries.lay_out(&tree)?;
        let tarball = target.join(format!("{name}.tar.gz"));
        let packed = staging.path().join("packed");
        let mut tar = Command::new("tar");
        tar.args(["--owner=0", "--group=0", "--sort=name", "-czf"]).arg(&packed);
        run(tar.arg("-C").arg(staging.path()).arg(&name))?;
        fs::rename(packed, &tarball)?;

        let out = self.out.clone().unwrap_or_else(|| target.join("dist"));
        if self.out.is_none() && out.exists() {
            fs::remove_dir_all(&out)?;
        }
        fs::create_dir_all(&out).with_context(|| format!("cannot create {}", out.display()))?;
        let mut tar = Command::new("tar");
        tar.args([
            "--strip-components=1",
            "--no-overwrite-dir",
            "--keep-directory-symlink",
            "-xzf",
        ]);
        run(tar.arg(&tarball).arg("-C").arg(&out))?;
        println!("{}\n{}", out.display(), tarball.display());
        Ok(())
    }
}

fn lay_out(build: &Build, tree: &Tree) -> Result<()> {
    let gpuobj = build.artifact("gpuobj")?;
    tree.copy(gpuobj, "bin/gpuobj")?;
    run(Command::new(gpuobj).args(["generate", "man"]).arg(tree.folder("share/man/man1")?))?;
    for (shell, path) in [
        ("bash", "share/bash-completion/completions/gpuobj"),
        ("zsh", "share/zsh/site-functions/_gpuobj"),
        ("fish", "share/fish/vendor_completions.d/gpuobj.fish"),
    ] {
        tree.write(path, run(Command::new(gpuobj).args(["generate", "completions", shell]))?)?;
    }

    comgr::lay_out(build, tree)?;

    tree.copy(build.artifact("libgpuobj_dbgapi.so")?, "lib/libgpuobj_dbgapi.so")?;
    tree.copy_all(&workspace().join("crates/dbgapi/include"), "include")?;
    let dbgapi = PkgConfig {
        name: "gpuobj_dbgapi",
        description: "Registers, instructions and wave state of AMD GPUs",
        version: VERSION,
        include: "include",
        library: "-lgpuobj_dbgapi",
    };
    dbgapi.write(tree)?;

    for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
        tree.copy(&workspace().join(file), &format!("share/doc/gpuobj/{file}"))?;
    }
    tree.copy_all(&workspace().join("docs"), "share/doc/gpuobj/docs")
}

/// A library's file for pkg-config.
struct PkgConfig<'a> {
    name: &'a str,
    description: &'a str,
    version: &'a str,
    include: &'a str,
    library: &'a str,
}

impl PkgConfig<'_> {
    fn write(&self, tree: &Tree) -> Result<()> {
        let Self { name, description, version, include, library } = self;
        let text = format!(
            "prefix=${{pcfiledir}}/../..\n\
             libdir=${{prefix}}/lib\n\
             includedir=${{prefix}}/{include}\n\
             \n\
             Name: {name}\n\
             Description: {description}\n\
             Version: {version}\n\
             Cflags: -I${{includedir}}\n\
             Libs: -L${{libdir}} {library}\n"
        );
        tree.write(&format!("lib/pkgconfig/{name}.pc"), text)
    }
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}

/// Runs a command, which must succeed, and returns its standard output.
fn run(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(output.status.success(), "{command:?} failed: {}", output.status);
    Ok(output.stdout)
}
