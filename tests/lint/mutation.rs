//! Takes waits and wait states out of real kernels, and counts how many are missed.
//!
//! `cargo test --test lint mutation -- --ignored --nocapture` prints the rates of `docs/linting.md`.
//! With `SHOW_MISSES=1` it also prints the code around each change that was missed.

use std::collections::{BTreeMap, HashSet};

use gpuobj_analysis::model::{Function, Inst, Program, RoutineId};
use gpuobj_analysis::waits::Waits;
use gpuobj_isa::{Operation, VgprBanks};
use gpuobj_lint::Rule;
use gpuobj_object::{AmdObject, Container};
use gpuobj_target::Generation;
use testkit::inputs;

const S_NOP: u32 = 0xbf80_0000;
/// How many kernels of each code object are changed, in one place each.
const KERNELS: usize = 150;

/// The first word that an instruction gets, given the one that it has, or `None` if it is left alone.
type Mutate = fn(&Inst, u32, Generation, &mut fastrand::Rng) -> Option<u32>;

/// The counts that a wait names, each as its lowest bit and its width.
fn counts(inst: &Inst, generation: Generation) -> Option<&'static [(u32, u32)]> {
    Some(match inst.instruction?.mnemonic() {
        // The two upper bits of vmcnt lie apart before gfx11, and are left alone.
        "s_waitcnt" if generation == Generation::Gfx9 => &[(0, 4), (8, 4)],
        "s_waitcnt" if generation == Generation::Gfx10 => &[(0, 4), (8, 6)],
        "s_waitcnt" => &[(10, 6), (4, 6)],
        "s_wait_loadcnt_dscnt" | "s_wait_storecnt_dscnt" => &[(0, 6), (8, 6)],
        "s_waitcnt_vscnt" | "s_wait_loadcnt" | "s_wait_storecnt" | "s_wait_dscnt"
        | "s_wait_kmcnt" => &[(0, 6)],
        _ => return None,
    })
}

fn remove_wait(inst: &Inst, _: u32, generation: Generation, _: &mut fastrand::Rng) -> Option<u32> {
    counts(inst, generation).map(|_| S_NOP)
}

/// Lets one more access remain in one of the counters that the wait waits for.
fn loosen_wait(
    inst: &Inst,
    word: u32,
    generation: Generation,
    random: &mut fastrand::Rng,
) -> Option<u32> {
    let can_grow = |&&(low, width): &&(u32, u32)| !word >> low & ((1 << width) - 1) != 0;
    let counts: Vec<_> = counts(inst, generation)?.iter().filter(can_grow).collect();
    Some(word + (1 << random.choice(counts)?.0))
}

/// Takes one wait state away. `s_nop 0` has only that, so [`Mutant::apply`] cuts it out.
fn shorten_nop(_: &Inst, word: u32, _: Generation, _: &mut fastrand::Rng) -> Option<u32> {
    (word & !15 == S_NOP).then(|| if word == S_NOP { CUT } else { word - 1 })
}

/// Stands for a word that is taken out.
const CUT: u32 = 0;

struct Mutant {
    kernel: RoutineId,
    /// Where the word is in the file, and where its block ends.
    offset: usize,
    block_end: usize,
    word: u32,
    /// Whether it is a wait that covers no load to a register.
    covers_no_load: bool,
    context: String,
}

impl Mutant {
    fn choose(
        function: &Function,
        file: &[u8],
        mutate: Mutate,
        random: &mut fastrand::Rng,
    ) -> Option<Self> {
        let generation = function.program().processor().generation();
        let reached = function.blocks().iter().filter(|block| block.is_reachable);
        let sites =
            reached.flat_map(|block| function.insts_in(block.insts).map(move |inst| (block, inst)));
        let sites = sites.filter_map(|(block, inst)| {
            let word =
                mutate(&inst, u32::from_le_bytes(*inst.bytes.first_chunk()?), generation, random)?;
            // What follows a cut moves up, as far as the block's branch, so nothing there may depend on its place.
            let end = function.inst(block.last());
            let moves = |address| (inst.address..end.address).contains(&address);
            let is_pinned =
                || function.references().iter().any(|it| moves(function.address(it.inst)));
            let is_fixed = word == CUT && (end.address <= inst.address + 4 || is_pinned());
            (!is_fixed).then_some((inst, end, word))
        });
        let sites: Vec<_> = sites.collect();
        let (inst, end, word) = random.choice(sites)?;

        let loads_register = |access: &gpuobj_analysis::waits::Outstanding| {
            let effects =
                function.inst(access.inst).instruction.unwrap().effects(VgprBanks::default());
            effects.writes().next().is_some()
                || access.memory.is_some_and(|it| it.operation == Operation::LoadToLds)
        };
        let awaited = Waits::new(function).awaited().find(|(wait, _)| *wait == inst.id);
        let around = function.insts().skip(inst.id.index().saturating_sub(3)).take(7);
        let offset = |inst: &Inst| inst.bytes.as_ptr().addr() - file.as_ptr().addr();
        Some(Self {
            kernel: function.routine().id,
            offset: offset(&inst),
            block_end: offset(&end),
            word,
            covers_no_load: awaited
                .is_some_and(|(_, accesses)| !accesses.iter().any(loads_register)),
            context: around.flat_map(|it| it.instruction).map(|it| format!("    {it}\n")).collect(),
        })
    }

