//! Random headers, macros and options give the same result with the cache off, cold and warm.
//!
//! `GPUOBJ_ROUNDS` asks for more rounds than the few that are run by default.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;
use gpuobj_compile::{Emit, Input, Job, Language};

use crate::support::*;

const MACROS: [&str; 5] = ["TILE", "BLOCK", "USE_FAST", "USE_SLOW", "DEPTH"];
const OPTIONS: [&str; 9] = [
    "-O1",
    "-O0",
    "-g",
    "-gline-tables-only",
    "-w",
    "-ffp-contract=off",
    "-Xclang -DTILE=7",
    "-include inner.h",
    "-o unused",
];

fn pick<'a>(rng: &mut Rng, all: &[&'a str]) -> &'a str {
    all[rng.usize(..all.len())]
}

/// Lines that look at a macro or change it. Those that look leave a function that tells what they saw.
fn piece(rng: &mut Rng) -> String {
    let name = pick(rng, &MACROS);
    let (start, end) = name.split_at(rng.usize(1..name.len()));
    let value = rng.u32(1..40);
    let function = format!("DEVICE int f{}(void)", rng.u32(..));
    let observe = |test: String| {
        format!(
            "#if {test}\n{function} {{ return 1; }}\n#else\n{function} {{ return 2; }}\n#endif\n"
        )
    };
    match rng.u32(..11) {
        0 => observe(format!("{name} > 16")),
        1 => observe(format!("defined {name}")),
        2 | 3 => observe(format!("JOIN({start}, {end}) > 16")),
        4 => observe(format!("{start}\\\n{end} > 16")),
        5 => observe(pick(rng, &["__has_include(<inner.h>)", "__COUNTER__ % 2"]).into()),
        6 => format!("#undef {name}\n#define {name} {value}\n"),
        7 => format!("#undef {name}\n"),
        8 => format!("#pragma push_macro(\"{name}\")\n#undef {name}\n"),
        9 => format!("#pragma pop_macro(\"{name}\")\n"),
        _ => {
            let value = pick(
                rng,
                &[
                    "sizeof(__BASE_FILE__)",
                    "sizeof(__FILE__)",
                    "__builtin_strlen(__builtin_FILE())",
                    "__INCLUDE_LEVEL__",
                ],
            );
            format!("{function} {{ return {value}; }}\n")
        }
    }
}

fn pieces(rng: &mut Rng, most: usize) -> String {
    (0..rng.usize(1..=most)).map(|_| piece(rng)).collect()
}

/// A source that shows the value with which each macro reaches its end.
fn source(rng: &mut Rng) -> String {
    let show =
        |name| format!("DEVICE const char get_{name}(int i) {{ return TEXT({name})[i]; }}\n");
    pieces(rng, 3) + &MACROS.map(show).concat()
}

fn options(rng: &mut Rng, names: &[&str]) -> Vec<String> {
    let mut define = |name: &&str| match rng.u32(..6) {
        0 => format!("-U{name}"),
        1 => format!("-D{name}={}", pick(rng, &MACROS)),
        _ => format!("-D{name}={}", rng.u32(1..40)),
    };
    names.iter().map(&mut define).collect()
}

/// Several compiles with one header, whose nested header may change between them. It gives how many
/// used a precompiled header.
fn round(seed: u64) -> usize {
    let rng = &mut Rng::with_seed(seed);
    let (language, device) = match rng.bool() {
        true => (Language::OpenCl20, ""),
        false => (Language::Hip, "__attribute__((device, used))"),
    };
    let start = format!(
        "#define DEVICE {device}\n#define JOIN(a, b) a##b\n#define QUOTE(x) #x\n\
         #define TEXT(x) QUOTE(x)\n{}#include <inner.h>\n",
        pieces(rng, 2)
    );
    let header = start.clone() + &"// This makes it worth precompiling.\n".repeat(2000);
    let cached = Machine::new();
    let uncached = Machine::new().with("AMD_COMGR_CACHE", "0");
    let precompiled = AtomicUsize::new(0);
    let trace = |line: &str| {
        precompiled.fetch_add(line.contains("-include-pch").into(), Ordering::Relaxed);
    };
    let mut base = job("gfx900").device_libraries(false).trace(&trace);
    base = base.search(cached.path("first")).search(cached.path("second"));
    base = match rng.bool() {
        true => base.include(Input::new("big.h", header.as_bytes())),
        false => base.search(cached.write("big/big.h", &header).with_file_name("")),
    };
    base = base.options(["-include", "big.h"]);
    cached.write("second/inner.h", format!("#pragma once\n{}", pieces(rng, 2)));
    let names = Vec::from_iter((0..rng.usize(1..4)).map(|_| pick(rng, &MACROS)));
    let source = source(rng);

    for _ in 0..3 {
        let extra = if rng.u32(..3) == 0 { pick(rng, &OPTIONS) } else { "" };
        let job: Job = base.clone().options(options(rng, &names)).options(extra.split(' '));
        let compile = |machine: &Machine| {
            let source = Input::new("k", source.as_bytes());
            done(machine.compiler().compile(&job, source, language, Emit::Relocatable))
        };
        let off = compile(&uncached);
        let cold = compile(&cached);
        let warm = compile(&cached);
        let inner =
            ["first", "second"].map(|at| fs::read_to_string(cached.path(at).join("inner.h")).ok());
        let case = format!("seed {seed}: {job:?}\n{start}\n{inner:?}\n{source}");
        assert!(off.bytes == cold.bytes && off.bytes == warm.bytes, "{case}");
        assert!(warm.cached && warm.log == cold.log, "{case}");
        if rng.u32(..3) == 0 {
            let folder = pick(rng, &["first", "second"]);
            cached.write(&format!("{folder}/inner.h"), format!("#pragma once\n{}", pieces(rng, 2)));
        }
    }
    precompiled.into_inner()
}

#[test]
#[ignore = "needs clang"]
fn the_cache_and_the_precompiled_header_never_change_a_result() {
    let rounds = std::env::var("GPUOBJ_ROUNDS").map_or(16, |rounds| rounds.parse().unwrap());
    let precompiled: usize = (0..rounds).map(round).sum();
    assert!(precompiled >= rounds as usize, "only {precompiled} compiles used the header");
}
