//! Call stacks and variables of compiled programs, against the emulator's.

use std::collections::BTreeMap;
use std::fs;

use gpuobj_debug::StopReason;
use gpuobj_debug::code::Code;
use gpuobj_dwarf::{Error, Expression, Machine, Place, UnwindSection, UnwindTable, Vendor};
use gpuobj_fault::{Examiner, Wave};
use gpuobj_isa::{Flow, RegisterId};
use testkit::{Release, RunExt, tempdir};

use crate::emulator::Emulator;
use crate::{assert_has, gpuobj};

/// Recursion under a divergent branch, a realigned frame, a call through a pointer, a tail call,
/// values that live across calls, and a chain of eight.
const CALLS: &str = r"
#define F __attribute__((noinline))
F int leaf(int x, global int *p) { if (x > 9) x = p[x] * 3; return x + 1; }
F int other(int x, global int *p) { return leaf(x, p) * x; }
F int tail(int x, global int *p) { return other(x + 2, p); }
F int recurse(int n, int x, global int *p) {
  if (n < x) return tail(x, p) + n;
  return recurse(n - 1, x + 1, p) * x + n;
}
F int aligned(int x, global int *p) {
  volatile int kept __attribute__((aligned(128))) = x;
  return recurse(x, x * 5, p) + kept * x;
}
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
F int indirect(int x, global int *p) {
  volatile ulong chosen = (ulong)tail;
  return ((__typeof__(&tail))chosen)(x, p) * x + aligned(x + 1, p);
}
F int outer(int x, global int *p) { int y = x * x; return (x & 1 ? indirect(x, p) : 7) + y; }
kernel void walk(global int *p) { p[1] = outer(p[__builtin_amdgcn_workitem_id_x()], p); }
";

/// So many live registers that they are spilled, also to AGPRs, and arguments and an array of
/// varying size on the stack.
const CROWDED: &str = r#"
#define F __attribute__((noinline))
#define X4(m, n) m(n##0) m(n##1) m(n##2) m(n##3)
#define X16(m, n) X4(m, n##0) X4(m, n##1) X4(m, n##2) X4(m, n##3)
#define X80(m, n) X16(m, n##0) X16(m, n##1) X16(m, n##2) X16(m, n##3) X16(m, n##4)
#define SET_V(n) int n; __asm volatile("v_mov_b32 %0, 7" : "=v"(n));
#define SET_S(n) int n; __asm volatile("s_mov_b32 %0, 9" : "=s"(n));
#define USE_V(n) __asm volatile("" :: "v"(n));
#define USE_S(n) __asm volatile("" :: "s"(n));
F int leaf(int x) { X80(SET_V, v) X80(SET_S, s) X80(USE_V, v) X80(USE_S, s) return x * 3; }
F int scalars(int x) { X80(SET_S, s) int y = leaf(x); X80(USE_S, s) return y * x; }
F int vectors(int x) { X80(SET_V, v) int y = x > 3 ? scalars(x) : 1; X80(USE_V, v) return y + x; }
F int many(int16 a, int16 b, int c) { return vectors(c + b.sf) + a.s0; }
F int loop(int x) { int sum = 0; do { sum += many(x, x, sum); } while (sum & 1); return sum; }
F int varying(int x) {
  volatile private int *p = __builtin_alloca(__builtin_amdgcn_readfirstlane(x) & 60);
  *p = x;
  return loop(x) + *p;
}
kernel void walk(global int *p) { p[1] = varying(p[__builtin_amdgcn_workitem_id_x()]); }
"#;

const VALUES: &str = r"
enum colour { red, green = 5 };
struct mixed { int whole; float parts[2]; enum colour colour; };
__attribute__((noinline)) void stop(int given, float real) {
  struct mixed all; all.whole = -3; all.parts[0] = real; all.parts[1] = 0.25f; all.colour = green;
  __builtin_trap();
}
kernel void walk() { unsigned own = 4000000000u; stop(-7, 1.5f); }
";

