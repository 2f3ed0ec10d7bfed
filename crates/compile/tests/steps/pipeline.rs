//! Each step, on good input.

use std::fs;
use std::process::Command;

use gpuobj_compile::{Emit, Input, Job, Language, LibraryOptions, unbundle};
use testkit::{RunExt, llvm};

use crate::support::*;

fn symbols(file: &[u8]) -> String {
    show("llvm-nm", &[], file)
}

fn bitcode_of(machine: &Machine, target: &str, source: &str) -> Vec<u8> {
    let job = job(target).device_libraries(false);
    let source = Input::new("k", source.as_bytes());
    done(machine.compiler().compile(&job, source, Language::OpenCl20, Emit::Bitcode)).bytes
}

#[test]
#[ignore = "needs clang"]
fn a_source_without_libraries_gives_the_code_that_clang_gives() {
    let machine = Machine::new();
    let source = "kernel void k(global int *p) { p[1] = p[0] * 7; }";
    let flags = ["-mcpu=gfx90a:xnack+", "-mcode-object-version=5"];
    let expected = testkit::compile_opencl(&machine.path(""), "k", source, &flags);
    let job = Job::new().options(flags).options(["-O2", "-nogpulib", ""]);
    let source = Input::new("k.cl", source.as_bytes());
    let output =
        done(machine.compiler().compile(&job, source, Language::OpenCl12, Emit::Executable));
    assert!(output.bytes == fs::read(expected).unwrap() && output.log.is_empty(), "{}", output.log);
}

/// hiprtc 5.2.3 and the OpenCL runtime go this way.
#[test]
#[ignore = "needs clang and device libraries"]
fn the_steps_lead_one_by_one_from_source_to_a_code_object() {
    let source =
        "kernel void k(global float *p) { float c; printf(\"%f\", sincos(p[0], &c) + c); }";
    for machine in Machine::both() {
        let compiler = machine.compiler();
        let job = job("gfx1100");
        let step = |bytes: &[u8], language, emit| {
            done(compiler.compile(&job, Input::new("k", bytes), language, emit)).bytes
        };
        let bitcode = bitcode_of(&machine, "gfx1100", source);
        assert!(symbols(&bitcode).contains("U _Z6sincosfPf"));
        let target = "gfx1100".parse().unwrap();
        let libraries = compiler
            .device_libraries(target, Language::OpenCl20, LibraryOptions::default())
            .unwrap();
        let mut inputs = vec![Input::new("k.bc", &bitcode)];
        inputs.extend(libraries.iter().map(|(name, bytes)| Input::new(name, bytes)));
        let linked = done(compiler.link_bitcode(&job, &inputs));
        assert_eq!(linked.log, "");
        let optimized = step(&linked.bytes, Language::LlvmIr, Emit::Bitcode);
        let assembly = step(&optimized, Language::LlvmIr, Emit::Assembly);
        let object = step(&assembly, Language::Assembly, Emit::Relocatable);
        let object = done(compiler.link_relocatable(&job, &[Input::new("k.o", &object)])).bytes;
        assert!(show("llvm-readelf", &["-h"], &object).contains("REL (Relocatable file)"));
        let executable = done(compiler.link_executable(&job, &[Input::new("k.o", &object)])).bytes;
        let notes = show("llvm-readelf", &["-h", "--notes"], &executable);
        assert!(notes.contains("DYN (") && notes.contains("gfx1100") && notes.contains("k.kd"));
    }
}

#[test]
#[ignore = "needs clang and device libraries"]
fn the_libraries_follow_the_options() {
    Machine::both().iter().for_each(check_library_constants);
}

