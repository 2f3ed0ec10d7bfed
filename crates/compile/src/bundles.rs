//! Taking one target's code out of bundles and archives.

use bytes::Bytes;
use gpuobj_object::layout::ARCHIVE_MAGIC;
use gpuobj_object::{BundleKind, Container, Entry, Format};
use gpuobj_target::{Feature, TargetId};

use crate::error::{Error, Result};
use crate::job::Input;

/// The modules that an input holds for a target, each with a name for diagnostics.
pub(crate) fn bitcode_in(input: Input, target: Option<TargetId>) -> Result<Vec<(String, Bytes)>> {
    if !input.is_container() {
        return Ok(vec![(input.name().into(), Bytes::copy_from_slice(input.bytes))]);
    }
    let mut modules = Vec::new();
    for (kind, entries) in bundles_in(&input.name(), Bytes::copy_from_slice(input.bytes))? {
        let no_target = || Error::bad_input(input.name(), "linking a bundle needs a target");
        let entry = match kind {
            BundleKind::Bare => entries.first(),
            _ => best_for(target.ok_or_else(no_target)?, &entries),
        };
        // An archive may have members for other GPUs. A bundle on its own must have this one.
        let Some(entry) = entry else {
            if input.bytes.starts_with(ARCHIVE_MAGIC) {
                continue;
            }
            let present: Vec<&str> = entries.iter().filter_map(Entry::target).collect();
            let wanted = target.map(|target| target.to_string()).unwrap_or_default();
            let cause = format!("it has no entry for {wanted}, only for: {}", present.join(", "));
            return Err(Error::bad_input(input.name(), cause));
        };
        let member = entry.member().map(|member| format!("({member})")).unwrap_or_default();
        let name = format!("{}{member}", input.name());
        if entry.format() != Format::Bitcode {
            return Err(Error::bad_input(name, "it holds something other than bitcode"));
        }
        modules.push((name, entry.data().clone()));
    }
    Ok(modules)
}

pub(crate) fn bundles_in(name: &str, bytes: Bytes) -> Result<Vec<(BundleKind, Vec<Entry>)>> {
    let bundles = Container::new(bytes).bundles().into_iter();
    let read = |bundle: gpuobj_object::Result<gpuobj_object::Bundle>| {
        let bundle = bundle?;
        Ok((bundle.kind(), bundle.entries().into_iter().collect::<gpuobj_object::Result<_>>()?))
    };
    let all: gpuobj_object::Result<_> = bundles.map(read).collect();
    all.map_err(|cause| Error::bad_input(name, cause))
}

/// The entry for the same processor that states the most features, all of them as `target` does.
pub(crate) fn best_for(target: TargetId, entries: &[Entry]) -> Option<&Entry> {
    let score = |entry: &Entry| {
        let own = entry.target_id().filter(|own| own.processor() == target.processor())?;
        let features = [(own.xnack(), target.xnack()), (own.sramecc(), target.sramecc())];
        let stated = features.iter().filter(|(own, _)| *own != Feature::Any);
        stated.clone().all(|(own, wanted)| own == wanted).then(|| stated.count())
    };
    entries.iter().rev().filter(|entry| score(entry).is_some()).max_by_key(|entry| score(entry))
}
