//! `register_out_of_range`

use crate::{Module, messages};

#[test]
#[ignore = "needs LLVM 22"]
fn each_register_file_ends_where_the_descriptor_says() {
    let small = ".amdhsa_next_free_vgpr 16; .amdhsa_next_free_sgpr 8";
    let split = &format!("{small}; .amdhsa_accum_offset 8");
    let cases = [
        ("gfx900", small, "v_mov_b32 v15, s8", None),
        (
            "gfx900",
            small,
            "ds_read_b64 v[15:16], v0",
            Some("uses v16, but its descriptor allocates 16 VGPRs"),
        ),
        ("gfx900", small, "s_mov_b32 s20, 0", Some("raise .amdhsa_next_free_sgpr to 21")),
        ("gfx908", small, "v_accvgpr_write_b32 a16, 0", Some("allocates 16 AGPRs")),
        ("gfx90a", split, "v_accvgpr_write_b32 a7, v7", None),
        ("gfx90a", split, "v_accvgpr_write_b32 a8, v7", Some("raise .amdhsa_next_free_vgpr to 17")),
        ("gfx90a", split, "v_accvgpr_write_b32 a0, v8", Some("raise .amdhsa_accum_offset to 12")),
        // From gfx10, a wave has all the SGPRs.
        ("gfx1030", small, "v_mov_b32 v15, s100", None),
        ("gfx1030", small, "v_mov_b32 v16, 0", Some("uses v16")),
        ("gfx1250", small, "s_set_vgpr_msb 0x40; v_mov_b32 v1, 0", Some("uses v257")),
    ];
    for (target, directives, body, wanted) in cases {
        let (rows, _) = Module::new(target).kernel_with("k", body, directives).lint();
        let found = messages(&rows, "k");
        assert_eq!(found.len(), usize::from(wanted.is_some()), "{target} {body}: {found:?}");
        assert!(
            wanted.is_none_or(|wanted| found[0].contains(wanted)),
            "{target} {body}: {found:?}"
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_kernel_answers_for_all_that_it_calls() {
    let call = |callee: &str| {
        format!(
            "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, {callee}@rel32@lo+4; \
             s_addc_u32 s5, s5, {callee}@rel32@hi+12; s_swappc_b64 s[30:31], s[4:5]"
        )
    };
    let mut module = Module::new("gfx1030");
    module.function("inner", &format!("v_mov_b32 v40, 0; {}; s_setpc_b64 s[30:31]", call("outer")));
    module.function("outer", &format!("{}; s_setpc_b64 s[30:31]", call("inner")));
    module.kernel_with(
        "small",
        &call("outer"),
        ".amdhsa_next_free_vgpr 8; .amdhsa_next_free_sgpr 32",
    );
    module.kernel("large", &call("outer"));
    let (rows, _) = module.lint();
    assert_eq!(rows.len(), 1);
    assert!(messages(&rows, "small")[0].contains("a function that the kernel calls uses v40"));
}
