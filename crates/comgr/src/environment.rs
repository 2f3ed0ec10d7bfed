//! comgr's environment variables. Those that find tools and the cache are the compiler's to read.

use std::env;
use std::ffi::OsString;

use crate::Version;

/// Whether a switch is set to anything but `0`.
fn switch(name: &str) -> bool {
    env::var_os(name).is_some_and(|value| value != "0")
}

/// A variable that came with version 3.
fn newer(name: &str, version: Version) -> Option<String> {
    env::var(name).ok().filter(|_| version == Version::V3)
}

pub(crate) fn is_verbose() -> bool {
    switch("AMD_COMGR_EMIT_VERBOSE_LOGS")
}

pub(crate) fn log_level(version: Version) -> Option<u32> {
    newer("AMD_COMGR_LOG_LEVEL", version)?.trim().parse().ok()
}

pub(crate) fn log_redirection() -> Option<OsString> {
    env::var_os("AMD_COMGR_REDIRECT_LOGS").filter(|place| !place.is_empty() && place != "0")
}

pub(crate) fn saves_temps() -> bool {
    switch("AMD_COMGR_SAVE_TEMPS")
}

pub(crate) fn saves_llvm_temps(version: Version) -> bool {
    newer("AMD_COMGR_SAVE_LLVM_TEMPS", version).is_some_and(|value| value != "0")
}

/// The unit that actions are timed in and how many of it make a second, if they are timed.
pub(crate) fn time_unit(version: Version) -> Option<(&'static str, f64)> {
    switch("AMD_COMGR_TIME_STATISTICS").then(|| {
        match newer("AMD_COMGR_TIME_STATISTICS_GRANULARITY", version).as_deref() {
            Some("ns") => ("ns", 1e9),
            Some("us") => ("us", 1e6),
            _ => ("ms", 1e3),
        }
    })
}

/// The options that follow all others when clang compiles.
pub(crate) fn appended_options(version: Version) -> Vec<String> {
    let options = newer("AMD_COMGR_DRIVER_OPTIONS_APPEND", version).unwrap_or_default();
    options.split_whitespace().map(String::from).collect()
}

/// Whether HIP is to get comgr's own C++ headers even where the system has some.
pub(crate) fn forces_embedded_headers(version: Version) -> bool {
    newer("AMD_COMGR_USE_EMBEDDED_LIBCXX", version)
        .is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("force"))
}
