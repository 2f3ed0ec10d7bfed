//! The source of code that no compiler wrote.

use std::fs;
use std::path::{Path, PathBuf};

use gpuobj_object::Elf;
use gpuobj_object::layout::DESCRIPTOR_ENTRY_OFFSET;
use testkit::RunExt;

use crate::compiled::edit;
use crate::image::Image;
use crate::{assemble, gpuobj, round_trip, sample_object, source_of};

const ODD: &str = include_str!("odd.s");

fn build(source: &str, flags: &str, folder: &Path) -> PathBuf {
    let command = format!(";   clang -target amdgcn-amd-amdhsa {flags} FILE.s -o OUT");
    assemble(&format!("{command}\n{source}"), &folder.join("built"))
}

#[test]
#[ignore = "needs clang"]
fn odd_encodings_labels_and_names_round_trip() {
    let folder = testkit::tempdir().unwrap();
    for flags in ["-mcpu=gfx906", "-mcpu=gfx906 -c"] {
        let source = round_trip(&build(ODD, flags, folder.path()), &[]);
        for line in [
            "\t.long 0xd1010000, 0x07fe0501 ; v_add_f32_e64 v0, v1, v2",
            "\ts_cbranch_scc0 label_loop",
            "\ts_cbranch_vccz \"v1\"",
            "\t.amdhsa_kernel \"second kernel\"",
            "\t.amdgpu_metadata",
        ] {
            assert!(source.lines().any(|it| it == line), "{line} is not in\n{source}");
        }
        assert!(!source.contains("Warning"), "{source}");
        let part = source_of(&folder.path().join("built"), &["--kernel", "second kernel"]);
        assert!(part.contains("\nlabel_far:\n"), "it branches into the other kernel");
        assemble(&part, &folder.path().join("part"));
    }
}

#[test]
#[ignore = "needs clang"]
fn an_edit_gives_what_it_gives_in_the_original_source() {
    let folder = testkit::tempdir().unwrap();
    let source = source_of(&build(ODD, "-mcpu=gfx906", folder.path()), &[]);
    let edited = Image::read(&assemble(&edit(&source), &folder.path().join("edited")));
    Image::read(&build(&edit(ODD), "-mcpu=gfx906", folder.path())).assert_same(&edited);
}

#[test]
#[ignore = "needs clang"]
fn what_is_left_to_the_linker_follows_an_edit() {
    const UNLINKED: &str = r#"
        .amdgpu_lds tile, 64, 4
        .comm common, 16, 8
        .section .text.f,"axG",@progbits,f,comdat
        .weak f
        .type f,@function
f:
        v_mov_b32 v0, tile@abs32@lo
        s_cbranch_scc0 exported
        s_setpc_b64 s[30:31]
        .text
        .globl exported
        .protected exported
exported:
        v_mov_b32 v0, common@abs32@hi
        s_branch exported
        .section .init_array,"aw",@init_array
        .quad f
    "#;
    let folder = testkit::tempdir().unwrap();
    let source = round_trip(&build(UNLINKED, "-mcpu=gfx1030 -c", folder.path()), &[]);
    for line in [
        "; Left out: .group",
        "\ts_branch exported",
        "\ts_cbranch_scc0 exported",
        "\t.comm common, 16, 8",
    ] {
        assert!(source.lines().any(|it| it == line), "{line} is not in\n{source}");
    }
    let edit = |source: &str| {
        source
            .replace("\nf:\n", "\nf:\ns_nop 1\n")
            .replace("\nexported:\n", "\nexported:\ns_nop 2\n")
    };
    let edited = Image::read(&assemble(&edit(&source), &folder.path().join("edited")));
    Image::read(&build(&edit(UNLINKED), "-mcpu=gfx1030 -c", folder.path())).assert_same(&edited);
    round_trip(&build(UNLINKED, "-mcpu=gfx1010 -c", folder.path()), &[]);
}

