//! `diff` and `size` of librocsparse beside `kernels`, since no other tool does their jobs.

use std::process::Command;

use testkit::bench::{best_of, compare, process};
use testkit::inputs;

pub fn run() {
    let library = inputs::rocsparse();
    let cost = |arguments: &[&str], files: usize| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gpuobj"));
        command.args(arguments).args(vec![&library; files]);
        best_of(3, || process(&mut command))
    };
    let kernels = cost(&["kernels"], 1);
    let job = "diff of librocsparse with itself (the floor is 0.20x)";
    compare(job, cost(&["diff"], 2), "kernels", kernels);
    compare(
        "the same with --json",
        cost(&["diff", "--json"], 2),
        "kernels",
        cost(&["kernels", "--json"], 1),
    );
    compare("size of librocsparse", cost(&["size"], 1), "kernels", kernels);
}
