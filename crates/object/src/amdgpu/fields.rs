//! The layouts of the kernel descriptor and of `amd_kernel_code_t`.

use gpuobj_target::Capability::{
    self, Dx10ClampAndIeeeMode, NamedBarriers, UnifiedRegisters, VgprBanks, WideUserSgprCount,
};
use gpuobj_target::Generation::{self, Gfx9, Gfx10, Gfx11, Gfx12};
use gpuobj_target::{Processor, WaveSize};

use crate::layout::DESCRIPTOR_ENTRY_OFFSET as ENTRY;

/// The processors that have a field.
#[derive(Clone, Copy, Debug)]
enum On {
    All,
    From(Generation),
    Before(Generation),
    /// From the first generation up to and including the second.
    Span(Generation, Generation),
    With(Capability),
    Without(Capability),
    /// The processors of a generation that lack something.
    OnlyWithout(Generation, Capability),
}

use On::{Before, From, OnlyWithout, Span, With, Without};

impl On {
    fn includes(self, processor: Processor) -> bool {
        let generation = processor.generation();
        match self {
            Self::All => true,
            From(first) => generation >= first,
            Before(next) => generation < next,
            Span(first, last) => (first..=last).contains(&generation),
            With(capability) => processor.has(capability),
            Without(capability) => !processor.has(capability),
            OnlyWithout(only, capability) => generation == only && !processor.has(capability),
        }
    }
}

/// A field, by its bits from the start of its group.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bits {
    pub name: &'static str,
    pub start: usize,
    pub width: usize,
    is_signed: bool,
    on: On,
}

const fn bits(name: &'static str, start: usize, width: usize) -> Bits {
    Bits { name, start, width, is_signed: false, on: On::All }
}

const fn bytes(name: &'static str, offset: usize, size: usize) -> Bits {
    bits(name, offset * 8, size * 8)
}

impl Bits {
    const fn on(self, on: On) -> Self {
        Self { on, ..self }
    }

    const fn signed(self) -> Self {
        Self { is_signed: true, ..self }
    }

    pub fn exists_on(&self, processor: Option<Processor>) -> bool {
        processor.map_or(matches!(self.on, On::All), |processor| self.on.includes(processor))
    }

    pub fn read(&self, group: &[u8]) -> i128 {
        let bytes = &group[self.start / 8..(self.start + self.width).div_ceil(8)];
        let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte));
        let unused = 128 - self.width;
        let top = word >> (self.start % 8) << unused;
        if self.is_signed { top.cast_signed() >> unused } else { (top >> unused).cast_signed() }
    }
}

#[derive(Debug)]
pub(super) struct Group {
    pub name: Option<&'static str>,
    pub offset: usize,
    pub fields: &'static [Bits],
}

const fn word(name: &'static str, offset: usize, fields: &'static [Bits]) -> Group {
    Group { name: Some(name), offset, fields }
}

const fn plain(fields: &'static [Bits]) -> Group {
    Group { name: None, offset: 0, fields }
}

/// The fields that give a kernel's resources.
#[derive(Debug)]
pub(super) struct Sizes {
    pub lds: Bits,
    pub scratch: Bits,
    pub vgprs: Option<Bits>,
    pub sgprs: Option<Bits>,
}

#[derive(Debug)]
pub(super) struct Layout {
    pub name: &'static str,
    pub size: u64,
    pub groups: &'static [Group],
    pub sizes: Sizes,
}

// Both layouts have these in the same place.
pub(super) const ENTRY_OFFSET: Bits =
    bytes("kernel_code_entry_byte_offset", ENTRY.start, ENTRY.end - ENTRY.start).signed();
pub(super) const RSRC1_OFFSET: usize = 48;
pub(super) const PROPERTIES_OFFSET: usize = 56;
pub(super) const WGP_MODE: Bits = bits("wgp_mode", 29, 1).on(From(Gfx10));
pub(super) const WAVE32: Bits = bits("enable_wavefront_size32", 10, 1).on(From(Gfx10));

pub(super) const VGPR_GRANULES: Bits = bits("granulated_workitem_vgpr_count", 0, 6);
pub(super) const SGPR_GRANULES: Bits = bits("granulated_wavefront_sgpr_count", 6, 4);

/// The unit of [`SGPR_GRANULES`], which only processors before gfx10 read.
pub(super) const SGPR_GRANULE: u32 = 8;

/// The unit of [`VGPR_GRANULES`]. It doubles where a wave can address more than 256 registers.
pub(super) fn vgpr_granule(processor: Processor, wave_size: WaveSize) -> u32 {
    let is_doubled = processor.has(UnifiedRegisters) || processor.has(VgprBanks);
    (256 / wave_size.lanes()) << u32::from(is_doubled)
}

