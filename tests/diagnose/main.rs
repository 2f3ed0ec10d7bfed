//! `symbolize`, `check` and `targets`, and the names and occupancy that `kernels` shows.

mod check;
mod frames;
mod kernels;
mod symbolize;

use std::process::{Command, Output};

use serde_json::Value;

fn gpuobj(subcommand: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpuobj"));
    command.arg(subcommand).env_remove("HSA_XNACK").env_remove("HSA_OVERRIDE_GFX_VERSION");
    command
}

fn rows(json: &str) -> Vec<Value> {
    serde_json::from_str(json).unwrap_or_else(|error| panic!("{error}: {json:.200}"))
}

/// The exit status, standard output and standard error.
fn parts(output: Output) -> (i32, String, String) {
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    (output.status.code().expect("no signal"), stdout, stderr)
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
