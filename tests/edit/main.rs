//! `disasm --style asm`, `bundle` and `replace`, beside clang's assembler and bundler.

#![cfg(target_os = "linux")]

mod bundle;
mod compiled;
#[path = "../prune/fixture.rs"]
mod fixture;
mod hand_written;
mod image;
mod libraries;
mod replace;
mod walk_through;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use testkit::{RunExt, llvm};

use self::image::Image;

fn gpuobj(subcommand: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpuobj"));
    command.arg(subcommand).env("AMD_COMGR_CACHE", "0");
    command
}

fn source_of(file: &Path, flags: &[&str]) -> String {
    gpuobj("disasm").arg(file).args(["--style", "asm"]).args(flags).text()
}

/// Assembles a source with the command for clang that its first lines give.
fn assemble(source: &str, output: &Path) -> PathBuf {
    let command = source.lines().find_map(|line| line.strip_prefix(";   clang ")).unwrap();
    let flags = command.strip_suffix(" FILE.s -o OUT").unwrap().split(' ');
    let mut clang = llvm("clang");
    clang.args(flags).args(["-Wa,--fatal-warnings", "-x", "assembler", "-", "-o"]).arg(output);
    clang.text_with(source);
    output.to_owned()
}

fn is_instruction_as_data(line: &str) -> bool {
    (line.starts_with("\t.long") || line.starts_with("\t.short")) && line.contains(" ; ")
}

fn assert_no_change(old: &Path, new: &Path, flags: &[&str]) {
    let changes = gpuobj("diff").args([old, new]).args(flags).text();
    assert!(changes.starts_with("no change in "), "{changes}");
}

/// Requires that a code object's source gives the same object again, and returns the source.
fn round_trip(object: &Path, flags: &[&str]) -> String {
    let folder = testkit::tempdir().unwrap();
    let source = source_of(object, flags);
    let again = assemble(&source, &folder.path().join("again"));
    Image::read(object).assert_same(&Image::read(&again));
    if source.contains(".amdhsa_kernel") {
        assert_no_change(object, &again, &[]);
    }
    source
}

/// Requires that a command fails with all of these words, and leaves no file.
fn assert_refuses(command: &mut Command, words: &[&str]) {
    let folder = testkit::tempdir().unwrap();
    let output = command.arg("-o").arg(folder.path().join("output")).run();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{command:?}: {message}");
    assert!(words.iter().all(|word| message.contains(word)), "{words:?} are not in: {message}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

fn sample() -> PathBuf {
    testkit::inputs::workspace().join("samples/saxpy.hipfb")
}

/// One of the sample's code objects, as LLVM unpacks it.
fn sample_object(target: &str, folder: &Path) -> PathBuf {
    let path = folder.join(target);
    fs::write(&path, &fixture::unbundle(&sample())[target]).unwrap();
    path
}
