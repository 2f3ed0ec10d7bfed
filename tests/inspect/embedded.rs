//! Code in data sections, SYCL's images, AKS2, PAL, and what is only recognized.

use std::fs;
use std::path::{Path, PathBuf};

use gpuobj_object::{Compression, Container, compress_bundle};
use serde_json::{Value, json};
use testkit::{RunExt, inputs, llvm, tempdir};

use super::support::*;

/// A library with these bytes in a section, each at an odd address.
fn library_with(dir: &Path, section: &str, pieces: &[&[u8]]) -> PathBuf {
    let data = write(dir, "data", [&[7][..], &pieces.join(&b"between"[..])].concat());
    let source = format!(".section {section}\n.incbin {data:?}");
    let library = dir.join("library.so");
    llvm("clang")
        .args(["-shared", "-nostdlib", "-xassembler", "-", "-o"])
        .arg(&library)
        .text_with(source);
    library
}

fn count(rows: &[Value], format: &str) -> usize {
    rows.iter().filter(|row| row["format"] == format).count()
}

#[test]
#[ignore = "needs clang"]
fn code_objects_and_bundles_are_found_in_data_sections() {
    let dir = tempdir().unwrap();
    let object = saxpy_object("gfx942");
    let bundle = fs::read(saxpy()).unwrap();
    let compressed = compress_bundle(&bundle, Compression::default()).unwrap();
    let zebin = fs::read(inputs::workspace().join("tests/samples/intel/call.zebin")).unwrap();
    for section in [".rodata", ".data"] {
        let library = library_with(dir.path(), section, &[&object, &bundle, &zebin, &compressed]);
        let listed = rows(&mut gpuobj("list", &library));
        let targets = "gfx942 gfx1100 gfx90a gfx942 skl gfx1100 gfx90a gfx942";
        assert_eq!(column(&listed, "target").join(" "), targets);
        assert_eq!(column(&listed, "section"), [section; 8]);
        let extracted = extract(&library, &dir.path().join("out"), &[]);
        assert!(fs::read(&extracted[0]).unwrap() == object);
        assert!(fs::read(&extracted[4]).unwrap() == zebin);
    }
}

#[test]
#[ignore = "needs clang"]
fn bytes_that_only_look_like_a_magic_give_no_entry_and_no_error() {
    let dir = tempdir().unwrap();
    let object = saxpy_object("gfx942");
    let bundle = fs::read(saxpy()).unwrap();
    let compressed = compress_bundle(&bundle, Compression::default()).unwrap();
    let fatbin = [&b"\x50\xed\x55\xba\x01\0\x10\0\x50"[..], &[0; 99]].concat();
    let empty_bundle = [&bundle[..24], &[0; 8]].concat();
    let library = library_with(
        dir.path(),
        ".rodata",
        &[
            &object[..64],
            &compressed[..32],
            &fatbin,
            &empty_bundle,
            &bundle[..24],
            &object,
            &bundle[..300],
        ],
    );
    assert_eq!(column(&rows(&mut gpuobj("list", library)), "target"), ["gfx942"]);
}

#[test]
#[ignore = "needs clang"]
fn one_embedded_object_for_the_gpu_is_enough() {
    let dir = tempdir().unwrap();
    let library =
        library_with(dir.path(), ".rodata", &[&saxpy_object("gfx942"), &saxpy_object("gfx90a")]);
    let status = |gpu| gpuobj("check", &library).args(["--gpu", gpu]).run().status.code();
    assert_eq!(["gfx90a", "gfx942", "gfx1100"].map(status), [Some(0), Some(0), Some(1)]);
}

#[test]
#[ignore = "needs the wheels"]
fn mojos_libraries_have_their_code_in_rodata() {
    let listed = rows(&mut gpuobj("list", inputs::path("wheels/mojolearn_amd.whl")));
    assert_eq!((listed.len(), count(&listed, "amdgpu_elf")), (4502, 4502));
}

#[test]
#[ignore = "needs the wheels"]
fn each_image_of_a_sycl_library_is_listed() {
    let onemkl = rows(&mut gpuobj("list", inputs::path("wheels/onemkl_sycl_dft.whl")));
    assert_eq!((onemkl.len(), count(&onemkl, "spirv"), count(&onemkl, "zebin")), (256, 236, 20));

    // lld linked this one, so its table has the addresses only in relocations.
    let dpctl = rows(&mut gpuobj("list", inputs::path("wheels/dpctl.whl")));
    let interface = dpctl.iter().find(|row| row["member"] == "dpctl/libDPCTLSyclInterface.so");
    assert_eq!(interface.unwrap()["size"], 0x1eec);

    // These are the members that `ar t` shows in its first image, once that is expanded.
    let library = inputs::bitsandbytes().join("bitsandbytes/libbitsandbytes_xpu2025.so");
    let mut first = rows(&mut gpuobj("list", &library));
    first.retain(|row| row["bundle"] == 0);
    let members = ["64.12.60.7", "64.12.70.4", "64.12.71.4", "64.12.55.8", "generic_ir"];
    assert_eq!(column(&first, "member"), members);
    assert_eq!(column(&first, "format"), ["zebin", "zebin", "zebin", "zebin", "spirv"]);
    assert!(rows(&mut gpuobj("kernels", &library)).iter().all(|row| row["grf_count"].is_u64()));
}

