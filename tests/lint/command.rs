//! What the command prints, and its status.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use testkit::RunExt;

use crate::Module;

/// The status, standard output and standard error.
fn lint(file: &Path, flags: &[&str]) -> (i32, String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_gpuobj")).arg("lint").arg(file).args(flags).run();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_finding_has_both_source_lines_and_fails_the_run_unless_it_is_allowed() {
    let source = "kernel void early(global int *p) {
        int value;
        __asm volatile(\"global_load_dword %0, %1, off\" : \"=v\"(value) : \"v\"(p));
        p[1] = value + 1;
    }";
    let dir = testkit::tempdir().unwrap();
    let file = testkit::compile_opencl(dir.path(), "early", source, &["-mcpu=gfx942", "-g"]);

    // clang also makes a device function of the kernel, which has the same fault.
    let (status, text, _) = lint(&file, &[]);
    let line = |start: &str| text.lines().find(|line| line.starts_with(start)).unwrap();
    assert_eq!(status, 1);
    assert!(
        text.contains("early.cl:4:22: error: v_add_u32_e32 reads v0 while global_load_dword"),
        "{text}"
    );
    assert!(line("  * ").contains("global_load_dword v0") && line("  * ").contains("early.cl:3"));
    assert!(
        line("  > ").contains("v_add_u32_e32") && line("2 errors in ").ends_with("1 code object")
    );

    let (status, text, _) = lint(&file, &["--json"]);
    let rows: Vec<Value> = serde_json::from_str(&text).unwrap();
    let fields = ["rule", "severity", "target", "kernel"].map(|name| &rows[0][name]);
    assert_eq!((status, json!(fields)), (1, json!(["missing_wait", "error", "gfx942", "early"])));
    assert_eq!(rows[0]["frames"][0]["line"], 4);
    assert_eq!(rows[0]["cause"]["frames"][0]["line"], 3);

    assert_eq!(lint(&file, &["--json", "--allow", "hazard,Missing-Wait"]).1.trim(), "[]");
    assert_eq!(lint(&file, &["--allow", "missing_wait"]).0, 0);
    let (status, _, complaint) = lint(&file, &["--allow", "waits"]);
    assert!(status == 2 && complaint.contains("the rules are missing_wait, hazard"), "{complaint}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn code_that_could_not_be_analysed_does_not_pass_for_clean() {
    let dir = testkit::tempdir().unwrap();
    let file = Module::new("gfx1030").kernel("odd", "s_nop 0; .long 0xffffffff").link(dir.path());
    let (_, text, warnings) = lint(&file, &["--allow", "no_metadata"]);
    assert!(text.contains("but 1 function could not be fully analysed"), "{text}");
    assert!(text.contains("so not on gfx1030"), "{text}");
    assert!(
        warnings.contains("1 function with words that are no instructions, such as odd"),
        "{warnings}"
    );
    assert!(lint(&file, &["--json"]).2.contains("not fully analysed"));
}

#[test]
fn decode_lists_the_registers_that_an_instruction_reads_and_writes() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpuobj"));
    // s_set_vgpr_msb 1, v_add_f32_e32 v1, v2, v3, and a word that is no instruction.
    let text = command
        .args(["decode", "--json", "-t", "gfx1250", "0xbf860001", "0x06020702", "0xffffffff"])
        .text();
    let rows: Vec<Value> = serde_json::from_str(&text).unwrap();
    assert_eq!(rows[1]["reads"], json!(["v258", "v3", "exec_lo"]));
    assert_eq!(rows[1]["writes"], json!(["v1"]));
    assert_eq!(rows[2]["reads"], Value::Null);
}
