//! What changed in the kernels between two builds.
//!
//! ```
//! use gpuobj::diff::{Comparison, Status};
//!
//! let build = gpuobj::open("samples/saxpy.hipfb")?;
//! let rows = Comparison::new(&build, &build)?.rows()?;
//! assert_eq!(rows.iter().filter(|row| row.status == Status::Same).count(), 12);
//! # Ok::<(), gpuobj::Error>(())
//! ```

mod gate;
mod row;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use gpuobj_analysis::diff::{self, Request, Snapshot};
pub use gpuobj_analysis::diff::{Cause, FieldChange, Measure, Pair, Scope, Status};
use gpuobj_object::CodeObject;

use crate::{Error, ErrorKind, Input, Item, Result};
pub use gate::Condition;
pub use row::{Former, Measures, Row, Section, Tally};

/// What a comparison looks at.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The conditions that each row is held to.
    pub fail_on: Vec<Condition>,
    /// Compares the old build's kernels for the first target with the new build's for the second.
    pub targets: Option<[String; 2]>,
    /// Counts the opcodes of changed kernels loop by loop, in place of a diff of their instructions.
    pub summary: bool,
}

/// The kernels of two builds.
pub struct Comparison {
    inputs: [Input; 2],
    options: Options,
    snapshots: [Vec<Snapshot>; 2],
}

/// What is kept of each kernel beside its measures.
#[derive(Clone, Copy, PartialEq)]
enum Detail {
    None,
    Instructions,
    Loops,
}

impl Comparison {
    /// Reads the kernels that the inputs' filters leave. A kernel filter on either is for both.
    pub fn new(old: &Input, new: &Input) -> Result<Self> {
        Self::with_options(old, new, &Options::default())
    }

    /// As [`Comparison::new`], with a gate, two targets or a summary.
    pub fn with_options(old: &Input, new: &Input, options: &Options) -> Result<Self> {
        let inputs = match &options.targets {
            Some([from, to]) => [old.clone().target(from), new.clone().target(to)],
            None => [old.clone(), new.clone()],
        };
        let selection = inputs[0].select_kernels_with(&inputs[1])?;
        let has_filter = old.has_kernel_filter() || new.has_kernel_filter();
        let mut comparison =
            Self { inputs, options: options.clone(), snapshots: Default::default() };
        let detail =
            if has_filter && !options.summary { Detail::Instructions } else { Detail::None };
        let is_selected = |name: &str| selection.contains(name);
        comparison.read(&is_selected, &|_| detail)?;
        if comparison.snapshots.iter().all(Vec::is_empty) {
            let error = comparison.error(Error::new(ErrorKind::NoCode, "no kernels"));
            return Err(old.reporter().unless_damaged(error));
        }
        // Counting every kernel's opcodes would take far longer than a second pass.
        if options.summary {
            let changed =
                comparison.pairs()?.into_iter().filter(|pair| pair.status() == Status::Changed);
            let changed: HashSet<_> = changed.map(|pair| pair.name().to_owned()).collect();
            let detail =
                |name: &str| if changed.contains(name) { Detail::Loops } else { Detail::None };
            comparison.read(&is_selected, &detail)?;
        }
        if !has_filter && options.targets.is_none() {
            comparison.warn_of_lone_targets();
        }
        Ok(comparison)
    }

    fn read(
        &mut self,
        keep: &(dyn Fn(&str) -> bool + Sync),
        detail: &(dyn Fn(&str) -> Detail + Sync),
    ) -> Result<()> {
        for (input, snapshots) in self.inputs.iter().zip(&mut self.snapshots) {
            *snapshots = input.snapshots(keep, detail)?;
            if self.options.targets.is_some() {
                input.keep_one_target(snapshots);
            }
        }
        Ok(())
    }

    /// A row for each kernel: the worst change first, and the unchanged last.
    pub fn rows(&self) -> Result<Vec<Row>> {
        Ok(self.rows_of(&self.pairs()?))
    }

    /// Each kernel with its counterpart, in the order of the rows.
    pub fn pairs(&self) -> Result<Vec<Pair<'_>>> {
        let [old, new] = &self.snapshots;
        match self.options.targets {
            Some(_) => Ok(diff::compare_targets(old, new)),
            None => diff::compare(old, new).map_err(|error| self.error(error.into())),
        }
    }

    #[doc(hidden)]
    pub fn rows_of(&self, pairs: &[Pair]) -> Vec<Row> {
        pairs
            .iter()
            .map(|pair| Row::new(pair, self.inputs[0].names(), &self.options.fail_on))
            .collect()
    }

    fn error(&self, error: Error) -> Error {
        let [old, new] = &self.inputs;
        error.within(format_args!("{} and {}", old.name(), new.name()))
    }

    fn warn_of_lone_targets(&self) {
        let [old, new] = self.snapshots.each_ref().map(|side| targets(side));
        // Having none in common is an error instead.
        if old.is_disjoint(&new) && !old.is_empty() && !new.is_empty() {
            return;
        }
        for target in old.symmetric_difference(&new) {
            let input = &self.inputs[usize::from(new.contains(target))];
            input.reporter().warn(format!("only {} has kernels for {target}", input.name()));
        }
    }
}

fn targets(snapshots: &[Snapshot]) -> BTreeSet<&str> {
    snapshots.chunk_by(|a, b| a.target() == b.target()).map(|run| run[0].target()).collect()
}

impl Input {
    fn snapshots(
        &self,
        keep: &(dyn Fn(&str) -> bool + Sync),
        detail: &(dyn Fn(&str) -> Detail + Sync),
    ) -> Result<Vec<Snapshot>> {
        let take = |item: &Item, object: &Arc<dyn CodeObject>| {
            let launches = self.launches(item, &**object)?;
            let request = Request {
                keep,
                usage: &|kernel| launches.usage(kernel),
                target: item.target(),
                place: &self.place_of(item),
                instructions: &|name| detail(name) == Detail::Instructions,
                loops: &|name| detail(name) == Detail::Loops,
            };
            Ok(Snapshot::take(&**object, &request)?)
        };
        let mut all = None;
        self.for_each_object(take, |_, snapshots| {
            all.get_or_insert_with(Vec::new).extend(snapshots);
            Ok(())
        })?;
        all.ok_or_else(|| self.lacks("code object to compare"))
    }

    /// Where an item's file is within the folder or the package that was given. It is empty otherwise.
    fn place_of(&self, item: &Item) -> String {
        let file = item.file.strip_prefix(self.name()).unwrap_or(&item.file);
        let parts =
            [file.trim_start_matches(['/', '\\']), item.member().map_or("", |member| member)];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("/")
    }

    /// A processor's name can match several targets, as `gfx90a` does `xnack+` and `xnack-`.
    fn keep_one_target(&self, snapshots: &mut Vec<Snapshot>) {
        let all = Vec::from_iter(targets(snapshots).into_iter().map(str::to_owned));
        if let [_, .., chosen] = &all[..] {
            let file = self.name();
            let all = all.join(", ");
            self.reporter()
                .warn(format!("{file}: comparing {chosen} of {all}; name another in --targets"));
            snapshots.retain(|snapshot| snapshot.target() == chosen);
        }
    }
}
