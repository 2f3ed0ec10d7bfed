//! `lint` beside llvm-objdump's listing of the same object, whole process.

use std::process::Command;

use gpuobj_object::Container;
use testkit::bench::{best_in_turns, compare, process};
use testkit::{inputs, llvm};

pub fn run() {
    let dir = testkit::tempdir().unwrap();
    let bitsandbytes = inputs::bitsandbytes().join("bitsandbytes/libbitsandbytes_rocm72.so");
    for (name, library, target) in [
        ("librocsparse", &inputs::rocsparse(), "gfx1030"),
        ("librocsparse", &inputs::rocsparse(), "gfx90a:xnack+"),
        ("bitsandbytes", &bitsandbytes, "gfx942"),
        ("bitsandbytes", &bitsandbytes, "gfx1201"),
    ] {
        let entries = Container::map(library).unwrap().entries().map(Result::unwrap);
        let entries = entries.filter(|entry| entry.target() == Some(target));
        let largest = entries.max_by_key(|entry| entry.size()).unwrap();
        let file = dir.path().join("object.hsaco");
        std::fs::write(&file, largest.data()).unwrap();
        let [ours, peer] = best_in_turns(4, |side| match side {
            0 => process(Command::new(env!("CARGO_BIN_EXE_gpuobj")).arg("lint").arg(&file)),
            _ => process(llvm("llvm-objdump").arg("-d").arg(&file)),
        });
        compare(&format!("lint of the largest {target} object of {name}"), ours, "llvm-objdump", peer);
    }
}
