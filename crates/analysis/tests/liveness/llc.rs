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

struct Label {
    /// How far our count is from llc's.
    distance: usize,
    is_estimate: bool,
}

fn compare(dir: &Path, processor: &str, source: &str) -> Vec<Label> {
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
        let is_estimate = liveness.estimate(&function).is_some();
        for symbol in program.symbols_in(routine.code.clone()) {
            if let Some(&count) = expected.get(&*symbol.name) {
                let live = liveness.counts()[function.inst_at(symbol.address).unwrap()];
                labels.push(Label { distance: count.abs_diff(live.vgprs.into()), is_estimate });
            }
        }
    }
    labels
}

/// `GPUOBJ_LIVENESS_KERNELS` sets how many kernels each processor gets.
fn labels(shape: Shape, usual_kernels: usize) -> Vec<Label> {
    let kernels = std::env::var("GPUOBJ_LIVENESS_KERNELS")
        .map_or(usual_kernels, |count| count.parse().unwrap());
    let dir = testkit::tempdir().unwrap();
    let processors = ["gfx803", "gfx942", "gfx1030", "gfx1100", "gfx1201"].into_iter().zip(1..);
    let each = processors.flat_map(|(processor, seed)| {
        let labels = compare(dir.path(), processor, &generate::kernels(shape, seed, kernels));
        assert!(labels.len() > kernels);
        labels
    });
    each.collect()
}

/// The percentage of labels at which the counts are within one. It prints more.
fn agreement<'a>(what: &str, labels: impl IntoIterator<Item = &'a Label>) -> f64 {
    let distances = Vec::from_iter(labels.into_iter().map(|label| label.distance));
    assert!(distances.len() > 50, "{what}: only {} labels", distances.len());
    let within = |most| {
        100.0 * distances.iter().filter(|&&it| it <= most).count() as f64 / distances.len() as f64
    };
    let shares = [0, 1, 4].map(|most| format!("{:.1}% within {most}", within(most)));
    println!("{what}: {} labels, {}", distances.len(), shares.join(", "));
    within(1)
}

#[test]
#[ignore = "needs LLVM 22"]
fn live_vgprs_are_within_one_of_llcs_at_97_percent_of_labels() {
    assert!(agreement("nested", &labels(Shape::Nested, 12)) >= 97.0);
}

#[test]
#[ignore = "needs LLVM 22"]
fn among_branches_on_flags_the_counts_are_as_close_or_are_called_an_estimate() {
    let labels = labels(Shape::Flagged, 12);
    let (estimates, others): (Vec<_>, Vec<_>) = labels.iter().partition(|label| label.is_estimate);
    assert!(agreement("with flags, not estimates", others) >= 97.0);
    assert!(agreement("with flags, estimates", estimates) >= 85.0);
}
