//! Real clients, unchanged.

use std::fs;
use std::path::Path;
use std::process::Command;

use testkit::{RunExt, llvm};

use crate::{HOST, built, client, dist, host, ours, quietly, rocm, samples, scratch};

/// Requires a code object for the target that has these kernels and needs no other symbol.
#[track_caller]
fn assert_loadable(object: &Path, target: &str, kernels: &[&str]) {
    let header = llvm("llvm-readelf").arg("-h").arg(object).text();
    assert!(header.contains("DYN") && header.contains(target), "{header}");
    let symbols = llvm("llvm-nm").arg("-D").arg(object).text();
    assert!(!symbols.contains(" U "), "{symbols}");
    assert!(kernels.iter().all(|kernel| symbols.contains(&format!(" {kernel}.kd\n"))), "{symbols}");
}

#[track_caller]
fn assert_only_ours_is_loaded(answers: &str) {
    let mut loaded = answers.lines().filter_map(|line| line.strip_prefix("loaded ")).peekable();
    assert!(loaded.peek().is_some() && loaded.all(|path| ours(2) == Path::new(path)), "{answers}");
}

/// The names are those of the Itanium ABI.
const LOWERED: [(&str, &str); 3] = [
    ("k<float, 16u>", "_Z1kIfLj16EEvPT_"),
    ("k<double, 4u>", "_Z1kIdLj4EEvPT_"),
    ("n::say", "_ZN1n3sayEi"),
];

#[track_caller]
fn check_hiprtc(hiprtc: &mut Command, target: &str, makes_code: bool) {
    let folder = testkit::tempdir().unwrap();
    let answers = quietly(hiprtc.arg(folder.path()));
    for (expression, name) in LOWERED {
        assert!(answers.contains(&format!("{expression} = {name}\n")), "{answers}");
    }
    assert!(answers.contains("error: use of undeclared identifier 'mistake'"), "{answers}");
    assert_only_ours_is_loaded(&answers);
    if makes_code {
        let object = folder.path().join("kernels.so");
        assert_loadable(&object, target, &LOWERED.map(|(_, name)| name));
        // `__syncthreads` has a fence, which waits for the store to LDS.
        let code = llvm("llvm-objdump").arg("-d").arg(&object).text();
        let before_barrier = code.split_once("s_barrier").unwrap().0;
        let after_store = before_barrier.rsplit_once("\tds_").unwrap().1;
        assert!(after_store.contains("lgkmcnt(0)"), "{after_store}");
        let notes = llvm("llvm-readelf").arg("--notes").arg(object).text();
        assert!(notes.contains("hidden_hostcall_buffer"), "printf has no buffer: {notes}");
    }
}

#[test]
#[ignore = "needs hiprtc 6.3.3 and clang"]
fn hiprtc_6_compiles_through_the_unpacked_library() {
    for (target, extra) in [("gfx90a", ""), ("gfx1100", ""), ("gfx90a", " -fgpu-rdc")] {
        let options = format!("--offload-arch={target}{extra}");
        let mut hiprtc = host(&rocm("lib/libhiprtc.so"), &["hiprtc", &options]);
        check_hiprtc(hiprtc.env("LD_PRELOAD", ours(2)), target, extra.is_empty());
    }
}

#[test]
#[ignore = "needs hiprtc 5.2.3 and clang"]
fn hiprtc_5_compiles_through_the_unpacked_library() {
    let mut hiprtc = host(Path::new("libamdhip64.so.5"), &["hiprtc", "--gpu-architecture=gfx906"]);
    check_hiprtc(hiprtc.env("LD_LIBRARY_PATH", dist().join("lib")), "gfx906", true);
}

#[test]
#[ignore = "needs HIP 6.3.3 and clang"]
fn the_hip_runtime_starts_loads_and_links_with_no_variable_but_the_preload() {
    let folder = scratch("runtime");
    let preload = format!("{}:{}", built("libstand_in_hsa.so").display(), ours(2).display());
    let mut program = Command::new(HOST);
    program.arg(rocm("lib/libamdhip64.so.6")).arg("runtime");
    program.args(["plain.bundle", "compressed.bundle"].map(|name| samples::folder().join(name)));
    program.current_dir(&folder).env_clear().env("LD_PRELOAD", preload);
    assert_only_ours_is_loaded(&quietly(&mut program));

    let [own, plain, compressed, linked] =
        [0, 1, 2, 3].map(|n| folder.join(format!("loaded-{n}.so")));
    assert_loadable(&own, "gfx90a", &["__amd_rocclr_fillBufferAligned", "__amd_rocclr_initHeap"]);
    let entry = fs::read(samples::folder().join("v5-gfx90a.so")).unwrap();
    assert!(fs::read(plain).unwrap() == entry && fs::read(compressed).unwrap() == entry);
    assert_loadable(&linked, "gfx90a", &["first"]);
    // The factor 1234.5 of the other source.
    assert!(llvm("llvm-objdump").arg("-d").arg(&linked).text().contains("0x449a5000"));
}

const TINYGRAD: &str = r#"
import pathlib, sys
from tinygrad.runtime.support.compiler_amd import comgr, compile_hip
hip = '''extern "C" __attribute__((device)) float __ocml_exp2_f32(float);
extern "C" __attribute__((device)) unsigned long __ockl_get_local_id(unsigned);
extern "C" __attribute__((global)) void k(float *p) { p[__ockl_get_local_id(0)] = __ocml_exp2_f32(*p); }'''
assembly = '''.text\n.globl k\n.type k,@function\n.p2align 8\nk: s_endpgm\n.rodata\n.p2align 6
.amdhsa_kernel k\n.amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1\n.end_amdhsa_kernel\n'''
pathlib.Path(sys.argv[1], "hip.so").write_bytes(compile_hip(hip, "gfx1100"))
pathlib.Path(sys.argv[1], "assembly.so").write_bytes(compile_hip(assembly, "gfx1201", asm=True))
print(comgr.__name__)
"#;

#[test]
#[ignore = "needs tinygrad and clang"]
fn tinygrad_compiles_through_both_versions() {
    for (major, module) in [(2, "comgr"), (3, "comgr_3")] {
        let folder = scratch(&format!("tinygrad{major}"));
        let mut python = client("python3");
        python.env("PYTHONPATH", testkit::inputs::path("tinygrad")).env("HOME", &folder);
        python.env("COMGR_PATH", ours(major)).env("COMGR_3_PATH", ours(major));
        let used = quietly(python.args(["-c", TINYGRAD]).arg(&folder));
        assert_eq!(used.trim(), format!("tinygrad.runtime.autogen.{module}"));
        assert_loadable(&folder.join("hip.so"), "gfx1100", &["k"]);
        assert_loadable(&folder.join("assembly.so"), "gfx1201", &["k"]);
    }
}
