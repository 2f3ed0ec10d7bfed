//! The functions that are not about one input.

use std::borrow::Cow;
use std::sync::Arc;

use gpuobj::decode::Decoder;
use gpuobj::diff::{Comparison, Options};
use gpuobj::pasted::bytes::Reader;
use gpuobj::pasted::{address, target_names};
use gpuobj::target::WaveSize;
use gpuobj::{Error, Sink, TargetId};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::arguments::{choice, listed};
use crate::input::{Input, Rows};
use crate::job::{self, Answer};
use crate::{errors, values};

#[pyfunction]
pub fn diff<'py>(
    py: Python<'py>,
    old: &Input,
    new: &Input,
    targets: Option<String>,
    fail_on: Vec<String>,
    summary: bool,
) -> Answer<'py, Rows<'py>> {
    let (old, new) = (old.clone(), new.clone());
    let compare = move |sink| {
        let mut options = Options::default();
        options.summary = summary;
        if let Some(list) = targets {
            let names = Vec::from_iter(target_names(&list).map(str::to_owned));
            let wrong = |_| Error::invalid("give two, as in gfx90a,gfx942").within("targets");
            options.targets = Some(names.try_into().map_err(wrong)?);
        }
        for name in listed(&fail_on) {
            let condition = choice("fail_on", name)?;
            if !options.fail_on.contains(&condition) {
                options.fail_on.push(condition);
            }
        }
        Comparison::with_options(&old.prepare(&sink)?, &new.prepare(&sink)?, &options)?.rows()
    };
    job::ask(py, compare, |rows| values::rows(py, rows))
}

/// Instructions' bytes, or text that shows them.
#[derive(FromPyObject)]
pub enum Code {
    Text(String),
    Bytes(PyBackedBytes),
}

#[pyfunction]
pub fn decode(
    py: Python<'_>,
    code: Code,
    target: String,
    start: String,
    wave64: bool,
    true16: Option<bool>,
) -> Answer<'_, Rows<'_>> {
    let decode = move |sink: Arc<dyn Sink>| {
        let target = TargetId::lookup(&target).map_err(Error::invalid)?;
        let start = address::one(&start).map_err(|error| error.within("address"))?;
        let decoder = Decoder::new(target).address(start);
        let decoder = if wave64 { decoder.wave_size(WaveSize::Wave64) } else { decoder };
        let decoder = true16.map_or(decoder, |true16| decoder.true16(true16));
        Ok(match code {
            Code::Bytes(bytes) => decoder.decode(&bytes),
            Code::Text(text) => {
                let reading = Reader::new(None).read_all(&text)?;
                reading.guess.iter().for_each(|guess| sink.warning(&guess.to_string()));
                decoder.decode(&reading.bytes)
            }
        })
    };
    job::ask(py, decode, |rows| values::rows(py, rows))
}

#[pyfunction]
pub fn escape(text: &str) -> Cow<'_, str> {
    gpuobj::object::escape(text)
}

#[pyfunction]
pub fn fit_kernels(py: Python<'_>, mangled: Vec<String>, width: usize) -> PyResult<Vec<String>> {
    let mangled = Vec::from_iter(mangled.iter().map(String::as_str));
    errors::guard(py, || Ok(gpuobj::text::fit_kernels(&mangled, width)))
}

#[pyfunction]
pub fn fit_paths(py: Python<'_>, paths: Vec<String>, width: usize) -> PyResult<Vec<String>> {
    let paths = Vec::from_iter(paths.iter().map(String::as_str));
    errors::guard(py, || Ok(gpuobj::text::fit_paths(&paths, width)))
}

/// No input is known to cause a panic, so this is how the tests see what would become of one.
#[pyfunction]
pub fn rehearse_panic(py: Python<'_>) -> Answer<'_, ()> {
    job::ask(py, |_| panic!("a rehearsal"), Ok)
}
