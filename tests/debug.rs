//! `core`, `fault` and `registers`.

#[path = "../crates/debug/tests/debug/synthetic.rs"]
mod synthetic;

#[path = "debug/dumps.rs"]
mod dumps;
#[path = "debug/emulator.rs"]
mod emulator;
#[path = "debug/logs.rs"]
mod logs;
#[path = "debug/shipped.rs"]
mod shipped;
#[path = "debug/stacks.rs"]
mod stacks;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gpuobj_object::{AmdObject, CodeObject, Container, Entry, Uri};
use serde_json::{Value, json};
use synthetic::{Core, Gpu, Process, SCRATCH, Wave, quads, words};
use testkit::{RunExt, TempDir, tempdir};

const LOAD_BIAS: u64 = 0x7f12_0000_0000;

fn in_checkout(path: &str) -> PathBuf {
    testkit::inputs::workspace().join(path)
}

fn gpuobj(subcommand: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpuobj"));
    command.arg(subcommand).env_remove("COLUMNS");
    command
}

/// The exit status, standard output and standard error.
fn run(command: &mut Command) -> (i32, String, String) {
    let output = command.run();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|t| String::from_utf8(t).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

fn json(command: &mut Command) -> Value {
    serde_json::from_str(&command.arg("--json").text()).unwrap()
}

/// Runs of spaces count as one.
#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    let squeezed = text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    parts.iter().for_each(|part| assert!(squeezed.contains(part), "{part:?} is not in:\n{text}"));
}

fn save(dir: &TempDir, name: &str, process: &Process, kind: Core) -> PathBuf {
    let path = dir.path().join(name);
    fs::write(&path, process.core(kind)).unwrap();
    path
}

#[test]
fn the_nine_sample_dumps_give_amd_dbgapis_answers() {
    let folder = in_checkout("tests/data/cores");
    let answers: Value =
        serde_json::from_slice(&fs::read(folder.join("answers.json")).unwrap()).unwrap();
    assert_eq!(answers.as_object().unwrap().len(), 9);
    for (file, expected) in answers.as_object().unwrap() {
        let dump = json(gpuobj("core").arg(folder.join(file)).arg("--registers"));
        assert_eq!(dump["code_objects"][0]["uri"], "file:///opt/app/solver#offset=4096&size=512");
        let (waves, expected) = (dump["waves"].as_array().unwrap(), expected.as_array().unwrap());
        assert_eq!(waves.len(), expected.len(), "{file}");
        for expected in expected {
            let wave = waves.iter().find(|wave| wave["exec"] == expected["exec"]).unwrap();
            for (key, value) in
                expected.as_object().unwrap().iter().filter(|(key, _)| *key != "registers")
            {
                assert_eq!(&wave[key], value, "{file}: {key}");
            }
            for (name, value) in expected["registers"].as_object().unwrap() {
                let mut ours = wave["registers"][name].clone();
                if let Some(lanes) = ours.as_array_mut() {
                    assert_eq!(wave["lanes"], lanes.len());
                    lanes.truncate(4);
                }
                assert_eq!(&ours, value, "{file}: {name}");
            }
            assert_eq!(wave["registers"]["pc"], expected["pc"]);
        }
    }
}

#[test]
fn without_the_code_object_the_summary_has_the_dumps_instructions_and_a_hint() {
    let dump = fs::read(in_checkout("tests/data/cores/gfx900-wave64.core")).unwrap();
    let output = gpuobj("core").arg("-").run_with(dump);
    assert!(output.status.success());
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.starts_with("debug_trap: 1 wave at 0x7f0000002114\n"), "{text}");
    assert_has(
        &text,
        &[
            "assert_trap: 1 wave",
            "0x7f0000002124 s_nop 0\n => 0x7f0000002128 s_nop 0",
            "reports wave_trap",
        ],
    );
    assert_has(
        &String::from_utf8(output.stderr).unwrap(),
        &["/opt/app/solver", "not found", "--search"],
    );
}

