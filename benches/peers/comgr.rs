//! `libamd_comgr.so.2` beside comgr 6.3.3, each in a process of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use gpuobj_object::{AmdObject, CodeObject, Compression, Container, compress_bundle};
use testkit::bench::{self, Cost};
use testkit::{RunExt, inputs};

const PEER: &str = "comgr 6.3.3";
const TARGET: &str = "gfx906:xnack-";

pub fn run() {
    let scratch = testkit::tempdir().unwrap();
    let tree = scratch.path().join("dist");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["xtask", "dist", "--out"]).arg(&tree).current_dir(inputs::workspace()).text();
    let libraries =
        [tree, inputs::path("rocm-6.3.3")].map(|root| root.join("lib/libamd_comgr.so.2"));
    let measure = |runs, command: &dyn Fn(&Path) -> Command| {
        bench::best_in_turns(runs, |side| {
            let cache = testkit::tempdir().unwrap();
            reported_cost(command(&libraries[side]).env("AMD_COMGR_CACHE_DIR", cache.path()))
        })
    };
    let compare = |job: &str, runs, command: &dyn Fn(&Path) -> Command| {
        let [ours, peer] = measure(runs, command);
        bench::compare(job, ours, PEER, peer);
    };

    compare("load the library", 10, &|library| host(library, &["load"]));
    let (object, text) = write_largest_object(scratch.path());
    let bundle = write_largest_bundle(scratch.path());
    for (job, description, file) in [
        ("instructions", "disassemble_instruction over its code", &text),
        ("symbols", "iterate over its symbols, and look each up", &object),
        ("metadata", "read and walk its metadata", &object),
        ("unbundle", "UNBUNDLE of the compressed bundle, for four IDs", &bundle),
    ] {
        compare(description, 3, &|library| host(library, &[job, file.to_str().unwrap(), TARGET]));
    }
    for (size, source) in [("small", "a small kernel"), ("large", "kernels with printf and math")] {
        for (job, description) in [
            ("new", "8 new sources"),
            ("threads", "8 new sources on two threads"),
            ("repeated", "one source 8 more times"),
        ] {
            compare(&format!("hiprtc, {source}: {description}"), 3, &|library| {
                let mut host =
                    host(&inputs::path("rocm-6.3.3/lib/libhiprtc.so"), &["hiprtc", job, size]);
                host.env("LD_PRELOAD", library).env_remove("ROCM_PATH");
                // A fork server's CPU time would go uncounted.
                host.env("GPUOBJ_FORK_SERVER", "0");
                host
            });
        }
    }

    for (actions, description) in [("two", "two actions"), ("three", "tinygrad's three actions")] {
        // The host can't count the CPU time of fork servers, which are not its children.
        let [ours, peer] =
            measure(3, &|library| host(library, &["burst", actions])).map(|c| c.wall);
        let ratio = peer.div_duration_f64(ours);
        println!("100 small uncached HIP kernels with no header, each in {description}");
        println!("    gpuobj {ours:.2?} wall; {PEER} {peer:.2?} wall: {ratio:.2}x in wall time");
    }

    let megabytes = |path: PathBuf| fs::metadata(path).unwrap().len() as f64 / 1e6;
    let [ours, peer] = libraries;
    let llvm = megabytes(peer.with_file_name("libLLVM.so.19.1"));
    let v3 = megabytes(ours.with_extension("3"));
    let v2 = megabytes(ours);
    let peer = megabytes(peer) + llvm;
    println!(
        "size\n    gpuobj {v2:.1} MB (.so.2), {v3:.1} MB (.so.3); {PEER} with its LLVM {peer:.1} MB"
    );
}

/// The program in `crates/comgr-tests`, which `cargo xtask dist` has built beside the command.
fn host(library: &Path, job: &[&str]) -> Command {
    let program = Path::new(env!("CARGO_BIN_EXE_gpuobj")).with_file_name("comgr-host");
    let mut command = Command::new(program);
    command.arg(library).arg("time").args(job);
    command
}

fn reported_cost(host: &mut Command) -> Cost {
    let report = host.text();
    let mut times = report.split_whitespace().map(|n| Duration::from_nanos(n.parse().unwrap()));
    Cost { cpu: times.next().unwrap(), wall: times.next().unwrap() }
}

/// Writes rocSPARSE's largest code object for the target, and its text section.
fn write_largest_object(folder: &Path) -> (PathBuf, PathBuf) {
    let entries = Container::map(inputs::rocsparse()).unwrap().entries().map(Result::unwrap);
    let entry =
        entries.filter(|entry| entry.target() == Some(TARGET)).max_by_key(|entry| entry.size());
    let object = AmdObject::parse(entry.unwrap().data().clone()).unwrap();
    let elf = object.elf();
    let paths = (folder.join("object"), folder.join("text"));
    fs::write(&paths.0, elf.data()).unwrap();
    fs::write(&paths.1, elf.section_data(elf.section(".text").unwrap()).unwrap()).unwrap();
    let megabytes = elf.data().len() as f64 / 1e6;
    let kernels = object.kernels().unwrap().len();
    println!("on a code object of {megabytes:.1} MB with {kernels} kernels:");
    paths
}

/// Writes rocSPARSE's largest bundle, compressed in the newest format that the peer reads.
fn write_largest_bundle(folder: &Path) -> PathBuf {
    let bundles = Container::map(inputs::rocsparse()).unwrap().bundles().into_iter();
    let bundle = bundles.map(Result::unwrap).max_by_key(|bundle| bundle.data().len()).unwrap();
    let mut compression = Compression::default();
    compression.version = 2;
    let path = folder.join("bundle");
    fs::write(&path, compress_bundle(bundle.data(), compression).unwrap()).unwrap();
    println!("and on a bundle that expands to {:.1} MB:", bundle.data().len() as f64 / 1e6);
    path
}
