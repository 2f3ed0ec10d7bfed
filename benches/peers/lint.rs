//! `lint` beside llvm-objdump's listing of the same object, whole process.

use testkit::inputs;

use crate::disasm::{beside_llvm, large_objects, largest_object};

pub fn run() {
    let dir = testkit::tempdir().unwrap();
    let with_xnack =
        largest_object("librocsparse", &inputs::rocsparse(), "gfx90a:xnack+", dir.path());
    for (what, file) in large_objects(dir.path()).into_iter().chain([with_xnack]) {
        beside_llvm(&["lint"], &what, &file);
    }
}
