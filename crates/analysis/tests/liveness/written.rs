//! Short programs whose live registers can be counted by eye. Each line ends in its count of VGPRs.

use gpuobj_analysis::liveness::Solver;
use gpuobj_analysis::model::Program;
use testkit::{RunExt, llvm};

/// Checks a kernel that may call `f`, and returns its caveats.
#[track_caller]
fn check(processor: &str, kernel: &str, callee: &str) -> Vec<String> {
    let dir = testkit::tempdir().unwrap();
    let file = dir.path().join("k.o");
    let source = format!(
        ".text\n.type k,@function\nk:\n{kernel}\n.size k,.-k\n.type f,@function\nf:\n{callee}\n.size f,.-f
         .rodata\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 64\n.amdhsa_next_free_sgpr 40\n.end_amdhsa_kernel"
    );
    let mut mc = llvm("llvm-mc");
    mc.args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj", &format!("-mcpu={processor}"), "-o"]);
    mc.arg(&file).text_with(&source);

    let object = crate::open(&file);
    let program = Program::new(&object).unwrap();
    let function = program.function_at(program.routines()[0].address).unwrap();
    let liveness = Solver::new(&program).solve(&function);
    let expected: Vec<u16> =
        kernel.lines().filter_map(|line| line.split_once("; ")?.1.parse().ok()).collect();
    let counts: Vec<u16> = liveness.counts().iter().map(|live| live.vgprs).collect();
    assert_eq!(counts, expected);
    liveness.caveats(&function)
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_write_under_a_partial_exec_keeps_the_other_lanes_alive() {
    let kernel = "
        v_mov_b32 v1, 1                   ; 1
        v_cmp_eq_u32 vcc, 0, v0           ; 2
        s_and_saveexec_b64 s[0:1], vcc    ; 2
        v_mov_b32 v2, 2                   ; 2
        v_mov_b32 v1, v2                  ; 3
        s_or_b64 exec, exec, s[0:1]       ; 2
        ds_write_b32 v0, v1               ; 2
        s_endpgm                          ; 0";
    assert_eq!(check("gfx900", kernel, ""), [""; 0]);
    let kernel = "
        v_mov_b32 v1, 1                   ; 1
        s_mov_b32 s0, exec_lo             ; 2
        v_cmpx_eq_u32 0, v0               ; 2
        v_mov_b32 v1, 2                   ; 2
        s_mov_b32 exec_lo, s0             ; 2
        ds_store_b32 v0, v1               ; 2
        s_endpgm                          ; 0";
    check("gfx1100", kernel, "");
    let kernel = "
        v_mov_b32 v1, 1                   ; 1
        s_mov_b32 exec_hi, 0              ; 2
        v_mov_b32 v1, 2                   ; 2
        s_mov_b32 exec_hi, -1             ; 2
        ds_write_b32 v0, v1               ; 2
        s_endpgm                          ; 0";
    check("gfx900", kernel, "");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_register_that_both_sides_of_an_else_write_is_dead_before_them() {
    let kernel = "
        v_mov_b32 v1, 1                       ; 1
        v_cmp_eq_u32 vcc, v1, v0              ; 2
        s_and_saveexec_b64 s[0:1], vcc        ; 1
        s_xor_b64 s[0:1], exec, s[0:1]        ; 1
        v_mov_b32 v1, 2                       ; 1
        s_andn2_saveexec_b64 s[0:1], s[0:1]   ; 2
        v_mov_b32 v1, 3                       ; 2
        s_or_b64 exec, exec, s[0:1]           ; 2
        ds_write_b32 v0, v1                   ; 2
        s_endpgm                              ; 0";
    check("gfx900", kernel, "");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_constant_flag_leaves_no_path_past_both_sides_of_an_else() {
    // The old `v1` is needed only if the second side can be skipped after the first was.
    let kernel = |flag: &str, test: &str, branch: &str, before: u16| {
        format!(
            "v_mov_b32 v1, 1                ; 1
             s_mov_b64 s[0:1], {flag}       ; {before}
             s_cbranch_scc0 flow            ; {before}
             v_mov_b32 v1, 2                ; 1
             s_mov_b64 s[0:1], 0            ; 2
             flow: {test} vcc, exec, s[0:1] ; 2
             s_cbranch_{branch} end         ; 2
             v_mov_b32 v1, 3                ; 1
             end: ds_write_b32 v0, v1       ; 2
             s_endpgm                       ; 0"
        )
    };
    check("gfx900", &kernel("-1", "s_and_b64", "vccz", 1), "");
    check("gfx900", &kernel("-1", "s_andn2_b64", "vccnz", 1), "");
    check("gfx900", &kernel("0", "s_and_b64", "vccz", 2), "");
    check("gfx900", &kernel("s[2:3]", "s_and_b64", "vccz", 2), "");
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_a_loop_needs_stays_alive_on_the_way_to_its_break_flag() {
    let kernel = "
        v_mov_b32 v1, 1                     ; 1
        again: s_mov_b64 s[0:1], 0          ; 2
        ds_write_b32 v0, v1                 ; 2
        s_cbranch_scc0 latch                ; 2
        s_mov_b64 s[0:1], -1                ; 2
        latch: s_and_b64 vcc, exec, s[0:1]  ; 2
        s_cbranch_vccz again                ; 2
        s_endpgm                            ; 0";
    check("gfx900", kernel, "");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_partial_write_keeps_the_rest_but_nothing_lives_before_its_first_write() {
    let kernel = "
        s_mov_b32 s0, 1                   ; 1
        v_writelane_b32 v1, s0, 0         ; 1
        v_writelane_b32 v1, s0, 1         ; 2
        v_mov_b16 v2.l, 1                 ; 2
        v_mov_b16 v2.h, 2                 ; 3
        v_add3_u32 v9, v1, v2, v0         ; 3
        s_endpgm                          ; 0";
    check("gfx1100", kernel, "");
    let kernel = "
        s_nop 0                           ; 1
        again: v_mov_b16 v2.l, 1          ; 1
        v_mov_b16 v2.h, 2                 ; 2
        ds_store_b32 v0, v2               ; 2
        s_cbranch_scc0 again              ; 1
        s_endpgm                          ; 0";
    check("gfx1100", kernel, "");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_call_reads_its_arguments_and_keeps_what_the_callee_leaves_alone() {
    let kernel = "
        s_getpc_b64 s[4:5]                    ; 0
        s_add_u32 s4, s4, f@rel32@lo+4        ; 0
        s_addc_u32 s5, s5, f@rel32@hi+12      ; 0
        v_mov_b32 v7, 7                       ; 0
        again: v_mov_b32 v0, 0                ; 1
        v_mov_b32 v1, 1                       ; 2
        s_branch call                         ; 3
        call: s_swappc_b64 s[30:31], s[4:5]   ; 3
        ds_write_b32 v7, v2                   ; 2
        s_cbranch_scc0 again                  ; 1
        s_endpgm                              ; 0";
    assert_eq!(check("gfx900", kernel, "v_add_u32 v2, v0, v1\ns_setpc_b64 s[30:31]"), [""; 0]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_is_not_known_is_said() {
    let kernel = "
        v_mov_b32 v40, 0                      ; 0
        v_mov_b32 v1, 1                       ; 1
        s_swappc_b64 s[30:31], s[4:5]         ; 2
        .long 0xffffffff                      ; 2
        s_cbranch_scc0 two                    ; 2
        one: v_movrels_b32 v2, v0             ; 2
        two: ds_write_b32 v40, v0             ; 2
        s_cbranch_vccz one                    ; 2
        s_setpc_b64 s[6:7]                    ; 0";
    let caveats = check("gfx803", kernel, "");
    let beginnings = [
        "undecodable word at 0xc",
        "indirect branch at 0x24",
        "irreducible loop at 0x14",
        "call of unknown or recursive code at 0x8",
        "access to registers by index at 0x14",
    ];
    assert_eq!(Vec::from_iter(caveats.iter().map(|it| it.split(':').next().unwrap())), beginnings);
}
