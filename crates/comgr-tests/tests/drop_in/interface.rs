//! What the libraries answer, where the host holds the expected values.

use std::fs;

use crate::{bare, host, ours, quietly, rocm, scratch, write_program};

#[test]
fn bundle_ids_match_as_in_comgr() {
    quietly(&mut host(&bare(3), &["bundle ids"]));
}

#[test]
fn a_file_slice_past_the_end_holds_zeros() {
    quietly(&mut host(&bare(2), &["slices"]));
}

#[test]
#[ignore = "needs comgr 6.3.3"]
fn comgr_itself_gives_the_expected_values() {
    let folder = scratch("options-comgr");
    for scenario in [&["bundle ids"][..], &["slices"], &["options", folder.to_str().unwrap()]] {
        quietly(&mut host(&rocm("lib/libamd_comgr.so.2"), scenario));
    }
}

#[test]
#[ignore = "needs clang"]
fn the_options_of_real_clients_work_and_save_temps_fills_the_working_directory() {
    for major in [2, 3] {
        quietly(host(&ours(major), &["options"]).arg(scratch(&format!("options{major}"))));
    }
}

#[test]
fn block_sizes_and_package_entries_read_back() {
    quietly(&mut host(&bare(3), &["settings"]));
}

#[test]
fn only_version_3_takes_the_newer_isa_names() {
    for major in [2, 3] {
        quietly(&mut host(&bare(major), &["isa names"]));
    }
}

#[test]
fn version_3_has_the_corrected_isa_metadata() {
    quietly(&mut host(&bare(3), &["isa metadata"]));
}

#[test]
#[ignore = "needs LLVM 22"]
fn unpackage_gives_each_image_that_suits() {
    quietly(&mut host(&bare(3), &["packages"]));
}

#[test]
#[ignore = "needs clang"]
fn hip_compiles_to_spirv_and_reading_it_names_the_missing_translator() {
    quietly(&mut host(&ours(3), &["spirv", "untranslated"]));
}

/// It records its arguments and copies its input. Like ROCm 7.0's, it doesn't know the newest option.
const STAND_IN_TRANSLATOR: &str = r#"#!/bin/sh
echo "$*" >>"$0.log"
[ "$1" = -r ] || { echo "amd-llvm-spirv: Unknown command line argument '$1'." >&2; exit 1; }
cp "$4" "$6"
"#;

#[test]
#[ignore = "needs clang"]
fn spirv_goes_through_a_stand_in_translator_and_gets_its_block_sizes() {
    let folder = scratch("translator");
    write_program(&folder.join("amd-llvm-spirv"), STAND_IN_TRANSLATOR);
    let path = format!("{}:/usr/bin:/bin", folder.display());
    quietly(host(&ours(3), &["spirv", "translated"]).env("PATH", path));

    let calls = fs::read_to_string(folder.join("amd-llvm-spirv.log")).unwrap();
    assert!(
        calls.starts_with("--spirv-amdgcn-offload-arch=gfx90a -r --spirv-target-env=CL2.0 "),
        "{calls}"
    );
}
