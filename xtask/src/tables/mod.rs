//! `cargo xtask tables`: makes `crates/isa/tables` by asking LLVM.
//!
//! LLVM's encoder, or else a search, gives a first instruction for each opcode. A walk over its bits
//! shows which are fixed and which move each part of the text. Each part then gets the first of the
//! product's rules that reproduces LLVM on all the samples, so the tables hold rules and no recorded text.

mod fit;
mod image;
mod immediates;
mod model;
mod names;
mod probe;
mod registers;
pub mod tokens;
mod write;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use gpuobj_isa::Family;
use gpuobj_isa::rules::{Dialect, Name};
use gpuobj_target::{Capability, Generation, Processor, WaveSize};
use itertools::Itertools;
use rayon::prelude::*;
use testkit::Release;

use crate::llvm::{Answer, Bytes, Llvm, encodings};
use fit::{Fit, Fitter};
pub use probe::field;
use probe::{FormId, Prober};

/// Make the instruction tables again from LLVM
#[derive(clap::Args)]
pub struct Args {
    /// The families to write, such as vop3 [default: all]
    #[arg(value_parser = family)]
    families: Vec<Family>,
    /// Write the rows of these processors, and keep the others' [default: all]
    #[arg(long, num_args = 1..)]
    only: Vec<Processor>,
    /// Only fit these processors, in their default mode, and write nothing
    #[arg(long, num_args = 1.., conflicts_with = "only")]
    try_only: Vec<Processor>,
}

fn family(name: &str) -> Result<Family> {
    Family::ALL.iter().copied().find(|family| family.name() == name).context("no such family")
}

/// The instructions of one processor in one mode.
pub struct Learnt {
    dialect: Dialect,
    names: Vec<Name>,
    forms: BTreeMap<FormId, Fit>,
    /// How many forms no rule explains.
    failures: usize,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let folder = testkit::inputs::workspace().join("crates/isa/tables");
        let mut dialects: Vec<Dialect> = match (&self.only[..], &self.try_only[..]) {
            ([], []) => Processor::all().flat_map(Dialect::modes).collect(),
            (only, []) => only.iter().copied().flat_map(Dialect::modes).collect(),
            (_, tried) => tried.iter().copied().map(Dialect::new).collect(),
        };
        let families = if self.families.is_empty() { Family::ALL } else { &self.families };
        // Processors of one generation share most of their fits. The newest go first, since they
        // allow literals and upper VGPRs that tell more about each operand.
        dialects.sort_by_key(|d| Reverse((d.processor.version(), d.wave == WaveSize::Wave32)));
        let generations = dialects.into_iter().into_group_map_by(|dialect| {
            (dialect.generation, Release::of(dialect.processor.name()))
        });
        let generations =
            generations.into_iter().sorted_by_key(|(generation, _)| Reverse(*generation));
        let learnt = generations.par_bridge().flat_map_iter(|(_, dialects)| {
            let mut fits = BTreeMap::new();
            dialects
                .into_iter()
                .map(|dialect| learn_all(dialect, families, &mut fits))
                .collect_vec()
        });
        let all: Vec<Learnt> = learnt.collect();
        if self.try_only.is_empty() {
            write::write(&folder, families, &all)?;
        }
        let failures: usize = all.iter().map(|learnt| learnt.failures).sum();
        ensure!(failures == 0, "{failures} forms need a new rule, and are missing from the tables");
        Ok(())
    }
}

/// The fits so far, which other processors and modes may share.
type Fits = BTreeMap<FormId, Vec<Fit>>;

fn learn_all(dialect: Dialect, families: &[Family], fits: &mut Fits) -> Learnt {
    let llvm = Llvm::new(dialect);
    let mut learnt = learn(&llvm, families, fits, |_| true);
    if let Some(other) = Llvm::supplement(dialect) {
        let added = learn(&other, families, fits, |start| adds_encodings(&other, &llvm, start));
        learnt.forms.extend(added.forms);
        learnt.failures += added.failures;
    }
    learnt
}

/// Whether a supplement takes an instruction, or one a bit away, that LLVM 22 rejects.
fn adds_encodings(supplement: &Llvm, llvm: &Llvm, start: Bytes) -> bool {
    let Some(first) = supplement.decode(&start.0).decoded() else { return false };
    let neighbours = (0..first.size * 8).map(|bit| start.flipped(bit));
    let mut rejected =
        neighbours.chain([start]).filter(|bytes| matches!(llvm.decode(&bytes.0), Answer::Rejected));
    rejected.any(|bytes| {
        supplement.addition(&bytes.0).is_some_and(|d| d.form() == first.form() && d.is_clean())
    })
}

fn learn(
    llvm: &Llvm,
    families: &[Family],
    fits: &mut Fits,
    is_wanted: impl Fn(Bytes) -> bool,
) -> Learnt {
    let Llvm { dialect, release, .. } = *llvm;
    let has_two_waves = dialect.generation >= Generation::Gfx10;
    let other_wave =
        has_two_waves.then(|| Llvm::of(release, dialect.with_mode(dialect.mode() ^ 1)));
    let banked = dialect.processor.has(Capability::VgprBanks).then(|| {
        // The C interface doesn't follow `s_set_vgpr_msb`, so a generic processor borrows a member's.
        let processor = dialect.processor.members().last().unwrap_or(dialect.processor);
        Llvm::of(Release::Llvm22, Dialect::new(processor).with_mode(dialect.mode()))
    });
    let seeds = llvm.seeds_of(&[families, &names::FAMILIES].concat());
    let names = names::learn(llvm, &seeds);
    let mut prober = Prober { llvm, encodings: encodings(dialect), met: BTreeMap::new() };
    for (bytes, decoded) in &seeds {
        prober.note(*bytes, decoded);
    }
    // Some forms were met only while fitting another, which a reused fit skips.
    for fit in fits.values().flatten() {
        if let Some(decoded) = llvm.decode(&fit.start().0).decoded() {
            prober.note(fit.start(), &decoded);
        }
    }
    let mut fitter =
        Fitter { prober, other_wave: other_wave.as_ref(), banked: banked.as_ref(), names: &names };

    // Probing one form meets its neighbours, so go on until there are no new ones.
    let (mut forms, mut seen, mut failures) = (BTreeMap::new(), BTreeSet::new(), 0);
    while seen.len() < fitter.prober.met.len() {
        for (form, bytes) in fitter.prober.met.clone() {
            if !seen.insert(form) || !families.contains(&form.family) || !is_wanted(bytes) {
                continue;
            }
            let earlier = fits.entry(form).or_default();
            let fit = match earlier.iter().rev().find(|fit| fitter.holds(form, fit)) {
                Some(fit) => Ok(fit.clone()),
                None => fitter.fit(form, bytes).inspect(|fit| earlier.push(fit.clone())),
            };
            match fit {
                Ok(fit) => _ = forms.insert(form, fit),
                Err(error) => {
                    eprintln!("{} {}: {error:#}", dialect.processor, form.name());
                    failures += 1;
                }
            }
        }
    }
    let Dialect { processor, wave, true16, .. } = dialect;
    println!("{processor} {wave:?} true16={true16}: {} forms from {release:?}", forms.len());
    Learnt { dialect, failures, forms, names }
}
