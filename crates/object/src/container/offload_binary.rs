//! LLVM's `OffloadBinary`, which `--offload-new-driver` and OpenMP write.

use super::bundle::{BundleKind, Content};
use super::part::Part;
use super::region::Region;
use super::walk::Walk;
use crate::layout::OFFLOAD_BINARY_MAGIC;
use crate::reader::{Reader, leading_zeros, span, text, until_nul};
use crate::{Error, ErrorKind, Result};

const HEADER_SIZE: u64 = 32;
const ENTRY_SIZE: u64 = 40;

/// The most of a triple or an architecture's name that is read.
const NAME_SIZE: usize = 256;

/// Walks binaries that follow each other. Together they are one bundle.
pub(super) fn walk(walk: &mut Walk, region: &Region) {
    let (mut parts, mut position) = (Vec::new(), 0);
    while let Some(zeros) = leading_zeros(&region.data[position..])
        && walk.has_room(region)
    {
        let rest = region.slice(position + zeros..region.data.len());
        match read_binary(&rest, &mut parts) {
            Ok(size) => position += zeros + size,
            Err(error) => {
                parts.push(Err(rest.locate(error)));
                break;
            }
        }
    }
    walk.push(BundleKind::OffloadBinary, region.clone(), Content::Parts(parts));
}

/// Adds one binary's entries, and returns its size.
fn read_binary(region: &Region, parts: &mut Vec<Result<Part>>) -> Result<usize> {
    let mut header = Reader::new(&region.data, 0, "the offload binary's header");
    if header.bytes(4)? != OFFLOAD_BINARY_MAGIC {
        return Err(Error::damaged(0, "expected an offload binary's magic"));
    }
    let (version, size, table, last) = (header.u32()?, header.u64()?, header.u64()?, header.u64()?);
    let (count, pair_size) = match version {
        1 => (1, 16),
        2 => (last, 24),
        _ => {
            let cause = format!("unknown offload binary version {version}");
            return Err(Error::new(ErrorKind::Unsupported, cause).at(4));
        }
    };
    if size < HEADER_SIZE {
        return Err(Error::damaged(8, format!("a total size of {size} is too small")));
    }
    let region = region.slice(span(&region.data, 0, size, "the offload binary")?);
    span(&region.data, table, count.saturating_mul(ENTRY_SIZE), "the entry table")?;
    let mut binary = Binary { region: &region, pair_size, unclaimed: size };
    crate::limits::ENTRIES.check(parts.len() + count as usize)?;
    for position in (0..count).map(|index| table + index * ENTRY_SIZE) {
        parts.push(binary.entry(position).map_err(|error| region.locate(error)));
        if binary.unclaimed == 0 {
            parts.pop();
            return Err(Error::damaged(position, "the offload binary's entries overlap"));
        }
    }
    Ok(region.data.len())
}

struct Binary<'a> {
    region: &'a Region,
    pair_size: u64,
    /// The bytes that no image or string map has taken. The header keeps it above 0.
    unclaimed: u64,
}

impl Binary<'_> {
    fn entry(&mut self, position: u64) -> Result<Part> {
        let data = &self.region.data;
        let mut entry = Reader::new(data, position, "the entry");
        let (_image_kind, offload_kind, _flags) = (entry.u16()?, entry.u16()?, entry.u32()?);
        let (map, count, offset, size) = (entry.u64()?, entry.u64()?, entry.u64()?, entry.u64()?);
        let map = span(data, map, count.saturating_mul(self.pair_size), "the string map")?;
        let image = span(data, offset, size, "the image")?;
        self.unclaimed = self.unclaimed.saturating_sub(map.len() as u64 + size);

        let (mut triple, mut arch) = Default::default();
        for position in map.step_by(self.pair_size as usize) {
            let mut pair = Reader::new(data, position as u64, "the string map");
            match self.string(pair.u64()?)? {
                b"triple" => triple = text(self.string(pair.u64()?)?),
                b"arch" => arch = text(self.string(pair.u64()?)?),
                _ => {}
            }
        }
        let kind = match offload_kind {
            1 => "openmp",
            2 => "cuda",
            // LLVM 20 and earlier number HIP 3.
            3 | 4 => "hip",
            8 => "sycl",
            _ => "none",
        };
        let fields = triple.splitn(4, '-').chain(std::iter::repeat("")).take(4);
        let id = format!("{kind}-{}-{arch}", fields.collect::<Vec<_>>().join("-"));
        let region = self.region.named(format_args!("entry {id}")).slice(image);
        Ok(Part::new(Some(id), region))
    }

    fn string(&self, offset: u64) -> Result<&[u8]> {
        let rest = &self.region.data[span(&self.region.data, offset, 1, "a string")?.start..];
        Ok(until_nul(&rest[..rest.len().min(NAME_SIZE)]))
    }
}
