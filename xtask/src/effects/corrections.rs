//! Where the table says more than `MCInstrDesc`, or says something else. The facts are from AMD's ISA guides.

use super::row::Row;

/// Whether a stem contains any of the parts.
fn has(stem: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| stem.contains(part))
}

pub fn apply(row: &mut Row) {
    if let Some(role) = first_role(row) {
        row.roles[0] = role;
    }
    let stem = row.stem;
    row.is_indexed = has(stem, &["_movrel", "v_swaprel", "s_set_gpr_idx_on"]);

    // Whether m0 bounds an address depends on the processor and on `gds`, so the decoder adds that.
    let takes_m0 = ["_gws_", "_append", "_consume", "_addtid", "_ordered_", "_direct_", "_param_"];
    if row.unit == "lds" && !has(stem, &takes_m0) {
        row.reads.remove("m0");
    }
    // Only `row_en` reads m0, which the build script adds.
    if row.unit == "export" {
        row.reads.remove("m0");
    }
    if ["v_interp_p2_f16", "s_barrier_init"].contains(&stem) {
        row.reads.insert("m0");
    }
    if has(stem, &["v_movrelsd_2", "v_swaprel"]) {
        row.reads.insert("exec");
    }
    if stem == "s_setvskip" {
        row.writes.remove("scc");
    }
}

/// The role of the first operand, where LLVM has another or cannot tell an input from a kept part.
fn first_role(row: &Row) -> Option<u8> {
    let stem = row.stem;
    let first = *row.roles.first()?;
    let is_narrow_load = row.operation == Some("load") && stem.contains("_d16");
    Some(match row.unit {
        "buffer" | "image" | "scalar" if row.operation == Some("atomic") => b'a',
        // Three operands are a result, an address and data, or else an address, data and a base.
        "flat" if row.operation == Some("atomic") && row.roles.len() == 3 => b'o',
        _ if is_narrow_load && stem.contains("_hi") || stem.contains("_mixhi_") => b'h',
        _ if is_narrow_load && !stem.contains("_format") || stem.contains("_mixlo_") => b'l',
        _ if has(stem, &["s_bitset", "s_subvector_loop", "v_pk_fmac"]) => b'm',
        _ if stem == "v_interp_p2_f32" && row.roles.len() == 3 => b'm',
        _ if has(stem, &["s_cmov", "_movreld", "v_movrelsd", "_pkaccum", "_load_block"]) => b'k',
        _ if first == b'm' && has(stem, &["v_cvt_", "v_writelane"]) => b'k',
        _ if first == b'm' && stem.starts_with("v_permlane") && !stem.contains("_swap") => b'k',
        _ => return None,
    })
}
