//! Live VGPRs against the `liveins` that llc's register allocator leaves on each block.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use gpuobj_analysis::liveness::Solver;
use gpuobj_analysis::model::Program;
use testkit::{RunExt, llvm};

use crate::generate::{self, Shape};
use crate::open;

/// The VGPRs of one entry, such as `$vgpr4_vgpr5:0x000000000000000C`. A register has two bits of the mask.
fn vgprs(entry: &str) -> impl Iterator<Item = &str> {
    let (names, mask) = entry.split_once(":0x").unwrap_or((entry, "ffffffffffffffff"));
    let mask = u64::from_str_radix(mask, 16).unwrap();
    let names = names.trim_start_matches('$').split('_').enumerate();
    names
        .filter(move |&(at, name)| name.starts_with("vgpr") && mask >> (2 * at) & 3 != 0)
        .map(|(_, name)| name)
}

/// The number of live VGPRs by label, for the kernels.
fn liveins(mir: &str) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    for (number, function) in mir.split("# Machine code for function ").skip(1).enumerate() {
        for block in
            function.split("\nbb.").skip(1).filter(|_| function.trim_start().starts_with('k'))
        {
            let label = block.split(|c: char| !c.is_ascii_digit()).next().unwrap();
            let line = block.lines().find_map(|line| line.trim().strip_prefix("liveins: "));
            let live: BTreeSet<_> =
                line.into_iter().flat_map(|l| l.split(", ")).flat_map(vgprs).collect();
            counts.insert(format!(".LBB{number}_{label}"), live.len());
        }
    }
    counts
}

/// For each label, its name, llc's count and ours.
fn compare(dir: &Path, processor: &str, source: &str) -> Vec<(String, usize, usize)> {
    let cpu = format!("-mcpu={processor}");
    let mut clang = llvm("clang");
    clang.args(["-x", "cl", "--target=amdgcn-amd-amdhsa", "-nogpulib", "-cl-no-stdinc", &cpu]);
    let ir = clang.args(["-O2", "-S", "-emit-llvm", "-o", "-", "-"]).text_with(source);
    // Clang also gives each kernel a copy that other functions can call.
    let ir = llvm("llvm-extract").args(["-S", "--recursive", "-rfunc=^k[0-9]+$"]).text_with(ir);
    let file = dir.join(processor);
    let mut llc = llvm("llc");
    llc.args([&cpu, "-print-after=branch-relaxation", "-filetype=obj", "-save-temp-labels", "-o"]);
    let expected = liveins(&String::from_utf8(llc.arg(&file).run_with(&ir).stderr).unwrap());

    let object = open(&file);
    let program = Program::new(&object).unwrap();
    let solver = Solver::new(&program);
    let mut labels = Vec::new();
    for routine in program.routines().iter().filter(|routine| routine.is_kernel()) {
        let function = program.function(routine.id);
        let liveness = solver.solve(&function);
        for symbol in program.symbols_in(routine.code.clone()) {
            if let Some(&count) = expected.get(&*symbol.name) {
                let live = liveness.counts()[function.inst_at(symbol.address).unwrap()];
                labels.push((symbol.name.to_string(), count, live.vgprs.into()));
            }
        }
    }
    labels
}

/// The percentage of labels at which the counts are within one. `GPUOBJ_LIVENESS_KERNELS` sets how
/// many kernels each processor gets.
fn agreement(shape: Shape, usual_kernels: usize) -> f64 {
    let kernels = std::env::var("GPUOBJ_LIVENESS_KERNELS")
        .map_or(usual_kernels, |count| count.parse().unwrap());
    let dir = testkit::tempdir().unwrap();
    let mut all = Vec::new();
    for (processor, seed) in
        ["gfx803", "gfx942", "gfx1030", "gfx1100", "gfx1201"].into_iter().zip(1..)
    {
        let labels = compare(dir.path(), processor, &generate::kernels(shape, seed, kernels));
        let equal = labels.iter().filter(|(_, theirs, ours)| theirs == ours).count();
        let far: Vec<_> =
            labels.iter().filter(|(_, theirs, ours)| theirs.abs_diff(*ours) > 1).collect();
        println!(
            "{shape:?}, {processor}: {} labels, {equal} equal, and {} far: {far:?}",
            labels.len(),
            far.len()
        );
        assert!(labels.len() > kernels);
        all.extend(labels.iter().map(|(_, theirs, ours)| theirs.abs_diff(*ours) <= 1));
    }
    100.0 * all.iter().filter(|&&is_near| is_near).count() as f64 / all.len() as f64
}

#[test]
#[ignore = "needs LLVM 22"]
fn live_vgprs_are_within_one_of_llcs_at_97_percent_of_labels() {
    let percent = agreement(Shape::Nested, 12);
    assert!(percent >= 97.0, "{percent}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn most_labels_agree_even_among_branches_on_flags() {
    let percent = agreement(Shape::Flagged, 6);
    assert!(percent >= 85.0, "{percent}");
}
