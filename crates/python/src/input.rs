//! Opening an input, and a method for each question about one.

use std::path::PathBuf;
use std::sync::Arc;

use gpuobj::cfg::{self, Detail};
use gpuobj::check::{Gpu, TOPOLOGY};
use gpuobj::kernels::Query;
use gpuobj::lint::Rule;
use gpuobj::pasted::{address, amount};
use gpuobj::{Error, ErrorKind, Opener, Result, Sink, disasm, report, symbolize};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyList;
use serde::Serialize;

use crate::arguments::{choice, listed};
use crate::chart::Chart;
use crate::job::{self, Answer};
use crate::values;

/// Smaller files are read, so that a build which overwrites one changes no answer and can't end
/// the interpreter with `SIGBUS`. Reading a larger one would take longer than most questions do.
const SMALLEST_MAPPED_FILE: u64 = 256 << 20;

pub type Rows<'py> = Bound<'py, PyList>;
type SourceMap = Vec<(String, PathBuf)>;

/// Files, with the filters and the launch that a question is about.
#[pyclass(frozen, module = "gpuobj._native")]
#[derive(Clone)]
pub struct Input {
    files: gpuobj::Input,
    targets: Vec<String>,
    kernels: Vec<String>,
    dynamic_lds: Option<String>,
    workgroup_size: Option<String>,
}

impl Input {
    fn new(files: gpuobj::Input) -> PyResult<Self> {
        Ok(Self {
            files,
            targets: vec![],
            kernels: vec![],
            dynamic_lds: None,
            workgroup_size: None,
        })
    }

    /// The library's input for one question.
    pub fn prepare(&self, sink: &Arc<dyn Sink>) -> Result<gpuobj::Input> {
        self.files.given_sources().try_for_each(|source| source.ensure_unchanged())?;
        if self.targets.iter().any(|target| target.trim().is_empty()) {
            return Err(Error::invalid("give a name, or None for all").within("target"));
        }
        let mut input = self.files.reporting_to(sink.clone());
        input = self.targets.iter().fold(input, |input, target| input.target(target));
        input = self.kernels.iter().fold(input, |input, kernel| input.kernel(kernel));
        if let Some(text) = &self.dynamic_lds {
            input = input.dynamic_lds(amount::bytes(text).map_err(|e| e.within("dynamic_lds"))?);
        }
        if let Some(text) = &self.workgroup_size {
            let size = amount::workgroup_size(text).map_err(|e| e.within("workgroup_size"))?;
            input = input.workgroup_size(size);
        }
        Ok(input)
    }

    fn ask<'py, T: Send + 'static, P>(
        &self,
        py: Python<'py>,
        question: impl FnOnce(gpuobj::Input) -> Result<T> + Send + 'static,
        convert: impl FnOnce(T) -> PyResult<P>,
    ) -> Answer<'py, P> {
        let input = self.clone();
        job::ask(py, move |sink| question(input.prepare(&sink)?), convert)
    }

    fn rows<'py, R: Serialize + Send + 'static>(
        &self,
        py: Python<'py>,
        question: impl FnOnce(gpuobj::Input) -> Result<Vec<R>> + Send + 'static,
    ) -> Answer<'py, Rows<'py>> {
        self.ask(py, question, |rows| values::rows(py, rows))
    }
}

#[pymethods]
impl Input {
    #[staticmethod]
    fn of_paths(py: Python<'_>, paths: Vec<PathBuf>, may_map: bool) -> Answer<'_, Self> {
        let open = move |sink| {
            let smallest = may_map.then_some(SMALLEST_MAPPED_FILE);
            // With no sink, a path that doesn't open is an error even if others do.
            let opener = Opener::new().map_files_from(smallest);
            match &paths[..] {
                [] => Err(Error::invalid("give at least one path")),
                [path] => opener.sink(sink).open(path),
                _ => opener.open_all(&paths),
            }
        };
        job::ask(py, open, Self::new)
    }

    #[staticmethod]
    fn of_bytes(
        py: Python<'_>,
        name: String,
        data: PyBackedBytes,
        triton_json: Option<String>,
    ) -> Answer<'_, Self> {
        // A copy can be freed by any thread, at any time.
        let data = py.detach(|| data.to_vec());
        let open = move |_| {
            let input = Opener::new().open_bytes(&name, data);
            triton_json.iter().try_fold(input, |input, json| input.triton_settings(json))
        };
        job::ask(py, open, Self::new)
    }

    #[getter]
    fn name(&self) -> &str {
        self.files.name()
    }

    fn narrowed(
        &self,
        targets: Vec<String>,
        kernels: Vec<String>,
        dynamic_lds: Option<String>,
        workgroup_size: Option<String>,
    ) -> Self {
        Self { files: self.files.clone(), targets, kernels, dynamic_lds, workgroup_size }
    }