fn compile(release: Release, source: &str, flags: &[&str], is_stripped: bool) -> Code {
    let dir = tempdir().unwrap();
    let flags = [flags, &["-c"]].concat();
    let object = testkit::compile_with(release.clang(), dir.path(), "k", source, &flags);
    let linked = dir.path().join("linked");
    let mut linker = testkit::llvm("ld.lld");
    linker
        .arg("-shared")
        .args(is_stripped.then_some("-s"))
        .arg(object)
        .arg("-o")
        .arg(&linked)
        .text();
    Code::new(fs::read(linked).unwrap().into()).unwrap()
}

#[derive(Debug, Default)]
struct Tally {
    stacks: usize,
    whole_stacks: usize,
    deepest: usize,
    by_rules: usize,
    registers: usize,
}

/// Stops the wave at every instruction. What is found must be true, and is counted.
fn check_every_step(code: &Code, build: &str, tally: &mut Tally) {
    const MOST_STEPS: usize = 1500;
    let examiner = Examiner::default();
    let mut random = fastrand::Rng::with_seed(1);
    for seed in 0..3 {
        let mut wave = Emulator::new(code, seed);
        for _ in 0..MOST_STEPS {
            let stack = examiner.stack(&wave);
            let found: Vec<_> = stack.frames()[1..].iter().map(|frame| frame.pc).collect();
            let truth: Vec<_> = wave.calls.iter().rev().map(|call| call.return_address).collect();
            let place = format_args!("{build}, seed {seed}, at {:#x}", wave.pc());
            assert!(truth.starts_with(&found), "{place}: {found:x?} and not {truth:x?}");
            assert_eq!(stack.end().is_none(), found == truth, "{place}");
            tally.stacks += 1;
            tally.whole_stacks += usize::from(found == truth);
            tally.deepest = tally.deepest.max(stack.frames().len());
            tally.by_rules += stack.frames().iter().filter(|it| it.is_unwound_by_rules).count();

            for (depth, call) in (1..stack.frames().len()).zip(wave.calls.iter().rev()) {
                let lane = random.u32(..wave.lanes);
                let vectors = [random.u16(..16), random.u16(40..48)].map(RegisterId::vector);
                for register in vectors.into_iter().chain([RegisterId::scalar(random.u16(..72))]) {
                    if let Ok(value) = stack.register(depth, register, lane) {
                        let expected = call.registers.get(register, lane);
                        assert_eq!(value, expected, "{place}: {register}[{lane}] of frame {depth}");
                        tally.registers += 1;
                    }
                }
            }
            if !wave.step() {
                break;
            }
        }
    }
}

fn check_builds(
    source: &str,
    release: Release,
    builds: &[(&str, &str)],
    is_stripped: bool,
) -> Tally {
    let mut tally = Tally::default();
    for (processor, options) in builds {
        let build = format!("-mcpu={processor} {options}");
        let flags: Vec<_> = build.split(' ').collect();
        check_every_step(&compile(release, source, &flags, is_stripped), &build, &mut tally);
    }
    println!("{tally:?}");
    assert!(tally.deepest >= 7 && tally.registers > tally.stacks, "{tally:?}");
    assert_eq!(tally.whole_stacks, tally.stacks);
    tally
}

#[test]
#[ignore = "needs clang 22"]
fn without_rules_the_code_gives_the_true_stack_and_registers_at_every_instruction() {
    let builds = [
        ("gfx900", "-O2"),
        ("gfx908", "-O0"),
        ("gfx90a", "-O2 -mllvm -enable-ipra=false"),
        ("gfx942", "-O0"),
        ("gfx1030", "-O2"),
        ("gfx1100", "-O0"),
        ("gfx1100", "-O2 -mwavefrontsize64"),
        ("gfx1201", "-O2"),
        ("gfx1250", "-O2"),
    ];
    check_builds(CALLS, Release::Llvm22, &builds, false);
}

