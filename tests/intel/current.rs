//! What newer compilers write than the one that can be installed: IGC 2.40.14 and 1.0.17791.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use gpuobj_intel::Zebin;
use gpuobj_object::{CodeObject, intel};
use serde_json::{Value, json as value};
use testkit::{RunExt, TempDir, tempdir};

use crate::{failure, gpuobj, json, zebin};

fn sample(name: &str) -> PathBuf {
    testkit::inputs::workspace().join("tests/samples/intel").join(name)
}

fn optimized(dir: &TempDir) -> PathBuf {
    let packed = fs::File::open(sample("igc2-optimized-g-bmg.zebin.zst")).unwrap();
    let path = dir.path().join("optimized.zebin");
    fs::write(&path, zstd::decode_all(packed).unwrap()).unwrap();
    path
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn a_stack_called_function_is_part_of_its_kernels_code() {
    let file = sample("igc2-stack-calls-bmg.zebin");
    let answers = json(gpuobj("symbolize", &file).args(["--kernel", "caller", "900", "d80"]));
    assert_eq!(answers[0]["frames"][0]["function"], "leaf");
    assert_eq!(answers[1]["frames"][0]["function"], "mid");
    // readelf has `mid`, the last function, at 0xd70 with 1,264 bytes.
    assert_eq!(json(gpuobj("kernels", &file))[0]["code_bytes"], 0xd70 + 1264);
}

/// No `iga64` that knows bmg can be installed, so a script stands in that calls every 16 bytes a `nop`.
#[test]
fn a_stack_called_function_is_listed_after_its_kernel() {
    const IGA: &str = r#"#!/bin/sh
        for code; do :; done
        for offset in $(seq 0 16 $(($(wc -c <"$code") - 1))); do printf '/* [%04X] */ nop\n' "$offset"; done"#;
    let dir = tempdir().unwrap();
    // Another process writes it, since one that this process has open for writing can't be run.
    let mut install = Command::new("install");
    install.args(["-m755", "/dev/stdin"]).arg(dir.path().join("iga64")).text_with(IGA);
    let path = format!("{}:/usr/bin:/bin", dir.path().display());
    let listing = gpuobj("disasm", &sample("igc2-stack-calls-bmg.zebin")).env("PATH", path).text();
    // The sizes and addresses are readelf's.
    assert!(listing.contains("leaf:\n; function, 1376 bytes\n  000810"), "{listing}");
    assert!(listing.contains("mid:\n; function, 1264 bytes\n  000d70"), "{listing}");
}

#[test]
fn a_unit_whose_relocations_name_no_kernel_is_placed_by_its_function() {
    let file = sample("igc2-two-kernels-unnamed-symbol.zebin");
    for (kernel, line, variables) in [("first", 2, ["p", "i"]), ("second", 6, ["q", "j"])] {
        let answers = json(gpuobj("symbolize", &file).args(["-k", kernel, "--variables", "0x300"]));
        assert_eq!(column(&answers[0]["frames"], "function"), value!([kernel]));
        assert_eq!(answers[0]["frames"][0]["line"], line);
        assert_eq!(column(&answers[0]["variables"], "name"), value!(variables));
    }
}

#[test]
fn a_product_is_named_by_its_number_and_an_unknown_one_decoded_by_its_core() {
    let original = fs::read(sample("igc2-cri.zebin")).unwrap();
    let note = [&b"IntelGT\0"[..], &1380_u32.to_le_bytes()].concat();
    let number = original.windows(note.len()).position(|bytes| bytes == note).unwrap() + 8;
    let products = [
        (1380, "cri", "3pxpc"),
        (1340, "nvl", "3"),
        (1360, "nvl", "3pxpc"),
        (1400, "intelgt-1400", "3pxpc"),
    ];
    for (product, name, platform) in products {
        let mut bytes = original.clone();
        bytes[number..][..4].copy_from_slice(&u32::to_le_bytes(product));
        let zebin = Zebin::parse(bytes.into()).unwrap();
        assert_eq!(zebin.target_name(), name);
        assert_eq!(intel::iga_name(zebin.elf()).unwrap(), Some(platform));
    }
}

#[test]
#[ignore = "needs Debian's iga64"]
fn an_iga64_that_is_too_old_is_called_so() {
    let message = failure(gpuobj("disasm", &sample("igc2-cri.zebin")));
    assert!(message.contains("too old for cri"), "{message}");
}

#[test]
fn private_arrays_in_global_memory_count_as_scratch() {
    let dir = tempdir().unwrap();
    let kernels = json(gpuobj("kernels", &optimized(&dir)).args(["--kernel", "priv"]));
    // `int t[4096]` for each of 32 lanes.
    assert_eq!(kernels[0]["scratch_bytes"], 4096 * 4 * 32);
}

#[test]
fn a_spilled_array_of_vectors_has_a_formula_for_each_vector() {
    let dir = tempdir().unwrap();
    let addresses = (0..76_000).step_by(4096).map(|address| format!("{address:#x}"));
    let mut command = gpuobj("symbolize", &optimized(&dir));
    let answers = json(command.args(["--kernel", "spill", "--variables"]).args(addresses));
    let variables = answers.as_array().unwrap().iter().flat_map(|answer| {
        answer["variables"].as_array().unwrap().iter().filter(|variable| variable["name"] == "a")
    });
    let locations: Vec<_> =
        variables.filter_map(|variable| variable["location"].as_str()).collect();
    assert!(locations.iter().all(|location| !location.contains("DW_OP")), "{locations:?}");
    // The expression begins `breg6 256, push_simd_lane, lit3, shl, plus, deref, breg6 2304`.
    let first_vector = "16 from [scratch_base + 256 + 8*lane] by 2048, ";
    assert!(locations.iter().any(|location| location.starts_with(first_vector)), "{locations:?}");
}

#[test]
#[ignore = "needs ocloc and iga64"]
fn the_holder_of_shared_functions_is_no_kernel_and_its_code_is_listed() {
    const INDIRECT_CALLS: crate::Settings = &[("IGC_FunctionControl", "4")];
    let build = zebin(crate::CALL, "tgllp", "-w", INDIRECT_CALLS);
    let file = build.files(".", "bin").remove(0);
    assert!(gpuobj("metadata", &file).text().contains("Intel_Symbol_Table_Void_Program"));
    assert_eq!(column(&json(gpuobj("kernels", &file)), "name"), value!(["caller"]));
    let listing = gpuobj("disasm", &file).text();
    assert!(listing.contains("leaf") && listing.contains("mid"), "{listing}");
}

#[test]
fn real_blobs_of_the_later_layouts_are_told_apart_and_map_their_code_in_order() {
    for layout in [2, 3] {
        let blob = json(gpuobj("visa", &sample(&format!("layout{layout}.dbg"))));
        assert_eq!(blob["layout"], layout);
        let objects = blob["objects"].as_array().unwrap();
        assert_eq!(objects[0]["name"], "caller");
        for object in objects {
            let offsets = object["index_map"].as_array().unwrap().iter().map(|pair| &pair[1]);
            let offsets: Vec<_> = offsets.map(|offset| offset.as_u64().unwrap()).collect();
            // An instruction has 16 bytes, or 8 if it is compacted.
            assert!(offsets.len() > 10 && offsets.iter().all(|offset| offset % 8 == 0));
            assert!(offsets.is_sorted(), "{offsets:?}");
        }
    }
}
