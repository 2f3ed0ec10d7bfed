//! Running the reference tools.

use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// One of Debian's LLVM 22 programs, by its unversioned name.
pub fn llvm(tool: &str) -> Command {
    Command::new(Path::new("/usr/lib/llvm-22/bin").join(tool))
}

/// Ways to run a command to its end. Each panics if the program is missing.
pub trait RunExt {
    /// Runs it with this standard input, whatever its exit status.
    fn run_with(&mut self, input: impl AsRef<[u8]>) -> Output;

    /// Runs it with this standard input, requires success, and returns its standard output.
    fn text_with(&mut self, input: impl AsRef<[u8]>) -> String;

    /// Runs it with no input, whatever its exit status.
    fn run(&mut self) -> Output {
        self.run_with([])
    }

    /// Runs it with no input, requires success, and returns its standard output.
    fn text(&mut self) -> String {
        self.text_with([])
    }
}

impl RunExt for Command {
    fn run_with(&mut self, input: impl AsRef<[u8]>) -> Output {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_ref()).unwrap();
        stdin.rewind().unwrap();
        let output = self.stdin(stdin).output();
        output.unwrap_or_else(|error| panic!("cannot run {self:?}: {error}; run scripts/setup"))
    }

    fn text_with(&mut self, input: impl AsRef<[u8]>) -> String {
        let Output { status, stdout, stderr } = self.run_with(input);
        assert!(status.success(), "{self:?}: {status}\n{}", String::from_utf8_lossy(&stderr));
        String::from_utf8_lossy(&stdout).into_owned()
    }
}

/// Compiles OpenCL with clang 22 and no device libraries, to the code object `dir/name.hsaco`.
pub fn compile_opencl(dir: &Path, name: &str, source: &str, flags: &[&str]) -> PathBuf {
    compile_with(llvm("clang"), dir, name, source, flags)
}

/// As [`compile_opencl`], with another clang.
pub fn compile_with(
    mut clang: Command,
    dir: &Path,
    name: &str,
    source: &str,
    flags: &[&str],
) -> PathBuf {
    let (input, output) = (dir.join(format!("{name}.cl")), dir.join(format!("{name}.hsaco")));
    fs::write(&input, source).unwrap();
    clang.args(["-target", "amdgcn-amd-amdhsa", "-nogpulib", "-O2"]).args(flags);
    clang.arg(&input).arg("-o").arg(&output).text();
    output
}
