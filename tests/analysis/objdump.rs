//! `disasm --style objdump` against llvm-objdump.

use rayon::prelude::*;
use testkit::{inputs, tempdir};

use super::*;

fn ours(file: &Path) -> Command {
    let mut command = gpuobj("disasm", file);
    command.args(["--style", "objdump"]);
    command
}

fn theirs(file: &Path) -> Command {
    let mut command = llvm("llvm-objdump");
    command.arg("-d").arg(file);
    command
}

#[track_caller]
fn assert_same_text(ours: &str, theirs: &str) {
    for (number, (ours, theirs)) in ours.lines().zip(theirs.lines()).enumerate() {
        assert_eq!(ours, theirs, "line {}", number + 1);
    }
    assert!(ours == theirs, "{} bytes against {}", ours.len(), theirs.len());
}

#[track_caller]
fn assert_equals_llvm(file: &Path) {
    assert_same_text(&ours(file).text(), &theirs(file).text());
}

/// Compares each different code object of the files, and returns how many there are in all.
fn compare_libraries(files: &[PathBuf]) -> usize {
    let mut all: Vec<_> = files.iter().flat_map(|file| entries(file)).collect();
    let count = all.len();
    all.sort_by(|a, b| a.data().cmp(b.data()));
    all.dedup_by(|a, b| a.data() == b.data());
    all.par_iter().for_each(|entry| {
        let dir = tempdir().unwrap();
        let file = write(dir.path(), "object", entry.data());
        let (ours, theirs) = (ours(&file).text(), theirs(&file).text());
        if !theirs.contains("/*Invalid") {
            return assert_same_text(&ours, &theirs);
        }
        // Where LLVM prints junk, any answer will do, and it may have another length.
        let ours: std::collections::HashMap<_, _> =
            objdump_instructions(&ours).into_iter().collect();
        for (address, text) in objdump_instructions(&theirs) {
            assert!(text.contains("/*Invalid") || ours.get(&address) == Some(&text), "{text}");
        }
    });
    count
}

fn libraries_in(folder: &Path, name_part: &str) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(folder).into_iter().map(|file| file.unwrap().into_path());
    let is_library = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "so");
    files.filter(is_library).filter(|path| path.to_str().unwrap().contains(name_part)).collect()
}

/// With `GPUOBJ_COMPARE_ALL` set, this also compares librocsparse and the bitsandbytes wheel, over
/// which llvm-objdump takes minutes.
#[test]
#[ignore = "needs llvm-objdump-22 and the real libraries"]
fn real_libraries_equal_llvm() {
    assert_eq!(compare_libraries(&[inputs::rocrand()]), 7);
    assert_eq!(compare_libraries(&libraries_in(&inputs::jax(), "")), 108);
    if std::env::var_os("GPUOBJ_COMPARE_ALL").is_some() {
        assert_eq!(compare_libraries(&[inputs::rocsparse()]), 777);
        assert_eq!(compare_libraries(&libraries_in(&inputs::bitsandbytes(), "bytes_rocm")), 218);
    }
}

const ODDITIES: &str = r#"
.text
  s_nop 0
  s_branch label
.type f,@function
f:
  s_branch 100
  s_branch 65000
  s_call_b64 s[0:1], label
  s_call_b64 s[0:1], 1
  s_cbranch_i_fork s[0:1], 1
  s_cbranch_scc0 data
label:
label2:
  s_cbranch_execz label2
  .long 0xffffffff, 0
  s_nop 0
  .long 0, 0, 0, 0x00010000
  v_mov_b32_dpp v0, v0 quad_perm:[0,1,2,3] row_mask:0xf bank_mask:0xf bound_ctrl:0
  .long 0x7e0002ff
.globl g, alias
.type g,@function
.type alias,@function
.type zzz,@object
g: alias: zzz:
  s_endpgm
.type data,@object
data: .ascii "hello world\001\177\200"
.type h,@function
h: s_endpgm
  .byte 0xff, 2, 3
.section .other,"ax"
  s_branch 0
  s_branch 32000
  .long 0, 0
  .byte 0
.set absolute, 0x40
"#;

