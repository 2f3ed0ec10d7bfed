//! The library's decoder and formatter beside `LLVMDisasmInstruction`, on one core.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use gpuobj_isa::{Decoder, Formatter};
use gpuobj_object::{AmdObject, CodeObject, Container};
use testkit::disassembler::Disassembler;
use testkit::{bench, inputs};

/// About how much code to decode for each processor.
const BYTES: usize = 4 << 20;

pub fn run() {
    let wheel = inputs::bitsandbytes().join("bitsandbytes/libbitsandbytes_rocm72.so");
    let rocsparse = inputs::rocsparse();
    for (processor, library) in [
        ("gfx900", &rocsparse),
        ("gfx1030", &rocsparse),
        ("gfx942", &wheel),
        ("gfx1100", &wheel),
        ("gfx1201", &wheel),
    ] {
        compare(processor, &code(library, processor));
    }
}

/// The functions of a library's code objects for one processor, one after another.
fn code(library: &Path, processor: &str) -> Vec<u8> {
    let container = Container::map(library).unwrap();
    let mut code = Vec::new();
    for entry in container.entries().map(Result::unwrap) {
        if code.len() < BYTES && entry.target().and_then(|t| t.split(':').next()) == Some(processor)
        {
            let object = AmdObject::parse(entry.data().clone()).unwrap();
            for function in object.functions().unwrap() {
                code.extend(object.bytes_at(function.code).unwrap());
            }
        }
    }
    code
}

/// Calls `step` at each instruction, and returns how many there are.
fn walk(code: &[u8], mut step: impl FnMut(&[u8]) -> usize) -> usize {
    let (mut offset, mut count) = (0, 0);
    while offset < code.len() {
        offset += step(&code[offset..]).max(4);
        count += 1;
    }
    count
}

#[inline(never)]
fn decode_and_format(decoder: &Decoder, code: &[u8]) -> usize {
    let (mut formatter, mut text) = (Formatter::new(), [0; Formatter::ROOM]);
    let text = black_box(&mut text);
    walk(code, |bytes| {
        decoder.decode(bytes).map_or(0, |instruction| {
            black_box(formatter.write(&instruction, text));
            instruction.size()
        })
    })
}

fn compare(processor: &str, code: &[u8]) {
    let mut llvm = Disassembler::new(processor, "");
    let expected = walk(code, |bytes| llvm.disassemble(bytes));
    let decoder = Decoder::new(processor.parse().unwrap());
    let mut allocations = 0;
    let [ours, peer] = bench::best_in_turns(5, |side| {
        if side == 1 {
            return bench::function(|| _ = walk(code, |bytes| llvm.disassemble(bytes)));
        }
        let before = ALLOCATIONS.load(Ordering::Relaxed);
        let run = || assert_eq!(decode_and_format(&decoder, code), expected);
        let cost = bench::best_of(5, || bench::function(run));
        allocations += ALLOCATIONS.load(Ordering::Relaxed) - before;
        cost
    });
    let speed = expected as f64 / ours.cpu.as_secs_f64() / 1e6;
    let job = format!(
        "decode and format {expected} {processor} instructions: {speed:.0} million a second, {allocations} allocations"
    );
    bench::compare(&job, ours, "LLVMDisasmInstruction", peer);
}

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes to the system's allocator unchanged.
#[expect(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the caller's promises are those that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Ordering::Relaxed);
        // SAFETY: as above.
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}
