//! Choosing input and printing, on the sample.

use std::fs;
use std::io::{Seek, SeekFrom, Write};
use std::process::Stdio;

use gpuobj_object::write_bundle;
use testkit::{RunExt, tempdir};
use unicode_width::UnicodeWidthStr;

use super::support::*;

#[test]
fn a_target_is_taken_in_any_spelling() {
    for target in
        ["gfx90a", "GFX90A", " gfx90a:xnack+", "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-"]
    {
        let rows = rows(gpuobj("list", saxpy()).args(["--target", target]));
        assert_eq!(column(&rows, "target"), ["gfx90a"], "{target}");
    }
    let rows = rows(gpuobj("list", saxpy()).args(["--target", "gfx942", "--target", "gfx1100"]));
    assert_eq!(column(&rows, "target"), ["gfx1100", "gfx942"]);
}

#[test]
fn a_feature_keeps_out_code_for_the_other_setting() {
    let list = |target| gpuobj("list", sample("v1.ccob")).args(["--target", target]).run();
    assert!(list("gfx90a").status.success());
    failure(list("gfx90a:xnack-"), &["gfx90a:xnack-", "gfx90a:xnack+", "gfx11-generic"]);
}

#[test]
fn a_filter_that_matches_nothing_names_what_is_there() {
    let kernels = |flags: [&str; 2]| gpuobj("kernels", saxpy()).args(flags).run();
    failure(kernels(["--target", "gfx1030"]), &["saxpy.hipfb", "gfx1030", "gfx90a", "gfx942"]);
    failure(kernels(["--target", "gfx9o8"]), &["did you mean gfx908"]);
    failure(kernels(["--kernel", "gemm"]), &["gemm", "saxpy", "reduce"]);
}

#[test]
fn a_kernel_is_found_by_any_part_of_either_name() {
    let count =
        |name| rows(gpuobj("kernels", saxpy()).args(["-t", "gfx90a", "--kernel", name])).len();
    assert_eq!(
        ["reduce", "reduce < float >", "_Z6reduceId", "floatconst*"].map(count),
        [2, 1, 1, 2]
    );
}

#[test]
fn an_exact_name_wins_over_longer_ones_in_other_code_objects() {
    let mut longer = saxpy_object("gfx942");
    replace_all(&mut longer, b"transpose", b"saxpy_two");
    replace_all(&mut longer, b"saxpy\0", b"daxpy\0");
    replace_all(&mut longer, b"\xa5saxpy", b"\xa5daxpy");
    replace_all(&mut longer, b"saxpy.kd", b"daxpy.kd");
    let entries =
        [(format!("{AMD}gfx942"), longer), (format!("{AMD}gfx90a"), saxpy_object("gfx90a"))];
    let names = |pattern| {
        let json = gpuobj("kernels", "-")
            .args(["--json", "-k", pattern])
            .text_with(write_bundle(&entries, 1));
        column(&serde_json::from_str::<Vec<_>>(&json).unwrap(), "demangled").join(" ")
    };
    assert_eq!(names("saxp"), "saxpy_two(float const*, float*) saxpy");
    assert_eq!(names("saxpy"), "saxpy");
}

#[test]
fn sorting_puts_the_worst_first_and_one_kernel_gets_advice() {
    // The tile is 64 * 65 floats. A fourth workgroup of four waves fits at 65536 / 4 bytes.
    let rows = rows(gpuobj("kernels", saxpy()).args(["-t", "gfx90a", "--sort", "occupancy"]));
    assert_eq!((&rows[0]["lds_bytes"], &rows[0]["occupancy"]), (&16640.into(), &3.into()));
    assert_eq!(rows[0]["limited_by"], "lds");
    assert!(rows[1]["limited_by"].is_null());
    let text = gpuobj("kernels", saxpy()).args(["-t", "gfx90a", "-k", "transpose"]).text();
    assert!(text.contains("256 LDS bytes fewer would give 4 waves"), "{text}");
    assert_eq!(gpuobj("kernels", saxpy()).args(["--spills", "--json"]).text(), "[]\n");
}

