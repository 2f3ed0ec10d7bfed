//! `gpuobj._native`: it puts questions to the `gpuobj` library, and turns the rows into Python's
//! values. What users see, with its types and docstrings, is the Python package in `package/`.

#![cfg(feature = "module")]

mod arguments;
mod chart;
mod errors;
mod input;
mod job;
mod standalone;
mod values;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::input::Input;
    #[pymodule_export]
    use crate::standalone::{decode, diff, escape, fit_kernels, fit_paths, rehearse_panic};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
