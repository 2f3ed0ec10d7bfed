//! This machine's GPUs as the runtime sees them: the kernel driver's topology, and the environment
//! variables that override it.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use gpuobj_target::{Feature, Processor, TargetId, Version};

use super::{Gpu, visible};
use crate::{Error, ErrorKind, Opener, Reporter, Result};

/// Where the kernel driver describes this machine's GPUs.
pub const TOPOLOGY: &str = "/sys/class/kfd/kfd/topology";

/// `HSA_CAP_SRAM_EDCSUPPORTED`, in a node's `capability`.
const SRAMECC_IS_ON: u64 = 1 << 26;

/// With `_` and a node's number after it, it is for that node alone.
const VERSION_OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";

impl Opener {
    /// Each kind of AMD GPU in [`TOPOLOGY`], or in a copy of it from another machine, as the runtime
    /// would see it with this process's environment. A node that can't be read counts as damage.
    pub fn gpus(&self, topology: impl AsRef<Path>) -> Result<Vec<Gpu>> {
        let folder = topology.as_ref();
        let reporter = self.reporter();
        let advice = format!("no AMD GPU found in {}; name one with --gpu", folder.display());
        let advise = |error: io::Error| Error::from(error).within(&advice);
        let mut nodes = Vec::new();
        for node in fs::read_dir(folder.join("nodes")).map_err(advise)? {
            nodes.extend(reporter.tolerate(Node::read(&node.map_err(advise)?.path()))?.flatten());
        }
        nodes.sort_by_key(|node| node.number);
        if !nodes.is_empty() {
            nodes = visible::filter(nodes, reporter)?;
        }
        let mut gpus = Vec::new();
        for node in nodes {
            let target = node.target(reporter).map_err(|error| error.within(node.path.display()));
            gpus.extend(reporter.tolerate(target)?.map(Gpu::Amd));
        }
        gpus.sort();
        gpus.dedup();
        if gpus.is_empty() { Err(Error::new(ErrorKind::NoMatch, advice)) } else { Ok(gpus) }
    }
}

/// One GPU of the topology.
#[derive(Clone)]
pub(super) struct Node {
    number: u32,
    path: PathBuf,
    properties: String,
}

impl Node {
    /// `None` for a CPU's node, and for a GPU that this process may not use.
    fn read(folder: &Path) -> Result<Option<Self>> {
        let Some(number) = folder.file_name().and_then(|name| name.to_str()?.parse().ok()) else {
            return Ok(None);
        };
        let path = folder.join("properties");
        let locate = |error: Error| error.within(path.display());
        let properties = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Ok(None),
            properties => properties.map_err(|error| locate(error.into()))?,
        };
        let node = Self { number, path: path.clone(), properties };
        Ok((node.property("simd_count").map_err(locate)? != 0).then_some(node))
    }

    pub fn property(&self, name: &str) -> Result<u64> {
        let mut lines = self.properties.lines();
        let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        let number = value.and_then(|value| value.trim().parse().ok());
        number.ok_or_else(|| Error::new(ErrorKind::Damaged, format!("no {name}")))
    }

    fn target(&self, reporter: &Reporter) -> Result<TargetId> {
        let processor = match self.overridden(reporter)? {
            Some(processor) => processor,
            None => {
                let number = self.property("gfx_target_version")?;
                processor_of([number / 10_000, number / 100 % 100, number % 100])
                    .ok_or_else(|| unknown(format!("gfx_target_version {number}")))?
            }
        };
        let has_sramecc = self.property("capability")? & SRAMECC_IS_ON != 0;
        let sramecc = if has_sramecc { Feature::On } else { Feature::Off };
        let target =
            TargetId::new(processor).with_sramecc(switch("HSA_ENABLE_SRAMECC").unwrap_or(sramecc));
        // Each process chooses its xnack mode, so the topology doesn't have it.
        Ok(target.with_xnack(switch("HSA_XNACK").unwrap_or(Feature::Any)))
    }

    fn overridden(&self, reporter: &Reporter) -> Result<Option<Processor>> {
        let number = self.number;
        let variables = [
            (format!("{VERSION_OVERRIDE}_{number}"), format!("node {number}")),
            (VERSION_OVERRIDE.to_owned(), "each GPU".to_owned()),
        ];
        for (name, scope) in variables {
            let Some(text) = env::var(&name).ok().filter(|text| !text.is_empty()) else { continue };
            let parts: Option<Vec<u64>> =
                text.trim().split('.').map(|part| part.parse().ok()).collect();
            let known = parts.and_then(|parts| processor_of(parts.try_into().ok()?));
            let processor = known.ok_or_else(|| unknown(format!("{name}={text}")))?;
            reporter.warn(format_args!("{name} makes the runtime treat {scope} as {processor}"));
            return Ok(Some(processor));
        }
        Ok(None)
    }
}

/// The setting that a variable forces.
fn switch(variable: &str) -> Option<Feature> {
    match env::var(variable).ok()?.as_str() {
        "1" => Some(Feature::On),
        "0" => Some(Feature::Off),
        _ => None,
    }
}

fn processor_of(version: [u64; 3]) -> Option<Processor> {
    let [major, minor, stepping] = version.map(|number| u8::try_from(number).ok());
    Processor::from_version(Version { major: major?, minor: minor?, stepping: stepping? })
}

fn unknown(setting: String) -> Error {
    Error::new(ErrorKind::Unsupported, format!("{setting} is no known processor"))
}
