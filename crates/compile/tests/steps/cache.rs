//! What hits and what misses, and that neither changes the result.

use std::sync::Mutex;
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use gpuobj_compile::{Emit, Input, Job, Language};

use crate::support::*;

const USES_VALUE: &str = "#include \"value.h\"\nkernel void k(global int *p) { *p = VALUE; }";

fn entries(machine: &Machine) -> Vec<std::path::PathBuf> {
    let mut files = files_in(&machine.path("cache"));
    files.retain(|file| file.extension().is_none());
    files
}

#[test]
#[ignore = "needs clang and device libraries"]
fn a_hit_repeats_the_bytes_and_warnings_and_runs_nothing() {
    let machine = Machine::new().with_clang(&format!("echo >> \"$0.runs\"; exec {CLANG} \"$@\""));
    let source = format!("#warning careful\n{KERNEL}");
    let [first, second] = [(); 2].map(|()| done(machine.object(&job("gfx90a"), &source)));
    assert_eq!((first.cached, second.cached), (false, true));
    assert!(
        first.bytes == second.bytes && first.log == second.log && first.log.contains("careful")
    );
    assert_eq!(fs::read(machine.path("llvm/bin/clang-22.runs")).unwrap(), b"\n");
}

#[test]
#[ignore = "needs clang and device libraries"]
fn a_changed_option_target_include_or_toolchain_misses() {
    let mut machine = Machine::new().with_clang(&format!("exec {CLANG} \"$@\""));
    let with_value = |job: Job<'static>, text| job.include(Input::new("value.h", text));
    let base = with_value(job("gfx90a"), b"#define VALUE 1");
    let is_hit = |machine: &Machine, job: &Job| done(machine.object(job, USES_VALUE)).cached;
    assert!(!is_hit(&machine, &base) && is_hit(&machine, &base));
    assert!(!is_hit(&machine, &base.clone().options(["-O1"])));
    assert!(!is_hit(&machine, &base.clone().target("gfx90a:xnack+".parse().unwrap())));
    assert!(!is_hit(&machine, &base.clone().device_libraries(false)));
    assert!(!is_hit(&machine, &with_value(job("gfx90a"), b"#define VALUE 2")));
    machine = machine.with_clang(&format!("exec {CLANG} \"$@\" # an upgrade"));
    assert!(!is_hit(&machine, &base) && is_hit(&machine, &base));
    machine = machine.with("HIP_DEVICE_LIB_PATH", new_libraries());
    assert!(!is_hit(&machine, &base));
}

#[test]
#[ignore = "needs clang and device libraries"]
fn a_header_on_disk_that_changes_or_is_hidden_misses() {
    for language in [Language::OpenCl12, Language::Hip] {
        let machine = Machine::new();
        let job = job("gfx90a").search(machine.path("first")).search(machine.path("odd $#name"));
        let source = b"#include <value.h>\n#if __has_include(<more/extra.h>)\n#define VALUE 9\n#endif\nVALUE";
        let compile = || {
            let source = Input::new("k", source);
            let output =
                done(machine.compiler().compile(&job, source, language, Emit::Preprocessed));
            (output.bytes.trim_ascii_end().last().copied().unwrap(), output.cached)
        };
        machine.write("odd $#name/value.h", "#include \"inner.h\"");
        let inner = machine.write("odd $#name/inner.h", "#define VALUE 1");
        assert_eq!([compile(), compile()], [(b'1', false), (b'1', true)]);
        // The same size and time.
        let time = fs::metadata(&inner).unwrap().modified().unwrap();
        fs::write(&inner, "#define VALUE 2").unwrap();
        fs::File::open(&inner).unwrap().set_modified(time).unwrap();
        assert_eq!(compile(), (b'2', false));
        machine.write("first/value.h", "#define VALUE 3");
        assert_eq!([compile(), compile()], [(b'3', false), (b'3', true)]);
        machine.write("first/more/extra.h", "");
        assert_eq!(compile(), (b'9', false));
    }
}

