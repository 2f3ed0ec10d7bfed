//! `gpuobj bundle`, read back by clang-offload-bundler.

use std::fs;

use testkit::{RunExt, compile_opencl};

use crate::fixture::unbundle;
use crate::{assert_refuses, gpuobj, sample, sample_object};

const KERNEL: &str = "kernel void k(global int *p) { *p = 1; }";

#[test]
#[ignore = "needs clang"]
fn the_samples_objects_give_the_bundle_that_clang_made() {
    let folder = testkit::tempdir().unwrap();
    let objects =
        ["gfx1100", "gfx90a", "gfx942"].map(|target| sample_object(target, folder.path()));
    let output = gpuobj("bundle").args(objects).args(["-o", "-"]).run();
    assert!(output.stdout == fs::read(sample()).unwrap());
}

#[test]
#[ignore = "needs clang"]
fn a_bundle_takes_more_targets_and_is_compressed_if_asked() {
    let folder = testkit::tempdir().unwrap();
    let output = folder.path().join("output");
    let mut expected = unbundle(&sample());
    let objects = ["gfx908:sramecc+:xnack-", "gfx12-generic"].map(|target| {
        let object = compile_opencl(folder.path(), target, KERNEL, &[&format!("-mcpu={target}")]);
        expected.insert(target.to_owned(), fs::read(&object).unwrap());
        object
    });
    for (flag, start) in [
        ("--json", &b"__CLANG_"[..]),
        ("--compress", b"CCOB\x03\0\x01\0"),
        ("--compress-version=2", b"CCOB\x02\0\x01\0"),
    ] {
        gpuobj("bundle").arg(sample()).args(&objects).arg(flag).arg("-o").arg(&output).text();
        assert!(fs::read(&output).unwrap().starts_with(start), "{flag}");
        assert!(unbundle(&output) == expected, "{flag}");
    }
}

#[test]
#[ignore = "needs clang"]
fn what_no_runtime_could_use_is_refused() {
    let folder = testkit::tempdir().unwrap();
    let compile = |name, flags: &[&str]| compile_opencl(folder.path(), name, KERNEL, flags);
    let any = compile("any", &["-mcpu=gfx90a"]);
    let cut = folder.path().join("cut");
    fs::write(&cut, &fs::read(&any).unwrap()[..1500]).unwrap();
    for (second, words) in [
        (compile("same", &["-mcpu=gfx90a"]), &["any.hsaco", "same.hsaco", "both for gfx90a"][..]),
        (compile("xnack", &["-mcpu=gfx90a:xnack+"]), &["can't share"]),
        (compile("unlinked", &["-mcpu=gfx942", "-c"]), &["unlinked.hsaco", "link it first"]),
        (folder.path().join("any.cl"), &["any.cl"]),
        (cut, &["cut"]),
    ] {
        assert_refuses(gpuobj("bundle").args([&any, &second]), words);
    }
    let before = fs::read(&any).unwrap();
    assert_eq!(gpuobj("bundle").arg(&any).arg("-o").arg(&any).run().status.code(), Some(2));
    assert!(fs::read(&any).unwrap() == before);
}
