//! CUDA's fat binary: a header, and then entries that each have a header of their own.

use super::bundle::{BundleKind, Content};
use super::part::{Packing, Part};
use super::region::Region;
use super::walk::Walk;
use crate::layout::FATBIN_MAGIC;
use crate::reader::{Reader, leading_zeros, span};
use crate::{Error, ErrorKind, Result, limits};

const VERSION: u16 = 1;
const HEADER_SIZE: u16 = 16;
pub(super) const LEAST_ENTRY_HEADER_SIZE: u32 = 64;

const KIND_PTX: u16 = 1;
const KIND_CUBIN: u16 = 2;
const KIND_LTO_IR: u16 = 8;

const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;
const FLAG_ARCH_SPECIFIC: u64 = 0x10_0000;
const FLAG_FAMILY_SPECIFIC: u64 = 0x20_0000;

/// Walks fat binaries that follow each other. It looks for the magic only to get past damage.
pub(super) fn walk(walk: &mut Walk, region: &Region) {
    let mut position = 0;
    while let Some(zeros) = leading_zeros(&region.data[position..])
        && walk.has_room_for_run(region, position, size_within)
    {
        position += zeros;
        let rest = region.slice(position..region.data.len());
        let rest = rest.named(format_args!("bundle {}", walk.len()));
        match read(&rest) {
            Ok((content, size)) => {
                walk.push(BundleKind::Fatbin, rest.slice(0..size), content);
                position += size;
            }
            Err(error) => {
                walk.report(rest.locate(error));
                let next = memchr::memmem::find(&rest.data[1..], FATBIN_MAGIC);
                position += next.map_or(rest.data.len(), |distance| distance + 1);
            }
        }
    }
}

/// The size that the fat binary at the data's start states, with its header.
fn stated_size(data: &[u8]) -> Result<u64> {
    let mut header = Reader::new(data, 0, "the fat binary's header");
    if header.bytes(FATBIN_MAGIC.len() as u64)? != FATBIN_MAGIC {
        return Err(Error::damaged(0, "expected a CUDA fat binary's magic"));
    }
    let (version, header_size, size) = (header.u16()?, header.u16()?, header.u64()?);
    if (version, header_size) != (VERSION, HEADER_SIZE) {
        let cause = format!("unknown fat binary version {version}, of {header_size} header bytes");
        return Err(Error::new(ErrorKind::Unsupported, cause).at(4));
    }
    Ok(size.saturating_add(HEADER_SIZE.into()))
}

fn size_within(data: &[u8]) -> Option<usize> {
    Some(stated_size(data).ok()?.min(data.len() as u64) as usize)
}

/// Reads the fat binary at a region's start, and gives its size too.
pub(super) fn read(region: &Region) -> Result<(Content, usize)> {
    // A fat binary that is cut off still gives the entries before the cut.
    let end = stated_size(&region.data)?;
    let region = region.slice(0..end.min(region.data.len() as u64) as usize);
    let mut parts = Vec::new();
    let mut position = u64::from(HEADER_SIZE);
    while position < end {
        let entry = limits::ENTRIES.check(parts.len() + 1);
        match entry.and_then(|()| read_entry(&region, position)) {
            Ok((part, next)) => {
                parts.push(Ok(part));
                position = next;
            }
            Err(error) => {
                parts.push(Err(region.locate(error)));
                break;
            }
        }
    }
    Ok((Content::Parts(parts), region.data.len()))
}

/// Gives the position of the next entry too.
fn read_entry(region: &Region, position: u64) -> Result<(Part, u64)> {
    let mut header = Reader::new(&region.data, position, "an entry's header");
    let (kind, _version, header_size) = (header.u16()?, header.u16()?, header.u32()?);
    let (padded_size, compressed_size) = (header.u64()?, header.u32()?);
    let (_extension, _code_version, number) = (header.u32()?, header.u32()?, header.u32()?);
    let (_source_name, flags, _reserved) = (header.u64()?, header.u64()?, header.u64()?);
    let expanded_size = header.u64()?;
    if header_size < LEAST_ENTRY_HEADER_SIZE {
        return Err(Error::damaged(position, format!("an entry's header has {header_size} bytes")));
    }
    let payload = span(&region.data, position + u64::from(header_size), padded_size, "the entry")?;
    let next = payload.end as u64;

    let packing = match kind {
        // NVIDIA's own tools alone can expand LTO IR, whatever its flags say.
        KIND_LTO_IR => None,
        _ if flags & FLAG_LZ4 != 0 => Some(Packing::Lz4(expanded_size)),
        _ if flags & FLAG_ZSTD != 0 => Some(Packing::Zstd(expanded_size)),
        _ => None,
    };
    let target = target_name(kind, number, flags);
    let mut payload = region.named(format_args!("entry {target}")).slice(payload);
    if packing.is_some() {
        let stored = span(&payload.data, 0, compressed_size.into(), "the compressed entry");
        payload = payload.slice(stored.map_err(|error| error.at(position))?);
    }
    let part = Part { target: Some(target), packing, ..Part::new(None, payload) };
    Ok((Part { is_text: kind == KIND_PTX, ..part }, next))
}

/// The name that nvcc's `-gencode` has for it.
fn target_name(kind: u16, number: u32, flags: u64) -> String {
    let suffix = match (flags & FLAG_ARCH_SPECIFIC, flags & FLAG_FAMILY_SPECIFIC) {
        (0, 0) => "",
        (0, _) => "f",
        _ => "a",
    };
    match kind {
        KIND_PTX => format!("compute_{number}{suffix}"),
        KIND_CUBIN => format!("sm_{number}{suffix}"),
        KIND_LTO_IR => format!("lto_{number}{suffix}"),
        _ => format!("kind{kind}_{number}{suffix}"),
    }
}
