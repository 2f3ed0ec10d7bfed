//! Damaging an input, and what must hold of a command whatever its input.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Output};

use fastrand::Rng;
use testkit::{RunExt, TempDir, inputs, tempdir};
use walkdir::WalkDir;

/// Runs each command on `intact`, which must succeed, and then on `rounds` damaged copies.
pub fn damage_files(intact: &[u8], commands: &[&str], rounds: usize) {
    let (folder, mut random) = (Folder::new(intact), Rng::with_seed(1));
    let mut complaints = 0;
    for command in commands {
        let usual = folder.run(command, None, intact, Some(0)).stderr;
        for _ in 0..rounds {
            let output = folder.run(command, None, &damage(intact, &mut random), None);
            complaints += usize::from(output.stderr != usual);
        }
    }
    assert!(complaints > 0, "none of {commands:?} noticed any damage");
}

/// As [`damage_files`], for a command's last argument.
pub fn damage_words(command: &str, word: &str, rounds: usize) {
    let (folder, mut random) = (Folder::new(b""), Rng::with_seed(1));
    folder.run(command, Some(word.as_bytes()), b"", Some(0));
    for _ in 0..rounds {
        let mut damaged = damage(word.as_bytes(), &mut random);
        damaged.retain(|&byte| byte != 0);
        folder.run(command, Some(&damaged), b"", None);
    }
}

/// Runs one command on one input.
pub fn run(command: &str, input: &[u8]) -> Output {
    Folder::new(input).run(command, None, input, None)
}

fn damage(intact: &[u8], random: &mut Rng) -> Vec<u8> {
    const TYPED: [&str; 9] =
        ["é", "\u{feff}", "\x1b[2J", "\r", "0x", ":", "%", "-", "99999999999999999999"];
    let mut data = intact.to_vec();
    for _ in 0..random.usize(1..=2 + intact.len() / 1000) {
        // Most of a sample is padding, so the nearest byte that says something is taken.
        let start = random.usize(..=data.len());
        let at = data[..start].iter().rposition(|&byte| byte != 0).unwrap_or(0);
        let end = data.len().min(at + (1 << random.usize(..4)));
        match random.usize(..4) {
            0 => data[at..end].fill([0, 0x7f, 0xff][random.usize(..3)]),
            1 => data[at..end].iter_mut().take(1).for_each(|byte| *byte ^= 1 << random.u8(..8)),
            _ if intact.is_ascii() => {
                data.splice(at..at, TYPED[random.usize(..TYPED.len())].bytes());
            }
            _ => random.fill(&mut data[at..end]),
        }
    }
    if random.usize(..8) == 0 {
        data.truncate(random.usize(..=data.len()));
    }
    data
}

/// Where commands run. It holds `input`, `intact`, the sample bundle `saxpy`, and `out/` for results.
struct Folder(TempDir);

impl Folder {
    fn new(intact: &[u8]) -> Self {
        let folder = tempdir().unwrap();
        fs::write(folder.path().join("intact"), intact).unwrap();
        let saxpy = inputs::workspace().join("samples/saxpy.hipfb");
        fs::copy(saxpy, folder.path().join("saxpy")).unwrap();
        Self(folder)
    }

    /// The command gets 2 GB of memory and 5 s of CPU time, and `<input` is its standard input.
    fn run(&self, line: &str, last: Option<&[u8]>, input: &[u8], status: Option<i32>) -> Output {
        let out = self.0.path().join("out");
        fs::create_dir(&out).unwrap();
        fs::write(self.0.path().join("input"), input).unwrap();
        let output = Command::new("timeout")
            .args(["60", "prlimit", "--as=2000000000", "--cpu=5", env!("CARGO_BIN_EXE_gpuobj")])
            .args(line.split(' ').filter(|&word| word != "<input"))
            .args(last.map(OsStr::from_bytes))
            .envs([("RAYON_NUM_THREADS", "2"), ("NO_COLOR", "1"), ("AMD_COMGR_CACHE", "0")])
            .current_dir(&self.0)
            .run_with(input);
        if let Err(fault) = self.judge(line, &output, status) {
            let kept = tempdir().unwrap().keep().join("input");
            fs::write(&kept, input).unwrap();
            let (last, message) =
                (last.unwrap_or(b"").escape_ascii(), output.stderr.escape_ascii());
            panic!("gpuobj {line} {last}: {fault}\n{}: {message}\n{kept:?}", output.status);
        }
        fs::remove_dir_all(out).unwrap();
        output
    }

    fn judge(&self, line: &str, output: &Output, expected: Option<i32>) -> Result<(), &str> {
        let require = |holds: bool, fault| holds.then_some(()).ok_or(fault);
        let Output { status, stdout, stderr } = output;
        let (failed, message) = (status.code() == Some(2), String::from_utf8_lossy(stderr));
        let says_no = ["check", "diff", "lint"].iter().any(|command| line.starts_with(command));
        require(status.success() || failed || says_no && status.code() == Some(1), "bad status")?;
        require(expected.is_none() || expected == status.code(), "intact input is refused")?;
        require(!message.contains("panicked"), "a panic")?;
        require(!failed || message.contains("error: "), "status 2 without a message")?;
        require(!stdout.contains(&0x1b) && !stderr.contains(&0x1b), "a raw escape character")?;
        if line.contains("--json") && !(failed && stdout.is_empty()) {
            require(serde_json::from_slice::<serde_json::Value>(stdout).is_ok(), "broken JSON")?;
        }

        let results = WalkDir::new(self.0.path().join("out")).into_iter().map(Result::unwrap);
        for file in results.filter(|file| file.file_type().is_file()) {
            let name = file.file_name().to_str().unwrap();
            let is_whole = if name.ends_with(".svg") {
                fs::read(file.path()).unwrap().trim_ascii_end().ends_with(b"</svg>")
            } else if name.ends_with(".html") {
                fs::read(file.path()).unwrap().ends_with(b"}\n</script>\n")
            } else if line.starts_with("extract") {
                String::from_utf8_lossy(stdout).contains(name)
            } else {
                !failed && !name.starts_with('.')
            };
            require(is_whole, "a partial output file")?;
        }
        Ok(())
    }
}
