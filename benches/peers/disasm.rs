//! `disasm` beside llvm-objdump, whole process.

use std::path::Path;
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

pub fn run() {
    let dir = testkit::tempdir().unwrap();
    let bitsandbytes = inputs::bitsandbytes().join("bitsandbytes/libbitsandbytes_rocm72.so");
    for (name, library, processor) in [
        ("librocsparse", &inputs::rocsparse(), "gfx1030"),
        ("bitsandbytes", &bitsandbytes, "gfx942"),
        ("bitsandbytes", &bitsandbytes, "gfx1100"),
        ("bitsandbytes", &bitsandbytes, "gfx1201"),
    ] {
        let entries = Container::map(library).unwrap().entries().map(Result::unwrap);
        let entries = entries.filter(|entry| entry.target() == Some(processor));
        let largest = entries.max_by_key(|entry| entry.size()).unwrap();
        let file = dir.path().join(processor);
        std::fs::write(&file, largest.data()).unwrap();
        let what = format!("the largest {processor} object of {name}");
        beside_llvm(&what, &file, &["objdump", "annotated"]);
    }

    let source =
        "kernel void k(global float *p, float a) { p[__builtin_amdgcn_workitem_id_x()] *= a; }";
    let small = testkit::compile_opencl(dir.path(), "small", source, &["-mcpu=gfx1030"]);
    beside_llvm("a one-kernel object", &small, &["objdump"]);
}