fn check_library_constants(machine: &Machine) {
    let source = b"extern constant int __oclc_ISA_version, __oclc_ABI_version, __oclc_wavefrontsize_log2;
        extern constant bool __oclc_finite_only_opt, __oclc_daz_opt;
        int f(void) { return __oclc_ISA_version; }  int g(void) { return __oclc_ABI_version; }
        int h(void) { return __oclc_wavefrontsize_log2 * 100 + __oclc_finite_only_opt * 10 + __oclc_daz_opt; }";
    let values = |job: Job| {
        let source = Input::new("k.cl", source);
        let output =
            done(machine.compiler().compile(&job, source, Language::OpenCl20, Emit::Bitcode));
        let text = show("llvm-dis", &[], &output.bytes);
        text.lines()
            .filter_map(|line| line.strip_prefix("  ret i32 "))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(values(job("gfx90a")), "9010 500 600");
    assert_eq!(values(job("gfx1201").options(["-cl-fast-relaxed-math"])), "12001 500 510");
    let options = ["-mwavefrontsize64", "-cl-denorms-are-zero", "-mcode-object-version=4"];
    assert_eq!(values(job("gfx1030").options(options)), "10300 400 601");
    assert_eq!(values(job("gfx11-generic")), "11003 600 500");
}

#[test]
#[ignore = "needs clang"]
fn includes_in_memory_may_be_in_folders_and_keep_their_names() {
    let job = job("gfx900")
        .include(Input::new("a/b/one.h", b"#include \"../two.h\"\n__FILE__"))
        .include(Input::new("a/two.h", b"second"))
        .include(Input::new("../up.h", b"above"))
        .include(Input::new("src/near.h", b"beside"));
    let source = b"#include <a/b/one.h>\n#include \"../up.h\"\n#include \"near.h\"";
    let source = Input::new("src/k.cl", source);
    let output =
        Machine::new().compiler().compile(&job, source, Language::OpenCl12, Emit::Preprocessed);
    let text = String::from_utf8(done(output).bytes).unwrap();
    for line in ["second", "\"a/b/one.h\"", "above", "beside", "# 1 \"a/b/one.h\" 1"] {
        assert!(text.lines().any(|found| found == line), "{line} in {text}");
    }
    assert!(!text.contains("gpuobj"), "{text}");
}

/// `clang-offload-bundler`'s bundle of one file for each target.
fn bundle(machine: &Machine, name: &str, entries: &[(&str, &[u8])], options: &[&str]) -> Vec<u8> {
    let mut bundler = llvm("clang-offload-bundler");
    let mut ids = String::from("--targets=host-x86_64-unknown-linux-gnu");
    bundler.args(["--type=bc", "--input=/dev/null"]).args(options);
    for (target, bytes) in entries {
        ids += &format!(",hip-amdgcn-amd-amdhsa--{target}");
        bundler.arg("--input").arg(machine.write(&format!("{name}-{target}"), bytes));
    }
    bundler.arg(ids).arg("--output").arg(machine.path(name)).text();
    fs::read(machine.path(name)).unwrap()
}

#[test]
#[ignore = "needs clang and LLVM"]
fn bitcode_is_taken_from_bundles_and_archives() {
    let machine = Machine::new();
    let [a, b, c, d, other] = ["a", "b", "c", "d", "other"]
        .map(|name| bitcode_of(&machine, "gfx90a", &format!("void {name}(void) {{}}")));
    let plain = bundle(&machine, "a.bc", &[("gfx900", &other), ("gfx90a", &a)], &[]);
    bundle(&machine, "b.bc", &[("gfx90a:xnack+", &b), ("gfx90a:xnack-", &other)], &["--compress"]);
    bundle(&machine, "none.bc", &[("gfx900", &other)], &[]);
    machine.write("c.bc", &c);
    let mut archiver = llvm("llvm-ar");
    archiver.current_dir(machine.path("")).args(["rcS", "all.a", "b.bc", "none.bc", "c.bc"]).text();
    let archive = fs::read(machine.path("all.a")).unwrap();

    let inputs = [Input::new("a.bc", &plain), Input::new("all.a", &archive), Input::new("d", &d)];
    let linked = done(machine.compiler().link_bitcode(&job("gfx90a:xnack+"), &inputs)).bytes;
    assert_eq!(show("llvm-nm", &["--just-symbol-name"], &linked), "a\nb\nc\nd\n");
    let error = machine.compiler().link_bitcode(&job("gfx1100"), &inputs).unwrap_err();
    assert_eq!(error.to_string(), "a.bc: it has no entry for gfx1100, only for: gfx900, gfx90a");

    let id = |target: &str| format!("hip-amdgcn-amd-amdhsa--{target}");
    assert_eq!(unbundle(inputs[0], &id("gfx90a")).unwrap(), Some(a));
    assert_eq!(unbundle(inputs[0], &id("gfx1100")).unwrap(), None);
    let members = unbundle(inputs[1], &id("gfx90a:xnack+")).unwrap().unwrap();
    assert_eq!(llvm("llvm-ar").arg("p").arg(machine.write("out.a", members)).run().stdout, b);
    assert!(unbundle(Input::new("cut", &plain[..plain.len() - 9]), &id("gfx90a")).is_err());
}

#[test]
fn unbundling_takes_a_bare_target_and_prefers_the_closest_entry() {
    let entries = ["gfx90a", "gfx90a:xnack+"]
        .map(|target| (format!("hipv4-amdgcn-amd-amdhsa--{target}"), Vec::from(target)));
    let bundle = gpuobj_object::write_bundle(&entries, 1);
    for (id, expected) in [
        ("gfx90a", Some("gfx90a")),
        ("gfx90a:xnack-", Some("gfx90a")),
        ("gfx90a:sramecc+:xnack+", Some("gfx90a:xnack+")),
        ("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+", Some("gfx90a:xnack+")),
        ("gfx906", None),
    ] {
        let found = unbundle(Input::new("in", &bundle), id).unwrap();
        assert_eq!(found.as_deref(), expected.map(str::as_bytes), "{id}");
    }
}

#[test]
#[ignore = "needs clang, LLVM and device libraries"]
fn a_fat_binary_holds_what_each_target_gives_alone() {
    let machine = Machine::new().with("AMD_COMGR_CACHE", "0");
    let source = b"__global__ void k(float *p) { p[threadIdx.x] = expf(p[blockIdx.x]); }";
    let sources = [(Input::new("k.hip", source), Language::Hip)];
    let job = Job::new().hip_headers(true);
    let targets = ["gfx942:xnack-", "gfx1201", "gfx942:xnack-"].map(|name| name.parse().unwrap());
    let fat = done(machine.compiler().fat_binary(&job, &sources, &targets)).bytes;
    let bundler = || -> Command {
        let mut bundler = llvm("clang-offload-bundler");
        bundler.arg("--type=o").arg("--input").arg(machine.write("fat", &fat));
        bundler
    };
    assert_eq!(bundler().arg("--list").text().lines().count(), 3);
    for &target in &targets[..2] {
        let alone =
            done(machine.compiler().build(&job.clone().target(target), &sources, Emit::Executable));
        let id = format!("--targets=hipv4-{}", target.isa_name());
        assert!(bundler().args(["--unbundle", "--output=-", &id]).run().stdout == alone.bytes);
    }
}

#[test]
#[ignore = "needs clang and device libraries"]
fn sources_in_several_languages_make_one_code_object() {
    let ir = b"target triple = \"amdgcn-amd-amdhsa\"\ndefine hidden i32 @seven() { ret i32 7 }";
    let sources = [
        (
            Input::new("k.cl", b"int seven(void); kernel void k(global int *p) { *p = seven(); }"),
            Language::OpenCl12,
        ),
        (Input::new("seven.ll", ir), Language::LlvmIr),
        (Input::new("end.s", b".globl end\nend: s_endpgm"), Language::Assembly),
    ];
    let job = job("gfx1030").options(["-Wl,--defsym=extra=end"]);
    let output = done(Machine::new().compiler().build(&job, &sources, Emit::Executable));
    let code = show("llvm-objdump", &["-d", "--disassemble-symbols=k"], &output.bytes);
    assert!(code.contains(", 7 ") && !code.contains("s_swappc"), "{code}");
    assert!(symbols(&output.bytes).contains(" extra"));
}

#[test]
#[ignore = "needs clang"]
fn linking_takes_clangs_options() {
    let machine = Machine::new();
    let source = "kernel void k() {}";
    let object = done(machine.object(&job("gfx900").options(["-g"]), source)).bytes;
    let link = |options: &[&str]| {
        let job = job("gfx900").options(options.iter().copied());
        done(machine.compiler().link_executable(&job, &[Input::new("k.o", &object)])).bytes
    };
    assert!(contains(&link(&[""]), ".debug_info"));
    assert!(!contains(&link(&["-Wl,--strip-debug"]), ".debug_info"));
    assert!(!contains(&link(&["-O3", "-Xlinker", "--strip-debug"]), ".debug_info"));
}

#[test]
#[ignore = "needs clang and device libraries"]
fn the_trace_names_commands_and_the_folder_that_is_kept() {
    let machine = Machine::new();
    let lines = std::sync::Mutex::new(Vec::new());
    let trace = |line: &str| lines.lock().unwrap().push(line.to_owned());
    done(machine.object(&job("gfx900").keep_temps(true).trace(&trace), KERNEL));
    let lines = lines.into_inner().unwrap();
    let folder = std::path::Path::new(lines[0].strip_prefix("keeping ").unwrap());
    assert_eq!(fs::read_to_string(folder.join("k.cl")).unwrap(), KERNEL);
    assert!(lines[1].contains(CLANG) && lines[1].contains("-mcpu=gfx900"));
    fs::remove_dir_all(machine.path("tmp")).unwrap();
}

#[test]
#[ignore = "needs clang and device libraries"]
fn ir_gets_the_device_libraries_only_when_asked() {
    let machine = Machine::new();
    let text = "target triple = \"amdgcn-amd-amdhsa\"\ndeclare float @__ocml_sin_f32(float)
        define float @f(float %x) {\n%y = call float @__ocml_sin_f32(float %x)\nret float %y }";
    for ir in [text.as_bytes(), &bitcode_of(&machine, "gfx90a", KERNEL)] {
        let is_whole = |job: Job| {
            let output = machine.compiler().compile(
                &job,
                Input::new("k", ir),
                Language::LlvmIr,
                Emit::Relocatable,
            );
            let output = done(output);
            assert_eq!(output.log, "");
            !symbols(&output.bytes).contains(" U ")
        };
        assert!(!is_whole(job("gfx90a")) && is_whole(job("gfx90a").device_libraries(true)));
    }
}

#[test]
#[ignore = "needs clang and device libraries"]
fn options_reach_the_code_generation_of_several_sources() {
    let machine = Machine::new();
    let folder = machine.write("headers/x.h", "").with_file_name("");
    let options = [
        "-Rpass-analysis=kernel-resource-usage".into(),
        format!("--include-directory={}", folder.display()),
    ];
    let sources = [("a.cl", "#include <x.h>\nkernel void a() {}"), ("b.cl", "kernel void b() {}")]
        .map(|(name, text)| (Input::new(name, text.as_bytes()), Language::OpenCl12));
    let job = job("gfx90a").options(options);
    let log = done(machine.compiler().build(&job, &sources, Emit::Executable)).log;
    assert!(log.contains("Function Name: b") && !log.contains("unused"), "{log}");
}
