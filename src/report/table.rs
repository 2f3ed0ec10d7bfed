//! The table of all kernels.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde::Serialize;

use super::if_supported;
use crate::analyze::{self, Concern, NextWave};
use crate::text::fit_kernels;
use crate::{Input, Item, Result, kernels};

/// The characters of a name that the table has room for on a laptop's screen.
const LABEL_WIDTH: usize = 64;

/// Every kernel, in the order of [`Input::analyze`], and then those that it doesn't read.
pub(super) struct Table {
    pub entries: Vec<Entry>,
    positions: HashMap<Key, usize>,
}

#[derive(Serialize)]
pub(super) struct Entry {
    #[serde(flatten)]
    pub kernel: kernels::Row,
    /// A short name that tells it from the others, if its own is too long for the table.
    label: Option<String>,
    total_lds_bytes: Option<u32>,
    #[serde(flatten)]
    pub analysis: Option<Analysis>,
}

/// What the table keeps of an [`analyze::Row`].
#[derive(Serialize)]
pub(super) struct Analysis {
    pub concern: Option<Concern>,
    next_wave: Option<NextWave>,
    peak_vectors: u16,
    instructions: usize,
    loops: usize,
}

/// A kernel's name, and what tells its code object from the others.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    name: Arc<str>,
    target: Option<Arc<str>>,
    file: Arc<str>,
    member: Option<Arc<str>>,
    bundle: usize,
}

impl Key {
    fn of(row: &kernels::Row) -> Self {
        Self {
            name: row.name.clone(),
            target: row.target.clone(),
            file: row.file.clone(),
            member: row.member.clone(),
            bundle: row.bundle,
        }
    }
}

impl Entry {
    fn new(kernel: kernels::Row, analysis: Option<Analysis>) -> Self {
        Self { label: None, total_lds_bytes: kernel.total_lds_bytes(), kernel, analysis }
    }

    fn analysed(row: analyze::Row) -> Self {
        let analysis = Analysis {
            concern: row.concern,
            next_wave: row.next_wave,
            peak_vectors: row.peak_vectors,
            instructions: row.counts.instructions,
            loops: row.loops.len(),
        };
        Self::new(row.kernel, Some(analysis))
    }
}

impl Table {
    pub fn of(input: &Input) -> Result<Self> {
        let mut others = input.kernels()?;
        let analysed = if_supported(input.analyze_with(Entry::analysed))?.unwrap_or_default();
        let mut table = Self { entries: Vec::new(), positions: HashMap::new() };
        analysed.into_iter().for_each(|entry| table.push(entry));
        others.retain(|kernel| !table.positions.contains_key(&Key::of(kernel)));
        others.into_iter().for_each(|kernel| table.push(Entry::new(kernel, None)));
        table.label();
        Ok(table)
    }

    fn label(&mut self) {
        let is_long = |entry: &&mut Entry| entry.kernel.demangled.len() > LABEL_WIDTH;
        let long = Vec::from_iter(self.entries.iter_mut().filter(is_long));
        let names = BTreeSet::from_iter(long.iter().map(|entry| entry.kernel.name.clone()));
        let names = Vec::from_iter(names.iter().map(|name| &**name));
        let labels = fit_kernels(&names, LABEL_WIDTH);
        for entry in long {
            let at = names.binary_search(&&*entry.kernel.name);
            entry.label = at.ok().map(|at| labels[at].clone());
        }
    }

    fn push(&mut self, entry: Entry) {
        self.positions.entry(Key::of(&entry.kernel)).or_insert(self.entries.len());
        self.entries.push(entry);
    }

    /// Where one of a code object's kernels is.
    pub fn position(&self, item: &Item, name: &str) -> Option<usize> {
        let key = Key {
            name: name.into(),
            target: item.target().map(Arc::from),
            file: item.file.clone(),
            member: item.member_name(),
            bundle: item.entry.bundle_index(),
        };
        self.positions.get(&key).copied()
    }
}
