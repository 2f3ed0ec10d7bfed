//! The sections of host ELF, PE and COFF files that hold GPU code.

use std::ops::Range;

use object::{FileKind, Object, ObjectKind, ObjectSection, SectionKind};

use super::bundle::{BundleKind, Content, Origin};
use super::embedded::Search;
use super::part::Part;
use super::region::Region;
use super::unread::Unread;
use super::walk::Walk;
use super::{fatbin, kpack, offload_binary, sycl};
use crate::layout::{BUNDLE_MAGIC, ELF_MAGIC};
use crate::reader::{Budget, span, text};
use crate::{Error, ErrorKind, Result};

enum Holds<'a> {
    Bundles,
    OffloadBinaries,
    Fatbins(Origin),
    /// One entry, with its id if it has one.
    Entry(Option<&'a [u8]>),
    KpackReference,
    /// All of a program's SYCL images end to end, with their table elsewhere.
    SyclImages,
    Unread(Unread),
    /// Anything, which may include GPU code.
    Data,
}

impl<'a> Holds<'a> {
    /// PE images cut section names to 8 bytes.
    fn by_name(name: &'a [u8], is_linked: bool) -> Option<Self> {
        Some(match name {
            b".hip_fatbin" | b".hip_fat" => Self::Bundles,
            b".llvm.offloading" | b".llvm.of" => Self::OffloadBinaries,
            b".rocm_kpack_ref" | b".kpackrf" => Self::KpackReference,
            b".nv_fatbin" | b".nv_fatb" => Self::Fatbins(Origin::Registered),
            b"__nv_relfatbin" | b"__nv_rel" => Self::Fatbins(Origin::Unlinked),
            // ocloc wraps the SPIR-V that it compiled in an ELF file of no machine.
            b"SPIRV Object" => Self::Entry(None),
            b"Intel(R) OpenCL Device Binary" => Self::Unread(Unread::OldIntelBinary),
            _ => match name.strip_prefix(BUNDLE_MAGIC)? {
                id if is_linked && id.starts_with(b"sycl-") => Self::SyclImages,
                id => Self::Entry(Some(id)),
            },
        })
    }

    fn by_kind(kind: SectionKind) -> Option<Self> {
        use SectionKind::{Data, ReadOnlyData, ReadOnlyDataWithRel, ReadOnlyString};
        matches!(kind, Data | ReadOnlyData | ReadOnlyDataWithRel | ReadOnlyString)
            .then_some(Self::Data)
    }
}

pub(super) fn recognizes(data: &[u8]) -> bool {
    match FileKind::parse(data) {
        // A COFF object's only magic is its machine number, which other data can start with.
        Ok(FileKind::Coff) => object::File::parse(data).is_ok(),
        Ok(_) => true,
        Err(_) => data.starts_with(ELF_MAGIC),
    }
}

/// Whether a file that starts with these bytes could pass [`recognizes`].
pub(super) fn may_recognize(head: &[u8]) -> bool {
    head.starts_with(b"MZ") || head.starts_with(ELF_MAGIC) || FileKind::parse(head).is_ok()
}

pub(super) fn walk(walk: &mut Walk, region: &Region) -> Result<()> {
    let file = object::File::parse(&*region.data).map_err(|error| {
        let size = region.data.len();
        Error::damaged(0, format!("truncated or damaged host binary of {size} bytes: {error}"))
    })?;
    if file.kind() == ObjectKind::Core {
        let cause = "it is a core dump, which `gpuobj core` reads";
        return Err(Error::new(ErrorKind::Unrecognized, cause));
    }
    let region = &region.with_origin(Origin::Registered);
    let is_linked = file.kind() != ObjectKind::Relocatable;
    let sycl_table = file.section_by_name(sycl::TABLE_SECTION).filter(|_| is_linked);

    let mut names = Budget::new(region.data.len(), "section names");
    let mut unclaimed = region.data.len();
    let mut entries = Vec::new();
    let mut data_sections = Vec::new();
    let mut bad_name = None;
    for section in file.sections() {
        let name = section.name_bytes().unwrap_or_else(|error| {
            bad_name = Some(format!("section {}: {error}", section.index()));
            b""
        });
        names.spend(name.len())?;
        let holds = Holds::by_name(name, is_linked).or_else(|| Holds::by_kind(section.kind()));
        // The fat binary takes no room in a debug file, or once it has moved to a kpack archive.
        let (Some(holds), Some((offset, size))) = (holds, section.file_range()) else { continue };
        if size == 0 && matches!(holds, Holds::Data) {
            continue;
        }
        let named = || region.in_section(&text(name));
        let range = span(&region.data, offset, size, "the section").unwrap_or_else(|error| {
            walk.report(named().locate(error));
            offset.min(region.data.len() as u64) as usize..region.data.len()
        });
        unclaimed = unclaimed
            .checked_sub(range.len())
            .ok_or_else(|| Error::damaged(offset, "sections overlap"))?;
        let content = || named().slice(range.clone());
        match holds {
            Holds::Bundles => walk.bundles(&content()),
            Holds::OffloadBinaries => offload_binary::walk(walk, &content()),
            Holds::Fatbins(origin) => fatbin::walk(walk, &content().with_origin(origin)),
            Holds::Entry(id) => {
                entries.push(Ok(Part::new(id.map(|id| text(id).into_owned()), content())));
            }
            Holds::KpackReference => kpack::follow_reference(walk, &content()),
            Holds::SyclImages if sycl_table.is_some() => {}
            Holds::SyclImages => walk.report(Unread::SyclWithoutTable.error(region)),
            Holds::Unread(unread) => walk.report(unread.error(region)),
            Holds::Data => data_sections.push((Some(name), range)),
        }
    }
    if !entries.is_empty() {
        walk.push(BundleKind::Sections, region.slice(0..0), Content::Parts(entries));
    }
    let images = sycl_table.map(|table| sycl::walk(walk, region, &file, &table));
    let images = images.transpose()?.unwrap_or_default();

    // These finds come last, so that they don't change the numbers of the bundles above.
    if file.sections().next().is_none() {
        data_sections.push((None, 0..region.data.len()));
    }
    let data = region.with_origin(Origin::Data);
    let mut search = Search::new(region.data.len());
    for (name, range) in data_sections {
        let section = name.map_or_else(|| data.clone(), |name| data.in_section(&text(name)));
        for gap in gaps(range, &images) {
            search.run(walk, &section.slice(gap))?;
        }
    }
    bad_name.map_or(Ok(()), |cause| Err(Error::damaged(0, cause)))
}

/// The parts of a range that none of `taken`, which are in order, covers.
fn gaps(range: Range<usize>, taken: &[Range<usize>]) -> Vec<Range<usize>> {
    let from_start = &taken[taken.partition_point(|taken| taken.end <= range.start)..];
    let mut gaps = Vec::new();
    let mut start = range.start;
    for taken in from_start.iter().take_while(|taken| taken.start < range.end) {
        gaps.push(start..taken.start);
        start = taken.end;
    }
    gaps.push(start..range.end);
    gaps.retain(|gap| !gap.is_empty());
    gaps
}
