//! The listing for people.

use std::process::Stdio;

use gpuobj_analysis::listing::Listing;
use gpuobj_object::{AmdObject, CodeObject};
use testkit::tempdir;

use super::*;

fn disasm(arguments: &[&str]) -> Command {
    let mut command = gpuobj("disasm", &sample());
    command.args(["--target", "gfx90a"]).args(arguments);
    command
}

#[test]
fn a_kernel_is_found_by_part_of_its_demangled_name() {
    let listing = disasm(&["--kernel", "reduce< double >"]).text();
    assert_has(
        &listing,
        "\nvoid reduce<double>(double const*, double*, unsigned int, unsigned int):\n",
    );
    assert_has(&listing, "\n; _Z6reduceIdEvPKT_PS0_jj\n; kernel, ");
    assert_eq!(listing.matches("; kernel").count(), 1);
    assert_has(&refusal(&mut disasm(&["--kernel", "gemm"])), "transpose");
}

#[test]
fn each_label_stands_where_its_branches_go() {
    let listing = disasm(&[]).text();
    let plain = disasm(&["--style", "objdump"]).text();
    let plain: std::collections::HashMap<_, _> = objdump_instructions(&plain).into_iter().collect();
    let mut branches = 0;
    for function in listing.split("\n\n") {
        for (address, text) in listed_instructions(function) {
            let Some((_, label)) = text.split_once(" .LBB") else {
                assert_eq!(text, plain[&address]);
                continue;
            };
            let words = plain[&address].split_once(' ').unwrap().1.parse::<u16>().unwrap() as i16;
            let after_label = function.split_once(&format!("\n.LBB{label}:")).unwrap().1;
            assert_eq!(
                listed_instructions(after_label)[0].0 as i64,
                address as i64 + 4 + 4 * i64::from(words)
            );
            branches += 1;
        }
    }
    assert!(branches > 10);
    // `reduce` has two loops and two instances, and `transpose` has two loops.
    assert_eq!(listing.matches("; loop head, depth 1").count(), 6);
}

#[test]
fn colour_adds_nothing_but_colour() {
    let colored = disasm(&["--source"]).env("CLICOLOR_FORCE", "1").text();
    assert_has(&colored, "\x1b[");
    assert_eq!(anstream::adapter::strip_str(&colored).to_string(), disasm(&["--source"]).text());
}

#[test]
fn names_and_comments_fit_the_terminal() {
    let listing = disasm(&["--source", "-k", "reduce<double>"]).env("COLUMNS", "40").text();
    let mut prose = listing.lines().filter(|line| !line.starts_with("  "));
    assert!(prose.all(|line| line.chars().count() <= 40), "{listing}");
}

#[test]
fn a_name_cannot_drive_the_terminal() {
    let dir = tempdir().unwrap();
    let file =
        write(dir.path(), "object", replaced(sample_object("gfx90a"), b"saxpy", b"\x1b[2J\n"));
    for style in ["annotated", "objdump"] {
        let listing = gpuobj("disasm", &file).args(["--style", style, "-t", "gfx90a"]).text();
        assert!(!listing.contains('\x1b'));
        assert_has(&listing, r"\u{1b}[2J\n");
    }
}

#[test]
fn source_lines_come_from_where_the_folder_is_mapped_to() {
    const LINE: &str = "; saxpy.hip:32  y[i] = a * x[i] + y[i];\n";
    assert_has(&disasm(&["-k", "saxpy", "--source"]).text(), LINE);

    let dir = tempdir().unwrap();
    let (status, listing, warning) =
        outcome(disasm(&["-k", "saxpy", "--source"]).current_dir(&dir));
    assert_eq!(status, 0);
    assert_has(&listing, "samples/saxpy.hip:32\n");
    assert_has(&warning, "--source-map");

    let source = fs::read_to_string(sample().with_extension("hip")).unwrap();
    fs::create_dir(dir.path().join("moved")).unwrap();
    write(dir.path(), "moved/saxpy.hip", format!("\u{feff}{}", source.replace('\n', "\r\n")));
    for map in ["samples=moved", "./samples/=moved/"] {
        assert_has(&disasm(&["-k", "saxpy", "--source-map", map]).current_dir(&dir).text(), LINE);
    }
}

#[test]
fn damaged_dwarf_is_reported_after_the_whole_listing() {
    use gpuobj_object::{AmdObject, CodeObject};
    let mut bytes = sample_object("gfx90a");
    let object = AmdObject::parse(bytes.clone().into()).unwrap();
    let lines = object.elf().section(".debug_line").unwrap().offset as usize;
    bytes[lines..lines + 16].fill(0xee);
    let dir = tempdir().unwrap();
    let (status, listing, error) =
        outcome(gpuobj("disasm", &write(dir.path(), "object", bytes)).arg("--source"));
    assert_eq!((status, listing.matches("; kernel").count()), (2, 4));
    assert_has(&error, "damaged DWARF");
}

