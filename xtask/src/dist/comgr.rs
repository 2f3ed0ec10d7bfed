//! The two `libamd_comgr` libraries, with their headers and their files for pkg-config and CMake.
//!
//! Cargo builds each as a static library, and the C compiler links it here. For a `cdylib`, rustc passes
//! a version script of its own, which GNU ld won't combine with one that names version nodes.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;

use super::{Build, PkgConfig, Tree, run, workspace};

struct Library {
    major: u32,
    minor: u32,
    version_scripts: &'static [&'static str],
    /// Linker scripts that put a function in a second node.
    aliases: &'static [&'static str],
    include: &'static str,
    package: &'static str,
}

const LIBRARIES: [Library; 2] = [
    Library {
        major: 2,
        minor: 8,
        version_scripts: &["shared.map"],
        aliases: &["aliases.ld"],
        include: "include/amd_comgr2",
        package: "amd_comgr2",
    },
    Library {
        major: 3,
        minor: 6,
        version_scripts: &["shared.map", "v3.map"],
        aliases: &["aliases.ld", "v3-aliases.ld"],
        include: "include",
        package: "amd_comgr",
    },
];

/// Builds only libamd_comgr and its headers, which takes no download.
#[derive(clap::Args)]
pub struct Args {
    /// The Cargo profile to build with.
    #[arg(long, default_value = "release")]
    profile: String,

    /// An empty folder to lay them out in.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<()> {
        lay_out(&Build::run(&self.profile)?, &Tree::new(std::path::absolute(self.out)?))
    }
}

fn abi_file(path: &str) -> PathBuf {
    workspace().join("crates/comgr-abi").join(path)
}

pub(super) fn lay_out(build: &Build, tree: &Tree) -> Result<()> {
    for library in &LIBRARIES {
        library.link(build, tree)?;
        library.describe(tree)?;
    }
    tree.link("lib/libamd_comgr.so", "libamd_comgr.so.3")?;
    tree.copy_all(&abi_file("cmake"), "lib/cmake/amd_comgr")
}

impl Library {
    fn soname(&self) -> String {
        format!("libamd_comgr.so.{}", self.major)
    }

    fn link(&self, build: &Build, tree: &Tree) -> Result<()> {
        let archive = build.artifact(&format!("libgpuobj_comgr_v{}.a", self.major))?;
        let mut cc = Command::new(env::var_os("CC").unwrap_or_else(|| "cc".into()));
        cc.current_dir(abi_file("link"));
        cc.arg("-shared").arg("-o").arg(tree.file(&format!("lib/{}", self.soname()))?);
        cc.arg(format!("-Wl,-soname,{}", self.soname()));
        cc.args(self.version_scripts.iter().map(|script| format!("-Wl,--version-script,{script}")));
        cc.arg("-Wl,--whole-archive").arg(archive).arg("-Wl,--no-whole-archive").args(self.aliases);
        // `nodelete`, because the host's threads run our thread-local destructors even after `dlclose`.
        cc.arg("-Wl,-z,nodelete,-z,defs,-z,relro,-z,now,-z,noexecstack");
        cc.arg("-Wl,--undefined-version,--gc-sections,--strip-all,--as-needed");
        run(cc.args(["-lpthread", "-ldl", "-lm"])).map(drop)
    }

    fn describe(&self, tree: &Tree) -> Result<()> {
        let Self { major, minor, include, package, .. } = self;
        let header = fs::read_to_string(abi_file("include/amd_comgr.h.in"))?
            .replace("@MAJOR@", &major.to_string())
            .replace("@MINOR@", &minor.to_string());
        // Clients include it by either path: AMD's packages have the first, and Debian's the second.
        tree.write(&format!("{include}/amd_comgr/amd_comgr.h"), header)?;
        tree.link(&format!("{include}/amd_comgr.h"), "amd_comgr/amd_comgr.h")?;
        let pkg_config = PkgConfig {
            name: package,
            description: "AMD's code object manager interface, implemented by gpuobj",
            version: &format!("{major}.{minor}.0"),
            include,
            library: &format!("-l:{}", self.soname()),
        };
        pkg_config.write(tree)
    }
}
