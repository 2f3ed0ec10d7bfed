//! `analyze`, and `disasm --live` and `--json`, which must agree with it.

use testkit::tempdir;

use super::*;

/// Its loop spills.
const MATMUL: &str = "matmul_gfx950_256x256x64_w8s2";

fn count(row: &Value, is_wanted: impl Fn(&str) -> bool) -> u64 {
    let mnemonics = row["mnemonics"].as_object().unwrap().iter();
    mnemonics.filter(|(name, _)| is_wanted(name)).map(|(_, count)| count.as_u64().unwrap()).sum()
}

#[test]
fn a_triton_loop_has_the_counts_of_its_assembly() {
    let file = triton(MATMUL).join("matmul.hsaco");
    let [row] = &rows(&mut gpuobj("analyze", &file))[..] else { panic!() };
    let [only] = &row["loops"].as_array().unwrap()[..] else { panic!() };
    let counts =
        ["instructions", "spill_stores", "spill_loads", "depth"].map(|key| only[key].as_u64());
    assert_eq!(counts, [188, 8, 9, 1].map(Some));
    assert_eq!(count(only, |name| name.starts_with("v_mfma")), 32);
    assert_eq!(count(only, |_| true), 188);
    assert_eq!(row["concern"]["kind"], "spills_in_loop");

    let screen = gpuobj("analyze", &file).env("COLUMNS", "80").text();
    assert_has(&screen, "8 stores and 9 loads in loops");
    assert_has(&screen, "32 v_mfma");
    assert!(screen.lines().all(|line| line.chars().count() <= 80), "{screen}");
    assert!(screen.lines().count() <= 40, "{screen}");
}

#[test]
fn the_ranking_starts_with_what_cannot_launch_and_then_what_spills_in_a_loop() {
    let text = gpuobj("analyze", &triton("")).text();
    let lines: Vec<_> = text.lines().collect();
    assert!(lines[1].starts_with("cannot launch") && lines[1].contains("w4s4"), "{text}");
    assert!(lines[2].contains("spills in loops"), "{text}");
    assert_has(&text, "among 9 kernels");
    assert_has(&gpuobj("analyze", &sample()).text(), "Nothing stands out in 12 kernels");
}

#[test]
fn analyze_agrees_with_the_rows_of_disasm_and_cfg() {
    for file in [sample(), triton("attn_gfx942_128x64x128_w4s2")] {
        let instructions = rows(gpuobj("disasm", &file).arg("--live"));
        for kernel in rows(&mut gpuobj("analyze", &file)) {
            let is_own = |row: &&Value| {
                row["function"] == kernel["name"] && row["target"] == kernel["target"]
            };
            let own: Vec<_> = instructions.iter().filter(is_own).collect();
            assert_eq!(kernel["instructions"], own.len());
            for file in ["vgprs", "agprs", "sgprs"] {
                let most = own.iter().map(|row| row[format!("live_{file}")].as_u64()).max();
                assert_eq!(kernel[format!("peak_{file}")].as_u64(), most.flatten());
            }
            let peak = own.iter().find(|row| row["live_vgprs"] == kernel["peak_vgprs"]).unwrap();
            assert_eq!(peak["address"], kernel["peak_address"]);

            let [name, target] = ["name", "target"].map(|key| kernel[key].as_str().unwrap());
            for each in kernel["loops"].as_array().unwrap() {
                let label = each["label"].as_str().unwrap();
                assert!(own.iter().any(|row| row["label"] == label));
                let blocks =
                    rows(gpuobj("cfg", &file).args(["-k", name, "-t", target, "--loop", label]));
                for key in ["instructions", "spill_stores", "spill_loads"] {
                    assert_eq!(
                        each[key],
                        blocks.iter().map(|b| b[key].as_u64().unwrap()).sum::<u64>()
                    );
                }
            }
        }
    }
}

#[test]
fn the_rows_of_disasm_are_the_lines_of_its_listing() {
    let listing = gpuobj("disasm", &sample()).text();
    let listed = listed_instructions(&listing);
    let rows = rows(&mut gpuobj("disasm", &sample()));
    assert_eq!(rows.len(), listed.len());
    for (row, (address, line)) in rows.iter().zip(listed) {
        assert_eq!(row["address"], format!("{address:#x}"));
        assert_eq!(row["text"], line.split("  ; ").next().unwrap());
        assert!(row.get("live_vgprs").is_none());
    }
    let save =
        rows.iter().find(|row| row["text"].as_str().unwrap().starts_with("s_and_saveexec_b64"));
    assert!(save.unwrap()["writes"].as_array().unwrap().contains(&"exec_hi".into()));
}

