//! The images of a linked SYCL library. They lie end to end in sections of several names, and
//! `.tgtimg` has each one's address and size.

use std::collections::HashMap;
use std::ops::Range;

use object::{Object, ObjectSection, RelocationTarget};
use zstd::zstd_safe::{find_frame_compressed_size, get_error_name};

use super::bundle::{BundleKind, Content};
use super::part::{Packing, Part};
use super::region::Region;
use super::walk::Walk;
use crate::layout::ZSTD_MAGIC;
use crate::reader::{Reader, span, text};
use crate::{Error, Result, limits};

pub(super) const TABLE_SECTION: &str = ".tgtimg";

const ROW_SIZE: u64 = 16;

/// The target of SPIR-V that Intel's driver compiles when the program runs.
pub(super) const SPIRV_TARGET: &str = "spir64";

/// Adds a bundle for each image, and returns the ranges of the file that they take, in order.
pub(super) fn walk(
    walk: &mut Walk,
    region: &Region,
    file: &object::File<'_>,
    table: &object::Section<'_, '_>,
) -> Result<Vec<Range<usize>>> {
    let mut sections: Vec<_> = file.sections().filter(|s| s.address() != 0).collect();
    sections.retain(|section| section.file_range().is_some_and(|(_, size)| size != 0));
    sections.sort_by_key(ObjectSection::address);
    let mut taken: Vec<Range<usize>> = Vec::new();
    let mut searched_to = 0;
    for (address, size) in rows(region, file, table)? {
        if !walk.has_room(region) {
            break;
        }
        let before = &sections[..sections.partition_point(|s| s.address() <= address)];
        let image = rest_of_section(region, before.last(), address).and_then(|(section, rest)| {
            let name = format_args!("bundle {}", walk.len());
            let named = region.in_section(&section).named(name).slice(rest.clone());
            if rest.start < searched_to {
                return Err(named.locate(Error::damaged(0, "it overlaps the image before it")));
            }
            // A frame that is damaged may have been followed to the section's end.
            let is_frame = named.data.starts_with(ZSTD_MAGIC);
            searched_to = if is_frame { rest.end } else { rest.start };
            let part = image(&named, size).map_err(|error| named.locate(error))?;
            searched_to = rest.start + part.region.data.len();
            taken.push(rest.start..searched_to);
            Ok(part)
        });
        match image {
            Ok(part) => {
                walk.push(BundleKind::Sycl, part.region.clone(), Content::Parts(vec![Ok(part)]));
            }
            Err(error) => walk.report(error),
        }
    }
    Ok(taken)
}

/// The images' addresses and sizes, by address.
fn rows(
    region: &Region,
    file: &object::File<'_>,
    table: &object::Section<'_, '_>,
) -> Result<Vec<(u64, u64)>> {
    let (offset, size) = table.file_range().unwrap_or_default();
    span(&region.data, offset, size, "the table of SYCL images")?;
    limits::BUNDLES.check((size / ROW_SIZE) as usize)?;

    // lld leaves an address only in its relocation.
    let in_table = |address: u64| address.checked_sub(table.address()).filter(|&at| at < size);
    let relocated: HashMap<u64, u64> = (file.dynamic_relocations().into_iter().flatten())
        .filter(|(_, r)| r.target() == RelocationTarget::Absolute && !r.has_implicit_addend())
        .filter_map(|(address, relocation)| Some((in_table(address)?, relocation.addend() as u64)))
        .collect();

    let mut reader = Reader::new(&region.data, offset, "the table of SYCL images");
    let mut rows = Vec::new();
    for row in 0..size / ROW_SIZE {
        let (address, size) = (reader.u64()?, reader.u64()?);
        rows.push((relocated.get(&(row * ROW_SIZE)).copied().unwrap_or(address), size));
    }
    rows.retain(|&(_, size)| size != 0);
    rows.sort_unstable();
    rows.dedup();
    Ok(rows)
}

/// A section's name, and its range of the file from an address on.
fn rest_of_section(
    region: &Region,
    section: Option<&object::Section<'_, '_>>,
    address: u64,
) -> Result<(String, Range<usize>)> {
    let rest = section.and_then(|section| {
        let (offset, size) = section.file_range()?;
        let skipped = Some(address - section.address()).filter(|&skipped| skipped < size)?;
        let whole = span(&region.data, offset, size, "the section").ok()?;
        let name = text(section.name_bytes().unwrap_or_default()).into_owned();
        Some((name, whole.start + skipped as usize..whole.end))
    });
    rest.ok_or_else(|| {
        region.locate(Error::damaged(0, format!("no section holds the SYCL image at {address:#x}")))
    })
}

/// The image at a region's start. The table has the expanded size of one that is compressed.
fn image(rest: &Region, size: u64) -> Result<Part> {
    if !rest.data.starts_with(ZSTD_MAGIC) {
        return Ok(Part::new(None, rest.slice(span(&rest.data, 0, size, "the image")?)));
    }
    let stored = find_frame_compressed_size(&rest.data).map_err(|code| {
        Error::damaged(0, format!("cannot decompress: {}", get_error_name(code)))
    })?;
    Ok(Part { packing: Some(Packing::Zstd(size)), ..Part::new(None, rest.slice(0..stored)) })
}
