//! The `gpuobj` library, and what all commands share: pasted text, output files, and their rules.

mod agreement;
mod compatibility;
mod examples;
mod interface;
mod launches;
mod loading;
mod names;
mod output_files;
mod pasted;
mod terminal;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use testkit::{RunExt, llvm};

const SAXPY: &str = "samples/saxpy.hipfb";

/// The command, with its arguments split as a shell would.
fn gpuobj(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpuobj"));
    command.args(shlex::split(arguments).unwrap()).env_remove("COLUMNS");
    command
}

fn rows(command: &mut Command) -> Vec<Value> {
    let output = command.arg("--json").run();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{:?}", parts(output)))
}

/// The exit status, standard output and standard error.
fn parts(output: Output) -> (Option<i32>, String, String) {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    (output.status.code(), text(&output.stdout), text(&output.stderr))
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

fn saxpy_object(target: &str) -> Vec<u8> {
    gpuobj::open(SAXPY).unwrap().target(target).code_object().unwrap().elf().data().to_vec()
}

/// Assembles `folder/k.o` with LLVM, and links it to the path that it gives.
fn assemble(folder: &Path, processor: &str, source: &str) -> PathBuf {
    let [object, linked] = ["k.o", "k.hsaco"].map(|name| folder.join(name));
    let mut assembler = llvm("llvm-mc");
    assembler.args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj", "-mcpu", processor, "-o"]);
    assembler.arg(&object).text_with(source);
    llvm("ld.lld").arg("-shared").arg(object).arg("-o").arg(&linked).text();
    linked
}

/// Compiles HIP that needs no headers, with flags that say what to make of it.
fn compile_hip(output: &Path, source: &str, flags: &str) {
    let input = output.with_extension("hip");
    std::fs::write(&input, source).unwrap();
    let mut clang = llvm("clang");
    clang.args("-nogpuinc -nogpulib --no-offload-new-driver -c".split(' ')).arg(input);
    clang.args(flags.split(' ')).arg("-o").arg(output).text();
}