/// A process with 12 waves that faulted at the first instruction of a kernel with this mnemonic.
/// Its code object is at `uri`, and is not in the dump. Also gives the pc's address in it.
fn fault_in(object: &AmdObject, kernel: &str, mnemonic: &str, uri: String) -> (Process, u64) {
    let kernel = object.kernels().unwrap().into_iter().find(|k| k.name.contains(kernel)).unwrap();
    let processor = object.target_id().unwrap().processor();
    let (decoder, mut pc) = (gpuobj_isa::Decoder::new(processor), kernel.code.start);
    loop {
        let instruction = decoder.decode(object.bytes_at(pc..kernel.code.end).unwrap()).unwrap();
        if instruction.mnemonic() == mnemonic {
            break;
        }
        pc += instruction.size() as u64;
    }
    let faulted =
        Wave { pc: LOAD_BIAS + pc, stop: Some(0), flip: vec![(6, 1 << 28)], ..Default::default() };
    let mut waves = vec![Wave { pc: LOAD_BIAS + kernel.code.start, ..Default::default() }; 20];
    waves.extend(vec![faulted; 12]);
    let descriptor = kernel.descriptor_address.unwrap();
    let process = Process {
        code_objects: vec![(0x1000, "file:///other".into()), (LOAD_BIAS, uri)],
        kernel_descriptor: LOAD_BIAS + descriptor,
        gpu_memory: vec![(
            LOAD_BIAS + descriptor,
            object.bytes_at(descriptor..descriptor + 64).unwrap().into(),
        )],
        ..Process::new([Gpu::new(processor.name(), 64, waves)])
    };
    (process, pc)
}

fn sample_entry() -> (Entry, AmdObject) {
    let container = Container::read(in_checkout("samples/saxpy.hipfb")).unwrap();
    let entry =
        container.entries().map(Result::unwrap).find(|e| e.target() == Some("gfx90a")).unwrap();
    let object = AmdObject::parse(entry.data().clone()).unwrap();
    (entry, object)
}

#[test]
fn a_fault_is_traced_to_its_source_line_in_a_file_a_moved_file_or_memory() {
    let (dir, (entry, object)) = (tempdir().unwrap(), sample_entry());
    let source = fs::read_to_string(in_checkout("samples/saxpy.hip")).unwrap();
    let line = source.lines().position(|line| line.contains("sum += in[i]")).unwrap() + 1;
    let (offset, size) = (entry.file_offset().unwrap(), entry.size());
    let uris = [
        entry.uri().unwrap().to_string(),
        Uri::new("/gone/for good/samples/saxpy.hipfb", offset, size).to_string(),
        format!("memory://4711#offset=0x123000&size={size}"),
    ];
    for uri in uris {
        let (mut process, pc) = fault_in(&object, "reduceIf", "global_load_dword", uri);
        process.gpu_memory.push((0x12_3000, entry.data().to_vec()));
        let mut command = gpuobj("core");
        command.arg(save(&dir, "gpucore", &process, Core::Gpu)).arg(save(
            &dir,
            "core",
            &process,
            Core::Host,
        ));
        let (status, text, warnings) = run(command.arg("--search").arg(in_checkout("")));
        assert_eq!((status, &*warnings), (0, ""));
        let pc = LOAD_BIAS + pc;
        assert!(text.starts_with(&format!("memory_violation: 12 waves at {pc:#x}\n")), "{text}");
        let [at, here] = [format!("saxpy.hip:{line}:"), format!("=> {pc:#x} global_load_dword")];
        assert_has(
            &text,
            &["waves 20, 21,", "and 4 more", "kernel void reduce<float>(", &at, &here],
        );

        let group = &json(&mut command)["groups"][0];
        assert_eq!((&group["frames"][0]["line"], &group["code_object"]), (&json!(line), &json!(1)));
        assert_eq!(group["instructions"].as_array().unwrap().len(), 7);
        assert_eq!(group["instructions"][3]["address"], format!("{pc:#x}"));
    }
}

