//! `missing_wait`. What is safe follows the ISA guides' chapters on data dependencies.

use gpuobj::lint::Gap;

use crate::{Module, messages};

#[test]
#[ignore = "needs LLVM 22"]
fn loads_of_one_kind_return_in_order_and_the_weakest_wait_is_named() {
    let two = "global_load_dword v1, v[8:9], off; global_load_dword v2, v[8:9], off";
    Module::new("gfx942:xnack-").expect(&[
        (&format!("{two}; v_mov_b32 v3, v1"), Some("`s_waitcnt vmcnt(1)`")),
        (&format!("{two}; s_waitcnt vmcnt(1); v_mov_b32 v3, v1"), None),
        (&format!("{two}; s_waitcnt vmcnt(1); v_mov_b32 v3, v2"), Some("`s_waitcnt vmcnt(0)`")),
        (&format!("{two}; s_waitcnt lgkmcnt(0); v_mov_b32 v1, 0"), Some("overwrites v1")),
        (&format!("{two}; global_load_dword v1, v[8:9], off"), None),
        (&format!("{two}; ds_read_b32 v1, v8"), Some("overwrites v1")),
        (
            &format!(
                "{two}; global_store_dword v[8:9], v7, off; s_waitcnt vmcnt(1); v_mov_b32 v3, v2"
            ),
            None,
        ),
        ("ds_read_b128 a[0:3], v8; v_accvgpr_read_b32 v0, a2", Some("reads a2")),
        ("global_atomic_add v1, v[8:9], v2, off sc0; v_mov_b32 v3, v1", Some("vmcnt(0)")),
        ("buffer_atomic_add v1, off, s[0:3], 0; v_mov_b32 v1, 0", None),
        // Only v2 is used of the pair.
        ("ds_read_b32 v3, v8; v_pk_mul_f32 v[0:1], v[2:3], v[4:5] op_sel_hi:[0,1]", None),
        ("ds_read_b32 v3, v8; v_pk_mul_f32 v[0:1], v[2:3], v[4:5]", Some("reads v3")),
    ]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn scalar_and_flat_loads_return_in_any_order() {
    let scalar = "s_load_dword s4, s[0:1], 0; s_load_dword s5, s[0:1], 4";
    let flat = "flat_load_dword v1, v[8:9]";
    Module::new("gfx90a:xnack-").expect(&[
        (&format!("{scalar}; s_waitcnt lgkmcnt(1); s_mov_b32 s6, s4"), Some("lgkmcnt(0)")),
        (&format!("{scalar}; s_waitcnt lgkmcnt(0); s_mov_b32 s6, s4"), None),
        (&format!("ds_read_b32 v1, v8; {scalar}; s_waitcnt lgkmcnt(2); v_mov_b32 v2, v1"), Some("lgkmcnt(0)")),
        (&format!("ds_read_b32 v1, v8; ds_read_b32 v2, v8; {scalar}; s_waitcnt lgkmcnt(1); v_mov_b32 v3, v1"), None),
        (&format!("{flat}; v_mov_b32 v2, v1"), Some("`s_waitcnt vmcnt(0) lgkmcnt(0)`")),
        (&format!("{flat}; s_waitcnt vmcnt(0); v_mov_b32 v2, v1"), Some("`s_waitcnt lgkmcnt(0)`")),
        (&format!("{flat}; s_waitcnt vmcnt(0) lgkmcnt(0); v_mov_b32 v2, v1"), None),
    ]);
    // Compilers use flat loads for global memory before gfx9.
    Module::new("gfx803")
        .expect(&[(&format!("{flat}; s_waitcnt vmcnt(0); v_mov_b32 v2, v1"), None)]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_path_counts_around_loops_too() {
    let load = "global_load_dword v1, v[8:9], off";
    let other = "global_load_dword v2, v[8:9], off";
    Module::new("gfx1030").expect(&[
        (
            &format!("{load}; s_cbranch_scc0 1f; s_waitcnt vmcnt(0); 1: v_mov_b32 v3, v1"),
            Some("reads v1"),
        ),
        (
            &format!("{load}; s_cbranch_scc0 1f; {other}; 1: s_waitcnt vmcnt(1); v_mov_b32 v3, v1"),
            Some("vmcnt(0)"),
        ),
        (&format!("1: v_mov_b32 v3, v1; {load}; s_cbranch_scc0 1b"), Some("reads v1")),
        (
            &format!("1: s_waitcnt vmcnt(1); v_mov_b32 v3, v1; {load}; {other}; s_cbranch_scc0 1b"),
            None,
        ),
        (&format!("{load}; s_endpgm; v_mov_b32 v3, v1"), None),
    ]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_generation_has_its_own_counters() {
    let buffer = "buffer_load_dword v1, off, s[0:3], 0";
    Module::new("gfx600").expect(&[
        (&format!("{buffer}; v_mov_b32 v2, v1"), Some("vmcnt(0)")),
        (&format!("{buffer}; s_waitcnt vmcnt(0); v_mov_b32 v2, v1"), None),
    ]);
    let load = "global_load_b32 v1, v[8:9], off";
    let store = "global_store_b32 v[8:9], v7, off";
    Module::new("gfx1100").expect(&[
        // From gfx10, stores have a counter of their own.
        (&format!("{load}; {store}; s_waitcnt vmcnt(1); v_mov_b32 v2, v1"), Some("vmcnt(0)")),
        (&format!("{load}; s_waitcnt_vmcnt null, 0; v_mov_b32 v2, v1"), None),
        ("lds_direct_load v1; v_mov_b32 v2, v1", Some("expcnt(0)")),
        ("lds_param_load v1, attr0.x; v_interp_p10_f32 v2, v1, v0, v1 wait_exp:0", None),
        (
            "lds_param_load v1, attr0.x; v_interp_p10_f32 v2, v1, v0, v1 wait_exp:7",
            Some("expcnt(0)"),
        ),
        (
            "s_sendmsg_rtn_b32 s4, sendmsg(MSG_RTN_GET_DOORBELL); s_mov_b32 s5, s4",
            Some("lgkmcnt(0)"),
        ),
        ("ds_load_u16_d16_hi v1, v8; global_store_b16 v[8:9], v1, off", None),
        ("ds_load_u16_d16 v1, v8; global_store_b16 v[8:9], v1, off", Some("reads v1")),
        ("ds_load_u16_d16_hi v1, v8; v_mov_b32 v2, v1", Some("reads v1")),
    ]);
    let sample = "image_sample v1, v8, s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_1D";
    Module::new("gfx1201").expect(&[
        ("s_load_b32 s4, s[0:1], 0; s_wait_dscnt 0; s_mov_b32 s5, s4", Some("`s_wait_kmcnt 0x0`")),
        (&format!("{sample}; s_wait_loadcnt 0; v_mov_b32 v2, v1"), Some("`s_wait_samplecnt 0x0`")),
        (
            &format!("{load}; ds_load_b32 v2, v8; s_wait_loadcnt_dscnt 0; v_add_f32 v3, v1, v2"),
            None,
        ),
        (
            &format!("{load}; ds_load_b32 v2, v8; v_add_f32 v3, v1, v2"),
            Some("loadcnt 0x0; s_wait_dscnt 0x0"),
        ),
    ]);
    let high = format!("s_set_vgpr_msb 0x40; {load}");
    let mut module = Module::new("gfx1250");
    module.kernel_with("same_bank", &format!("{high}; s_set_vgpr_msb 1; v_mov_b32 v2, v1"), WIDE);
    module.kernel_with("other_bank", &format!("{high}; s_set_vgpr_msb 0; v_mov_b32 v2, v1"), WIDE);
    let (rows, _) = module.lint();
    assert!(rows.len() == 1 && messages(&rows, "same_bank")[0].contains("reads v257"), "{rows:?}");
}

const WIDE: &str = ".amdhsa_next_free_vgpr 512; .amdhsa_next_free_sgpr 64";

#[test]
#[ignore = "needs LLVM 22"]
fn a_copy_to_lds_is_counted_and_its_data_must_be_waited_for() {
    let copy = "global_load_lds_dword v[8:9], off";
    Module::new("gfx942:xnack-").expect(&[
        (
            &format!(
                "global_load_dword v1, v[8:9], off; {copy}; s_waitcnt vmcnt(1); v_mov_b32 v2, v1"
            ),
            None,
        ),
        (&format!("{copy}; s_barrier; ds_read_b32 v1, v2"), Some("reads LDS")),
        (&format!("{copy}; s_waitcnt vmcnt(0); ds_read_b32 v1, v2"), None),
        // The read may well be of the first of two buffers.
        (&format!("{copy}; {copy}; s_waitcnt vmcnt(1); ds_read_b32 v1, v2"), None),
    ]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_callee_must_wait_before_it_uses_an_argument_and_before_it_returns() {
    let call = |callee: &str| {
        format!(
            "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, {callee}@rel32@lo+4; s_addc_u32 s5, s5, {callee}@rel32@hi+12; \
             global_load_dword v0, v[8:9], off; s_swappc_b64 s[30:31], s[4:5]; v_mov_b32 v1, v0"
        )
    };
    let mut module = Module::new("gfx900:xnack-");
    module.function("waits", "s_waitcnt 0; v_mov_b32 v1, v0; s_setpc_b64 s[30:31]");
    module.function("hasty", "v_mov_b32 v1, v0; s_setpc_b64 s[30:31]");
    module.function("leaves", "s_waitcnt 0; ds_read_b32 v0, v0; s_setpc_b64 s[30:31]");
    module.expect(&[(&call("waits"), None), (&call("hasty"), Some("the callee's v_mov_b32_e32"))]);
    let (rows, coverage) = module.lint();
    assert!(rows.len() == 2 && messages(&rows, "leaves")[0].contains("returns while ds_read_b32"));
    assert_eq!(coverage.partial_functions, 0);

    module.function("idle", "s_setpc_b64 s[30:31]").kernel("unsure", &call("idle"));
    assert_eq!(module.lint().1.partial_functions, 1);
}

/// The waits are those that `llc -run-pass=si-insert-waitcnts` asks for.
#[test]
#[ignore = "needs LLVM 22"]
fn invalidations_are_not_counted_and_a_sample_may_finish_after_a_later_load() {
    let load = "global_load_dword v2, v[8:9], off";
    let sample = "image_sample v2, v[0:1], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D";
    Module::new("gfx1030").expect(&[
        (
            &format!("{load}; buffer_gl0_inv; s_waitcnt vmcnt(1); v_mov_b32 v3, v2"),
            Some("vmcnt(0)"),
        ),
        (&format!("{sample}; {load}"), Some("overwrites v2")),
        (&format!("{sample}; {sample}"), None),
    ]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_barrier_that_is_meant_to_order_memory_needs_the_stores_before_it_to_finish() {
    let stores = "ds_store_b32 v0, v1; global_store_b32 v[8:9], v1, off";
    let fenced = format!(
        "{stores}; s_waitcnt lgkmcnt(0); s_waitcnt_vscnt null, 0; s_barrier; buffer_gl0_inv"
    );
    Module::new("gfx1100").expect(&[
        (&format!("{fenced}; {fenced}"), None),
        (&format!("{stores}; s_barrier"), None),
        (
            &format!("{stores}; s_barrier; buffer_gl0_inv"),
            Some("`s_waitcnt lgkmcnt(0); s_waitcnt_vscnt null, 0x0`"),
        ),
    ]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_cannot_be_followed_is_counted() {
    let mut module = Module::new("gfx1030");
    module.kernel("word", "s_nop 0; .long 0xffffffff");
    module.kernel("jump", "s_setpc_b64 s[4:5]");
    module.kernel("call", "s_swappc_b64 s[30:31], s[4:5]");
    module.kernel("indexed", "v_movrels_b32 v0, v1");
    module.kernel("many", &"s_cbranch_scc0 1f; ds_read_b32 v1, v0; 1: s_nop 0; ".repeat(600));
    module.kernel("plain", "s_nop 0");
    let (_, coverage) = module.lint();
    let gaps: Vec<_> = coverage.gaps.iter().map(|(&gap, &(count, _))| (gap, count)).collect();
    use Gap::*;
    assert_eq!(
        gaps,
        [Undecodable, UnknownBranch, UnknownCall, IndexedRegisters, TooManyLoads]
            .map(|gap| (gap, 1))
    );
    assert_eq!((coverage.functions, coverage.partial_functions), (6, 5));
}
