//! One verdict for a package or a folder, and the GPUs as the runtime sees them.

use std::fs;
use std::path::Path;
use std::process::Command;

use gpuobj_object::write_bundle;
use serde_json::Value;
use testkit::{RunExt, inputs, tempdir};

use super::support::*;

/// The exit status, which the rows that decide must agree with, and the text.
fn check(input: &Path, gpu: &str) -> (i32, String) {
    let run = |flags: &[&str]| gpuobj("check", input).args(["--gpu", gpu]).args(flags).run();
    let rows: Vec<Value> = serde_json::from_slice(&run(&["--json"]).stdout).unwrap();
    let output = run(&[]);
    let runs = rows.iter().all(|row| row["runs"] == true || row["decides"] == false);
    assert_eq!(runs, output.status.success(), "{rows:?}");
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

/// Judges the files as a folder and as a wheel, which must agree.
fn statuses<const N: usize>(files: &[(&str, &[u8])], gpus: [&str; N]) -> [i32; N] {
    let dir = tempdir().unwrap();
    files.iter().for_each(|(name, data)| drop(write(&dir.path().join("folder"), name, data)));
    let wheel = write(dir.path(), "x.whl", zip(files));
    gpus.map(|gpu| {
        let (status, text) = check(&dir.path().join("folder"), gpu);
        let answer = format!("folder: {} for {gpu}", if status == 0 { "yes" } else { "no" });
        assert!(
            text.lines().rfind(|line| !line.starts_with("note: ")).unwrap().contains(&answer),
            "{text}"
        );
        assert_eq!(check(&wheel, gpu).0, status, "{text}");
        status
    })
}

fn kpack_files() -> Vec<(String, Vec<u8>)> {
    let archives =
        ["gfx1100", "gfx11-generic", "gfx90a"].map(|t| format!(".kpack/demo_lib_{t}.kpack"));
    let names = archives.into_iter().chain(["lib/libtwo.so".to_owned()]);
    names.map(|name| (name.clone(), fs::read(sample("kpack").join(name)).unwrap())).collect()
}

#[test]
fn files_for_different_gpus_count_as_a_set() {
    let [a, b] = ["gfx90a", "gfx942"].map(saxpy_object);
    for names in [
        ["library/one.co", "library/two.co"],
        ["hsa/gfx90a/gemm/x.co", "hsa/gfx942/attention/y.co"],
        ["kernels/mi200/x.co", "kernels/mi300/x.co"],
    ] {
        let files = [(names[0], &a[..]), (names[1], &b)];
        assert_eq!(statuses(&files, ["gfx90a", "gfx942", "gfx1100"]), [0, 0, 1], "{names:?}");
    }
    assert_eq!(statuses(&[("one/x.co", &a), ("two/y.co", &b)], ["gfx90a", "gfx942"]), [1, 1]);
}

#[test]
fn different_things_are_no_set_although_their_names_have_gpus() {
    let wheel = |target| zip(&[(&format!("{target}.co"), &saxpy_object(target))]);
    let [a, b] = ["gfx90a", "gfx942"].map(wheel);
    let of = |names: [&str; 2]| statuses(&[(names[0], &a), (names[1], &b)], ["gfx90a", "gfx942"]);
    assert_eq!(of(["attention-2+gfx90a.whl", "torch-2+gfx942.whl"]), [1, 1]);
    assert_eq!(of(["torch-2+gfx90a.whl", "torch-2+gfx942.whl"]), [0, 0]);
}

#[test]
fn a_library_needs_its_own_code_and_a_file_of_each_set() {
    let [a, b] = ["gfx90a", "gfx942"].map(saxpy_object);
    let library = fs::read(saxpy()).unwrap();
    let files = [("lib.so", &library[..]), ("tensile/a.co", &a), ("tensile/b.co", &b)];
    assert_eq!(statuses(&files, ["gfx90a", "gfx1100"]), [0, 1]);

    let narrow =
        write_bundle(&["gfx1030", "gfx942"].map(|t| (format!("{AMD}{t}"), b"BC\xc0\xde")), 1);
    assert_eq!(
        statuses(&[("lib.so", &library), ("narrow.so", &narrow)], ["gfx942", "gfx90a"]),
        [0, 1]
    );
}

#[test]
fn another_vendors_libraries_do_not_count() {
    let ptx = fs::read(inputs::workspace().join("samples/scale.ptx")).unwrap();
    let files = [("amd/k.co", &saxpy_object("gfx90a")[..]), ("nvidia/k.ptx", &ptx)];
    assert_eq!(statuses(&files, ["gfx90a", "gfx942", "sm_90", "sm_75"]), [0, 1, 0, 1]);
    failure(gpuobj("check", saxpy()).arg("--gpu=gfx90a,sm_90").run(), &["no NVIDIA GPU code"]);
}

#[test]
fn a_wheel_in_a_folder_counts() {
    let dir = tempdir().unwrap();
    write(dir.path(), "lib.so", fs::read(saxpy()).unwrap());
    write(dir.path(), "x.whl", zip(&[("k.co", &saxpy_object("gfx942"))]));
    assert_eq!(["gfx942", "gfx90a"].map(|gpu| check(dir.path(), gpu).0), [0, 1]);
}

#[test]
fn kpack_archives_count_as_a_set_and_their_code_is_listed_once() {
    let files = kpack_files();
    let files: Vec<_> = files.iter().map(|(name, data)| (&**name, &data[..])).collect();
    assert_eq!(statuses(&files, ["gfx1100", "gfx1151", "gfx942"]), [0, 0, 1]);

    // The library has two bundles, and there are three archives.
    let dir = tempdir().unwrap();
    let wheel = write(dir.path(), "x.whl", zip(&files));
    for input in [sample("kpack"), sample("kpack/lib"), sample("kpack/lib/libtwo.so"), wheel] {
        assert_eq!(rows(&mut gpuobj("list", &input)).len(), 6, "{input:?}");
    }
    let alone = write(dir.path(), "alone.whl", zip(&files[3..]));
    failure(gpuobj("list", &alone).run(), &["libtwo.so", "kpack archives"]);
    assert_eq!(check(&alone, "gfx1100").0, 1);
}

#[test]
fn each_bundle_in_kpack_archives_is_held_against_its_own_constructor() {
    let dir = tempdir().unwrap();
    for (name, mut data) in kpack_files() {
        if name.ends_with(".so") {
            replace_all(&mut data, b"_Z5otherPi\0", b"_Z5otherPf\0");
        }
        write(dir.path(), &name, data);
    }
    assert_eq!(check(&sample("kpack/lib/libtwo.so"), "gfx1100").0, 0);
    let (status, text) = check(&dir.path().join("lib/libtwo.so"), "gfx1100");
    assert!(status == 1 && text.contains("bundle 1: the host registers other(float*)"), "{text}");
}

#[test]
fn the_kpack_variables_choose_the_archives() {
    let dir = tempdir().unwrap();
    let installed = sample("kpack/lib/libtwo.so");
    let moved = write(dir.path(), "lib/libtwo.so", fs::read(&installed).unwrap());
    let archive = write(dir.path(), "elsewhere", &kpack_files()[0].1);
    let count =
        |library: &Path, variable| rows(gpuobj("list", library).env(variable, &archive)).len();
    assert_eq!([&installed, &moved].map(|library| count(library, "ROCM_KPACK_PATH")), [2, 2]);
    assert_eq!(
        [&installed, &moved].map(|library| count(library, "ROCM_KPACK_PATH_PREFIX")),
        [6, 2]
    );
    let mut check = gpuobj("check", &installed);
    assert_eq!(
        check.arg("--gpu=gfx90a").env("ROCM_KPACK_PATH", &archive).run().status.code(),
        Some(1)
    );
}

#[test]
fn the_runtimes_variables_hide_and_override_gpus() {
    let dir = tempdir().unwrap();
    // Node 10 comes after node 2, though not in the alphabet.
    for (node, simds, version) in [(0, 0, 0), (1, 192, 110000), (2, 4, 100306), (10, 416, 90010)] {
        let properties = format!(
            "simd_count {simds}\ngfx_target_version {version}\ncapability 0\nunique_id {}\n",
            (0xabc0_u64 + node) << 48
        );
        write(dir.path(), &format!("nodes/{node}/properties"), properties);
    }
    let command = |variables: &str| -> Command {
        let mut command = gpuobj("check", saxpy());
        command.env_clear().envs(variables.split(' ').filter_map(|pair| pair.split_once('=')));
        command.arg("--json").arg("--topology").arg(dir.path());
        command
    };
    for (variables, gpus) in [
        ("", "gfx90a:sramecc- gfx1036 gfx1100"),
        ("ROCR_VISIBLE_DEVICES=0", "gfx1100"),
        ("ROCR_VISIBLE_DEVICES=2,7,0", "gfx90a:sramecc-"),
        ("ROCR_VISIBLE_DEVICES=GPU-ABC2", "gfx1036"),
        ("ROCR_VISIBLE_DEVICES=2,0 HIP_VISIBLE_DEVICES=1", "gfx1100"),
        ("HIP_VISIBLE_DEVICES=2 CUDA_VISIBLE_DEVICES=0 HSA_ENABLE_SRAMECC=1", "gfx90a:sramecc+"),
        ("HSA_OVERRIDE_GFX_VERSION=9.0.0 HSA_OVERRIDE_GFX_VERSION_2=10.3.0", "gfx900 gfx1030"),
    ] {
        let rows: Vec<Value> = serde_json::from_slice(&command(variables).run().stdout).unwrap();
        assert_eq!(column(&rows, "gpu").join(" "), gpus, "{variables}");
    }
    failure(command("ROCR_VISIBLE_DEVICES=-1").run(), &["ROCR_VISIBLE_DEVICES=-1 hides every GPU"]);
}
