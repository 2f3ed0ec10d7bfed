//! Real samples, made by Intel's compiler. The benchmark uses this too.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use testkit::{RunExt, TempDir};

/// One compilation of `kernel.cl`, with the compiler's dump folder.
pub struct Build(TempDir);

impl Build {
    /// `settings` are the compiler's environment variables.
    pub fn new(source: &str, device: &str, arguments: &[&str], settings: &[(&str, &str)]) -> Self {
        let folder = testkit::tempdir().unwrap();
        fs::write(folder.path().join("kernel.cl"), source).unwrap();
        Command::new("ocloc")
            .args(["compile", "-q", "-file", "kernel.cl", "-device", device])
            .args(arguments)
            .env("IGC_ShaderDumpEnable", "1")
            .env("IGC_DumpToCustomDir", folder.path().join("dump"))
            .envs(settings.iter().copied())
            .current_dir(&folder)
            .text();
        Self(folder)
    }

    /// The files with this extension in `.` or `dump`, in the order of their names.
    pub fn files(&self, folder: &str, extension: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.0.path().join(folder)).unwrap();
        let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        files.retain(|file| file.extension().is_some_and(|found| found == extension));
        files.sort();
        assert!(!files.is_empty(), "the compiler wrote no .{extension} file");
        files
    }
}
