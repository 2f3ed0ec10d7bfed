//! `cargo xtask sweep`: holds the decoder against LLVM, on every opcode and on bytes near them.

mod mutate;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use gpuobj_isa::rules::Dialect;
use gpuobj_isa::{Decoder, Formatter, Instruction};
use gpuobj_target::{Capability, Processor};
use rayon::prelude::*;
use testkit::Release;

use crate::llvm::{Answer, Bytes, Decoded, Llvm, Opcode, hex};
pub use mutate::Mutator;

/// Compare the decoder with LLVM
#[derive(clap::Args)]
pub struct Args {
    /// The processors, in each of their modes [default: all]
    processors: Vec<Processor>,
    /// Leave out wave64 and true16 where they are not LLVM's default
    #[arg(long)]
    default_modes: bool,
    /// How many variations of each opcode to try
    #[arg(long, default_value_t = 400)]
    effort: usize,
    /// The random seed [default: a fresh one]
    #[arg(long)]
    seed: Option<u64>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let seed = self.seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
        let chosen =
            Processor::all().filter(|p| self.processors.is_empty() || self.processors.contains(p));
        let modes = chosen.flat_map(Dialect::modes);
        let dialects: Vec<_> =
            modes.filter(|&d| !self.default_modes || d == Dialect::new(d.processor)).collect();
        let report = |&dialect: &Dialect| {
            let llvm = Llvm::new(dialect);
            let tally = sweep(&llvm, &seeds_with_additions(&llvm), self.effort, seed);
            print!("{tally}");
            tally
        };
        let tallies: Vec<Tally> = dialects.par_iter().map(report).collect();
        let reached: BTreeSet<Opcode> =
            tallies.iter().flat_map(|tally| &tally.opcodes).copied().collect();
        let total = |count: fn(&Tally) -> usize| tallies.iter().map(count).sum::<usize>();
        println!(
            "seed {seed}: {} differences in {} comparisons, over {} internal opcodes",
            total(Tally::differences),
            total(|tally| tally.compared),
            reached.len()
        );
        ensure!(
            tallies.iter().all(Tally::is_explained),
            "there are differences of an unknown kind"
        );
        Ok(())
    }
}

/// The differences that remain. See `docs/disassembly.md`.
const MISREAD_LENGTH: &str = "LLVM takes a DPP control of 255 for a literal";
const SCALAR_MATRIX: &str =
    "LLVM takes a scalar for a matrix, in a wave size that the processor lacks";
const LOST_CONSTANT: &str = "LLVM 23 shows a constant of 255 as 0";
const SECOND_LITERAL: &str = "LLVM 23 looks for a second 64-bit literal";
const KNOWN: [&str; 4] = [MISREAD_LENGTH, SCALAR_MATRIX, LOST_CONSTANT, SECOND_LITERAL];

/// What a sweep of one processor in one mode found.
struct Tally {
    dialect: Dialect,
    /// The internal opcodes that LLVM decodes, and their mnemonics without an encoding's suffix.
    opcodes: BTreeSet<Opcode>,
    mnemonics: BTreeSet<String>,
    /// The inputs that LLVM decoded cleanly or rejected.
    compared: usize,
    /// For each kind of difference, the count and an example.
    kinds: BTreeMap<String, (usize, String)>,
}

impl Tally {
    fn differences(&self) -> usize {
        self.kinds.values().map(|(count, _)| count).sum()
    }

    fn is_explained(&self) -> bool {
        self.kinds.keys().all(|kind| KNOWN.contains(&kind.as_str()))
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Dialect { processor, wave, true16, .. } = self.dialect;
        let equal = 100.0 * (1.0 - self.differences() as f64 / self.compared as f64);
        let (opcodes, mnemonics) = (self.opcodes.len(), self.mnemonics.len());
        write!(
            f,
            "{processor} {wave:?} true16={true16}: {opcodes} opcodes, {mnemonics} mnemonics, "
        )?;
        writeln!(f, "{equal:.4}% of {} equal", self.compared)?;
        self.kinds
            .iter()
            .try_for_each(|(kind, (count, example))| writeln!(f, "  {count} {kind}: {example}"))
    }
}

pub fn decoder(dialect: Dialect) -> Decoder {
    Decoder::new(dialect.processor).with_wave_size(dialect.wave).with_true16(dialect.true16)
}

/// The code of a source that is a 64-bit literal.
const LITERAL64_CODE: u8 = 254;

/// Whether it is a multiply-add of this type with a constant that is always there.
fn has_constant(instruction: &Instruction, suffix: &str) -> bool {
    matches!(instruction.mnemonic().strip_suffix(suffix), Some("v_fmaak" | "v_fmamk"))
}

struct Comparer<'a> {
    llvm: &'a Llvm,
    supplement: Option<Llvm>,
    decoder: Decoder,
    formatter: Formatter,
    tally: Tally,
}

