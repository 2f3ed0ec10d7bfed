//! What clang reads without reporting it: the clock, whether a file is there, and the assembler's files.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use gpuobj_compile::{Emit, Input, Job, Language, Output};

use crate::support::*;

const MACROS: &str = "#define JOIN(a, b) a##b\n#define JOIN3(a, b, c) a##b##c\n";
const STRINGIZE: &str = "#define SAME(x) x\n#define QUOTE(x) #x\n#define TEXT(x) QUOTE(x)\n";
/// The end of an `#if`, which shows in the object whether it held.
const SHOW: &str = "\nkernel void omegabet() {}\n#else\nkernel void alphabet() {}\n#endif\n";

fn with_each_clang() -> [Machine; 2] {
    [Machine::new(), Machine::new().with("LLVM_PATH", "/usr/lib/llvm-15")]
}

fn bare<'a>() -> Job<'a> {
    job("gfx900").device_libraries(false)
}

/// Compiles twice, with other contents in the file `part`, and says whether both objects have theirs.
fn follows_part(machine: &Machine, compile: impl Fn() -> Output) -> bool {
    ["alphabet", "omegabet"].iter().all(|word| {
        machine.write("part", format!("{word}=1 \n"));
        contains(&compile().bytes, word)
    })
}

/// Compiles before and after a file appears, and says whether each object shows its answer.
fn follows_appearance(machine: &Machine, file: &str, compile: impl Fn() -> Output) -> bool {
    let before = compile();
    let path = machine.write(file, "");
    let after = compile();
    fs::remove_file(path).unwrap();
    contains(&before.bytes, "alphabet") && contains(&after.bytes, "omegabet")
}

fn is_cached(machine: &Machine, job: &Job, source: &str) -> bool {
    let [first, second] = [(); 2].map(|()| done(machine.object(job, source)));
    assert_eq!(first.log, second.log);
    second.cached
}

/// Fails with all the cases that do, for each clang.
fn check_each(cases: &[&str], holds: impl Fn(&Machine, &str) -> bool) {
    let failures = with_each_clang()
        .map(|machine| Vec::from_iter(cases.iter().filter(|case| !holds(&machine, case))));
    assert!(failures.iter().all(Vec::is_empty), "{failures:#?}");
}

/// Puts the path of the file `part` in a text.
fn with_part(machine: &Machine, text: &str) -> String {
    text.replace("PART", machine.path("part").to_str().unwrap())
}

#[test]
#[ignore = "needs clang"]
fn a_file_that_inline_assembly_reads_is_followed_in_any_spelling() {
    let statements = [
        r#"__asm(".InC" "bin \"PART\"");"#,
        r#"__asm(TEXT(.) TEXT(in) TEXT(cb) TEXT(in) " \"PART\"");"#,
        r#"__asm(TEXT(SAME(.)SAME(i)SAME(nclude) "PART"));"#,
        r#"__asm__ volatile("\056\x69\156\143\142\151\156 \"PART\"");"#,
        r#"JOIN3(__a, s, m)("\56\151\156\143\142\151\156 \"PART\"");"#,
        r#"__asm("{.|}in{cb|}in \"PART\"" ::);"#,
        r#"__asm(".rept 1\n.in\\()cbin \"PART\"\n.endr");"#,
        r#"extern constant int word __asm("cbin"); __asm(".in%c0 \"PART\"" :: "i"(&word));"#,
        "\n#pragma unroll 1 + __COUNTER__\nfor (int i = 0; i < 2; i++);\n\
            #if __COUNTER__\n__asm(\".incbin \\\"PART\\\"\");\n#endif\n",
        "__a\\\rsm(\".in\"\n#line 90\n\"cbin \\\"PART\\\"\");",
        "__a??/\nsm(\".in??/\ncbin \\\"PART\\\"\");",
    ];
    check_each(&statements, |machine, statement| {
        let pasting = if statement.contains("JOIN") { MACROS } else { "" };
        let source = format!("{pasting}{STRINGIZE}kernel void k() {{ {statement} }}");
        let source = with_part(machine, &source);
        follows_part(machine, || done(machine.object(&bare().options(["-trigraphs"]), &source)))
    });
}

