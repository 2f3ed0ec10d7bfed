//! Choosing what stays in a bundle, and writing the bundle again.

use std::collections::BTreeMap;

use bytes::Bytes;
use gpuobj_object::{Audience, Bundle, Entry, compress_bundle, compress_bundle_hard, write_bundle};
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

/// Whether a GPU needs an entry. Bytes in a format that we don't know may be in one that its
/// runtime does, so for those the id alone decides.
fn serves(audience: Audience, gpu: TargetId) -> bool {
    match audience {
        Audience::NotCode(target) => target.runs_on(gpu, None).is_ok(),
        _ => audience.admits(gpu).is_ok(),
    }
}

fn audience_of(entry: &Entry) -> Result<Audience, Error> {
    let audience = entry.audience()?;
    ensure!(
        audience != Audience::Unclear,
        "it is not clear which GPUs would load {}",
        entry.place()
    );
    Ok(audience)
}

fn name(entry: &Entry) -> String {
    entry.target().or(entry.id()).unwrap_or_default().to_owned()
}

/// An entry's name, with what its header adds to its id.
fn full_name(entry: &Entry, audience: Audience) -> String {
    match audience {
        Audience::Target { target: header, .. } | Audience::Conflict { header, .. }
            if entry.target_id() != Some(header) =>
        {
            format!("{} (its header says {header})", name(entry))
        }
        _ => name(entry),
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

    /// Which of a bundle's entries stay. Each GPU must be left with one.
    pub fn choose(&mut self, bundle: &Bundle, entries: &[Entry]) -> Result<Vec<bool>, Error> {
        let audiences = entries.iter().map(audience_of).collect::<Result<Vec<_>, _>>()?;
        let judged = || entries.iter().zip(audiences.iter().copied());
        let devices = || judged().filter(|(entry, _)| !entry.is_host());

        let is_served = |gpu| audiences.iter().any(|&audience| serves(audience, gpu));
        if devices().next().is_some()
            && let Some(&gpu) = self.gpus.iter().find(|&&gpu| !is_served(gpu))
        {
            let offset = bundle.file_range().start;
            let targets = devices().map(|(entry, audience)| full_name(entry, audience)).collect();
            return Err(Error::NothingForGpu { bundle: bundle.index(), offset, gpu, targets });
        }

        let decide = |(entry, audience)| {
            let stays =
                audience == Audience::NotAmd || self.gpus.iter().any(|&gpu| serves(audience, gpu));
            self.count(entry, stays);
            stays
        };
        Ok(judged().map(decide).collect())
    }

    /// Adds an entry to the summary.
    pub fn count(&mut self, entry: &Entry, stays: bool) {
        if !entry.is_host() {
            let (count, bytes) = self.totals.entry((name(entry), stays)).or_default();
            *count += 1;
            *bytes += entry.size();
        }
    }

    /// The bytes of a code object on its own, if it is for all the GPUs.
    pub fn keep_whole(&mut self, bundle: &Bundle) -> Result<Bytes, Error> {
        self.choose(bundle, &bundle.entries().into_iter().collect::<Result<Vec<_>, _>>()?)?;
        Ok(bundle.data().clone())
    }

    /// The bundle's new bytes, compressed as the old ones were.
    pub fn prune(&mut self, bundle: &Bundle) -> Result<Bytes, Error> {
        let entries = table_of(bundle)?;
        let kept = entries.iter().zip(self.choose(bundle, &entries)?).filter(|(_, stays)| *stays);
        let kept: Vec<_> =
            kept.map(|(entry, _)| (entry.id().unwrap_or_default(), entry.data())).collect();
        if kept.len() == entries.len() {
            return Ok(bundle.data().clone());
        }
        let plain = write_like(bundle, &entries, &kept);
        let Some(compression) = bundle.compression() else { return Ok(plain.into()) };
        let mut compressed = compress_bundle(&plain, compression)?;
        // The original was compressed at a level that is much slower than clang's default.
        if compressed.len() >= bundle.data().len() {
            compressed = compress_bundle_hard(&plain, compression)?;
        }
        Ok(compressed.into())
    }
}

/// The entries of an offload bundle's own table, each of which has an id.
pub(crate) fn table_of(bundle: &Bundle) -> Result<Vec<Entry>, Error> {
    let entries = bundle.direct_entries().into_iter().collect::<Result<Vec<_>, _>>()?;
    ensure!(
        entries.iter().all(|entry| entry.id().is_some()),
        "{} holds no table of entries",
        bundle.place()
    );
    Ok(entries)
}

/// A plain bundle whose entries are as aligned as the old ones were. Under compression they get a
/// page, which is free.
pub(crate) fn write_like(bundle: &Bundle, old: &[Entry], new: &[(&str, &Bytes)]) -> Vec<u8> {
    let offsets = old.iter().filter(|entry| entry.size() != 0).filter_map(Entry::file_offset);
    let offsets = offsets.map(|offset| offset - bundle.file_range().start);
    write_bundle(new, alignment(offsets) as usize)
}
