//! What stops a load or a launch, as `lint` and `check` tell it.

use std::fs;
use std::path::Path;

use gpuobj::object::write_bundle;
use testkit::{RunExt, inputs, llvm, tempdir};

use crate::{SAXPY, assemble, assert_has, compile_hip, gpuobj, parts, rows, saxpy_object};

/// A whole kernel for gfx90a, whose descriptor and metadata agree.
const KERNEL: &str = "
.text\n.globl k\n.p2align 8\n.type k,@function
k: s_endpgm
.size k,.-k
.rodata\n.p2align 6
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 16
  .amdhsa_next_free_sgpr 8
  .amdhsa_accum_offset 16
  .amdhsa_group_segment_fixed_size 1024
  .amdhsa_private_segment_fixed_size 0
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: k
    .symbol: k.kd
    .kernarg_segment_size: 0
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 1024
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 8
    .vgpr_count: 16
    .max_flat_workgroup_size: 512
.end_amdgpu_metadata
";

/// Requires that `lint` finds just this, and that `check` says no for the same cause or says yes.
#[track_caller]
fn assert_fault(file: &Path, finding: &str, words: &str, runs: bool) {
    let found = rows(gpuobj("lint").arg(file));
    let [row] = &found[..] else { panic!("{found:?}") };
    assert_eq!(format!("{} {}", row["severity"], row["rule"]).replace('"', ""), finding);
    assert_has(row["message"].as_str().unwrap(), words);
    let (status, said, _) = parts(gpuobj("check --gpu gfx90a").arg(file).run());
    assert_eq!(status, Some(i32::from(!runs)), "{said}");
    assert_has(&said, words);
    assert!(rows(gpuobj("lint --allow").arg(row["rule"].as_str().unwrap()).arg(file)).is_empty());
}

