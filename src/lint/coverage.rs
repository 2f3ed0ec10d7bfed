//! How much of the code the rules could see.

use std::collections::{BTreeMap, BTreeSet};

use gpuobj_analysis::model::Program;
use gpuobj_lint::Report;

use super::Gap;
use crate::Item;
use crate::loading::UNREAD_HOST;
use crate::text::counted;

/// What was analysed, and what could not be.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Coverage {
    /// The AMD code objects that were checked.
    pub objects: usize,
    /// Their kernels and device functions.
    pub functions: usize,
    /// How many of those could be analysed only in part.
    pub partial_functions: usize,
    /// For each reason, how many functions have it, and where the first of them is.
    pub gaps: BTreeMap<Gap, (usize, String)>,
    /// The code objects of other vendors, which no rule checks.
    pub foreign_objects: usize,
    /// Whether [`Rule::KernelMissing`](super::Rule::KernelMissing) could not read some host's names.
    pub has_unread_host: bool,
    /// The processors for which [`Rule::Hazard`](super::Rule::Hazard) has no rows.
    pub without_hazards: BTreeSet<&'static str>,
}

impl Coverage {
    pub(super) fn foreign() -> Self {
        Self { foreign_objects: 1, ..Self::default() }
    }

    pub(super) fn of(item: &Item, program: &Program, report: &Report) -> Self {
        let mut gaps = BTreeMap::new();
        for &(routine, gap) in &report.gaps {
            let example =
                || (0, format!("{} of {}", program.routines()[routine].name, item.label()));
            gaps.entry(gap).or_insert_with(example).0 += 1;
        }
        let lacks_hazards = !report.checks_hazards && report.functions > 0;
        Self {
            objects: 1,
            functions: report.functions,
            partial_functions: report.gaps.chunk_by(|a, b| a.0 == b.0).count(),
            gaps,
            foreign_objects: 0,
            has_unread_host: false,
            without_hazards: lacks_hazards
                .then(|| program.processor().name())
                .into_iter()
                .collect(),
        }
    }

    pub(super) fn add(&mut self, other: Self) {
        self.objects += other.objects;
        self.functions += other.functions;
        self.partial_functions += other.partial_functions;
        self.foreign_objects += other.foreign_objects;
        self.has_unread_host |= other.has_unread_host;
        self.without_hazards.extend(other.without_hazards);
        for (gap, (count, example)) in other.gaps {
            self.gaps.entry(gap).or_insert((0, example)).0 += count;
        }
    }

    /// A sentence for each thing that could not be analysed.
    pub(super) fn warnings(&self) -> impl Iterator<Item = String> {
        let gaps = self.gaps.iter().map(|(gap, (count, example))| {
            let functions = counted(*count, "function");
            format!("not fully analysed: {functions} with {gap}, such as {example}")
        });
        let foreign = (self.foreign_objects > 0).then(|| {
            let objects = counted(self.foreign_objects, "code object");
            format!("not analysed: {objects} of other vendors than AMD")
        });
        gaps.chain(foreign).chain(self.has_unread_host.then(|| UNREAD_HOST.to_owned()))
    }
}
