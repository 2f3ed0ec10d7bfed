//! LLVM as an assembler of many separate lines.

use std::collections::HashSet;

use gpuobj_target::Processor;
use testkit::{Release, RunExt};

/// Each line's bytes, or `None` where the assembler refuses it.
pub fn assemble(processor: Processor, lines: &[&str]) -> Vec<Option<Vec<u8>>> {
    let release = Release::of(processor.name());
    let mut command = release.clang();
    command.args("-cc1as -triple amdgcn-amd-amdhsa -filetype asm -show-encoding -o -".split(' '));
    command.args(["-target-cpu", release.name_for(processor.name())]);
    let output = command.run_with(lines.join("\n") + "\n");
    let [listing, errors] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    let number = |line: &str| line.strip_prefix("<stdin>:")?.split(':').next()?.parse().ok();
    let refused: HashSet<usize> =
        errors.lines().filter(|l| l.contains(": error:")).filter_map(number).collect();
    let mut encodings =
        listing.lines().filter_map(|line| line.split_once("; encoding: [")).map(|(_, list)| {
            let byte = |text: &str| u8::from_str_radix(text.strip_prefix("0x")?, 16).ok();
            list.trim_end_matches(']').split(',').map(byte).collect::<Option<Vec<u8>>>()
        });
    let mut next =
        || encodings.next().expect("the assembler gives each line an encoding or an error");
    (1..=lines.len()).map(|line| if refused.contains(&line) { None } else { next() }).collect()
}
