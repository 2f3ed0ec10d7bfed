//! `kernels --json` beside LLVM's tools, its heap, and its cost at ten times the size.

use std::fmt::Write;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use testkit::bench::{self, Cost};
use testkit::{RunExt, inputs, llvm, tempdir};

pub fn run() {
    let library = inputs::rocsparse();
    let ours = bench::best_of(5, || bench::process(&mut gpuobj("kernels", &library)));
    let peer = bench::best_of(2, || extract_and_read_notes(&library));
    let peer_name = "llvm-objdump --offloading and llvm-readelf --notes";
    bench::compare("kernels --json of librocsparse", ours, peer_name, peer);
    println!("    heap: {} MB", peak_heap(gpuobj("kernels", &library)) / 1_000_000);

    let dir = tempdir().unwrap();
    let bundles = |count| many_bundles(dir.path(), count);
    let kernels = |count| many_kernels(dir.path(), count);
    scaling("kernels", "the bundles", &[111, 1110].map(bundles));
    let kernels = [2_000, 20_000].map(kernels);
    for command in ["kernels", "symbols", "metadata"] {
        scaling(command, "the kernels in one object", &kernels);
    }
}

fn gpuobj(command: &str, file: &Path) -> Command {
    let mut gpuobj = Command::new(env!("CARGO_BIN_EXE_gpuobj"));
    gpuobj.args([command, "--json"]).arg(file);
    gpuobj
}

/// llvm-objdump writes the code objects beside its input, so it is given a link.
fn extract_and_read_notes(library: &Path) -> Cost {
    let dir = tempdir().unwrap();
    std::os::unix::fs::symlink(library, dir.path().join("library")).unwrap();
    let extract =
        bench::process(llvm("llvm-objdump").args(["--offloading", "library"]).current_dir(&dir));
    let files = fs::read_dir(&dir).unwrap().map(|file| file.unwrap().path());
    let objects: Vec<_> = files.filter(|path| path.to_string_lossy().contains("amdgcn")).collect();
    assert_eq!(objects.len(), 777);
    [extract, bench::process(llvm("llvm-readelf").arg("--notes").args(objects))].into_iter().sum()
}

/// The most anonymous memory seen while the output is read. That leaves out the mapped input.
fn peak_heap(mut command: Command) -> u64 {
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut output = child.stdout.take().unwrap();
    let mut buffer = vec![0; 64 << 10];
    let mut peak = 0;
    while output.read(&mut buffer).unwrap() > 0 {
        peak = peak.max(heap_of(&child));
    }
    assert!(child.wait().unwrap().success());
    peak
}

/// The anonymous memory that a process has now, or 0 once it has ended.
pub fn heap_of(child: &Child) -> u64 {
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let kilobytes = status.split("RssAnon:").nth(1).and_then(|rest| rest.split_whitespace().next());
    kilobytes.map_or(0, |text| text.parse::<u64>().unwrap() * 1024)
}

pub fn scaling(command: &str, what: &str, files: &[PathBuf; 2]) {
    let time =
        |file: &PathBuf| bench::best_of(5, || bench::process(&mut gpuobj(command, file))).cpu;
    let [small, large] = files.each_ref().map(time);
    let [few, many] = files.each_ref().map(|file| peak_heap(gpuobj(command, file)) as f64 / 1e6);
    println!(
        "{command} --json with 10x {what}\n    {small:.2?} to {large:.2?} CPU: {:.1}x; heap {few:.0} to {many:.0} MB",
        large.div_duration_f64(small),
    );
}

fn many_bundles(dir: &Path, count: usize) -> PathBuf {
    let mut bundle = fs::read(inputs::workspace().join("samples/saxpy.hipfb")).unwrap();
    bundle.resize(bundle.len().next_multiple_of(4096), 0);
    let path = dir.join(format!("{count}.hipfb"));
    fs::write(&path, bundle.repeat(count)).unwrap();
    path
}

fn many_kernels(dir: &Path, count: usize) -> PathBuf {
    let (mut code, mut metadata) = (String::new(), String::new());
    for index in 0..count {
        let name = format!("_Z6kernelILi{index}EEvPf");
        writeln!(
            code,
            ".text\n.globl {name}\n.type {name},@function\n{name}: s_endpgm\n.rodata\n.amdhsa_kernel {name}\n\
             .amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1\n.end_amdhsa_kernel"
        )
        .unwrap();
        writeln!(
            metadata,
            "- {{.name: {name}, .symbol: {name}.kd, .vgpr_count: 1, .sgpr_count: 1, .wavefront_size: 64, \
             .kernarg_segment_size: 0, .kernarg_segment_align: 4, .group_segment_fixed_size: 0, \
             .private_segment_fixed_size: 0, .max_flat_workgroup_size: 256}}"
        )
        .unwrap();
    }
    let head = ".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:";
    let path = dir.join(format!("{count}.o"));
    let mut assembler = llvm("llvm-mc");
    assembler.args(["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-filetype=obj", "-o"]).arg(&path);
    assembler.text_with(format!("{code}{head}\n{metadata}.end_amdgpu_metadata\n"));
    path
}
