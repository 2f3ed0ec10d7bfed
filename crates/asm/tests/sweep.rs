//! `Assembler::reproduces` beside llvm-mc, on seeded encodings and their mutations.
//!
//! `SWEEP=gfx90a,gfx1201` or `SWEEP=all` chooses other processors, and `SWEEP_SIZE` how many
//! encodings of each form are tried.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::env;

use gpuobj_asm::Assembler;
use gpuobj_isa::Decoder;
use gpuobj_isa::rules::Dialect;
use gpuobj_target::{Processor, WaveSize};
use testkit::{Release, RunExt, llvm};

type Bytes = [u8; Decoder::LONGEST];

/// Random bytes that are mostly sparse after the opcode, as few dense ones are instructions.
fn fresh(random: &mut fastrand::Rng) -> Bytes {
    let density = random.u8(1..8);
    let mut bytes: Bytes =
        std::array::from_fn(|_| if random.u8(..8) < density { random.u8(..) } else { 0 });
    random.fill(&mut bytes[2..4]);
    bytes[3] |= if random.u8(..8) == 0 { 0 } else { 0x80 };
    bytes
}

/// Flips a bit, or puts a code or a literal from the edge of its range where operands are.
fn mutate(mut bytes: Bytes, random: &mut fastrand::Rng) -> Bytes {
    const LITERALS: [u32; 14] = [
        0,
        1,
        64,
        65,
        0xf2,
        0x3c00,
        0x3f80,
        0xfff0,
        0x1_0001,
        0x3c00_3c00,
        0x3f80_0000,
        0x3ff0_0000,
        0x8000_0000,
        0xffff_fff0,
    ];
    let head = bytes.first_chunk_mut().unwrap();
    let word = u128::from_le_bytes(*head);
    let (low, width, value) = match random.u8(..8) {
        0..4 => (random.u32(..96), 1, random.u32(..2)),
        4 => (32 * random.u32(1..3), 32, random.choice(LITERALS).unwrap()),
        _ => {
            let low: u32 = random.choice([0, 8, 16, 32, 41, 50, 56]).unwrap();
            let codes = [0..8, 100..130, 192..194, 230..258, 249..251, 255..256, 256..512];
            let codes = random.choice(codes).unwrap();
            (
                low,
                if low.is_multiple_of(8) && !low.is_multiple_of(32) { 8 } else { 9 },
                random.u32(codes),
            )
        }
    };
    let mask = ((1 << width) - 1) << low;
    *head = (word & !mask | u128::from(value) << low & mask).to_le_bytes();
    bytes
}

/// Encodings that are said to assemble to themselves, up to `per_form` of each form, with their text.
fn claims(dialect: Dialect, per_form: usize) -> Vec<(Vec<u8>, String)> {
    let decoder = Decoder::new(dialect.processor).with_undefined(true);
    let decoder = decoder.with_wave_size(dialect.wave).with_true16(dialect.true16);
    let mut assembler = Assembler::new(dialect);
    let mut random = fastrand::Rng::with_seed(dialect.processor.index() as u64);
    let (mut pool, mut claims) = (Vec::new(), Vec::new());
    let (mut counts, mut seen) = (HashMap::new(), HashSet::new());
    let trials = 100_000 * per_form;
    for trial in 0..trials {
        let bytes = match random.choice(&pool).filter(|_| trial % 2 == 0) {
            Some(&parent) => mutate(parent, &mut random),
            None => fresh(&mut random),
        };
        let Ok(instruction) = decoder.decode(&bytes) else { continue };
        let encoding = &bytes[..instruction.size()];
        if !assembler.reproduces(&instruction, encoding) {
            continue;
        }
        // A form's share grows with time, so that its later samples are mutations of earlier ones.
        let count = counts.entry(instruction.fields().form()).or_insert(0);
        if *count <= trial * per_form / trials && seen.insert(encoding.to_vec()) {
            *count += 1;
            pool.push(bytes);
            claims.push((encoding.to_vec(), instruction.to_string()));
        }
    }
    claims
}

/// The bytes that llvm-mc makes of each line, or its complaint.
fn assemble(dialect: Dialect, lines: &[&str]) -> Vec<Result<Vec<u8>, String>> {
    let mut mc = llvm("llvm-mc");
    mc.args(["-triple=amdgcn-amd-amdhsa", "-show-encoding"]);
    mc.arg(format!("-mcpu={}", dialect.processor));
    mc.args((dialect.wave == WaveSize::Wave64).then_some("-mattr=+wavefrontsize64"));
    mc.args(dialect.true16.then_some("-mattr=+real-true16"));
    let labelled = lines.iter().enumerate().map(|(index, line)| format!("line{index}: {line}\n"));
    let output = mc.run_with(String::from_iter(labelled));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code().is_some(), "llvm-mc crashed:\n{errors}");
    let complaint = |line: &str| {
        let (number, rest) = line.strip_prefix("<stdin>:")?.split_once(':')?;
        Some((number.parse().ok()?, rest.split_once(" error: ")?.1.to_owned()))
    };
    let mut complaints: HashMap<usize, String> = errors.lines().filter_map(complaint).collect();
    let listing = String::from_utf8_lossy(&output.stdout);
    let mut listed = listing.split("line").skip(1);
    let result = |number| {
        let encodings = listed.next().unwrap().split("encoding: [").skip(1);
        let bytes = encodings.flat_map(|rest| rest.split(']').next().unwrap().split(','));
        let bytes = bytes.filter_map(|byte| u8::from_str_radix(byte.get(2..)?, 16).ok());
        complaints.remove(&number).map_or_else(|| Ok(bytes.collect()), Err)
    };
    (1..=lines.len()).map(result).collect()
}

#[test]
#[ignore = "needs llvm-mc"]
fn what_is_written_as_text_assembles_to_the_same_bytes() {
    let chosen = env::var("SWEEP").unwrap_or("gfx803,gfx950,gfx1030,gfx1100,gfx1250".into());
    let per_form = env::var("SWEEP_SIZE").map_or(6, |size| size.parse().unwrap());
    let is_chosen = |processor: &Processor| {
        let is_named = chosen == "all" || chosen.split(',').any(|name| name == processor.name());
        is_named && Release::of(processor.name()) == Release::Llvm22
    };
    let mut faults = BTreeMap::new();
    let mut total = 0;
    for processor in Processor::all().filter(is_chosen) {
        let usual = Dialect::new(processor);
        let other = usual.with_wave(WaveSize::Wave64).with_true16(true);
        for dialect in [Some(usual), (other != usual).then_some(other)].into_iter().flatten() {
            let claims = claims(dialect, per_form);
            assert!(claims.len() > 500 * per_form, "few encodings are text on {processor}");
            total += claims.len();
            let lines: Vec<_> = claims.iter().map(|(_, text)| text.as_str()).collect();
            for ((bytes, text), result) in claims.iter().zip(assemble(dialect, &lines)) {
                let fault = match result {
                    Ok(assembled) if assembled == *bytes => continue,
                    Ok(assembled) => format!("{bytes:02x?} became {assembled:02x?}"),
                    Err(complaint) => complaint,
                };
                faults.insert(format!("{processor}/{} {text}", dialect.mode()), fault);
            }
        }
    }
    faults.iter().for_each(|(text, fault)| println!("{text} => {fault}"));
    println!("{} faults in {total} encodings", faults.len());
    assert!(faults.is_empty() && total > 0);
}
