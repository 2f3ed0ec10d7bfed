//! What `prune` turns down, each time with a reason and without leaving a file.

use std::fs;
use std::path::Path;
use std::process::Command;

use gpuobj_object::{Container, Elf, write_bundle};
use testkit::RunExt;

use crate::fixture::{BUILT, link};
use crate::prune;

pub fn assert_refused(command: &mut Command, folder: &Path, reason: &str) {
    let files = || fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    let contents = || {
        files().map(|file| (fs::read(&file).ok(), file)).collect::<std::collections::BTreeSet<_>>()
    };
    let before = contents();
    let output = command.run();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(2) && message.contains(reason), "{reason:?}: {message}");
    assert!(contents() == before, "{reason:?}: the folder changed");
}

fn small_bundle() -> Vec<u8> {
    let entry = |target| (format!("hipv4-amdgcn-amd-amdhsa--{target}"), vec![7; 100_000]);
    write_bundle(&["gfx906", "gfx90a:xnack+"].map(entry), 4096)
}

#[test]
fn a_gpu_that_would_be_left_with_nothing_is_refused() {
    let folder = testkit::tempdir().unwrap();
    let [input, output] = ["input", "output"].map(|name| folder.path().join(name));
    fs::write(&input, small_bundle()).unwrap();
    for gpu in ["gfx1100", "gfx90a:xnack-"] {
        let reason = format!("nothing for {gpu}: it has gfx906, gfx90a:xnack+");
        assert_refused(&mut prune(&input, &["gfx906", gpu], &output), folder.path(), &reason);
    }
}

#[test]
fn the_input_is_never_the_output_under_any_name() {
    let folder = testkit::tempdir().unwrap();
    let [input, link, dotted] = ["input", "link", "./input"].map(|name| folder.path().join(name));
    fs::write(&input, small_bundle()).unwrap();
    std::os::unix::fs::symlink(&input, &link).unwrap();
    for (input, output) in [(&input, &input), (&input, &dotted), (&link, &input), (&input, &link)] {
        assert_refused(&mut prune(input, &["gfx906"], output), folder.path(), "is the input");
    }
    let stdin = fs::File::open(&input).unwrap();
    let redirected = prune(Path::new("-"), &["gfx906"], &input).stdin(stdin).output().unwrap();
    assert!(String::from_utf8(redirected.stderr).unwrap().contains("is the input"));
    assert_eq!(fs::read(&input).unwrap(), small_bundle());
}

#[test]
fn the_output_may_be_a_link_or_standard_output() {
    let folder = testkit::tempdir().unwrap();
    let [input, link, output] = ["input", "link", "output"].map(|name| folder.path().join(name));
    fs::write(&input, small_bundle()).unwrap();
    fs::write(&output, "old").unwrap();
    std::os::unix::fs::symlink(&output, &link).unwrap();
    assert!(prune(&input, &["gfx906"], &link).text().contains("removed"));
    assert!(link.is_symlink());
    let piped = prune(&input, &["gfx906"], Path::new("-")).current_dir(&folder).output().unwrap();
    assert_eq!(piped.stdout, fs::read(&output).unwrap());
}

#[test]
fn a_refusal_names_the_kind_of_file_or_the_truncation() {
    let folder = testkit::tempdir().unwrap();
    let [input, output] = ["input", "output"].map(|name| folder.path().join(name));
    let program = fs::read("/bin/sh").unwrap();
    for (bytes, reason) in [
        (&b"!<arch>\n"[..], "an archive"),
        (b"MZ", "a Windows library"),
        (&program[..30], "truncated within its ELF header"),
        (&program[..5000], "truncated: its section headers"),
    ] {
        fs::write(&input, bytes).unwrap();
        assert_refused(&mut prune(&input, &["gfx906"], &output), folder.path(), reason);
    }
}

