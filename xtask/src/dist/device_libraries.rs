//! The device libraries that the tree carries. A runtime's own kernels need ones as new as it is, and
//! a distribution's are often older.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::{Tree, run, workspace};

/// The part of `scripts/setup` that pins them, and the input that it makes.
const SETUP: &str = "scripts/setup.d/25-device-libraries.sh";
const INPUT: &str = "device-libs-6.4.3";
/// Where a prefix has them and their licence.
const BITCODE: [&str; 3] = ["lib/amdgcn/bitcode", "amdgcn/bitcode", ""];
const LICENCES: [&str; 3] = [
    "share/doc/ROCm-Device-Libs/LICENSE.TXT",
    "share/doc/rocm-device-libs/copyright",
    "LICENSE.TXT",
];

#[derive(clap::Args)]
#[group(id = "libraries")]
pub struct Args {
    /// The device libraries to carry: a folder with ocml.bc, or a prefix with amdgcn/bitcode
    /// [default: conda-forge's 6.4.3, downloaded with Python]
    #[arg(long, value_name = "DIR")]
    device_libs: Option<PathBuf>,

    /// Their licence [default: the one in that folder or its prefix]
    #[arg(long, value_name = "FILE")]
    device_libs_licence: Option<PathBuf>,
}

pub struct DeviceLibraries {
    folder: PathBuf,
    licence: PathBuf,
}

impl Args {
    pub fn locate(&self) -> Result<DeviceLibraries> {
        let root = self.device_libs.clone().map_or_else(download, Ok)?;
        let root =
            fs::canonicalize(&root).with_context(|| format!("cannot read {}", root.display()))?;
        let folder = (BITCODE.iter().map(|folder| root.join(folder)))
            .find(|folder| folder.join("ocml.bc").is_file())
            .with_context(|| format!("{} has no ocml.bc and no amdgcn/bitcode", root.display()))?;
        for name in ["ockl.bc", "opencl.bc"] {
            ensure!(folder.join(name).is_file(), "{} has no {name}", folder.display());
        }
        let licence = self.device_libs_licence.clone().or_else(|| licence_above(&folder));
        let licence = licence.filter(|file| file.is_file()).with_context(|| {
            format!("found no licence for {}; name it with --device-libs-licence", folder.display())
        })?;
        Ok(DeviceLibraries { folder, licence })
    }
}

impl DeviceLibraries {
    pub fn lay_out(&self, tree: &Tree) -> Result<()> {
        for entry in fs::read_dir(&self.folder)? {
            let name = entry?.file_name();
            if Path::new(&name).extension().is_some_and(|extension| extension == "bc") {
                let path = format!("lib/gpuobj/amdgcn/bitcode/{}", name.display());
                tree.copy(&self.folder.join(name), &path)?;
            }
        }
        tree.copy(&self.licence, "share/doc/gpuobj/LICENSE-ROCm-Device-Libs")
    }
}

fn download() -> Result<PathBuf> {
    run(Command::new(workspace().join("scripts/setup")).arg(SETUP)).context(
        "cannot download the device libraries; name a folder of them with --device-libs",
    )?;
    let inputs = env::var_os("GPUOBJ_INPUTS").unwrap_or_else(|| "target/inputs".into());
    Ok(workspace().join(inputs).join(INPUT))
}

fn licence_above(folder: &Path) -> Option<PathBuf> {
    let mut places = folder.ancestors().flat_map(|prefix| LICENCES.map(|file| prefix.join(file)));
    places.find(|file| file.is_file())
}
