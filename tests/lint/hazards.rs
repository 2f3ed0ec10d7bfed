//! `hazard`. The figures are those of the ISA guides' tables of required wait states.

use std::fmt::Write;

use gpuobj::lint::Severity;
use testkit::{RunExt, llvm};

use crate::{Module, messages};

/// Each pair must be reported with one wait state too few, and not with enough.
#[track_caller]
fn needs(target: &'static str, pairs: &[(&str, &str, usize)]) {
    let mut cases = Vec::new();
    for &(first, second, count) in pairs {
        let padded = |count: usize| format!("{first}; {}{second}", "s_nop 0; ".repeat(count));
        cases.push((padded(count), None));
        cases.extend(
            count
                .checked_sub(1)
                .map(|fewer| (padded(fewer), Some(format!("needs {count} wait state")))),
        );
    }
    let cases: Vec<_> = cases.iter().map(|(body, wanted)| (&**body, wanted.as_deref())).collect();
    Module::new(target).expect(&cases);
}

const DPP: &str = "v_mov_b32_dpp v2, v1 row_shr:1 row_mask:0xf bank_mask:0xf";

#[test]
#[ignore = "needs LLVM 22"]
fn the_pairs_of_gfx9_need_their_wait_states() {
    let mode = "s_setreg_b32 hwreg(HW_REG_MODE), s0";
    needs(
        "gfx900",
        &[
            (mode, "s_getreg_b32 s1, hwreg(HW_REG_MODE)", 2),
            (mode, "s_getreg_b32 s1, hwreg(HW_REG_STATUS)", 0),
            (mode, mode, 2),
            ("s_setvskip s0, 0", "s_getreg_b32 s1, hwreg(HW_REG_MODE)", 2),
            ("s_mov_b32 m0, s0", "s_sendmsg sendmsg(MSG_INTERRUPT)", 1),
            ("s_mov_b32 m0, s0", "s_movrels_b32 s1, s2", 1),
            ("s_mov_b32 m0, s0", "ds_write_addtid_b32 v0", 1),
            ("s_mov_b32 m0, s0", "ds_read_b32 v0, v1", 0),
            ("v_readfirstlane_b32 s4, v0", "global_load_dword v1, v2, s[4:5]", 5),
            ("v_readfirstlane_b32 s4, v0", "v_readlane_b32 s5, v1, s4", 4),
            ("v_readfirstlane_b32 s4, v0", "v_writelane_b32 v1, s4, 0", 0),
            ("v_div_scale_f32 v0, vcc, v1, v1, v2", "v_div_fmas_f32 v3, v4, v5, v6", 4),
            ("v_cmp_eq_u32 vcc, v0, v1", "v_mov_b32 v2, src_vccz", 5),
            ("v_cmpx_eq_u32 vcc, v0, v3", DPP, 5),
            ("v_mov_b32 v1, 0", DPP, 2),
            ("v_mov_b32 v3, 0", "v_add_f32_dpp v2, v1, v3 row_shr:1", 0),
            ("v_readfirstlane_b32 s4, v0; s_mov_b32 s4, 0", "v_readlane_b32 s5, v1, s4", 0),
            ("global_store_dwordx4 v[0:1], v[4:7], off", "v_mov_b32 v5, 0", 1),
            ("global_store_dwordx2 v[0:1], v[4:5], off", "v_mov_b32 v5, 0", 0),
            ("buffer_store_dwordx4 v[4:7], off, s[0:3], s4", "v_mov_b32 v5, 0", 0),
            ("v_rcp_f32 v1, v0", "v_mov_b32 v2, v1", 0),
        ],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_pairs_of_each_cdna_need_their_wait_states() {
    let product = "v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]";
    needs(
        "gfx908",
        &[
            (product, "v_accvgpr_read_b32 v4, a3", 18),
            (product, "v_accvgpr_write_b32 a3, v4", 15),
            (product, product, 0),
            ("v_accvgpr_write_b32 a3, v4", product, 1),
            ("v_mov_b32 v0, 0", product, 2),
            ("v_accvgpr_read_b32 v4, a3", "ds_write_b32 v0, v4", 2),
        ],
    );
    let double = "v_mfma_f64_16x16x4f64 v[8:15], v[0:1], v[2:3], v[8:15]";
    needs(
        "gfx90a",
        &[
            (product, "v_accvgpr_read_b32 v4, a3", 19),
            (product, "v_mfma_f32_4x4x4f16 a[16:19], v[0:1], v[2:3], a[0:3]", 16),
            (double, "global_store_dwordx2 v[0:1], v[8:9], off", 18),
            (double, "v_mov_b32 v4, v8", 11),
            ("v_dot2_f32_f16 v0, v1, v2, v0", "v_mov_b32 v4, v0", 3),
            ("v_dot2_f32_f16 v0, v1, v2, v0", "v_dot2_f32_f16 v0, v1, v2, v0", 0),
        ],
    );
    needs(
        "gfx942",
        &[
            (product, "v_accvgpr_read_b32 v4, a3", 11),
            ("v_mfma_f32_16x16x4_f32 a[0:3], v0, v1, a[0:3]", "v_accvgpr_read_b32 v4, a3", 10),
            ("v_rcp_f32 v1, v0", "v_mov_b32 v2, v1", 1),
            ("v_readfirstlane_b32 s4, v0", "v_mov_b32 v1, s4", 2),
            ("v_mov_b32 v1, 0", "v_readfirstlane_b32 s4, v1", 1),
            ("v_add_f16_sdwa v1, v2, v3 dst_sel:WORD_1", "v_mov_b32 v2, v1", 1),
            ("global_store_dwordx4 v[0:1], v[4:7], off", "v_mov_b32 v5, 0", 2),
            ("v_add_co_u32 v0, vcc, v1, v2", "v_addc_co_u32 v3, vcc, v4, v5, vcc", 0),
        ],
    );
    needs(
        "gfx950",
        &[
            (product, "v_accvgpr_read_b32 v4, a3", 12),
            ("v_mov_b32 v1, 0", "v_permlane32_swap_b32 v1, v2", 2),
        ],
    );
    needs("gfx1030", &[("v_mov_b32 v1, 0", DPP, 0)]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn wait_states_are_counted_along_the_shortest_path() {
    let write = "v_readfirstlane_b32 s4, v0";
    let load = "global_load_dword v1, v2, s[4:5]";
    Module::new("gfx906").expect(&[
        (
            &format!("{write}; s_cbranch_scc0 1f; s_nop 7; 1: {load}"),
            Some("it has 1; put `s_nop 3`"),
        ),
        (&format!("{write}; s_cbranch_scc0 1f; s_nop 7; 1: s_nop 3; {load}"), None),
        (&format!("1: {load}; {write}; s_cbranch_scc0 1b"), Some("it has 1")),
    ]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_only_llvm_asks_for_is_a_warning_and_only_where_it_is_usually_kept() {
    let carry =
        |nop| format!("v_add_co_u32 v0, vcc, v1, v2; {nop}v_addc_co_u32 v3, vcc, v4, v5, vcc");
    let clause =
        |nop| format!("global_load_dword v1, v0, s[0:1]; {nop}global_load_dword v0, v2, s[0:1]");
    for (target, warnings) in [("gfx942", 2), ("gfx942:xnack-", 1)] {
        let mut module = Module::new(target);
        module.kernel("carry", &carry("")).kernel("clause", &clause(""));
        assert!(module.lint().0.is_empty());
        for index in 0..2 {
            module.kernel(
                &format!("kept{index}"),
                &format!("{}; {}", carry("s_nop 1; "), clause("s_nop 0; ")),
            );
        }
        let (rows, _) = module.lint();
        assert!(
            rows.len() == warnings && rows.iter().all(|row| row.severity == Severity::Warning),
            "{rows:?}"
        );
    }
}

/// The name after `llvm.amdgcn.`, the type of the factors, that of the result, and any further operands.
type Product = (&'static str, &'static str, &'static str, &'static str);

/// Two kernels for each product: one does arithmetic on its result, and the other stores it.
fn kernels_with(products: &[Product]) -> String {
    let mut text = String::new();
    for (index, (name, factor, result, rest)) in products.iter().enumerate() {
        let call = |a: &str| {
            format!(
                "call {result} @llvm.amdgcn.{name}({factor} {a}, {factor} %a, {result} %c, {rest})"
            )
        };
        let element = result.split([' ', '>']).nth(2).unwrap_or(result);
        let first = if result.starts_with('<') {
            format!("extractelement {result} %d, i32 0")
        } else {
            format!("bitcast {result} %d to {result}")
        };
        let add = if element == "i32" { "mul" } else { "fadd" };
        let uses = [
            format!(
                "%e = {first}\n%f = {add} {element} %e, %e\nstore {element} %f, ptr addrspace(1) %q"
            ),
            format!("%e = {first}\nstore {element} %e, ptr addrspace(1) %q"),
        ];
        for (kind, tail) in uses.iter().enumerate() {
            writeln!(
                text,
                "define amdgpu_kernel void @k{index}_{kind}(ptr addrspace(1) %p) {{\n\
                 %i = call i32 @llvm.amdgcn.workitem.id.x()\n%q = getelementptr {result}, ptr addrspace(1) %p, i32 %i\n\
                 %a = load volatile {factor}, ptr addrspace(1) %q\n%c = load volatile {result}, ptr addrspace(1) %q\n\
                 %d = {}\n{tail}\nret void\n}}",
                call("%a")
            )
            .unwrap();
        }
    }
    text
}

#[test]
#[ignore = "needs LLVM 22"]
fn after_each_kind_of_matrix_product_exactly_llvms_wait_states_are_needed() {
    const PLAIN: &str = "i32 0, i32 0, i32 0";
    let cdna1: &[Product] = &[
        ("mfma.f32.4x4x1f32", "float", "<4 x float>", PLAIN),
        ("mfma.f32.16x16x4f32", "float", "<4 x float>", PLAIN),
        ("mfma.f32.32x32x1f32", "float", "<32 x float>", PLAIN),
        ("mfma.f32.4x4x4f16", "<4 x half>", "<4 x float>", PLAIN),
        ("mfma.f32.16x16x4f16", "<4 x half>", "<16 x float>", PLAIN),
        ("mfma.f32.16x16x16f16", "<4 x half>", "<4 x float>", PLAIN),
        ("mfma.f32.32x32x8f16", "<4 x half>", "<16 x float>", PLAIN),
        ("mfma.i32.32x32x4i8", "i32", "<32 x i32>", PLAIN),
    ];
    let cdna2: &[Product] = &[
        ("mfma.f64.4x4x4f64", "double", "double", PLAIN),
        ("mfma.f64.16x16x4f64", "double", "<4 x double>", PLAIN),
    ];
    let cdna3: &[Product] = &[("mfma.f32.32x32x16.fp8.fp8", "i64", "<16 x float>", PLAIN)];
    let only_cdna3: &[Product] = &[("mfma.f32.16x16x8.xf32", "<2 x float>", "<4 x float>", PLAIN)];
    let scaled = "mfma.scale.f32.16x16x128.f8f6f4";
    let cdna4: &[Product] = &[
        ("mfma.f32.16x16x32.f16", "<8 x half>", "<4 x float>", PLAIN),
        (scaled, "<8 x i32>", "<4 x float>", "i32 0, i32 0, i32 0, i32 0, i32 0, i32 0"),
        (scaled, "<8 x i32>", "<4 x float>", "i32 1, i32 1, i32 0, i32 %i, i32 0, i32 %i"),
        (scaled, "<4 x i32>", "<4 x float>", "i32 4, i32 4, i32 0, i32 %i, i32 0, i32 %i"),
    ];
    let dir = testkit::tempdir().unwrap();
    for (processor, products) in [
        ("gfx908", cdna1.to_vec()),
        ("gfx90a", [cdna1, cdna2].concat()),
        ("gfx942", [cdna1, cdna2, cdna3, only_cdna3].concat()),
        ("gfx950", [cdna1, cdna2, cdna3, cdna4].concat()),
    ] {
        let mut compiler = llvm("llc");
        compiler
            .args(["-mtriple=amdgcn-amd-amdhsa", "-mattr=-xnack"])
            .arg(format!("-mcpu={processor}"));
        let assembly = compiler.text_with(kernels_with(&products));
        let lint = |text: String| {
            let target = format!("{processor}:xnack-").leak();
            gpuobj::open(Module { target, text }.link(dir.path())).unwrap().lint().unwrap()
        };
        assert_eq!(lint(assembly.clone()), []);

        // The first s_nop after each product loses one wait state.
        let mut is_due = false;
        let shortened = assembly.lines().map(|line| {
            is_due |= line.contains("v_mfma");
            match line.trim().strip_prefix("s_nop ").filter(|_| std::mem::take(&mut is_due)) {
                Some("0") => "\n".to_owned(),
                Some(count) => format!("s_nop {}\n", count.parse::<u8>().unwrap() - 1),
                None => format!("{line}\n"),
            }
        });
        let rows = lint(shortened.collect());
        for (index, product) in products.iter().enumerate() {
            for kind in 0..2 {
                let found = messages(&rows, &format!("k{index}_{kind}"));
                assert!(
                    found.len() == 1 && found[0].contains("`s_nop 0`"),
                    "{processor} {product:?} {kind}: {found:?}"
                );
            }
        }
    }
}