#[test]
#[ignore = "needs clang"]
fn other_files_that_a_step_reads_are_not_stale() {
    let machine = Machine::new();
    let [part, options] =
        ["part.s", "options.txt"].map(|name| machine.path(name).display().to_string());
    let assemble = |job: Job, text: String| {
        let source = Input::new("k.s", text.as_bytes());
        done(machine.compiler().compile(&job, source, Language::Assembly, Emit::Relocatable)).bytes
    };
    for name in ["alpha", "omega"] {
        machine.write("part.s", format!("{name}: s_endpgm"));
        assert!(contains(&assemble(job("gfx900"), format!(".include \"{part}\"")), name));
        machine.write("options.txt", format!("-Dk={name}"));
        let job = job("gfx900").options([format!("@{options}")]);
        assert!(contains(&done(machine.object(&job, "kernel void k() {}")).bytes, name));
    }
}

#[test]
#[ignore = "needs clang and device libraries"]
fn a_damaged_unwritable_or_disabled_cache_only_costs_time() {
    let machine = Machine::new();
    let good = done(machine.object(&job("gfx90a"), KERNEL)).bytes;
    let check = |machine: &Machine| {
        let output = done(machine.object(&job("gfx90a"), KERNEL));
        assert!(output.bytes == good && !output.cached && output.log.is_empty());
    };
    let [entry] = &entries(&machine)[..] else { panic!("one entry was expected") };
    let whole = fs::read(entry).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() - 500] ^= 1;
    for damaged in [&whole[..whole.len() / 2], &flipped, b""] {
        fs::write(entry, damaged).unwrap();
        check(&machine);
    }
    assert!(done(machine.object(&job("gfx90a"), KERNEL)).cached);
    let machine = machine.with("AMD_COMGR_CACHE", "0");
    check(&machine);
    let under_a_file = machine.write("file", "").join("cache");
    check(&machine.with("AMD_COMGR_CACHE", "1").with("AMD_COMGR_CACHE_DIR", under_a_file));
}

#[test]
#[ignore = "needs clang"]
fn the_cache_keeps_to_its_limit_and_drops_what_was_used_least_lately() {
    for policy in ["cache_size_files=3", " Cache_Size_Bytes=35K : prune_interval=1h"] {
        let machine = Machine::new().with("AMD_COMGR_CACHE_POLICY", policy);
        let others =
            ["cache/gpuobj-notes.txt", "cache/llvmcache-1.bin"].map(|name| machine.write(name, ""));
        let killed = machine.write("cache/gpuobj-partial-abcdef", "half an entry");
        let long_ago = SystemTime::now() - Duration::from_secs(600);
        fs::File::open(&killed).unwrap().set_modified(long_ago).unwrap();
        let is_hit = |fill: u8| {
            let text = format!(".fill 10000, 1, {fill}");
            let source = Input::new("k.s", text.as_bytes());
            done(machine.compiler().compile(
                &job("gfx900"),
                source,
                Language::Assembly,
                Emit::Relocatable,
            ))
            .cached
        };
        let hits = [1, 2, 3, 1, 4, 1, 3, 2].map(is_hit);
        assert_eq!(hits, [false, false, false, true, false, true, true, false], "{policy}");
        assert_eq!(entries(&machine).len(), 3);
        assert!(!killed.exists() && others.iter().all(|file| file.exists()));
    }
}

