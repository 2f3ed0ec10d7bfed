//! `diff` as a gate, across folders and targets, and as a summary or Markdown.

use testkit::tempdir;

use super::diff::diff;
use super::*;

fn status(old: &Path, new: &Path, conditions: &str) -> i32 {
    outcome(diff(old, new).args(["--fail-on", conditions])).0
}

/// A kernel of a mangled name that holds so many values at once in at most 24 VGPRs.
fn holding(dir: &Path, name: &str, values: u32) -> PathBuf {
    let source = format!(
        "__attribute__((amdgpu_num_vgpr(24))) kernel void {name}(volatile global int *p) {{
           int v[{values}];
           p += __builtin_amdgcn_workitem_id_x();
           _Pragma(\"unroll\") for (int i = 0; i < {values}; i++) v[i] = p[i];
           _Pragma(\"unroll\") for (int i = 0; i < {values}; i++) p[i] = v[i];
         }}"
    );
    compile(dir, &format!("{name}{values}"), &source, "gfx900", &[])
}

#[test]
#[ignore = "needs clang-22"]
fn a_renamed_or_new_kernel_cannot_slip_past_the_gate() {
    const OLD: &str = "_Z1kILi64EEvPi";
    const RENAMED: &str = "_Z1kILi64ELb0EEvPi";
    let dir = tempdir().unwrap();
    let old = holding(dir.path(), OLD, 2);
    for name in [RENAMED, "other"] {
        let spilling = holding(dir.path(), name, 40);
        assert_eq!(status(&old, &spilling, "spills"), 1);
        assert_eq!(status(&spilling, &old, "spills"), 0);
        let (_, json, _) =
            outcome(diff(&old, &spilling).args(["--json", "--fail-on", "lds,spills"]));
        let rows: Value = serde_json::from_str(&json).unwrap();
        assert_eq!([&rows[0]["status"], &rows[1]["status"]], ["added", "removed"]);
        assert_eq!(
            [&rows[0]["failed"], &rows[1]["failed"]].map(Value::to_string),
            ["[\"spills\"]", "[]"]
        );
    }
    assert_eq!(status(&old, &holding(dir.path(), RENAMED, 12), "registers"), 1);
    assert_eq!(status(&old, &holding(dir.path(), "_Z1kILi32EEvPi", 12), "registers,spills"), 0);
}

