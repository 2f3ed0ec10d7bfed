//! The processors that LLVM 22 doesn't know, and the newer spelling of triples, in every command.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use gpuobj_object::write_bundle;
use serde_json::Value;
use testkit::{Release, RunExt, compile_with, inputs, tempdir};

use super::support::*;

/// From clang 23, with code for seven of the processors that it added, and for two older ones.
const NEWER: &str = "llvm23-new-processors.hipfb.zst";

/// clang 23 starts each function for gfx1310 with gfx12's `s_wait_bvhcnt`, which that processor
/// lacks according to LLVM 23's own assembler and disassembler.
const STRAY_WAIT: &str = "0xbfc30000";

/// The words that the listing leaves undecoded.
fn words_left(file: &Path) -> BTreeSet<String> {
    let listing = gpuobj("disasm", file).text();
    assert!(listing.contains("s_endpgm"), "{listing}");
    listing.lines().filter_map(|line| Some(line.split_once(".long ")?.1.to_owned())).collect()
}

#[test]
fn code_for_each_of_llvm_23s_processors_is_listed_in_full() {
    let file = sample(NEWER);
    assert_eq!(words_left(&file), BTreeSet::new());
    let instructions = rows(gpuobj("disasm", &file).arg("--live"));
    let listed = rows(&mut gpuobj("list", &file));
    assert_eq!(listed.len(), 9);
    for target in column(&listed, "target") {
        let is_own = |row: &&Value| row["target"] == target;
        let is_store = |row: &&Value| row["text"].as_str().unwrap().starts_with("global_store");
        let store = instructions.iter().filter(is_own).find(is_store).unwrap();
        assert!(store["reads"].as_array().unwrap().contains(&"exec_lo".into()), "{store}");
        assert!(store["live_vgprs"].as_u64() > Some(0), "{store}");
    }
}

#[test]
#[ignore = "needs ROCm's runtime"]
fn shipped_code_for_gfx940_and_gfx941_is_listed() {
    let dir = tempdir().unwrap();
    let runtime = inputs::path("rocm-6.3.3/lib/libhsa-runtime64.so.1");
    let files = extract(&runtime, dir.path(), &["--target", "gfx940,gfx941"]);
    assert_eq!(files.len(), 2);
    // The runtime's kernels have image instructions even for these processors, which have none.
    for left in files.iter().map(|file| words_left(file)) {
        assert!(left.iter().all(|word| word.starts_with("0xf0")), "{left:?}");
    }
}

#[test]
fn a_generic_code_object_is_taken_for_a_member_of_its_family() {
    let dir = tempdir().unwrap();
    let generic = sample("gfx12-5-generic.co");
    let status = |gpu| gpuobj("check", &generic).args(["--gpu", gpu]).run().status.code();
    assert_eq!(["gfx1250", "gfx1251", "gfx1201"].map(status), [Some(0), Some(0), Some(1)]);

    let entries = [
        (format!("{AMD}gfx12-5-generic"), fs::read(&generic).unwrap()),
        (format!("{AMD}gfx942"), saxpy_object("gfx942")),
    ];
    let bundle = write(dir.path(), "both.hipfb", write_bundle(&entries, 4096));
    let pruned = dir.path().join("pruned.hipfb");
    gpuobj("prune", &bundle).args(["--keep", "gfx1250", "-o"]).arg(&pruned).text();
    assert_eq!(column(&rows(&mut gpuobj("list", &pruned)), "target"), ["gfx12-5-generic"]);

    let prune = |gpu| gpuobj("prune", &generic).args(["--keep", gpu, "-o", "-"]).run();
    assert_eq!(prune("gfx1250").stdout, fs::read(&generic).unwrap());
    failure(prune("gfx1201"), &["gfx1201", "gfx12-5-generic"]);
}

#[test]
fn a_triple_may_have_the_processors_version_in_it() {
    let bitcode = sample("amdgpu-triple.bc");
    let listed = rows(&mut gpuobj("list", &bitcode));
    assert_eq!([column(&listed, "format"), column(&listed, "target")], [["bitcode"], ["gfx90a"]]);
    let status = |gpu| gpuobj("check", &bitcode).args(["--gpu", gpu]).run().status.code();
    assert_eq!(["gfx90a", "gfx942"].map(status), [Some(0), Some(1)]);

    let name = "amdgpu9.42-amd-amdhsa-unknown-gfx942";
    let bundle = write_bundle(&[(format!("hip-{name}"), saxpy_object("gfx942"))], 4096);
    assert!(gpuobj("kernels", "-").args(["--target", name]).text_with(&bundle).contains("saxpy"));
    gpuobj("check", "-").args(["--gpu", name]).text_with(&bundle);
}

/// It has loops, a call, LDS, atomics, scratch, and arithmetic of every width.
const VARIED: &str = "
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    __attribute__((noinline)) static double ratio(double a, long b) { return a / (double)(b % 7); }
    kernel void k(global float *f, global half *h, global long *l, global double *d, int n) {
        local int shared[256];
        int i = __builtin_amdgcn_workitem_id_x();
        float sums[40], spread[64];
        for (int j = 0; j < 64; j++) spread[j] = f[i * j];
        _Pragma(\"unroll\") for (int j = 0; j < 40; j++) sums[j] = f[i + j * n];
        shared[i] = l[i] >> n;
        __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, \"workgroup\");
        __builtin_amdgcn_s_barrier();
        for (int step = 0; step < shared[i ^ 1]; step++) {
            _Pragma(\"unroll\") for (int j = 0; j < 40; j++) sums[j] = sums[j] * sums[39 - j] + f[step];
            if (step & n) h[step] = h[step + 1] * h[i] + (half)spread[step & 63];
        }
        _Pragma(\"unroll\") for (int j = 0; j < 40; j++) f[i + j * n] = sums[j];
        d[i] = ratio(d[n], __sync_fetch_and_add(l, i));
    }";

#[test]
#[ignore = "needs clang 15 and 23"]
fn what_clang_writes_for_them_is_analysed_and_has_no_findings() {
    let dir = tempdir().unwrap();
    for processor in ["gfx940", "gfx1154", "gfx1170", "gfx12-5-generic", "gfx1310"] {
        let (clang, cpu) = (Release::of(processor).clang(), format!("-mcpu={processor}"));
        let flags = [&cpu, "-B/usr/lib/llvm-22/bin"];
        let file = compile_with(clang, dir.path(), processor, VARIED, &flags);
        let stray = (processor == "gfx1310").then(|| STRAY_WAIT.to_owned());
        assert_eq!(words_left(&file), stray.into_iter().collect(), "{processor}");
        assert_eq!(rows(&mut gpuobj("lint", &file)), [] as [Value; 0], "{processor}");

        // The 40 sums are live all through the loop, and the compiler wastes few registers.
        let allocated = rows(&mut gpuobj("kernels", &file))[0]["vgprs"].as_u64().unwrap();
        let peak = rows(&mut gpuobj("analyze", &file))[0]["peak_vgprs"].as_u64().unwrap();
        assert!(peak > 40 && peak <= allocated, "{processor}: {peak} of {allocated}");
    }
}