#[test]
fn a_file_that_differs_from_the_dumped_code_gets_a_warning() {
    let (dir, (entry, object)) = (tempdir().unwrap(), sample_entry());
    let (mut process, pc) =
        fault_in(&object, "saxpy", "global_load_dword", entry.uri().unwrap().to_string());
    for (code, differs) in
        [(object.bytes_at(pc..pc + 16).unwrap().to_vec(), false), (vec![0; 16], true)]
    {
        process.gpu_memory.push((LOAD_BIAS + pc, code));
        let (status, _, warnings) =
            run(gpuobj("core").arg(save(&dir, "core", &process, Core::Merged)));
        assert_eq!((status, warnings.contains("may not be the build that ran")), (0, differs));
    }
}

#[test]
#[ignore = "needs clang and LLVM 22"]
fn a_pc_in_a_kernel_compiled_with_g_has_llvm_symbolizers_inline_frames() {
    const SOURCE: &str = "\
static void put(global int *out, int value) {
  out[value] = value;
}
kernel void fill(global int *out, int n) {
  put(out, n + 1);
}
";
    let dir = tempdir().unwrap();
    let file = testkit::compile_opencl(dir.path(), "fill", SOURCE, &["-mcpu=gfx942", "-g"]);
    let object = AmdObject::parse(fs::read(&file).unwrap().into()).unwrap();
    let (process, pc) =
        fault_in(&object, "fill", "global_store_dword", format!("file://{}", file.display()));
    let text = gpuobj("core").arg(save(&dir, "core", &process, Core::Merged)).text();

    let frames =
        testkit::llvm("llvm-symbolizer").arg("--obj").arg(&file).arg(format!("{pc:#x}")).text();
    let frames: Vec<&str> = frames.lines().collect();
    assert!(frames[1].contains("fill.cl:2:") && frames[3].contains("fill.cl:5:"), "{frames:?}");
    let [inner, outer] =
        [format!("source {} in put", frames[1]), format!("inlined at {}", frames[3])];
    assert_has(&text, &["kernel fill+0x", &inner, &outer]);
}

fn process_with_memory() -> Process {
    let flip = vec![(5, 1 << 0), (6, 1 << 11), (8, 3)];
    let wave = Wave { stop: Some(0), scratch: Some((0, 1)), flip, ..Default::default() };
    let gpu = Gpu { lds_blocks: 1, ..Gpu::new("gfx1030", 32, vec![Wave::default(), wave]) };
    // The second word of lane 5.
    let patches = vec![(SCRATCH + 1024 + 128 + 20, words(&[0xabcd]))];
    Process { patches, ..Process::new([gpu]) }
}

#[test]
fn one_wave_shows_its_named_bits_lds_and_scratch() {
    let dir = tempdir().unwrap();
    let mut command = gpuobj("core");
    command.arg(save(&dir, "core", &process_with_memory(), Core::Merged));
    command.args(["--wave", "1", "--registers", "--lds", "--scratch"]);
    assert_has(
        &command.text(),
        &[
            "wave 1 at 0x7f0000002140: illegal_instruction",
            "workgroup (3, 2, 1), wave 0 in it",
            "packet 197, grid (320, 6, 2), workgroup size (32, 2, 1)",
            "status 0x00000001 SCC\n",
            "trapsts 0x00000800 ILLEGAL_INST",
            "FP_ROUND.32=ZERO",
            "v7 0x00000000 in all lanes",
            "LDS: 512 bytes\n 0x000000 0x00000003 0x00000000",
            "scratch of lane 5: 32 bytes\n 0x000000 0x00000000 0x0000abcd",
        ],
    );
    let waves = &json(&mut command)["waves"];
    assert_eq!(waves.as_array().unwrap().len(), 1);
    let wave = &waves[0];
    assert_eq!(
        [&wave["lds"][0], &wave["scratch"][5][1], &wave["flags"]["status"][0]],
        ["0x3", "0xabcd", "SCC"]
    );
}

#[test]
fn unknown_dispatch_data_is_null() {
    let dir = tempdir().unwrap();
    let file = save(
        &dir,
        "core",
        &Process { dispatch_data: false, ..process_with_memory() },
        Core::Merged,
    );
    let wave = &json(gpuobj("core").arg(&file))["waves"][0];
    assert_eq!(
        ["workgroup", "wave_in_group", "packet_id"].map(|key| wave.get(key)),
        [Some(&Value::Null); 3]
    );
    assert_has(
        &gpuobj("core").arg(&file).arg("--all").text(),
        &["\n 1 0x7f0000002140 illegal_instruction 0xffffffff"],
    );
}

