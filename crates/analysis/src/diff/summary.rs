//! Two builds of a kernel compared by their opcode counts, loop by loop.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gpuobj_object::Resources;

use crate::model::{BlockId, Function};
use crate::profile::{Counts, Profile};

/// Past this many pairs of loops, they are paired in order and not by likeness.
const MOST_PAIRS_WEIGHED: usize = 1 << 16;

/// A kernel's counts: of all its code, of the code in no loop, and of each loop.
#[derive(Clone, Debug)]
pub(super) struct Outline {
    whole: Tally,
    outside_loops: Tally,
    loops: Vec<Tally>,
}

/// The instructions of one part of a kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tally {
    /// A loop's head.
    pub head: Option<BlockId>,
    /// A loop's depth, and otherwise 0.
    pub depth: usize,
    /// Its instructions, with those of any loops inside it.
    pub counts: Counts,
}

/// What a [`Section`] covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// All of the kernel.
    Kernel,
    /// The code that is in no loop.
    OutsideLoops,
    /// One loop.
    Loop,
}

impl Scope {
    /// `kernel`, `outside_loops` or `loop`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::OutsideLoops => "outside_loops",
            Self::Loop => "loop",
        }
    }
}

/// One part of a kernel in both builds. A loop may be in only one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Section<'a> {
    /// Which part.
    pub scope: Scope,
    /// It in the old build.
    pub old: Option<&'a Tally>,
    /// It in the new build.
    pub new: Option<&'a Tally>,
}

impl Section<'_> {
    /// Each mnemonic whose count differs, with its old and new count. The largest change is first.
    pub fn changes(&self) -> Vec<(&'static str, [usize; 2])> {
        let mut counts = BTreeMap::<_, [usize; 2]>::new();
        for (side, tally) in [self.old, self.new].into_iter().enumerate() {
            for opcode in tally.iter().flat_map(|tally| tally.counts.opcodes()) {
                counts.entry(opcode.mnemonic).or_default()[side] = opcode.count;
            }
        }
        let mut changes = Vec::from_iter(counts.into_iter().filter(|(_, [old, new])| old != new));
        changes.sort_by_key(|&(_, [old, new])| Reverse(old.abs_diff(new)));
        changes
    }
}

impl Outline {
    pub fn of(function: &Function, resources: &Resources) -> Self {
        let profile = Profile::of(function, Some(resources));
        let unnamed = |counts: &Counts| Tally { head: None, depth: 0, counts: counts.clone() };
        let loops = function.loops().iter().zip(profile.loops()).map(|(each, profile)| Tally {
            head: Some(each.head),
            depth: each.depth,
            counts: profile.counts.clone(),
        });
        Self {
            whole: unnamed(profile.whole()),
            outside_loops: unnamed(profile.outside_loops()),
            loops: loops.collect(),
        }
    }
}

pub(super) fn sections<'a>(old: &'a Outline, new: &'a Outline) -> Vec<Section<'a>> {
    let both = |scope, old, new| Section { scope, old: Some(old), new: Some(new) };
    let mut sections = vec![both(Scope::Kernel, &old.whole, &new.whole)];
    if !old.loops.is_empty() || !new.loops.is_empty() {
        sections.extend(pair_loops(&old.loops, &new.loops));
        sections.push(both(Scope::OutsideLoops, &old.outside_loops, &new.outside_loops));
    }
    sections
}

/// How well two loops match: by the instructions that they share, less those that they don't.
fn likeness(old: &Tally, new: &Tally) -> usize {
    const SCALE: usize = 1000;
    let section = Section { scope: Scope::Loop, old: Some(old), new: Some(new) };
    let differing: usize = section.changes().iter().map(|&(_, [old, new])| old.abs_diff(new)).sum();
    let all = old.counts.instructions() + new.counts.instructions();
    1 + SCALE * (all - differing) / all + usize::from(old.depth == new.depth) * SCALE / 4
}

/// Pairs loops without changing their order, so that they are as alike as can be.
fn pair_loops<'a>(old: &'a [Tally], new: &'a [Tally]) -> Vec<Section<'a>> {
    let section = |old, new| Section { scope: Scope::Loop, old, new };
    if old.len() == new.len() || old.len() * new.len() > MOST_PAIRS_WEIGHED {
        return (0..old.len().max(new.len())).map(|at| section(old.get(at), new.get(at))).collect();
    }
    // The best total likeness of the old loops from `i` on and the new ones from `j` on.
    let mut best = vec![vec![0; new.len() + 1]; old.len() + 1];
    for i in (0..old.len()).rev() {
        for j in (0..new.len()).rev() {
            let paired = best[i + 1][j + 1] + likeness(&old[i], &new[j]);
            best[i][j] = paired.max(best[i + 1][j]).max(best[i][j + 1]);
        }
    }
    let mut sections = Vec::new();
    let (mut i, mut j) = (0, 0);
    while i < old.len() || j < new.len() {
        let is_old_alone = i < old.len() && best[i][j] == best[i + 1][j];
        let is_new_alone = !is_old_alone && best[i][j] == best[i][j + 1];
        sections.push(section(
            old.get(i).filter(|_| !is_new_alone),
            new.get(j).filter(|_| !is_old_alone),
        ));
        i += usize::from(!is_new_alone);
        j += usize::from(!is_old_alone);
    }
    sections
}
