//! Runs `client.c` on the shared library, and compares what it prints with the answers of
//! amd-dbgapi 0.77 in `recorded/`.

#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use gpuobj_target::Processor;
use serde_json::{Value, json};
use testkit::RunExt;

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");

/// Cargo puts the library beside the test programs.
fn library_folder() -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().into()
}

fn client() -> Command {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
        let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dbgapi-client");
        let mut cc = Command::new("cc");
        cc.args(["-std=c11", "-Wall", "-Wextra", "-Werror"]).arg(format!("{TESTS}/client.c"));
        cc.arg("-L").arg(library_folder()).args(["-lgpuobj_dbgapi", "-o"]).arg(&program).text();
        program
    });
    let mut command = Command::new(&*PROGRAM);
    command.env("LD_LIBRARY_PATH", library_folder());
    command
}

fn recorded(file: &str) -> Value {
    serde_json::from_slice(&std::fs::read(format!("{TESTS}/recorded/{file}")).unwrap()).unwrap()
}

fn targets() -> Vec<(String, Value)> {
    let Value::Object(all) = recorded("architectures.json") else { panic!() };
    assert_eq!(all.len(), 18);
    all.into_iter().collect()
}

fn describe(name: &str) -> Value {
    let machine = name.parse::<Processor>().unwrap().machine();
    serde_json::from_str(&client().args(["describe", &machine.to_string()]).text()).unwrap()
}

#[test]
fn architectures_registers_and_address_spaces_are_as_recorded() {
    for (name, facts) in targets() {
        let ours = describe(&name);
        assert_eq!(ours["name"], name);
        for key in [
            "mach",
            "largest_instruction",
            "alignment",
            "breakpoint",
            "breakpoint_pc_adjust",
            "pc_register",
        ] {
            assert_eq!(ours[key], facts[key], "{name}: {key}");
        }
        for (key, rows) in recorded(facts["registers"].as_str().unwrap()).as_object().unwrap() {
            let (ours, rows) = (ours[key].as_array().unwrap(), rows.as_array().unwrap());
            ours.iter().zip(rows).for_each(|(ours, row)| assert_eq!(ours, row, "{name}: {key}"));
            assert_eq!(ours.len(), rows.len(), "{name}: {key}");
        }
    }
}

#[test]
fn processors_with_no_record_have_the_registers_of_their_family() {
    let families = [
        ("gfx900", &["gfx902", "gfx90c", "gfx9-generic"][..]),
        ("gfx940", &["gfx950", "gfx9-4-generic"]),
        ("gfx1010", &["gfx1013", "gfx1036", "gfx10-1-generic", "gfx10-3-generic"]),
        ("gfx1100", &["gfx1103", "gfx1151", "gfx11-generic"]),
        ("gfx1200", &["gfx12-generic"]),
    ];
    for (family, members) in families {
        let expected = recorded(&format!("registers-{family}.json"));
        for &member in members {
            let ours = describe(member);
            assert_eq!(ours["name"], member);
            assert!(ours["registers"] == expected["registers"], "{member}");
        }
    }
}

/// A recorded row, `[bytes, status, kind, size, information, text]`, with the original's faults
/// mended, and without LLVM's comments on faulty operands.
fn mended(mut row: Value) -> Value {
    let Some(text) = row[5].as_str().map(str::to_owned) else { return row };
    let (text, warning) = text.split_once(" ; Warning").unwrap_or((&text, ""));
    row[5] = text.replace("/*Invalid immediate*/", "").into();
    let is_pair_kind = (4..=7).contains(&row[2].as_u64().unwrap());
    if row[4] == "undefined" || (is_pair_kind && !warning.is_empty()) {
        (row[2], row[4]) = (json!(0), Value::Null);
    }
    let special =
        text.split([' ', ',']).skip(1).find(|word| !word.is_empty() && !word.starts_with("s["));
    if let (Some(information), Some(special)) = (row[4].as_array_mut(), special) {
        let halves = match special {
            "ttmp[0:1]" => ["ttmp0", "ttmp1"].map(String::from),
            "ttmp[14:15]" => ["ttmp14", "ttmp15"].map(String::from),
            "null" => ["null", "null"].map(String::from),
            _ => ["lo", "hi"].map(|half| format!("{special}_{half}")),
        };
        let rejected = information.iter_mut().filter(|handle| handle.is_null());
        rejected.zip(halves).for_each(|(handle, name)| *handle = name.into());
    }
    row
}

/// The records have LLVM 19's instructions. These are all the rows where LLVM 22 differs.
fn in_llvm_22(processor: &str, row: Value) -> Value {
    let bytes = row[0].as_str().unwrap();
    match (&processor[..5], bytes) {
        ("gfx11", "0000b2bf") => json!([bytes, 0, 1, 4, null, "s_endpgm_ordered_ps_done"]),
        ("gfx12", "065384be") => json!([bytes, 0, 1, 4, null, "s_alloc_vgpr s6"]),
        ("gfx12", "000093bf" | "030093bf" | "feff93bf" | "065784be") => {
            json!([bytes, -13, null, null, null, null])
        }
        _ => row,
    }
}

#[test]
fn instructions_are_classified_and_printed_as_recorded() {
    let mut different = Vec::new();
    for (name, facts) in targets() {
        let Value::Array(rows) = recorded(facts["classify"].as_str().unwrap()) else { panic!() };
        let mut command = client();
        command.args(["classify", &facts["mach"].to_string()]);
        let output = command.args(rows.iter().map(|row| row[0].as_str().unwrap())).text();
        assert_eq!(output.lines().count(), rows.len());
        for (line, row) in output.lines().zip(rows) {
            let (ours, expected) =
                (serde_json::from_str::<Value>(line).unwrap(), mended(in_llvm_22(&name, row)));
            if ours != expected {
                different.push(format!("{name}: {ours} is not {expected}"));
            }
        }
    }
    assert!(different.is_empty(), "{}", different.join("\n"));
}

#[test]
fn wrong_calls_get_their_statuses() {
    client().arg("misuse").text();
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_library_has_its_own_soname_and_exports_what_the_header_declares() {
    let library = library_folder().join("libgpuobj_dbgapi.so");
    let dynamic = testkit::llvm("llvm-readelf").arg("-d").arg(&library).text();
    assert!(dynamic.contains("soname: [libgpuobj_dbgapi.so]"), "{dynamic}");
    let exports = testkit::llvm("llvm-nm").args(["-Dj", "--defined-only"]).arg(&library).text();
    assert_eq!(exports.lines().count(), 23, "{exports}");
    for name in exports.lines() {
        assert!(include_str!("../include/gpuobj_dbgapi.h").contains(&format!("{name}(")), "{name}");
    }
}