#[test]
fn an_unknown_processor_does_not_hide_the_other_objects() {
    let mut unknown = sample_object("gfx90a");
    unknown[48] = 0xfe;
    let known = sample_object("gfx942");
    let ids = ["hipv4-amdgcn-amd-amdhsa--gfx9999", "hipv4-amdgcn-amd-amdhsa--gfx942"];
    let bundle = gpuobj_object::write_bundle(&[(ids[0], &unknown), (ids[1], &known)], 4096);
    let dir = tempdir().unwrap();
    let (status, listing, error) =
        outcome(&mut gpuobj("disasm", &write(dir.path(), "bundle", bundle)));
    assert_eq!((status, listing.matches("; kernel").count()), (2, 4));
    assert_has(&error, "gfx9999: cannot decode");
}

#[test]
#[ignore = "needs librocrand"]
fn a_closed_pipe_ends_quietly_and_a_full_disk_does_not() {
    for style in ["annotated", "objdump"] {
        let mut command = gpuobj("disasm", &testkit::inputs::rocrand());
        let mut child = command
            .args(["--style", style])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        std::io::Read::read_exact(&mut child.stdout.take().unwrap(), &mut [0; 100_000]).unwrap();
        let Output { status, stderr, .. } = child.wait_with_output().unwrap();
        assert_eq!((status.code(), &*stderr), (Some(0), &b""[..]));
        assert_has(
            &refusal(command.stdout(fs::File::create("/dev/full").unwrap())),
            "No space left",
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn wave_size_and_true16_are_those_of_the_code() {
    const HALVES: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global half2 *p, global int *q) {
          half2 a = p[__builtin_amdgcn_workitem_id_x()];
          q[0] = a.x > a.y ? q[1] : q[2];
          p[1] = (half2)(a.y / a.x, a.x / (a.y + (half)3));
        }";
    let dir = tempdir().unwrap();
    for (processor, flags, feature, note) in [
        ("gfx1030", &["-mwavefrontsize64"][..], "+wavefrontsize64", "wave64\n"),
        (
            "gfx1201",
            &["-Xclang", "-target-feature", "-Xclang", "+real-true16"],
            "+real-true16",
            "wave32, true16\n",
        ),
    ] {
        let file = compile(dir.path(), "k", HALVES, processor, flags);
        let listing = gpuobj("disasm", &file).text();
        assert_has(&listing, note);
        let listed = listed_instructions(&listing);
        let llvm = |flags: &[&str]| llvm("llvm-objdump").arg("-d").args(flags).arg(&file).text();
        assert_eq!(
            listed,
            objdump_instructions(&llvm(&[&format!("--mattr={feature}")]))[..listed.len()]
        );
        assert_ne!(listed, objdump_instructions(&llvm(&[]))[..listed.len()]);
    }
    assert_has(
        &gpuobj("disasm", &compile(dir.path(), "k", LOOPS, "gfx1201", &[])).text(),
        "wave32\n",
    );
}

#[test]
#[ignore = "needs clang-22"]
fn pointers_are_named_in_linked_and_relocatable_objects() {
    let dir = tempdir().unwrap();
    for (processor, flags) in
        [("gfx900", &[][..]), ("gfx1201", &["-c", "-ffunction-sections"]), ("gfx1250", &[])]
    {
        let file = compile(dir.path(), "loops", LOOPS, processor, flags);
        let (_, listing, warning) = outcome(gpuobj("disasm", &file).arg("--source"));
        ["  ; table\n", "  ; counter\n", "  ; square\n", "square:\n; function"]
            .iter()
            .for_each(|part| assert_has(&listing, part));
        assert_has(&warning, "compile with -g");
    }
}

#[test]
#[ignore = "needs clang-15"]
fn a_v2_header_is_shown_as_the_fields_that_clang_wrote() {
    let dir = tempdir().unwrap();
    let compile = |flag| {
        let flags = ["-cl-std=CL2.0", "-mcpu=gfx900", "-mcode-object-version=2", flag];
        testkit::compile_with(Command::new("clang-15"), dir.path(), "v2", LOOPS, &flags)
    };
    let assembly = fs::read_to_string(compile("-S")).unwrap();
    let listing = gpuobj("disasm", &compile("-O2")).args(["-k", "nest"]).text();
    for field in [
        "kernarg_segment_byte_size",
        "wavefront_sgpr_count",
        "workitem_vgpr_count",
        "user_sgpr_count",
    ] {
        let written = assembly.lines().map(str::trim).find(|line| line.starts_with(field)).unwrap();
        assert_has(&listing, &format!("    {written}\n"));
    }
    assert!(!listing.contains(".long"), "{listing}");
    assert_has(&listing, "loop head, depth 2");

    // A kernel's code starts after its symbol here, and must choose it all the same.
    let object = AmdObject::parse(fs::read(compile("-O2")).unwrap().into()).unwrap();
    let listing = Listing::new(&object).only([object.kernels().unwrap()[0].code.clone()]);
    let mut texts = [Vec::new(), Vec::new()];
    listing.write(&mut texts[0]).unwrap();
    listing.write_objdump("v2", &mut texts[1]).unwrap();
    for text in texts {
        assert_eq!(String::from_utf8(text).unwrap().matches("s_endpgm").count(), 1);
    }
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn undecodable_words_are_data_and_the_listing_goes_on() {
    let dir = tempdir().unwrap();
    let source = assembly_kernel(".long 0xffffffff\nown_label:\ns_endpgm\n.byte 7");
    let listing = gpuobj("disasm", &assemble(dir.path(), "k.o", "gfx900", &source)).text();
    assert_eq!(
        listed_instructions(&listing),
        [(0, ".long 0xffffffff"), (4, "s_endpgm"), (8, ".byte 0x07")]
    );
    assert_has(&listing, "\nown_label:\n");
}

#[test]
#[ignore = "needs ocloc"]
fn a_zebin_has_sizes_and_diffs_but_no_graph() {
    let dir = tempdir().unwrap();
    write(
        dir.path(),
        "k.cl",
        "kernel void one(global int *p) { *p = 1; }\nkernel void two(global int *p) {\n*p *= 7;\n}",
    );
    let mut ocloc = Command::new("ocloc");
    ocloc.args(
        "compile -file k.cl -device dg2 -options -g --format zebin -output k -output_no_suffix"
            .split(' '),
    );
    ocloc.current_dir(&dir).text();
    let zebin = ["k", "k.bin"]
        .map(|name| dir.path().join(name))
        .into_iter()
        .find(|path| path.exists())
        .unwrap();

    assert_has(&refusal(gpuobj("disasm", &zebin).args(["--style", "objdump"])), "AMD code only");
    assert_has(&refusal(gpuobj("cfg", &zebin).args(["-k", "two"])), "AMD code only");
    assert_eq!(gpuobj("diff", &zebin).arg(&zebin).text(), "no change in 2 kernels\n");
    assert!(rows(&mut gpuobj("size", &zebin)).iter().any(|row| row["name"] == "two"));
}

/// Without true16, LLVM's text for these shows the low halves.
#[test]
#[ignore = "needs LLVM 22"]
fn a_high_half_is_never_hidden_on_gfx12() {
    let dir = tempdir().unwrap();
    for processor in ["gfx1201", "gfx1250"] {
        for line in [
            "v_mul_f16_e64 v2.h, v0.h, v1.l",
            "v_mul_f16_e64 v2.l, v0.l, v1.h",
            "v_cvt_f32_f16_e64 v2, v0.h",
            "v_cmp_lt_f16_e64 s0, v0.l, v1.h",
            "v_cndmask_b16 v2.h, v0.l, v1.l, s0",
            "v_add_f16_e64_dpp v2.h, v0.l, v1.l",
            "v_add_f16_e32 v0.l, v1.h, v2.l",
            "v_mov_b16_e32 v0.h, 1",
        ] {
            let control = if line.contains("dpp") { " row_shl:1" } else { "" };
            let file = dir.path().join("k.o");
            let mut mc = llvm("llvm-mc");
            mc.args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj", "-mattr=+real-true16", "-o"]);
            mc.arg(&file).arg(format!("-mcpu={processor}")).text_with(format!("{line}{control}"));
            assert_has(&gpuobj("disasm", &file).text(), line);
        }
    }
}

#[test]
#[ignore = "needs clang-22"]
fn source_lines_are_counted_as_the_compiler_counts_them_whatever_ends_them() {
    let dir = tempdir().unwrap();
    for end in ["\r", "\r\n"] {
        let source = "//\nkernel void k(global int *a)\n{\n a[0] = 7;\n}\n".replace('\n', end);
        let file = compile(dir.path(), "k", &source, "gfx90a", &["-g"]);
        assert_has(&gpuobj("disasm", &file).arg("--source").text(), "k.cl:4  a[0] = 7;\n");
    }
}
