//! Output files appear whole or not at all, and faults of input and output get their true cause.

#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{FileExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};

use gpuobj::object::write_bundle;
use testkit::{RunExt, tempdir};

use crate::{SAXPY, assert_has, gpuobj, parts, rows, saxpy_object};

const WRITERS: [&str; 3] =
    ["size {} -t gfx90a --svg", "cfg {} -t gfx90a -k saxpy --svg", "prune {} --keep gfx90a -o"];

#[test]
fn a_link_to_standard_output_is_written_through() {
    let folder = tempdir().unwrap();
    let [link, direct, redirected] = ["link", "direct", "out"].map(|name| folder.path().join(name));
    symlink("/proc/self/fd/1", &link).unwrap();
    for writer in WRITERS.map(|writer| writer.replace("{}", SAXPY)) {
        gpuobj(&writer).arg(&direct).text();
        for path in [&*link, Path::new("/dev/fd/1"), Path::new("-")] {
            fs::write(&redirected, "before\n").unwrap();
            let stdout = File::options().append(true).open(&redirected).unwrap();
            assert!(gpuobj(&writer).arg(path).stdout(stdout).status().unwrap().success());
            let expected = [b"before\n", &fs::read(&direct).unwrap()[..]].concat();
            assert!(fs::read(&redirected).unwrap() == expected, "{writer} {path:?}");
        }
    }
    assert!(link.is_symlink());
}

#[test]
fn no_command_writes_over_its_input() {
    let folder = tempdir().unwrap();
    let [input, other_name] = ["input", "other"].map(|name| folder.path().join(name));
    fs::copy(SAXPY, &input).unwrap();
    fs::hard_link(&input, &other_name).unwrap();
    for writer in WRITERS.map(|writer| writer.replace("{}", input.to_str().unwrap())) {
        assert_has(&parts(gpuobj(&writer).arg(&other_name).run()).2, "is the input");
        for stdout in ["/dev/fd/1", "-"] {
            let appending = File::options().append(true).open(&input).unwrap();
            let output = gpuobj(&writer).arg(stdout).stdout(appending).output().unwrap();
            assert_has(&parts(output).2, "is the input");
        }
    }
    assert!(fs::read(&input).unwrap() == fs::read(SAXPY).unwrap());
}

/// A bundle whose one entry is a code object and then a hole.
fn large_bundle(path: &Path, size: u64) {
    let object = saxpy_object("gfx90a");
    let mut bundle = write_bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx90a", &object)], 4096);
    const ENTRY_SIZE: std::ops::Range<usize> = 40..48;
    bundle[ENTRY_SIZE].copy_from_slice(&size.to_le_bytes());
    fs::write(path, bundle).unwrap();
    File::options().write(true).open(path).unwrap().set_len(4096 + size).unwrap();
}

fn is_writing_in(process: u32, folder: &Path) -> bool {
    let descriptors = fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
    descriptors
        .filter_map(|entry| entry.path().read_link().ok())
        .any(|file| file.starts_with(folder))
}

#[test]
fn a_signal_leaves_no_partial_file() {
    let folder = tempdir().unwrap();
    let folder = folder.path().canonicalize().unwrap();
    large_bundle(&folder.join("large"), 4 << 30);
    for command in ["prune large --keep gfx90a -o out/small", "extract large -o out"] {
        for (name, number) in [("-TERM", 15), ("-KILL", 9)] {
            let out = folder.join("out");
            fs::create_dir_all(&out).unwrap();
            let mut child = gpuobj(command).current_dir(&folder).spawn().unwrap();
            while !is_writing_in(child.id(), &out) {
                assert!(child.try_wait().unwrap().is_none(), "{command} ended first");
            }
            // Only a file without a name can be gone after SIGKILL, and not every file system has those.
            let is_nameless = fs::read_dir(&out).unwrap().count() == 0;
            Command::new("sh").args(["-c", "kill $0 $1", name, &child.id().to_string()]).text();
            assert_eq!(child.wait().unwrap().signal(), Some(number));
            let left = fs::read_dir(&out).unwrap().count();
            assert!(left == 0 || name == "-KILL" && !is_nameless, "{command} {name}");
            fs::remove_dir_all(&out).unwrap();
        }
    }
}

#[test]
fn a_file_that_changes_while_it_is_read_is_named_as_the_cause() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("library");
    let object = saxpy_object("gfx90a");
    let bundle = write_bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx90a", &object)], 4096);
    let mut padded = bundle.clone();
    padded.resize(bundle.len().next_multiple_of(4096), 0);
    let truncate = |file: &File| file.set_len(100).unwrap();
    let overwrite = |file: &File| file.write_all_at(&bundle, padded.len() as u64 * 400).unwrap();
    for change in [&truncate as &dyn Fn(&File), &overwrite] {
        fs::write(&path, padded.repeat(400)).unwrap();
        let mut command = gpuobj("disasm");
        let mut child =
            command.arg(&path).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0; 100]).unwrap();
        change(&File::options().write(true).open(&path).unwrap());
        let (status, _, errors) = parts(child.wait_with_output().unwrap());
        assert_eq!(status, Some(2), "{errors}");
        assert_has(
            &errors,
            "library: the file was truncated or overwritten while it was being read",
        );
    }
}

#[test]
fn json_escapes_what_a_terminal_would_act_on() {
    let folder = tempdir().unwrap();
    let name = "a\u{9b}31m\u{202e}\u{7f}é";
    fs::copy(SAXPY, folder.path().join(name)).unwrap();
    for command in ["list", "kernels", "check --gpu gfx90a"] {
        let text = gpuobj(command).args([name, "--json"]).current_dir(&folder).text();
        assert_has(&text, r"a\u009b31m\u202e\u007fé");
        assert_eq!(rows(gpuobj(command).arg(name).current_dir(&folder))[0]["file"], name);
    }
}
