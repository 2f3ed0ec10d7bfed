//! What `symbolize` takes and prints, and what it does with bad input.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use gpuobj_object::{AmdObject, CodeObject};
use gpuobj_symbolize::Symbolizer;
use testkit::{RunExt, inputs, llvm, tempdir};

use crate::frames::{compile, every_pc, open};
use crate::{assert_has, gpuobj, parts, rows};

fn in_rocrand() -> Command {
    let mut command = gpuobj("symbolize");
    command.arg(format!("file://{}#offset=12926976&size=1642416", inputs::rocrand().display()));
    command
}

#[test]
#[ignore = "needs librocrand"]
fn a_fault_report_gives_the_inline_frames() {
    let answers = rows(
        &in_rocrand().args(["--load-bias", "7f3a40000000", "0x7f3a40078f00", "--json"]).text(),
    );
    let frames = answers[0]["frames"].as_array().unwrap();
    assert_eq!((answers[0]["address"].as_str(), frames.len()), (Some("0x7f3a40078f00"), 4));
    assert!(frames[0]["file"].as_str().unwrap().ends_with("/rocrand_philox4x32_10.h"));
    assert_eq!(frames[0]["line"], 330);

    let text = in_rocrand().arg("0x78f00").text();
    assert_has(&text, "rocrand_philox4x32_10.h:330");
    assert_eq!(text.matches("(inlined)").count(), 3);
}

#[test]
#[ignore = "needs librocrand"]
fn pasted_addresses_give_the_same_answers_as_clean_ones() {
    let clean = in_rocrand().args(["0x78f00", "0x78f04"]).text();
    for pasted in [
        "\u{feff}0x78f00\r\n\r\n0x78f04\r\n",
        "0X78F00 78F04",
        "[0x78f00, 0x78f04]\n",
        "  0000000000078f00:\n\t\"0x0007_8f04\";",
        "pc=0x78f00\nPC: (0x78f04)\n",
    ] {
        assert_eq!(in_rocrand().text_with(pasted), clean, "{pasted:?}");
        assert_eq!(in_rocrand().arg(pasted).text(), clean, "{pasted:?}");
    }
}

#[test]
#[ignore = "needs librocrand"]
fn a_bad_address_does_not_hide_the_others() {
    let frame_counts = |json: &str| -> Vec<usize> {
        rows(json).iter().map(|answer| answer["frames"].as_array().unwrap().len()).collect()
    };
    let (status, json, errors) =
        parts(in_rocrand().arg("--json").run_with("ffffffffffffffff\n0x78f00\n"));
    assert_eq!((status, frame_counts(&json)), (0, vec![0, 4]));
    assert_has(&errors, "0xffffffffffffffff is outside the code");

    let input = b"0x78g00\n0x78f00\n0x10000000000000000 \xff";
    let (status, json, errors) = parts(in_rocrand().arg("--json").run_with(input));
    assert_eq!((status, frame_counts(&json)), (2, vec![4]));
    assert_has(&errors, "line 1: \"0x78g00\" is not a hexadecimal address");
    assert_has(&errors, "line 3: \"0x10000000000000000\"");
}

#[test]
#[ignore = "needs librocrand"]
fn several_code_objects_are_listed_to_choose_from() {
    let (status, _, errors) =
        parts(gpuobj("symbolize").arg(inputs::rocrand()).arg("0x78f00").run());
    assert_eq!(status, 2);
    for part in ["7 code objects", "--target", "gfx1030", "offset=12926976"] {
        assert_has(&errors, part);
    }
}

#[test]
#[ignore = "needs librocrand"]
fn each_line_is_answered_before_the_next_is_read() {
    let mut child = in_rocrand().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"78f00\n\n").unwrap();
    let first = BufReader::new(child.stdout.as_mut().unwrap()).lines().next();
    assert_eq!(first.unwrap().unwrap(), "0x78f00");
    assert!(child.wait().unwrap().success());
}

