//! The bit fields of the status and control registers, with amd-dbgapi's names.

use std::fmt::Write;

use crate::bits::{Bits, bit, bits};

/// A set of the register layouts below.
pub(crate) type Layouts = u8;

pub(crate) const GFX9: Layouts = 1;
pub(crate) const GFX94: Layouts = 2;
pub(crate) const GFX10: Layouts = 4;
pub(crate) const GFX11: Layouts = 8;
pub(crate) const GFX1200: Layouts = 16;
pub(crate) const GFX1250: Layouts = 32;
const GFX12: Layouts = GFX1200 | GFX1250;
const GCN: Layouts = GFX9 | GFX94;
const BEFORE_11: Layouts = GCN | GFX10;
const BEFORE_12: Layouts = BEFORE_11 | GFX11;
const FROM_11: Layouts = GFX11 | GFX12;
const ALL: Layouts = BEFORE_12 | GFX12;

/// A named run of bits in a register.
#[derive(Debug)]
pub struct BitField {
    name: &'static str,
    bits: Bits,
    values: Option<&'static Values>,
    layouts: Layouts,
}

/// The names of a field's values.
#[derive(Debug)]
struct Values {
    type_name: &'static str,
    /// The width to which amd-dbgapi pads the names in a register's type.
    column: usize,
    names: &'static [(&'static str, u32)],
}

impl BitField {
    /// The name, such as `EXCP.MEM_VIOL`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The positions of its lowest and highest bit.
    pub fn bits(&self) -> std::ops::RangeInclusive<u32> {
        self.bits.low.into()..=self.bits.high.into()
    }

    /// Its value within a value of the whole register.
    pub fn extract(&self, register: u32) -> u32 {
        self.bits.of(register)
    }

    /// The name of one of its values, such as `NEAREST_EVEN`.
    pub fn value_name(&self, value: u32) -> Option<&'static str> {
        self.values?.names.iter().find(|&&(_, named)| named == value).map(|&(name, _)| name)
    }

    pub(crate) fn is_in(&self, layout: Layouts) -> bool {
        self.layouts & layout != 0
    }
}

/// The bits of the field with this name. A name that is absent stops the build.
pub(crate) const fn find(fields: &[BitField], layout: Layouts, name: &str) -> Bits {
    match fields {
        [] => panic!("the register has no field of this name"),
        [field, ..] if field.layouts & layout != 0 && field.name.eq_ignore_ascii_case(name) => {
            field.bits
        }
        [_, rest @ ..] => find(rest, layout, name),
    }
}

/// Spells a register's type in amd-dbgapi's notation, which debuggers parse.
pub(crate) fn flags_type(name: &str, fields: impl Iterator<Item = &'static BitField>) -> String {
    let mut text = format!("flags32_t {name} {{");
    let mut defined = "";
    for &BitField { name, bits: Bits { low, high }, values, .. } in fields {
        let kind = match values {
            None if low == high => "bool".to_owned(),
            None => "uint32_t".to_owned(),
            Some(Values { type_name, .. }) if *type_name == defined => format!("enum {type_name}"),
            Some(&Values { type_name, column, names }) => {
                defined = type_name;
                let items = names.iter().map(|(name, n)| format!("    {name:column$} = {n}"));
                format!("enum {type_name} {{{}  }}", items.collect::<Vec<_>>().join(","))
            }
        };
        let _ = match low == high {
            true => write!(text, "  {kind} {name} @{low};"),
            false => write!(text, "  {kind} {name} @{low}-{high};"),
        };
    }
    text + "}"
}

const fn flag(name: &'static str, position: u8, layouts: Layouts) -> BitField {
    BitField { name, bits: bit(position), values: None, layouts }
}

const fn number(name: &'static str, low: u8, high: u8, layouts: Layouts) -> BitField {
    BitField { name, bits: bits(low, high), values: None, layouts }
}

const fn choice(field: BitField, values: &'static Values) -> BitField {
    BitField { values: Some(values), ..field }
}

const ROUNDING: Values = Values {
    type_name: "fp_round",
    column: 9,
    names: &[("NEAREST_EVEN", 0), ("PLUS_INF", 1), ("MINUS_INF", 2), ("ZERO", 3)],
};
const ROUNDING_GFX12: Values = Values { column: 12, ..ROUNDING };
const DENORMALS: Values = Values {
    type_name: "fp_denorm",
    column: 13,
    names: &[("FLUSH_SRC_DST", 0), ("FLUSH_DST", 1), ("FLUSH_SRC", 2), ("FLUSH_NONE", 3)],
};
const DOUBLE_RATE: Values =
    Values { type_name: "dp_rate", column: 7, names: &[("NONE", 0), ("QUARTER", 1), ("FULL", 4)] };
const VIOLATION_SOURCE: Values = Values {
    type_name: "first_memviol_source",
    column: 11,
    names: &[("INSTRUCTION", 0), ("SMEM", 1), ("LDS", 2), ("VMEM", 3)],
};