#[test]
#[ignore = "needs clang 15"]
fn an_older_compilers_prologues_are_read_too() {
    let builds = [("gfx906", "-O2"), ("gfx90a", "-O0"), ("gfx1030", "-O2")];
    check_builds(CALLS, Release::Llvm15, &builds, false);
}

#[test]
#[ignore = "needs clang 23"]
fn unwind_rules_give_the_true_stack_and_registers_with_symbols_or_without() {
    let builds = [("gfx90a", "-O2"), ("gfx942", "-O2"), ("gfx1030", "-O0"), ("gfx1201", "-O2")];
    for is_stripped in [false, true] {
        let tally = check_builds(CALLS, Release::Llvm23, &builds, is_stripped);
        assert!(tally.by_rules > tally.stacks, "{tally:?}");
    }
}

#[test]
#[ignore = "needs clang 22 and 23"]
fn spills_and_saves_that_the_rules_leave_out_are_followed() {
    check_builds(CROWDED, Release::Llvm22, &[("gfx942", "-O2")], false);
    check_builds(CROWDED, Release::Llvm23, &[("gfx1201", "-O1")], false);
}

#[test]
#[ignore = "needs clang 22"]
fn a_failed_assertion_is_given_the_line_that_makes_it() {
    const SOURCE: &str = r"
__attribute__((noinline)) void __assert_fail(int line) { __builtin_trap(); }
kernel void walk(global int *p) {
  __assert_fail(4);
}
";
    let dir = tempdir().unwrap();
    let file = testkit::compile_opencl(dir.path(), "k", SOURCE, &["-mcpu=gfx1100", "-O0", "-g"]);
    let code = Code::new(fs::read(&file).unwrap().into()).unwrap();
    let mut wave = Emulator::new(&code, 0);
    while wave.step() {}
    let log = wave.as_trapped_in_log(&file);
    let text = gpuobj("fault").arg("-").text_with(log);
    assert_has(&text, &["assert_trap: 1 wave", "assertion /", "k.cl:4:3 in ", "k.cl:2:"]);
}

#[test]
#[ignore = "needs clang 22"]
fn variables_are_printed_by_type_from_both_kinds_of_stack_and_both_wave_sizes() {
    for processor in ["gfx90a", "gfx942", "gfx1030", "gfx1100"] {
        let flags = [&format!("-mcpu={processor}"), "-O0", "-g"];
        let code = compile(Release::Llvm22, VALUES, &flags, false);
        let mut wave = Emulator::new(&code, 0);
        while wave.instruction().flow() != Flow::Trap {
            assert!(wave.step());
        }
        let stack = Examiner::default().stack(&wave);
        let lane = wave.exec().unwrap().ilog2();
        let frames =
            (0..stack.frames().len()).map(|depth| stack.variables(depth, lane, &[]).unwrap());
        let texts: Vec<_> =
            frames.flatten().map(|it| format!("{} = {}", it.name, it.value.unwrap())).collect();
        let all = "all = {whole = -3, parts = {1.5, 0.25}, colour = green}";
        assert_eq!(texts, ["given = -7", "real = 1.5", all, "own = 4000000000"], "{processor}");
    }
}

