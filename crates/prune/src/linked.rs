//! Pruning each section of a library or program that can be pruned.

use bytes::Bytes;
use gpuobj_object::{Bundle, BundleKind};

use crate::bundle::Pruner;
use crate::chunks::Chunks;
use crate::error::ensure;
use crate::host::{HIP_SECTION, HostFile, linked_header};
use crate::{Error, bundles_in, openmp, repack, why_fixed};

pub(crate) fn prune(file: &Bytes, pruner: &mut Pruner<'_>) -> Result<Chunks, Error> {
    linked_header(file)?;
    let (fixed, movable): (Vec<_>, Vec<_>) =
        bundles_in(file)?.into_iter().partition(|bundle| why_fixed(bundle).is_some());
    let (openmp, hip): (Vec<_>, Vec<_>) =
        movable.into_iter().partition(|bundle| bundle.kind() == BundleKind::OffloadBinary);
    let content = match (&hip[..], openmp.first(), fixed.first().and_then(why_fixed)) {
        ([], None, Some(cause)) => return Err(Error::CodeNotPrunable(cause)),
        ([], Some(bundle), _) => openmp::prune(file, bundle, pruner)?,
        (_, None, _) => prune_hip(file, &hip, pruner)?,
        (_, Some(bundle), _) => {
            let halfway = prune_hip(file, &hip, pruner)?.pieces().concat();
            openmp::prune(&halfway.into(), bundle, pruner)?
        }
    };
    for entry in fixed.iter().flat_map(Bundle::entries) {
        pruner.count(&entry?, true);
    }
    Ok(content)
}

fn prune_hip(file: &Bytes, bundles: &[Bundle], pruner: &mut Pruner<'_>) -> Result<Chunks, Error> {
    let host = hip_host(file, bundles)?;
    let section = host.fatbin_offsets();
    let (fatbin, moves) = repack(bundles, section.start, |bundle| pruner.prune(bundle))?;
    ensure!(host.has_room_for(&fatbin), "the bundles grew when they were compressed again");
    host.rewrite(fatbin, &moves)
}

/// The file, if these bundles are all in its `.hip_fatbin`.
pub(crate) fn hip_host<'a>(file: &'a Bytes, bundles: &[Bundle]) -> Result<HostFile<'a>, Error> {
    let host = HostFile::parse(file, HIP_SECTION)?;
    let section = host.fatbin_offsets();
    ensure!(
        bundles.iter().any(|bundle| bundle.file_range().start == section.start),
        "{HIP_SECTION} doesn't start with an offload bundle"
    );
    for bundle in bundles {
        let range = bundle.file_range();
        ensure!(
            bundle.kind() == BundleKind::Offload
                && section.start <= range.start
                && range.end <= section.end,
            "it also has GPU code that is not in an offload bundle in {HIP_SECTION} ({})",
            bundle.place()
        );
    }
    Ok(host)
}
