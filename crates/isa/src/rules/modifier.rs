//! Small fields whose values have names: DPP and SDWA controls, cache hints, matrix formats.

use gpuobj_target::Generation;

use super::{Dialect, Rule, Text};

const SELECTS: [&str; 7] = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
const DIMS: [&str; 8] =
    ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];

pub fn write(rule: Rule, value: u32, dialect: Dialect, text: &mut Text) {
    // A value past the end of the list is shown as a bare number.
    let mut prefixed = |prefix: &str, names: &[&str]| {
        text.str(if (value as usize) < names.len() { prefix } else { "" }).named(names, value);
    };
    match rule {
        Rule::Select => prefixed("", &SELECTS),
        Rule::Unused => prefixed("UNUSED_", &["PAD", "SEXT", "PRESERVE", "PAD"]),
        Rule::Dim => prefixed("SQ_RSRC_IMG_", &DIMS),
        Rule::Scope => prefixed("SCOPE_", &["CU", "SE", "DEV", "SYS"]),
        Rule::MatrixFormat => prefixed("MATRIX_FMT_", &["FP8", "BF8", "FP6", "BF6", "FP4"]),
        Rule::MatrixScale => prefixed("MATRIX_SCALE_", &["ROW0", "ROW1"]),
        Rule::ScaleFormat => prefixed("MATRIX_SCALE_FMT_", &["E8", "E5M3", "E4M3"]),
        Rule::Omod => prefixed("", &["mul:1", "mul:2", "mul:4", "div:2"]),
        Rule::Parameter if value > 2 => _ = text.str("invalid_param_").decimal(value),
        Rule::Parameter => prefixed("", &["p10", "p20", "p0"]),
        Rule::Attribute => {
            text.str("attr").decimal(value >> 2).byte(b'.').byte(b"xyzw"[value as usize % 4]);
        }
        Rule::Bitop if value > 10 => _ = text.hex(value.into()),
        Rule::Dpp8 => _ = text.byte(b'[').digits(value, 3, 8).byte(b']'),
        Rule::DppControl64 if value >> 4 != BROADCAST => {
            text.str(" /* DP ALU dpp only supports ").str(broadcast_name(dialect)).str(" */");
        }
        Rule::DppControl | Rule::DppControl64 => dpp_control(value, dialect, text),
        Rule::LoadHint | Rule::StoreHint | Rule::AtomicHint => {
            hint(rule, value >> 2, value & 3, text)
        }
        _ => _ = text.decimal(value),
    }
}

/// The upper bits of the DPP controls that read one lane of each row.
const BROADCAST: u32 = 0x15;

fn broadcast_name(dialect: Dialect) -> &'static str {
    if dialect.generation >= Generation::Gfx10 { "row_share" } else { "row_newbcast" }
}

fn dpp_control(value: u32, dialect: Dialect, text: &mut Text) {
    const WITHDRAWN: &str = " is not supported starting from GFX10 */";
    let rdna = dialect.generation >= Generation::Gfx10;
    match (value >> 4, value & 15) {
        (0x13, step @ (0 | 4 | 8 | 12)) => {
            let name = ["wave_shl", "wave_rol", "wave_shr", "wave_ror"][step as usize / 4];
            if rdna { text.str("/* ").str(name).str(WITHDRAWN) } else { text.str(name).str(":1") }
        }
        (0x14, 2 | 3) if rdna => text.str("/* row_bcast").str(WITHDRAWN),
        (0x14, 2) => text.str("row_bcast:15"),
        (0x14, 3) => text.str("row_bcast:31"),
        (..0x10, _) => text.str("quad_perm:[").digits(value, 2, 4).byte(b']'),
        (0x10, lanes @ 1..) => text.str("row_shl:").decimal(lanes),
        (0x11, lanes @ 1..) => text.str("row_shr:").decimal(lanes),
        (0x12, lanes @ 1..) => text.str("row_ror:").decimal(lanes),
        (0x14, 0) => text.str("row_mirror"),
        (0x14, 1) => text.str("row_half_mirror"),
        (BROADCAST, lane) if rdna || dialect.aligned_tuples => {
            text.str(broadcast_name(dialect)).byte(b':').decimal(lane)
        }
        (BROADCAST, _) => text
            .str(" /* row_newbcast/row_share is not supported")
            .str(" on ASICs earlier than GFX90A/GFX10 */"),
        (0x16, mask) if rdna => text.str("row_xmask:").decimal(mask),
        (0x16, _) => text.str("/* row_xmask is not supported on ASICs earlier than GFX10 */"),
        _ => text.str("/* Invalid dpp_ctrl value */"),
    };
}

fn hint(rule: Rule, hint: u32, scope: u32, text: &mut Text) {
    const DEVICE: u32 = 2;
    const SYSTEM: u32 = 3;
    const ATOMIC: [&str; 8] =
        ["RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "CASCADE_RT", "CASCADE_NT", "CASCADE_NT"];
    const PLAIN: [&str; 8] = ["RT", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"];
    let access = if rule == Rule::StoreHint { "TH_STORE_" } else { "TH_LOAD_" };
    match (rule, hint) {
        (Rule::AtomicHint, 4..) if scope < DEVICE => text.str("TH_ATOMIC_").hex(hint.into()),
        (Rule::AtomicHint, _) => text.str("TH_ATOMIC_").named(&ATOMIC, hint),
        (Rule::LoadHint, 7) => text.hex(7),
        (_, 3) if scope == SYSTEM => text.str(access).str("BYPASS"),
        (Rule::LoadHint, 3) => text.str(access).str("LU"),
        _ => text.str(access).named(&PLAIN, hint),
    };
}