#[test]
#[ignore = "needs LLVM 22"]
fn labels_data_zeros_and_odd_bytes_equal_llvm() {
    let dir = tempdir().unwrap();
    let object = assemble(dir.path(), "odd.o", "gfx900", ODDITIES);
    assert_equals_llvm(&object);
    for flags in [&[][..], &["--strip-all"], &["--image-base=0x123400000000000"]] {
        let linked = dir.path().join("odd.so");
        llvm("ld.lld").arg("-shared").args(flags).arg(&object).arg("-o").arg(&linked).text();
        assert_equals_llvm(&linked);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn high_vgpr_comments_end_where_llvm_ends_them() {
    let dir = tempdir().unwrap();
    let enders = [
        "s_nop 0",
        "s_branch 0",
        "s_cbranch_scc0 0",
        "s_endpgm",
        ".long 0xffffffff",
        "g:",
        ".quad 0",
    ];
    let source = enders
        .map(|ender| format!("s_set_vgpr_msb 1\nv_mov_b32 v1, v1\n{ender}\nv_mov_b32 v2, v2\n"));
    assert_equals_llvm(&assemble(dir.path(), "msb.o", "gfx1250", &source.concat()));
}

#[test]
#[ignore = "needs clang-22 and clang-15"]
fn compiled_objects_of_every_shape_equal_llvm() {
    let dir = tempdir().unwrap();
    for (processor, flags) in [
        ("gfx803", &["-c"][..]),
        ("gfx942", &["-c", "-ffunction-sections"]),
        ("gfx1030", &["-mwavefrontsize64"]),
        ("gfx11-generic", &["-Wl,--strip-all"]),
        ("gfx1250", &[]),
    ] {
        assert_equals_llvm(&compile(dir.path(), "loops", LOOPS, processor, flags));
    }
    let flags = ["-cl-std=CL2.0", "-mcpu=gfx900", "-mcode-object-version=2"];
    assert_equals_llvm(&testkit::compile_with(
        Command::new("clang-15"),
        dir.path(),
        "v2",
        LOOPS,
        &flags,
    ));
}

#[test]
#[ignore = "needs clang-22"]
fn gfx6_and_gfx7_list_what_clang_wrote() {
    let dir = tempdir().unwrap();
    let source = "kernel void k(global float *p, int n) { if (p[n] > 2) p[1] = p[2] / p[3]; }";
    for processor in ["gfx600", "gfx701"] {
        let compile = |flag| {
            compile(dir.path(), "k", source, processor, &[flag, "-target", "amdgcn-mesa-mesa3d"])
        };
        let assembly = fs::read_to_string(compile("-S")).unwrap();
        let written = assembly.lines().filter_map(|line| line.strip_prefix('\t'));
        let written = written
            .filter(|line| ["s_", "v_", "buffer_", "flat_"].iter().any(|p| line.starts_with(p)));
        let without_target = |text: &str| match text.starts_with("s_cbranch") {
            true => text.split(' ').next().unwrap().to_owned(),
            false => text.trim().to_owned(),
        };
        let written: Vec<_> = written.map(without_target).collect();
        assert!(written.len() > 20);
        let object = compile("-c");
        let (plain, annotated) = (ours(&object).text(), gpuobj("disasm", &object).text());
        for listed in [objdump_instructions(&plain), listed_instructions(&annotated)] {
            assert_eq!(
                Vec::from_iter(listed.iter().map(|(_, text)| without_target(text))),
                written
            );
        }
    }
}

#[test]
#[ignore = "needs llvm-objdump-22"]
fn a_kernel_filter_and_standard_input_equal_llvm() {
    let dir = tempdir().unwrap();
    let bytes = sample_object("gfx1100");
    let file = write(dir.path(), "sample", &bytes);
    let expected =
        theirs(&file).args(["--disassemble-symbols=saxpy", "--mattr=+wavefrontsize64"]).text();
    let listed = ours(&file).args(["--kernel", "saxpy", "--wave64"]).text();
    assert!(expected.starts_with(&listed), "{listed}");
    assert_eq!(
        objdump_instructions(&listed).iter().filter(|(_, text)| *text == "s_endpgm").count(),
        1
    );
    let stdin = Path::new("-");
    assert_same_text(&ours(stdin).text_with(&bytes), &theirs(stdin).text_with(&bytes));
}

#[test]
fn each_object_of_a_container_is_headed_by_its_uri() {
    let listing = ours(&sample()).text();
    let names = listing.lines().filter_map(|line| line.strip_suffix(":\tfile format elf64-amdgpu"));
    let apart: Vec<_> = names.map(|uri| ours(Path::new(uri)).text()).collect();
    assert_eq!(apart.len(), 3);
    assert_same_text(&listing, &apart.concat());
}
