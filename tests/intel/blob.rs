//! Real vISA blobs, against Intel's decoder and the compiler's own listing.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use gpuobj_intel::visa::{DebugInfo, Interval, Location, PcIndex, RegisterFile, SavePoint};
use serde_json::Value;
use testkit::RunExt;

use crate::{CALL, MULTI, SPILL, STACK_CALLS, SUBROUTINES, failure, gpuobj, json, zebin};

fn decodedbg(blob: &Path, device: &str) -> String {
    let mut decoder = Command::new("GenX_IR");
    let text =
        decoder.arg("-decodedbg").arg(blob).args(["-platform", &device.to_uppercase()]).text();
    words(text.split_once("Number of compiled objects").unwrap().1)
}

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn intervals<Bound: std::fmt::Display>(intervals: &[Interval<Bound>]) -> String {
    let interval = |Interval { start, end, location, .. }: &Interval<Bound>| match *location {
        Location::Register { file: RegisterFile::Grf, .. } => {
            format!("({start}, {end}) @ {location}:ub ")
        }
        Location::Memory { offset, absolute } => {
            let base = if absolute { "absolute offset" } else { "off be_fp" };
            format!("({start}, {end}) @ Spilled (offset = {offset} bytes) ({base}) ")
        }
        _ => format!("({start}, {end}) @ {location} "),
    };
    format!("Live intervals: {}", intervals.iter().map(interval).collect::<String>())
}

fn save_points(points: &[SavePoint]) -> String {
    let mut text = String::new();
    for point in points {
        text += &format!("Gen ISA offset: {} ", point.code_offset);
        for save in &point.saves {
            let Location::Memory { offset, absolute: false } = save.location else {
                panic!("{save:?}")
            };
            let (register, size) = (save.register().unwrap(), save.size);
            text += &format!("r{register}.0:ub ({size} bytes) -> BE_FP + {offset} bytes ");
        }
    }
    text
}

/// Everything in a blob, in the words of Intel's decoder.
fn in_intels_words(info: &DebugInfo) -> String {
    let mut parts = vec![format!(": {}", info.objects.len())];
    for (number, object) in info.objects.iter().enumerate() {
        parts.push(format!("Current compiled object index: {number} Kernel name: {}", object.name));
        parts.push(match object.start {
            0 => "(kernel)".to_owned(),
            start => format!("(function binary @ gen offset {start} bytes)"),
        });
        for (title, map) in [("byte offset", &object.offset_map), ("index", &object.index_map)] {
            parts.push(format!("CISA {title} -> Gen byte offset mapping"));
            parts.extend(map.iter().map(|entry| format!("{} {}", entry.visa, entry.code_offset)));
        }
        parts.push("Virtual Register -> Physical Register mapping".to_owned());
        parts.extend(
            object.variables.iter().map(|v| format!("{} {}", v.name, intervals(&v.intervals))),
        );
        parts.push(format!("Number of subroutines: {}", object.subroutines.len()));
        for s in &object.subroutines {
            parts.push(format!("Subroutine name: {}", s.name));
            parts.push(format!("Start VISA: {}, end VISA: {}", s.first_index, s.last_index));
            parts.push(format!("Retval: {}", intervals(&s.return_address)));
        }
        let frame = &object.frame;
        parts.push(format!("Frame size: {} bytes", frame.size));
        for (list, present, absent) in [
            (&frame.frame_pointer, "BE_FP:", "BE_FP not found"),
            (&frame.caller_frame_pointer, "Caller BE_FP saved at:", "Caller BE_FP not saved"),
            (&frame.return_address, "Return addr saved at:", "Return addr not stored"),
        ] {
            parts.push(
                list.as_ref().map_or(absent.into(), |all| format!("{present} {}", intervals(all))),
            );
        }
        parts.push(format!("Callee save: {}", save_points(&frame.callee_saves)));
        parts.push(format!("Caller save: {}", save_points(&frame.caller_saves)));
    }
    words(&(parts.join(" ") + " === End of Debug Dump ==="))
}

