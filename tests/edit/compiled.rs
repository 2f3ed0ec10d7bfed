//! The source of compiled code, beside the assembly that the compiler itself wrote.

use std::fs;
use std::path::{Path, PathBuf};

use gpuobj_object::Elf;
use gpuobj_target::Processor;
use testkit::{Release, RunExt, compile_opencl, compile_with, llvm};

use crate::image::Image;
use crate::{
    assemble, assert_no_change, gpuobj, is_instruction_as_data, round_trip, sample, source_of,
};

const CALLS: &str = include_str!("calls.cl");

fn compile(folder: &Path, flags: &str) -> PathBuf {
    println!("{flags}");
    let flags = Vec::from_iter(flags.split(' ').chain(["-cl-std=CL2.0"]));
    compile_opencl(folder, "calls", CALLS, &flags)
}

/// Adds an instruction before each vector instruction, and removes each wait.
pub fn edit(source: &str) -> String {
    let edit_line = |line: &str| {
        let is_data = is_instruction_as_data(line);
        let text = line.split_once(" ; ").filter(|_| is_data).map_or(line, |(_, text)| text);
        match text.trim_start() {
            text if text.starts_with("v_") => format!("\ts_nop 1\n{line}\n"),
            text if text.starts_with("s_waitcnt ") => String::new(),
            _ => format!("{line}\n"),
        }
    };
    source.lines().map(edit_line).collect()
}

#[test]
#[ignore = "needs clang"]
fn every_processor_that_clang_knows_round_trips() {
    let folder = testkit::tempdir().unwrap();
    let known =
        llvm("clang").args(["-target", "amdgcn-amd-amdhsa", "--print-supported-cpus"]).run();
    let known = String::from_utf8([known.stdout, known.stderr].concat()).unwrap();
    let is_known =
        |processor: &Processor| known.split_whitespace().any(|name| name == processor.name());
    let processors = Vec::from_iter(Processor::all().filter(is_known));
    assert!(processors.len() > 45);
    // gfx6 has no generic pointers, which OpenCL 2.0 needs.
    for processor in processors.iter().filter(|processor| processor.version().major > 6) {
        let source = round_trip(&compile(folder.path(), &format!("-mcpu={processor}")), &[]);
        assert_eq!(source.lines().find(|line| is_instruction_as_data(line)), None);
        assert!(!source.contains("_exact"));
    }
}

#[test]
#[ignore = "needs clang"]
fn versions_modes_and_relocatable_objects_round_trip() {
    let folder = testkit::tempdir().unwrap();
    for flags in [
        "-mcpu=gfx90a:xnack+ -mcode-object-version=4",
        "-mcpu=gfx906:sramecc-:xnack- -mcode-object-version=5 -O0 -g",
        "-mcpu=gfx942 -mtgsplit -mllvm -amdgpu-kernarg-preload-count=4",
        "-mcpu=gfx942 -c -g",
        "-mcpu=gfx1030 -c -ffunction-sections -fdata-sections",
        "-mcpu=gfx1030 -mllvm -amdgpu-s-branch-bits=4",
        "-mcpu=gfx1030 -mllvm -amdgpu-s-branch-bits=4 -c",
        "-mcpu=gfx1250 -mllvm -amdgpu-s-branch-bits=4",
        "-mcpu=gfx1250 -c",
        "-mcpu=gfx1100 -mwavefrontsize64 -mcumode",
        "-mcpu=gfx1201 -Wl,--strip-all",
    ] {
        round_trip(&compile(folder.path(), flags), &[]);
    }
}

#[test]
#[ignore = "needs clang"]
fn lane_masks_of_wave64_are_data_until_the_assembler_is_told() {
    let folder = testkit::tempdir().unwrap();
    let object = compile(folder.path(), "-mcpu=gfx1100 -mwavefrontsize64");
    let unasked = round_trip(&object, &[]);
    assert!(unasked.contains(" ; v_cmp") && unasked.contains("--wave64 makes them text"));
    let asked = round_trip(&object, &["--wave64"]);
    assert!(!asked.contains(" ; v_cmp") && asked.contains("\tv_cmp") && !asked.contains("Warning"));
}

