//! `kernels`: the occupancy of a launch, advice, and choosing kernels by their instructions.

use std::fs;

use serde_json::{Value, json};
use testkit::{RunExt, compile_opencl, tempdir};

use crate::{SAXPY, assemble, assert_has, compile_hip, gpuobj, parts, rows};

const TRITON: &str = "tests/samples/triton";
const THREE_STAGES: &str = "tests/samples/triton/matmul_gfx942_128x128x64_w4s3";
const DEVICE: &str = "-O2 --offload-arch=gfx942 --cuda-device-only --no-gpu-bundle-output";

fn fields(row: &Value, names: &str) -> Value {
    names.split(' ').map(|name| row[name].clone()).collect()
}

fn names(rows: &[Value]) -> Vec<&str> {
    rows.iter().map(|row| row["name"].as_str().unwrap()).collect()
}

#[test]
fn tritons_json_gives_the_launch() {
    let all = rows(gpuobj("kernels").arg(TRITON));
    let of = |folder: &str| {
        let row = all.iter().find(|row| row["file"].as_str().unwrap().contains(folder)).unwrap();
        fields(row, "dynamic_lds_bytes workgroup_size num_warps num_stages occupancy launchable")
    };
    // One workgroup of four waves takes all of a compute unit's 64 KiB.
    assert_eq!(of("gfx942_128x128x64_w4s3"), json!([65536, 256, 4, 3, 1, true]));
    assert_eq!(of("gfx942_128x128x64_w4s4"), json!([98304, 256, 4, 4, 0, false]));
    let table = gpuobj("kernels").arg(TRITON).text();
    assert_has(&table, "WARPS  STAGES");
    assert_has(&table, "gfx942: cannot launch: a workgroup asks for 98304 bytes of LDS");
}

#[test]
fn the_flags_win_over_tritons_json() {
    let row = &rows(gpuobj("kernels --dynamic-lds 16K --workgroup-size 512").arg(THREE_STAGES))[0];
    assert_eq!(
        fields(row, "dynamic_lds_bytes workgroup_size launchable"),
        json!([16384, 512, false])
    );
    assert_has(row["advice"].as_str().unwrap(), "the largest allowed is 256");
}