/// The variables of `--json`'s object, in the words of Intel's decoder.
fn json_variables(object: &Value) -> String {
    let mut parts = Vec::new();
    for variable in object["variables"].as_array().unwrap() {
        parts.push(format!("{} Live intervals:", variable["name"].as_str().unwrap()));
        for interval in variable["intervals"].as_array().unwrap() {
            let at = &interval["location"];
            let register = format!("{}.{}", at["register"], at["subregister"]);
            let spilled = format!("Spilled (offset = {} bytes)", at["offset"]);
            let place = match (at["kind"].as_str().unwrap(), at["absolute"].as_bool()) {
                ("grf", _) => format!("r{register}:ub"),
                ("flag", _) => format!("f{register}"),
                ("address", _) => format!("a{register}"),
                ("memory", Some(true)) => format!("{spilled} (absolute offset)"),
                ("memory", Some(false)) => format!("{spilled} (off be_fp)"),
                other => panic!("{other:?}"),
            };
            parts.push(format!("({}, {}) @ {place}", interval["start"], interval["end"]));
        }
    }
    parts.join(" ")
}

#[test]
#[ignore = "needs ocloc and GenX_IR"]
fn real_blobs_agree_with_intels_decoder() {
    let mut everything = String::new();
    for device in ["skl", "tgllp", "dg2", "pvc"] {
        let builds = [
            zebin(CALL, device, "-g", SUBROUTINES),
            zebin(CALL, device, "-g", STACK_CALLS),
            zebin(CALL, device, "-g -cl-opt-disable", &[]),
            zebin(SPILL, device, "-g", &[]),
            zebin(MULTI, device, "-g", &[]),
        ];
        for blob in builds.iter().flat_map(|build| build.files("dump", "dbg")) {
            let expected = decodedbg(&blob, device);
            let info = DebugInfo::parse(&fs::read(&blob).unwrap()).unwrap();
            assert_eq!(in_intels_words(&info), expected, "{device}");

            let printed = json(gpuobj("visa", &blob));
            assert_eq!(printed["objects"].as_array().unwrap().len(), info.objects.len());
            for object in printed["objects"].as_array().unwrap() {
                let map = object["index_map"].as_array().unwrap().iter();
                let map: String = map.map(|pair| format!("{} {} ", pair[0], pair[1])).collect();
                let variables = json_variables(object);
                let part = format!(
                    "mapping {map}Virtual Register -> Physical Register mapping {variables} Number"
                );
                assert!(expected.contains(&part), "{device}: {part}");
            }
            everything += &expected;
        }
    }
    for kind in [
        "(absolute offset)",
        "(off be_fp)",
        "Subroutine name",
        "Caller save: Gen",
        "Callee save: Gen",
        "@ f",
        "@ a",
    ] {
        assert!(everything.contains(kind), "no sample has {kind:?}");
    }
}

#[test]
#[ignore = "needs ocloc"]
fn every_prefix_of_a_real_blob_is_an_error() {
    for settings in [SUBROUTINES, STACK_CALLS] {
        let bytes = fs::read(&zebin(CALL, "skl", "-g", settings).files("dump", "dbg")[0]).unwrap();
        for length in 0..bytes.len() {
            let error = DebugInfo::parse(&bytes[..length]).unwrap_err();
            assert!(
                error.offset <= length && error.to_string().contains("cut off"),
                "{length}: {error}"
            );
        }
    }
}

#[test]
#[ignore = "needs ocloc"]
fn a_pc_gives_the_visa_instruction_that_the_compilers_listing_names() {
    let build = zebin(CALL, "tgllp", "-g", SUBROUTINES);
    let info = DebugInfo::parse(&fs::read(&build.files("dump", "dbg")[0]).unwrap()).unwrap();
    let index = PcIndex::new(&info);
    let (mut pc, mut function, mut functions) = (0, None, BTreeSet::new());
    let listing = fs::read_to_string(&build.files("dump", "asm")[0]).unwrap();
    for line in listing.lines().filter(|line| !line.starts_with("//")) {
        if let Some(name @ ("mid" | "leaf")) = line.strip_suffix(':') {
            function = Some(name);
        }
        let Some((_, comment)) = line.split_once("//") else { continue };
        let state = index.query(pc).next().unwrap();
        // The listing numbers the fence before the end of the thread after the last instruction.
        if let Some((_, number)) =
            comment.rsplit_once('$').filter(|_| !comment.contains("fence flush"))
        {
            assert_eq!(state.visa_index, Some(number.trim().parse().unwrap()), "{pc:#x}: {line}");
            assert_eq!(state.subroutine.map(|s| s.name.as_str()), function, "{pc:#x}");
            functions.insert(function);
        }
        pc += if line.contains("Compacted") { 8 } else { 16 };
    }
    assert_eq!(functions.len(), 3);
    assert!(index.query(pc - 1).next().is_some() && index.query(pc).next().is_none());
}