#[test]
#[ignore = "needs clang 22"]
fn damaged_dwarf_is_reported_and_the_symbol_table_still_answers() {
    let dir = tempdir().unwrap();
    for (flag, name) in [
        ("-g", ".debug_info"),
        ("-g", ".debug_abbrev"),
        ("-g", ".debug_line"),
        ("-gz=zlib", ".debug_info"),
    ] {
        let file = compile(dir.path(), &["-g", flag]);
        let (object, mut bytes) = (open(&file), fs::read(&file).unwrap());
        bytes[object.elf().section(name).unwrap().offset as usize..][..40].fill(0xfe);
        fs::write(&file, bytes).unwrap();
        let (status, json, errors) = parts(
            gpuobj("symbolize").arg(&file).args(["--kernel", "second", "--json", "0", "4"]).run(),
        );
        assert_eq!((status, errors.lines().count()), (2, 1), "{name}: {errors}");
        assert_has(&errors, "k.hsaco: ");
        assert_has(&errors, ".debug_");
        assert_eq!(rows(&json)[1]["frames"][0]["function"], "second");
    }
}

#[test]
#[ignore = "needs clang 22"]
fn random_damage_to_the_dwarf_never_panics() {
    let (dir, mut rng) = (tempdir().unwrap(), fastrand::Rng::with_seed(4));
    for version in ["-gdwarf-4", "-gdwarf-5"] {
        let object = open(&compile(dir.path(), &[version]));
        let pcs: Vec<u64> = every_pc(&object)
            .lines()
            .map(|pc| u64::from_str_radix(&pc[2..], 16).unwrap())
            .collect();
        let sections: Vec<_> =
            object.sections().iter().filter(|s| s.name.starts_with(".debug")).collect();
        let mut refused = 0;
        for _ in 0..3000 {
            let mut bytes = object.elf().data().to_vec();
            let section = sections[rng.usize(..sections.len())];
            for _ in 0..rng.u8(1..5) {
                bytes[(section.offset + rng.u64(..section.size)) as usize] = rng.u8(..);
            }
            let symbolizer = Symbolizer::new(&AmdObject::parse(bytes.into()).unwrap()).unwrap();
            let function = symbolizer.symbol(pcs[0]).unwrap();
            let failures = pcs.iter().filter(|&&pc| symbolizer.frames(pc).is_err()).count();
            refused += usize::from(
                (failures > 0)
                    | symbolizer.line_rows(0..u64::MAX).is_err()
                    | symbolizer.declaration(function).is_err(),
            );
        }
        assert!((100..2900).contains(&refused), "{refused}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn inlining_nested_without_end_does_not_overflow_the_stack() {
    const DEPTH: usize = 200_000;
    // A unit and a function with an address range each, then inlined calls, the last with a range.
    let source = format!(
        "f: s_endpgm
        .section .debug_abbrev
        .byte 1, 0x11, 1, 0x11, 1, 0x12, 0xb, 0, 0,  2, 0x2e, 1, 0x11, 1, 0x12, 0xb, 0, 0
        .byte 3, 0x1d, 1, 0, 0,  4, 0x1d, 0, 0x11, 1, 0x12, 0xb, 0, 0,  0
        .section .debug_info
        .long 2f - 1f
        1: .byte 4, 0, 0, 0, 0, 0, 8
        .byte 1\n.quad f\n.byte 4
        .byte 2\n.quad f\n.byte 4
        .fill {DEPTH}, 1, 3
        .byte 4\n.quad f\n.byte 4
        2:"
    );
    let flags = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-filetype=obj"];
    let object = llvm("llvm-mc").args(flags).run_with(source).stdout;
    let symbolizer = Symbolizer::new(&AmdObject::parse(object.into()).unwrap()).unwrap();
    assert_eq!(symbolizer.frames(0).unwrap().len(), DEPTH + 2);
}