const LDS: Bits = bytes("group_segment_fixed_size", 0, 4);
const SCRATCH: Bits = bytes("private_segment_fixed_size", 4, 4);

pub(super) static KERNEL_DESCRIPTOR: Layout = Layout {
    name: "kernel_descriptor_t",
    size: 64,
    groups: &[
        plain(&[LDS, SCRATCH, bytes("kernarg_size", 8, 4), ENTRY_OFFSET]),
        word("compute_pgm_rsrc3", 44, RSRC3),
        word("compute_pgm_rsrc1", RSRC1_OFFSET, RSRC1),
        word("compute_pgm_rsrc2", 52, RSRC2),
        word("kernel_code_properties", PROPERTIES_OFFSET, USER_SGPRS),
        word(
            "kernel_code_properties",
            PROPERTIES_OFFSET,
            &[WAVE32, bits("uses_dynamic_stack", 11, 1)],
        ),
        word("kernarg_preload", 58, KERNARG_PRELOAD),
    ],
    sizes: Sizes { lds: LDS, scratch: SCRATCH, vgprs: None, sgprs: None },
};

const V2_SCRATCH: Bits = bytes("workitem_private_segment_byte_size", 60, 4);
const V2_LDS: Bits = bytes("workgroup_group_segment_byte_size", 64, 4);
const V2_SGPRS: Bits = bytes("wavefront_sgpr_count", 84, 2);
const V2_VGPRS: Bits = bytes("workitem_vgpr_count", 86, 2);

pub(super) static KERNEL_CODE: Layout = Layout {
    name: "amd_kernel_code_t",
    size: 256,
    groups: &[
        plain(V2_HEAD),
        word("compute_pgm_rsrc1", RSRC1_OFFSET, RSRC1),
        word("compute_pgm_rsrc2", 52, RSRC2),
        word("kernel_code_properties", PROPERTIES_OFFSET, USER_SGPRS),
        word("kernel_code_properties", PROPERTIES_OFFSET, V2_PROPERTIES),
        plain(V2_TAIL),
    ],
    sizes: Sizes { lds: V2_LDS, scratch: V2_SCRATCH, vgprs: Some(V2_VGPRS), sgprs: Some(V2_SGPRS) },
};

const RSRC1: &[Bits] = &[
    VGPR_GRANULES,
    SGPR_GRANULES,
    bits("priority", 10, 2),
    bits("float_round_mode_32", 12, 2),
    bits("float_round_mode_16_64", 14, 2),
    bits("float_denorm_mode_32", 16, 2),
    bits("float_denorm_mode_16_64", 18, 2),
    bits("priv", 20, 1),
    bits("enable_dx10_clamp", 21, 1).on(With(Dx10ClampAndIeeeMode)),
    bits("enable_wg_rr_en", 21, 1).on(From(Gfx12)),
    bits("debug_mode", 22, 1),
    bits("enable_ieee_mode", 23, 1).on(With(Dx10ClampAndIeeeMode)),
    bits("disable_perf", 23, 1).on(From(Gfx12)),
    bits("bulky", 24, 1),
    bits("cdbg_user", 25, 1),
    bits("fp16_ovfl", 26, 1).on(From(Gfx9)),
    bits("flat_scratch_is_nv", 27, 1).on(With(Capability::Gfx125Controls)),
    WGP_MODE,
    bits("mem_ordered", 30, 1).on(From(Gfx10)),
    bits("fwd_progress", 31, 1).on(From(Gfx10)),
];

const RSRC2: &[Bits] = &[
    bits("enable_private_segment", 0, 1),
    bits("user_sgpr_count", 1, 5).on(Without(WideUserSgprCount)),
    bits("user_sgpr_count", 1, 6).on(With(WideUserSgprCount)),
    bits("enable_trap_handler", 6, 1).on(Before(Gfx12)),
    bits("enable_dynamic_vgpr", 6, 1).on(OnlyWithout(Gfx12, WideUserSgprCount)),
    bits("enable_sgpr_workgroup_id_x", 7, 1),
    bits("enable_sgpr_workgroup_id_y", 8, 1),
    bits("enable_sgpr_workgroup_id_z", 9, 1),
    bits("enable_sgpr_workgroup_info", 10, 1),
    bits("enable_vgpr_workitem_id", 11, 2),
    bits("enable_exception_address_watch", 13, 1),
    bits("enable_exception_memory", 14, 1),
    bits("granulated_lds_size", 15, 9),
    bits("enable_exception_ieee_754_fp_invalid_operation", 24, 1),
    bits("enable_exception_fp_denormal_source", 25, 1),
    bits("enable_exception_ieee_754_fp_division_by_zero", 26, 1),
    bits("enable_exception_ieee_754_fp_overflow", 27, 1),
    bits("enable_exception_ieee_754_fp_underflow", 28, 1),
    bits("enable_exception_ieee_754_fp_inexact", 29, 1),
    bits("enable_exception_int_divide_by_zero", 30, 1),
];

