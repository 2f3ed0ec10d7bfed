//! The directives of an `.amdhsa_kernel` block, and the descriptor's field that each sets.

use gpuobj_target::{Capability, Generation, Processor};

/// The processors on which the assembler takes a directive, among those that have its field.
#[derive(Clone, Copy)]
enum On {
    All,
    /// Those where the hardware sets up scratch memory, or those where it doesn't.
    ArchitectedScratch(bool),
    KernargPreload,
    WorkgroupProcessors,
}

/// The name after `.amdhsa_`, the field, and where the assembler takes it.
#[rustfmt::skip]
const DIRECTIVES: &[(&str, &str, On)] = &[
    ("group_segment_fixed_size", "group_segment_fixed_size", On::All),
    ("private_segment_fixed_size", "private_segment_fixed_size", On::All),
    ("kernarg_size", "kernarg_size", On::All),
    ("accum_offset", "accum_offset", On::All),
    ("shared_vgpr_count", "shared_vgpr_count", On::All),
    ("inst_pref_size", "inst_pref_size", On::All),
    ("named_barrier_count", "named_bar_cnt", On::All),
    ("tg_split", "tg_split", On::All),
    ("next_free_vgpr", "granulated_workitem_vgpr_count", On::All),
    ("next_free_sgpr", "granulated_wavefront_sgpr_count", On::All),
    ("float_round_mode_32", "float_round_mode_32", On::All),
    ("float_round_mode_16_64", "float_round_mode_16_64", On::All),
    ("float_denorm_mode_32", "float_denorm_mode_32", On::All),
    ("float_denorm_mode_16_64", "float_denorm_mode_16_64", On::All),
    ("dx10_clamp", "enable_dx10_clamp", On::All),
    ("round_robin_scheduling", "enable_wg_rr_en", On::All),
    ("ieee_mode", "enable_ieee_mode", On::All),
    ("fp16_overflow", "fp16_ovfl", On::All),
    ("workgroup_processor_mode", "wgp_mode", On::WorkgroupProcessors),
    ("memory_ordered", "mem_ordered", On::All),
    ("forward_progress", "fwd_progress", On::All),
    ("enable_private_segment", "enable_private_segment", On::ArchitectedScratch(true)),
    ("system_sgpr_private_segment_wavefront_offset", "enable_private_segment", On::ArchitectedScratch(false)),
    ("user_sgpr_count", "user_sgpr_count", On::All),
    ("system_sgpr_workgroup_id_x", "enable_sgpr_workgroup_id_x", On::All),
    ("system_sgpr_workgroup_id_y", "enable_sgpr_workgroup_id_y", On::All),
    ("system_sgpr_workgroup_id_z", "enable_sgpr_workgroup_id_z", On::All),
    ("system_sgpr_workgroup_info", "enable_sgpr_workgroup_info", On::All),
    ("system_vgpr_workitem_id", "enable_vgpr_workitem_id", On::All),
    ("exception_fp_ieee_invalid_op", "enable_exception_ieee_754_fp_invalid_operation", On::All),
    ("exception_fp_denorm_src", "enable_exception_fp_denormal_source", On::All),
    ("exception_fp_ieee_div_zero", "enable_exception_ieee_754_fp_division_by_zero", On::All),
    ("exception_fp_ieee_overflow", "enable_exception_ieee_754_fp_overflow", On::All),
    ("exception_fp_ieee_underflow", "enable_exception_ieee_754_fp_underflow", On::All),
    ("exception_fp_ieee_inexact", "enable_exception_ieee_754_fp_inexact", On::All),
    ("exception_int_div_zero", "enable_exception_int_divide_by_zero", On::All),
    ("user_sgpr_private_segment_buffer", "enable_sgpr_private_segment_buffer", On::ArchitectedScratch(false)),
    ("user_sgpr_dispatch_ptr", "enable_sgpr_dispatch_ptr", On::All),
    ("user_sgpr_queue_ptr", "enable_sgpr_queue_ptr", On::All),
    ("user_sgpr_kernarg_segment_ptr", "enable_sgpr_kernarg_segment_ptr", On::All),
    ("user_sgpr_dispatch_id", "enable_sgpr_dispatch_id", On::All),
    ("user_sgpr_flat_scratch_init", "enable_sgpr_flat_scratch_init", On::ArchitectedScratch(false)),
    ("user_sgpr_private_segment_size", "enable_sgpr_private_segment_size", On::All),
    ("wavefront_size32", "enable_wavefront_size32", On::All),
    ("uses_dynamic_stack", "uses_dynamic_stack", On::All),
    ("user_sgpr_kernarg_preload_length", "kernarg_preload_spec_length", On::KernargPreload),
    ("user_sgpr_kernarg_preload_offset", "kernarg_preload_spec_offset", On::KernargPreload),
];

impl On {
    fn includes(self, processor: Processor) -> bool {
        match self {
            Self::All => true,
            Self::ArchitectedScratch(wanted) => {
                wanted == processor.has(Capability::ArchitectedScratch)
            }
            Self::KernargPreload => processor.has(Capability::AlignedTuples),
            Self::WorkgroupProcessors => !processor.has(Capability::Gfx125Controls),
        }
    }
}

/// The directive that sets a field, if the assembler has one for the processor.
pub(super) fn setting(field: &str, processor: Processor) -> Option<&'static str> {
    let found = DIRECTIVES.iter().find(|(_, name, on)| *name == field && on.includes(processor));
    found.map(|(directive, ..)| *directive)
}

/// How a directive's value becomes its field's: `ceil((value + extra) / unit) - base`.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub extra: u32,
    pub unit: u32,
    pub base: u32,
}

impl Scale {
    pub fn of(directive: &str, processor: Processor, vgpr_granule: u32) -> Self {
        let (extra, unit, base) = match directive {
            "next_free_vgpr" => (0, vgpr_granule, 1),
            // The assembler adds room for `vcc`, `flat_scratch` and, from gfx8, `xnack_mask`.
            "next_free_sgpr" if processor.generation() < Generation::Gfx8 => (4, 8, 1),
            "next_free_sgpr" => (6, 8, 1),
            "accum_offset" => (0, 4, 1),
            _ => (0, 1, 0),
        };
        Self { extra, unit, base }
    }

    /// The greatest value that gives a field's.
    pub fn shown(self, stored: u32) -> u32 {
        (stored + self.base) * self.unit - self.extra
    }
}
