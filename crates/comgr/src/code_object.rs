//! What a loader asks: a code object's ISA, its place in a bundle, and an address's place in its file.

use std::ops::Range;

use gpuobj_object::layout::BUNDLE_MAGIC;
use gpuobj_object::{CodeObject, bundle_table};
use gpuobj_target::Feature;
use object::elf::{ET_DYN, PT_LOAD};

use crate::contents::Contents;
use crate::isa::{IsaName, IsaTarget};
use crate::{Data, DataKind, Error, Result, Version};

const DEVICE_ENTRY_PREFIXES: [&[u8]; 3] = [b"hip-", b"hipv4-", b"hcc-"];
/// The HIP runtime has only a pointer to a program's fat binary. It passes this many bytes of it, and
/// adds the offsets that it gets to the pointer. So data of exactly this size need hold only the table.
const HIP_FAT_BINARY_HEAD: usize = 4096;

/// Where an address of an executable lies in its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FilePlace {
    /// The offset from the file's start.
    pub offset: u64,
    /// The bytes up to the segment's end in memory, or with `nobits` up to its end in the file, which
    /// wraps below zero. comgr has the two the wrong way round, and they are kept so.
    pub slice_size: u64,
    /// Whether the address is past the bytes that the file has for its segment.
    pub nobits: bool,
}

impl Data {
    /// The ISA of a relocatable or an executable.
    pub fn isa_name(self) -> Result<String> {
        self.object_of(&[DataKind::RELOCATABLE, DataKind::EXECUTABLE])?.contents()?.isa_name()
    }

    /// For each ISA name, the bytes of a code object that runs on it. The data is an uncompressed bundle
    /// or one code object. As in comgr, a code object answers only the first open query that it suits.
    pub fn find_code_objects(
        self,
        isas: &[&[u8]],
        version: Version,
    ) -> Result<Vec<Option<Range<usize>>>> {
        let object = self.object_of(&[DataKind::FATBIN, DataKind::BYTES, DataKind::EXECUTABLE])?;
        let contents = object.contents().map_err(Error::failed)?;
        let queries: Vec<_> =
            isas.iter().map(|&name| (name, IsaName::parse(name, version).ok())).collect();
        let mut found = vec![None; isas.len()];
        for (name, range) in contents.code_objects()? {
            let built_for = IsaName::parse(&name, version).ok();
            let suits = |(gpu_name, gpu): &(&[u8], Option<IsaName>)| {
                *gpu_name == name || built_for.iter().zip(gpu).any(|(code, gpu)| runs_on(code, gpu))
            };
            let mut open = found.iter_mut().zip(&queries).filter(|(answer, _)| answer.is_none());
            if let Some((answer, _)) = open.find(|(_, query)| suits(query)) {
                *answer = Some(range).filter(|range| !range.is_empty());
            }
        }
        Ok(found)
    }

    /// Where an address of an executable of V4 or later lies in its file.
    pub fn locate_address(self, address: u64) -> Result<FilePlace> {
        let contents = self.object_of(&[DataKind::EXECUTABLE])?.contents()?;
        let object = contents.code_object().map_err(Error::failed)?;
        if object.version() < Some(4) || object.elf().file_type() != ET_DYN {
            return Err(Error::failed("not a linked HSA code object of V4 or later"));
        }
        let segments = object.elf().segments().map_err(Error::failed)?;
        let place = segments.iter().filter(|segment| segment.kind == PT_LOAD).find_map(|segment| {
            let into = address.checked_sub(segment.address).filter(|&n| n < segment.memory_size)?;
            let nobits = into >= segment.file_size;
            let end = if nobits { segment.file_size } else { segment.memory_size };
            let offset = segment.offset.checked_add(into)?;
            Some(FilePlace { offset, slice_size: end.wrapping_sub(into), nobits })
        });
        place.ok_or_else(|| Error::invalid(format!("no segment holds the address {address:#x}")))
    }
}

/// Stricter than `TargetId::runs_on`: a feature that the GPU's name leaves open doesn't match a stated
/// one, and a generic target matches only itself. Runtimes ask for the generic name separately.
fn runs_on(code: &IsaName, gpu: &IsaName) -> bool {
    let (IsaTarget::Gpu(code), IsaTarget::Gpu(gpu)) = (code.target, gpu.target) else {
        return code.target == gpu.target;
    };
    let allows = |code, gpu| code == Feature::Any || code == gpu;
    code.processor() == gpu.processor()
        && allows(code.xnack(), gpu.xnack())
        && allows(code.sramecc(), gpu.sramecc())
}

impl Contents {
    fn isa_name(&self) -> Result<String> {
        let object = self.code_object()?;
        match object.target_id() {
            Some(_) => Ok(object.isa_name()),
            None => Err(Error::invalid(format!("unknown processor {}", object.target_name()))),
        }
    }

    /// The ISA name and the bytes of each code object.
    fn code_objects(&self) -> Result<Vec<(Vec<u8>, Range<usize>)>> {
        let length = self.bytes.len();
        match self.kind {
            DataKind::EXECUTABLE => {}
            _ if length < BUNDLE_MAGIC.len() => {
                return Err(Error::failed("too short for a bundle"));
            }
            _ if self.bytes.starts_with(BUNDLE_MAGIC) => return self.bundle_entries(),
            DataKind::BYTES => {}
            _ => return Err(Error::invalid("not an uncompressed offload bundle")),
        }
        Ok(vec![(self.isa_name()?.into(), 0..length)])
    }

    fn bundle_entries(&self) -> Result<Vec<(Vec<u8>, Range<usize>)>> {
        let is_head = self.kind == DataKind::FATBIN && self.bytes.len() == HIP_FAT_BINARY_HEAD;
        let limit = if is_head { usize::MAX } else { self.bytes.len() } as u64;
        let mut entries = Vec::new();
        for (id, offset, size) in bundle_table(&self.bytes).map_err(Error::failed)? {
            let end = offset.checked_add(size).filter(|&end| size == 0 || end <= limit);
            let end = end.ok_or_else(|| {
                Error::failed(format!("the bundle is truncated in the entry {}", id.escape_ascii()))
            })?;
            let isa = DEVICE_ENTRY_PREFIXES.iter().find_map(|prefix| id.strip_prefix(*prefix));
            entries.extend(isa.map(|isa| (isa.to_vec(), offset as usize..end as usize)));
        }
        Ok(entries)
    }
}