const RSRC3: &[Bits] = &[
    bits("accum_offset", 0, 6).on(With(UnifiedRegisters)),
    bits("shared_vgpr_count", 0, 4).on(Span(Gfx10, Gfx11)),
    bits("inst_pref_size", 4, 6).on(Span(Gfx11, Gfx11)),
    bits("inst_pref_size", 4, 8).on(From(Gfx12)),
    bits("trap_on_start", 10, 1).on(Span(Gfx11, Gfx11)),
    bits("trap_on_end", 11, 1).on(Span(Gfx11, Gfx11)),
    bits("glg_en", 13, 1).on(From(Gfx12)),
    bits("named_bar_cnt", 14, 3).on(With(NamedBarriers)),
    bits("tg_split", 16, 1).on(With(UnifiedRegisters)),
    bits("enable_dynamic_vgpr", 17, 1).on(With(Capability::Gfx125Controls)),
    bits("tcp_split", 18, 3).on(With(Capability::Gfx125Controls)),
    bits("enable_didt_throttle", 21, 1).on(With(Capability::Gfx125Controls)),
    bits("image_op", 31, 1).on(From(Gfx11)),
];

const USER_SGPRS: &[Bits] = &[
    bits("enable_sgpr_private_segment_buffer", 0, 1),
    bits("enable_sgpr_dispatch_ptr", 1, 1),
    bits("enable_sgpr_queue_ptr", 2, 1),
    bits("enable_sgpr_kernarg_segment_ptr", 3, 1),
    bits("enable_sgpr_dispatch_id", 4, 1),
    bits("enable_sgpr_flat_scratch_init", 5, 1),
    bits("enable_sgpr_private_segment_size", 6, 1),
];

const KERNARG_PRELOAD: &[Bits] =
    &[bits("kernarg_preload_spec_length", 0, 7), bits("kernarg_preload_spec_offset", 7, 9)];

const V2_HEAD: &[Bits] = &[
    bytes("amd_code_version_major", 0, 4),
    bytes("amd_code_version_minor", 4, 4),
    bytes("amd_machine_kind", 8, 2),
    bytes("amd_machine_version_major", 10, 2),
    bytes("amd_machine_version_minor", 12, 2),
    bytes("amd_machine_version_stepping", 14, 2),
    ENTRY_OFFSET,
    bytes("kernel_code_prefetch_byte_offset", 24, 8).signed(),
    bytes("kernel_code_prefetch_byte_size", 32, 8),
    bytes("max_scratch_backing_memory_byte_size", 40, 8),
];

const V2_PROPERTIES: &[Bits] = &[
    bits("enable_sgpr_grid_workgroup_count_x", 7, 1),
    bits("enable_sgpr_grid_workgroup_count_y", 8, 1),
    bits("enable_sgpr_grid_workgroup_count_z", 9, 1),
    WAVE32,
    bits("enable_ordered_append_gds", 16, 1),
    bits("private_element_size", 17, 2),
    bits("is_ptr64", 19, 1),
    bits("is_dynamic_callstack", 20, 1),
    bits("is_debug_enabled", 21, 1),
    bits("is_xnack_enabled", 22, 1),
];

const V2_TAIL: &[Bits] = &[
    V2_SCRATCH,
    V2_LDS,
    bytes("gds_segment_byte_size", 68, 4),
    bytes("kernarg_segment_byte_size", 72, 8),
    bytes("workgroup_fbarrier_count", 80, 4),
    V2_SGPRS,
    V2_VGPRS,
    bytes("reserved_vgpr_first", 88, 2),
    bytes("reserved_vgpr_count", 90, 2),
    bytes("reserved_sgpr_first", 92, 2),
    bytes("reserved_sgpr_count", 94, 2),
    bytes("debug_wavefront_private_segment_offset_sgpr", 96, 2),
    bytes("debug_private_segment_buffer_sgpr", 98, 2),
    bytes("kernarg_segment_alignment", 100, 1),
    bytes("group_segment_alignment", 101, 1),
    bytes("private_segment_alignment", 102, 1),
    bytes("wavefront_size", 103, 1),
    bytes("call_convention", 104, 4).signed(),
    bytes("runtime_loader_kernel_symbol", 120, 8),
];
