//! Intel GPU code through the command, on samples that Intel's compiler makes.

#[path = "intel/blob.rs"]
mod blob;
#[path = "intel/current.rs"]
mod current;
#[path = "intel/library.rs"]
mod library;
#[path = "intel/ocloc.rs"]
mod ocloc;
#[path = "intel/zebin.rs"]
mod zebin;

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use testkit::RunExt;

use self::ocloc::Build;

const CALL: &str = include_str!("intel/call.cl");
const MULTI: &str = include_str!("intel/multi.cl");
const SPILL: &str = include_str!("intel/spill.cl");

type Settings = &'static [(&'static str, &'static str)];
const SUBROUTINES: Settings = &[("IGC_FunctionControl", "2")];
const STACK_CALLS: Settings = &[("IGC_FunctionControl", "3")];

fn zebin(source: &str, device: &str, options: &str, settings: Settings) -> Build {
    Build::new(source, device, &["--format", "zebin", "-options", options], settings)
}

fn gpuobj(subcommand: &str, file: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpuobj"));
    command.arg(subcommand).arg(file);
    command
}

fn json(mut command: impl std::borrow::BorrowMut<Command>) -> Value {
    serde_json::from_str(&command.borrow_mut().arg("--json").text()).unwrap()
}

/// The message of a command that must fail.
fn failure(mut command: impl std::borrow::BorrowMut<Command>) -> String {
    let output = command.borrow_mut().run();
    assert_eq!(output.status.code(), Some(2), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}
