//! The bodies of the fuzz targets. Each takes any bytes and must return. `tests/damage.rs` includes
//! this file too, to replay `regressions/`.

mod code_object;
mod comgr;
mod container;
mod core_dump;
mod cuda;
mod decoder;
mod fault;
mod names;
mod package;
mod questions;

use std::fmt::Display;
use std::hint::black_box;

pub use code_object::{code_object, intel};
pub use comgr::comgr;
pub use container::container;
pub use core_dump::core_dump;
pub use cuda::cuda;
pub use decoder::decoder;
pub use fault::{fault_log, unwind};
pub use names::{bitcode, demangle};
pub use package::package;
pub use questions::{analyses, host, pasted};

/// Prints a value where nobody looks.
fn print(value: impl Display) {
    black_box(value.to_string());
}

/// As [`Result::ok`], but the error's message is made too.
fn ok<T>(result: Result<T, impl Display>) -> Option<T> {
    result.map_err(print).ok()
}
