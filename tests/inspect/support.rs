use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use gpuobj_object::Container;
use serde_json::Value;
use testkit::{RunExt, inputs};

pub const AMD: &str = "hipv4-amdgcn-amd-amdhsa--";

pub fn gpuobj(command: &str, file: impl AsRef<OsStr>) -> Command {
    let mut gpuobj = Command::new(env!("CARGO_BIN_EXE_gpuobj"));
    gpuobj.env_remove("COLUMNS").env_remove("CLICOLOR_FORCE").arg(command).arg(file);
    gpuobj
}

/// Four kernels for each of gfx1100, gfx90a and gfx942, in that order.
pub fn saxpy() -> PathBuf {
    inputs::workspace().join("samples/saxpy.hipfb")
}

pub fn saxpy_object(target: &str) -> Vec<u8> {
    let mut entries = Container::read(saxpy()).unwrap().entries().map(Result::unwrap);
    entries.find(|entry| entry.target() == Some(target)).unwrap().data().to_vec()
}

pub fn sample(name: &str) -> PathBuf {
    inputs::workspace().join("tests/samples/containers").join(name)
}

pub fn rows(command: &mut Command) -> Vec<Value> {
    serde_json::from_str(&command.arg("--json").text()).unwrap()
}

pub fn column<'a>(rows: &'a [Value], key: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[key].as_str().unwrap()).collect()
}

/// Requires status 2 and a message with all these words, and returns standard output.
#[track_caller]
pub fn failure(output: Output, words: &[&str]) -> String {
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2), "{message}");
    for word in words {
        assert!(message.contains(word), "no {word:?} in: {message}");
    }
    String::from_utf8(output.stdout).unwrap()
}

/// Extracts a file's code objects, and returns their paths in file order.
pub fn extract(file: &Path, dir: &Path, flags: &[&str]) -> Vec<PathBuf> {
    gpuobj("extract", file).arg("-o").arg(dir).args(flags).text().lines().map(Into::into).collect()
}

pub fn replace_all(data: &mut [u8], old: &[u8], new: &[u8]) {
    let places: Vec<_> = (0..data.len()).filter(|&at| data[at..].starts_with(old)).collect();
    assert!(!places.is_empty());
    places.into_iter().for_each(|at| data[at..at + old.len()].copy_from_slice(new));
}

/// Runs a command with 2 GB of memory and 5 s of CPU time.
pub fn capped(command: &str, input: &[u8]) -> Output {
    let script = r#"ulimit -v 2000000 && ulimit -t 5 && exec "$0" "$1" -"#;
    let mut shell = Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_gpuobj"), command]);
    shell.env("RAYON_NUM_THREADS", "2").run_with(input)
}

pub fn write(dir: &Path, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = dir.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, bytes).unwrap();
    path
}

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, data) in files {
        writer.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut writer, data).unwrap();
    }
    writer.finish().unwrap().into_inner()
}