    fn objects<'py>(&self, py: Python<'py>) -> Answer<'py, Rows<'py>> {
        self.rows(py, |input| input.objects())
    }

    fn kernels<'py>(
        &self,
        py: Python<'py>,
        spills: bool,
        uses: Vec<String>,
        lacks: Vec<String>,
        sort: Option<String>,
    ) -> Answer<'py, Rows<'py>> {
        self.rows(py, move |input| {
            let mut query = Query::default();
            query.spills = spills;
            query.uses = uses;
            query.lacks = lacks;
            query.sort = sort.map(|name| choice("sort", &name)).transpose()?;
            input.find_kernels(&query)
        })
    }

    fn disasm<'py>(&self, py: Python<'py>, live: bool, source: bool) -> Answer<'py, Rows<'py>> {
        self.rows(py, move |input| input.instructions(&listing_options(live, source)))
    }

    fn listing<'py>(
        &self,
        py: Python<'py>,
        style: String,
        live: bool,
        source: bool,
        source_map: SourceMap,
    ) -> Answer<'py, String> {
        let write = move |input: gpuobj::Input| {
            let mut options = listing_options(live, source || !source_map.is_empty());
            options.source_map = source_map;
            options.style = choice("style", &style)?;
            let mut text = Vec::new();
            input.write_listing(&options, &mut text)?;
            Ok(String::from_utf8_lossy(&text).into_owned())
        };
        self.ask(py, write, Ok)
    }

    fn analyze<'py>(&self, py: Python<'py>) -> Answer<'py, (Rows<'py>, Rows<'py>)> {
        let analyze =
            |input: gpuobj::Input| input.analyze_with(|mut row| (Chart::take_from(&mut row), row));
        self.ask(py, analyze, |pairs| {
            let (charts, rows): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
            Ok((values::rows(py, rows)?, values::rows(py, charts)?))
        })
    }

    fn graph<'py>(
        &self,
        py: Python<'py>,
        only_loop: Option<String>,
        instructions: bool,
    ) -> Answer<'py, String> {
        let draw = move |input: gpuobj::Input| {
            let label = only_loop.map(|text| cfg::parse_label(&text)).transpose()?;
            let graph = label.map_or_else(|| input.graph(), |label| input.loop_graph(&label))?;
            let detail = if instructions { Detail::Instructions } else { Detail::Summary };
            graph.to_svg(detail).map_err(|error| {
                let cause = format!("the kernel is {error}; draw one loop");
                Error::new(ErrorKind::Limit, cause).within(input.name())
            })
        };
        self.ask(py, draw, Ok)
    }

    fn lint<'py>(&self, py: Python<'py>, allow: Vec<String>) -> Answer<'py, Rows<'py>> {
        self.rows(py, move |input| {
            let allowed: Result<Vec<Rule>, _> = listed(&allow).map(str::parse).collect();
            let allowed = allowed.map_err(|error| Error::invalid(error).within("allow"))?;
            Ok(input.lint_allowing(&allowed)?.0)
        })
    }

    fn symbolize<'py>(
        &self,
        py: Python<'py>,
        addresses: Vec<String>,
        load_bias: String,
        variables: bool,
        demangle: bool,
    ) -> Answer<'py, Rows<'py>> {
        self.rows(py, move |input| {
            let mut options = symbolize::Options::default();
            options.load_bias = address::one(&load_bias).map_err(|e| e.within("load_bias"))?;
            options.variables = variables;
            options.mangled = !demangle;
            let addresses = address::all_in(&addresses.join("\n"))?;
            input.symbolizer(options)?.symbolize(&addresses)
        })
    }

    fn check<'py>(
        &self,
        py: Python<'py>,
        gpus: Option<Vec<String>>,
    ) -> Answer<'py, (Rows<'py>, bool)> {
        let input = self.clone();
        let check = move |sink: Arc<dyn Sink>| {
            let gpus = match gpus {
                Some(names) => Gpu::in_lists(&names)?,
                None => Opener::new().sink(sink.clone()).gpus(TOPOLOGY)?,
            };
            input.prepare(&sink)?.check_whole(&gpus)
        };
        job::ask(py, check, |report| Ok((values::rows(py, &report.verdicts)?, report.runs())))
    }

    fn report<'py>(
        &self,
        py: Python<'py>,
        path: Option<PathBuf>,
        against: Option<&Self>,
        pages: Option<usize>,
        source: bool,
        source_map: SourceMap,
    ) -> Answer<'py, String> {
        let (input, against) = (self.clone(), against.cloned());
        let write = move |sink: Arc<dyn Sink>| {
            let mut options = report::Options::default();
            options.against = against.map(|old| old.prepare(&sink)).transpose()?;
            options.pages = pages;
            options.no_source = !source;
            options.source_map = source_map;
            let input = input.prepare(&sink)?;
            let report = input.report(&options)?;
            // A caller that has been interrupted expects no file.
            input.reporter().progress(1.0)?;
            path.iter().try_for_each(|path| report.save(path))?;
            Ok(report.html().to_owned())
        };
        job::ask(py, write, Ok)
    }
}

fn listing_options(live: bool, source: bool) -> disasm::Options {
    let mut options = disasm::Options::default();
    options.live = live;
    options.source = source;
    options
}