#[test]
fn the_gauge_gives_the_counts_and_what_each_wait_is_for() {
    let listing =
        gpuobj("disasm", &sample()).args(["-t", "gfx90a", "-k", "saxpy", "--live"]).text();
    assert_has(&listing, "; live at most: ");
    assert_has(&listing, "   0v   0s  s_endpgm\n");
    assert_has(&listing, "vmcnt(0) lgkmcnt(0)  ; for global_load_dword at 1f58 and 2 more\n");
    assert_has(
        &refusal(gpuobj("disasm", &sample()).args(["--live", "--style", "objdump"])),
        "--live",
    );
}

#[test]
fn a_loop_is_named_as_people_type_it_and_a_wrong_one_gets_the_choices() {
    let file = triton(MATMUL);
    let label =
        rows(&mut gpuobj("analyze", &file))[0]["loops"][0]["label"].as_str().unwrap().to_owned();
    let dot = gpuobj("cfg", &file).args(["--loop", &label]).text();
    assert_has(&dot, "spills: 8 stores, 9 loads");
    assert_has(&dot, "outside the loop");
    for typed in [&label[4..], &label[1..].to_lowercase(), &format!(" {label}:")] {
        assert_eq!(gpuobj("cfg", &file).args(["--loop", typed]).text(), dot);
    }
    for subcommand in ["cfg", "analyze"] {
        assert_has(
            &refusal(gpuobj(subcommand, &file).args(["--loop", "99"])),
            &format!("  {label}"),
        );
    }
}

