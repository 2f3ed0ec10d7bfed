//! CUDA's fat binaries, cubins and PTX, against `cuobjdump`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gpuobj_cuda::Cubin;
use gpuobj_object::{CodeObject, Container};
use serde_json::Value;
use testkit::{RunExt, inputs, tempdir};

use super::support::*;

fn nvjpeg(release: u32) -> PathBuf {
    inputs::path(&format!("nvidia/libnvjpeg.so.{release}"))
}

fn cuobjdump(library: &Path) -> Command {
    let mut command = Command::new(inputs::path("nvidia/cuobjdump"));
    command.arg(library);
    command
}

/// A fat binary of plain entries, each a kind, an SM number, flags and bytes.
fn fatbin(entries: &[(u16, u32, u64, &[u8])]) -> Vec<u8> {
    let mut body = Vec::new();
    for &(kind, number, flags, data) in entries {
        let size = data.len().next_multiple_of(8);
        let mut entry = vec![0; 64 + size];
        entry[..2].copy_from_slice(&kind.to_le_bytes());
        entry[4] = 64;
        entry[8..16].copy_from_slice(&(size as u64).to_le_bytes());
        entry[28..32].copy_from_slice(&number.to_le_bytes());
        entry[40..48].copy_from_slice(&flags.to_le_bytes());
        entry[64..][..data.len()].copy_from_slice(data);
        body.extend(entry);
    }
    [&b"\x50\xed\x55\xba\x01\0\x10\0"[..], &(body.len() as u64).to_le_bytes(), &body].concat()
}

/// The header of a cubin with no sections.
fn cubin() -> Vec<u8> {
    let mut header = vec![0; 64];
    header[..9].copy_from_slice(b"\x7fELF\x02\x01\x01\x33\x07");
    header[18] = 190;
    header
}

fn ptx() -> Vec<u8> {
    fs::read(inputs::workspace().join("samples/scale.ptx")).unwrap()
}

#[test]
#[ignore = "needs nvJPEG and cuobjdump"]
fn entries_equal_cuobjdumps() {
    for (release, cubins) in [(12, 165), (13, 100)] {
        let dir = tempdir().unwrap();
        let library = nvjpeg(release);
        let listing = cuobjdump(&library).args(["-lelf", "-lptx"]).text();
        cuobjdump(&library).args(["-xelf", "all", "-xptx", "all"]).current_dir(&dir).text();
        let theirs: Vec<_> = listing.lines().filter_map(|line| line.rsplit(' ').next()).collect();
        let listed = rows(&mut gpuobj("list", &library));
        let ours = extract(&library, &dir.path().join("ours"), &[]);
        assert_eq!((listed.len(), ours.len()), (theirs.len(), theirs.len()));
        assert_eq!(listed.iter().filter(|row| row["format"] == "cubin").count(), cubins);
        for ((row, path), name) in listed.iter().zip(ours).zip(theirs) {
            // cuobjdump calls PTX `sm_` too, and doesn't show the `f` of a family.
            let number =
                row["target"].as_str().unwrap().split('_').nth(1).unwrap().trim_end_matches('f');
            let format = row["format"].as_str().unwrap();
            assert!(name.ends_with(&format!(".sm_{number}.{format}")), "{name}: {row}");
            assert!(fs::read(path).unwrap() == fs::read(dir.path().join(name)).unwrap(), "{name}");
        }
    }
}