#[test]
#[ignore = "needs clang"]
fn an_edit_gives_what_it_gives_in_the_compilers_own_assembly() {
    let folder = testkit::tempdir().unwrap();
    let [ours, theirs] = ["ours", "theirs"].map(|name| folder.path().join(name));
    for (target, flags) in [
        ("-mcpu=gfx90a", " -O0"),
        ("-mcpu=gfx1030", " -mllvm -amdgpu-s-branch-bits=4 -mllvm -amdgpu-disable-loop-alignment"),
        ("-mcpu=gfx1201", ""),
        ("-mcpu=gfx942", " -mllvm -amdgpu-kernarg-preload-count=4"),
        ("-mcpu=gfx1250", " -mllvm -amdgpu-s-branch-bits=4"),
    ] {
        let assembly =
            fs::read_to_string(compile(folder.path(), &format!("{target}{flags} -S"))).unwrap();
        for link in ["", " -c"] {
            let assembly = format!(
                ";   clang -target amdgcn-amd-amdhsa {target}{link} FILE.s -o OUT\n{assembly}"
            );
            let source = source_of(&assemble(&assembly, &theirs), &[]);
            assert!(edit(&source).lines().count() > source.lines().count() + 10);
            let expected = Image::read(&assemble(&edit(&assembly), &theirs)).without_last_padding();
            expected
                .assert_same(&Image::read(&assemble(&edit(&source), &ours)).without_last_padding());
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn one_kernel_comes_with_all_that_it_reaches() {
    let folder = testkit::tempdir().unwrap();
    let part = folder.path().join("part");
    let reached = [
        ("caller", "caller caller.kd counter leaf middle primes shared_with_others where zeros"),
        ("other", "other other.kd primes squares stranger tables"),
    ];
    for flags in ["-mcpu=gfx942", "-mcpu=gfx1201 -c"] {
        let whole = compile(folder.path(), flags);
        for (kernel, expected) in reached {
            assemble(&source_of(&whole, &["--kernel", kernel]), &part);
            let elf = Elf::parse(fs::read(&part).unwrap().into()).unwrap();
            let symbols = elf.symbols().unwrap();
            let mut names = Vec::from_iter(symbols.iter().filter(|s| s.size > 0).map(|s| &*s.name));
            names.sort_unstable();
            assert_eq!(names.join(" "), expected);
            assert_no_change(&whole, &part, &["--kernel", kernel]);
            assert_eq!(
                gpuobj("kernels").arg(&part).arg("--json").text().matches("\"vgprs\"").count(),
                1
            );
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn gpuobj_compile_takes_the_command_that_the_source_gives() {
    let folder = testkit::tempdir().unwrap();
    let undefined = "int absent(int); kernel void k(global int *p) { *p = absent(*p); }";
    let flags = ["-mcpu=gfx90a", "-fvisibility=default", "-Wl,-z,undefs"];
    let undefined = compile_opencl(folder.path(), "undefined", undefined, &flags);
    let check = |object: &Path, flags: &[&str]| {
        let source = source_of(object, flags);
        fs::write(folder.path().join("FILE.s"), &source).unwrap();
        let command =
            source.lines().find_map(|line| line.strip_prefix(";   gpuobj compile ")).unwrap();
        gpuobj("compile").args(command.split(' ')).current_dir(&folder).text();
        Image::read(object).assert_same(&Image::read(&folder.path().join("OUT")));
    };
    check(&undefined, &[]);
    check(&compile(folder.path(), "-mcpu=gfx90a:xnack- -mcode-object-version=4"), &[]);
    check(&compile(folder.path(), "-mcpu=gfx11-generic -c"), &[]);
    check(&compile(folder.path(), "-mcpu=gfx1201 -mwavefrontsize64"), &["--wave64", "--true16"]);
}

fn refusal(file: &Path, flags: &[&str]) -> String {
    let output = gpuobj("disasm").arg(file).args(["--style", "asm"]).args(flags).run();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_source_is_of_one_code_object_and_says_what_it_leaves_out() {
    assert!(refusal(&sample(), &[]).contains("3 code objects match"));
    assert!(refusal(&sample(), &["-k", "saxpy"]).contains("3 code objects match"));
    assert!(refusal(&sample(), &["-t", "gfx942", "--source"]).contains("no source lines"));
    let source = source_of(&sample(), &["-t", "gfx942"]);
    assert!(
        source.lines().any(|line| line.starts_with("; Left out: ") && line.contains(".debug_info"))
    );
}

#[test]
#[ignore = "needs clang 15 and 23"]
fn what_clang_22_could_not_assemble_is_refused() {
    let folder = testkit::tempdir().unwrap();
    for (release, flags, cause) in [
        (Release::Llvm15, ["-mcpu=gfx906", "-mcode-object-version=3", "-c"], "this is V3"),
        (Release::Llvm15, ["-mcpu=gfx940", "-mcode-object-version=4", "-c"], "doesn't know gfx940"),
        (
            Release::Llvm23,
            ["-mcpu=gfx1170", "-mcode-object-version=6", "-c"],
            "doesn't know gfx1170",
        ),
    ] {
        let object =
            compile_with(release.clang(), folder.path(), "k", "kernel void k() {}", &flags);
        assert!(refusal(&object, &[]).contains(cause), "{cause}");
    }
}
