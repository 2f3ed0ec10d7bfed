//! What changed since an older build.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::packing::Columns;
use super::table::Table;
use crate::diff::{self, Comparison, Measure, Status};
use crate::{Input, Result, kernels};

#[derive(Serialize)]
pub(super) struct Changes {
    against: String,
    /// How many kernels did not change. They have no row.
    same: usize,
    rows: Columns,
    /// The positions in the table of the changed and the added kernels, the worst first.
    #[serde(skip)]
    pub entries: Vec<usize>,
}

/// A kernel that differs, with its position in the table if the new build has it.
#[derive(Serialize)]
struct Change<'a> {
    #[serde(flatten)]
    row: &'a diff::Row,
    entry: Option<usize>,
}

impl Changes {
    /// The first `limit` changed kernels among the chosen get their instructions and loops compared.
    pub fn between(
        old: &Input,
        new: &Input,
        table: &Table,
        is_chosen: impl Fn(&str) -> bool,
        limit: usize,
    ) -> Result<Self> {
        let mut rows = Comparison::new(old, new)?.rows()?;
        let all = rows.len();
        rows.retain(|row| row.status != Status::Same);
        let is_due = |row: &&mut diff::Row| row.status == Status::Changed && is_chosen(&row.name);
        add_details(old, new, rows.iter_mut().filter(is_due).take(limit).collect())?;

        let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
        for (at, entry) in table.entries.iter().enumerate() {
            by_name.entry(&entry.kernel.name).or_default().push(at);
        }
        // Templates leave copies of a kernel, and each goes to one row.
        let mut claim = |row: &diff::Row| {
            let copies = by_name.get_mut(&*row.name)?;
            let found = copies.iter().position(|&at| is_about(row, &table.entries[at].kernel))?;
            Some(copies.remove(found))
        };
        let changes = Vec::from_iter(rows.iter().map(|row| Change { row, entry: claim(row) }));
        Ok(Self {
            against: old.name().to_owned(),
            same: all - rows.len(),
            entries: changes.iter().filter_map(|change| change.entry).collect(),
            rows: changes.iter().collect(),
        })
    }
}

/// Whether a kernel of the same name is a row's new side.
fn is_about(row: &diff::Row, kernel: &kernels::Row) -> bool {
    let Some(new) = &row.new else { return false };
    let in_package = kernel.member.as_ref().map(|member| format!("{}/{member}", kernel.file));
    let is_at = |place: &String| {
        kernel.file.ends_with(place) || in_package.is_some_and(|path| path.ends_with(place))
    };
    kernel.target.as_deref() == Some(&row.target)
        && new.get(Measure::CodeBytes).map_or(0, u64::from) == kernel.code_bytes.unwrap_or(0)
        && row.file.as_ref().is_none_or(is_at)
}

/// A comparison has either the instructions or the loops, and has them for the kernels of its filter.
fn add_details(old: &Input, new: &Input, mut rows: Vec<&mut diff::Row>) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let names = BTreeSet::from_iter(rows.iter().map(|row| row.name.clone()));
    let new = names.iter().fold(new.clone(), |input, name| input.kernel(name));
    for summary in [false, true] {
        let options = diff::Options { summary, ..Default::default() };
        let mut detailed = Comparison::with_options(old, &new, &options)?.rows()?;
        for row in &mut rows {
            let Some(at) = detailed.iter().position(|it| is_same_change(it, row)) else { continue };
            let found = detailed.remove(at);
            row.diff = row.diff.take().or(found.diff);
            row.summary = row.summary.take().or(found.summary);
        }
    }
    Ok(())
}

fn is_same_change(a: &diff::Row, b: &diff::Row) -> bool {
    (&a.name, &a.target, &a.file, a.cause) == (&b.name, &b.target, &b.file, b.cause)
        && (&a.old, &a.new) == (&b.old, &b.new)
}
