//! An action's log, and the environment variables that say what goes into it and where it goes.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::time::Duration;

use crate::Error;

/// Whether a switch in the environment is set to anything but `0`.
fn switch(name: &str) -> bool {
    env::var_os(name).is_some_and(|value| value != "0")
}

pub(crate) fn verbose() -> bool {
    switch("AMD_COMGR_EMIT_VERBOSE_LOGS")
}

pub(crate) fn save_temps() -> bool {
    switch("AMD_COMGR_SAVE_TEMPS")
}

fn redirection() -> Option<OsString> {
    env::var_os("AMD_COMGR_REDIRECT_LOGS").filter(|place| !place.is_empty() && place != "0")
}

/// Appends with a single write, so that the logs of concurrent actions don't mix.
fn append(place: &OsStr, text: &str) -> io::Result<()> {
    let write = |stream: &mut dyn Write| stream.write_all(text.as_bytes()).and(stream.flush());
    match place.to_str() {
        Some("stdout" | "-") => write(&mut io::stdout()),
        Some("stderr") => write(&mut io::stderr()),
        _ => write(&mut OpenOptions::new().create(true).append(true).open(place)?),
    }
}

/// Sends a finished log where `AMD_COMGR_REDIRECT_LOGS` says, and returns what is left for the log
/// object.
pub(crate) fn deliver(log: String) -> String {
    let Some(place) = redirection() else { return log };
    match append(&place, &log) {
        Ok(()) => String::new(),
        Err(error) => format!("cannot redirect the log to {}: {error}\n{log}", place.display()),
    }
}

/// Records an action's time, if `AMD_COMGR_TIME_STATISTICS` asks for it.
pub(crate) fn record_time(action: &str, time: Duration) -> io::Result<()> {
    if !switch("AMD_COMGR_TIME_STATISTICS") {
        return Ok(());
    }
    let line = format!("{action:<60} {:10.4} ms\n", time.as_secs_f64() * 1e3);
    append(&redirection().unwrap_or_else(|| "PerfStatsLog.txt".into()), &line)
}

/// Says why a function failed, if logs are both verbose and redirected. A status alone gives no cause,
/// and only actions have a log object.
pub fn report_failure(function: &str, error: &Error) {
    if let Some(place) = verbose().then(redirection).flatten() {
        // There is nowhere left to say that this failed.
        let _ = append(&place, &format!("{function}: {}: {error}\n", error.status().name()));
    }
}