#[track_caller]
fn assert_sound(file: &Path) {
    let (status, found, errors) = parts(gpuobj("lint --json").arg(file).run());
    assert_eq!((status, &*found, &*errors), (Some(0), "[]\n", ""));
    assert_has(&gpuobj("check --gpu gfx90a").arg(file).text(), "yes for gfx90a\n");
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_rule_about_a_kernel_fires_on_one_change_to_a_sound_one() {
    let folder = tempdir().unwrap();
    assert_sound(&assemble(folder.path(), "gfx90a", KERNEL));
    let metadata = &KERNEL[KERNEL.find(".amdgpu_metadata").unwrap()..];
    let required = "512\n    .reqd_workgroup_size:";
    let mismatch = "error descriptor_mismatch";
    for (changes, finding, words, runs) in [
        (&[(metadata, "")][..], "error no_metadata", "no metadata", false),
        (
            &[("size: 1024", "size: 512")],
            mismatch,
            "512 bytes of LDS, but the descriptor 1024",
            false,
        ),
        (&[("size: 1024", "size: 2048")], mismatch, "2048 bytes of LDS", true),
        (&[("size 0", "size 64")], mismatch, "0 bytes of scratch memory", false),
        (&[("size: 64", "size: 32")], mismatch, "32 lanes in a wave", false),
        (&[("count: 16", "count: 40")], "warning descriptor_mismatch", "40 VGPRs", true),
        (&[("1024", "70000")], "error lds_too_large", "at most 65536 fit", false),
        (
            &[("512", &format!("{required} [32, 32, 1]"))],
            "error workgroup_too_large",
            "at most 512",
            false,
        ),
        (
            &[("vgpr 16", "vgpr 400"), ("512", &format!("{required} [512, 1, 1]"))],
            "error workgroup_too_large",
            "it would with 256, or with at most 256 work-items",
            false,
        ),
        (&[("vgpr 16", "vgpr 400")], "warning workgroup_too_large", "at most 256 work-items", true),
        (
            &[(".rodata", ".data\n.quad missing\n.rodata")],
            "error undefined_symbol",
            "missing",
            false,
        ),
        (
            &[(".rodata", ".weak maybe\n.data\n.quad maybe\n.rodata")],
            "warning undefined_symbol",
            "weak",
            true,
        ),
    ] {
        let source =
            changes.iter().fold(KERNEL.to_owned(), |source, (old, new)| source.replace(old, new));
        assert_fault(&assemble(folder.path(), "gfx90a", &source), finding, words, runs);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_kernel_that_is_not_exported_cannot_be_found() {
    let folder = tempdir().unwrap();
    let file = assemble(folder.path(), "gfx90a", &KERNEL.replace(".globl k", ".local k"));
    assert_fault(&file, "error descriptor_mismatch", "is local", false);
}

#[test]
#[ignore = "needs LLVM 22"]
fn metadata_that_names_another_descriptor_is_at_fault_twice() {
    let folder = tempdir().unwrap();
    let file = assemble(folder.path(), "gfx90a", &KERNEL.replace("k.kd", "other.kd"));
    let rules =
        Vec::from_iter(rows(gpuobj("lint").arg(file)).iter().map(|row| row["rule"].clone()));
    assert_eq!(rules, ["descriptor_mismatch", "no_metadata"]);
}

#[test]
fn a_bundle_id_must_be_what_a_runtime_looks_for() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("bundle");
    let write = |id: &str, target| {
        fs::write(&file, write_bundle(&[(id, &saxpy_object(target))], 4096)).unwrap()
    };
    for id in [
        "hipv4-amdgcn-amd-amdhsa--gfx90a",
        "hip-amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-",
        "hip-amdgcn-amd-amdhsa-gfx90a",
        "hip-amdgpu9.0a-amd-amdhsa-unknown-gfx90a",
    ] {
        write(id, "gfx90a");
        assert!(rows(gpuobj("lint").arg(&file)).is_empty(), "{id}");
    }
    for (id, target, words) in [
        ("hipv4-amdgcn-amd-amdhsa--gfx90a", "gfx942", "its header says gfx942"),
        ("hipv4-amdgcn-amd-amdhsa-gfx90a", "gfx90a", "write hipv4-amdgcn-amd-amdhsa--gfx90a"),
        ("hipv4-amdgcn-amd-amdhsa--GFX90A", "gfx90a", "not spelled as"),
        ("hipv5-amdgcn-amd-amdhsa--gfx90a", "gfx90a", "hipv5 is no kind"),
        ("hipv4-amdgcn-amd-amdpal--gfx90a", "gfx90a", "its triple"),
    ] {
        write(id, target);
        assert_fault(&file, "error bundle_id", words, false);
    }
}

const HOST: &str = r#"
    struct dim3 { unsigned x, y, z; };
    extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, __SIZE_TYPE__, void *);
    #if defined(__HIP_DEVICE_COMPILE__) && defined(DIFFERS)
    typedef __bf16 element;
    #else
    typedef unsigned short element;
    #endif
    __attribute__((device)) int counter;
    __attribute__((global)) void before(int *p) { *p = counter; }
    __attribute__((global)) void widen(element *p) { p[0] = p[1]; }
    __attribute__((global)) void after(int *p) { *p = 2; }"#;

#[test]
#[ignore = "needs clang 22"]
fn a_registered_kernel_that_the_device_code_lacks_is_found_however_the_host_was_built() {
    let folder = tempdir().unwrap();
    let [object, runtime, linked] = ["k.o", "runtime.so", "k"].map(|name| folder.path().join(name));
    let functions = "RegisterFatBinary RegisterFunction RegisterVar UnregisterFatBinary";
    let stubs =
        String::from_iter(functions.split(' ').map(|name| format!("void __hip{name}() {{}}\n")));
    llvm("clang")
        .args(["-xc", "-shared", "-nostdlib", "-fuse-ld=lld", "-", "-o"])
        .arg(&runtime)
        .text_with(stubs);
    for (compile, link) in [
        ("-O2 -fPIC", "-shared -s"),
        ("-O0 -fPIC --offload-compress", "-shared -z pack-relative-relocs"),
        ("-Os -fPIC -fno-plt", "-shared -z now"),
        ("-O2 -fPIC -Xarch_host -fcf-protection=full -mavx2", "-shared -z force-ibt"),
        ("-O2 -fno-pic -fno-pie", "--unresolved-symbols=ignore-all -e 0"),
    ] {
        for macro_flag in ["-DSAME", "-DDIFFERS"] {
            compile_hip(&object, HOST, &format!("--offload-arch=gfx90a {compile} {macro_flag}"));
            llvm("ld.lld")
                .args(link.split(' '))
                .args([&object, &runtime])
                .arg("-o")
                .arg(&linked)
                .text();
            let words = "widen(unsigned short*), which the device code lacks, so launching it fails; \
                         the nearest is widen(std::bfloat16_t*)";
            match macro_flag {
                "-DSAME" => assert_sound(&linked),
                _ => assert_fault(&linked, "error kernel_missing", words, false),
            }
        }
    }
    assert_has(&parts(gpuobj("lint").arg(&object).run()).2, "kernels that the host registers");
}

#[test]
#[ignore = "needs librocrand"]
fn a_real_library_registers_just_the_kernels_that_it_has() {
    let registered = gpuobj_host::registered(&fs::read(inputs::rocrand()).unwrap());
    let names = registered.values().flat_map(|bundle| &bundle.names);
    let kernels = names.filter(|(kind, _)| *kind == gpuobj_host::Kind::Kernel);
    let mut registered = Vec::from_iter(kernels.map(|(_, name)| name.as_str()));
    let kernels = gpuobj::open(inputs::rocrand()).unwrap().target("gfx1030").kernels().unwrap();
    let mut present = Vec::from_iter(kernels.iter().map(|kernel| &*kernel.name));
    registered.sort_unstable();
    present.sort_unstable();
    assert_eq!((registered.len(), registered), (80, present));
}

#[test]
#[ignore = "needs clang 22"]
fn check_notes_what_else_the_machine_must_have() {
    assert_has(
        &gpuobj("check --gpu gfx90a").arg(SAXPY).text(),
        "note: code object V6 needs ROCm 6.3",
    );
    let folder = tempdir().unwrap();
    let hostcall = "k.kd\n    .args: [{.offset: 0, .size: 8, .value_kind: hidden_hostcall_buffer}]";
    for (source, uses_hostcall) in [(KERNEL, false), (&KERNEL.replace("k.kd", hostcall), true)] {
        let verdict =
            &rows(gpuobj("check --gpu gfx90a").arg(assemble(folder.path(), "gfx90a", source)))[0];
        assert_eq!(verdict["runs"], true);
        assert_eq!(verdict["notes"].to_string().contains("PCIe atomics"), uses_hostcall);
    }
    assert_has(
        &gpuobj("check --gpu gfx90a").arg(folder.path().join("k.o")).text(),
        "has to be linked",
    );
}
