//! Finding each kernel's counterpart in the other build.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};
use std::hash::Hash;

use foldhash::HashMap;

use super::{Measure, Pair, Snapshot, Status};
use crate::Error;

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
        let runs = side.chunk_by(|a, b| a.target() == b.target());
        runs.map(|run| run[0].target()).collect::<BTreeSet<_>>()
    };
    let old_targets = targets(old);
    let new_targets = targets(new);
    if !old.is_empty() && !new.is_empty() && old_targets.is_disjoint(&new_targets) {
        let [old, new] =
            [old_targets, new_targets].map(|t| t.into_iter().map(str::to_owned).collect());
        return Err(Error::NoCommonTarget { old, new });
    }
    Ok(pairs(old, new, Snapshot::target))
}

/// As [`compare`], by name alone. This is for the kernels of one target against those of another.
pub fn compare_targets<'a>(old: &'a [Snapshot], new: &'a [Snapshot]) -> Vec<Pair<'a>> {
    pairs(old, new, |_| "")
}

/// Gives what must be equal, beside the name, for two kernels to be counterparts.
type Realm = fn(&Snapshot) -> &str;

fn pairs<'a>(old: &'a [Snapshot], new: &'a [Snapshot], realm: Realm) -> Vec<Pair<'a>> {
    let added = |new| Pair { old: None, new: Some(new), either: new, former: None };
    let mut pairs: Vec<_> = new.iter().map(added).collect();
    let mut left = Vec::from_iter(old);
    // Within one place first, and then anywhere.
    for place in [Snapshot::place as Realm, |_| ""] {
        left = pair_up(&mut pairs, left, |k| (realm(k), place(k), &k.name, k.identity()));
        left = pair_up(&mut pairs, left, |k| (realm(k), place(k), &k.name));
    }
    find_former_names(&mut pairs, &left, realm);
    pairs.extend(left.into_iter().map(|old| Pair {
        old: Some(old),
        new: None,
        either: old,
        former: None,
    }));
    pairs.sort_by_cached_key(|pair| (pair.status(), badness(pair)));
    pairs
}

/// What got worse outweighs whatever got better. A new kernel is as bad as its spills.
fn badness(pair: &Pair) -> Option<Box<Reverse<[[i64; Measure::ALL.len()]; 2]>>> {
    let amounts = match pair.status() {
        Status::Changed => Measure::ALL.map(|measure| pair.worsening(measure)),
        Status::Added => Measure::ALL.map(|measure| {
            pair.either.measure(measure).filter(|_| measure.is_spills()).map_or(0, i64::from)
        }),
        Status::Removed | Status::Same => return None,
    };
    Some(Box::new(Reverse([amounts.map(|amount| amount.max(0)), amounts])))
}

/// Gives each pair that lacks an old kernel the first with the same key. Returns those left over.
fn pair_up<'a, K: Eq + Hash>(
    pairs: &mut [Pair<'a>],
    old: Vec<&'a Snapshot>,
    key: impl Fn(&'a Snapshot) -> K,
) -> Vec<&'a Snapshot> {
    let mut waiting: HashMap<K, VecDeque<&mut Pair>> = HashMap::default();
    for pair in pairs.iter_mut().filter(|pair| pair.old.is_none()) {
        waiting.entry(key(pair.either)).or_default().push_back(pair);
    }
    let is_left = |&old: &&'a Snapshot| {
        let partner = waiting.get_mut(&key(old)).and_then(VecDeque::pop_front);
        partner.map(|pair| pair.old = Some(old)).is_none()
    };
    old.into_iter().filter(is_left).collect()
}

/// A C++ kernel's mangled name changes when it gains a parameter or a template parameter. So an added
/// kernel is taken to have been the one removed kernel whose template and arguments begin its own.
fn find_former_names<'a>(pairs: &mut [Pair<'a>], removed: &[&'a Snapshot], realm: Realm) {
    if removed.is_empty() || pairs.iter().all(|pair| pair.old.is_some()) {
        return;
    }
    let words = |kernel: &Snapshot| {
        let parts = gpuobj_demangle::parts(&kernel.name)?;
        Some([vec![realm(kernel).to_owned(), parts.template], parts.template_arguments].concat())
    };
    // `None` stands for overloads, of which none is the one.
    let mut by_words = HashMap::<Vec<String>, Option<&Snapshot>>::default();
    for &kernel in removed {
        let Some(words) = words(kernel) else { continue };
        let only = by_words.entry(words).or_insert(Some(kernel));
        only.take_if(|first| first.name != kernel.name);
    }
    for pair in pairs.iter_mut().filter(|pair| pair.old.is_none()) {
        let words = words(pair.either).unwrap_or_default();
        let mut beginnings = (2..=words.len()).rev().map(|length| &words[..length]);
        pair.former = beginnings.find_map(|beginning| *by_words.get(beginning)?);
    }
}
