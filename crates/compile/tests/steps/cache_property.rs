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

fn rounds() -> u64 {
    std::env::var("GPUOBJ_ROUNDS").map_or(16, |rounds| rounds.parse().unwrap())
}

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
    let rounds = rounds();
    let precompiled: usize = (0..rounds).map(round).sum();
    assert!(precompiled >= rounds as usize, "only {precompiled} compiles used the header");
}

/// A word in up to four pieces.
fn split<'a>(rng: &mut Rng, word: &'a str) -> Vec<&'a str> {
    let mut cuts = Vec::from_iter((0..rng.usize(..4)).map(|_| rng.usize(1..word.len())));
    cuts.extend([0, word.len()]);
    cuts.sort_unstable();
    cuts.dedup();
    cuts.windows(2).map(|cut| &word[cut[0]..cut[1]]).collect()
}

/// Text that gives an identifier. The macros that it needs are added to `macros`.
fn spell_word(rng: &mut Rng, word: &str, macros: &mut String) -> String {
    let pieces = split(rng, word);
    let name = format!("M{}", rng.u32(..));
    let parameters = &["a", "b", "c", "d"][..pieces.len()];
    match rng.u32(..4) {
        kind if kind == 0 || pieces.len() == 1 => {
            pieces.join(pick(rng, &["\\\n", "\\ \r\n", "\\\r"]))
        }
        1 => {
            *macros += &format!("#define {name} {}\n", pieces.join(" ## "));
            name
        }
        _ => {
            let body = parameters.join(pick(rng, &["##", " %:%: ", "#\\\n#"]));
            *macros += &format!("#define {name}({}) {body}\n", parameters.join(", "));
            format!("{name}({})", pieces.join(", "))
        }
    }
}

/// Adjacent strings that give a directive, in any letter case.
fn spell_directive(rng: &mut Rng, directive: &str) -> String {
    let recase = |c: char| if rng.u32(..4) == 0 { c.to_ascii_uppercase() } else { c };
    let directive: String = directive.chars().map(recase).collect();
    let pieces = split(rng, &directive);
    let spell = |piece: &str| match rng.u32(..5) {
        0 => format!("QUOTE({piece})"),
        1 => format!("TEXT({})", String::from_iter(piece.chars().map(|c| format!("SAME({c})")))),
        2 => format!("\"{}\"", String::from_iter(piece.bytes().map(|c| format!("\\x{c:x}")))),
        3 => format!("\"{}\"", String::from_iter(piece.bytes().map(|c| format!("\\{c:o}")))),
        _ => format!("\"{piece}\""),
    };
    Vec::from_iter(pieces.into_iter().map(spell)).join(" ")
}

/// One use of the file `part` or of the clock. Its macros are in the source, in a header or in a
/// precompiled header.
fn spelling_round(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let llvm = pick(rng, &["/usr/lib/llvm-15", "/usr/lib/llvm-22"]);
    let cached = Machine::new().with("LLVM_PATH", llvm);
    let uncached = Machine::new().with("LLVM_PATH", llvm).with("AMD_COMGR_CACHE", "0");
    let mut macros =
        "#define SAME(x) x\n#define QUOTE(x) #x\n#define TEXT(x) QUOTE(x)\n".to_owned();
    let kind = pick(rng, &["assembly", "assembly", "test", "clock"]);
    let mut source = match kind {
        "assembly" => {
            let keyword = pick(rng, &["__asm", "__asm__"]);
            let keyword = spell_word(rng, keyword, &mut macros);
            let directive = pick(rng, &[".incbin", ".include"]);
            let directive = spell_directive(rng, directive);
            let path = cached.path("part");
            format!("void f() {{ {keyword}({directive} \" \\\"{}\\\"\"); }}", path.display())
        }
        "test" => {
            let test = pick(rng, &["__has_include", "__has_include_next"]);
            let test = spell_word(rng, test, &mut macros);
            let operand = pick(rng, &["<new>", "\"new\"", "TEXT(new)", "NAME"]);
            format!(
                "#define NAME <OLD>\n#define OLD new\n#if {test}({operand})\nvoid f() {{}}\n#endif"
            )
        }
        _ => {
            let clock = pick(rng, &["__TIME__", "__DATE__", "__TIMESTAMP__"]);
            format!("constant char when[] = {};", spell_word(rng, clock, &mut macros))
        }
    };
    let mut job = job("gfx900").device_libraries(false).search(cached.path("")).options(["-w"]);
    if rng.u32(..3) == 0 {
        source.insert_str(0, &macros);
    } else {
        let padding = "// This makes it worth precompiling.\n".repeat(2000 * rng.usize(..2));
        cached.write("macros.h", padding + &macros);
        job = job.options(["-include", "macros.h"]);
    }

    let case = format!("seed {seed}:\n{macros}\n{source}");
    cached.write("part", "before=1\n   ");
    let before = done(cached.object(&job, &source));
    cached.write("part", "after=1\n    ");
    cached.write("new", "");
    let after = done(cached.object(&job, &source));
    assert!(!after.cached, "{case}");
    if kind != "clock" {
        let off = done(uncached.object(&job, &source));
        assert!(after.bytes == off.bytes && after.bytes != before.bytes, "{case}");
    }
}

#[test]
#[ignore = "needs clang"]
fn no_spelling_of_what_clang_does_not_report_gives_a_stale_result() {
    (0..4 * rounds()).for_each(spelling_round);
}
