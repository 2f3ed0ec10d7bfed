//! Starting and ending, the version, and the log.

use std::ffi::{c_char, c_int};
use std::sync::atomic::Ordering;

use crate::client::{self, Callbacks, LOG_LEVEL, Out};
use crate::status::{Result, Status};

/// The version of amd-dbgapi whose interface this is.
const VERSION: [u32; 3] = [0, 77, 0];

fn status(result: Result) -> Status {
    result.err().unwrap_or(Status::SUCCESS)
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_initialize(callbacks: Out<Callbacks>) -> Status {
    status(client::initialize(callbacks.optional().map(|callbacks| callbacks.get())))
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_finalize() -> Status {
    status(client::finalize())
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_get_version(major: Out<u32>, minor: Out<u32>, patch: Out<u32>) {
    for (out, number) in [major, minor, patch].into_iter().zip(VERSION) {
        if let Some(place) = out.optional() {
            place.set(number);
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_get_build_name() -> *const c_char {
    concat!("gpuobj ", env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_get_status_string(asked: Status, text: Out<*const c_char>) -> Status {
    let known = asked.text().ok_or(Status::INVALID_ARGUMENT);
    status(known.and_then(|known| text.required().map(|text| text.set(known.as_ptr()))))
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_set_log_level(level: c_int) {
    LOG_LEVEL.store(level, Ordering::Relaxed);
}
