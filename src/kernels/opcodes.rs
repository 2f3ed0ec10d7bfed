//! Choosing kernels by the instructions that they, or the functions that they call, have.

use std::collections::HashMap;

use glob::{MatchOptions, Pattern};
use gpuobj_analysis::model::{Exit, Function, Program, Referent};
use gpuobj_object::{CodeObject, Kernel};

use crate::{Error, Result};

/// What a mnemonic ends in to name its encoding, which a pattern may leave out.
const ENCODINGS: [&str; 5] = ["_e64_dpp", "_e32", "_e64", "_dpp", "_sdwa"];

/// A bit for each condition.
type Mask = u64;

/// The bit for code that could not be followed.
const INCOMPLETE: Mask = 1 << (Mask::BITS - 1);

/// Conditions that must all hold. Each is a list of patterns, of which any may match.
pub struct OpcodeFilter {
    conditions: Vec<Vec<Pattern>>,
    /// The conditions that must match. The others must not.
    used: Mask,
}

impl OpcodeFilter {
    /// `None` if there are no conditions.
    pub fn new(uses: &[String], lacks: &[String]) -> Result<Option<Self>> {
        let conditions: Vec<_> =
            uses.iter().chain(lacks).map(|list| patterns(list)).collect::<Result<_>>()?;
        let most = INCOMPLETE.ilog2() as usize;
        if conditions.len() > most {
            return Err(Error::invalid(format!("give at most {most} of --uses and --lacks")));
        }
        let used = (1 << uses.len()) - 1;
        Ok((!conditions.is_empty()).then_some(Self { conditions, used }))
    }

    /// Keeps the kernels that pass. It gives how many, kept or not, have code that can't be followed.
    pub fn retain(&self, object: &dyn CodeObject, kernels: &mut Vec<Kernel<'_>>) -> Result<usize> {
        if kernels.is_empty() {
            return Ok(0);
        }
        let program = Program::new(object)?;
        let starts = kernels.iter().filter(|kernel| !kernel.code.is_empty());
        let masks = self.masks(&program, starts.map(|kernel| kernel.code.start).collect());
        let mut incomplete = 0;
        kernels.retain(|kernel| {
            let mask = masks.get(&kernel.code.start).copied().unwrap_or(INCOMPLETE);
            incomplete += usize::from(mask & INCOMPLETE != 0);
            mask & !INCOMPLETE == self.used
        });
        Ok(incomplete)
    }

    /// What each function that these addresses reach has, with all that it reaches in turn.
    fn masks(&self, program: &Program, mut pending: Vec<u64>) -> HashMap<u64, Mask> {
        let mut masks = HashMap::new();
        let mut callers: HashMap<u64, Vec<u64>> = HashMap::new();
        let mut by_mnemonic = HashMap::new();
        while let Some(start) = pending.pop() {
            if masks.contains_key(&start) {
                continue;
            }
            let Ok(function) = program.function_at(start) else { continue };
            let mut mask = self.own_mask(&function, &mut by_mnemonic);
            for target in targets(&function) {
                match target.and_then(|target| program.callee(target)) {
                    Some(callee) => {
                        callers.entry(callee.code.start).or_default().push(start);
                        pending.push(callee.code.start);
                    }
                    None => mask |= INCOMPLETE,
                }
            }
            masks.insert(start, mask);
        }

        let mut changed = Vec::from_iter(masks.keys().copied());
        while let Some(callee) = changed.pop() {
            let mask = masks[&callee];
            for &caller in callers.get(&callee).into_iter().flatten() {
                let known = masks.entry(caller).or_default();
                if mask & !*known != 0 {
                    *known |= mask;
                    changed.push(caller);
                }
            }
        }
        masks
    }

    fn own_mask(&self, function: &Function, by_mnemonic: &mut HashMap<*const str, Mask>) -> Mask {
        let mut mask = 0;
        for inst in function.insts() {
            let Some(instruction) = inst.instruction else {
                mask |= INCOMPLETE;
                continue;
            };
            let mnemonic = instruction.mnemonic();
            mask |= *by_mnemonic.entry(mnemonic).or_insert_with(|| self.mask_of(mnemonic));
            if mnemonic.starts_with("v_dual_") {
                let text = instruction.to_string();
                let second = text.split(" :: ").nth(1).and_then(|half| half.split(' ').next());
                mask |= second.map_or(0, |second| self.mask_of(second));
            }
        }
        mask
    }

    fn mask_of(&self, mnemonic: &str) -> Mask {
        let options = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
        let bare = ENCODINGS.iter().find_map(|suffix| mnemonic.strip_suffix(suffix));
        let matches = |pattern: &Pattern| {
            [mnemonic].into_iter().chain(bare).any(|name| pattern.matches_with(name, options))
        };
        let matching = self.conditions.iter().zip(0..).filter(|(any, _)| any.iter().any(matches));
        matching.fold(0, |mask, (_, bit): (_, u32)| mask | 1 << bit)
    }
}

/// Where a function calls or jumps out to, with `None` where the code doesn't show that.
fn targets<'p>(function: &Function<'p>) -> Vec<Option<Referent<'p>>> {
    let jumps = function.blocks().iter().filter_map(|block| match block.exit? {
        Exit::Jump(target) => Some(Some(target)),
        Exit::Indirect => Some(None),
        _ => None,
    });
    function.calls().iter().map(|call| call.target).chain(jumps).collect()
}

fn patterns(list: &str) -> Result<Vec<Pattern>> {
    let refuse =
        |cause: &str| Error::invalid(format!("{list:?} is no pattern for a mnemonic: {cause}"));
    if list.contains(['{', '}']) {
        return Err(refuse("put commas between whole patterns, with no braces"));
    }
    let globs = list.split([',', '|', ' ']).map(str::trim).filter(|glob| !glob.is_empty());
    let patterns = globs.map(|glob| Pattern::new(glob).map_err(|error| refuse(error.msg)));
    let patterns: Vec<_> = patterns.collect::<Result<_>>()?;
    if patterns.is_empty() { Err(refuse("it is empty")) } else { Ok(patterns) }
}