#[test]
#[ignore = "needs ocloc and GenX_IR"]
fn a_pc_in_a_call_gives_the_frame_and_the_saved_registers() {
    let build = zebin(CALL, "skl", "-g", STACK_CALLS);
    let blob = &build.files("dump", "dbg")[0];
    let reference = decodedbg(blob, "skl");
    let mid = reference.split_once("Kernel name: mid").unwrap().1;
    let after = |text: &str| mid.split_once(text).unwrap().1.split(' ').collect::<Vec<_>>();
    let number = |text: &str| after(text)[0].parse::<u64>().unwrap();
    let pc = number("gen offset ") + number("Caller save: Gen ISA offset: ");

    for spelling in [format!("{pc:#x}"), format!("{pc:X}"), format!("[0X{pc:08x}],")] {
        let mut command = gpuobj("visa", blob);
        command.args(["--pc", &spelling]);
        let answer = json(command);
        let state = &answer["objects"][0];
        assert_eq!((&answer["pc"], &state["name"]), (&format!("{pc:#x}").into(), &"mid".into()));
        let register = |at: &Value| format!("r{}.{}:ub", at["register"], at["subregister"]);
        assert_eq!(register(&state["frame_pointer"]), after("BE_FP: Live intervals: ")[3]);
        assert_eq!(
            state["return_address"]["offset"].to_string(),
            after("Return addr saved at: ")[8]
        );
        let saved = &state["caller_saves"][0];
        let expected = after("Caller save: Gen ISA offset: ");
        assert_eq!(format!("r{}.0:ub", saved["register"]), expected[1]);
        assert_eq!(saved["location"]["offset"].to_string(), expected[7]);
    }
    let outside = gpuobj("visa", blob).args(["--pc", "0x100000"]).text();
    assert!(outside.contains("in no object"), "{outside}");
}

#[test]
#[ignore = "needs ocloc and GenX_IR"]
fn the_listing_sums_up_spills() {
    let build = zebin(SPILL, "skl", "-g", &[]);
    let blob = &build.files("dump", "dbg")[0];
    let reference = decodedbg(blob, "skl");
    let spilled = reference.split("Live intervals:").filter(|v| v.contains("Spilled")).count();
    let listing = gpuobj("visa", blob).text();
    assert!(spilled > 10 && listing.contains(&format!("Spills: {spilled} of ")), "{listing}");
    assert!(listing.contains("scratch+64"), "{listing}");
}

#[test]
#[ignore = "needs ocloc"]
fn saves_outside_the_frame_draw_a_warning() {
    for (device, warns) in [("skl", false), ("pvc", true)] {
        let build = zebin(CALL, device, "-g", STACK_CALLS);
        let output = gpuobj("visa", &build.files("dump", "dbg")[0]).run();
        let warnings = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success());
        assert_eq!(warnings.contains("outside its frame"), warns, "{device}: {warnings}");
    }
}

#[test]
#[ignore = "needs ocloc"]
fn oclocs_own_dbg_file_is_recognized() {
    let build = crate::Build::new(MULTI, "skl", &["-options", "-g"], &[]);
    let message = failure(gpuobj("visa", &build.files(".", "dbg")[0]));
    assert!(
        message.contains("ocloc's own") && message.contains("IGC_ShaderDumpEnable=1"),
        "{message}"
    );
}

#[test]
fn a_cut_off_blob_is_reported_with_its_file_and_offset() {
    let folder = testkit::tempdir().unwrap();
    let path = folder.path().join("short.dbg");
    fs::write(&path, b"\x10\xd0\xad\xde\x01").unwrap();
    let message = failure(gpuobj("visa", &path));
    assert!(
        ["short.dbg", "offset 4", "cut off"].iter().all(|part| message.contains(part)),
        "{message}"
    );
}