    fn apply(&self, file: &mut [u8]) {
        if self.word == CUT {
            file[self.offset..self.block_end].rotate_left(4);
        } else {
            file[self.offset..][..4].copy_from_slice(&self.word.to_le_bytes());
        }
    }
}

#[derive(Default)]
struct Rate {
    tried: usize,
    caught: usize,
    /// Of those that were missed.
    covering_no_load: usize,
}

impl Rate {
    fn percent(&self) -> f64 {
        100.0 * self.caught as f64 / self.tried as f64
    }

    fn measure(&mut self, object: &AmdObject, file: &[u8], mutate: Mutate, rule: Rule) {
        let mut random = fastrand::Rng::with_seed(self.tried as u64);
        let program = Program::new(object).unwrap();
        let mut kernels: Vec<_> = program.routines().iter().filter(|it| it.is_kernel()).collect();
        random.shuffle(&mut kernels);
        let choose = |id| Mutant::choose(&program.function(id), file, mutate, &mut random);
        let mutants: Vec<_> =
            kernels.iter().map(|it| it.id).filter_map(choose).take(KERNELS).collect();

        assert_eq!(gpuobj_lint::check(&program, |_| true).findings, []);

        let mut changed = file.to_vec();
        mutants.iter().for_each(|mutant| mutant.apply(&mut changed));
        let changed = AmdObject::parse(changed.into()).unwrap();
        let chosen: HashSet<_> = mutants.iter().map(|mutant| mutant.kernel).collect();
        let report =
            gpuobj_lint::check(&Program::new(&changed).unwrap(), |it| chosen.contains(&it.id));
        let findings = report.findings.iter().filter(|finding| finding.rule == rule);
        let caught: HashSet<_> = findings.map(|finding| finding.routine).collect();
        for mutant in &mutants {
            let is_caught = caught.contains(&mutant.kernel);
            self.tried += 1;
            self.caught += usize::from(is_caught);
            self.covering_no_load += usize::from(!is_caught && mutant.covers_no_load);
            if !is_caught && std::env::var_os("SHOW_MISSES").is_some() {
                println!(
                    "missed on {} {:#x} {}\n{}",
                    program.processor(),
                    mutant.word,
                    mutant.covers_no_load,
                    mutant.context
                );
            }
        }
    }
}

/// The rate for each processor, over its code objects in bitsandbytes and in JAX's plugin.
fn rates(processors: &[&'static str], mutate: Mutate, rule: Rule) -> BTreeMap<&'static str, Rate> {
    let mut libraries = vec![
        inputs::bitsandbytes().join("bitsandbytes/libbitsandbytes_rocm72.so"),
        inputs::bitsandbytes().join("bitsandbytes/libbitsandbytes_rocm715.so"),
    ];
    let jax = walkdir::WalkDir::new(inputs::jax()).sort_by_file_name().into_iter();
    libraries.extend(
        jax.map(|entry| entry.unwrap().into_path())
            .filter(|path| path.extension() == Some("so".as_ref())),
    );
    let mut rates: BTreeMap<_, Rate> = BTreeMap::new();
    for entry in libraries.iter().flat_map(|path| Container::map(path).unwrap().entries()) {
        let entry = entry.unwrap();
        if let Some(processor) = processors.iter().find(|processor| entry.is_for(processor)) {
            let object = AmdObject::parse(entry.data().clone()).unwrap();
            rates.entry(*processor).or_default().measure(&object, entry.data(), mutate, rule);
        }
    }
    assert_eq!(rates.len(), processors.len());
    rates
}

#[test]
#[ignore = "needs the wheels"]
fn most_waits_that_are_removed_or_loosened_are_caught() {
    let processors = ["gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"];
    for (what, mutate) in [("removed", remove_wait as Mutate), ("loosened", loosen_wait)] {
        let rates = rates(&processors, mutate, Rule::MissingWait);
        for (processor, rate) in &rates {
            let Rate { tried, caught, covering_no_load } = rate;
            println!(
                "{processor} {what}: {:.1}% of {tried}; {covering_no_load} of the {} missed cover no load",
                rate.percent(),
                tried - caught
            );
        }
        let mean = rates.values().map(Rate::percent).sum::<f64>() / rates.len() as f64;
        println!("all {what}: {mean:.1}%");
        assert!(rates.values().all(|rate| rate.percent() >= 90.0));
    }
}

#[test]
#[ignore = "needs the wheels"]
fn most_nops_that_are_shortened_are_caught() {
    let rates = rates(&["gfx90a", "gfx942", "gfx950"], shorten_nop, Rule::Hazard);
    for (processor, rate) in &rates {
        println!("{processor} shortened: {:.1}% of {}", rate.percent(), rate.tried);
    }
    assert!(rates.values().all(|rate| rate.percent() >= 85.0));
}