#[test]
#[ignore = "needs clang, device libraries and hiprtc"]
fn a_large_forced_include_is_precompiled_once_and_changes_nothing() {
    let machine = Machine::new();
    let built = Mutex::new(0);
    let trace = |line: &str| *built.lock().unwrap() += usize::from(line.contains("-emit-pch"));
    let source = b"template <class T> __global__ void k(T *p) { p[threadIdx.x] = sinf(p[INDEX]); }
        template __global__ void k(float *);";
    let compile = |machine: &Machine, option: &str| {
        let job = hiprtc_job("gfx90a").options(option.split(' ')).trace(&trace);
        machine.compiler().compile(&job, Input::new("k", source), Language::Hip, Emit::Relocatable)
    };
    let [one, two] = ["-DINDEX=1", "-DINDEX=2"].map(|option| done(compile(&machine, option)).bytes);
    let error = compile(&machine, "-DINDEX=sinf()").unwrap_err();
    assert!(
        error.log().contains("\nhiprtc_runtime.h:") && !error.log().contains("gpuobj"),
        "{}",
        error.log()
    );
    assert!(one != two && *built.lock().unwrap() == 1);
    assert!(two == done(compile(&Machine::new().with("AMD_COMGR_CACHE", "0"), "-DINDEX=2")).bytes);
    // The header names this macro.
    let source = b"__global__ void k(float *p) { atomicAdd(p, 1.0f); }";
    let add = |options: &[&str]| {
        let job = hiprtc_job("gfx90a").options(options.iter().copied()).trace(&trace);
        done(machine.compiler().compile(
            &job,
            Input::new("k", source),
            Language::Hip,
            Emit::Assembly,
        ))
        .bytes
    };
    assert!(!contains(&add(&[]), "global_atomic_add_f32"));
    assert!(contains(&add(&["-D__AMDGCN_UNSAFE_FP_ATOMICS__"]), "global_atomic_add_f32"));
    assert_eq!(*built.lock().unwrap(), 2);
}

#[test]
#[ignore = "needs clang"]
fn a_precompiled_header_follows_what_it_includes() {
    let machine = Machine::new();
    let header = format!("#include <inner.h>\n{}", "// padding\n".repeat(8000));
    let compile = |option: &str| {
        let job = job("gfx900")
            .search(machine.path("disk"))
            .include(Input::new("big.h", header.as_bytes()));
        done(machine.object(&job.options(["-include", "big.h", option]), "kernel void NAME() {}"))
            .bytes
    };
    for name in ["alpha", "omega"] {
        machine.write(
            "disk/inner.h",
            format!("#ifdef OTHER\n#define NAME other\n#else\n#define NAME {name}\n#endif"),
        );
        assert!(contains(&compile("-DUNUSED"), name));
    }
    assert!(contains(&compile("-DOTHER"), "other"));
}

#[test]
#[ignore = "needs clang"]
fn a_forced_include_on_disk_is_precompiled_until_another_hides_it() {
    let machine = Machine::new();
    let built = Mutex::new(0);
    let trace = |line: &str| *built.lock().unwrap() += usize::from(line.contains("-emit-pch"));
    let job = job("gfx900").options(["-include", "big.h"]).trace(&trace);
    let job = job.search(machine.path("first")).search(machine.path("second"));
    for (round, folder) in [(1, "second"), (2, "first")] {
        let padding = "// padding\n".repeat(8000);
        machine.write(&format!("{folder}/big.h"), format!("{padding}#define NAME {folder}"));
        for source in ["kernel void NAME() {}", "kernel void NAME(int x) {}"] {
            assert!(contains(&done(machine.object(&job, source)).bytes, folder));
        }
        assert_eq!(*built.lock().unwrap(), round);
    }
}

#[test]
#[ignore = "needs clang and device libraries"]
fn the_same_input_gives_the_same_bytes_with_no_temporary_path() {
    let header = Input::new("sub/value.h", b"DEVICE static int f(int i) { return __FILE__[i]; }");
    let job = job("gfx90a").options(["-g"]).include(header);
    let source =
        Input::new("<null>", b"#include <sub/value.h>\nDEVICE int g(int i) { return f(i); }");
    let opencl = (Language::OpenCl20, Emit::Executable, "-DDEVICE=");
    let hip = (Language::Hip, Emit::Bitcode, "-DDEVICE=__attribute__((device, used))");
    for (language, emit, device) in [opencl, hip] {
        let job = job.clone().options([device]);
        let [one, two] = [Machine::new(), Machine::new()].map(|machine| {
            let bytes = done(machine.compiler().compile(&job, source, language, emit)).bytes;
            assert!(
                !contains(&bytes, machine.path("").to_str().unwrap())
                    && !contains(&bytes, "/proc/")
            );
            bytes
        });
        assert!(one == two && show("llvm-strings", &[], &one).contains("value.h"));
    }
}

