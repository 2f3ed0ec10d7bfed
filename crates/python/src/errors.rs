//! The library's errors as the exceptions of `gpuobj.errors`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use gpuobj::object::escape;
use gpuobj::{Error, ErrorKind};
use pyo3::prelude::*;

/// An instance of one of the exceptions or warnings in `gpuobj.errors`.
pub fn instance<'py>(py: Python<'py>, class: &str, text: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("gpuobj.errors")?.getattr(class)?.call1((text,))
}

fn exception(py: Python<'_>, class: &str, text: &str) -> PyErr {
    instance(py, class, text).map_or_else(|error| error, PyErr::from_value)
}

/// An error's text, escaped, since a traceback goes to a terminal.
pub fn text(error: &Error) -> String {
    let choices = error.choices().iter().map(|choice| format!("\n  {}", escape(choice)));
    escape(&error.headline().to_string()).into_owned() + &String::from_iter(choices)
}

/// The exception for a kind of error.
pub fn of_kind(py: Python<'_>, kind: ErrorKind, text: &str) -> PyErr {
    let class = match kind {
        ErrorKind::Io | ErrorKind::ClosedPipe => "FileError",
        ErrorKind::NoCode => "NoCodeError",
        ErrorKind::Damaged => "DamagedError",
        ErrorKind::Unsupported => "UnsupportedError",
        ErrorKind::Limit => "LimitError",
        ErrorKind::NoMatch => "NoMatchError",
        ErrorKind::Ambiguous => "AmbiguousError",
        ErrorKind::InvalidArgument => "ArgumentError",
        _ => "Error",
    };
    exception(py, class, text)
}

/// Turns a panic into an `InternalError`. pyo3's own exception for it is no `Exception`, and so
/// would pass through a program's handlers.
pub fn guard<T>(py: Python<'_>, work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let cause = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(exception(py, "InternalError", &format!("a bug in gpuobj: {}", escape(cause))))
    })
}
