//! The same calls on our library and on comgr 6.3.3, and where that is too old, against LLVM 22.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use testkit::{RunExt, llvm};

use crate::{host, ours, quietly, rocm, samples, scratch};

const OBJECTS: &[&str] = &[".so", ".o"];

/// The text before a position, and the comment.
fn without_operands_from(line: &str, at: usize) -> (&str, &str) {
    (line.get(..at).unwrap_or(line), line.split_once("//").map_or("", |(_, comment)| comment))
}

#[track_caller]
fn assert_same_lines(ours: &str, theirs: &str) {
    let mut sample = "";
    for (number, (ours, theirs)) in ours.lines().zip(theirs.lines()).enumerate() {
        sample = ours.strip_prefix("== ").unwrap_or(sample);
        // LLVM 22 marks a literal that could have been an inline constant, and comgr's LLVM 19 doesn't.
        let [ours, theirs] = match ours.find("lit(") {
            Some(at) => [ours, theirs].map(|line| without_operands_from(line, at)),
            None => [ours, theirs].map(|line| (line, "")),
        };
        assert_eq!(ours, theirs, "line {}, of the sample {sample}", number + 1);
    }
    assert_eq!(ours.lines().count(), theirs.lines().count());
}

/// Requires equal answers, with `landmark` among them to show that the calls did some work.
#[track_caller]
fn compare(scenario: &[&str], files: &[PathBuf], landmark: &str) {
    let theirs = host(&rocm("lib/libamd_comgr.so.2"), scenario).args(files).text();
    assert!(theirs.contains(landmark), "{theirs}");
    assert_same_lines(&quietly(host(&ours(2), scenario).args(files)), &theirs);
}

#[test]
#[ignore = "needs comgr 6.3.3"]
fn data_sets_and_action_info_behave_as_in_comgr() {
    compare(
        &["transcript", "bookkeeping"],
        &samples::ending_in(&["k.cl"]),
        "void k<float, 16u>(float*)",
    );
}

#[test]
#[ignore = "needs comgr 6.3.3"]
fn metadata_has_comgrs_order_and_spelling() {
    compare(
        &["transcript", "metadata"],
        &samples::ending_in(&[".so", ".o", ".bc"]),
        "1.000000e+20",
    );
}

#[test]
#[ignore = "needs comgr 6.3.3"]
fn symbols_are_comgrs() {
    compare(&["transcript", "symbols"], &samples::ending_in(&[".so", ".o", ".bundle"]), "first.kd");
}

#[test]
#[ignore = "needs comgr 6.3.3"]
fn mangled_names_and_name_expressions_are_comgrs() {
    let files = samples::ending_in(&["names.bc", "names.so", "names.o"]);
    compare(&["transcript", "names"], &files, r#"16u>") = Ok("_Z1kIfLj16EEvPT_")"#);
}

#[test]
#[ignore = "needs comgr 6.3.3"]
fn isa_names_lookups_and_file_offsets_are_comgrs() {
    let files = samples::ending_in(&[".so", ".o", ".bc", ".bundle"]);
    compare(&["transcript", "layout"], &files, "gfx942:sramecc+");
}

#[test]
#[ignore = "needs comgr 6.3.3"]
fn the_symbolizer_prints_comgrs_text() {
    compare(
        &["transcript", "lines"],
        &samples::ending_in(&[".so", ".o", ".bc"]),
        "(inlined by) helper",
    );
}

#[test]
#[ignore = "needs comgr 6.3.3"]
fn the_disassemble_actions_print_comgrs_listing() {
    compare(&["transcript", "listing"], &samples::ending_in(OBJECTS), "s_branch label");
}

#[test]
#[ignore = "needs comgr 6.3.3"]
fn unbundling_gives_comgrs_objects() {
    compare(
        &["transcript", "unbundle"],
        &samples::ending_in(&[".bundle", ".a"]),
        "[127, 69, 76, 70",
    );
}

fn text_section(object: &Path) -> PathBuf {
    let text = scratch("text").join(object.file_name().unwrap());
    llvm("llvm-objcopy").args(["-O", "binary", "-j", ".text"]).arg(object).arg(&text).text();
    text
}

#[test]
#[ignore = "needs comgr 6.3.3"]
fn single_instructions_and_their_annotations_are_comgrs() {
    for (target, name) in
        [("gfx906", "odd.so"), ("gfx90a", "v5-gfx90a.so"), ("gfx1030", "v4-gfx1030.so")]
    {
        compare(&["instructions", target], &[text_section(&samples::folder().join(name))], "Some(");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn processors_newer_than_comgr_disassemble_as_in_llvm_22() {
    let source = "kernel void k(global float *p, int n) { while (n--) p[n] = p[n] * 1.25f + n; }";
    for target in ["gfx950", "gfx1153", "gfx1250"] {
        let flags = [&*format!("-mcpu={target}")];
        let object = testkit::compile_opencl(&scratch("newer"), target, source, &flags);
        let listing = llvm("llvm-objdump").arg("-d").arg(&object).text();
        let theirs = listing.lines().filter_map(|line| Some(line.split_once("//")?.0.trim_end()));
        let answers = quietly(host(&ours(3), &["instructions", target]).arg(text_section(&object)));
        let ours = answers.lines().filter_map(|line| Some(&line[line.find('\t')?..]));
        assert_eq!(ours.collect::<Vec<_>>(), theirs.collect::<Vec<_>>());
    }
}

#[test]
#[ignore = "needs comgr 6.3.3 and LLVM 22"]
fn version_2_has_comgrs_isas_and_metadata_and_llvm_22s_others() {
    let scenario = ["transcript", "isas"];
    let ours = quietly(&mut host(&ours(2), &scenario));
    let theirs = host(&rocm("lib/libamd_comgr.so.2"), &scenario).text();
    let mut in_order = ours.lines();
    for line in theirs.lines() {
        assert!(in_order.any(|ours| ours == line), "{line}");
    }

    let cpus = llvm("clang").args(["-target", "amdgcn-amd-amdhsa", "--print-supported-cpus"]).run();
    let cpus = String::from_utf8([cpus.stdout, cpus.stderr].concat()).unwrap();
    let mut known: BTreeSet<_> =
        cpus.split_whitespace().filter(|name| name.starts_with("gfx")).collect();
    known.extend(["gfx940", "gfx941"]);
    let names =
        ours.lines().map(|line| &line["amdgcn-amd-amdhsa--".len()..line.find(' ').unwrap()]);
    assert_eq!(names.collect::<BTreeSet<_>>(), known);
}