#[test]
#[ignore = "needs clang 15, 22 and 23"]
fn a_value_that_optimized_code_only_implies_is_true_or_not_given() {
    const SOURCE: &str = r#"
__attribute__((noinline)) int stop(long large, int negative, int positive) {
  static global int calls = 41;
  long carried = large + 3, widened = negative;
  int divided = negative / 4, shifted = negative >> 1, doubled = positive * 2;
  __asm volatile("s_trap 2" :: "v"(large), "v"(negative), "v"(positive));
  return calls++;
}
kernel void walk(global int *p) { *p = stop(0x5fffffffe, -9, 21); }
"#;
    let truth = BTreeMap::from([
        ("large", 0x5_ffff_fffe_i64),
        ("carried", 0x6_0000_0001),
        ("negative", -9),
        ("positive", 21),
        ("calls", 41),
        ("widened", -9),
        ("divided", -2),
        ("shifted", -5),
        ("doubled", 42),
    ]);
    for release in [Release::Llvm15, Release::Llvm22, Release::Llvm23] {
        let code = compile(release, SOURCE, &["-mcpu=gfx90a", "-g", "-cl-std=CL2.0"], false);
        let mut wave = Emulator::new(&code, 0);
        while wave.step() {}
        let stack = Examiner::default().stack(&wave);
        let variables = stack.variables(0, wave.exec().unwrap().ilog2(), &[]).unwrap();
        assert_eq!(variables.len(), truth.len());
        for variable in variables {
            let may_be_lost = ["carried", "divided", "shifted"].contains(&&*variable.name);
            let is_true = variable.value == Ok(truth[&*variable.name].to_string());
            assert!(is_true || may_be_lost && variable.value.is_err(), "{variable:?}");
        }
    }
}

#[test]
#[ignore = "needs clang 22"]
fn the_culprits_are_the_accesses_that_no_wait_covers_and_say_when_there_may_be_others() {
    const SOURCE: &str = r"
__attribute__((noinline)) void put(global int *p, int x) { *p = x; }
kernel void walk(global int *p, global int *q) { put(p, 1); q[__builtin_amdgcn_workitem_id_x()] = 2; }
";
    // Only gfx9 waits for the callee's store before it returns.
    for (processor, are_complete) in [("gfx90a", true), ("gfx1100", false), ("gfx1201", false)] {
        let code = compile(Release::Llvm22, SOURCE, &[&format!("-mcpu={processor}")], false);
        let mut wave = Emulator::new(&code, 0);
        while wave.step() {}
        wave.stop_reasons = [StopReason::MemoryViolation].into_iter().collect();
        let culprits = Examiner::default().stack(&wave).culprits(true);
        let [store] = &culprits.candidates[..] else { panic!("{processor}: {culprits:?}") };
        assert!(store.text.starts_with("global_store"), "{processor}: {store:?}");
        assert_eq!(culprits.are_complete, are_complete, "{processor}");
    }
}

/// Has no registers and no memory.
struct Empty;

impl Machine for Empty {
    type Number = i64;

    fn known(&self, number: &i64) -> Option<i64> {
        Some(*number)
    }

    fn lane(&self) -> u32 {
        0
    }

    fn read(&self, _: &Place<i64>, _: u64) -> Result<i64, Error> {
        self.base(0)
    }

    fn base(&self, _: u64) -> Result<i64, Error> {
        Err(Error::Missing("nothing".into()))
    }

    fn frame_base(&self) -> Result<Place<i64>, Error> {
        Ok(Place::Undefined)
    }

    fn frame_address(&self) -> Result<Place<i64>, Error> {
        Ok(Place::Undefined)
    }
}

#[test]
fn expressions_and_rules_that_never_end_are_stopped_at_the_bound() {
    let jump_to_itself = [0x2f, 0xfd, 0xff];
    let extend_for_ever = [0x30, 0xe9, 0x0b, 0x20, 0xff, 0xff, 0xff, 0xff, 0x0f];
    for bytes in [&jump_to_itself[..], &extend_for_ever] {
        assert_eq!(Expression::decode(bytes, Vendor::Amd, 8).evaluate(&Empty), Err(Error::Endless));
    }

    const REMEMBER_STATE: u8 = 0x0a;
    let entry = |body: &[u8]| [&(body.len() as u32).to_le_bytes(), body].concat();
    let common = entry(&[0xff, 0xff, 0xff, 0xff, 4, 0, 8, 0, 4, 4, 16]);
    let function = [&[0; 12][..], &64_u64.to_le_bytes(), &[REMEMBER_STATE; 100_000]].concat();
    let section = [common, entry(&function)].concat();
    let mut table = UnwindTable::default();
    table.add(&section, UnwindSection::Debug);
    assert_eq!(table.row(8).err(), Some(Error::Endless));
}
