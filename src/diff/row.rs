//! One kernel in two builds.

use std::sync::Arc;

use gpuobj_analysis::diff::{self, Cause, FieldChange, Measure, Pair, Scope, Snapshot, Status};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::Condition;
use crate::analyze::Counts;
use crate::input::Names;

/// One kernel in two builds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The name as mangled.
    pub name: Arc<str>,
    /// The name for people.
    pub demangled: Arc<str>,
    /// The target, in the new build if that has the kernel.
    pub target: String,
    /// The target in the old build, where two targets are compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_target: Option<String>,
    /// The file that it is in, within a folder or a package.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Whether it changed.
    #[serde(serialize_with = "status_name")]
    pub status: Status,
    /// Where the change is.
    #[serde(serialize_with = "cause_name")]
    pub cause: Option<Cause>,
    /// Those of [`Options::fail_on`](super::Options::fail_on) that it meets.
    pub failed: Vec<Condition>,
    /// Its measures in the old build.
    pub old: Option<Measures>,
    /// Its measures in the new build.
    pub new: Option<Measures>,
    /// The removed kernel that this added one seems to be: see [`Pair::former`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub former: Option<Former>,
    /// The fields of its descriptor that differ. JSON has `{"field": [old, new]}`.
    #[serde(serialize_with = "by_field")]
    pub descriptor: Vec<FieldChange>,
    /// With [`Options::summary`](super::Options::summary), its opcode counts, part by part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Vec<Section>>,
    /// The lines of a unified diff of its instructions, if the inputs have a kernel filter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<Vec<String>>,
}

/// A kernel under the name that it seems to have had.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Former {
    /// That name, as mangled.
    pub name: String,
    /// Its measures then.
    #[serde(flatten)]
    pub measures: Measures,
}

/// All of a kernel, its code outside loops, or one of its loops, in both builds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Section {
    /// Which of these: in JSON `kernel`, `outside_loops` or `loop`.
    #[serde(serialize_with = "scope_name")]
    pub scope: Scope,
    /// It in the old build, unless it is a loop that only the new one has.
    pub old: Option<Tally>,
    /// It in the new build, unless it is a loop that only the old one has.
    pub new: Option<Tally>,
    /// Each mnemonic whose count differs, with both counts. The largest change is first.
    #[serde(skip)]
    pub changes: Vec<(&'static str, [usize; 2])>,
}

/// One side of a [`Section`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// A loop's label.
    pub label: Option<String>,
    /// A loop's depth, and otherwise 0.
    pub depth: usize,
    /// Its instructions, with those of any loops inside it.
    #[serde(flatten)]
    pub counts: Counts,
}

/// A kernel's figures in one build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Measures {
    values: Vec<(Measure, Option<u32>)>,
    uses_dynamic_stack: Option<bool>,
}

impl Measures {
    fn of(snapshot: &Snapshot) -> Self {
        Self {
            values: Measure::all().map(|measure| (measure, snapshot.measure(measure))).collect(),
            uses_dynamic_stack: snapshot.uses_dynamic_stack(),
        }
    }

    /// One of them, if the code object gives it.
    pub fn get(&self, measure: Measure) -> Option<u32> {
        self.values.iter().find(|(known, _)| *known == measure)?.1
    }

    /// Whether the stack can grow past its scratch memory, if the code object says.
    pub fn uses_dynamic_stack(&self) -> Option<bool> {
        self.uses_dynamic_stack
    }
}

impl Serialize for Measures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        let is_shown =
            |(measure, value): &&(Measure, Option<u32>)| value.is_some() || !measure.is_cuda();
        for (measure, value) in self.values.iter().filter(is_shown) {
            map.serialize_entry(measure.name(), value)?;
        }
        map.serialize_entry("uses_dynamic_stack", &self.uses_dynamic_stack)?;
        map.end()
    }
}

fn status_name<S: Serializer>(status: &Status, serializer: S) -> Result<S::Ok, S::Error> {
    status.name().serialize(serializer)
}

fn cause_name<S: Serializer>(cause: &Option<Cause>, serializer: S) -> Result<S::Ok, S::Error> {
    cause.map(Cause::name).serialize(serializer)
}

fn scope_name<S: Serializer>(scope: &Scope, serializer: S) -> Result<S::Ok, S::Error> {
    scope.name().serialize(serializer)
}

fn by_field<S: Serializer>(changes: &[FieldChange], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(changes.iter().map(|change| (change.name, [change.old, change.new])))
}

impl Row {
    pub(super) fn new(pair: &Pair, names: &Names, fail_on: &[Condition]) -> Self {
        let is_changed = pair.status() == Status::Changed;
        let old_target = pair.before().map(Snapshot::target).filter(|&old| old != pair.target());
        let place = pair.after().or(pair.before()).map(Snapshot::place);
        let former =
            |old: &Snapshot| Former { name: old.name().to_owned(), measures: Measures::of(old) };
        let summary = || Some(pair.summary()?.iter().map(Section::of).collect());
        Self {
            name: pair.name().into(),
            demangled: names.of_code(pair.name()),
            target: pair.target().to_owned(),
            old_target: old_target.map(str::to_owned),
            file: place.filter(|place| !place.is_empty()).map(str::to_owned),
            status: pair.status(),
            cause: pair.cause(),
            failed: fail_on.iter().copied().filter(|condition| condition.holds(pair)).collect(),
            old: pair.before().map(Measures::of),
            new: pair.after().map(Measures::of),
            former: pair.former().map(former),
            descriptor: pair.descriptor_changes(),
            summary: is_changed.then(summary).flatten(),
            diff: is_changed.then(|| unified(pair)).flatten(),
        }
    }
}

impl Section {
    fn of(section: &diff::Section) -> Self {
        let tally = |tally: &diff::Tally| Tally {
            label: tally.head.map(|head| head.to_string()),
            depth: tally.depth,
            counts: (&tally.counts).into(),
        };
        Self {
            scope: section.scope,
            old: section.old.map(tally),
            new: section.new.map(tally),
            changes: section.changes(),
        }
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
