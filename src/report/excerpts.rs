//! The source that a kernel's instructions come from.

use std::collections::{BTreeMap, BTreeSet};

use gpuobj_analysis::listing::Sources;
use serde::Serialize;

use crate::disasm;

/// How many lines are shown on each side of one that has code. A report is sent to others, so it
/// has no more of a file than it needs.
const CONTEXT: u32 = 20;
const TAB: &str = "    ";

/// Parts of one file.
#[derive(Serialize)]
pub(super) struct Excerpt {
    pub path: String,
    /// Each line's number and text. It is `None` if the file was not read.
    pub lines: Option<Vec<(u32, String)>>,
}

/// An excerpt for each file that the instructions' frames name.
pub(super) fn of(instructions: &[disasm::Row], sources: Option<&Sources>) -> Vec<Excerpt> {
    let mut used: BTreeMap<&str, BTreeSet<u32>> = BTreeMap::new();
    for frame in instructions.iter().flat_map(|row| row.frames.iter().flatten()) {
        if let (Some(file), Some(line @ 1..)) = (&frame.place.file, frame.place.line) {
            used.entry(file).or_default().insert(line);
        }
    }
    let excerpt = |(path, used): (&str, BTreeSet<u32>)| Excerpt {
        path: path.to_owned(),
        lines: sources.and_then(|sources| sources.lines(path)).map(|lines| around(&used, &lines)),
    };
    used.into_iter().map(excerpt).collect()
}

fn around(used: &BTreeSet<u32>, lines: &[String]) -> Vec<(u32, String)> {
    let is_near = |&(number, _): &(u32, &String)| {
        used.range(number.saturating_sub(CONTEXT)..=number.saturating_add(CONTEXT)).next().is_some()
    };
    let near = (1..).zip(lines).filter(is_near);
    near.map(|(number, text)| (number, text.trim_end().replace('\t', TAB))).collect()
}
