//! Frames and variables against `llvm-symbolizer`.

use std::fs;
use std::path::{Path, PathBuf};

use gpuobj_object::{AmdObject, CodeObject, Container};
use gpuobj_symbolize::Symbolizer;
use serde_json::{Value, json};
use testkit::{RunExt, compile_opencl, compile_with, inputs, llvm, tempdir};

use crate::{assert_has, gpuobj, parts, rows};

pub const SOURCE: &str = "\
global int counters[16];
static float twice(float x) { return x + x * x; }
static float outer(float x) {
    return twice(x) / 3;
}
__attribute__((noinline)) float apart(float x) { return outer(x) - counters[3]; }
kernel void first(global float *p) { p[0] = outer(p[1]) + apart(p[2]); }
kernel void second(global float *p) { counters[1] = twice(p[3]); }
";

pub fn compile(dir: &Path, flags: &[&str]) -> PathBuf {
    compile_opencl(dir, "k", SOURCE, &[&["-mcpu=gfx1030", "-cl-std=CL2.0"], flags].concat())
}

pub fn open(path: &Path) -> AmdObject {
    AmdObject::parse(fs::read(path).unwrap().into()).unwrap()
}

fn as_lines(addresses: impl IntoIterator<Item = u64>) -> String {
    addresses.into_iter().map(|address| format!("{address:#x}\n")).collect()
}

pub fn every_pc(object: &AmdObject) -> String {
    as_lines(object.functions().unwrap().into_iter().flat_map(|function| function.code.step_by(4)))
}

fn our_frames(file: &Path, addresses: &str, flags: &[&str]) -> Vec<Value> {
    let answers = gpuobj("symbolize")
        .arg(file)
        .args(["--json", "--no-demangle"])
        .args(flags)
        .text_with(addresses);
    rows(&answers).into_iter().map(|mut answer| answer["frames"].take()).collect()
}

/// In the shape of ours.
fn llvm_frames(file: &Path, addresses: &str) -> Vec<Value> {
    let answers = llvm("llvm-symbolizer")
        .arg("--obj")
        .arg(file)
        .args(["--output-style=JSON", "--no-demangle"])
        .text_with(addresses);
    let frame = |frame: &Value| {
        let function = Some(&frame["FunctionName"]).filter(|&name| name != "");
        let place = |key| Some(&frame[key]).filter(|_| frame["FileName"] != "");
        let [file, line, column] = ["FileName", "Line", "Column"].map(place);
        (function.or(file).is_some())
            .then(|| json!({"function": function, "file": file, "line": line, "column": column}))
    };
    let frames =
        |answer: Value| answer["Symbol"].as_array().unwrap().iter().filter_map(frame).collect();
    answers.lines().map(|line| frames(serde_json::from_str(line).unwrap())).collect()
}

/// Returns the most frames that an address has.
#[track_caller]
fn assert_equal_to_llvm(file: &Path) -> usize {
    let object = open(file);
    let addresses = every_pc(&object);
    let mut theirs = llvm_frames(file, &addresses);
    if object.elf().is_relocatable() {
        // LLVM leaves every section at 0 there, and so names code after the data beside it.
        let functions = object.functions().unwrap();
        let names = functions.iter().flat_map(|f| f.code.clone().step_by(4).map(|_| &f.name));
        for (frames, name) in theirs.iter_mut().zip(names) {
            frames.as_array_mut().unwrap().last_mut().unwrap()["function"] = json!(name);
        }
    }
    let ours = our_frames(file, &addresses, &[]);
    assert_eq!(ours.len(), addresses.lines().count());
    for ((ours, theirs), address) in ours.iter().zip(theirs).zip(addresses.lines()) {
        assert_eq!(*ours, theirs, "{address}");
    }
    ours.iter().map(|frames| frames.as_array().unwrap().len()).max().unwrap()
}

#[test]
#[ignore = "needs clang 22 and 15"]
fn each_form_of_dwarf_gives_llvms_frames() {
    let dir = tempdir().unwrap();
    for flags in [
        &["-gdwarf-4"][..],
        &["-gdwarf-5"],
        &["-gdwarf-4", "-gz=zlib"],
        &["-gdwarf-5", "-gz=zstd"],
        &["-gdwarf-4", "-c"],
        &["-gdwarf-5", "-c", "-gz=zlib"],
        &["-gline-tables-only"],
        &["-gdwarf-4", "-fdebug-compilation-dir=.", "-ffunction-sections"],
        &[
            "-gdwarf-5",
            "-fdebug-compilation-dir=build",
            &format!("-fdebug-prefix-map={}=src", dir.path().display()),
        ],
    ] {
        assert!(assert_equal_to_llvm(&compile(dir.path(), flags)) >= 3, "{flags:?}");
    }
    for version in ["-mcode-object-version=2", "-mcode-object-version=3"] {
        let flags = ["-mcpu=gfx900", "-cl-std=CL2.0", "-g", version];
        let file =
            compile_with(std::process::Command::new("clang-15"), dir.path(), "old", SOURCE, &flags);
        assert!(assert_equal_to_llvm(&file) >= 3, "{version}");
    }
}