#[test]
fn a_listed_uri_opens_even_with_spaces_and_past_4_gib() {
    let dir = tempdir().unwrap();
    let (path, object) = (dir.path().join("my lib #1%.bin"), saxpy_object("gfx90a"));
    let offset = 5_u64 << 30;
    let mut bundle = write_bundle(&[(format!("{AMD}gfx90a"), &object)], 4096);
    bundle[32..40].copy_from_slice(&offset.to_le_bytes());
    let mut file = fs::File::create(&path).unwrap();
    file.write_all(&bundle[..4096]).unwrap();
    file.seek(SeekFrom::Start(offset)).unwrap();
    file.write_all(&object).unwrap();

    let listed = rows(&mut gpuobj("list", &path));
    let uri = listed[0]["uri"].as_str().unwrap();
    assert!(
        uri.ends_with(&format!("/my%20lib%20%231%25.bin#offset={offset}&size={}", object.len()))
    );
    let in_hex = uri.replace(&format!("#offset={offset}"), "?offset=0X140000000");
    for uri in [uri, &in_hex] {
        assert_eq!(rows(&mut gpuobj("kernels", uri)).len(), 4);
        assert_eq!(rows(&mut gpuobj("list", uri))[0]["uri"], listed[0]["uri"]);
    }
    failure(gpuobj("list", format!("{uri}0")).run(), &["offset 0x140000000", "truncated"]);
    failure(gpuobj("list", "memory://12#offset=0x1000&size=8").run(), &["running process"]);
}

#[test]
fn a_folder_passes_over_files_without_gpu_code() {
    let dir = tempdir().unwrap();
    fs::write(dir.path().join("notes.hsaco"), "text").unwrap();
    fs::write(dir.path().join("empty"), "").unwrap();
    failure(gpuobj("list", dir.path()).run(), &["no GPU code"]);
    fs::create_dir(dir.path().join("lib")).unwrap();
    fs::copy(saxpy(), dir.path().join("lib/kernels.txt")).unwrap();
    let rows = rows(&mut gpuobj("list", dir.path()));
    assert_eq!(rows.len(), 3);
    assert!(column(&rows, "file").iter().all(|file| file.ends_with("kernels.txt")));
}

#[test]
#[cfg(unix)]
fn a_linked_file_is_listed_once() {
    let dir = tempdir().unwrap();
    fs::copy(saxpy(), dir.path().join("inside")).unwrap();
    for (link, file) in [("a", saxpy()), ("b", saxpy()), ("c", "inside".into()), ("d", ".".into())]
    {
        std::os::unix::fs::symlink(file, dir.path().join(link)).unwrap();
    }
    let rows = rows(gpuobj("list", ".").args(["-t", "gfx90a"]).current_dir(&dir));
    assert_eq!(column(&rows, "file"), ["./a", "./inside"]);
}

#[test]
fn extracting_never_replaces_the_input() {
    let dir = tempdir().unwrap();
    let input = dir.path().join("a.0.gfx90a.hsaco");
    fs::copy(saxpy(), &input).unwrap();
    failure(gpuobj("extract", &input).arg("-o").arg(dir.path()).run(), &["is the input"]);
    assert!(fs::read(input).unwrap() == fs::read(saxpy()).unwrap());
}

#[test]
fn tables_fit_the_terminal_and_files_get_whole_names() {
    for width in [50, 60, 80, 120] {
        for command in [&["list", "--all"][..], &["list"], &["kernels"]] {
            let mut gpuobj = gpuobj(command[0], saxpy());
            let text =
                gpuobj.arg(saxpy()).args(&command[1..]).env("COLUMNS", width.to_string()).text();
            assert!(text.lines().all(|line| line.width() <= width), "{width}:\n{text}");
        }
    }
    let name = "void reduce<double>(double const*, double*, unsigned int, unsigned int)\n";
    assert!(gpuobj("kernels", saxpy()).text().contains(name));
}

#[test]
fn a_narrow_terminal_still_names_each_kernel() {
    for width in ["0", "20", "40"] {
        let text = gpuobj("kernels", saxpy()).env("COLUMNS", width).text();
        assert!(text.contains("transpose") && text.contains("saxpy"), "{width}:\n{text}");
    }
}

