//! `disasm --style asm` beside the default listing.

use std::process::Command;

use testkit::bench::{best_in_turns, compare, process};
use testkit::inputs;

use crate::disasm::{large_objects, largest_object};

fn gpuobj(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpuobj"));
    command.args(arguments);
    command
}

pub fn run() {
    let dir = testkit::tempdir().unwrap();
    let rocrand = largest_object("librocrand", &inputs::rocrand(), "gfx1030", dir.path());
    for (what, file) in large_objects(dir.path()).into_iter().chain([rocrand]) {
        let [source, listing] = best_in_turns(10, |side| {
            process(gpuobj(&["disasm", "--style", ["asm", "annotated"][side]]).arg(&file))
        });
        compare(&format!("disasm --style asm of {what}"), source, "the default listing", listing);
    }
}
