//! What changed in the kernels between two builds.
//!
//! Take a [`Snapshot`] of each kernel of both builds, and [`compare`] them. Code that only moved is
//! the same: branches and pointers are compared by what they point at.

mod instructions;
mod measure;
mod snapshot;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::hash::Hash;

use crate::Error;
pub use instructions::Hunk;
pub use measure::Measure;
pub use snapshot::Snapshot;

/// A kernel in the old build, the new one, or both.
#[derive(Clone, Copy, Debug)]
pub struct Pair<'a> {
    old: Option<&'a Snapshot>,
    new: Option<&'a Snapshot>,
    /// The new one if there is one.
    either: &'a Snapshot,
}

/// What became of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Status {
    /// Both builds have it, and it differs.
    Changed,
    /// Only the new build has it.
    Added,
    /// Only the old build has it.
    Removed,
    /// It has at most moved.
    Same,
}

impl Status {
    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Changed => "changed",
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Same => "same",
        }
    }
}

impl<'a> Pair<'a> {
    /// The kernel's name, as mangled.
    pub fn name(&self) -> &'a str {
        &self.either.name
    }

    /// The target's name.
    pub fn target(&self) -> &'a str {
        &self.either.target
    }

    /// The kernel before.
    pub fn before(&self) -> Option<&'a Snapshot> {
        self.old
    }

    /// The kernel after.
    pub fn after(&self) -> Option<&'a Snapshot> {
        self.new
    }

    /// What became of it.
    pub fn status(&self) -> Status {
        match (self.old, self.new) {
            (None, _) => Status::Added,
            (_, None) => Status::Removed,
            (Some(old), Some(new)) if old.identity() == new.identity() => Status::Same,
            _ => Status::Changed,
        }
    }

    /// Where a changed kernel differs, by the first that applies: `instructions`, `references` (a
    /// function or constant that it uses), `descriptor` or `metadata`.
    #[doc(hidden)]
    pub fn cause(&self) -> Option<&'static str> {
        let (old, new) = (self.old?.hashes, self.new?.hashes);
        let causes = [
            (old.instructions != new.instructions, "instructions"),
            (old.whole != new.whole, "references"),
            (old.descriptor != new.descriptor, "descriptor"),
            (self.status() == Status::Changed, "metadata"),
        ];
        causes.into_iter().find(|&(applies, _)| applies).map(|(_, cause)| cause)
    }

    /// By how much a measure got worse. It is negative if it got better, and 0 unless both builds
    /// give it.
    pub fn worsening(&self, measure: Measure) -> i64 {
        let value = |side: Option<&Snapshot>| side?.measure(measure).map(i64::from);
        let growth = value(self.new).zip(value(self.old)).map_or(0, |(new, old)| new - old);
        if measure == Measure::Occupancy { -growth } else { growth }
    }

    /// The instructions' diff, if both sides were taken by [`Snapshot::with_instructions`] from code
    /// that can be decoded. Labels have the numbers of the old build's listing.
    pub fn hunks(&self) -> Option<Vec<Hunk>> {
        Some(instructions::hunks(self.old?.lines.as_ref()?, self.new?.lines.as_ref()?))
    }
}

/// Matches kernels by target and name. The changed ones come first, the worst of them first, and
/// then those added, removed and the same.
///
/// Several translation units may have a kernel of one name. Equal ones are paired first, and the
/// rest in order.
///
/// # Errors
/// [`Error::NoCommonTarget`] if both builds have kernels, but none for the same target.
pub fn compare<'a>(old: &'a [Snapshot], new: &'a [Snapshot]) -> Result<Vec<Pair<'a>>, Error> {
    let targets = |side: &'a [Snapshot]| {
        let runs = side.chunk_by(|a, b| a.target == b.target);
        runs.map(|run| &*run[0].target).collect::<BTreeSet<_>>()
    };
    let (old_targets, new_targets) = (targets(old), targets(new));
    if !old.is_empty() && !new.is_empty() && old_targets.is_disjoint(&new_targets) {
        let [old, new] =
            [old_targets, new_targets].map(|t| t.into_iter().map(str::to_owned).collect());
        return Err(Error::NoCommonTarget { old, new });
    }

    let mut pairs: Vec<_> =
        new.iter().map(|new| Pair { old: None, new: Some(new), either: new }).collect();
    let left = pair_up(&mut pairs, old.iter().collect(), |k| (&k.target, &k.name, k.identity()));
    let left = pair_up(&mut pairs, left, |kernel| (&kernel.target, &kernel.name));
    pairs.extend(left.into_iter().map(|old| Pair { old: Some(old), new: None, either: old }));
    pairs.sort_by_cached_key(|pair| {
        let status = pair.status();
        let worsening =
            (status == Status::Changed).then(|| Measure::ALL.map(|m| pair.worsening(m)));
        // What got worse outweighs whatever got better.
        (status, worsening.map(|all| Box::new(Reverse((all.map(|amount| amount.max(0)), all)))))
    });
    Ok(pairs)
}

/// Gives each pair that lacks an old kernel the first with the same key. Returns those left over.
fn pair_up<'a, K: Eq + Hash>(
    pairs: &mut [Pair<'a>],
    old: Vec<&'a Snapshot>,
    key: impl Fn(&'a Snapshot) -> K,
) -> Vec<&'a Snapshot> {
    let mut waiting: foldhash::HashMap<K, VecDeque<&mut Pair>> = HashMap::default();
    for pair in pairs.iter_mut().filter(|pair| pair.old.is_none()) {
        waiting.entry(key(pair.either)).or_default().push_back(pair);
    }
    let is_left = |&old: &&'a Snapshot| {
        let partner = waiting.get_mut(&key(old)).and_then(VecDeque::pop_front);
        partner.map(|pair| pair.old = Some(old)).is_none()
    };
    old.into_iter().filter(is_left).collect()
}
