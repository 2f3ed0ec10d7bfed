//! Choosing what stays in a bundle, and writing the bundle again.

use std::collections::BTreeMap;

use bytes::Bytes;
use gpuobj_object::{
    AmdObject, Bundle, Entry, Format, compress_bundle, compress_bundle_hard, write_bundle,
};
use gpuobj_target::TargetId;

use crate::error::ensure;
use crate::{Error, alignment};

/// What became of the code for one target.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TargetSummary {
    /// The target, such as `gfx90a:xnack+`.
    pub name: String,
    /// Whether the code stays.
    pub kept: bool,
    /// The number of code objects.
    pub code_objects: usize,
    /// Their size, expanded.
    pub bytes: u64,
}

/// Which GPUs could load an entry.
enum Audience {
    /// The entry is for the host or for another vendor, and stays.
    NotAmd,
    /// SPIR-V, which the runtime compiles for any GPU.
    Any,
    /// The GPUs that this target covers, at this generic version.
    Target(TargetId, Option<u8>),
    /// Only a processor that is newer than any that can be asked for.
    Unknown,
}

impl Audience {
    fn of(entry: &Entry) -> Result<Self, Error> {
        let architecture = entry.id().and_then(|id| id.split('-').nth(1));
        Ok(match (entry.target_id(), entry.target()) {
            _ if entry.is_host() => Self::NotAmd,
            (_, Some("amdgcnspirv")) => Self::Any,
            (Some(target), _) if entry.format() == Format::AmdgpuElf => {
                let object = AmdObject::parse(entry.data().clone()).map_err(|e| entry.locate(e))?;
                Self::Target(target, Some(object.generic_version()))
            }
            (Some(target), _) => Self::Target(target, None),
            _ if architecture != Some("amdgcn") => Self::NotAmd,
            (None, target) => {
                let processor = target.and_then(|target| target.split(':').next());
                ensure!(
                    processor.is_some_and(
                        |name| name.starts_with("gfx") && name.parse::<TargetId>().is_err()
                    ),
                    "it is not clear which GPUs would load {}",
                    entry.place()
                );
                Self::Unknown
            }
        })
    }

    fn includes(&self, gpu: TargetId) -> bool {
        match *self {
            Self::Any => true,
            Self::Target(target, generic_version) => target.runs_on(gpu, generic_version).is_ok(),
            Self::NotAmd | Self::Unknown => false,
        }
    }
}

pub(crate) struct Pruner<'a> {
    gpus: &'a [TargetId],
    /// The number and the size of code objects, by target and by whether they stay.
    totals: BTreeMap<(String, bool), (usize, u64)>,
}

impl<'a> Pruner<'a> {
    pub fn new(gpus: &'a [TargetId]) -> Self {
        Self { gpus, totals: BTreeMap::new() }
    }

    pub fn into_summary(self) -> Vec<TargetSummary> {
        let summary = |((name, kept), (code_objects, bytes))| TargetSummary {
            name,
            kept,
            code_objects,
            bytes,
        };
        self.totals.into_iter().map(summary).collect()
    }

    /// The bundle's new bytes, compressed as the old ones were.
    pub fn prune(&mut self, bundle: &Bundle) -> Result<Bytes, Error> {
        let entries = bundle.direct_entries().into_iter().collect::<Result<Vec<_>, _>>()?;
        ensure!(
            entries.iter().all(|entry| entry.id().is_some()),
            "{} holds no table of entries",
            bundle.place()
        );
        let audiences = entries.iter().map(Audience::of).collect::<Result<Vec<_>, _>>()?;
        let name = |entry: &Entry| entry.target().or(entry.id()).unwrap_or_default().to_owned();
        let devices = || entries.iter().filter(|entry| !entry.is_host());

        let is_served = |gpu: &&TargetId| audiences.iter().any(|audience| audience.includes(**gpu));
        if let Some(&gpu) =
            self.gpus.iter().find(|gpu| !is_served(gpu) && devices().next().is_some())
        {
            let (offset, targets) = (bundle.file_range().start, devices().map(name).collect());
            return Err(Error::NothingForGpu { bundle: bundle.index(), offset, gpu, targets });
        }

        let mut kept = Vec::new();
        for (entry, audience) in entries.iter().zip(&audiences) {
            let stays = matches!(audience, Audience::NotAmd)
                || self.gpus.iter().any(|&gpu| audience.includes(gpu));
            if stays {
                kept.push((entry.id().unwrap_or_default(), entry.data()));
            }
            if !entry.is_host() {
                let (count, bytes) = self.totals.entry((name(entry), stays)).or_default();
                (*count, *bytes) = (*count + 1, *bytes + entry.size());
            }
        }
        if kept.len() == entries.len() {
            return Ok(bundle.data().clone());
        }

        // Entries stay as aligned as they were. Under compression they get a page, which is free.
        let offsets =
            entries.iter().filter(|entry| entry.size() != 0).filter_map(Entry::file_offset);
        let offsets = offsets.map(|offset| offset - bundle.file_range().start);
        let plain = write_bundle(&kept, alignment(offsets) as usize);
        let Some(compression) = bundle.compression() else { return Ok(plain.into()) };
        let mut compressed = compress_bundle(&plain, compression)?;
        // The original was compressed at a level that is much slower than clang's default.
        if compressed.len() >= bundle.data().len() {
            compressed = compress_bundle_hard(&plain, compression)?;
        }
        Ok(compressed.into())
    }
}