#[test]
fn aks2_gives_its_images_with_their_launches() {
    let entries: Vec<_> = Container::read(sample("demo.aks2")).unwrap().entries().collect();
    let [Ok(entry)] = &entries[..] else { panic!("{entries:?}") };
    let launch = entry.launch().unwrap();
    assert_eq!((entry.member(), entry.size()), (Some("mm"), 0x7ba0));
    assert_eq!((launch.lds_bytes, launch.workgroup_size), (32768, 128));

    let kernel = &rows(&mut gpuobj("kernels", sample("demo.aks2")))[0];
    assert_eq!([&kernel["dynamic_lds_bytes"], &kernel["workgroup_size"]], [32768, 128]);

    let whole = fs::read(sample("demo.aks2")).unwrap();
    failure(gpuobj("list", "-").run_with(&whole[..4000]), &["cannot decompress"]);
}

#[test]
#[ignore = "needs LLVM"]
fn a_pal_pipelines_stages_are_kernels_with_their_own_wave_size() {
    for (stage, lanes, mask) in
        [("cs", 32, "vcc_lo,"), ("cs", 64, "vcc,"), ("ps", 32, "vcc_lo,"), ("ps", 64, "vcc,")]
    {
        let source = format!(
            r#"@lds = addrspace(3) global [256 x i1] undef
            define amdgpu_{stage} void @main(i32 %a, i32 %b) "target-features"="+wavefrontsize{lanes}" {{
              %less = icmp ult i32 %a, %b
              store volatile i1 %less, ptr addrspace(3) @lds
              ret void
            }}"#
        );
        let mut llc = llvm("llc");
        llc.args(["-mtriple=amdgcn-amd-amdpal", "-mcpu=gfx1100", "-filetype=obj"]);
        let pipeline = llc.run_with(source).stdout;
        let kernels: Vec<Value> =
            serde_json::from_str(&gpuobj("kernels", "-").arg("--json").text_with(&pipeline))
                .unwrap();
        let [kernel] = &kernels[..] else { panic!("{kernels:?}") };
        assert_eq!((&kernel["name"], &kernel["wavefront_size"]), (&json!("main"), &json!(lanes)));
        // The 256 bytes take one block of 512.
        assert!(stage == "ps" || kernel["lds_bytes"] == 512, "{kernel}");
        assert!(gpuobj("disasm", "-").text_with(&pipeline).contains(mask), "{stage} {lanes}");
    }
}

#[test]
#[ignore = "needs clang"]
fn what_is_recognized_and_not_read_is_named_in_a_folder_too() {
    let dir = tempdir().unwrap();
    let source = r#"struct dim3 { unsigned x, y, z; };
        extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
        __attribute__((global)) void k() {}"#;
    let flags = "-xhip -nogpuinc -nogpulib --offload-arch=gfx90a -flto -c k.hip -o lto.o";
    write(dir.path(), "k.hip", source);
    llvm("clang").args(flags.split(' ')).current_dir(&dir).text();
    write(dir.path(), "gfx90a.kdb", b"SQLite format 3\0 CREATE TABLE `kern_db`");
    write(dir.path(), "old.gen", b"CTNI and the rest");
    write(dir.path(), "other.db", b"SQLite format 3\0 CREATE TABLE `users`");

    let kinds = [
        ("lto.o", "link-time optimization"),
        ("gfx90a.kdb", "MIOpen"),
        ("old.gen", "older container"),
    ];
    let messages = || String::from_utf8(gpuobj("list", dir.path()).run().stderr).unwrap();
    for (file, words) in kinds {
        failure(gpuobj("list", dir.path().join(file)).run(), &[words]);
        assert!(messages().lines().any(|line| line.contains(file) && line.contains(words)));
    }
    assert!(
        messages().contains("no GPU code that can be read") && !messages().contains("other.db")
    );
    write(dir.path(), "k.hsaco", saxpy_object("gfx90a"));
    assert!(gpuobj("list", dir.path()).run().status.success());
}

#[test]
#[ignore = "needs Debian's HSA runtime"]
fn the_hsa_runtimes_own_kernels_are_read_down_to_the_oldest() {
    let runtime = "/usr/lib/x86_64-linux-gnu/libhsa-runtime64.so.1";
    let listed = rows(&mut gpuobj("list", runtime));
    assert!(listed.iter().any(|row| row["code_object_version"] == 1), "{listed:?}");
    assert!(rows(&mut gpuobj("kernels", runtime)).len() > listed.len());
}
