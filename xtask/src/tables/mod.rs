//! `cargo xtask tables`: makes `crates/isa/tables` by asking LLVM.
//!
//! LLVM's encoder gives a first instruction for each opcode. A walk over its bits shows which are
//! fixed and which move each part of the text. Each part then gets the first of the product's rules
//! that reproduces LLVM on all the samples, so the tables hold rules and no recorded text.

mod fit;
mod image;
mod immediates;
mod model;
mod names;
mod probe;
mod registers;
mod tokens;
mod write;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Error, Result, ensure};
use gpuobj_isa::Family;
use gpuobj_isa::rules::syntax::{self, Encoding};
use gpuobj_isa::rules::{Dialect, Name};
use gpuobj_target::{Generation, Processor, WaveSize};
use itertools::Itertools;
use rayon::prelude::*;

use crate::llvm::Llvm;
use fit::{Fit, Fitter};
pub use probe::field;
use probe::{FormId, Prober};

/// Make the instruction tables again from LLVM 22
#[derive(clap::Args)]
pub struct Args {
    /// The families to write, such as vop3 [default: all]
    #[arg(value_parser = family)]
    families: Vec<Family>,
    /// Only fit these processors, in their default mode, and write nothing
    #[arg(long, num_args = 1..)]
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
        let text = fs::read_to_string(folder.join("encodings.txt"))?;
        let encodings: Vec<Encoding> =
            syntax::lines(&text).map(str::parse).try_collect().map_err(Error::msg)?;
        let mut dialects: Vec<Dialect> = match &self.try_only[..] {
            [] => Processor::all().flat_map(Dialect::modes).collect(),
            some => some.iter().copied().map(Dialect::new).collect(),
        };
        let families = if self.families.is_empty() { Family::ALL } else { &self.families };
        // Processors of one generation share most of their fits. The newest go first, since they
        // allow literals and upper VGPRs that tell more about each operand.
        dialects.sort_by_key(|d| Reverse((d.processor.version(), d.wave == WaveSize::Wave32)));
        let generations = dialects.into_iter().into_group_map_by(|dialect| dialect.generation);
        let generations =
            generations.into_iter().sorted_by_key(|(generation, _)| Reverse(*generation));
        let learnt = generations.par_bridge().flat_map_iter(|(_, dialects)| {
            let mut fits = BTreeMap::new();
            dialects
                .into_iter()
                .map(|dialect| learn(dialect, families, &encodings, &mut fits))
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

fn learn(
    dialect: Dialect,
    families: &[Family],
    encodings: &[Encoding],
    fits: &mut BTreeMap<FormId, Vec<Fit>>,
) -> Learnt {
    let llvm = Llvm::new(dialect);
    let has_two_waves = dialect.generation >= Generation::Gfx10;
    let other_wave = has_two_waves.then(|| Llvm::new(dialect.with_mode(dialect.mode() ^ 1)));
    let seeds = llvm.seeds();
    let names = names::learn(&llvm, &seeds);
    let encodings = encodings.iter().filter(|e| e.processors.contains(dialect)).cloned().collect();
    let mut prober = Prober { llvm: &llvm, encodings, met: BTreeMap::new() };
    for (bytes, decoded) in &seeds {
        prober.note(*bytes, decoded);
    }
    // Some forms were met only while fitting another, which a reused fit skips.
    for fit in fits.values().flatten() {
        if let Some(decoded) = llvm.decode(&fit.start().0).decoded() {
            prober.note(fit.start(), &decoded);
        }
    }
    let mut fitter = Fitter { prober, other_wave: other_wave.as_ref(), names: &names };

    // Probing one form meets its neighbours, so go on until there are no new ones.
    let (mut forms, mut seen, mut failures) = (BTreeMap::new(), BTreeSet::new(), 0);
    while seen.len() < fitter.prober.met.len() {
        for (form, bytes) in fitter.prober.met.clone() {
            if !seen.insert(form) || !families.contains(&form.family) {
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
    println!("{processor} {wave:?} true16={true16}: {} forms", forms.len());
    Learnt { dialect, failures, forms, names }
}
