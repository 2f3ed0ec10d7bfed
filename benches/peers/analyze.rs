//! `analyze` beside llvm-objdump's listing, and its growth with the size of one kernel.

use std::path::{Path, PathBuf};

use testkit::{RunExt, inputs, llvm};

use crate::disasm::{beside_llvm, large_objects, largest_object};

/// A kernel of loops that each hold an `if` and an `else`, five blocks at a time.
fn kernel_of(blocks: usize, dir: &Path) -> PathBuf {
    let source = format!(
        ".text\n.type k,@function\nk:\n.rept {}
         1: v_cmp_lt_f32 vcc, v0, v1
         s_and_saveexec_b64 s[0:1], vcc
         s_cbranch_execz 2f
         v_add_f32 v1, v2, v40
         2: s_andn2_saveexec_b64 s[0:1], s[0:1]
         s_cbranch_execz 3f
         v_mul_f32 v40, v1, v1
         3: s_or_b64 exec, exec, s[0:1]
         s_cbranch_scc0 1b
         .endr\ns_endpgm\n.size k, .-k\n.rodata\n.p2align 6\n.amdhsa_kernel k
         .amdhsa_next_free_vgpr 64\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel",
        blocks / 5
    );
    let file = dir.join(format!("{blocks}.o"));
    let mut mc = llvm("llvm-mc");
    mc.args(["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-filetype=obj", "-o"]);
    mc.arg(&file).text_with(source);
    file
}

pub fn run() {
    let dir = testkit::tempdir().unwrap();
    let with_dwarf = largest_object("librocrand", &inputs::rocrand(), "gfx1030", dir.path());
    for (what, file) in large_objects(dir.path()).into_iter().chain([with_dwarf]) {
        beside_llvm(&["analyze", "--json"], &what, &file);
    }
    let files = [10_000, 100_000].map(|blocks| kernel_of(blocks, dir.path()));
    crate::inspect::scaling("analyze", "the blocks in one kernel, up to 100,000", &files);
}