#[test]
#[ignore = "needs clang-22"]
fn a_stack_that_becomes_dynamic_fails_the_gate_on_scratch() {
    let dir = tempdir().unwrap();
    let build = |name, declaration| {
        let source = format!("{declaration}\nkernel void k(global int *p) {{ p[0] = f(p[1]); }}");
        compile(dir.path(), name, &source, "gfx942", &["-c"])
    };
    let fixed = build("fixed", "__attribute__((noinline)) int f(int x) { return x * x; }");
    let dynamic = build("dynamic", "int f(int x);");
    assert_eq!([status(&fixed, &dynamic, "scratch"), status(&dynamic, &fixed, "scratch")], [1, 0]);
    assert_has(&diff(&fixed, &dynamic).text(), "0→0+");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_row_names_the_descriptor_field_that_changed() {
    let dir = tempdir().unwrap();
    let [old, new] = [1, 0].map(|mode| {
        let field = format!(".amdhsa_ieee_mode {mode}\n.end_amdhsa_kernel");
        let source = assembly_kernel("s_endpgm").replace(".end_amdhsa_kernel", &field);
        assemble(dir.path(), &mode.to_string(), "gfx900", &source)
    });
    assert_has(&diff(&old, &new).text(), "descriptor: enable_ieee_mode 1→0");
    assert_eq!(
        rows(&mut diff(&old, &new))[0]["descriptor"].to_string(),
        r#"{"enable_ieee_mode":[1,0]}"#
    );
}

#[test]
fn tritons_launch_counts_and_folders_are_paired_by_path() {
    let dir = tempdir().unwrap();
    let folder = |name: &str, stages: [u32; 2]| {
        for (place, stages) in ["a", "b"].into_iter().zip(stages) {
            let to = dir.path().join(name).join(place);
            fs::create_dir_all(&to).unwrap();
            let from = triton(&format!("matmul_gfx942_128x128x64_w4s{stages}"));
            for file in ["matmul.hsaco", "matmul.json"] {
                fs::copy(from.join(file), to.join(file)).unwrap();
            }
        }
        dir.path().join(name)
    };
    let old = folder("old", [3, 4]);
    let new = folder("new", [4, 3]);
    let worst = &rows(&mut diff(&old, &new))[0];
    assert_eq!(worst["file"], "a/matmul.hsaco");
    assert_eq!([&worst["old"]["occupancy"], &worst["new"]["occupancy"]], [1, 0]);
    assert_eq!([status(&old, &new, "occupancy"), status(&old, &old, "any")], [1, 0]);
}

#[test]
fn two_targets_of_one_build_are_compared_loop_by_loop() {
    let across = || {
        let mut command = gpuobj("diff", &sample());
        command.args(["--targets", "GFX90a, gfx1100", "--summary", "-k", "reduce<float>"]);
        command
    };
    let [row] = &rows(&mut across())[..] else { panic!() };
    assert_eq!(
        [&row["old_target"], &row["target"], &row["status"]],
        ["gfx90a", "gfx1100", "changed"]
    );
    for (side, target) in [("old", "gfx90a"), ("new", "gfx1100")] {
        let analyzed =
            &rows(gpuobj("analyze", &sample()).args(["-t", target, "-k", "reduce<float>"]))[0];
        let sections = row["summary"].as_array().unwrap().iter();
        let loops =
            sections.filter(|section| section["scope"] == "loop" && !section[side].is_null());
        let expected = analyzed["loops"].as_array().unwrap().iter().map(|each| &each["mnemonics"]);
        assert_eq!(
            Vec::from_iter(loops.map(|each| &each[side]["mnemonics"])),
            Vec::from_iter(expected)
        );
    }
    assert_has(&across().text(), "\n@@ loop .LBB");
    assert_has(
        &refusal(gpuobj("diff", &sample()).args(["--targets", "gfx90a"])),
        "give two targets",
    );
    assert_has(&refusal(gpuobj("diff", &sample()).args(["--targets", "gfx90a,gfx803"])), "gfx803");
}

#[test]
#[ignore = "needs the bitsandbytes wheel"]
fn cuda_is_compared_by_its_resources_and_never_disassembled() {
    let library = |version| {
        testkit::inputs::bitsandbytes()
            .join(format!("bitsandbytes/libbitsandbytes_cuda{version}.so"))
    };
    let [old, new] = [library(126), library(118)];
    let (status, json, _) =
        outcome(diff(&old, &new).args(["-t", "sm_80", "--json", "--fail-on", "registers"]));
    let rows: Vec<Value> = serde_json::from_str(&json).unwrap();
    let both = rows.iter().filter(|row| row["status"] == "changed");
    let grown = both
        .clone()
        .filter(|row| row["new"]["registers"].as_u64() > row["old"]["registers"].as_u64());
    assert_eq!(status, 1);
    assert_eq!(grown.count(), both.filter(|row| row["failed"][0] == "registers").count());
    for subcommand in ["disasm", "analyze"] {
        assert_has(
            &refusal(gpuobj(subcommand, &old).args(["-t", "sm_80"])),
            "CUDA code is not disassembled",
        );
    }
}

#[test]
fn a_name_stays_text_in_markdown() {
    let dir = tempdir().unwrap();
    let old = write(dir.path(), "old", sample_object("gfx90a"));
    let new = write(dir.path(), "new", replaced(sample_object("gfx90a"), b"saxpy", b"|`<b@"));
    let (status, text, _) = outcome(diff(&old, &new).args(["--markdown", "--fail-on", "removed"]));
    assert_eq!(status, 1);
    assert_has(&text, "**The gate fails for 1 kernel.**");
    assert_has(&text, "&#124;&#96;&lt;b&#64;");
    let table: Vec<_> = text.lines().filter(|line| line.starts_with('|')).collect();
    assert_eq!(table.len(), 4);
    assert!(table.iter().all(|line| line.matches('|').count() == table[0].matches('|').count()));
}
