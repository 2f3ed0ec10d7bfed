//! The vISA blob: decoding beside Intel's decoder, and how decoding and queries grow with its size.

#[path = "../../tests/intel/ocloc.rs"]
mod ocloc;

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use gpuobj_intel::visa::{DebugInfo, PcIndex};
use testkit::bench;

use self::ocloc::Build;

/// The sample with the largest blob.
const SPILL: &str = include_str!("../../tests/intel/spill.cl");

pub fn run() {
    let compile = |source: &str| Build::new(source, "tgllp", &["-options", "-g"], &[]);
    // One kernel that does the same work again and again, so that no table is merely repeated.
    let longer = |times: usize| {
        let (head, body) = SPILL.split_once("  float16 acc").unwrap();
        format!("{head}{}}}\n", format!("{{ p += p[i].s0 > 0; float16 acc{body}").repeat(times))
    };
    let builds = [compile(SPILL), compile(&longer(11))];
    let [small, large] = builds.each_ref().map(|build| build.files("dump", "dbg").remove(0));
    let (before, after) = (measure(&small), measure(&large));
    println!(
        "vISA blob of {:.1}x the size\n    decoding takes {:.1}x the time, indexing {:.1}x and a pc query {:.1}x",
        after.bytes as f64 / before.bytes as f64,
        after.decode.div_duration_f64(before.decode),
        after.index.div_duration_f64(before.index),
        after.query.div_duration_f64(before.query),
    );

    let mut ours = Command::new(env!("CARGO_BIN_EXE_gpuobj"));
    let mut peer = Command::new("GenX_IR");
    ours.arg("visa").arg(&large);
    peer.arg("-decodedbg").arg(&large).args(["-platform", "TGLLP"]);
    let [ours, peer] =
        [ours, peer].map(|mut command| bench::best_of(9, || bench::process(&mut command)));
    bench::compare("print the larger blob", ours, "GenX_IR -decodedbg", peer);
}

struct Times {
    bytes: usize,
    decode: Duration,
    index: Duration,
    query: Duration,
}

fn measure(blob: &Path) -> Times {
    let each = |runs: u32, job: &dyn Fn(u32)| {
        bench::best_of(5, || bench::function(|| (0..runs).for_each(job))).cpu / runs
    };
    let bytes = fs::read(blob).unwrap();
    let info = DebugInfo::parse(&bytes).unwrap();
    let index = PcIndex::new(&info);
    let code_size = u64::from(info.objects[0].code_size());
    let live =
        |run: u32| index.query(u64::from(run) * 7919 % code_size).next().unwrap().variables.len();
    let times = Times {
        bytes: bytes.len(),
        decode: each(500, &|_| drop(black_box(DebugInfo::parse(black_box(&bytes))))),
        index: each(500, &|_| drop(black_box(PcIndex::new(black_box(&info))))),
        query: each(20_000, &|run| _ = black_box(live(run))),
    };
    println!(
        "vISA blob of {} bytes\n    decoding {:.1?}, indexing {:.1?}, a pc query {:.1?} with {} variables live on average",
        times.bytes,
        times.decode,
        times.index,
        times.query,
        (0..1000).map(live).sum::<usize>() / 1000,
    );
    times
}
