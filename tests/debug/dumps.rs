//! Dumps with executed call stacks, and dumps as runtimes really write them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use gpuobj_object::{AmdObject, CodeObject};
use serde_json::Value;
use sha2::{Digest, Sha256};
use testkit::{RunExt, TempDir, tempdir};

use crate::synthetic::{self, Core, Gpu, Process, quads, words};
use crate::{LOAD_BIAS, assert_has, gpuobj, in_checkout, json, run, save};

pub fn sample(name: &str) -> PathBuf {
    in_checkout("tests/samples/faults").join(name)
}

fn recorded(name: &str) -> Value {
    serde_json::from_slice(&fs::read(sample(name)).unwrap()).unwrap()
}

fn core(names: &[&str]) -> Command {
    let mut command = gpuobj("core");
    command.args(names.iter().map(|name| sample(&format!("{name}.zst"))));
    command
}

fn expanded(name: &str) -> Vec<u8> {
    zstd::decode_all(fs::File::open(sample(&format!("{name}.zst"))).unwrap()).unwrap()
}

pub fn items(array: &Value) -> &[Value] {
    array.as_array().unwrap()
}

pub fn stack_lines(group: &Value) -> Value {
    items(&group["stack"]).iter().map(|call| call["frames"][0]["line"].clone()).collect()
}

#[test]
fn each_build_gives_the_executed_pcs_lines_and_values() {
    let truth = recorded("truth.json");
    // How many of the seven values each build's DWARF or launch keeps.
    let builds = [
        ("clang22-O0", 7),
        ("clang23-O0", 7),
        ("amd23-O0", 7),
        ("clang22-O2", 5),
        ("clang22-O2-noipra", 6),
        ("clang23-O2", 5),
        ("amd23-O2", 2),
    ];
    for (build, kept) in builds {
        let dump = json(core(&[&format!("{build}.core")]).arg("--variables"));
        let group = &dump["groups"][0];
        let pcs: Value = items(&group["stack"]).iter().map(|call| call["pc"].clone()).collect();
        assert_eq!(pcs, truth["pcs"][build], "{build}");
        assert_eq!(stack_lines(group), json!([8, 14, 19, 26]), "{build}");
        assert_eq!((&group["lane"], &group["stack_end"]), (&truth["lane"], &Value::Null));

        let mut found = 0;
        for (call, truth) in items(&group["stack"]).iter().zip(items(&truth["frames"])) {
            for variable in items(&call["variables"]) {
                let expected = &truth[variable["name"].as_str().unwrap()];
                if let Some(value) = variable["value"].as_str().filter(|_| expected.is_number()) {
                    assert_eq!(value, expected.to_string(), "{build}: {variable}");
                    found += 1;
                }
                assert_ne!(variable["value"].is_null(), variable["no_value"].is_null());
            }
        }
        assert_eq!(found, kept, "{build}");
        assert_eq!(group["arguments"][2]["value"], "71");
    }
}

#[test]
fn a_piped_dump_and_one_with_a_wrong_area_size_read_as_the_plain_one() {
    let read = |names: &[&str]| json(core(names).args(["--variables", "--scratch"]));
    let plain = read(&["plain.gpu", "host.core"]);
    assert_eq!(stack_lines(&plain["groups"][0]), json!([8, 14, 19, 26]));
    for (names, warning) in
        [(&["piped.gpu", "host.core"][..], "padding"), (&["wrong-area-size.core"], "wrong size")]
    {
        assert_eq!(read(names), plain, "{names:?}");
        assert_has(&run(&mut core(names)).2, &[warning]);
    }
}

#[test]
fn without_its_file_a_code_object_is_read_from_the_loaded_image() {
    let group = &json(&mut core(&["file-gone.core"]))["groups"][0];
    assert_eq!(group["kernels"], json!(["walk"]));
    let pcs: Value = items(&group["stack"]).iter().map(|call| call["pc"].clone()).collect();
    assert_eq!(pcs, recorded("truth.json")["pcs"]["clang22-O0"]);
}

#[test]
fn a_memory_violation_is_traced_to_the_access_before_the_wait() {
    let mut command = core(&["late-memory-violation.core"]);
    assert_has(&command.text(), &["The pc is not exact", "culprit 0x7f3900001630 flat_load_dword"]);
    let [culprit] = &items(&json(&mut command)["groups"][0]["culprits"]).to_vec()[..] else {
        panic!()
    };
    assert_eq!(culprit["frames"][0]["line"], 9);
    // Lane 5 loads `in[5 + 7]`.
    assert_eq!(culprit["addresses"][5], json!({ "lane": 5, "address": "0x7f2000000030" }));
}

