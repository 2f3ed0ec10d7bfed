//! Code that compilers wrote has no findings.

use std::path::Path;

use testkit::inputs;

/// The number of functions that were checked.
#[track_caller]
fn assert_clean(input: &gpuobj::Input) -> usize {
    let (rows, coverage) = input.lint_allowing(&[]).unwrap();
    let about_code: Vec<_> = rows.iter().filter(|row| row.address.is_some()).take(5).collect();
    assert!(about_code.is_empty(), "{about_code:?}");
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
#[ignore = "needs librocrand and the wheels"]
fn real_libraries_have_no_findings() {
    assert_eq!(assert_clean(&open(inputs::rocrand())), 560);
    assert_eq!(assert_clean(&open(inputs::jax())), 891);
    // The oldest compiler and the newest. `gpuobj lint target/inputs` checks the rest, and librocsparse.
    for release in ["64", "715"] {
        let library =
            inputs::bitsandbytes().join(format!("bitsandbytes/libbitsandbytes_rocm{release}.so"));
        assert!(assert_clean(&open(library)) > 1000);
    }
}
