//! `check` and `targets`.

use std::fs;
use std::path::{Path, PathBuf};

use gpuobj_object::write_bundle;
use gpuobj_target::{Processor, TargetId};
use serde_json::json;
use testkit::{RunExt, compile_opencl, inputs, llvm, tempdir};

use crate::{assert_has, gpuobj, parts, rows};

#[track_caller]
fn assert_verdict(file: &Path, gpu: &str, status: i32, words: &str) {
    let (actual, verdict, errors) = parts(gpuobj("check").arg(file).args(["--gpu", gpu]).run());
    assert_eq!(actual, status, "{verdict}{errors}");
    assert_has(&(verdict + &errors), words);
}

/// A bundle whose entries hold only bitcode's magic, so that their ids alone decide.
fn bundle(targets: &[&str]) -> Vec<u8> {
    let ids: Vec<_> =
        targets.iter().map(|target| format!("hipv4-amdgcn-amd-amdhsa--{target}")).collect();
    write_bundle(&ids.iter().map(|id| (id.as_str(), b"BC\xc0\xde")).collect::<Vec<_>>(), 4096)
}

fn write(dir: &Path, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = dir.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}

#[test]
#[ignore = "needs librocrand"]
fn rocrand_is_judged_by_processor_and_features() {
    let library = inputs::rocrand();
    assert_verdict(
        &library,
        "gfx1031",
        1,
        "no for gfx1031: there is no code for gfx1031; the nearest target is gfx1030",
    );
    assert_verdict(
        &library,
        "gfx906:xnack+",
        1,
        "other xnack setting; the nearest target is gfx906:xnack-",
    );
    assert_verdict(&library, "gfx90a:sramecc+:xnack+", 0, "yes for gfx90a:sramecc+:xnack+\n");
    assert_verdict(&library, "GFX906", 0, "yes for gfx906: the GPU must be set to gfx906:xnack-");
}

#[test]
#[ignore = "needs clang 22"]
fn generic_code_runs_on_its_family_from_its_version_on() {
    let dir = tempdir().unwrap();
    let file = compile_opencl(dir.path(), "k", "kernel void k() {}", &["-mcpu=gfx11-generic"]);
    assert_verdict(&file, "gfx1151", 0, "yes");
    assert_verdict(&file, "gfx1201", 1, "the nearest target is gfx11-generic");

    let mut bytes = fs::read(&file).unwrap();
    let top_of_e_flags = 51;
    bytes[top_of_e_flags] = 0;
    assert_verdict(&write(dir.path(), "v0", bytes), "gfx1151", 1, "needs generic version 1");
}

