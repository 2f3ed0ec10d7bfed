//! The sections of host ELF, PE and COFF files that hold GPU code.

use object::{FileKind, Object, ObjectKind, ObjectSection};

use super::bundle::{BundleKind, Content, Part};
use super::region::Region;
use super::walk::Walk;
use super::{kpack, offload_binary};
use crate::layout::BUNDLE_MAGIC;
use crate::reader::{Budget, span, text};
use crate::{Error, ErrorKind, Result};

enum Holds<'a> {
    Bundles,
    OffloadBinaries,
    /// One entry, with this id.
    Entry(&'a [u8]),
    KpackReference,
    /// Code in a container that we don't read, and what to say of it.
    Foreign(&'static str),
}

impl<'a> Holds<'a> {
    /// PE images cut section names to 8 bytes.
    fn by_name(name: &'a [u8], is_linked: bool) -> Option<Self> {
        match name {
            b".hip_fatbin" | b".hip_fat" => Some(Self::Bundles),
            b".llvm.offloading" | b".llvm.of" => Some(Self::OffloadBinaries),
            b".rocm_kpack_ref" | b".kpackrf" => Some(Self::KpackReference),
            b".nv_fatbin" | b".nv_fatb" => {
                Some(Self::Foreign("a CUDA container, which is not supported"))
            }
            b"Intel(R) OpenCL Device Binary" => Some(Self::Foreign(
                "Intel's older container, which is not supported: give ocloc `--format zebin`",
            )),
            _ => match name.strip_prefix(BUNDLE_MAGIC)? {
                // This is no entry, but all of a program's images end to end, with the table elsewhere.
                id if is_linked && id.starts_with(b"sycl-") => {
                    Some(Self::Foreign("a SYCL container, which is not supported"))
                }
                id => Some(Self::Entry(id)),
            },
        }
    }
}

pub(super) fn recognizes(data: &[u8]) -> bool {
    match FileKind::parse(data) {
        // A COFF object's only magic is its machine number, which other data can start with.
        Ok(FileKind::Coff) => object::File::parse(data).is_ok(),
        Ok(_) => true,
        Err(_) => data.starts_with(&object::elf::ELFMAG),
    }
}

pub(super) fn walk(walk: &mut Walk, region: &Region) -> Result<()> {
    let file = object::File::parse(&*region.data).map_err(|error| {
        let size = region.data.len();
        Error::damaged(0, format!("truncated or damaged host binary of {size} bytes: {error}"))
    })?;
    if file.kind() == ObjectKind::Core {
        return Err(Error::new(
            ErrorKind::Unrecognized,
            "it is a core dump, which `gpuobj core` reads",
        ));
    }
    let mut names = Budget::new(region.data.len(), "section names");
    let mut unclaimed = region.data.len();
    let mut entries = Vec::new();
    let (mut bad_name, mut foreign) = (None, None);
    let is_linked = file.kind() != ObjectKind::Relocatable;
    for section in file.sections() {
        let name = section.name_bytes().unwrap_or_else(|error| {
            bad_name = Some(format!("section {}: {error}", section.index()));
            b""
        });
        names.spend(name.len())?;
        // The fat binary takes no room in a debug file, or once it has moved to a kpack archive.
        let (Some(holds), Some((offset, size))) =
            (Holds::by_name(name, is_linked), section.file_range())
        else {
            continue;
        };
        let named = region.named(format_args!("section {}", text(name)));
        let range = span(&region.data, offset, size, "the section").unwrap_or_else(|error| {
            walk.report(named.locate(error));
            offset.min(region.data.len() as u64) as usize..region.data.len()
        });
        unclaimed = unclaimed
            .checked_sub(range.len())
            .ok_or_else(|| Error::damaged(offset, "sections of GPU code overlap"))?;
        let content = named.slice(range);
        match holds {
            Holds::Bundles => walk.bundles(&content),
            Holds::OffloadBinaries => offload_binary::walk(walk, &content),
            Holds::Entry(id) => entries.push(Ok(Part::new(Some(text(id).into_owned()), content))),
            Holds::KpackReference => kpack::follow_reference(walk, &content),
            Holds::Foreign(container) => foreign = Some(container),
        }
    }
    if !entries.is_empty() {
        walk.push(BundleKind::Sections, region.slice(0..0), Content::Parts(entries));
    }
    if let Some(container) = foreign.filter(|_| region.depth == 1 && walk.is_empty()) {
        let cause = format!("its GPU code is in {container}");
        walk.report(Error::new(ErrorKind::Unrecognized, cause));
    }
    bad_name.map_or(Ok(()), |cause| Err(Error::damaged(0, cause)))
}
