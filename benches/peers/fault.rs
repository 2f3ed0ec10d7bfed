//! A large log of the debug agent, and a dump in which every wave has a call stack. Neither has a peer.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use gpuobj::Opener;
use gpuobj::core::RegisterValue;
use gpuobj::fault::{Group, Options};
use testkit::{inputs, tempdir};

use crate::debug::measure;
use crate::debug::synthetic::{Core, Gpu, Process, Wave, words};

const LOG_BYTES: usize = 200_000_000;
const WAVES: usize = 10_000;
/// Where the samples' code was loaded.
const LOAD_BIAS: u64 = 0x7f39_0000_0000;

pub fn run() {
    let dir = tempdir().unwrap();
    for prefix in ["", "2026-03-01 12:00:00.123 [rank3]: "] {
        read_log(&dir.path().join("log"), prefix);
    }
    follow_stacks(&dir.path().join("core"));
}

fn sample(name: &str) -> PathBuf {
    inputs::workspace().join("tests/samples/faults").join(name)
}

/// The samples' waves are three calls deep, so a measurement of less work would not pass.
fn assert_whole_stacks(groups: &[Group], waves: usize) {
    let shapes: Vec<_> = groups.iter().map(|it| (it.waves.len(), it.stack.len())).collect();
    assert_eq!(shapes, [(waves, 4)]);
}

fn read_log(path: &Path, prefix: &str) {
    let block = fs::read_to_string(sample("agent-assert.txt")).unwrap();
    let block: String = block.lines().flat_map(|line| [prefix, line, "\n"]).collect();
    let waves = LOG_BYTES.div_ceil(block.len());
    let mut log = BufWriter::new(File::create(path).unwrap());
    for number in 0..waves {
        log.write_all(block.replace("wave_1:", &format!("wave_{number}:")).as_bytes()).unwrap();
    }
    log.flush().unwrap();

    let code = sample("clang22-O0.hsaco");
    let report = Opener::new().fault(path, &Options::new().search(&code)).unwrap();
    assert_whole_stacks(&report.groups, waves);
    let megabytes = LOG_BYTES / 1_000_000;
    let job = format!("a log of {megabytes} MB with {waves} waves, prefixed with {prefix:?}");
    measure(&job, "fault", &[path, &code]);
}

/// Each wave has the registers of the one that was run up to its trap.
fn follow_stacks(path: &Path) {
    const SGPRS: u32 = 64;
    let executed = Opener::new().core([sample("clang22-O0.core.zst")], &Options::new()).unwrap();
    let registers = executed.registers(0).unwrap();
    let value = |name: String| match registers.iter().find(|it| it.name == name)?.value.as_ref()? {
        RegisterValue::Lanes(lanes) => Some(lanes.iter().map(|lane| lane.0 as u32).collect()),
        RegisterValue::Scalar(value) => Some(vec![value.0 as u32]),
    };
    let original = executed.wave(0).unwrap();
    let vgprs = original.vgprs.next_multiple_of(8);
    let vectors = (0..vgprs).flat_map(|n| value(format!("v{n}")).unwrap_or(vec![0; 64]));
    let scalars = (0..SGPRS).flat_map(|n| value(format!("s{n}")).unwrap_or(vec![0]));
    let wave = Wave {
        pc: original.pc.0,
        exec: original.exec.0,
        stop: Some(2),
        registers: words(&vectors.chain(scalars).collect::<Vec<_>>()),
        ..Default::default()
    };
    let gpu = Gpu { vgprs, gfx9_sgprs: SGPRS, ..Gpu::new("gfx942", 64, vec![wave; WAVES]) };
    let uri = format!("file://{}", sample("clang22-O0.hsaco").display());
    Process { code_objects: vec![(LOAD_BIAS, uri)], ..Process::new([gpu]) }
        .write_core(Core::Merged, &mut File::create(path).unwrap());

    let report = Opener::new().core([path], &Options::new()).unwrap().report().unwrap();
    assert_whole_stacks(&report.groups, WAVES);
    measure(&format!("a dump of {WAVES} waves, each three calls deep"), "core", &[path]);
}
