//! One entry of a bundle: a target's code.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use bytes::Bytes;
use gpuobj_target::{Feature, TargetId, Triple};
use object::LittleEndian as LE;
use object::elf::{ELFMAG, EM_AMDGPU, EM_X86_64, ET_CORE, ET_REL, FileHeader64};
use object::read::elf::FileHeader;

use super::region::Region;
use super::walk::Kind;
use crate::cuda::{PtxHeader, cubin_target};
use crate::layout::{BITCODE_MAGIC, BITCODE_WRAPPER_MAGIC, EM_CUDA, EM_INTELGT};
use crate::{AmdObject, CodeObject, Elf, Error, Uri, intel};

/// What an entry's bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Format {
    /// An AMD code object.
    AmdgpuElf,
    /// LLVM bitcode.
    Bitcode,
    /// SPIR-V.
    Spirv,
    /// An ELF file for an Intel GPU.
    Zebin,
    /// Anything else, such as host code or NVIDIA's LTO IR.
    Other,
    /// An ELF file for an NVIDIA GPU.
    Cubin,
    /// NVIDIA's PTX, which is text.
    Ptx,
}

impl Format {
    /// Tells the format from the first bytes.
    pub fn of(data: &[u8]) -> Self {
        match data.first_chunk() {
            Some(magic) if [BITCODE_MAGIC, BITCODE_WRAPPER_MAGIC].contains(&&magic[..]) => {
                Self::Bitcode
            }
            Some(b"\x03\x02\x23\x07" | b"\x07\x23\x02\x03") => Self::Spirv,
            Some(&ELFMAG) if data.get(16..18) == Some(&ET_CORE.to_le_bytes()) => Self::Other,
            Some(&ELFMAG) => match data.get(18..20) {
                Some(machine) if machine == EM_AMDGPU.to_le_bytes() => Self::AmdgpuElf,
                Some(machine) if machine == EM_INTELGT.to_le_bytes() => Self::Zebin,
                Some(machine) if machine == EM_CUDA.to_le_bytes() => Self::Cubin,
                _ if is_intel_dump(data) => Self::Zebin,
                _ => Self::Other,
            },
            _ if PtxHeader::of(data).is_some() => Self::Ptx,
            _ => Self::Other,
        }
    }

    /// The name in JSON output, such as `amdgpu_elf`.
    pub fn name(self) -> &'static str {
        match self {
            Self::AmdgpuElf => "amdgpu_elf",
            Self::Bitcode => "bitcode",
            Self::Spirv => "spirv",
            Self::Zebin => "zebin",
            Self::Other => "other",
            Self::Cubin => "cubin",
            Self::Ptx => "ptx",
        }
    }
}

/// Intel's compiler dumps each kernel's DWARF as an x86-64 relocatable object. Unlike a real one,
/// that has a program header.
fn is_intel_dump(data: &[u8]) -> bool {
    FileHeader64::<LE>::parse(data).is_ok_and(|header| {
        (header.e_type.get(LE), header.e_machine.get(LE), header.e_phnum.get(LE))
            == (ET_REL, EM_X86_64, 1)
    })
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The code for one target. It keeps alive the file or the expanded bundle that it lies in.
#[derive(Clone, Debug)]
pub struct Entry {
    bundle: usize,
    id: Option<String>,
    target: Option<String>,
    region: Region,
    stored: Option<Range<u64>>,
    launch: Option<Launch>,
}

/// How a container says that an entry's kernel is launched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// The LDS that the launch adds to the kernel's own.
    pub lds_bytes: u32,
    /// The work-items in a workgroup.
    pub workgroup_size: u32,
}

impl Entry {
    pub(super) fn new(
        bundle: usize,
        id: Option<String>,
        stated: Option<String>,
        region: Region,
    ) -> Self {
        let in_id = id.as_deref().and_then(target_in_id).map(|text| {
            text.parse::<TargetId>().map_or_else(|_| text.to_owned(), |target| target.to_string())
        });
        let target = stated.or(in_id).or_else(|| target_in_header(&region.data));
        Self { bundle, id, target, region, stored: None, launch: None }
    }

    pub(super) fn stored_at(self, stored: Option<Range<u64>>) -> Self {
        Self { stored, ..self }
    }

    pub(super) fn launched(self, launch: Option<Launch>) -> Self {
        Self { launch, ..self }
    }

    /// Gives it a target if it has none.
    #[doc(hidden)]
    pub fn default_target(&mut self, name: &str) {
        self.target.get_or_insert_with(|| name.to_owned());
    }

    pub(super) fn region(&self) -> &Region {
        &self.region
    }

    pub(super) fn is_container(&self) -> bool {
        self.format() == Format::Other && Kind::of(self.data()).is_some_and(Kind::has_entries)
    }

    /// The [`Bundle::index`](crate::Bundle::index) of the bundle that it came from.
    pub fn bundle_index(&self) -> usize {
        self.bundle
    }

