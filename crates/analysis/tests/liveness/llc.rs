//! Live VGPRs against the `liveins` that llc's register allocator leaves on each block.

use std::path::Path;

use gpuobj_analysis::liveness::Solver;
use gpuobj_analysis::model::Program;
use testkit::{RunExt, llvm};

use crate::generate::{self, Shape};
use crate::{mir, open};

struct Label {
    ours: usize,
    theirs: mir::Counts,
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
    let expected = mir::counts(&String::from_utf8(llc.arg(&file).run_with(&ir).stderr).unwrap());

    let object = open(&file);
    let program = Program::new(&object).unwrap();
    let solver = Solver::new(&program);
    let mut labels = Vec::new();
    for routine in program.routines().iter().filter(|routine| routine.is_kernel()) {
        let function = program.function(routine.id);
        let liveness = solver.solve(&function);
        let is_estimate = liveness.estimate(&function).is_some();
        for symbol in program.symbols_in(routine.code.clone()) {
            if let Some(&theirs) = expected.get(&*symbol.name) {
                let live = liveness.counts()[function.inst_at(symbol.address).unwrap()];
                labels.push(Label { ours: live.vgprs.into(), theirs, is_estimate });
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

fn percent(labels: &[&Label], holds: impl Fn(&Label) -> bool) -> f64 {
    100.0 * labels.iter().filter(|label| holds(label)).count() as f64 / labels.len() as f64
}

/// The percentage of labels at which the counts are within one. It prints more.
fn agreement(what: &str, labels: &[&Label]) -> f64 {
    assert!(labels.len() > 50, "{what}: only {} labels", labels.len());
    let near = percent(labels, |it| it.ours.abs_diff(it.theirs.listed) <= 1);
    let stale = percent(labels, |it| it.theirs.listed > it.theirs.read + 1);
    let above = percent(labels, |it| it.ours > it.theirs.read + 1);
    let below = percent(labels, |it| it.ours + 1 < it.theirs.read);
    println!(
        "{what}: {} labels, {near:.1}% within one; llc lists two or more that it never reads at \
         {stale:.1}%; without those, {above:.1}% are two or more above, and {below:.1}% below",
        labels.len()
    );
    near
}

#[test]
#[ignore = "needs LLVM 22"]
fn live_vgprs_are_within_one_of_llcs_at_97_percent_of_labels() {
    let labels = labels(Shape::Nested, 12);
    assert!(agreement("nested", &Vec::from_iter(&labels)) >= 97.0);
}

#[test]
#[ignore = "needs LLVM 22"]
fn among_branches_on_flags_the_counts_are_as_close_or_are_an_estimate_that_is_seldom_low() {
    let all = [Shape::Flagged, Shape::Uniform].map(|shape| (shape, labels(shape, 12)));
    for (shape, labels) in &all {
        let labels = Vec::from_iter(labels);
        agreement(&format!("{shape:?}"), &labels);
        assert!(percent(&labels, |it| it.ours + 1 < it.theirs.read) <= 3.0);
    }
    let sure = all.iter().flat_map(|(_, labels)| labels).filter(|label| !label.is_estimate);
    assert!(agreement("those that are no estimate", &Vec::from_iter(sure)) >= 97.0);
}