#[test]
fn without_usable_json_the_lds_is_said_to_be_unknown() {
    let folder = tempdir().unwrap();
    let [code, settings] = ["matmul.hsaco", "matmul.json"].map(|name| folder.path().join(name));
    fs::copy(format!("{THREE_STAGES}/matmul.hsaco"), &code).unwrap();
    let good = fs::read_to_string(format!("{THREE_STAGES}/matmul.json")).unwrap();
    for (text, warning) in [
        (None, ""),
        (Some(&good[..200]), "it is not Triton's JSON"),
        (Some(r#"{"name": "matmul"}"#), "missing field `shared`"),
        (Some(&good.replace("gfx942", "gfx950")), "it is for gfx950"),
        (Some(&good.replace(r#""matmul""#, r#""attn""#)), "it is for attn"),
    ] {
        text.iter().for_each(|text| fs::write(&settings, text).unwrap());
        let (status, table, errors) = parts(gpuobj("kernels").arg(&code).run());
        assert_eq!((status, errors.is_empty()), (Some(0), warning.is_empty()));
        assert_has(&errors, warning);
        assert_has(&table, "≤2");
        assert_has(&table, "--dynamic-lds");
        let row = &rows(gpuobj("kernels").arg(&code))[0];
        assert_eq!(
            fields(row, "dynamic_lds_bytes unknown_dynamic_lds launchable"),
            json!([null, true, null])
        );
    }
    fs::write(&settings, format!("\u{feff}{}\r\n", good.replace(", ", ",\r\n"))).unwrap();
    assert_eq!(rows(gpuobj("kernels").arg(&code))[0]["occupancy"], 1);
}

#[test]
#[ignore = "needs clang 22"]
fn launch_lds_is_seen_in_the_arguments_or_in_the_code() {
    let source = r#"
        #define KERNEL extern "C" __attribute__((global)) void
        extern __attribute__((shared)) int dynamic[];
        KERNEL only(int *p) { dynamic[*p] = 1; p[1] = dynamic[p[2]]; }
        KERNEL both(int *p) {
            __attribute__((shared)) int own[64];
            own[*p] = __builtin_amdgcn_workgroup_size_x();
            p[1] = dynamic[p[2]] + own[p[3]];
        }
        KERNEL fixed(int *p) { __attribute__((shared)) int own[64]; own[*p] = 1; p[1] = own[p[2]]; }
        KERNEL shuffles(int *p) { *p = __builtin_amdgcn_ds_bpermute(p[1], p[2]); p[9] = 0xd86c0000; }"#;
    let folder = tempdir().unwrap();
    let file = folder.path().join("k.hsaco");
    compile_hip(&file, source, DEVICE);
    let mut kernels = rows(gpuobj("kernels").arg(&file));
    kernels.retain(|row| row["unknown_dynamic_lds"] == true);
    assert_eq!(names(&kernels), ["only", "both"]);
}

#[test]
#[ignore = "needs clang 22"]
fn lds_counts_in_the_units_that_it_is_allocated_in() {
    let source =
        "__attribute__((reqd_work_group_size(256, 1, 1))) kernel void tile(global float *p) {
        local volatile float shared[3276]; shared[(int)p[0]] = 1; }";
    let folder = tempdir().unwrap();
    let file = compile_opencl(folder.path(), "k", source, &["-mcpu=gfx942"]);
    // 13,104 bytes take 13,312, of which four fit in 64 KiB.
    assert_eq!(rows(gpuobj("kernels").arg(file))[0]["occupancy"], 4);
}

#[test]
#[ignore = "needs clang 22"]
fn stubs_and_dynamic_stacks_are_marked() {
    let source = r#"
        #define KERNEL extern "C" __attribute__((global)) void
        __attribute__((device, noinline)) void work(int *p) { p[*p] = 1; }
        KERNEL empty() {}
        KERNEL traps(int *p) { __builtin_trap(); }
        KERNEL calls(int *p) { work(p); }
        KERNEL stores(int *p) { *p = 1; }
        KERNEL indirect(int (*f)(int), int *p) { *p = f(*p); }"#;
    let folder = tempdir().unwrap();
    let file = folder.path().join("k.hsaco");
    for target in ["gfx942", "gfx1030", "gfx1201"] {
        compile_hip(&file, source, &DEVICE.replace("gfx942", target));
        let kernels = rows(gpuobj("kernels").arg(&file));
        let marks: Value =
            kernels.iter().map(|row| fields(row, "stub uses_dynamic_stack")).collect();
        let expected = json!([
            ["empty", false],
            ["traps", false],
            ["calls", false],
            [null, false],
            [null, true]
        ]);
        assert_eq!(marks, expected, "{target}");
        assert_has(kernels[1]["advice"].as_str().unwrap(), "only traps");
    }
}

#[test]
fn advice_puts_spills_first_and_does_not_ask_for_fewer_registers() {
    let row = &rows(gpuobj("kernels").arg(format!("{TRITON}/matmul_gfx950_256x256x64_w8s2")))[0];
    let advice = row["advice"].as_str().unwrap();
    assert!(advice.starts_with(&format!("it spills {} VGPRs to scratch", row["vgpr_spills"])));
    assert_has(advice, "workgroups of 512 hold it to 256 VGPRs, and a launch bound of 256 or less");
    assert!(!advice.contains("VGPRs fewer"), "{advice}");
}

#[test]
fn kernels_are_chosen_by_their_instructions() {
    let targets = |flags: &str| -> Vec<Value> {
        let found = rows(gpuobj("kernels").arg(TRITON).args(flags.split(' ')));
        let mut targets = Vec::from_iter(found.iter().map(|row| row["target"].clone()));
        targets.sort_by_key(Value::to_string);
        targets.dedup();
        targets
    };
    assert_eq!(targets("--uses v_wmma*"), ["gfx1201"]);
    assert_eq!(targets("--lacks V_WMMA*"), ["gfx942", "gfx950"]);
    assert_eq!(targets("--uses v_wmma*,v_mfma* --uses s_endpgm").len(), 3);
    assert!(targets("--uses v_wmma* --uses v_mfma*").is_empty());
    assert_eq!(parts(gpuobj("kernels --uses [a").arg(TRITON).run()).0, Some(2));
}

#[test]
#[ignore = "needs LLVM 22"]
fn callees_second_halves_and_bare_mnemonics_count_as_used() {
    let function = |name: &str, body: &str| {
        format!(
            ".text\n.p2align 8\n.type {name},@function\n{name}:\n{body}\n.size {name},.-{name}\n"
        )
    };
    let kernel = |name: &str, body: &str| {
        let registers =
            ".amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 32\n.amdhsa_wavefront_size32 1";
        let descriptor = format!(
            ".rodata\n.p2align 6\n.amdhsa_kernel {name}\n{registers}\n.end_amdhsa_kernel\n"
        );
        format!(".globl {name}\n{}{descriptor}", function(name, &format!("{body}\ns_endpgm")))
    };
    let source = [
        function(
            "inner",
            "v_sqrt_f32_e32 v0, v0\ns_call_b64 s[30:31], outer\ns_setpc_b64 s[30:31]",
        ),
        function("outer", "s_call_b64 s[30:31], inner\ns_setpc_b64 s[30:31]"),
        kernel("caller", "s_call_b64 s[30:31], outer"),
        kernel("dual", "v_dual_mov_b32 v0, v1 :: v_dual_add_f32 v3, v2, v4"),
        kernel("indirect", "s_swappc_b64 s[30:31], s[0:1]"),
    ];
    let folder = tempdir().unwrap();
    let file = assemble(folder.path(), "gfx1100", &source.concat());
    assert_eq!(names(&rows(gpuobj("kernels --uses v_sqrt_f32").arg(&file))), ["caller"]);
    assert_eq!(names(&rows(gpuobj("kernels --uses v_dual_add*").arg(&file))), ["dual"]);
    let (_, _, errors) = parts(gpuobj("kernels --lacks v_sqrt*").arg(&file).run());
    assert_has(&errors, "not all the code of 1 kernel could be searched");
}

#[test]
fn a_templates_instances_are_grouped() {
    let groups = rows(gpuobj("kernels --group -t gfx90a").arg(SAXPY));
    let mut counts = Vec::from_iter(groups.iter().map(|row| fields(row, "template kernels")));
    counts.sort_by_key(Value::to_string);
    assert_eq!(Value::from(counts), json!([["reduce", 2], ["saxpy", 1], ["transpose", 1]]));
}