    /// The bundler's id, such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`. `OffloadBinary` and kpack
    /// entries get one in the same form. A bare code object has none.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// Whether this is the host's entry, which is usually empty.
    pub fn is_host(&self) -> bool {
        self.id().is_some_and(|id| id.starts_with("host-"))
    }

    /// The target as the id states it, such as `gfx90a:xnack+`, or else as the code object's own
    /// header does, such as `skl` for a zebin. CUDA's are `sm_90a`, or `compute_90` for PTX.
    /// The processor need not be a known one.
    ///
    /// The name includes the features, so choose entries with [`Entry::is_for`] and not with `==`.
    pub fn target(&self) -> Option<&str> {
        self.target.as_deref()
    }

    /// Whether it was built for a target, as the command's `--target` takes one: `gfx90a` matches
    /// that processor with any features, and `gfx90a:xnack+` matches its code that can run with
    /// that setting. To ask what a GPU would load, generic code included, use [`Entry::loads_on`].
    pub fn is_for(&self, target: &str) -> bool {
        self.target().is_some_and(|own| target_matches(target, own))
    }

    /// The target, if it is a known AMD processor.
    pub fn target_id(&self) -> Option<TargetId> {
        self.target()?.parse().ok()
    }

    /// What the bytes are.
    pub fn format(&self) -> Format {
        Format::of(self.data())
    }

    /// The bytes, expanded.
    pub fn data(&self) -> &Bytes {
        &self.region.data
    }

    /// The number of bytes, expanded.
    pub fn size(&self) -> u64 {
        self.data().len() as u64
    }

    /// The file that holds it. That is not the container's if a reference to a kpack archive or a
    /// thin archive's member was followed.
    pub fn path(&self) -> Option<&Path> {
        self.region.path.as_deref()
    }

    /// The name of the archive member that holds it.
    pub fn member(&self) -> Option<&str> {
        self.region.member.as_deref()
    }

    /// The name of the host binary's section that holds it.
    pub fn section(&self) -> Option<&str> {
        self.region.section.as_deref()
    }

    /// How its kernel is launched. Only AKS2 states that.
    pub fn launch(&self) -> Option<Launch> {
        self.launch
    }

    /// Where the bytes are in the file, or `None` if they are compressed.
    pub fn file_offset(&self) -> Option<u64> {
        (!self.region.is_expanded()).then_some(self.region.offset)
    }

    /// The bytes of the file that are this entry's alone: its data, or what that was expanded from
    /// if it was compressed by itself. `None` in a compressed bundle.
    #[doc(hidden)]
    pub fn stored_range(&self) -> Option<Range<u64>> {
        self.stored.clone()
    }

    /// The runtime's name for it, unless it is compressed or in no file.
    pub fn uri(&self) -> Option<Uri> {
        Some(Uri::new(std::path::absolute(self.path()?).ok()?, self.file_offset()?, self.size()))
    }

    /// Where it is, for messages: `section .hip_fatbin: bundle 2: entry hipv4-…`. It is empty for
    /// a file that is one code object.
    pub fn place(&self) -> &str {
        &self.region.place
    }

    /// Adds this entry's place and offset to an error that came from its bytes.
    pub fn locate(&self, error: Error) -> Error {
        self.region.locate(error)
    }
}

/// The rule of [`Entry::is_for`]. Other vendors' and unknown processors are matched by name.
pub fn target_matches(pattern: &str, target: &str) -> bool {
    if let (Ok(pattern), Ok(target)) = (TargetId::lookup(pattern), target.parse::<TargetId>()) {
        let fits = |asked, built| asked == built || asked == Feature::Any || built == Feature::Any;
        return pattern.processor() == target.processor()
            && fits(pattern.xnack(), target.xnack())
            && fits(pattern.sramecc(), target.sramecc());
    }
    let triple = Triple::parse(pattern).and_then(|triple| triple.target);
    let pattern =
        pattern.split_once("--").map(|(_triple, id)| id).or(triple).unwrap_or(pattern).trim();
    let processor = target.split(':').next().unwrap_or(target);
    pattern.eq_ignore_ascii_case(target) || pattern.eq_ignore_ascii_case(processor)
}

fn target_in_header(data: &Bytes) -> Option<String> {
    match Format::of(data) {
        Format::AmdgpuElf => Some(AmdObject::parse(data.clone()).ok()?.target_name().to_owned()),
        Format::Zebin => intel::target_name(&Elf::parse(data.clone()).ok()?).ok()?,
        Format::Cubin => Some(cubin_target(&Elf::parse(data.clone()).ok()?)),
        Format::Ptx => Some(PtxHeader::of(data)?.target()),
        _ => None,
    }
}

/// The target that a bundler's id states, unless it is the host's.
fn target_in_id(id: &str) -> Option<&str> {
    Triple::in_bundle_id(id).filter(|_| !id.starts_with("host-"))?.target
}