pub(crate) const STATUS: &[BitField] = &[
    flag("SCC", 0, BEFORE_12),
    number("SPI_PRIO", 1, 2, BEFORE_12),
    number("USER_PRIO", 3, 4, BEFORE_12),
    flag("PRIV", 5, ALL),
    flag("TRAP_EN", 6, ALL),
    flag("TTRACE_EN", 7, BEFORE_12),
    flag("EXPORT_RDY", 8, ALL),
    flag("EXECZ", 9, ALL),
    flag("VCCZ", 10, ALL),
    flag("IN_TG", 11, BEFORE_12),
    flag("IN_WG", 11, GFX12),
    flag("IN_BARRIER", 12, BEFORE_12),
    flag("HALT", 13, BEFORE_12),
    flag("TRAP", 14, ALL),
    flag("TTRACE_CU_EN", 15, GCN),
    flag("TTRACE_SIMD_EN", 15, GFX10 | GFX11),
    flag("TRAP_BARRIER_COMPLETE", 15, GFX12),
    flag("VALID", 16, ALL),
    flag("ECC_ERR", 17, BEFORE_12),
    flag("SKIP_EXPORT", 18, ALL),
    flag("PERF_EN", 19, BEFORE_12),
    flag("COND_DBG_USER", 20, BEFORE_12),
    flag("COND_DBG_SYS", 21, BEFORE_12),
    flag("ALLOW_REPLAY", 22, GCN),
    flag("OREO_CONFLICT", 22, FROM_11),
    flag("FATAL_HALT", 23, ALL),
    flag("NO_VGPRS", 24, FROM_11),
    flag("LDS_PARAM_READY", 25, GFX11),
    flag("LDS_PARAM_RDY", 25, GFX12),
    flag("MUST_GS_ALLOC", 26, FROM_11),
    flag("MUST_EXPORT", 27, ALL),
    flag("SCRATCH_EN", 28, GFX94),
    flag("IDLE", 28, FROM_11),
    flag("SCRATCH_EN", 29, GFX11),
    flag("WAVE64", 29, GFX12),
    flag("DYN_VGPR_EN", 30, GFX12),
    flag("IDLE", 31, GFX94),
    flag("WGP_TAKEOVER", 31, GFX12),
];

pub(crate) const MODE: &[BitField] = &[
    choice(number("FP_ROUND.32", 0, 1, BEFORE_12), &ROUNDING),
    choice(number("FP_ROUND.32", 0, 1, GFX12), &ROUNDING_GFX12),
    choice(number("FP_ROUND.64_16", 2, 3, ALL), &ROUNDING),
    choice(number("FP_DENORM.32", 4, 5, ALL), &DENORMALS),
    choice(number("FP_DENORM.64_16", 6, 7, ALL), &DENORMALS),
    flag("DX10_CLAMP", 8, BEFORE_12),
    flag("IEEE", 9, BEFORE_12),
    flag("LOD_CLAMPED", 10, BEFORE_12),
    flag("DEBUG_EN", 11, BEFORE_11),
    flag("TRAP_AFTER_INST_EN", 11, GFX11),
    flag("EXCP_EN.INVALID", 12, BEFORE_12),
    flag("EXCP_EN.DENORM", 13, BEFORE_12),
    flag("EXCP_EN.DIV0", 14, BEFORE_12),
    flag("EXCP_EN.OVERFLOW", 15, BEFORE_12),
    flag("EXCP_EN.UNDERFLOW", 16, BEFORE_12),
    flag("EXCP_EN.INEXACT", 17, BEFORE_12),
    flag("EXCP_EN.INT_DIV0", 18, BEFORE_12),
    flag("EXCP_EN.ADDR_WATCH", 19, BEFORE_12),
    number("DST_VGPR_MSB", 12, 13, GFX1250),
    number("SRC0_VGPR_MSB", 14, 15, GFX1250),
    number("SRC1_VGPR_MSB", 16, 17, GFX1250),
    number("SRC2_VGPR_MSB", 18, 19, GFX1250),
    flag("TRAP_ON_END", 21, GFX94),
    flag("WAVE_END", 21, GFX11),
    flag("FP16_OVFL", 23, ALL),
    flag("POPS_PACKER0", 24, GCN),
    flag("SCALAR_PREFETCH_EN", 24, GFX12),
    flag("POPS_PACKER1", 25, GCN),
    flag("REPLAY_MODE", 25, GFX1250),
    flag("DISABLE_PERF", 26, GCN),
    flag("FLAT_SCRATCH_IS_NV", 26, GFX1250),
    flag("DISABLE_PERF", 27, GFX10 | FROM_11),
    flag("GPR_IDX_EN", 27, GCN),
    flag("VSKIP", 28, GCN),
    number("CSP", 29, 31, GCN),
];

