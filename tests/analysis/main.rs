//! `disasm`, `analyze`, `cfg`, `diff` and `size`.

mod analyze;
mod cfg;
mod diff;
mod gate;
mod listing;
mod objdump;
mod size;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use gpuobj_object::{Container, Entry};
use serde_json::Value;
use testkit::{RunExt, llvm};

fn gpuobj(subcommand: &str, file: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpuobj"));
    command.arg(subcommand).arg(file).current_dir(testkit::inputs::workspace());
    command.env_remove("COLUMNS").env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
    command
}

fn rows(command: &mut Command) -> Vec<Value> {
    serde_json::from_str(&command.arg("--json").text()).unwrap()
}

/// The exit status, standard output and standard error.
fn outcome(command: &mut Command) -> (i32, String, String) {
    let Output { status, stdout, stderr } = command.run();
    (status.code().unwrap(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

/// The message of a command that must fail without printing a result.
#[track_caller]
fn refusal(command: &mut Command) -> String {
    let (status, stdout, stderr) = outcome(command);
    assert_eq!((status, &*stdout), (2, ""), "{stderr}");
    stderr
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

fn sample() -> PathBuf {
    testkit::inputs::workspace().join("samples/saxpy.hipfb")
}

/// The folder of one of the Triton kernels.
fn triton(name: &str) -> PathBuf {
    testkit::inputs::workspace().join("tests/samples/triton").join(name)
}

fn entries(file: &Path) -> impl Iterator<Item = Entry> + use<> {
    Container::map(file).unwrap().entries().map(Result::unwrap)
}

/// The bytes of the sample's code object for a target.
fn sample_object(target: &str) -> Vec<u8> {
    entries(&sample()).find(|entry| entry.target() == Some(target)).unwrap().data().to_vec()
}

/// The bytes with every `old` replaced by `new`, which is as long.
fn replaced(mut bytes: Vec<u8>, old: &[u8], new: &[u8]) -> Vec<u8> {
    let places: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(old)).collect();
    assert!(!places.is_empty());
    places.into_iter().for_each(|at| bytes[at..at + old.len()].copy_from_slice(new));
    bytes
}

fn write(dir: &Path, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    fs::write(dir.join(name), bytes).unwrap();
    dir.join(name)
}

/// A relocatable object.
fn assemble(dir: &Path, name: &str, processor: &str, source: &str) -> PathBuf {
    let path = dir.join(name);
    let mut mc = llvm("llvm-mc");
    mc.args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj", &format!("-mcpu={processor}"), "-o"]);
    mc.arg(&path).text_with(source);
    path
}

/// The source of a kernel `k` for gfx900 that has a descriptor and no metadata.
fn assembly_kernel(body: &str) -> String {
    format!(
        ".text\n.globl k\n.type k,@function\nk:\n{body}\n.size k, .-k\n.rodata\n.p2align 6\n\
         .amdhsa_kernel k\n.amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel\n"
    )
}

/// Two nested loops, a call, a constant table and a variable.
const LOOPS: &str = "
constant int table[8] = {3, 1, 4, 1, 5, 9, 2, 6};
global int counter;
__attribute__((noinline)) int square(int x) { return x * x + 3; }
kernel void nest(global int *p, int rows, int columns) {
  _Pragma(\"nounroll\") for (int i = 0; i < rows; i++) {
    _Pragma(\"nounroll\") for (int j = 0; j < columns; j++)
      if (p[j] > __builtin_amdgcn_workitem_id_x()) p[i + j] += table[p[i] & 7];
    p[i] ^= counter;
  }
  p[0] = square(p[1]);
}
kernel void flat(global int *p) { p[0] = 1; }
";

fn compile(dir: &Path, name: &str, source: &str, processor: &str, flags: &[&str]) -> PathBuf {
    let processor = format!("-mcpu={processor}");
    testkit::compile_opencl(dir, name, source, &[&["-cl-std=CL2.0", &processor], flags].concat())
}

/// The instructions of a listing in llvm-objdump's style, with their addresses.
fn objdump_instructions(listing: &str) -> Vec<(u64, &str)> {
    let lines = listing.lines().filter_map(|line| line.strip_prefix('\t')?.split_once("// "));
    let address = |comment: &str| u64::from_str_radix(&comment[..12], 16).unwrap();
    lines.map(|(text, comment)| (address(comment), text.trim())).collect()
}

/// The instructions of a listing for people, with their addresses.
fn listed_instructions(listing: &str) -> Vec<(u64, &str)> {
    let lines = listing.lines().filter_map(|line| line.strip_prefix("  ")?.split_once("  "));
    lines
        .filter_map(|(address, text)| Some((u64::from_str_radix(address, 16).ok()?, text)))
        .collect()
}
