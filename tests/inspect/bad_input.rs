//! Damage, and input past the limits.

use std::fs;

use gpuobj_object::{AmdObject, CodeObject, Compression, Container, compress_bundle, write_bundle};
use serde_json::Value;
use testkit::{RunExt, tempdir};

use super::support::*;

fn targets(json: &str) -> String {
    column(&serde_json::from_str::<Vec<Value>>(json).unwrap(), "target").join(" ")
}

#[test]
fn code_under_another_processors_id_is_never_a_yes() {
    let bundle = write_bundle(&[(format!("{AMD}gfx942"), saxpy_object("gfx90a"))], 1);
    let output = gpuobj("check", "-").arg("--gpu=gfx942").run_with(bundle);
    let said = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(said.contains("no for gfx942") && said.contains("its header says gfx90a"), "{said}");
}

#[test]
fn checking_a_truncated_code_object_reports_the_damage() {
    let output = gpuobj("check", "-").arg("--gpu=gfx90a").run_with(&saxpy_object("gfx90a")[..3000]);
    assert!(failure(output, &["truncated"]).contains("damaged"));
}

#[test]
fn an_unrelated_or_missing_file_is_named() {
    let dir = tempdir().unwrap();
    let text = dir.path().join("notes.txt");
    fs::write(&text, "no kernels here").unwrap();
    for command in ["list", "kernels", "symbols", "metadata"] {
        failure(gpuobj(command, &text).run(), &["notes.txt", "no GPU code"]);
        failure(gpuobj(command, "absent.so").run(), &["absent.so"]);
        failure(gpuobj(command, env!("CARGO_BIN_EXE_gpuobj")).run(), &["no GPU code"]);
    }
    let json = failure(gpuobj("list", &text).arg(saxpy()).arg("--json").run(), &["notes.txt"]);
    assert_eq!(targets(&json), "gfx1100 gfx90a gfx942");
}

#[test]
fn a_wrong_hash_is_an_error() {
    let output = gpuobj("list", sample("wrong-hash.ccob")).run();
    failure(output, &["wrong-hash.ccob", "bundle 0", "offset 0x", "hash"]);
}

#[test]
fn a_cut_off_entry_does_not_hide_the_others() {
    let bundle = fs::read(saxpy()).unwrap();
    let output = gpuobj("list", "-").arg("--json").run_with(&bundle[..bundle.len() - 100]);
    let json = failure(output, &["amdhsa--gfx942", "offset 0x8000", "truncated"]);
    assert_eq!(targets(&json), "gfx1100 gfx90a");
}

#[test]
fn damaged_metadata_is_placed_in_the_file() {
    let mut bundle = fs::read(saxpy()).unwrap();
    let at = bundle.windows(12).position(|bytes| bytes == b"\xab.value_kind").unwrap();
    bundle[at] = 0xc1;
    let output = gpuobj("kernels", "-").arg("--json").run_with(bundle);
    let json = failure(output, &["amdhsa--gfx1100", "metadata", &format!("offset {:#x}", at + 1)]);
    assert_eq!(targets(&json), format!("{}{}", "gfx90a ".repeat(4), "gfx942 ".repeat(4).trim()));
}

#[test]
fn a_damaged_bundle_does_not_hide_the_next() {
    let mut bundle = fs::read(saxpy()).unwrap();
    bundle.resize(bundle.len().next_multiple_of(4096), 0);
    for damaged in [0, 31] {
        let mut section = bundle.repeat(3);
        section[bundle.len() + damaged] = 0x7f;
        let output = gpuobj("list", "-").args(["--json", "-t", "gfx942"]).run_with(section);
        assert_eq!(targets(&failure(output, &["bundle 1", "offset 0xc0"])), "gfx942 gfx942");
    }
}

#[test]
fn an_unknown_processor_still_lists() {
    let mut object = saxpy_object("gfx942");
    object[48] = 0xfe;
    assert_eq!(targets(&gpuobj("list", "-").arg("--json").text_with(&object)), "unknown-0xfe");
    replace_all(&mut object, b"gfx942", b"gfx9z9");
    let json = gpuobj("kernels", "-").args(["--json", "-t", "GFX9Z9"]).text_with(&object);
    let rows: Vec<Value> = serde_json::from_str(&json).unwrap();
    assert_eq!(column(&rows, "target"), ["gfx9z9"; 4]);
    assert!(rows[0]["vgprs"].is_u64() && rows[0]["occupancy"].is_null());
}

/// The sample's code object, with the start of its metadata note replaced.
fn with_note(owner: &[u8; 8], kind: u8, content: &[u8]) -> Vec<u8> {
    let mut object = saxpy_object("gfx90a");
    let name = object.windows(8).position(|bytes| bytes == b"AMDGPU\0\0").unwrap();
    let size = u32::from_le_bytes(object[name - 8..name - 4].try_into().unwrap()) as usize;
    object[name - 4] = kind;
    object[name..name + 8].copy_from_slice(owner);
    object[name + 8..][..size].fill(0);
    object[name + 8..][..content.len()].copy_from_slice(content);
    object
}

