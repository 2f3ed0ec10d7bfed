//! Decoding the records that kernels are launched from.

use std::ops::Range;

use gpuobj_target::{Generation, Processor, WaveSize};

use super::AmdObject;
use super::fields::{self, Bits, Layout};
use crate::{Resources, Result};

/// A kernel descriptor, or code object V2's `amd_kernel_code_t`.
#[derive(Clone, Copy, Debug)]
pub struct Descriptor<'a> {
    address: u64,
    bytes: &'a [u8],
    layout: &'static Layout,
    processor: Option<Processor>,
}

/// One field of a [`Descriptor`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field {
    /// The name in LLVM's AMDGPU documentation, in lower case.
    pub name: &'static str,
    /// The word that it is a part of, such as `compute_pgm_rsrc1`.
    pub group: Option<&'static str>,
    /// The value as stored. It is wide enough for signed and unsigned 64-bit fields.
    pub value: i128,
}

impl<'a> Descriptor<'a> {
    pub(super) fn read(
        object: &'a AmdObject,
        address: u64,
        layout: &'static Layout,
    ) -> Result<Self> {
        // No section reaches past the last address, so an overflow fails as it should.
        let start = address.min(u64::MAX - layout.size);
        let bytes = object.elf.bytes_at(start..start + layout.size)?;
        Ok(Self { address, bytes, layout, processor: object.target.map(|t| t.processor()) })
    }

    /// `kernel_descriptor_t` or `amd_kernel_code_t`.
    pub fn type_name(&self) -> &'static str {
        self.layout.name
    }

    /// Where it is.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Its 64 or 256 bytes.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The same kind of record over a copy of its bytes.
    #[doc(hidden)]
    pub fn with_bytes<'b>(&self, bytes: &'b [u8]) -> Descriptor<'b> {
        Descriptor { address: self.address, bytes, layout: self.layout, processor: self.processor }
    }

    /// The fields that the processor has, in the order of their bits. For an unknown processor,
    /// those that all known ones have.
    pub fn fields(&self) -> impl Iterator<Item = Field> + use<'a> {
        self.placed_fields().map(|(field, _)| field)
    }

    /// [`Descriptor::fields`], each with its bits from the descriptor's start.
    #[doc(hidden)]
    pub fn placed_fields(&self) -> impl Iterator<Item = (Field, Range<usize>)> + use<'a> {
        let this = *self;
        self.layout.groups.iter().flat_map(move |group| {
            let present = group.fields.iter().filter(move |bits| bits.exists_on(this.processor));
            present.map(move |bits| {
                let value = bits.read(&this.bytes[group.offset..]);
                let start = group.offset * 8 + bits.start;
                (Field { name: bits.name, group: group.name, value }, start..start + bits.width)
            })
        })
    }

    /// The value of the field with this name.
    pub fn field(&self, name: &str) -> Option<i128> {
        self.fields().find(|field| field.name == name).map(|field| field.value)
    }

    /// The address of the kernel's first instruction. In a relocatable object of V3 or later the
    /// linker has yet to fill this in: use [`Kernel::code`](crate::Kernel::code).
    pub(crate) fn entry_address(&self) -> u64 {
        self.address.wrapping_add(fields::ENTRY_OFFSET.read(self.bytes) as u64)
    }

    /// The number of lanes that the kernel's waves have.
    pub fn wave_size(&self) -> WaveSize {
        let is_wave32 = fields::WAVE32.read(&self.bytes[fields::PROPERTIES_OFFSET..]) != 0;
        if is_wave32 { WaveSize::Wave32 } else { WaveSize::Wave64 }
    }

    /// Whether a workgroup may span a workgroup processor. `None` before gfx10.
    pub(crate) fn wgp_mode(&self) -> Option<bool> {
        let mode = fields::WGP_MODE.read(&self.bytes[fields::RSRC1_OFFSET..]);
        fields::WGP_MODE.exists_on(self.processor).then_some(mode != 0)
    }

    /// The number of vector registers that each lane is given.
    #[doc(hidden)]
    pub fn reserved_vgprs(&self) -> Option<u32> {
        let granules = fields::VGPR_GRANULES.read(&self.bytes[fields::RSRC1_OFFSET..]) as u32 + 1;
        Some(granules * fields::vgpr_granule(self.processor?, self.wave_size()))
    }

    /// The number of scalar registers that each wave is given, where waves share them.
    #[doc(hidden)]
    pub fn reserved_sgprs(&self) -> Option<u32> {
        let granules = fields::SGPR_GRANULES.read(&self.bytes[fields::RSRC1_OFFSET..]) as u32 + 1;
        (self.processor?.generation() < Generation::Gfx10)
            .then_some(granules * fields::SGPR_GRANULE)
    }

    /// The private memory that each lane is given, without a dynamic stack.
    #[doc(hidden)]
    pub fn scratch_bytes(&self) -> Option<u32> {
        self.layout.sizes.scratch.read(self.bytes).try_into().ok()
    }

    /// Adds what the descriptor reserves, and fills in what the metadata left out. A descriptor has
    /// register counts only in blocks, so those stay unknown.
    pub(super) fn complete(&self, resources: &mut Resources) {
        let count = |bits: &Bits| u32::try_from(bits.read(self.bytes)).ok();
        let sizes = &self.layout.sizes;
        resources.lds_bytes = resources.lds_bytes.or_else(|| count(&sizes.lds));
        resources.scratch_bytes = resources.scratch_bytes.or_else(|| count(&sizes.scratch));
        resources.vgprs = resources.vgprs.or_else(|| count(sizes.vgprs.as_ref()?));
        resources.sgprs = resources.sgprs.or_else(|| count(sizes.sgprs.as_ref()?));
        resources.wavefront_size = resources.wavefront_size.or(Some(self.wave_size().lanes()));
        resources.reserved_vgprs = self.reserved_vgprs();
        resources.reserved_sgprs = self.reserved_sgprs();
        resources.reserved_lds_bytes = count(&sizes.lds);
        resources.wgp_mode = self.wgp_mode().or(resources.wgp_mode);
    }
}
