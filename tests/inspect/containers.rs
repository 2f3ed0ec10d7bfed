//! Each kind of container.

use std::fs;
use std::path::Path;

use gpuobj_object::{Codec, Compression, Container, compress_bundle, write_bundle};
use testkit::{RunExt, inputs, llvm, tempdir};

use super::support::*;

const TARGETS: [&str; 2] = ["gfx11-generic", "gfx90a:xnack+"];

fn unbundle(bundle: &Path, id: &str) -> Vec<u8> {
    let mut bundler = llvm("clang-offload-bundler");
    bundler.args(["--unbundle", "--type=o", "--output=-", &format!("--targets={id}")]);
    let output = bundler.arg(format!("--input={}", bundle.display())).run();
    assert!(output.status.success(), "{output:?}");
    output.stdout
}

#[test]
fn old_and_misleading_compressed_bundles_list_whole() {
    for name in ["v1.ccob", "v2-zlib.ccob", "magic-inside.ccob", "magic-inside.o"] {
        let rows = rows(&mut gpuobj("list", sample(name)));
        assert_eq!(column(&rows, "target"), TARGETS, "{name}");
        assert!(rows.iter().all(|row| row["uri"].is_null() && row["format"] == "amdgpu_elf"));
    }
}

#[test]
fn bundles_of_every_version_can_follow_each_other() {
    let plain = fs::read(saxpy()).unwrap();
    let mut section = plain.clone();
    for (version, codec) in (1..=3).flat_map(|v| [(v, Codec::Zlib), (v, Codec::Zstd)]) {
        let mut compression = Compression::default();
        (compression.version, compression.codec) = (version, codec);
        section.extend(compress_bundle(&plain, compression).unwrap());
    }
    let entries: Vec<_> = Container::new(section.into()).entries().map(Result::unwrap).collect();
    assert_eq!(entries.len(), 21);
    assert!(entries.iter().enumerate().all(|(i, entry)| entry.data() == entries[i % 3].data()));
}

#[test]
fn a_rewritten_bundle_equals_clangs() {
    let bundle = Container::read(saxpy()).unwrap().bundles().remove(0).unwrap();
    let entries: Vec<_> = bundle.direct_entries().into_iter().map(Result::unwrap).collect();
    let entries: Vec<_> = entries.iter().map(|entry| (entry.id().unwrap(), entry.data())).collect();
    assert!(write_bundle(&entries, 4096) == fs::read(saxpy()).unwrap());
}

#[test]
#[ignore = "needs LLVM"]
fn llvm_reads_our_compressed_bundles_and_unbundles_what_we_extract() {
    let dir = tempdir().unwrap();
    let compressed = dir.path().join("compressed");
    let extracted = extract(&saxpy(), dir.path(), &["-t", "gfx942"]);
    for (version, codec) in [(2, Codec::Zlib), (3, Codec::Zstd)] {
        let mut compression = Compression::default();
        (compression.version, compression.codec) = (version, codec);
        fs::write(&compressed, compress_bundle(&fs::read(saxpy()).unwrap(), compression).unwrap())
            .unwrap();
        assert!(unbundle(&compressed, &format!("{AMD}gfx942")) == fs::read(&extracted[0]).unwrap());
    }
}

#[test]
#[ignore = "needs the container samples"]
fn all_17_samples_list_whole() {
    let files: Vec<_> =
        fs::read_dir(inputs::path("containers")).unwrap().map(Result::unwrap).collect();
    assert_eq!(files.len(), 17);
    for file in files {
        let name = file.file_name().into_string().unwrap();
        let count: usize = name[..1].parse().unwrap();
        let listed = rows(&mut gpuobj("list", file.path()));
        assert_eq!(column(&listed, "target"), TARGETS.repeat(count / 2), "{name}");

        let dir = tempdir().unwrap();
        let data = fs::read(file.path()).unwrap();
        let extracted = extract(&file.path(), dir.path(), &[]);
        assert_eq!(extracted.len(), count, "{name}");
        for (row, path) in listed.iter().zip(extracted) {
            let code = fs::read(path).unwrap();
            assert!(
                code.starts_with(if row["format"] == "bitcode" { b"BC" } else { b"\x7fE" }),
                "{name}"
            );
            assert_eq!(row["size"], code.len());
            if let Some(uri) = row["uri"].as_str() {
                let offset: usize = uri.split(['=', '&']).nth(1).unwrap().parse().unwrap();
                assert!(data[offset..].starts_with(&code), "{uri}");
            }
        }
        let objects = listed.iter().filter(|row| row["format"] == "amdgpu_elf").count();
        if objects == 0 {
            failure(gpuobj("kernels", file.path()).run(), &["bitcode"]);
        } else {
            assert_eq!(rows(&mut gpuobj("kernels", file.path())).len(), objects, "{name}");
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn a_thin_archive_is_followed_to_its_members() {
    let dir = tempdir().unwrap();
    fs::copy(sample("magic-inside.o"), dir.path().join("a.o")).unwrap();
    llvm("llvm-ar").args(["rc", "--thin", "thin.a", "a.o"]).current_dir(&dir).text();
    assert_eq!(column(&rows(&mut gpuobj("list", dir.path().join("thin.a"))), "target"), TARGETS);
    fs::remove_file(dir.path().join("a.o")).unwrap();
    failure(gpuobj("list", dir.path().join("thin.a")).run(), &["thin.a", "a.o"]);
}

#[test]
#[ignore = "needs LLVM"]
fn a_host_binary_is_followed_to_its_kpack_archives() {
    let dir = tempdir().unwrap();
    let reference = b"\x82\xabkernel_name\xa6lib.so\xb2kpack_search_paths\x92\
        \xaagone.kpack\xb9.kpack/my_@GFXARCH@.kpack";
    fs::write(dir.path().join("reference"), reference).unwrap();
    let mut objcopy = llvm("llvm-objcopy");
    objcopy.args([
        "--rename-section=.hip_fatbin=.moved,readonly",
        "--add-section=.rocm_kpack_ref=reference",
    ]);
    objcopy.arg(sample("magic-inside.o")).arg("lib.so").current_dir(&dir).text();
    let library = dir.path().join("lib.so");
    failure(gpuobj("list", &library).run(), &["lib.so", "gone.kpack", "missing"]);

    fs::create_dir(dir.path().join(".kpack")).unwrap();
    for target in ["gfx90a", "gfx942"] {
        let object = saxpy_object(target);
        let size = (object.len() as u16).to_be_bytes();
        let row = [b"\x81\xa6", target.as_bytes(), b"\x81\xa7ordinal\x00"].concat();
        let mut archive =
            [&b"KPAK\x01\0\0\0"[..], &(64 + object.len() as u64).to_le_bytes()].concat();
        archive.resize(64, 0);
        let blobs =
            b"\x83\xb2compression_scheme\xa4none\xa5blobs\x91\x82\xa6offset\x40\xa4size\xcd";
        archive.extend(
            [&object[..], blobs, &size, b"\xa3toc\x82\xa8lib.so#0", &row, b"\xa8not.so#0", &row]
                .concat(),
        );
        fs::write(dir.path().join(format!(".kpack/my_{target}.kpack")), archive).unwrap();
    }
    let listed = rows(&mut gpuobj("list", &library));
    assert_eq!(column(&listed, "target"), ["gfx90a", "gfx942"]);
    assert!(listed.iter().all(|row| row["bundle"] == 0));
    assert!(column(&listed, "uri")[1].contains("my_gfx942.kpack#offset=64&"));
    assert_eq!(rows(&mut gpuobj("kernels", &library)).len(), 8);
}