#[test]
fn containers_past_a_limit_are_refused_at_once() {
    let plain = fs::read(saxpy()).unwrap();
    let compress = |bundle: &[u8]| compress_bundle(bundle, Compression::default()).unwrap();
    let claiming = |size: u64| {
        let mut bundle = compress(&plain);
        bundle[16..24].copy_from_slice(&size.to_le_bytes());
        bundle
    };
    failure(capped("list", &claiming(1 << 40)), &["limit of 16 GiB"]);
    failure(capped("list", &claiming(15 << 30)), &["stated 16106127360 bytes"]);

    let nest = |depth| {
        (1..depth).fold(plain.clone(), |inner, _| write_bundle(&[("hip-a-b-c--d", inner)], 1))
    };
    assert!(capped("kernels", &nest(8)).status.success());
    failure(capped("kernels", &nest(9)), &["limit of 8"]);

    let multiply = |inner: Vec<u8>, _| compress(&write_bundle(&[("hip-a-b-c--d", &inner); 100], 1));
    failure(capped("list", &(0..6).fold(compress(&plain), multiply)), &["limit of 64 times"]);

    let mut counted = plain.clone();
    counted[24..32].fill(0xff);
    failure(capped("list", &counted), &["count of 18446744073709551615"]);

    let many = write_bundle(&vec![("x", b""); 70_000], 1);
    failure(capped("list", &compress(&many)), &["limit of 65536 entries"]);
    let empty = write_bundle(&[("", b""); 0], 1);
    failure(capped("list", &empty.repeat(300_000)), &["limit of 262144 bundles"]);
    let full = write_bundle(&[("a-b", b"c"); 12], 1);
    failure(capped("list", &full.repeat(262_145)), &["limit of 262144 bundles"]);
    assert_eq!(
        gpuobj_object::Container::new(empty.repeat(262_144).into()).bundles().len(),
        262_144
    );

    let mut entries = vec![("hip-a-b-c--d", &[][..]); 50_000];
    entries[0].1 = &plain;
    let mut overlapping = write_bundle(&entries, 1);
    (1..entries.len()).for_each(|row| overlapping.copy_within(32..48, 32 + 36 * row));
    failure(capped("kernels", &overlapping), &["overlaps", "49999"]);
}

#[test]
fn metadata_past_a_limit_is_refused_at_once() {
    let msgpack = |content: &[u8]| with_note(b"AMDGPU\0\0", 32, content);
    let yaml = |content: String| with_note(b"AMD\0\0\0\0\0", 10, content.as_bytes());
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    for (object, words) in [
        (msgpack(&[&b"\x81\xa1k"[..], &[0x91; 1000]].concat()), "limit of 128"),
        (msgpack(b"\x81\xa1k\xdd\xff\xff\xff\xff"), "truncated"),
        (msgpack(b"\x81\xaeamdhsa.kernels\xdd\xff\xff\xff\xff"), "MessagePack"),
        (yaml("[".repeat(1000)), "limit of 128"),
        (yaml("- ".repeat(500)), "limit of 128"),
        (yaml(format!("a0: &a0 lol\n{}", (1..15).map(level).collect::<String>())), "aliases"),
    ] {
        for command in ["metadata", "kernels"] {
            failure(capped(command, &object), &["metadata note", words]);
        }
    }
}

/// Asks everything of the library, and returns whether it met an error.
fn has_errors(data: Vec<u8>) -> bool {
    let query = |object: AmdObject| {
        let descriptors = object.kernels().and_then(|kernels| {
            kernels.iter().try_for_each(|kernel| {
                object.bytes_at(kernel.code.clone())?;
                let occupancy = object.target_id().zip(kernel.resources.usage());
                std::hint::black_box(occupancy.map(|(t, usage)| t.processor().occupancy(&usage)));
                object.descriptor(kernel).map(|d| d.map(|d| d.fields().count())).map(drop)
            })
        });
        [
            descriptors.is_err(),
            object.functions().is_err(),
            object.metadata().map(|tree| tree.to_string()).is_err(),
            object.debug_section(".debug_info").is_err(),
            object.elf().segments().is_err(),
        ]
        .contains(&true)
    };
    let entries = Container::new(data.into()).entries();
    let results =
        entries.map(|entry| entry.and_then(|entry| AmdObject::parse(entry.data().clone())));
    results.filter(|result| result.clone().map_or(true, query)).count() > 0
}

fn damage_at_random(original: &[u8], rounds: usize) {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..rounds {
        let mut data = original.to_vec();
        for _ in 0..random.usize(1..8) {
            let at = random.usize(..data.len());
            let end = data.len().min(at + random.usize(1..9));
            data[at..end].fill([0, 0xff, random.u8(..)][random.usize(..3)]);
        }
        has_errors(data);
    }
}

#[test]
fn every_prefix_is_an_error_and_random_damage_is_no_panic() {
    let files =
        ["v1.ccob", "v2-zlib.ccob", "magic-inside.o"].map(|name| fs::read(sample(name)).unwrap());
    for data in files.into_iter().chain([saxpy_object("gfx90a")]) {
        assert!(!has_errors(data.clone()));
        for size in 0..data.len() {
            assert!(has_errors(data[..size].to_vec()), "{size} of {} bytes", data.len());
        }
        damage_at_random(&data, 2000);
    }
}

#[test]
#[ignore = "needs the container samples"]
fn random_damage_to_any_container_is_no_panic() {
    for file in fs::read_dir(testkit::inputs::path("containers")).unwrap() {
        damage_at_random(&fs::read(file.unwrap().path()).unwrap(), 300);
    }
}

#[test]
fn code_without_section_headers_is_not_passed_over_in_silence() {
    let mut object = saxpy_object("gfx90a");
    // `e_shoff`, and then `e_shnum` and `e_shstrndx`.
    object[40..48].fill(0);
    object[60..64].fill(0);
    assert!(capped("kernels", &object).status.success());
    failure(capped("disasm", &object), &["no section headers"]);
}