#[test]
#[ignore = "needs nvJPEG and cuobjdump"]
fn resources_equal_cuobjdumps() {
    for (release, count) in [(12, 3720), (13, 2490)] {
        let usage = cuobjdump(&nvjpeg(release)).arg("-res-usage").text();
        let mut theirs = Vec::new();
        for cubin in usage.split("arch = ").skip(1) {
            let target = cubin.lines().next().unwrap().trim_end_matches('f');
            for function in cubin.split(" Function ").skip(1) {
                let shown = ["REG:", "STACK:", "SHARED:", "LOCAL:", "CONSTANT[0]:"];
                let mut words = function.split_whitespace();
                let name = words.next().unwrap();
                let figures = words.filter(|word| shown.iter().any(|key| word.starts_with(key)));
                let mut figures: Vec<_> = figures.collect();
                figures.sort_unstable();
                theirs.push(format!("{target} {name} {}", figures.join(" ")));
            }
        }
        let describe = |row: &Value| {
            let [target, name] = ["target", "name"].map(|key| row[key].as_str().unwrap());
            let [constants, local, registers, shared, stack] =
                ["constant_bytes", "local_bytes", "registers", "shared_bytes", "stack_bytes"]
                    .map(|key| &row[key]);
            let target = target.trim_end_matches('f');
            format!(
                "{target} {name}: CONSTANT[0]:{constants} LOCAL:{local} REG:{registers} SHARED:{shared} STACK:{stack}"
            )
        };
        let mut ours: Vec<_> =
            rows(&mut gpuobj("kernels", nvjpeg(release))).iter().map(describe).collect();
        ours.sort();
        theirs.sort();
        assert_eq!((ours.len(), theirs.len()), (count, count));
        ours.iter().zip(&theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
    }
}

#[test]
#[ignore = "needs nvJPEG"]
fn a_library_with_keplers_code_opens_in_every_command_that_takes_cuda() {
    let kernels = rows(&mut gpuobj("kernels", nvjpeg(11)));
    assert!(kernels.iter().any(|row| row["target"] == "sm_35"));
    assert!(
        kernels.iter().all(|row| row["registers"].as_u64() > Some(0) && row["code_bytes"].is_u64())
    );
    let name = kernels[0]["name"].as_str().unwrap();
    assert!(
        column(&rows(gpuobj("symbols", nvjpeg(11)).args(["-t", "sm_35"])), "name").contains(&name)
    );

    let sizes = rows(&mut gpuobj("size", nvjpeg(13)));
    let total = |view| {
        sizes
            .iter()
            .filter(|row| row["by"] == view)
            .map(|row| row["bytes"].as_u64().unwrap())
            .sum::<u64>()
    };
    let listed = rows(&mut gpuobj("list", nvjpeg(13)));
    let expanded = listed.iter().map(|row| row["size"].as_u64().unwrap()).sum();
    assert_eq!((total("target"), total("section")), (expanded, expanded));
    assert_eq!(total("file"), fs::metadata(nvjpeg(13)).unwrap().len());

    let diff = |new| gpuobj("diff", nvjpeg(12)).arg(nvjpeg(new)).args(["-t", "sm_80"]).text();
    assert!(!diff(12).contains("→") && diff(13).contains("→"));

    failure(gpuobj("prune", nvjpeg(11)).args(["--keep", "gfx90a", "-o", "-"]).run(), &["CUDA"]);
}

#[test]
#[ignore = "needs nvJPEG"]
fn random_damage_to_a_cubin_is_no_panic() {
    let entries = Container::map(nvjpeg(13)).unwrap().entries().map(Result::unwrap);
    let has_kernels =
        |data: &_| Cubin::parse(Clone::clone(data)).and_then(|c| Ok(!c.kernels()?.is_empty()));
    let cubins =
        entries.map(|entry| entry.data().clone()).filter(|data| has_kernels(data) == Ok(true));
    let good = cubins.min_by_key(|data| data.len()).unwrap();
    let mut random = fastrand::Rng::with_seed(5);
    let is_refused = |_: &u32| {
        let mut data = good.to_vec();
        (0..8).for_each(|_| data[random.usize(..good.len())] = random.u8(..));
        has_kernels(&data.into()).is_err()
    };
    assert!((0..3000).filter(is_refused).count() > 100);
}

#[test]
fn a_gpu_runs_the_cubins_of_its_major_version_and_older_ptx() {
    const PTX: u16 = 1;
    const CUBIN: u16 = 2;
    const A: u64 = 0x10_0000;
    const F: u64 = 0x20_0000;
    for (kind, number, flags, target, runs, fails) in [
        (CUBIN, 80, 0, "sm_80", "sm_80,8.6,SM89", ["sm_75", "sm_90"]),
        (CUBIN, 90, A, "sm_90a", "sm_90,sm_90a", ["sm_89", "sm_100"]),
        (CUBIN, 100, A, "sm_100a", "sm_100", ["sm_103", "sm_120"]),
        (CUBIN, 100, F, "sm_100f", "sm_100,sm_103", ["sm_90", "sm_120"]),
        (PTX, 86, 0, "compute_86", "sm_86,sm_90,sm_121", ["sm_80", "sm_75"]),
        (PTX, 100, F, "compute_100f", "sm_103", ["sm_90", "sm_120"]),
    ] {
        let file = fatbin(&[(kind, number, flags, &if kind == PTX { ptx() } else { cubin() })]);
        let yes = gpuobj("check", "-").args(["--gpu", runs]).text_with(&file);
        assert_eq!(yes.contains("must be able to compile PTX 7.0"), kind == PTX, "{yes}");
        for gpu in fails {
            let no = gpuobj("check", "-").args(["--gpu", gpu]).run_with(&file);
            assert_eq!(no.status.code(), Some(1), "{target} on {gpu}");
            assert!(
                String::from_utf8(no.stdout)
                    .unwrap()
                    .ends_with(&format!("nearest target is {target}\n"))
            );
        }
    }
}

#[test]
fn metadata_leaves_out_cubins_with_one_message() {
    let cubins = fatbin(&[(2, 80, 0, &cubin()), (2, 90, 0, &cubin())]);
    failure(gpuobj("metadata", "-").run_with(&cubins), &["no tree of metadata"]);
    let wheel = zip(&[("cuda.so", &cubins), ("k.co", &saxpy_object("gfx90a"))]);
    let output = gpuobj("metadata", "-").run_with(wheel);
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && message.lines().count() == 1, "{message}");
    assert!(message.contains("left out 2 code objects"), "{message}");
}

#[test]
fn a_damaged_fat_binary_does_not_hide_the_others() {
    let one = fatbin(&[(2, 80, 0, &cubin()), (1, 80, 0, &ptx())]);
    let list = |data: &[u8]| gpuobj("list", "-").arg("--json").run_with(data);
    let formats = |json: String| {
        column(&serde_json::from_str::<Vec<Value>>(&json).unwrap(), "format").join(" ")
    };
    let mut three = one.repeat(3);
    three[one.len()] = 1;
    assert_eq!(formats(failure(list(&three), &["bundle 1", "magic"])), "cubin ptx cubin ptx");
    assert_eq!(formats(failure(list(&one[..one.len() - 9]), &["truncated"])), "cubin");

    let mut bomb = fatbin(&[(2, 80, 0x2000, &[0xff; 64])]);
    bomb[16 + 16] = 64;
    bomb[16 + 56..][..8].copy_from_slice(&(8_u64 << 30).to_le_bytes());
    failure(capped("list", &bomb), &["entry sm_80", "stated 8589934592 bytes"]);
}