#[test]
#[ignore = "needs clang and device libraries"]
fn eight_threads_with_different_options_give_what_they_give_one_at_a_time() {
    let options = [
        "-O1",
        "-O3",
        "-cl-fast-relaxed-math",
        "-mwavefrontsize64",
        "-Dsin=cos",
        "-g",
        "-mcumode",
        "-mllvm -amdgpu-scalarize-global-loads=0",
    ];
    let compile = |compiler: &gpuobj_compile::Compiler, option: &str| {
        let job = job("gfx1030").options(option.split(' '));
        let source = Input::new("k.cl", KERNEL.as_bytes());
        done(compiler.compile(&job, source, Language::OpenCl12, Emit::Executable)).bytes
    };
    let uncached = Machine::new().with("AMD_COMGR_CACHE", "0");
    let machine = Machine::new();
    let alone = options.map(|option| compile(&uncached.compiler(), option));
    let shared = &machine.compiler();
    let together = thread::scope(|scope| {
        options
            .map(|option| scope.spawn(move || compile(shared, option)))
            .map(|t| t.join().unwrap())
    });
    assert!(alone == together);
    assert!(alone.iter().collect::<std::collections::HashSet<_>>().len() >= 7);
}

#[test]
#[ignore = "needs clang"]
fn a_header_that_a_macro_or_a_rare_option_found_can_be_hidden() {
    for (source, option, hider) in [
        ("#define NAME <value.h>\n#include NAME", "-I", "first"),
        ("#include <sub/outer.h>", "-I", "second/sub"),
        ("#include <value.h>", "--include-directory=", "first"),
        ("#include <value.h>", "-Wp,-I", "first"),
    ] {
        let machine = Machine::new();
        let [first, second] =
            ["first", "second"].map(|at| format!("{option}{}", machine.path(at).display()));
        let job = job("gfx900").options([first, second]).device_libraries(false);
        machine.write("second/sub/outer.h", "#define NAME \"value.h\"\n# include NAME");
        for (folder, name) in [("second", "alpha"), (hider, "omega")] {
            machine.write(&format!("{folder}/value.h"), format!("kernel void {name}() {{}}"));
            assert!(contains(&done(machine.object(&job, source)).bytes, name), "{source} {option}");
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn a_file_that_changed_before_clang_read_it_is_not_stored() {
    let machine = Machine::new();
    let old = b"alpha: s_endpgm";
    for name in ["omega", "alpha"] {
        let path = machine.write("k.s", format!("{name}: s_endpgm"));
        let output = machine.compiler().compile(
            &job("gfx900"),
            Input::file(&path, old),
            Language::Assembly,
            Emit::Relocatable,
        );
        assert!(contains(&done(output).bytes, name));
    }
}

#[test]
#[ignore = "needs clang"]
fn a_precompiled_header_sees_each_macro_that_it_reaches_in_any_way() {
    let machine = Machine::new();
    for (test, options) in [
        ("#if TILE > 16", "-DBLOCK=32 -DTILE=BLOCK"),
        ("#define JOIN(a, b) a##b\n#if JOIN(USE_, FAST)", "-DUSE_FAST=1"),
        ("#undef NAME\n#if 1", "-DNAME=lost"),
    ] {
        let padding = "// padding\n".repeat(8000);
        let header =
            format!("{test}\n#define NAME seen\n#else\n#define NAME lost\n#endif\n{padding}");
        let job = job("gfx900").include(Input::new("big.h", header.as_bytes()));
        let job = job.options(["-include", "big.h"]).options(options.split(' '));
        let output = done(machine.object(&job, "kernel void NAME() {}"));
        assert!(contains(&output.bytes, "seen.kd") && output.log.is_empty(), "{options}");
    }
}

#[test]
#[ignore = "needs clang"]
fn a_missing_file_to_embed_is_an_error_with_the_cache_on() {
    let job = job("gfx900").device_libraries(false);
    let error = Machine::new().object(&job, "constant char text[] = {\n#embed \"absent\"\n};");
    assert!(error.unwrap_err().log().contains("'absent' file not found"));
}