#[test]
#[ignore = "needs clang"]
fn a_distance_that_is_not_understood_is_warned_of() {
    let folder = testkit::tempdir().unwrap();
    for code in
        ["s_getpc_b64 s[0:1]\ns_mov_b64 s[2:3], s[0:1]\ns_add_u32 s2, s2, 100", "s_branch 1000"]
    {
        let object = build(
            &format!(".type f,@function\nf:\n{code}\ns_endpgm\n"),
            "-mcpu=gfx906",
            folder.path(),
        );
        let output = gpuobj("disasm").arg(&object).args(["--style", "asm"]).run();
        for text in [output.stdout, output.stderr] {
            assert!(String::from_utf8(text).unwrap().contains("its distance stays a number"));
        }
        round_trip(&object, &[]);
    }
}

#[test]
#[ignore = "needs clang"]
fn random_words_round_trip_as_code() {
    let folder = testkit::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for target in ["gfx803", "gfx90a", "gfx950", "gfx1010", "gfx1100", "gfx1201", "gfx1250"] {
        let mut source = ".type f,@function\nf:\n".to_owned();
        for index in 0..4000 {
            let word = match random.u8(..8) {
                0 => {
                    0xbf80_0000 | random.u32(..0x40) << 16 | u32::from(random.i16(-200..200) as u16)
                }
                1..4 => random.u32(..) & random.u32(..),
                _ => random.u32(..) & (random.u32(..) | 0xffff_0000) | 0x8000_0000,
            };
            let label = if random.u8(..50) == 0 { format!("label{index}:") } else { String::new() };
            source += &format!("{label} .long {word:#x}\n");
        }
        round_trip(&build(&source, &format!("-mcpu={target}"), folder.path()), &[]);
    }
}

#[test]
#[ignore = "needs clang"]
fn every_bit_of_a_descriptor_stays() {
    let folder = testkit::tempdir().unwrap();
    let is_entry = |bit: &usize| DESCRIPTOR_ENTRY_OFFSET.contains(&(bit / 8));
    for target in
        ["gfx700", "gfx802", "gfx906", "gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"]
    {
        let mut source = String::new();
        for bit in (0..512).filter(|bit| !is_entry(bit)) {
            let mut words = [0_u64; 8];
            words[bit / 64] = 1 << (bit % 64);
            let [a, b, _, c, d, e, f, g] = words;
            source += &format!(
                ".text\n.p2align 8\n.type k{bit},@function\nk{bit}: s_endpgm\n.size k{bit}, 4\n\
                 .rodata\n.p2align 6\n.type k{bit}.kd,@object\n.size k{bit}.kd, 64\n\
                 k{bit}.kd: .quad {a}, {b}, k{bit}@rel64+16, {c}, {d}, {e}, {f}, {g}\n\
                 .globl k{bit}, k{bit}.kd\n.protected k{bit}, k{bit}.kd\n"
            );
        }
        println!("{target}");
        let source = round_trip(&build(&source, &format!("-mcpu={target}"), folder.path()), &[]);
        assert!(source.contains("\t.amdhsa_kernel k0\n") || matches!(target, "gfx802" | "gfx1250"));
    }
}

#[test]
#[ignore = "needs clang"]
fn a_name_never_becomes_a_directive() {
    let folder = testkit::tempdir().unwrap();
    let object = sample_object("gfx942", folder.path());
    let intact = fs::read(&object).unwrap();
    let old = b"_Z9transposePKfPf";
    for (new, is_kept) in [
        (b"a\n.error \"in\" ;  ", false),
        (b"\x1b[2J\r            ", false),
        (b"\" .error \"\\\" /* #", true),
        (b".end_amdhsa_kerne", true),
        (b"s[0:1]+(.-v0), $1", true),
    ] {
        let mut bytes = intact.clone();
        while let Some(at) = bytes.windows(old.len()).position(|window| window == old) {
            bytes[at..][..old.len()].copy_from_slice(new);
        }
        fs::write(&object, bytes).unwrap();
        let source = if is_kept { round_trip(&object, &[]) } else { source_of(&object, &[]) };
        assert_eq!(source.contains("; Warning: the source has another name"), !is_kept);
        assert!(!source.contains(['\x1b', '\r']));
        let again = fs::read(assemble(&source, &folder.path().join("again"))).unwrap();
        let symbols = Elf::parse(again.into()).unwrap();
        assert_eq!(
            symbols.symbols().unwrap().iter().filter(|s| s.name.ends_with(".kd")).count(),
            4
        );
    }
}