#[test]
#[ignore = "needs clang 22"]
fn without_dwarf_the_symbol_table_names_the_function() {
    let dir = tempdir().unwrap();
    let file = compile(dir.path(), &[]);
    assert_eq!(assert_equal_to_llvm(&file), 1);
    let (status, _, errors) =
        parts(gpuobj("symbolize").arg(&file).run_with(every_pc(&open(&file))));
    assert_eq!(status, 0);
    assert_has(&errors, "no DWARF");
}

#[test]
#[ignore = "needs clang 22"]
fn a_kernel_in_its_own_section_has_the_same_frames_before_and_after_linking() {
    let dir = tempdir().unwrap();
    let offsets = as_lines((0..40).step_by(4));
    let frames =
        |flags: &[&str]| our_frames(&compile(dir.path(), flags), &offsets, &["--kernel", "second"]);
    let linked = frames(&["-g", "-ffunction-sections"]);
    assert!(
        linked
            .iter()
            .all(|frames| frames.as_array().unwrap().last().unwrap()["function"] == "second")
    );
    assert_eq!(frames(&["-g", "-ffunction-sections", "-c"]), linked);
}

#[test]
#[ignore = "needs clang 22"]
fn a_data_address_gives_its_variable() {
    let dir = tempdir().unwrap();
    for flags in [&["-gdwarf-4"][..], &["-gdwarf-5"], &["-g", "-c"]] {
        let file = compile(dir.path(), flags);
        let start =
            open(&file).symbols().unwrap().iter().find(|s| s.name == "counters").unwrap().address;
        let answers =
            rows(&gpuobj("symbolize").arg(&file).arg("--json").text_with(as_lines([start + 12])));
        let source = dir.path().join("k.cl");
        let data = json!({"name": "counters", "offset": 12, "size": 64, "file": source, "line": 1, "column": 0});
        assert_eq!((&answers[0]["data"], &answers[0]["frames"]), (&data, &json!([])), "{flags:?}");
    }
}

#[test]
#[ignore = "needs librocrand"]
fn line_rows_agree_with_the_innermost_frames() {
    let entry = Container::map(inputs::rocrand()).unwrap().entries().next().unwrap().unwrap();
    let object = AmdObject::parse(entry.data().clone()).unwrap();
    let symbolizer = Symbolizer::new(&object).unwrap();
    for kernel in object.kernels().unwrap() {
        let mut next = kernel.code.start + 4;
        for row in symbolizer.line_rows(next..kernel.code.end).unwrap() {
            assert_eq!(row.addresses.start, next);
            next = row.addresses.end;
            assert_eq!(symbolizer.frames(next - 1).unwrap()[0].location, Some(row.location));
        }
        assert_eq!(next, kernel.code.end);
    }
}

#[test]
#[ignore = "needs LLVM 22 and librocsparse"]
fn random_pcs_of_rocsparse_give_llvms_frames() {
    let (dir, mut rng) = (tempdir().unwrap(), fastrand::Rng::with_seed(4));
    let container = Container::map(inputs::rocsparse()).unwrap();
    let mut entries: Vec<_> = container.entries().map(Result::unwrap).collect();
    rng.shuffle(&mut entries);
    let with_code = entries.iter().filter_map(|entry| {
        let text =
            AmdObject::parse(entry.data().clone()).unwrap().elf().section(".text")?.addresses();
        (!text.is_empty()).then_some((entry, text))
    });
    let file = dir.path().join("object");
    let mut compared = 0;
    for (entry, text) in with_code.take(20) {
        fs::write(&file, entry.data()).unwrap();
        let addresses = as_lines((0..1000).map(|_| rng.u64(text.clone()) & !3));
        let ours = our_frames(entry.uri().unwrap().to_string().as_ref(), &addresses, &[]);
        assert_eq!(ours, llvm_frames(&file, &addresses), "{}", entry.place());
        compared += ours.len();
    }
    assert_eq!(compared, 20_000);
}

#[test]
#[ignore = "needs librocrand"]
fn frames_that_are_found_from_the_outside_in_are_the_same() {
    let mut entries = Container::map(inputs::rocrand()).unwrap().entries().flatten();
    let entry = entries.find(|entry| entry.is_for("gfx1030")).unwrap();
    let object = AmdObject::parse(entry.data().clone()).unwrap();
    let symbolizer = Symbolizer::new(&object).unwrap();
    let mut deepest = 0;
    for function in object.functions().unwrap() {
        let mut calls = symbolizer.calls();
        for address in function.code.step_by(4) {
            let frames = symbolizer.frames(address).unwrap();
            assert_eq!(calls.frames(address).unwrap(), frames, "{address:#x}");
            deepest = deepest.max(frames.len());
        }
    }
    assert!(deepest > 5);
}
