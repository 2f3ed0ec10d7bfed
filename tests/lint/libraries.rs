//! Code that compilers wrote has no findings.

use std::path::Path;

use gpuobj::lint::Rule;
use testkit::inputs;

/// The number of functions that were checked.
#[track_caller]
fn assert_clean(input: &gpuobj::Input) -> usize {
    let (rows, coverage) = input.lint_allowing(&[]).unwrap();
    assert!(rows.is_empty(), "{:?}", &rows[..rows.len().min(5)]);
    coverage.functions
}

fn open(path: impl AsRef<Path>) -> gpuobj::Input {
    gpuobj::Opener::new().map_files(true).open(path.as_ref()).unwrap()
}

#[test]
fn the_samples_have_no_findings() {
    assert!(assert_clean(&open(inputs::workspace().join("samples/saxpy.hipfb"))) >= 4);
}

#[test]
fn of_tritons_kernels_only_the_one_that_cannot_launch_has_a_finding() {
    let rows = open(inputs::workspace().join("tests/samples/triton")).lint().unwrap();
    let [row] = &rows[..] else { panic!("{rows:?}") };
    assert!(row.rule == Rule::LdsTooLarge && row.file.contains("w4s4"), "{row:?}");
}

/// With `GPUOBJ_COMPARE_ALL=1` it takes every target, and otherwise the one that has the most rules.
#[test]
#[ignore = "needs librocsparse"]
fn librocsparse_has_no_findings() {
    let library = open(inputs::rocsparse());
    match std::env::var_os("GPUOBJ_COMPARE_ALL") {
        Some(_) => assert!(assert_clean(&library) >= 88_137),
        None => assert!(assert_clean(&library.target("gfx90a:xnack+")) >= 88_137 / 7),
    }
}

#[test]
#[ignore = "needs librocrand and the wheels"]
fn real_libraries_have_no_findings() {
    assert_eq!(assert_clean(&open(inputs::rocrand())), 560);
    assert_eq!(assert_clean(&open(inputs::jax())), 891);
    // The oldest compiler and the newest. `gpuobj lint target/inputs` checks the rest.
    for release in ["64", "715"] {
        let library =
            inputs::bitsandbytes().join(format!("bitsandbytes/libbitsandbytes_rocm{release}.so"));
        assert!(assert_clean(&open(library)) > 1000);
    }
}