#[test]
#[ignore = "needs clang-22"]
fn loops_and_inlined_code_have_the_kernels_own_lines() {
    let dir = tempdir().unwrap();
    write(dir.path(), "scale.h", "static float scale(float x) {\n  return x * x / 7;\n}\n");
    let source = "#include \"scale.h\"
        kernel void k(global float *p, int n) {
          p += __builtin_amdgcn_workitem_id_x();
          _Pragma(\"nounroll\") for (int i = 0; i < n; i++)
            p[64 * i] = scale(p[i]);
        }";
    let file = compile(dir.path(), "k", source, "gfx1100", &["-g"]);
    let row = &rows(&mut gpuobj("analyze", &file))[0];
    let lines = &row["loops"][0]["source"];
    assert!(lines["file"].as_str().unwrap().ends_with("k.cl"));
    assert_eq!([&lines["first_line"], &lines["last_line"]], [4, 5]);
    let listing = gpuobj("disasm", &file).args(["-k", "k", "--source"]).text();
    let before_header = listing.split(";   scale.h:2  return x * x / 7;").next().unwrap();
    assert!(before_header.len() < listing.len(), "{listing}");
    assert_has(before_header.rsplit("; k.cl:").next().unwrap(), "5  p[64 * i] = scale(p[i]);");
}

/// The reference is the comment that the compiler puts on each spill in its assembly.
#[test]
#[ignore = "needs clang-22"]
fn spills_are_those_that_the_compiler_marks() {
    let source = "__attribute__((amdgpu_num_vgpr(24))) kernel void spilling(volatile global int *p, int n) {
          int v[40];
          p += __builtin_amdgcn_workitem_id_x();
          _Pragma(\"unroll\") for (int i = 0; i < 40; i++) v[i] = p[i];
          for (int j = 0; j < n; j++) _Pragma(\"unroll\") for (int i = 0; i < 40; i++) v[i] += p[j] * v[39 - i];
          _Pragma(\"unroll\") for (int i = 0; i < 40; i++) p[i] = v[i];
        }
        kernel void private_array(global int *p) {
          volatile int v[90];
          v[3] = p[0];
          p[1] = v[p[2]] + v[5];
        }";
    let dir = tempdir().unwrap();
    // The instructions of a clause lose their comments.
    let flags = ["-mllvm", "-amdgpu-hard-clause-length-limit=0"];
    for processor in ["gfx803", "gfx1030", "gfx942", "gfx1201"] {
        let assembly = fs::read_to_string(compile(
            dir.path(),
            "k",
            source,
            processor,
            &[&flags[..], &["-S"]].concat(),
        ))
        .unwrap();
        let own = assembly.split("\nspilling:").nth(1).unwrap().split("s_endpgm").next().unwrap();
        let in_memory =
            own.lines().filter(|line| line.contains("scratch_") || line.contains("buffer_"));
        let marked = |mark: &str| in_memory.clone().filter(|line| line.contains(mark)).count();
        let rows =
            rows(&mut gpuobj("analyze", &compile(dir.path(), "k", source, processor, &flags)));
        let found = |row: &Value| {
            ["spill_stores", "spill_loads"].map(|key| row[key].as_u64().unwrap() as usize)
        };
        assert!(marked("Spill") > 0);
        assert_eq!(found(&rows[0]), [marked("Spill"), marked("Reload")], "{processor}");
        assert_eq!(found(&rows[1]), [0, 0], "{processor}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_is_unknown_is_said_on_the_screen_in_the_listing_and_in_the_rows() {
    let dir = tempdir().unwrap();
    let body =
        ".long 0xffffffff\ns_cbranch_scc0 b\na: s_nop 1\nb: s_cbranch_vccz a\ns_setpc_b64 s[0:1]";
    let file = assemble(dir.path(), "k.o", "gfx900", &assembly_kernel(body));
    let texts = [
        gpuobj("analyze", &file).text(),
        rows(&mut gpuobj("analyze", &file))[0]["unknown"].to_string(),
        gpuobj("disasm", &file).arg("--live").text(),
        outcome(gpuobj("disasm", &file).args(["--live", "--json"])).2,
    ];
    for text in texts {
        for what in
            ["undecodable word at 0x0", "indirect branch at 0x10", "irreducible loop at 0x8"]
        {
            assert_has(&text, what);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn counts_among_branches_on_flags_are_called_an_estimate() {
    let dir = tempdir().unwrap();
    for (middle, is_estimate) in [
        ("s_andn2_b64 s[2:3], s[2:3], exec", true),
        ("s_andn2_b64 vcc, exec, s[2:3]", true),
        ("s_and_b64 vcc, exec, vcc", false),
    ] {
        let body = format!(
            "s_and_saveexec_b64 s[0:1], vcc\n{middle}\ns_or_b64 exec, exec, s[0:1]\ns_endpgm"
        );
        let file = assemble(dir.path(), "k.o", "gfx900", &assembly_kernel(&body));
        let texts = [
            gpuobj("analyze", &file).text(),
            rows(&mut gpuobj("analyze", &file))[0]["estimate"].to_string(),
            gpuobj("disasm", &file).arg("--live").text(),
        ];
        for text in texts {
            assert_eq!(text.contains("branches on flags (see 0x4)"), is_estimate, "{text}");
        }
        assert_eq!(rows(gpuobj("disasm", &file).arg("--live"))[0]["live_is_estimate"], is_estimate);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn more_accesses_than_can_be_followed_are_said_to_be() {
    let dir = tempdir().unwrap();
    for loads in [512, 513] {
        let body =
            format!(".rept {loads}\ns_load_dword s2, s[0:1], 0\n.endr\ns_waitcnt 0\ns_endpgm");
        let file = assemble(dir.path(), "k.o", "gfx900", &assembly_kernel(&body));
        let listing = gpuobj("disasm", &file).arg("--live").text();
        let warnings = outcome(gpuobj("disasm", &file).args(["--live", "--json"])).2;
        for text in [listing, warnings] {
            assert_eq!(text.contains("more than 512 accesses"), loads > 512, "{text}");
        }
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_callee_is_found_behind_its_arguments_and_through_the_offset_table() {
    let source = "__attribute__((noinline)) int callee(int a, int b) { return a * b; }
        kernel void k(global int *p, int n) { for (int i = 0; i < n; i++) p[i] = callee(p[i + 1], i); }";
    let dir = tempdir().unwrap();
    for (processor, flags) in
        [("gfx900", &["-fvisibility=default"][..]), ("gfx1201", &[]), ("gfx1250", &["-c"])]
    {
        let row =
            &rows(&mut gpuobj("analyze", &compile(dir.path(), "k", source, processor, flags)))[0];
        assert!(row["calls"].as_u64() > Some(0));
        assert_eq!(row["unknown"], Value::Array(Vec::new()), "{processor}");
    }
}
