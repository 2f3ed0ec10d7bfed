//! One HTML file that shows a build to someone who has no tools.
//!
//! It holds the rows of the other questions, and the script that shows them.
//!
//! ```
//! let library = gpuobj::open("samples/saxpy.hipfb")?.target("gfx90a");
//! let report = library.report(&Default::default())?;
//! assert_eq!((report.kernel_count(), report.page_count()), (4, 4));
//! assert!(report.html().starts_with("<!doctype html>"));
//! # Ok::<(), gpuobj::Error>(())
//! ```

mod changes;
mod document;
mod excerpts;
mod kernel_page;
mod notable;
mod notes;
mod packing;
mod stacks;
mod table;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpuobj_analysis::listing::Sources;
use serde::Serialize;

use crate::{ErrorKind, Input, OutputFile, Result, lint};
use changes::Changes;
use notes::{Note, Notes};
use packing::Columns;
use table::Table;

/// How many kernels get a page, unless [`Options::pages`] says.
pub const USUAL_PAGES: usize = 50;

/// What a report has.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// An older build, with its own target filter. The report shows what changed since.
    pub against: Option<Input>,
    /// The most kernels that get a page with their code, in place of [`USUAL_PAGES`].
    pub pages: Option<usize>,
    /// For each pair, looks under the second for the sources that were compiled under the first.
    pub source_map: Vec<(String, PathBuf)>,
    /// Reads no source file. The names of files and the numbers of lines stay.
    pub no_source: bool,
}

/// A finished report.
pub struct Report {
    html: String,
    kernel_count: usize,
    page_count: usize,
    source_files: Vec<String>,
    /// The build that it is about, and then the older one.
    inputs: Vec<Input>,
}

/// What the script reads first. `page/types.d.ts` describes it from the other side.
#[derive(Serialize)]
struct Overview<'a> {
    name: &'a str,
    version: &'static str,
    kernels: Columns,
    /// The positions in `kernels` of those that have a page, in the order of the pages.
    pages: Vec<usize>,
    /// How many kernels the filter chose, if there is one.
    chosen: Option<usize>,
    sizes: Columns,
    findings: Columns,
    /// It is `None` if there is no AMD code.
    linted: Option<Linted>,
    changes: Option<Changes>,
    source_files: &'a [String],
    no_source: bool,
    notes: Vec<Note>,
}

/// A finding, with the position of its kernel in the table.
#[derive(Serialize)]
struct Finding {
    #[serde(flatten)]
    row: lint::Row,
    entry: Option<usize>,
}

/// What the findings cover: see [`lint::Coverage`].
#[derive(Serialize)]
struct Linted {
    functions: usize,
    partial_functions: usize,
    foreign_objects: usize,
    without_hazards: Vec<&'static str>,
}

impl From<lint::Coverage> for Linted {
    fn from(coverage: lint::Coverage) -> Self {
        Self {
            functions: coverage.functions,
            partial_functions: coverage.partial_functions,
            foreign_objects: coverage.foreign_objects,
            without_hazards: coverage.without_hazards.into_iter().collect(),
        }
    }
}

impl Input {
    /// A report on the targets that the target filter leaves. Its table has all of their kernels.
    /// The kernel filter chooses those that get a page, and without one the most notable do.
    pub fn report(&self, options: &Options) -> Result<Report> {
        let notes = Notes::new(self.reporter());
        let report = self.noted_report(options, &notes);
        notes.failure().map_or(report, Err)
    }

    fn noted_report(&self, options: &Options, notes: &Arc<Notes>) -> Result<Report> {
        let filtered = self.reporting_to(notes.clone());
        let selection = self.has_kernel_filter().then(|| filtered.select_kernels()).transpose()?;
        let input = filtered.with_all_kernels();
        let table = Table::of(&input)?;
        let (findings, linted) = findings(&input, &table)?;
        let limit = options.pages.unwrap_or(USUAL_PAGES);
        let is_chosen = |name: &str| selection.as_ref().is_none_or(|chosen| chosen.contains(name));
        let compare = |old: &Input| {
            let old = old.reporting_to(notes.clone()).with_all_kernels();
            Changes::between(&old, &input, &table, is_chosen, limit)
        };
        let changes = options.against.as_ref().map(compare).transpose()?;

        let mut sources = Sources::new();
        options.source_map.iter().for_each(|(from, to)| sources.remap(from, to));
        let wanted = notable::choose(&table, &findings, changes.as_ref(), is_chosen, limit);
        let readable = (!options.no_source).then_some(&sources);
        let pages = kernel_page::all(&input, &table, &wanted, readable)?;
        input.warn_of_missing(&sources);
        let mut source_files = Vec::from_iter(pages.iter().flat_map(|it| it.source_files.clone()));
        source_files.sort();
        source_files.dedup();

        let chosen = table.entries.iter().filter(|entry| is_chosen(&entry.kernel.name)).count();
        let sizes = input.size()?.rows();
        let overview = Overview {
            name: self.name(),
            version: env!("CARGO_PKG_VERSION"),
            kernels: table.entries.iter().collect(),
            pages: pages.iter().map(|page| page.entry).collect(),
            chosen: selection.is_some().then_some(chosen),
            sizes: sizes.iter().collect(),
            findings: findings.iter().collect(),
            linted,
            changes,
            source_files: &source_files,
            no_source: options.no_source,
            notes: notes.all(),
        };
        let html = document::html(&packing::pack(&overview), pages.iter().map(|it| &*it.packed));
        Ok(Report {
            html,
            kernel_count: table.entries.len(),
            page_count: pages.len(),
            source_files,
            inputs: [self].into_iter().chain(&options.against).cloned().collect(),
        })
    }
}

/// The findings with the errors first, and what they cover.
fn findings(input: &Input, table: &Table) -> Result<(Vec<Finding>, Option<Linted>)> {
    let mut findings = Vec::new();
    let coverage = input.stream_lint(&[], |item, rows| {
        findings.extend(rows.into_iter().map(|row| {
            let entry = row.kernel.as_ref().and_then(|name| table.position(item, name));
            Finding { row, entry }
        }));
        Ok(())
    });
    findings.sort_by_key(|finding| finding.row.severity != lint::Severity::Error);
    Ok((findings, if_supported(coverage)?.map(Linted::from)))
}

/// Some questions are for AMD code alone, and the page says so where their answers would be.
fn if_supported<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(None),
        answer => answer.map(Some),
    }
}

impl Report {
    /// The whole file.
    pub fn html(&self) -> &str {
        &self.html
    }

    /// How many kernels its table has.
    pub fn kernel_count(&self) -> usize {
        self.kernel_count
    }

    /// How many of them have a page with their code.
    pub fn page_count(&self) -> usize {
        self.page_count
    }

    /// The source files that it has lines of, by the paths that the compiler saw.
    pub fn source_files(&self) -> &[String] {
        &self.source_files
    }

    /// Writes it to a path, or for `-` to standard output. The file appears whole or not at all,
    /// and never replaces one of the builds.
    pub fn save(&self, path: &Path) -> Result<()> {
        let builds = self.inputs.iter().flat_map(Input::given_sources);
        OutputFile::new(path, builds, self.inputs[0].reporter())?.write_bytes(self.html.as_bytes())
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Report")
            .field("kernel_count", &self.kernel_count)
            .field("page_count", &self.page_count)
            .finish_non_exhaustive()
    }
}