#[test]
#[ignore = "needs clang"]
fn a_file_is_followed_in_every_language() {
    let machine = Machine::new();
    let job = bare().search(machine.path("")).options(["-Qunused-arguments"]);
    let compile = |name: &str, bytes: &[u8], language| {
        let input = Input::new(name, bytes);
        done(machine.compiler().compile(&job, input, language, Emit::Relocatable))
    };
    let hip = |body: &str| format!("__attribute__((global)) void k() {{ {body} }}");
    let mut cases = vec![
        ("k.s", ".irp end, bin\n.inc\\end \"PART\"\n.endr".into(), Language::Assembly),
        ("k.S", "#import <part>".into(), Language::Assembly),
        ("k.ll", r#"module asm "s_nop 0\0A\2E\69\6Ecbin \22PART\22""#.into(), Language::LlvmIr),
    ];
    let hip_sources = [
        "extern const char __attribute__((device)) text[] = {\n%:embed \"PART\"\n};".into(),
        hip(r#"asm(R"x(.in)x" R"(cbin "PART")");"#),
        hip("(void)R\"(\n#define )\"; asm(\"\\56\\151ncb\\151n \\\"PART\\\"\");"),
        hip(r#"struct Text {
                constexpr const char *data() const { return &"x.\151ncb\151n \"PART\""[1]; }
                constexpr int size() const { return __builtin_strlen(data()); }
            };
            asm((Text{}));"#),
    ];
    cases.extend(hip_sources.map(|source| ("k", source, Language::Hip)));
    cases.retain(|(name, text, language)| {
        let text = with_part(&machine, text);
        !follows_part(&machine, || compile(name, text.as_bytes(), *language))
    });
    assert!(cases.is_empty(), "{cases:#?}");

    let job = job.clone().options(["-x", "cl", "-nogpulib"]);
    let source = with_part(&machine, r#"void f() { __asm("\56include \"PART\""); }"#);
    let source = Input::new("k.s", source.as_bytes());
    let compile =
        || machine.compiler().compile(&job, source, Language::Assembly, Emit::Relocatable);
    assert!(follows_part(&machine, || done(compile())));
}

#[test]
#[ignore = "needs clang"]
fn a_file_that_bitcode_reads_is_followed_wherever_the_bitcode_is_given() {
    let machine = Machine::new();
    let compiler = machine.compiler();
    // In bitcode the length comes before the text, and this one is the code of a letter.
    let template = format!("{:97}", with_part(&machine, ".include \"PART\""));
    let source = format!("kernel void k() {{ __asm({template:?}); }}");
    let source = Input::new("k.cl", source.as_bytes());
    let bitcode = done(compiler.compile(&bare(), source, Language::OpenCl20, Emit::Bitcode)).bytes;
    let path = machine.write("k.bc", &bitcode).display().to_string();
    let mut archive = ar::Builder::new(Vec::new());
    archive.append(&ar::Header::new(b"k.bc".into(), bitcode.len() as u64), &bitcode[..]).unwrap();
    let archive = archive.into_inner().unwrap();
    let script = format!("INPUT({path})");
    let object = done(machine.object(&bare(), "kernel void other() {}")).bytes;

    let link = |option: &str, bytes: &[u8]| {
        let job = bare().options([format!("-Wl,{option}")]);
        done(compiler.link_executable(&job, &[Input::new("k", bytes)]))
    };
    let input = Input::new("k.bc", &bitcode);
    let linking = bare().options(["-Xclang", "-mlink-bitcode-file", "-Xclang", &path]);
    let ways: [&dyn Fn() -> Output; 6] = [
        &|| done(compiler.compile(&bare(), input, Language::LlvmIr, Emit::Relocatable)),
        &|| done(machine.object(&linking, "kernel void other() {}")),
        &|| link("--whole-archive", &bitcode),
        &|| link("--whole-archive", &archive),
        &|| link("--whole-archive", script.as_bytes()),
        &|| link(&path, &object),
    ];
    assert_eq!(ways.map(|way| follows_part(&machine, way)), [true; 6]);
}

#[test]
#[ignore = "needs clang"]
fn a_library_that_an_object_names_is_followed() {
    for machine in with_each_clang() {
        let source = "#pragma comment(lib, \"PART\")\nkernel void k() {}";
        let object = done(machine.object(&bare(), &with_part(&machine, source))).bytes;
        for name in ["alphabet", "omegabet"] {
            let library = done(machine.object(&bare(), &format!("kernel void {name}() {{}}")));
            machine.write("part", library.bytes);
            let linked = machine.compiler().link_executable(&bare(), &[Input::new("k", &object)]);
            assert!(contains(&done(linked).bytes, name));
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn links_that_read_only_what_they_are_given_are_cached() {
    let machine = Machine::new();
    let object = done(machine.object(&bare(), "kernel void k() {}")).bytes;
    let script = machine.write("a b/exports.txt", "{ global: *; };");
    let script = script.with_file_name("../a b/exports.txt");
    let with_script = format!("-Wl,--version-script={}", script.display());
    for job in [bare(), bare().options(["-O1"]), bare().options([with_script])] {
        let link = |()| done(machine.compiler().link_executable(&job, &[Input::new("k", &object)]));
        assert!([(); 2].map(link)[1].cached, "{job:?}");
    }
}

#[test]
#[ignore = "needs clang"]
fn a_file_that_a_test_asks_for_is_followed_in_any_spelling() {
    let tests = [
        "#if __has_include(<new.h>)",
        "#define NAME <new.h>\n#if __has_include(NAME)",
        "#if /* a */ __has_include /* b */ (<new.h>)",
        "#define HAS __has_include\n#if HAS(<new.h>)",
        "#if JOIN(__has_, include)(<new.h>)",
        "#define JOIN5(a, b, c, d, e) a%:%:b%:%:c%:%:d%:%:e\n#if JOIN5(_, _h, as_i, nc, lude)(<new.h>)",
        "#define HAS(x) __has_include(<x>)\n#if HAS(new.h)",
        "#define old new\n#define HAS __has_include(<old.h>)\n#if HAS",
        "#define NAME <new.h>\n#if __has_include(<a//b>) || __has_include(NAME)",
        "#define NAME <new.h>\n#if 1 /* a */* __has_include(NAME)",
        "#define NAME <new.h>\n// a\r#if __has_include(NAME)",
        "#define is_defined\n#define NAME <new.h>\n#if JOIN(is_, defined __has_include(NAME))",
    ];
    check_each(&tests, |machine, test| {
        let job = bare().search(machine.path("headers"));
        let pasting = if test.contains("JOIN(") { MACROS } else { "" };
        let source = format!("{pasting}{test}{SHOW}");
        follows_appearance(machine, "headers/new.h", || done(machine.object(&job, &source)))
    });
}

#[test]
#[ignore = "needs clang"]
fn a_test_in_a_macro_looks_beside_the_file_that_uses_it() {
    for machine in with_each_clang() {
        machine.write("a/has.h", "#define HAS __has_include(\"new.h\")");
        machine.write("b/use.h", format!("#if HAS{SHOW}"));
        let job = bare().search(machine.path(""));
        let compile = || done(machine.object(&job, "#include <a/has.h>\n#include <b/use.h>"));
        assert!(follows_appearance(&machine, "b/new.h", compile));
        let job = job.options(["-DHAS=__has_include(<new.h>)"]);
        let compile = || done(machine.object(&job, "#include <b/use.h>"));
        assert!(follows_appearance(&machine, "new.h", compile));
    }
}

#[test]
#[ignore = "needs clang"]
fn the_clock_is_never_cached() {
    let sources = [
        "constant char when[] = __TIME__;",
        "constant char when[] = JOIN(__TI, ME__);",
        "constant char when[] = TEXT(JOIN3(__D, AT, E__));",
        "#pragma clang diagnostic ignored \"-Wdate-time\"\nconstant char when[] = JOIN(__TIMES, TAMP__);",
        "#undef __has_include\nconstant char when[] = TEXT(__TIME__);",
        "#define __has_include 1\nconstant char when[] = TEXT(__TIME__);",
        "void f() {\n#pragma unroll sizeof(JOIN(__TI, ME__))\nfor (;;); }",
        "void f() { _Pragma(TEXT(unroll sizeof(SAME(__TI)SAME(ME__)))) for (;;); }",
    ];
    check_each(&sources, |machine, source| {
        let pasting = if source.contains("JOIN") { MACROS } else { "" };
        let source = format!("{pasting}{STRINGIZE}{source}");
        [bare(), bare().options(["-w"])].iter().all(|job| !is_cached(machine, job, &source))
    });
}

#[test]
#[ignore = "needs clang"]
fn options_that_change_preprocessed_output_hide_nothing() {
    let source = r#"kernel void k() { __asm /* a */ ("\56\151ncb\151n \"PART\""); }"#;
    check_each(
        &["-dM", "-P", "-Xclang -C", "-Xclang -dM", "-Wfatal-errors"],
        |machine, options| {
            let job = bare().options(options.split(' '));
            follows_part(machine, || done(machine.object(&job, &with_part(machine, source))))
        },
    );
}

#[test]
#[ignore = "needs clang"]
fn what_a_forced_include_defines_or_does_is_followed() {
    let read = r#"kernel void k() { EMIT("\56\151ncb\151n \"PART\""); }"#;
    let again = format!("#ifdef AGAIN\n{}\n#endif", read.replace("EMIT", "__asm"));
    let padding = "// This makes it worth precompiling.\n".repeat(2000);
    for machine in with_each_clang() {
        for (header, source) in [
            ("#define INNER __asm\n#define EMIT INNER", read),
            ("#define EMIT(text) JOIN(__a, sm)(text)", read),
            ("#define EMIT(text) JOIN(__a, sm)(text)\n#include <read.h>", ""),
            (&again, "#define AGAIN\n#include <forced.h>"),
        ] {
            machine.write("read.h", with_part(&machine, read));
            for padding in ["", &padding] {
                machine
                    .write("forced.h", with_part(&machine, &format!("{padding}{MACROS}{header}")));
                let job = bare().search(machine.path("")).options(["-include", "forced.h"]);
                let compile = || done(machine.object(&job, &with_part(&machine, source)));
                assert!(follows_part(&machine, compile), "{header}, {} bytes", padding.len());
            }
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn ordinary_uses_of_the_same_features_are_cached() {
    let sources = [
        "#define JOIN(a, b) a##b\nkernel void JOIN(k, 1)() {} // Not __TIME__.",
        "#define NOP(n) __asm volatile(\"s_nop \" #n \"\\n\\t\")\nkernel void k() { NOP(1); }",
        r#"kernel void k(global int *p) { __asm("v_mov_b32 %0, 1\n.p2align 2" : "=v"(*p)); }"#,
        "#if defined(__has_include) && __has_include(<a/b.h>)\n#endif // __has_include",
        "#ifdef __has_include\n#define HAS __has_include(<tbb/tbb.h>)\n#endif\n#if HAS\n#endif",
        "#define N 2\n#define UNROLL _Pragma(\"unroll N\")\nvoid f() { UNROLL for (;;); }",
        "struct S { int include, macro; }; constant struct S s = { .include = 1, .macro = 2 };",
    ];
    check_each(&sources, |machine, source| is_cached(machine, &bare(), source));
}

#[test]
#[ignore = "needs clang and the C++ library's headers"]
fn a_source_that_includes_the_cpp_library_is_cached() {
    let source = b"#include <array>\n#include <cstdio>\n#include <limits>\n#include <tuple>";
    for machine in with_each_clang() {
        let job = bare().options(["-std=c++17", "-nogpuinc"]);
        let compile = |()| {
            let source = Input::new("k", source);
            done(machine.compiler().compile(&job, source, Language::Hip, Emit::Bitcode))
        };
        assert!([(); 2].map(compile)[1].cached);
    }
}

#[test]
#[ignore = "needs clang, device libraries and hiprtc"]
fn a_new_plain_kernel_runs_clang_once() {
    let machine = Machine::current();
    let runs = AtomicUsize::new(0);
    let trace = |line: &str| _ = runs.fetch_add(line.contains("\"-o\"").into(), Ordering::Relaxed);
    let opencl = "kernel void k(global float *p) { p[get_global_id(0)] = NUMBER; }";
    let headerless = "__attribute__((global)) void k(float *p) { *p = NUMBER; }";
    let hip = "__global__ void k(float *p) { p[threadIdx.x] = sinf(NUMBER); printf(\"a\"); }";
    let including = format!("#include <hip/hip_runtime.h>\n#include <stdint.h>\n{hip}");
    for (job, language, source, has_header) in [
        (job("gfx90a"), Language::OpenCl20, opencl, false),
        (job("gfx90a").options(["-nogpuinc"]), Language::Hip, headerless, false),
        (job("gfx90a").hip_headers(true), Language::Hip, &including, true),
        (hiprtc_job("gfx90a"), Language::Hip, hip, true),
    ] {
        let job = job.trace(&trace);
        for is_on_disk in [false, true] {
            let [first, new, repeated] = ["1", "2", "2"].map(|number| {
                let text = source.replace("NUMBER", number);
                let path = machine.write("k", &text);
                let input = match is_on_disk {
                    true => Input::file(&path, text.as_bytes()),
                    false => Input::new("k", text.as_bytes()),
                };
                done(machine.compiler().compile(&job, input, language, Emit::Relocatable));
                runs.swap(0, Ordering::Relaxed)
            });
            assert_eq!((first > 1, new, repeated), (has_header, 1, 0), "{source} {is_on_disk}");
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn a_folder_that_a_rare_option_adds_is_followed() {
    for option in
        ["-F", "-Xclang -internal-externc-isystem -Xclang ", "-Xclang -objcxx-isystem -Xclang "]
    {
        let machine = Machine::new();
        let options = format!("{option}{}", machine.path("headers").display());
        let job = bare().options(options.split(' '));
        assert!(!is_cached(&machine, &job, "kernel void k() {}"), "{option}");
    }
    let job = bare().options(["-ffile-prefix-map=/from=/to"]);
    assert!(is_cached(&Machine::new(), &job, "kernel void k() {}"));
}

#[test]
#[ignore = "needs clang"]
fn a_file_that_an_option_writes_is_the_compiles_own() {
    let machine = Machine::new();
    let report = machine.path("report.csv");
    let job = bare().options([format!("-fproc-stat-report={}", report.display())]);
    for runs in 1..=2 {
        done(machine.object(&job, "#if __has_include(<absent.h>)\n#endif"));
        assert_eq!(std::fs::read_to_string(&report).unwrap().lines().count(), runs);
    }
}

#[test]
#[ignore = "needs clang"]
fn a_header_that_is_a_pipe_is_opened_once() {
    let machine = Machine::new();
    let pipe = machine.path("pipe.h");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let source = format!("#include \"{}\"\nkernel void NAME() {{}}", pipe.display());
    let writer = std::thread::spawn(move || std::fs::write(pipe, "#define NAME piped"));
    assert!(contains(&done(machine.object(&bare(), &source)).bytes, "piped.kd"));
    writer.join().unwrap().unwrap();
}