#[test]
#[ignore = "needs clang 22"]
fn a_feature_that_only_the_header_states_counts() {
    let dir = tempdir().unwrap();
    let code = compile_opencl(dir.path(), "k", "kernel void k() {}", &["-mcpu=gfx90a:sramecc-"]);
    let bundle = write_bundle(&[("hip-amdgcn-amd-amdhsa--gfx90a", fs::read(code).unwrap())], 4096);
    assert_verdict(&write(dir.path(), "b", bundle), "gfx90a:sramecc+", 1, "other sramecc setting");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_partly_covered_library_names_the_bundle_that_lacks_the_gpu() {
    let dir = tempdir().unwrap();
    let mut section = bundle(&["gfx1030", "gfx1100"]);
    section.resize(section.len().next_multiple_of(4096), 0);
    section.extend(bundle(&["gfx1030"]));
    let source =
        format!(".section .hip_fatbin,\"a\"\n.incbin {:?}", write(dir.path(), "fatbin", section));
    let host =
        llvm("llvm-mc").args(["-triple=x86_64-linux", "-filetype=obj"]).run_with(source).stdout;
    let library = write(dir.path(), "library.o", host);

    assert_verdict(
        &library,
        "gfx1100",
        1,
        "only 1 of 2 bundles run; bundle 1: there is no code for gfx1100",
    );
    let (status, json, _) =
        parts(gpuobj("check").arg(&library).args(["--json", "--gpu", "gfx1030,gfx1100"]).run());
    let [yes, no] = &rows(&json)[..] else { panic!("{json}") };
    assert_eq!((status, &yes["runs"], &no["runs"]), (1, &json!(true), &json!(false)));
    assert_eq!(
        no["uncovered"],
        json!([{"bundle": 1, "mismatch": "processor", "nearest": "gfx1030"}])
    );
}

#[test]
fn spirv_covers_any_gpu_and_an_unknown_processor_none() {
    let dir = tempdir().unwrap();
    let spirv = write_bundle(&[("hip-spirv64-amd-amdhsa--amdgcnspirv", b"\x03\x02\x23\x07")], 1);
    assert_verdict(&write(dir.path(), "spirv", spirv), "gfx1201", 0, "able to compile SPIR-V");
    assert_verdict(
        &write(dir.path(), "old", bundle(&["gfx940"])),
        "gfx942",
        1,
        "the nearest target is gfx940",
    );
}

#[test]
fn a_folder_gets_a_line_for_each_file_with_gpu_code() {
    let dir = tempdir().unwrap();
    write(dir.path(), "a/fits", bundle(&["gfx1100"]));
    write(dir.path(), "b c/other", bundle(&["gfx1030"]));
    let script = write(dir.path(), "text/__init__.py", "import os\n");
    let (status, verdicts, errors) =
        parts(gpuobj("check").arg(dir.path()).arg("--gpu=gfx1100").run());
    assert_eq!((status, verdicts.lines().count(), errors.as_str()), (1, 3, ""));
    assert_has(&verdicts, "a/fits: yes");
    assert_has(&verdicts, "b c/other: no");
    assert_verdict(script.parent().unwrap(), "gfx1100", 2, "no AMD GPU code");
    assert_verdict(&script, "gfx1100", 2, "__init__.py");
}

#[test]
fn a_damaged_bundle_is_an_error_and_never_a_yes() {
    let dir = tempdir().unwrap();
    let whole = bundle(&["gfx1030", "gfx1100"]);
    let file = write(dir.path(), "cut", &whole[..whole.len() - 2]);
    let (status, verdict, errors) = parts(gpuobj("check").arg(file).arg("--gpu=gfx1100").run());
    assert!(status == 2 && !verdict.contains("yes"), "{verdict}");
    assert_has(&errors, "gfx1100");
}

#[test]
fn an_unknown_gpu_gets_a_suggestion() {
    assert_verdict(Path::new("unread"), "gfx1131", 2, "did you mean gfx1151?");
}

#[test]
fn without_a_gpu_named_the_topology_gives_them() {
    let dir = tempdir().unwrap();
    let file = write(dir.path(), "library", bundle(&["gfx90a:sramecc+:xnack-", "gfx1030"]));
    let node = |number: u32, simds: u32, version: u32, capability: u32| {
        let properties = format!(
            "cpu_cores_count 0\nsimd_count {simds}\ngfx_target_version {version}\ncapability2 0\ncapability {capability}\n"
        );
        write(dir.path(), &format!("nodes/{number}/properties"), properties);
    };
    let check = |environment: &[(&str, &str)]| {
        parts(
            gpuobj("check")
                .arg(&file)
                .arg("--topology")
                .arg(dir.path())
                .envs(environment.iter().copied())
                .run(),
        )
    };
    assert_has(&check(&[]).2, "name one with --gpu");
    node(0, 0, 0, 0);
    assert_has(&check(&[]).2, "no AMD GPU found");

    node(1, 416, 90010, 0x2c73_a280);
    node(2, 416, 90010, 0x2c73_a280);
    let (status, verdicts, _) = check(&[]);
    assert_eq!((status, verdicts.lines().count()), (0, 1));
    assert_has(&verdicts, "yes for gfx90a:sramecc+: the GPU must be set to gfx90a:sramecc+:xnack-");
    assert_has(&check(&[("HSA_XNACK", "1")]).1, "no for gfx90a:sramecc+:xnack+");

    node(3, 80, 100301, 0x2803_a280);
    let (status, verdicts, _) = check(&[]);
    assert_eq!(status, 1);
    assert_has(&verdicts, "no for gfx1031");
    assert_has(&check(&[("HSA_OVERRIDE_GFX_VERSION", "10.3.0")]).1, "yes for gfx1030");

    node(4, 80, 990000, 0);
    let (status, verdicts, errors) = check(&[]);
    assert_eq!((status, verdicts.lines().count()), (2, 2));
    assert_has(&errors, "nodes/4/properties: gfx_target_version 990000 is no known processor");
}

#[test]
fn targets_lists_every_processor_or_those_asked_for() {
    let all = rows(&gpuobj("targets").arg("--json").text());
    let names = all
        .iter()
        .map(|row| row["name"].as_str().unwrap().parse::<TargetId>().unwrap().processor());
    assert!(names.eq(Processor::all()));

    let table = gpuobj("targets").args(["Fiji", "gfx12-generic"]).text();
    let names: Vec<_> = table.lines().skip(1).filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(names, ["gfx803", "gfx1200", "gfx1201", "gfx12-generic"]);
}
