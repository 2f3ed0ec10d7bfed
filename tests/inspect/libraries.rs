//! Real libraries, against `llvm-readelf --notes`.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use serde_json::Value;
use testkit::{RunExt, inputs, llvm, tempdir};

use super::support::*;

const FIELDS: [(&str, &str); 9] = [
    ("name", ".name"),
    ("vgprs", ".vgpr_count"),
    ("agprs", ".agpr_count"),
    ("sgprs", ".sgpr_count"),
    ("vgpr_spills", ".vgpr_spill_count"),
    ("sgpr_spills", ".sgpr_spill_count"),
    ("lds_bytes", ".group_segment_fixed_size"),
    ("scratch_bytes", ".private_segment_fixed_size"),
    ("wavefront_size", ".wavefront_size"),
];

/// Each kernel's own keys, which readelf indents by four.
fn kernels_in(notes: &str) -> Vec<HashMap<&str, &str>> {
    let mut kernels = Vec::new();
    for line in notes.lines() {
        if line.starts_with("  - .") {
            kernels.push(HashMap::new());
        }
        if line.get(4..5) == Some(".")
            && let Some((key, value)) = line[4..].split_once(':')
        {
            kernels.last_mut().unwrap().insert(key, value.trim().trim_matches('\''));
        }
    }
    kernels
}

/// Compares every kernel of a file or folder, and returns the numbers of code objects and kernels.
fn compare(input: &Path) -> (usize, usize) {
    let mut listed = rows(&mut gpuobj("list", input));
    listed.retain(|row| row["format"] == "amdgpu_elf");
    let kernels = rows(&mut gpuobj("kernels", input));
    // A target at a time keeps the extracted files of the largest library to 200 MB.
    let by_target = listed.len() > 500;
    let parts: BTreeSet<_> = listed
        .iter()
        .map(|row| (row["file"].as_str().unwrap(), row["target"].as_str().filter(|_| by_target)))
        .collect();
    let mut compared = 0;
    for (file, target) in parts {
        let dir = tempdir().unwrap();
        let flags: Vec<_> = target.iter().flat_map(|target| ["-t", target]).collect();
        let notes = llvm("llvm-readelf")
            .arg("--notes")
            .args(extract(file.as_ref(), dir.path(), &flags))
            .text();
        let is_in_part =
            |row: &&Value| row["file"] == file && target.is_none_or(|t| row["target"] == t);
        let (ours, theirs): (Vec<_>, _) =
            (kernels.iter().filter(is_in_part).collect(), kernels_in(&notes));
        assert_eq!(ours.len(), theirs.len(), "{file}");
        for (ours, theirs) in ours.iter().zip(theirs) {
            for (field, key) in FIELDS {
                let expected = theirs.get(key).copied().unwrap_or("null");
                assert_eq!(
                    ours[field].to_string().trim_matches('"'),
                    expected,
                    "{field} of {ours}"
                );
            }
            assert!(ours["code_bytes"].as_u64() >= Some(4) && ours["occupancy"].is_u64(), "{ours}");
            compared += 1;
        }
    }
    (listed.len(), compared)
}

#[test]
#[ignore = "needs LLVM and librocsparse"]
fn librocsparse_equals_readelf() {
    assert_eq!(compare(&inputs::rocsparse()), (777, 88_137));
}

#[test]
#[ignore = "needs LLVM and the wheels"]
fn the_wheels_equal_readelf() {
    assert_eq!(compare(&inputs::jax()).0, 108);
    assert_eq!(compare(&inputs::bitsandbytes()), (218, 19_075));
}