impl Comparer<'_> {
    /// Compares the next instruction of a listing, and tells whether LLVM decoded it cleanly.
    fn compare(&mut self, bytes: &[u8]) -> bool {
        let answer = self.llvm.follow(bytes);
        if self.llvm.release != Release::Llvm22 {
            // The C interface takes each instruction on its own.
            self.formatter.reset();
        }
        if let (Answer::Rejected, Some(supplement)) = (&answer, &self.supplement) {
            if matches!(supplement.decode(bytes), Answer::Unknown) {
                return false;
            }
            if let Some(decoded) = supplement.addition(bytes) {
                return self.compare_addition(bytes, &decoded);
            }
        }
        let is_undefined = matches!(&answer, Answer::Decoded(decoded) if decoded.is_undefined);
        let is_lenient =
            matches!(&answer, Answer::Decoded(decoded) if is_undefined || !decoded.is_clean());
        let instruction = self.decoder.with_undefined(is_lenient).decode(bytes);
        // Whatever LLVM says, nothing that we decode may panic when it is looked at.
        let ours = instruction.ok().map(|instruction| {
            std::hint::black_box((instruction.operands().count(), instruction.modifiers().count()));
            (instruction.size(), self.formatter.format(&instruction))
        });
        let theirs = match &answer {
            Answer::Decoded(decoded) if decoded.is_clean() => Some(decoded),
            Answer::Rejected => None,
            Answer::Decoded(_) | Answer::Unknown => return false,
        };
        self.tally.compared += 1;
        let wanted = theirs.map(|decoded| (decoded.size, decoded.text.as_str()));
        if ours != wanted || is_undefined && self.decoder.decode(bytes).is_ok() {
            let llvm23 = self.llvm.dialect.llvm23;
            let kind = match (theirs, instruction) {
                (Some(decoded), _) if decoded.misreads_length(Bytes::padded(bytes)) => {
                    MISREAD_LENGTH
                }
                (Some(decoded), Err(_))
                    if self.llvm.dialect.literal64
                        && decoded.opcode.name.contains("_w64_")
                        && decoded.text.contains(" src_") =>
                {
                    SCALAR_MATRIX
                }
                (Some(_), Ok(instruction))
                    if llvm23
                        && has_constant(&instruction, "_f16")
                        && bytes[4..8] == [255, 0, 0, 0] =>
                {
                    LOST_CONSTANT
                }
                (_, Ok(instruction))
                    if llvm23
                        && has_constant(&instruction, "_f64")
                        && bytes[0] == LITERAL64_CODE =>
                {
                    SECOND_LITERAL
                }
                (Some(decoded), _) => decoded.opcode.name,
                (None, instruction) => instruction.map_or("", |instruction| instruction.mnemonic()),
            };
            let example = || (0, format!("{}: LLVM has {wanted:?}, we have {ours:?}", hex(bytes)));
            self.tally.kinds.entry(kind.to_owned()).or_insert_with(example).0 += 1;
        }
        theirs.is_some()
    }

    /// Compares what only the supplement decodes. We spell its operands as LLVM 22 would, so
    /// only the size and the mnemonic count.
    fn compare_addition(&mut self, bytes: &[u8], theirs: &Decoded) -> bool {
        if !theirs.is_clean() {
            return false;
        }
        self.tally.compared += 1;
        let ours = self.decoder.decode(bytes).ok().map(|ours| (ours.size(), ours.mnemonic()));
        if ours != Some((theirs.size, theirs.mnemonic())) {
            let is_misread = theirs.misreads_length(Bytes::padded(bytes));
            let kind = if is_misread { MISREAD_LENGTH } else { theirs.opcode.name };
            let example =
                || (0, format!("{}: LLVM has {:?}, we have {ours:?}", hex(bytes), theirs.text));
            self.tally.kinds.entry(kind.to_owned()).or_insert_with(example).0 += 1;
        }
        true
    }
}

/// An instruction of each opcode, with those that only the supplement has.
fn seeds_with_additions(llvm: &Llvm) -> Vec<(Bytes, Decoded)> {
    let mut seeds = llvm.seeds();
    if let Some(supplement) = Llvm::supplement(llvm.dialect) {
        let is_added = |bytes: &[u8]| {
            matches!(llvm.decode(bytes), Answer::Rejected) && supplement.addition(bytes).is_some()
        };
        seeds.extend(supplement.seeds().into_iter().filter(|(bytes, _)| is_added(&bytes.0)));
    }
    seeds
}

/// Compares an instruction of each opcode, then `effort` variations of each and some random words.
fn sweep(llvm: &Llvm, seeds: &[(Bytes, Decoded)], effort: usize, seed: u64) -> Tally {
    let dialect = llvm.dialect;
    let base = |text: &str| {
        let mnemonic = text.split(' ').next().unwrap_or(text);
        ["_dpp", "_sdwa", "_e64", "_e32"]
            .iter()
            .fold(mnemonic, |m, suffix| m.trim_end_matches(suffix))
            .to_owned()
    };
    let tally = Tally {
        dialect,
        opcodes: seeds.iter().map(|(_, decoded)| decoded.opcode).collect(),
        mnemonics: seeds.iter().map(|(_, decoded)| base(&decoded.text)).collect(),
        compared: 0,
        kinds: BTreeMap::new(),
    };
    let mut comparer = Comparer {
        llvm,
        supplement: Llvm::supplement(dialect),
        decoder: decoder(dialect),
        formatter: Formatter::new(),
        tally,
    };
    let mut mutator = Mutator::new(seed ^ dialect.processor.machine() as u64);
    for (start, decoded) in seeds {
        comparer.compare(&start.0);
        let mut current = *start;
        for _ in 0..effort {
            let (bytes, length) = mutator.vary(current, decoded.size);
            // Stay near the opcode: move on only to instructions that have its first bytes' mnemonic.
            let is_clean = comparer.compare(&bytes.0[..length]);
            let mnemonic =
                comparer.decoder.decode(&bytes.0).map(|instruction| instruction.mnemonic());
            if is_clean && mnemonic.is_ok_and(|mnemonic| decoded.text.starts_with(mnemonic)) {
                current = bytes;
            }
        }
        for _ in 0..effort.div_ceil(8) {
            comparer.compare(&mutator.random().0);
        }
        // On gfx125x the next opcode is compared under some setting of the upper bits of VGPRs.
        if dialect.processor.has(Capability::VgprBanks) {
            comparer.compare(&mutator.set_vgpr_msb());
        }
    }
    comparer.tally
}
