//! Pruning the `OffloadBinary` records that OpenMP leaves in a linked file, one for each target.

use std::ops::Range;

use bytes::Bytes;
use gpuobj_object::layout::OFFLOAD_BINARY_MAGIC;
use gpuobj_object::{Bundle, Container, Entry};

use crate::Error;
use crate::bundle::Pruner;
use crate::chunks::Chunks;
use crate::error::{ensure, unsupported};
use crate::host::{HostFile, Registries};

pub(crate) const SECTION: &str = ".llvm.offloading";

/// Where a record's header has its total size.
const SIZE_OFFSET: usize = 8;

/// The alignment that clang gives each record.
const ALIGNMENT: u64 = 8;

struct Record {
    /// In bytes from the section's start.
    range: Range<u64>,
    entry: Entry,
    stays: bool,
}

/// The whole file, with only the records that the GPUs need. `bundle` is the section's.
pub(crate) fn prune(
    file: &Bytes,
    bundle: &Bundle,
    pruner: &mut Pruner<'_>,
) -> Result<Chunks, Error> {
    let host = HostFile::parse(file, SECTION)?;
    let offsets = host.fatbin_offsets();
    let section = file.slice(offsets.start as usize..offsets.end as usize);
    let mut records = records(&section)?;
    let registries = Registries::find(&host)?;

    let mut is_registered = vec![false; records.len()];
    for registry in &registries.all {
        let holder = |image: &Range<u64>| {
            let index =
                position(&records, image.start).filter(|&i| image.end <= records[i].range.end);
            index.ok_or_else(|| {
                unsupported!("an OpenMP image lies outside the records of {SECTION}")
            })
        };
        let indexes = registry.images.iter().map(holder).collect::<Result<Vec<_>, _>>()?;
        let entries: Vec<_> = indexes.iter().map(|&index| records[index].entry.clone()).collect();
        for (index, stays) in indexes.into_iter().zip(pruner.choose(bundle, &entries)?) {
            records[index].stays = stays;
            is_registered[index] = true;
        }
    }
    ensure!(
        !is_registered.contains(&false),
        "no table of OpenMP images leads to a record in {SECTION}"
    );

    let mut content = Chunks::default();
    let mut new_starts = Vec::new();
    for Record { range, stays, .. } in &records {
        new_starts.push(stays.then(|| {
            let start = content.size().next_multiple_of(ALIGNMENT);
            content.pad_to(start);
            content.push(section.slice(range.start as usize..range.end as usize));
            start
        }));
    }
    registries.rewrite(content, |offset| {
        let index = position(&records, offset)?;
        Some(new_starts[index]? + (offset - records[index].range.start))
    })
}

/// The index of the record that has a byte.
fn position(records: &[Record], offset: u64) -> Option<usize> {
    let index = records.partition_point(|record| record.range.end <= offset);
    records.get(index)?.range.contains(&offset).then_some(index)
}

fn records(section: &Bytes) -> Result<Vec<Record>, Error> {
    let mut records = Vec::new();
    let mut start = 0;
    while let Some(zeros) = section[start..].iter().position(|&byte| byte != 0) {
        start += zeros;
        let rest = &section[start..];
        let size =
            rest.get(SIZE_OFFSET..).and_then(<[u8]>::first_chunk).copied().map(u64::from_le_bytes);
        let size = size
            .filter(|&size| rest.starts_with(OFFLOAD_BINARY_MAGIC) && size <= rest.len() as u64);
        let end =
            start + size.ok_or_else(|| unsupported!("{SECTION} holds more than records"))? as usize;
        let bundle = Container::new(section.slice(start..end)).bundles().remove(0)?;
        let Ok([entry]) = <[_; 1]>::try_from(bundle.direct_entries()) else {
            return Err(unsupported!("a record in {SECTION} doesn't have exactly one image"));
        };
        records.push(Record { range: start as u64..end as u64, entry: entry?, stays: false });
        start = end;
    }
    Ok(records)
}
