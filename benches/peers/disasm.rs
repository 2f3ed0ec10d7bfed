//! `disasm` beside llvm-objdump, whole process.

use std::path::{Path, PathBuf};
use std::process::Command;

use gpuobj_object::Container;
use testkit::bench::{best_in_turns, compare, process};
use testkit::{inputs, llvm};

const OBJDUMP: [&str; 3] = ["disasm", "--style", "objdump"];
/// Enough for short jobs to outlast a spell in which the cores of a virtual machine slow each other down.
const TURNS: usize = 15;

/// Times a subcommand on a file, and llvm-objdump's listing of it, in turns and equally often.
pub fn beside_llvm(arguments: &[&str], what: &str, file: &Path) {
    let [ours, peer] = best_in_turns(TURNS, |side| match side {
        0 => process(Command::new(env!("CARGO_BIN_EXE_gpuobj")).args(arguments).arg(file)),
        _ => process(llvm("llvm-objdump").arg("-d").arg(file)),
    });
    compare(&format!("{} of {what}", arguments.join(" ")), ours, "llvm-objdump", peer);
}

/// A library's largest code object for a processor as a file of its own, with words for it.
pub fn largest_object(
    name: &str,
    library: &Path,
    processor: &str,
    dir: &Path,
) -> (String, PathBuf) {
    let entries = Container::map(library).unwrap().entries().map(Result::unwrap);
    let entries = entries.filter(|entry| entry.target() == Some(processor));
    let file = dir.join(format!("{name}-{processor}"));
    std::fs::write(&file, entries.max_by_key(|entry| entry.size()).unwrap().data()).unwrap();
    (format!("the largest {processor} object of {name}"), file)
}

pub fn large_objects(dir: &Path) -> [(String, PathBuf); 4] {
    let bitsandbytes = inputs::bitsandbytes().join("bitsandbytes/libbitsandbytes_rocm72.so");
    [
        largest_object("librocsparse", &inputs::rocsparse(), "gfx1030", dir),
        largest_object("bitsandbytes", &bitsandbytes, "gfx942", dir),
        largest_object("bitsandbytes", &bitsandbytes, "gfx1100", dir),
        largest_object("bitsandbytes", &bitsandbytes, "gfx1201", dir),
    ]
}

pub fn run() {
    let dir = testkit::tempdir().unwrap();
    for (what, file) in large_objects(dir.path()) {
        beside_llvm(&OBJDUMP, &what, &file);
        beside_llvm(&["disasm"], &what, &file);
    }

    let source =
        "kernel void k(global float *p, float a) { p[__builtin_amdgcn_workitem_id_x()] *= a; }";
    let small = testkit::compile_opencl(dir.path(), "small", source, &["-mcpu=gfx1030"]);
    beside_llvm(&OBJDUMP, "a one-kernel object", &small);
}