#[test]
fn a_write_that_fails_leaves_the_old_output() {
    let folder = testkit::tempdir().unwrap();
    let [input, output] = ["input", "output"].map(|name| folder.path().join(name));
    fs::write(&input, small_bundle()).unwrap();
    fs::write(&output, "old").unwrap();
    // A limit on file sizes fails a write midway, as a full disk does.
    let command = prune(&input, &["gfx906"], &output);
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 20; exec "$0" "$@""#]);
    limited.arg(command.get_program()).args(command.get_args());
    assert_refused(&mut limited, folder.path(), "cannot write");
    assert_refused(&mut prune(&input, &["gfx906"], folder.path()), folder.path(), "cannot write");
}

#[test]
#[ignore = "needs clang and lld"]
fn a_layout_that_is_not_understood_is_refused() {
    let folder = testkit::tempdir().unwrap();
    let [input, output] = ["input", "output"].map(|name| folder.path().join(name));
    let refused =
        |reason| assert_refused(&mut prune(&input, &["gfx1030"], &output), folder.path(), reason);
    let library = |flags: &str| {
        link(&input, &format!("first.plain.o second.plain.o -fuse-ld=lld -shared {flags}"))
    };

    fs::copy(BUILT.join("first.plain.o"), &input).unwrap();
    refused("not linked");
    link(&input, "-shared");
    refused("no .hip_fatbin");
    for (flags, reason) in [
        ("-Wl,--emit-relocs", "--emit-relocs"),
        ("-Wl,--pack-dyn-relocs=android", "DT_ANDROID_RELA"),
        ("-Wl,-z,rel", "DT_REL format"),
        ("-Wl,--defsym=inside=ADDR(.hip_fatbin)+8", "not at a bundle's start"),
    ] {
        library(flags);
        refused(reason);
    }

    library("-s");
    let good = fs::read(&input).unwrap();
    let records =
        Elf::parse(good.clone().into()).unwrap().section(".hipFatBinSegment").unwrap().offset
            as usize;
    for (offset, bytes, reason) in [
        (good.len(), &b"signature"[..], "belong to no section"),
        (records + 4, &[2], "of an unknown kind"),
        (records + 24, &[0; 8], "no registration record points at the bundle"),
        (18, &[183], "not for x86-64"),
    ] {
        let mut damaged = good.clone();
        damaged.splice(offset..good.len().min(offset + bytes.len()), bytes.iter().copied());
        fs::write(&input, damaged).unwrap();
        refused(reason);
    }
}

#[test]
#[ignore = "needs clang and lld"]
fn damaged_headers_give_an_error_or_a_file_with_the_kept_code() {
    let folder = testkit::tempdir().unwrap();
    let path = folder.path().join("input");
    link(&path, "first.plain.o second.plain.o -fuse-ld=lld -pie -Wl,-z,pack-relative-relocs");
    let good = fs::read(&path).unwrap();
    let (mut random, mut pruned) = (fastrand::Rng::with_seed(9), 0);
    for _ in 0..3000 {
        let mut bytes = good.clone();
        for _ in 0..random.usize(1..4) {
            let at = if random.bool() {
                random.usize(..3000)
            } else {
                good.len() - random.usize(8..7000)
            };
            let (small, large) = (random.u64(..5000), random.u64(..));
            let value = [0, u64::MAX, small, large][random.usize(..4)].to_le_bytes();
            let width = 1 << random.usize(..4);
            bytes[at / width * width..][..width].copy_from_slice(&value[..width]);
        }
        if let Ok(result) =
            gpuobj_prune::prune(&Container::new(bytes.into()), &["gfx1030".parse().unwrap()])
        {
            let mut output = Vec::new();
            result.write_to(&mut output).unwrap();
            let entries = Container::new(output.into()).entries();
            assert!(entries.map(|entry| entry.unwrap().target() == Some("gfx1030")).eq([true; 2]));
            pruned += 1;
        }
    }
    assert!((500..2900).contains(&pruned), "{pruned}");
}
