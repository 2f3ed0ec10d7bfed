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

use std::collections::BTreeSet;
use std::sync::Arc;

use gpuobj_analysis::diff::Snapshot;
pub use gpuobj_analysis::diff::{Measure, Pair, Status};
use gpuobj_object::CodeObject;
use serde::{Serialize, Serializer};

use crate::input::{Selection, gather};
use crate::{Error, ErrorKind, Input, Item, Result};

/// A way in which a kernel can get worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Condition {
    /// More spilled registers
    Spills,
    /// Fewer waves per SIMD
    Occupancy,
    /// More vector, accumulation or scalar registers
    Registers,
    /// More LDS
    Lds,
    /// More scratch memory
    Scratch,
    /// More bytes of code
    Size,
    /// A kernel is gone
    Removed,
    /// A kernel is changed, added or removed
    Any,
}

impl Condition {
    /// Whether a kernel got worse in this way.
    pub fn holds(self, pair: &Pair) -> bool {
        let measures: &[Measure] = match self {
            Self::Spills => &[Measure::VgprSpills, Measure::SgprSpills, Measure::SpillBytes],
            Self::Occupancy => &[Measure::Occupancy],
            Self::Registers => &[Measure::Vgprs, Measure::Agprs, Measure::Sgprs],
            Self::Lds => &[Measure::LdsBytes],
            Self::Scratch => &[Measure::ScratchBytes],
            Self::Size => &[Measure::CodeBytes],
            Self::Removed => return pair.status() == Status::Removed,
            Self::Any => return pair.status() != Status::Same,
        };
        pair.status() == Status::Changed
            && measures.iter().any(|&measure| pair.worsening(measure) > 0)
    }
}

/// One kernel in two builds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The name as mangled.
    pub name: Arc<str>,
    /// The name for people.
    pub demangled: Arc<str>,
    /// The target.
    pub target: String,
    /// Whether it changed.
    #[serde(serialize_with = "status_name")]
    pub status: Status,
    /// Where the change is, by [`Pair::cause`].
    pub cause: Option<&'static str>,
    /// Its measures in the old build.
    pub old: Option<Measures>,
    /// Its measures in the new build.
    pub new: Option<Measures>,
    /// The lines of a unified diff of its instructions, if the inputs have a kernel filter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<Vec<String>>,
}

fn status_name<S: Serializer>(status: &Status, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(status.name())
}

/// A kernel's figures in one build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Measures(Vec<(Measure, Option<u32>)>);

impl Measures {
    fn of(snapshot: &Snapshot) -> Self {
        Self(Measure::all().map(|measure| (measure, snapshot.measure(measure))).collect())
    }

    /// One of them, if the code object gives it.
    pub fn get(&self, measure: Measure) -> Option<u32> {
        self.0.iter().find(|(known, _)| *known == measure)?.1
    }
}

impl Serialize for Measures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(measure, value)| (measure.name(), value)))
    }
}

/// The kernels of two builds.
pub struct Comparison {
    inputs: [Input; 2],
    old: Vec<Snapshot>,
    new: Vec<Snapshot>,
}

impl Comparison {
    /// Reads the kernels that the inputs' filters leave. A kernel filter on either is for both.
    pub fn new(old: &Input, new: &Input) -> Result<Self> {
        let selection = old.select_kernels_with(new)?;
        let has_filter = old.has_kernel_filter() || new.has_kernel_filter();
        let comparison = Self {
            inputs: [old.clone(), new.clone()],
            old: old.snapshots(&selection, has_filter)?,
            new: new.snapshots(&selection, has_filter)?,
        };
        if comparison.old.is_empty() && comparison.new.is_empty() {
            let error = comparison.error(Error::new(ErrorKind::NoCode, "no kernels"));
            return Err(old.reporter().unless_damaged(error));
        }
        Ok(comparison)
    }

    /// A row for each kernel: the worst change first, and the unchanged last.
    pub fn rows(&self) -> Result<Vec<Row>> {
        Ok(self.rows_of(&self.pairs()?))
    }

    /// Each kernel with its counterpart, in the order of the rows.
    pub fn pairs(&self) -> Result<Vec<Pair<'_>>> {
        let pairs = gpuobj_analysis::diff::compare(&self.old, &self.new);
        let pairs = pairs.map_err(|error| self.error(error.into()))?;
        if !self.inputs.iter().any(Input::has_kernel_filter) {
            self.warn_of_lone_targets(&pairs);
        }
        Ok(pairs)
    }

    #[doc(hidden)]
    pub fn rows_of(&self, pairs: &[Pair]) -> Vec<Row> {
        let rows = pairs.iter().map(|pair| Row {
            name: pair.name().into(),
            demangled: self.inputs[0].names().of_code(pair.name()),
            target: pair.target().to_owned(),
            status: pair.status(),
            cause: pair.cause(),
            old: pair.before().map(Measures::of),
            new: pair.after().map(Measures::of),
            diff: (pair.status() == Status::Changed).then(|| unified(pair)).flatten(),
        });
        rows.collect()
    }

    fn error(&self, error: Error) -> Error {
        let [old, new] = &self.inputs;
        error.within(format_args!("{} and {}", old.name(), new.name()))
    }

    fn warn_of_lone_targets(&self, pairs: &[Pair]) {
        let targets = |side: fn(&Pair) -> bool| -> BTreeSet<_> {
            pairs.iter().filter(|pair| side(pair)).map(Pair::target).collect()
        };
        let old = targets(|pair| pair.before().is_some());
        let new = targets(|pair| pair.after().is_some());
        for target in old.symmetric_difference(&new) {
            let input = &self.inputs[usize::from(new.contains(target))];
            input.reporter().warn(format!("only {} has kernels for {target}", input.name()));
        }
    }
}

impl Input {
    fn snapshots(&self, selection: &Selection, with_instructions: bool) -> Result<Vec<Snapshot>> {
        let take = |_: &Item, object: &Arc<dyn CodeObject>| {
            let keep = |name: &str| selection.contains(name);
            Ok(match with_instructions {
                true => Snapshot::with_instructions(&**object, keep),
                false => Snapshot::of(&**object, keep),
            }?)
        };
        let mut all = Vec::new();
        let mut is_readable = false;
        self.for_each_object(take, |item, snapshots| {
            is_readable = true;
            gather(&mut all)(item, snapshots)
        })?;
        if is_readable { Ok(all) } else { Err(self.lacks("code object to compare")) }
    }
}

fn unified(pair: &Pair) -> Option<Vec<String>> {
    let mut lines = Vec::new();
    for hunk in pair.hunks()? {
        lines.push(hunk.to_string());
        lines.extend(hunk.lines.iter().map(|(sign, text)| format!("{sign}{text}")));
    }
    Some(lines)
}
