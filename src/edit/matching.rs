//! Finding the entry that a new code object replaces.

use std::collections::{BTreeSet, HashSet};

use gpuobj_analysis::parallel;
use gpuobj_object::{AmdObject, Bundle, CodeObject, Entry, Format};

use super::object::NewObject;
use crate::text::counted;
use crate::{Error, ErrorKind, Result, Source};

/// How alike two objects' kernels are, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    NoneShared,
    SomeShared,
    /// The new object has all of the old one's, and more.
    AllKept,
    Same,
}

/// An entry for a new object's target.
struct Candidate {
    bundle: usize,
    likeness: Likeness,
    kernels: usize,
    shared: usize,
    /// Only the first of the best is kept, since it holds its expanded bundle in memory.
    found: Option<Found>,
}

/// An entry that is to be replaced.
pub(super) struct Found {
    pub bundle: Bundle,
    pub entry: Entry,
    pub object: AmdObject,
}

/// For each new object, the entry of its target that has its kernels. With `chosen`, it is the entry
/// of its target in that bundle.
pub(super) fn find_all(
    source: &Source,
    objects: &[NewObject],
    chosen: Option<usize>,
) -> Result<Vec<Found>> {
    let bundles = source.container.bundles().into_iter().collect::<Result<Vec<_>, _>>();
    let mut bundles = bundles.map_err(|error| source.error(error))?;
    let count = bundles.len();
    bundles.retain(|bundle| chosen.is_none_or(|index| bundle.index() == index));
    match chosen {
        _ if count == 0 => return Err(source.error(Error::new(ErrorKind::NoCode, "no GPU code"))),
        Some(index) if bundles.is_empty() => {
            let cause = format!("no bundle {index}: it has {}, from 0", counted(count, "bundle"));
            return Err(source.error(Error::new(ErrorKind::NoMatch, cause)));
        }
        _ => {}
    }

    let names = objects.iter().map(|new| kernel_names(&new.object));
    let names = names.collect::<Result<Vec<_>>>()?;
    let mut searches = Vec::from_iter(objects.iter().zip(names).map(Search::new));
    let mut targets = BTreeSet::new();
    let expand = |bundle: Bundle| (bundle.entries(), bundle);
    parallel::for_each(bundles, expand, |(entries, bundle)| -> Result<()> {
        for entry in entries {
            let entry = entry.map_err(|error| source.error(error))?;
            targets.extend(entry.target().map(str::to_owned));
            for search in &mut searches {
                let considered = search.consider(&bundle, &entry);
                considered.map_err(|error| source.error(error.within_entry(&entry)))?;
            }
        }
        Ok(())
    })?;

    let mut all: Vec<Found> = Vec::new();
    for (search, new) in searches.into_iter().zip(objects) {
        let found = search.conclude(source, chosen, &targets);
        let found = found.map_err(|error| error.within(new.label()))?;
        if let Some(first) = all.iter().position(|it| it.entry.place() == found.entry.place()) {
            return Err(Error::invalid(format!(
                "{} and {} are both for {} in bundle {}, which has one object for each target",
                objects[first].label(),
                new.label(),
                new.target(),
                found.bundle.index(),
            )));
        }
        all.push(found);
    }
    Ok(all)
}

fn kernel_names(object: &AmdObject) -> Result<HashSet<String>> {
    Ok(object.kernels()?.into_iter().map(|kernel| kernel.name.into_owned()).collect())
}

struct Search<'a> {
    target: &'a str,
    kernels: HashSet<String>,
    /// Those that are most alike so far.
    best: Vec<Candidate>,
}

impl<'a> Search<'a> {
    fn new((new, kernels): (&'a NewObject, HashSet<String>)) -> Self {
        Self { target: new.target(), kernels, best: Vec::new() }
    }

    fn consider(&mut self, bundle: &Bundle, entry: &Entry) -> Result<()> {
        if entry.format() != Format::AmdgpuElf {
            return Ok(());
        }
        let object = AmdObject::parse(entry.data().clone())?;
        // Before code object V4, an ID has fewer features than the header.
        if entry.target() != Some(self.target) && object.target_name() != self.target {
            return Ok(());
        }
        let kernels = kernel_names(&object)?;
        let shared = kernels.intersection(&self.kernels).count();
        let likeness = match shared {
            _ if kernels == self.kernels => Likeness::Same,
            0 => Likeness::NoneShared,
            _ if shared == kernels.len() => Likeness::AllKept,
            _ => Likeness::SomeShared,
        };
        self.best.retain(|candidate| candidate.likeness >= likeness);
        if self.best.first().is_none_or(|candidate| candidate.likeness == likeness) {
            let found = || Found { bundle: bundle.clone(), entry: entry.clone(), object };
            let found = self.best.is_empty().then(found);
            let (bundle, kernels) = (bundle.index(), kernels.len());
            self.best.push(Candidate { bundle, likeness, kernels, shared, found });
        }
        Ok(())
    }

    fn conclude(
        mut self,
        source: &Source,
        chosen: Option<usize>,
        targets: &BTreeSet<String>,
    ) -> Result<Found> {
        let (file, target) = (source.label(), self.target);
        let no_match = |cause: String| {
            Error::new(ErrorKind::NoMatch, format!("it matches no entry of {file}: {cause}"))
        };
        let Some(found) = self.best.first_mut().and_then(|best| best.found.take()) else {
            let place = chosen.map_or("the file".to_owned(), |index| format!("bundle {index}"));
            let targets = Vec::from_iter(targets.iter().map(String::as_str)).join(", ");
            return Err(no_match(format!(
                "it is for {target}, and {place} has code for {targets}"
            )));
        };
        match (&self.best[..], chosen) {
            ([Candidate { likeness: Likeness::NoneShared, .. }, ..], None) => {
                Err(no_match(format!("none for {target} has any of its kernels")))
            }
            ([_], _) => Ok(found),
            (several, Some(index)) => {
                let cause = format!("bundle {index} has {} entries for {target}", several.len());
                Err(Error::new(ErrorKind::Ambiguous, cause))
            }
            (several, None) => {
                let count = several.len();
                let cause =
                    format!("it matches {count} entries of {file}; choose one with --bundle");
                let describe = |Candidate { bundle, kernels, shared, .. }: &Candidate| {
                    format!("bundle {bundle}: {}, {shared} in common", counted(*kernels, "kernel"))
                };
                Err(Error::new(ErrorKind::Ambiguous, cause)
                    .with_choices(several.iter().map(describe)))
            }
        }
    }
}
