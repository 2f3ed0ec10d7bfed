//! `report`: the command here, and a user's jobs in a browser in the `.test.js` files.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use testkit::{RunExt, inputs};

fn run_in_browser(script: &str) {
    let mut node = Command::new(inputs::path("node/bin/node"));
    node.arg("--test-reporter=spec").arg(inputs::workspace().join("tests/report").join(script));
    let output = node.env("GPUOBJ", env!("CARGO_BIN_EXE_gpuobj")).run();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.contains("✔"), "{printed}");
}

#[test]
#[ignore = "needs Chromium, Node.js and LLVM 22"]
fn jobs_in_the_overview() {
    run_in_browser("overview.test.js");
}

#[test]
#[ignore = "needs Chromium, Node.js and LLVM 22"]
fn jobs_on_the_page_of_a_kernel() {
    run_in_browser("kernel.test.js");
}

fn report(file: &Path, flags: &[&str], output: &Path) -> (Option<i32>, Vec<u8>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpuobj"));
    command.arg("report").arg(file).args(flags).arg("-o").arg(output);
    let Output { status, stdout, stderr } = command.run();
    (status.code(), stdout, String::from_utf8(stderr).unwrap())
}

#[test]
fn the_command_and_the_library_give_the_same_bytes() {
    let sample = inputs::workspace().join("samples/saxpy.hipfb");
    let (status, html, message) = report(&sample, &["-t", "gfx90a", "-k", "saxpy"], "-".as_ref());
    assert_eq!(status, Some(0), "{message}");
    assert!(message.contains("the report has 4 kernels, and the code of 1"), "{message}");
    let input = gpuobj::open(&sample).unwrap().target("gfx90a").kernel("saxpy");
    assert!(input.report(&Default::default()).unwrap().html().as_bytes() == html);
}

#[test]
fn a_refusal_leaves_no_file_and_neither_build_is_overwritten() {
    let dir = testkit::tempdir().unwrap();
    let [old, new, out] = ["old", "new", "out.html"].map(|name| dir.path().join(name));
    let sample = fs::read(inputs::workspace().join("samples/saxpy.hipfb")).unwrap();
    [&old, &new].iter().for_each(|path| fs::write(path, &sample).unwrap());

    for flags in [["-k", "absent"], ["-t", "gfx600"], ["--against", "absent"]] {
        let (status, _, message) = report(&new, &flags, &out);
        assert!(status == Some(2) && message.contains(flags[1]), "{message}");
        assert!(!out.exists());
    }
    for build in [&old, &new] {
        assert_eq!(report(&new, &["--against", old.to_str().unwrap()], build).0, Some(2));
        assert!(fs::read(build).unwrap() == sample);
    }
}
