//! Seeded damage to the input of every command, and the fuzzers' past findings.

#![cfg(target_os = "linux")]

#[path = "../fuzz/src/lib.rs"]
mod fuzz;
#[path = "damage/trial.rs"]
mod trial;

use std::fs;
use std::path::Path;

use gpuobj_object::{Container, Elf};
use testkit::{RunExt, inputs, llvm};

use self::trial::{damage_files, damage_words, run};

/// The commands that take any container.
const ON_CONTAINERS: &[&str] = &[
    "list input --all",
    "list input --json",
    "kernels input",
    "extract input -o out/objects",
    "check input --gpu gfx90a",
    "size input --svg out/size.svg",
];

/// The commands that look into any vendor's code object.
const ON_CODE_OBJECTS: &[&str] = &[
    "kernels input --json",
    "symbols input",
    "metadata input",
    "size input",
    "diff intact input --json",
];

fn sample(path: impl AsRef<Path>) -> Vec<u8> {
    fs::read(inputs::workspace().join(path)).unwrap()
}

fn saxpy_object() -> Vec<u8> {
    let mut entries = Container::new(sample("samples/saxpy.hipfb").into()).entries().flatten();
    entries.find(|entry| entry.target() == Some("gfx90a")).unwrap().data().to_vec()
}

#[test]
fn damaged_containers() {
    let commands = [ON_CONTAINERS, &["prune input --keep gfx90a -o out/pruned"]].concat();
    damage_files(&sample("samples/saxpy.hipfb"), &commands, 10);
    let edits = ["bundle input -o out/bundle", "replace input saxpy -o out/replaced"];
    damage_files(&sample("samples/saxpy.hipfb"), &edits, 10);
    damage_files(&sample("tests/samples/containers/v2-zlib.ccob"), &commands, 4);
    damage_files(&sample("tests/samples/containers/magic-inside.o"), ON_CONTAINERS, 8);
}

#[test]
#[ignore = "needs the container samples"]
fn damaged_host_files() {
    let file = |name| fs::read(inputs::path("containers").join(name)).unwrap();
    for name in ["2-rdc-offload-binary.o", "2-rdc-sections.o", "4-windows.dll", "8-archive.a"] {
        damage_files(&file(name), &["list input --all", "size input"], 8);
    }
    damage_files(&file("4-plain.so"), &["check input --gpu gfx90a", "lint input"], 20);
    damage_files(&file("4-mixed.so"), &["prune input --keep gfx90a -o out/pruned"], 40);
    damage_files(&file("4-mixed.so"), &["replace input intact -o out/replaced"], 20);
}

#[test]
fn a_damaged_code_object() {
    let for_amd = [
        "metadata input --descriptors --json",
        "disasm input --source",
        "disasm input --style objdump",
        "disasm input --style asm",
        "disasm input --style asm --kernel saxpy",
        "bundle input --compress -o out/bundle",
        "replace saxpy input -o out/replaced",
        "symbolize input --kernel saxpy 0 0x20 0x40",
        "cfg input --kernel transpose --instructions",
        "cfg input --kernel reduce<float> --svg out/cfg.svg",
        "diff intact input --kernel saxpy",
    ];
    damage_files(&saxpy_object(), &[ON_CODE_OBJECTS, &for_amd].concat(), 16);
}

#[test]
fn a_damaged_kernel_with_loops_and_spills() {
    let commands = [
        "analyze input",
        "analyze input --kernel matmul",
        "lint input",
        "disasm input --live --json",
        "kernels input --uses v_mfma* --group",
        "diff intact input --summary --markdown",
    ];
    damage_files(&sample("samples/matmul.hsaco"), &commands, 10);
}

#[test]
fn a_damaged_zebin_or_visa_blob() {
    let commands = [ON_CODE_OBJECTS, &["symbolize input --kernel caller --variables 0x40 0x180"]];
    damage_files(&sample("tests/samples/intel/call.zebin"), &commands.concat(), 10);
    let commands = ["visa input", "visa input --json", "visa input --pc 0x180"];
    damage_files(&sample("tests/samples/intel/call.dbg"), &commands, 16);
}

#[test]
fn a_report_on_damaged_code() {
    let commands = ["report input -o out/r.html", "report input --against intact -o out/r.html"];
    damage_files(&saxpy_object(), &commands, 16);
    damage_files(&sample("samples/saxpy.hipfb"), &commands[..1], 6);
    damage_files(&sample("tests/samples/intel/call.zebin"), &commands, 4);
}

#[test]
fn a_damaged_core_dump() {
    let commands = ["core input", "core input --all", "core input --wave 0 --registers --json"];
    for core in ["gfx942-wave64", "gfx1201-wave32"] {
        damage_files(&sample(format!("tests/data/cores/{core}.core")), &commands, 12);
    }
}

#[test]
fn a_damaged_dump_with_a_call_stack() {
    for build in ["clang22-O2-noipra", "amd23-O0"] {
        let compressed = sample(format!("tests/samples/faults/{build}.core.zst"));
        damage_files(&compressed, &["core input"], 4);
        let core = zstd::decode_all(&compressed[..]).unwrap();
        damage_files(&core, &["core input --variables --json"], 8);
    }
}

#[test]
fn a_damaged_fault_log() {
    let code = inputs::workspace().join("tests/samples/faults/clang22-O2.hsaco");
    let log = sample("tests/samples/faults/agent-memory-violation.txt");
    let with_code = format!("fault input {} --variables --json", code.display());
    damage_files(&log, &["fault input", &with_code], 16);
    damage_files(&sample("tests/samples/faults/messages.txt"), &["fault - <input"], 16);
}