#[test]
fn a_trap_that_ends_its_function_is_in_that_function_and_a_stale_return_address_is_no_frame() {
    let group = &json(&mut core(&["trap-ends-function.core"]))["groups"][0];
    assert_eq!(group["function"], "_Z4failv");
    assert_eq!(stack_lines(group), json!([2]));
    assert_has(group["stack_end"].as_str().unwrap(), &["does not follow a call"]);
}

/// The program headers of a core, each as its offset in the file and its seven 64-bit fields.
fn segments(core: &[u8]) -> Vec<(usize, [u64; 7])> {
    let field = |offset: usize| u64::from_le_bytes(core[offset..][..8].try_into().unwrap());
    let offsets = (0..usize::from(core[56])).map(|index| 64 + 56 * index);
    offsets.map(|offset| (offset, std::array::from_fn(|index| field(offset + 8 * index)))).collect()
}

/// A sample without the contents of the segments at these addresses.
fn without(name: &str, addresses: &[u64]) -> Vec<u8> {
    let mut core = expanded(name);
    for (offset, [_, _, address, ..]) in segments(&core) {
        if addresses.contains(&address) {
            core[offset + 32..][..8].fill(0);
        }
    }
    core
}

fn written(dir: &TempDir, core: &[u8]) -> Command {
    fs::write(dir.path().join("core"), core).unwrap();
    let mut command = gpuobj("core");
    command.arg(dir.path().join("core"));
    command
}

#[test]
fn a_lightweight_dump_without_buffers_or_the_queue_still_gives_the_stack_and_the_locals() {
    const BUFFERS_AND_QUEUE: [u64; 3] = [0x7f20_0000_0000, 0x7f3a_3000_0000, 0x7f3a_1000_0000];
    let dir = tempdir().unwrap();
    let dump =
        json(written(&dir, &without("clang22-O0.core", &BUFFERS_AND_QUEUE)).arg("--variables"));
    let group = &dump["groups"][0];
    assert_eq!((stack_lines(group), &group["kernels"]), (json!([8, 14, 19, 26]), &json!(["walk"])));
    assert_eq!(group["stack"][0]["variables"][1]["value"], "71");
}

#[test]
fn a_memory_uri_inside_a_mapped_file_is_read_from_that_file() {
    const CODE_OBJECT: u64 = 0x55d0_0000_1000;
    let dir = tempdir().unwrap();
    let library = dir.path().join("library.so");
    fs::write(&library, [vec![0; 0x3000], fs::read(sample("clang22-O0.hsaco")).unwrap()].concat())
        .unwrap();
    let mapping = quads(&[1, 0x1000, CODE_OBJECT - 0x1000, CODE_OBJECT + 0x4000, 2]);
    let list = [mapping, library.to_str().unwrap().into(), vec![0]].concat();
    let note = [words(&[5, list.len() as u32, 0x4649_4c45]), b"CORE\0\0\0\0".into(), list].concat();

    // The heap loses the code object, and a segment that has no contents becomes the note.
    let mut host = expanded("host.core");
    for (offset, [_, _, address, _, size, ..]) in segments(&host) {
        if address == CODE_OBJECT - 0x1000 {
            host[offset + 32..][..8].copy_from_slice(&quads(&[0x1000]));
        } else if size == 0 && address == 0x7f20_0000_0000 {
            let header = quads(&[4, host.len() as u64, 0, 0, note.len() as u64]);
            host[offset..][..header.len()].copy_from_slice(&header);
        }
    }
    let mut command = written(&dir, &[host, note].concat());
    let dump = json(command.arg(sample("plain.gpu.zst")));
    assert_eq!(stack_lines(&dump["groups"][0]), json!([8, 14, 19, 26]));
}

#[test]
fn a_compressed_dump_may_come_through_a_pipe_and_a_missing_temporary_folder_is_named() {
    let compressed = fs::read(sample("clang22-O2.core.zst")).unwrap();
    assert_has(&gpuobj("core").arg("-").text_with(&compressed), &["stack.hip:8:5"]);
    let (status, _, errors) = run(core(&["clang22-O2.core"]).env("TMPDIR", "/no/such/folder"));
    assert_eq!(status, 2);
    assert_has(&errors, &["temporary copy in /no/such/folder"]);
}

