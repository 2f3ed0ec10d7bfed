//! A core dump of 10,000 waves, and classification beside `LLVMDisasmInstruction`, which amd-dbgapi
//! calls for every instruction that it classifies.

#[path = "../../crates/debug/tests/debug/synthetic.rs"]
pub mod synthetic;

use std::fs::File;
use std::hint::black_box;
use std::path::Path;
use std::process::Command;

use gpuobj_debug::Architecture;
use gpuobj_object::{AmdObject, CodeObject, Container, Entry};
use synthetic::{Core, Gpu, Process, Wave};
use testkit::bench::{self, best_of, compare};
use testkit::disassembler::Disassembler;
use testkit::{inputs, tempdir};

pub fn run() {
    let container = Container::map(inputs::rocrand()).unwrap();
    let entry = |target: &str| -> Entry {
        let mut entries = container.entries().map(Result::unwrap);
        entries.find(|entry| entry.target().is_some_and(|t| t.starts_with(target))).unwrap()
    };
    for (waves, vgprs) in [(10_000, 8), (10_000, 256), (40_000, 8)] {
        summarize(&entry("gfx90a"), waves, vgprs);
    }
    for target in ["gfx90a", "gfx1030"] {
        classify(&entry(target));
    }
}

/// The waves are spread over the starts of all kernels, and one in ten has failed an assertion.
fn summarize(entry: &Entry, count: usize, vgprs: u32) {
    const LOAD_BIAS: u64 = 0x7f12_0000_0000;
    let object = AmdObject::parse(entry.data().clone()).unwrap();
    let kernels = object.kernels().unwrap();
    let wave = |n: usize| Wave {
        pc: LOAD_BIAS + kernels[n % kernels.len()].code.start,
        stop: n.is_multiple_of(10).then_some(2),
        wave_in_group: n as u32 % 4,
        ..Default::default()
    };
    let gpu = Gpu { vgprs, ..Gpu::new("gfx90a", 64, (0..count).map(wave).collect()) };
    let code_objects = vec![(LOAD_BIAS, entry.uri().unwrap().to_string())];
    let dir = tempdir().unwrap();
    let path = dir.path().join("core");
    Process { code_objects, ..Process::new([gpu]) }
        .write_core(Core::Merged, &mut File::create(&path).unwrap());

    let megabytes = path.metadata().unwrap().len() / 1_000_000;
    let job = format!("summarize {count} waves in a dump of {megabytes} MB, with source lines");
    measure(&job, "core", &[&path]);
}

/// Prints the time and the peak memory of a command that has no peer.
pub fn measure(job: &str, subcommand: &str, files: &[&Path]) {
    const GPUOBJ: &str = env!("CARGO_BIN_EXE_gpuobj");
    let cost = best_of(3, || bench::process(Command::new(GPUOBJ).arg(subcommand).args(files)));
    // A child of this process would count this one's pages in its peak.
    let dir = tempdir().unwrap();
    let report = dir.path().join("peak");
    let mut time = Command::new("time");
    time.args(["-f", "%M", "-o"]).arg(&report).args([GPUOBJ, subcommand]).args(files);
    bench::process(&mut time);
    let kilobytes: u64 = std::fs::read_to_string(report).unwrap().trim().parse().unwrap();
    println!(
        "{job}\n    gpuobj {:.2?} CPU, {:.2?} wall, {} MB resident",
        cost.cpu,
        cost.wall,
        kilobytes * 1024 / 1_000_000,
    );
}

fn classify(entry: &Entry) {
    const PASSES: usize = 10;
    let object = AmdObject::parse(entry.data().clone()).unwrap();
    let processor = object.target_id().unwrap().processor();
    let kernels = object.kernels().unwrap();
    let code: Vec<&[u8]> =
        kernels.iter().map(|k| object.bytes_at(k.code.clone()).unwrap()).collect();

    let (architecture, mut ours) = (Architecture::new(processor).unwrap(), 0);
    let our_cost = best_of(5, || {
        bench::function(|| {
            ours = walk(&code, PASSES, |bytes| {
                architecture.decode(bytes).map_or(0, |instruction| {
                    black_box(instruction.kind(bytes.as_ptr() as u64));
                    instruction.decoded().size()
                })
            });
        })
    });
    let (mut llvm, mut theirs) = (Disassembler::new(processor.name(), ""), 0);
    let their_cost =
        best_of(2, || bench::function(|| theirs = walk(&code, PASSES, |b| llvm.disassemble(b))));
    assert_eq!(ours, theirs);
    compare(
        &format!("classify {ours} {processor} instructions"),
        our_cost,
        "LLVMDisasmInstruction",
        their_cost,
    );
}

/// Counts the instructions, given the size of the one at the start of some bytes, or 0.
fn walk(code: &[&[u8]], passes: usize, mut size: impl FnMut(&[u8]) -> usize) -> usize {
    let mut count = 0;
    for mut rest in code.iter().copied().cycle().take(code.len() * passes) {
        while rest.len() >= 4 {
            rest = &rest[size(rest).max(4)..];
            count += 1;
        }
    }
    count
}