#[test]
fn a_kernel_is_found_by_the_name_that_a_profiler_prints() {
    for name in ["saxpy.kd", "saxpy [clone .kd]", "saxpy (.kd)"] {
        let rows = rows(gpuobj("kernels", saxpy()).args(["-t", "gfx90a", "-k", name]));
        assert_eq!(column(&rows, "name"), ["saxpy"]);
    }
}

#[test]
fn a_pasted_list_of_targets_is_taken() {
    for list in ["gfx90a;gfx942", "gfx90a, gfx942,", "['gfx90a', 'gfx942']", "gfx90a\r\ngfx942"] {
        let listed = rows(gpuobj("list", saxpy()).args(["-t", list]));
        assert_eq!(column(&listed, "target"), ["gfx90a", "gfx942"]);
        let checked = rows(gpuobj("check", saxpy()).args(["--gpu", list]));
        assert_eq!(column(&checked, "gpu"), ["gfx90a", "gfx942"]);
    }
    failure(gpuobj("check", saxpy()).arg("--gpu=,").run(), &["no GPU is named"]);
}

#[test]
fn the_symbol_after_a_pasted_address_is_no_address() {
    let pasted = "0x10 <add>, 0x20 <reduce<float>(float*, int)+16> <0x30> <40>";
    let rows = rows(gpuobj("symbolize", saxpy()).args(["-t", "gfx90a", pasted]));
    assert_eq!(column(&rows, "address"), ["0x10", "0x20", "0x30", "0x40"]);
    failure(gpuobj("symbolize", saxpy()).args(["-t", "gfx90a", ""]).run(), &["no address"]);
}

#[test]
fn a_no_keeps_its_status_when_the_pipe_is_closed() {
    for flags in [&[][..], &["--json"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = gpuobj("check", saxpy()).arg("--gpu=gfx803").args(flags).stdout(writer).run();
        assert_eq!(output.status.code(), Some(1));
    }
}

#[test]
fn names_from_the_input_stay_text() {
    let mut object = saxpy_object("gfx90a");
    replace_all(&mut object, b"saxpy", b"\x1b[2J\"");
    let bundle = write_bundle(&[(format!("{AMD}../../\x1b[2J\n"), object)], 1);
    for command in ["list", "kernels", "symbols", "metadata"] {
        let text = gpuobj(command, "-").text_with(&bundle);
        assert!(text.contains("[2J") && !text.contains('\x1b'), "{text}");
    }
    let json = gpuobj("kernels", "-").arg("--json").text_with(&bundle);
    assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap()[0]["name"], "\x1b[2J\"");
    let missed = gpuobj("kernels", "-").args(["-k", "gemm"]).run_with(&bundle);
    assert!(!missed.stderr.contains(&0x1b));

    let dir = tempdir().unwrap();
    let out = dir.path().join("a/b/c");
    gpuobj("extract", "-").arg("-o").arg(&out).text_with(&bundle);
    let files = walkdir::WalkDir::new(dir.path()).into_iter().map(Result::unwrap);
    let files: Vec<_> = files.filter(|file| file.file_type().is_file()).collect();
    assert!(files.len() == 1 && files[0].path().parent() == Some(&out), "{files:?}");
}

#[test]
fn entries_for_one_target_are_extracted_to_different_files() {
    let id = format!("{AMD}gfx90a");
    let (dir, bundle) = (tempdir().unwrap(), write_bundle(&[(&id, "first"), (&id, "second")], 1));
    let paths = gpuobj("extract", "-").arg("-o").arg(dir.path()).text_with(bundle);
    let contents: Vec<_> = paths.lines().map(|path| fs::read_to_string(path).unwrap()).collect();
    assert_eq!(contents, ["first", "second"]);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for command in ["list", "kernels", "symbols", "metadata"] {
        for flags in [&[][..], &["--json"]] {
            let (reader, writer) = std::io::pipe().unwrap();
            drop(reader);
            let output =
                gpuobj(command, saxpy()).args(flags).stdout(writer).stderr(Stdio::piped()).run();
            assert!(output.status.success() && output.stderr.is_empty(), "{command}: {output:?}");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    for command in ["list", "kernels", "symbols", "metadata"] {
        let full = fs::File::create("/dev/full").unwrap();
        failure(gpuobj(command, saxpy()).stdout(full).run(), &["No space left"]);
    }
}