#[test]
#[ignore = "needs clang"]
fn a_damaged_source_or_bitcode() {
    let source = "kernel void twice(global int *p) { *p *= 2; }\n";
    let flags = "-x cl -target amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -emit-llvm -c - -o -";
    let bitcode = llvm("clang").args(flags.split(' ')).run_with(source).stdout;
    let command = "compile input -t gfx90a --no-device-libs -o out/code -x";
    damage_files(source.as_bytes(), &[&format!("{command} opencl2.0")], 4);
    damage_files(&bitcode, &[&format!("{command} ir")], 4);
}

#[test]
fn damaged_lines_of_standard_input() {
    let code = "[0xf2,0x04,0x02,0x02]\r\nD5030001 00020501\nff 02 00 7e 78 56 34 12\n";
    let commands = ["decode -t gfx1030 <input", "decode -t gfx1250 --json <input"];
    damage_files(code.as_bytes(), &commands, 20);
    let symbolize = "symbolize saxpy -t gfx90a -k saxpy --json <input";
    damage_files(b"0x0\r\n0X20, 40\n\n0x44\n", &[symbolize], 20);
}

#[test]
fn damaged_arguments() {
    for (command, word) in [
        ("decode -t gfx90a --", "0xf2,0x04,0x02,0x02"),
        ("decode -t gfx90a 0xbf82fffe --address", "0xfffffffffffffffc"),
        ("symbolize saxpy -t gfx90a -k saxpy --", "0x40"),
        ("symbolize saxpy -t gfx90a 0x7f0000002400 --load-bias", "0x7f0000000000"),
        ("list saxpy --target", "amdgcn-amd-amdhsa--gfx90a:xnack+"),
        ("list --", "file://saxpy#offset=0x0"),
        ("kernels saxpy --kernel", "reduce<float>"),
        ("check saxpy --gpu", "gfx90a:sramecc+:xnack-"),
        ("prune saxpy -o out/pruned --keep", "gfx90a:xnack-"),
        ("targets --", "gfx11-generic"),
        ("registers gfx942 --", "ttmp11"),
    ] {
        damage_words(command, word, 10);
    }
}

/// The sample's code object with a new string table, where the function `saxpy` has this name.
fn with_saxpy_named(name: &str) -> Vec<u8> {
    const SECTION_HEADER_BYTES: usize = 64;
    const SYMBOL_BYTES: usize = 24;
    let mut object = saxpy_object();
    let elf = Elf::parse(object.clone().into()).unwrap();
    let [symbols, strings] = [".symtab", ".strtab"].map(|name| elf.section(name).unwrap());
    let saxpy = elf.symbols().unwrap().iter().find(|symbol| symbol.name == "saxpy").unwrap().index;
    let symbol = symbols.offset as usize + saxpy * SYMBOL_BYTES;
    object[symbol..][..4].copy_from_slice(&(strings.size as u32).to_le_bytes());

    let table = [elf.section_data(strings).unwrap(), name.as_bytes(), b"\0"].concat();
    let headers = u64::from_le_bytes(object[40..48].try_into().unwrap()) as usize;
    let offset_and_size = [object.len(), table.len()].map(|number| (number as u64).to_le_bytes());
    object[headers + strings.index * SECTION_HEADER_BYTES + 24..][..16]
        .copy_from_slice(offset_and_size.as_flattened());
    [object, table].concat()
}

#[test]
fn a_name_that_explodes_when_demangled_prints_as_it_is() {
    let twice_the_last =
        |n| format!("S_IS{0}_S{0}_E", char::from_digit(n, 36).unwrap().to_ascii_uppercase());
    for name in [
        format!("_Z1f1aIiiE{}", (0..36).map(twice_the_last).collect::<String>()),
        format!("_Z1fI1aE1b{}1aI{}", "S_I".repeat(24), "i".repeat(5000)),
        format!("_Z1f{}i", "P".repeat(60_000)),
        format!("_Z1f{}", "i".repeat(gpuobj_demangle::MAX_NAME_BYTES)),
    ] {
        let object = with_saxpy_named(&name);
        for command in ["symbols input", "disasm input"] {
            let output = run(command, &object);
            assert!(output.status.success(), "{command}");
            assert!(String::from_utf8(output.stdout).unwrap().contains(&name), "{command}");
        }
    }
}

#[test]
fn the_fuzzers_findings_stay_fixed() {
    let findings = fs::read_dir(inputs::workspace().join("fuzz/regressions")).unwrap();
    for path in findings.map(|file| file.unwrap().path()) {
        let name = path.file_name().unwrap().to_str().unwrap();
        let target = match name.split('-').next().unwrap() {
            "analyses" => fuzz::analyses,
            "bitcode" => fuzz::bitcode,
            "code_object" => fuzz::code_object,
            "comgr" => fuzz::comgr,
            "container" => fuzz::container,
            "core_dump" => fuzz::core_dump,
            "cuda" => fuzz::cuda,
            "decoder" => fuzz::decoder,
            "demangle" => fuzz::demangle,
            "fault_log" => fuzz::fault_log,
            "unwind" => fuzz::unwind,
            "host" => fuzz::host,
            "pasted" => fuzz::pasted,
            "intel" => fuzz::intel,
            "package" => fuzz::package,
            _ => panic!("{name} doesn't start with the name of a fuzz target"),
        };
        println!("{name}");
        target(&fs::read(&path).unwrap());
    }
}