#[test]
fn the_recorded_dumps_give_amd_dbgapis_answers() {
    let number = |hex: &Value| u64::from_str_radix(&hex.as_str().unwrap()[2..], 16).unwrap();
    let digest = |memory: &Value| {
        let bytes =
            words(&items(memory).iter().map(|word| number(word) as u32).collect::<Vec<_>>());
        let start: String =
            Sha256::digest(&bytes)[..8].iter().map(|it| format!("{it:02x}")).collect();
        json!([bytes.len(), start])
    };
    let answers = recorded("answers.json");
    assert_eq!(answers.as_object().unwrap().len(), 11);
    for (name, answers) in answers.as_object().unwrap() {
        let dump =
            json(core(&[&format!("{name}.core")]).args(["--registers", "--lds", "--scratch"]));
        assert_eq!(items(&dump["waves"]).len(), items(answers).len(), "{name}");
        for answer in items(answers) {
            let is_it = |wave: &&Value| answer["m0"] == number(&wave["registers"]["m0"]);
            let wave = items(&dump["waves"]).iter().find(is_it).unwrap();
            for key in ["pc", "exec", "stop_reasons", "workgroup", "wave_in_group", "packet_id"] {
                assert_eq!(wave[key], answer[key], "{name}: {key}");
            }
            assert_eq!(digest(&wave["lds"]), answer["lds"], "{name}");
            let lanes = items(&wave["scratch"]);
            assert_eq!(digest(&lanes[0]), answer["scratch_first_lane"], "{name}");
            assert_eq!(digest(&lanes[lanes.len() - 1]), answer["scratch_last_lane"], "{name}");
            let registers = answer["registers"].as_object().unwrap();
            for (register, value) in registers {
                assert_eq!(
                    number(&wave["registers"][register]),
                    number(value),
                    "{name}: {register}"
                );
            }
            let has_xnack_mask = wave["registers"].get("xnack_mask").is_some();
            assert_eq!(has_xnack_mask, registers.contains_key("xnack_mask"), "{name}");
        }
    }
}

#[test]
fn a_gfx1250_wave_has_its_own_layout_and_a_thousand_vgprs() {
    let wave =
        |number| synthetic::Wave { stop: Some(2), wave_in_group: number, ..Default::default() };
    let gpu = Gpu { vgprs: 1024, lds_blocks: 3, ..Gpu::new("gfx1250", 32, vec![wave(0), wave(1)]) };
    let dir = tempdir().unwrap();
    let file = save(&dir, "core", &Process::new([gpu]), Core::Merged);
    let wave =
        &json(gpuobj("core").arg(file).args(["--wave", "1", "--registers", "--lds"]))["waves"][0];
    let facts = ["stop_reasons", "workgroup", "wave_in_group", "lds_bytes"].map(|key| &wave[key]);
    assert_eq!(json!(facts), json!([["assert_trap"], [3, 2, 1], 1, 3072]));
    assert_eq!((&wave["lds"][0], items(&wave["registers"]["v1023"]).len()), (&json!("0x3"), 32));
    assert_eq!(wave["pc"], format!("{:#x}", synthetic::PC));
}

#[test]
#[ignore = "needs clang 22"]
fn core_disasm_and_decode_agree_on_code_that_picks_a_high_half() {
    const SOURCE: &str = r#"kernel void k() {
        __asm volatile("v_add_f16_e32 v0.l, v1.h, v2.l\n v_fma_f16 v0.h, v1.l, v2.h, v3.l"); }"#;
    let dir = tempdir().unwrap();
    let flags = ["-mcpu=gfx1201", "-Xclang", "-target-feature", "-Xclang", "+real-true16"];
    let file = testkit::compile_opencl(dir.path(), "k", SOURCE, &flags);
    let object = AmdObject::parse(fs::read(&file).unwrap().into()).unwrap();
    let code = object.kernels().unwrap()[0].code.clone();
    let wave = synthetic::Wave { pc: LOAD_BIAS + code.start, ..Default::default() };
    let process = Process {
        code_objects: vec![(LOAD_BIAS, format!("file://{}", file.display()))],
        ..Process::new([Gpu::new("gfx1201", 32, vec![wave])])
    };
    let dump =
        json(gpuobj("core").arg(save(&dir, "core", &process, Core::Merged)).args(["-C", "99"]));
    let texts =
        |rows: &Value| items(rows).iter().map(|row| row["text"].clone()).collect::<Vec<_>>();
    let in_core = texts(&dump["groups"][0]["instructions"]);
    assert!(in_core.contains(&json!("v_add_f16_e32 v0.l, v1.h, v2.l")), "{in_core:?}");

    let bytes: Vec<_> =
        object.bytes_at(code).unwrap().iter().map(|it| format!("{it:02x}")).collect();
    assert_eq!(
        texts(&json(gpuobj("decode").args(["--target", "gfx1201", "--true16"]).args(bytes))),
        in_core
    );
    let listing = gpuobj("disasm").arg(&file).text();
    in_core.iter().for_each(|text| assert_has(&listing, &[text.as_str().unwrap()]));
}
