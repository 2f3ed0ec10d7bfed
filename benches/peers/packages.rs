//! `list` on wheels beside `unzip`, CUDA's `kernels` beside `cuobjdump`, and the cost of searching
//! data sections.

use std::ffi::OsStr;
use std::process::Command;

use gpuobj_object::{Container, Elf, Uri};
use gpuobj_package::Members;
use testkit::{bench, inputs};

pub fn run() {
    for name in ["bitsandbytes", "mojolearn_amd"] {
        let wheel = inputs::path(&format!("wheels/{name}.whl"));
        // To a pipe, so that no disk slows the peer.
        let mut unzip = Command::new("unzip");
        unzip.arg("-p").arg(&wheel);
        compare(&format!("list of {name}.whl"), gpuobj("list", &wheel), "unzip -p", unzip);

        let members = Members::of(Container::map(&wheel).unwrap().data()).unwrap();
        let sizes: Vec<_> = members.map(|member| member.unwrap().container.data().len()).collect();
        println!(
            "    heap: {} MB; the largest member has {} MB, and all have {} MB",
            peak_heap(gpuobj("list", &wheel)) / 1_000_000,
            sizes.iter().max().unwrap() / 1_000_000,
            sizes.iter().sum::<usize>() / 1_000_000,
        );
    }

    for release in [12, 13] {
        let library = inputs::path(&format!("nvidia/libnvjpeg.so.{release}"));
        let mut cuobjdump = Command::new(inputs::path("nvidia/cuobjdump"));
        cuobjdump.arg("-res-usage").arg(&library);
        let job = format!("kernels of libnvjpeg {release}");
        compare(&job, gpuobj("kernels", &library), "cuobjdump -res-usage", cuobjdump);
    }

    // The section alone has the same code objects, and no data to search.
    let library = inputs::rocsparse();
    let elf = Elf::parse(Container::map(&library).unwrap().data().clone()).unwrap();
    let section = elf.section(".hip_fatbin").unwrap();
    let uri = Uri::new(&library, section.offset, section.size).to_string();
    compare(
        "list of librocsparse",
        gpuobj("list", &library),
        "its .hip_fatbin alone",
        gpuobj("list", uri),
    );
}

fn gpuobj(command: &str, file: impl AsRef<OsStr>) -> Command {
    let mut gpuobj = Command::new(env!("CARGO_BIN_EXE_gpuobj"));
    gpuobj.arg(command).arg(file).stderr(std::process::Stdio::null());
    gpuobj
}

fn compare(job: &str, ours: Command, peer_name: &str, peer: Command) {
    let mut commands = [ours, peer];
    let [ours, peer] = bench::best_in_turns(7, |side| bench::process(&mut commands[side]));
    bench::compare(job, ours, peer_name, peer);
}

/// The most anonymous memory seen while it runs. That leaves out the mapped input.
fn peak_heap(mut command: Command) -> u64 {
    let mut child = command.stdout(std::process::Stdio::null()).spawn().unwrap();
    let mut peak = 0;
    while child.try_wait().unwrap().is_none() {
        peak = peak.max(super::inspect::heap_of(&child));
        std::thread::sleep(std::time::Duration::from_micros(500));
    }
    peak
}