#[test]
fn a_damaged_dump_prints_what_is_left_and_ends_with_status_2() {
    let dir = tempdir().unwrap();
    let mut process = process_with_memory();
    process.code_objects.push((synthetic::PC, "file:///\x1b[2J".into()));
    process.patches.push((synthetic::list_entry(0) + 24, quads(&[synthetic::list_entry(0)])));
    let (status, text, errors) =
        run(gpuobj("core").arg(save(&dir, "core", &process, Core::Merged)));
    assert_eq!(status, 2);
    assert_has(&text, &["illegal_instruction: 1 wave"]);
    assert_has(&errors, &["core: the code object list: it loops back"]);
    assert!(!text.contains('\x1b') && !errors.contains('\x1b'));

    let (status, text, errors) =
        run(gpuobj("core").arg(save(&dir, "gpucore", &process, Core::Gpu)));
    assert_eq!(status, 2);
    assert_has(&text, &["GPU 100: gfx1030"]);
    assert_has(&errors, &["give the same process's host core too"]);

    // A merged core need not have the host's notes, and lacks no second file when it is cut short.
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/cores/gfx942-wave64.core");
    let cut = dir.path().join("cut");
    std::fs::write(&cut, &std::fs::read(sample).unwrap()[..3000]).unwrap();
    let (status, _, errors) = run(gpuobj("core").arg(cut));
    assert_eq!(status, 2);
    assert!(errors.contains("truncated to 3000") && !errors.contains("host core"), "{errors}");
}

#[test]
fn wrong_arguments_are_named() {
    let dump = in_checkout("tests/data/cores/gfx1100-wave32.core");
    let cases: [(&Path, &[&str], &str); 4] = [
        (&dump, &["--wave", "4"], "no wave 4: the dump has 4"),
        (&dump, &["--wave", "0", "--lane", "32"], "no lane 32"),
        (&dump, &["--search", "/no/such/folder"], "not a folder"),
        (&in_checkout("samples/saxpy.hipfb"), &[], "saxpy.hipfb: not a 64-bit ELF core file"),
    ];
    for (file, arguments, message) in cases {
        let (status, _, errors) = run(gpuobj("core").arg(file).args(arguments));
        assert_eq!(status, 2);
        assert_has(&errors, &[message]);
    }
}

#[test]
fn registers_are_listed_in_runs_by_class_and_by_name() {
    let text = gpuobj("registers").arg("GFX90A:xnack+").text();
    assert_has(
        &text,
        &["a0-a255 256 int32_t[64] 3072-3327 general, vector", "s64-s101 4 int32_t 1088-1125"],
    );
    assert_eq!(json(gpuobj("registers").arg("gfx1201")).as_array().unwrap().len(), 747);
    assert_eq!(
        json(gpuobj("registers").args(["gfx900", "--class", "Trap"])).as_array().unwrap().len(),
        9
    );
    assert_has(&gpuobj("registers").args(["gfx1201", "STATE_PRIV"]).text(), &["state_priv 9 SCC"]);
    let chosen = json(gpuobj("registers").args(["gfx942", "V9-v10,$pc"]));
    let names: Vec<_> = chosen.as_array().unwrap().iter().map(|row| &row["name"]).collect();
    assert_eq!(names, ["v9", "v10", "pc"]);

    let (status, _, errors) = run(gpuobj("registers").args(["gfx1201", "trapsts"]));
    assert_eq!(status, 2);
    assert_has(&errors, &["no register \"trapsts\"", "trap_ctrl"]);
    assert_has(&run(gpuobj("registers").arg("gfx803")).2, &["gfx803 has no debugger support"]);
}

#[test]
fn other_commands_say_that_a_core_dump_is_one() {
    let (status, _, message) =
        run(gpuobj("list").arg(in_checkout("tests/data/cores/gfx90a-wave64.core")));
    assert!(status == 2 && message.contains("`gpuobj core`"), "{message}");
}