pub(crate) const TRAPSTS: &[BitField] = &[
    flag("EXCP.INVALID", 0, BEFORE_12),
    flag("EXCP.DENORM", 1, BEFORE_12),
    flag("EXCP.DIV0", 2, BEFORE_12),
    flag("EXCP.OVERFLOW", 3, BEFORE_12),
    flag("EXCP.UNDERFLOW", 4, BEFORE_12),
    flag("EXCP.INEXACT", 5, BEFORE_12),
    flag("EXCP.INT_DIV0", 6, BEFORE_12),
    flag("EXCP.ADDR_WATCH", 7, BEFORE_12),
    flag("EXCP.MEM_VIOL", 8, BEFORE_12),
    flag("SAVE_CTX", 10, BEFORE_12),
    flag("ILLEGAL_INST", 11, BEFORE_12),
    flag("EXCP_HI.ADDR_WATCH1", 12, BEFORE_12),
    flag("EXCP_HI.ADDR_WATCH2", 13, BEFORE_12),
    flag("EXCP_HI.ADDR_WATCH3", 14, BEFORE_12),
    flag("BUFFER_OOB", 15, GFX10 | GFX11),
    number("EXCP_CYCLE", 16, 21, GCN),
    flag("HOST_TRAP", 22, GFX94),
    flag("WAVE_BEGIN", 23, GFX94),
    flag("WAVE_END", 24, GFX94),
    flag("TRAP_AFTER_INST", 25, GFX94),
    flag("PERF_SNAPSHOT", 26, GFX94),
    number("EXCP_CYCLE", 16, 19, GFX10),
    number("EXCP_GROUP_MASK", 20, 23, GFX10),
    flag("EXCP_WAVE64HI", 24, GFX10),
    flag("HOST_TRAP", 16, GFX11),
    flag("WAVE_START", 17, GFX11),
    flag("WAVE_END", 18, GFX11),
    flag("PERF_SNAPSHOT", 19, GFX11),
    flag("TRAP_AFTER_INST", 20, GFX11),
    flag("XNACK_ERROR", 28, GCN),
    flag("UTC_ERROR", 28, GFX10 | GFX11),
    choice(number("DP_RATE", 29, 31, BEFORE_11), &DOUBLE_RATE),
];

pub(crate) const STATE_PRIV: &[BitField] = &[
    flag("WG_RR_EN", 0, GFX12),
    flag("SLEEP_WAKEUP", 1, GFX12),
    flag("BARRIER_COMPLETE", 2, GFX12),
    flag("NAMED_BARRIER_COMPLETE", 3, GFX12),
    number("NAMED_BARRIER_ID", 4, 8, GFX12),
    flag("SCC", 9, GFX12),
    number("SYS_PRIO", 10, 11, GFX12),
    number("USER_PRIO", 12, 13, GFX12),
    flag("HALT", 14, GFX12),
    flag("SCRATCH_EN", 18, GFX12),
    flag("PERF_EN", 19, GFX12),
    flag("TTRACE_EN", 20, GFX12),
];

pub(crate) const TRAP_CTRL: &[BitField] = &[
    flag("ALU_INVALID", 0, GFX12),
    flag("ALU_INPUT_DENORM", 1, GFX12),
    flag("ALU_FLOAT_DIV0", 2, GFX12),
    flag("ALU_OVERFLOW", 3, GFX12),
    flag("ALU_UNDERFLOW", 4, GFX12),
    flag("ALU_INEXACT", 5, GFX12),
    flag("ALU_INT_DIV0", 6, GFX12),
    flag("ADDR_WATCH", 7, GFX12),
    flag("WAVE_END", 8, GFX12),
    flag("TRAP_AFTER_INST", 9, GFX12),
];

pub(crate) const EXCP_FLAG_PRIV: &[BitField] = &[
    flag("ADDR_WATCH0", 0, GFX12),
    flag("ADDR_WATCH1", 1, GFX12),
    flag("ADDR_WATCH2", 2, GFX12),
    flag("ADDR_WATCH3", 3, GFX12),
    flag("MEMVIOL", 4, GFX12),
    flag("SAVE_CONTEXT", 5, GFX12),
    flag("ILLEGAL_INST", 6, GFX12),
    flag("HOST_TRAP", 7, GFX12),
    flag("WAVE_START", 8, GFX12),
    flag("WAVE_END", 9, GFX12),
    flag("PERF_SNAPSHOT", 10, GFX12),
    flag("TRAP_AFTER_INST", 11, GFX12),
    flag("XNACK_ERROR", 12, GFX12),
    choice(number("FIRST_MEMVIOL_SOURCE", 30, 31, GFX12), &VIOLATION_SOURCE),
];

pub(crate) const EXCP_FLAG_USER: &[BitField] = &[
    flag("ALU_INVALID", 0, GFX12),
    flag("ALU_INPUT_DENORM", 1, GFX12),
    flag("ALU_FLOAT_DIV0", 2, GFX12),
    flag("ALU_OVERFLOW", 3, GFX12),
    flag("ALU_UNDERFLOW", 4, GFX12),
    flag("ALU_INEXACT", 5, GFX12),
    flag("ALU_INT_DIV0", 6, GFX12),
    flag("BUFFER_OOB", 30, GFX12),
    flag("LOD_CLAMPED", 31, GFX12),
];
