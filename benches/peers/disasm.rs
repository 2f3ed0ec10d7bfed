//! `disasm` beside llvm-objdump, whole process.

use std::path::{Path, PathBuf};
use std::process::Command;

use gpuobj_object::Container;
use testkit::bench::{best_in_turns, best_of, compare, process};
use testkit::{inputs, llvm};

fn disasm(file: &Path, style: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpuobj"));
    command.args(["disasm", "--style", style]).arg(file);
    command
}

fn beside_llvm(what: &str, file: &Path, styles: &[&str]) {
    for style in styles {
        let [ours, peer] = best_in_turns(4, |side| match side {
            0 => best_of(5, || process(&mut disasm(file, style))),
            _ => process(llvm("llvm-objdump").arg("-d").arg(file)),
        });
        compare(&format!("disasm --style {style} of {what}"), ours, "llvm-objdump", peer);
    }
}

/// A library's largest code object for a processor as a file of its own, with words for it.
pub fn largest_object(name: &str, library: &Path, processor: &str, dir: &Path) -> (String, PathBuf) {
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
        beside_llvm(&what, &file, &["objdump", "annotated"]);
    }

    let source =
        "kernel void k(global float *p, float a) { p[__builtin_amdgcn_workitem_id_x()] *= a; }";
    let small = testkit::compile_opencl(dir.path(), "small", source, &["-mcpu=gfx1030"]);
    beside_llvm("a one-kernel object", &small, &["objdump"]);
}
