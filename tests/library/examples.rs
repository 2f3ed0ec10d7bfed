//! The programs in `examples/`, on the sample.

use std::path::Path;
use std::process::Command;
use std::sync::Once;

use testkit::RunExt;

use crate::{SAXPY, assert_has};

fn run(example: &str, arguments: &[&str]) -> String {
    // `cargo test` has built them already, unless it was asked for only some tests.
    static BUILD: Once = Once::new();
    BUILD.call_once(|| {
        Command::new(env!("CARGO")).args(["build", "--workspace", "--examples"]).text();
    });
    let folder = Path::new(env!("CARGO_BIN_EXE_gpuobj")).with_file_name("examples");
    Command::new(folder.join(example)).args([SAXPY, "gfx90a"]).args(arguments).text()
}

#[test]
fn occupancy_lists_each_kernel() {
    let text = run("occupancy", &[]);
    assert_eq!(text.lines().count(), 4);
    assert_has(&text, "3 waves: transpose(float const*, float*)");
}

#[test]
fn loops_counts_the_instructions_of_each_loop() {
    assert_has(&run("loops", &[]), "11 instructions in .LBB2");
}

#[test]
fn source_line_finds_the_line_of_a_pc() {
    assert_has(&run("source_line", &["0x1f14"]), "saxpy.hip:31");
}
