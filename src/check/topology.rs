//! This machine's GPUs as the runtime sees them: the kernel driver's topology, and the two
//! environment variables that override it.

use std::path::Path;
use std::{env, fs, io};

use gpuobj_target::{Feature, Processor, TargetId, Version};

use crate::{Error, ErrorKind, Opener, Reporter, Result};

/// Where the kernel driver describes this machine's GPUs.
pub const TOPOLOGY: &str = "/sys/class/kfd/kfd/topology";

/// `HSA_CAP_SRAM_EDCSUPPORTED`, in a node's `capability`.
const SRAMECC_IS_ON: u64 = 1 << 26;

const VERSION_OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";

impl Opener {
    /// Each kind of GPU in [`TOPOLOGY`], or in a copy of it from another machine, as the runtime
    /// would see it with this process's environment. A node that can't be read counts as damage.
    pub fn gpus(&self, topology: impl AsRef<Path>) -> Result<Vec<TargetId>> {
        let folder = topology.as_ref();
        let advice = format!("no AMD GPU found in {}; name one with --gpu", folder.display());
        let advise = |error: io::Error| Error::from(error).within(&advice);
        let mut gpus = Vec::new();
        for node in fs::read_dir(folder.join("nodes")).map_err(advise)? {
            let path = node.map_err(advise)?.path().join("properties");
            let gpu = match fs::read_to_string(&path) {
                // A container sees the nodes of GPUs that it may not use.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => continue,
                Err(error) => Err(error.into()),
                Ok(properties) => gpu_of(&properties, self.reporter()),
            };
            let gpu = gpu.map_err(|error| error.within(path.display()));
            gpus.extend(self.reporter().tolerate(gpu)?.flatten());
        }
        gpus.sort();
        gpus.dedup();
        if gpus.is_empty() { Err(Error::new(ErrorKind::NoMatch, advice)) } else { Ok(gpus) }
    }
}

/// `None` for a CPU's node.
fn gpu_of(properties: &str, reporter: &Reporter) -> Result<Option<TargetId>> {
    let property = |name: &str| {
        let value = properties.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        value
            .and_then(|value| value.trim().parse::<u64>().ok())
            .ok_or_else(|| Error::new(ErrorKind::Damaged, format!("no {name}")))
    };
    if property("simd_count")? == 0 {
        return Ok(None);
    }
    let processor = match env::var(VERSION_OVERRIDE).ok().filter(|text| !text.is_empty()) {
        Some(text) => {
            let parts: Option<Vec<u64>> =
                text.trim().split('.').map(|part| part.parse().ok()).collect();
            let known = parts.and_then(|parts| processor_of(parts.try_into().ok()?));
            let processor = known.ok_or_else(|| unknown(format!("{VERSION_OVERRIDE}={text}")))?;
            reporter.warn(format!(
                "{VERSION_OVERRIDE} makes the runtime treat each GPU as {processor}"
            ));
            processor
        }
        None => {
            let number = property("gfx_target_version")?;
            processor_of([number / 10_000, number / 100 % 100, number % 100])
                .ok_or_else(|| unknown(format!("gfx_target_version {number}")))?
        }
    };
    let has_sramecc = property("capability")? & SRAMECC_IS_ON != 0;
    // Each process chooses its xnack mode, so the topology doesn't have it.
    let xnack = match env::var("HSA_XNACK").as_deref() {
        Ok("1") => Feature::On,
        Ok("0") => Feature::Off,
        _ => Feature::Any,
    };
    let sramecc = if has_sramecc { Feature::On } else { Feature::Off };
    Ok(Some(TargetId::new(processor).with_sramecc(sramecc).with_xnack(xnack)))
}

fn processor_of(version: [u64; 3]) -> Option<Processor> {
    let [major, minor, stepping] = version.map(|number| u8::try_from(number).ok());
    Processor::from_version(Version { major: major?, minor: minor?, stepping: stepping? })
}

fn unknown(setting: String) -> Error {
    Error::new(ErrorKind::Unsupported, format!("{setting} is no known processor"))
}
