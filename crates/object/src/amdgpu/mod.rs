//! AMD code objects, V2 to V6.

mod arguments;
mod descriptor;
mod fields;
mod kernels;
mod pal;
mod records;
mod target;

use bytes::Bytes;
use gpuobj_target::TargetId;
use object::elf::{ELFOSABI_NONE, EM_AMDGPU};

pub use arguments::{Argument, ArgumentKind};
pub use descriptor::{Descriptor, Field};

use crate::reader::{Reader, text};
use crate::{
    CodeObject, Elf, Error, ErrorKind, Function, Kernel, Metadata, Note, RelocationField, Result,
};

const ELFOSABI_AMDGPU_HSA: u8 = 64;

/// A note's owner and type.
type NoteType = (&'static [u8], u32);

const NOTE_VERSION: NoteType = (b"AMD", 1);
const NOTE_ISA_VERSION: NoteType = (b"AMD", 3);
const NOTE_YAML_METADATA: NoteType = (b"AMD", 10);
const NOTE_METADATA: NoteType = (b"AMDGPU", 32);

impl Note<'_> {
    fn is(&self, note_type: NoteType) -> bool {
        (self.name, self.kind) == note_type
    }

    fn locate(&self, error: Error) -> Error {
        error.shifted(self.offset).within("metadata note")
    }
}

/// An AMD code object, relocatable or linked. Most of what it answers is in [`CodeObject`].
#[derive(Clone, Debug)]
pub struct AmdObject {
    elf: Elf,
    target: Option<TargetId>,
    target_name: String,
}

impl AmdObject {
    /// Reads the headers. The processor need not be a known one.
    pub fn parse(data: Bytes) -> Result<Self> {
        let elf = Elf::parse(data)?;
        if elf.machine() != EM_AMDGPU {
            let cause = format!("not an AMD GPU code object: ELF machine {}", elf.machine());
            return Err(Error::new(ErrorKind::Unrecognized, cause).at(18));
        }
        let mut object = Self { elf, target: None, target_name: String::new() };
        object.target = target::identify(&object);
        object.target_name = match object.target {
            Some(target) => target.to_string(),
            None => target::unknown_name(&object),
        };
        Ok(object)
    }

    /// The code object version, 2 to 6 so far. `None` if the object is not for HSA, but for PAL
    /// or Mesa.
    pub fn version(&self) -> Option<u32> {
        let stated = || Reader::new(self.note(NOTE_VERSION)?.data, 0, "the version").u32().ok();
        match (self.elf.os_abi(), self.elf.abi_version()) {
            (ELFOSABI_AMDGPU_HSA, 0) => stated().or(Some(2)),
            (ELFOSABI_AMDGPU_HSA, abi) => Some(u32::from(abi) + 2),
            (ELFOSABI_NONE, _) => stated(),
            _ => None,
        }
    }

    /// The version of the generic target that the code was built for, or 0 if it wasn't.
    pub fn generic_version(&self) -> u8 {
        (self.elf.flags() >> target::GENERIC_VERSION_SHIFT) as u8
    }

    /// The full name that the runtime uses, such as `amdgcn-amd-amdhsa--gfx90a:xnack+`.
    pub fn isa_name(&self) -> String {
        format!("amdgcn-amd-{}--{}", target::os_name(self.elf.os_abi()), self.target_name)
    }

    /// Decodes the 64-byte kernel descriptor at an address.
    #[doc(hidden)]
    pub fn kernel_descriptor_at(&self, address: u64) -> Result<Descriptor<'_>> {
        Descriptor::read(self, address, &fields::KERNEL_DESCRIPTOR)
    }

    /// Decodes the 256-byte `amd_kernel_code_t` at an address, as code object V2 has before each
    /// kernel's code.
    #[doc(hidden)]
    pub fn kernel_code_at(&self, address: u64) -> Result<Descriptor<'_>> {
        Descriptor::read(self, address, &fields::KERNEL_CODE)
    }

    /// Whether it is a PAL pipeline. Its kernels are the pipeline's stages, which have no
    /// descriptors.
    pub fn is_pal(&self) -> bool {
        self.elf.os_abi() == pal::ELFOSABI_AMDGPU_PAL
    }

    fn note(&self, note_type: NoteType) -> Option<Note<'_>> {
        self.elf.notes().ok()?.into_iter().find(|note| note.is(note_type))
    }

    /// Whether what a kernel is launched from is an `amd_kernel_code_t`, which lies among the code.
    fn is_kernel_code(&self, address: u64) -> bool {
        self.elf.abi_version() == 0 && self.elf.section_at(address).is_some_and(|s| s.is_code())
    }
}

impl CodeObject for AmdObject {
    fn elf(&self) -> &Elf {
        &self.elf
    }

    fn target_name(&self) -> &str {
        &self.target_name
    }

    fn target_id(&self) -> Option<TargetId> {
        self.target
    }

    fn as_amd(&self) -> Option<&AmdObject> {
        Some(self)
    }

    fn kernels(&self) -> Result<Vec<Kernel<'_>>> {
        kernels::kernels(self)
    }

    fn functions(&self) -> Result<Vec<Function<'_>>> {
        self.elf.require_sections()?;
        kernels::functions(self, &self.symbols()?)
    }

    fn metadata(&self) -> Result<Metadata> {
        let read = |note: &Note<'_>| {
            let tree = match (note.name, note.kind) {
                NOTE_METADATA => Metadata::from_msgpack(note.data),
                NOTE_YAML_METADATA => Metadata::from_yaml(&text(note.data)),
                _ => return None,
            };
            Some(tree.map_err(|error| note.locate(error)))
        };
        let trees = self.elf.notes()?.iter().filter_map(read).collect::<Result<_>>()?;
        Metadata::merge(trees, |key| !key.ends_with(".version") && key != "Version")
    }

    fn descriptor(&self, kernel: &Kernel<'_>) -> Result<Option<Descriptor<'_>>> {
        let read = |address| match self.is_kernel_code(address) {
            true => self.kernel_code_at(address),
            false => self.kernel_descriptor_at(address),
        };
        kernel.descriptor_address.map(read).transpose()
    }

    fn relocation_field(&self, kind: u32) -> Option<RelocationField> {
        const R_AMDGPU_NONE: u32 = 0;
        const R_AMDGPU_ABS32_LO: u32 = 1;
        const R_AMDGPU_ABS32_HI: u32 = 2;
        const R_AMDGPU_ABS64: u32 = 3;
        const R_AMDGPU_ABS32: u32 = 6;
        match kind {
            R_AMDGPU_NONE => Some(RelocationField::Unused),
            R_AMDGPU_ABS32_LO | R_AMDGPU_ABS32 => Some(RelocationField::Low32),
            R_AMDGPU_ABS32_HI => Some(RelocationField::High32),
            R_AMDGPU_ABS64 => Some(RelocationField::Full64),
            _ => None,
        }
    }
}
