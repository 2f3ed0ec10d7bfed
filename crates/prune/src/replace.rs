//! Giving some entries of a file's offload bundles new bytes.

use bytes::Bytes;
use gpuobj_object::layout::ELF_MAGIC;
use gpuobj_object::{Bundle, BundleKind, Container, Entry, Origin, compress_bundle};

use crate::bundle::{table_of, write_like};
use crate::error::unsupported;
use crate::host::linked_header;
use crate::linked::hip_host;
use crate::{Chunks, Error, bundles_in, repack, why_fixed};

/// An entry, and the bytes that take its place.
pub type Replacement<'a> = (&'a Entry, &'a Bytes);

/// The whole file, which is one of offload bundles or an x86-64 ELF library or program that was
/// built with HIP. Every other entry stays byte-identical, and each bundle is compressed as it was.
pub fn replace(input: &Container, replacements: &[Replacement]) -> Result<Chunks, Error> {
    let file = input.data();
    let mut bundles = bundles_in(file)?;
    for (entry, _) in replacements {
        let bundle = bundles.iter().find(|bundle| bundle.index() == entry.bundle_index());
        if let Some(cause) = bundle.map_or(Some("it is in another file"), why_not_replaced) {
            return Err(Error::CodeNotPrunable(cause));
        }
    }
    let rewrite = |bundle: &Bundle| with_replacements(bundle, replacements);
    if !file.starts_with(ELF_MAGIC) {
        let is_loose = |bundle: &Bundle| {
            why_not_replaced(bundle).is_none() && bundle.origin() == Origin::Loose
        };
        if !bundles.iter().all(is_loose) {
            return Err(Error::NotPrunable("another kind of file"));
        }
        return Ok(repack(&bundles, 0, rewrite)?.0);
    }
    linked_header(file)?;
    bundles.retain(|it| why_fixed(it).is_none() && it.kind() != BundleKind::OffloadBinary);
    let host = hip_host(file, &bundles)?;
    let (fatbin, moves) = repack(&bundles, host.fatbin_offsets().start, rewrite)?;
    host.rewrite(fatbin, &moves)
}

fn why_not_replaced(bundle: &Bundle) -> Option<&'static str> {
    match bundle.kind() {
        _ if bundle.member().is_some() => Some("it is in an archive, so replace it after linking"),
        BundleKind::Offload => why_fixed(bundle),
        BundleKind::Bare if bundle.origin() == Origin::Loose => {
            Some("the file is a code object itself, and no bundle")
        }
        BundleKind::OffloadBinary => Some("it is an OpenMP image, or is yet to be linked"),
        BundleKind::Kpack => Some("it is in a kpack archive"),
        _ => why_fixed(bundle).or(Some("it is not in an offload bundle")),
    }
}

fn with_replacements(bundle: &Bundle, all: &[Replacement]) -> Result<Bytes, Error> {
    let mut own = all.iter().filter(|(old, _)| old.bundle_index() == bundle.index()).peekable();
    if own.peek().is_none() {
        return Ok(bundle.data().clone());
    }
    let entries = table_of(bundle)?;
    let mut table: Vec<_> =
        entries.iter().map(|entry| (entry.id().unwrap_or_default(), entry.data())).collect();
    for (old, new) in own {
        let is_it = |entry: &Entry| entry.id() == old.id() && entry.data() == old.data();
        let is_nested = || unsupported!("{} is in a container within its bundle", old.place());
        table[entries.iter().position(is_it).ok_or_else(is_nested)?].1 = new;
    }
    if entries.iter().zip(&table).all(|(old, (_, new))| old.data() == *new) {
        return Ok(bundle.data().clone());
    }
    let plain = write_like(bundle, &entries, &table);
    Ok(match bundle.compression() {
        Some(compression) => compress_bundle(&plain, compression)?.into(),
        None => plain.into(),
    })
}
