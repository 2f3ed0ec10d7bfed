//! The boundary that no panic crosses.

use std::any::type_name;
use std::panic::{self, AssertUnwindSafe};

use gpuobj_comgr::{Error, Result, Status, report_failure};

use crate::library::version;

/// Runs the body of an exported function, and turns its result or its panic into a status.
#[inline]
pub fn guard<F: FnOnce() -> Result<()>>(body: F) -> Status {
    match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => Status::Success,
        Ok(Err(error)) => fail(type_name::<F>(), &error),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref().copied()).unwrap_or_default();
            fail(type_name::<F>(), &Error::failed(format!("a fault in the library: {text}")))
        }
    }
}

/// `closure` is a path such as `crate::data::amd_comgr_get_data::{{closure}}`.
#[cold]
fn fail(closure: &str, error: &Error) -> Status {
    report_failure(closure.rsplit("::").nth(1).unwrap_or(closure), error, version());
    error.status()
}
