//! An action's log: what goes into it, and where it goes.

use std::ffi::OsStr;
use std::fmt::Arguments;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::time::Duration;

use crate::sync::{Lock, Section};
use crate::{Error, Version, environment};

/// How much the library says beside the compiler's own messages, with comgr's numbers.
#[derive(Clone, Copy)]
pub(crate) enum Level {
    /// Why an action failed, and what it passed over.
    Error = 1,
    /// The commands that it ran.
    Info = 3,
    /// Its settings and its status.
    Debug = 4,
}

impl Level {
    fn threshold(version: Version) -> u32 {
        let default = if environment::is_verbose() { Self::Debug } else { Self::Error };
        environment::log_level(version).unwrap_or(default as u32)
    }
}

pub(crate) struct Log {
    version: Version,
    threshold: u32,
    /// Shared, since the compiler traces its commands from several threads.
    text: Lock<String>,
}

impl Log {
    pub(crate) fn new(version: Version) -> Self {
        Self { version, threshold: Level::threshold(version), text: Lock::default() }
    }

    pub(crate) fn shows(&self, level: Level) -> bool {
        self.threshold >= level as u32
    }

    /// Adds whole lines, whatever the level.
    pub(crate) fn add(&self, lines: &str) {
        let mut text = self.text.lock();
        text.push_str(lines);
        if !lines.is_empty() && !lines.ends_with('\n') {
            text.push('\n');
        }
    }

    pub(crate) fn note(&self, level: Level, lines: impl FnOnce() -> String) {
        if self.shows(level) {
            self.add(&lines());
        }
    }

    /// Our warnings all tell of something that was asked for and not done, so they show with errors.
    pub(crate) fn warn(&self, warning: Arguments) {
        self.note(Level::Error, || format!("warning: {warning}"));
    }

    /// Sends the finished log where `AMD_COMGR_REDIRECT_LOGS` says, and returns the log object's text.
    pub(crate) fn deliver(&self) -> String {
        let text = std::mem::take(&mut *self.text.lock());
        let Some(place) = environment::log_redirection() else { return text };
        match (append(&place, &text), self.version) {
            (Ok(()), Version::V2) => String::new(),
            (Ok(()), Version::V3) => text,
            (Err(error), _) => {
                format!("cannot redirect the log to {}: {error}\n{text}", place.display())
            }
        }
    }
}

/// Appends with a single write, so that the logs of concurrent actions don't mix.
fn append(place: &OsStr, text: &str) -> io::Result<()> {
    let write = |stream: &mut dyn Write| stream.write_all(text.as_bytes()).and(stream.flush());
    match place.to_str() {
        Some(name @ ("stdout" | "-" | "stderr")) => {
            let _standard_streams_have_locks = Section::enter();
            if name == "stderr" { write(&mut io::stderr()) } else { write(&mut io::stdout()) }
        }
        _ => write(&mut OpenOptions::new().create(true).append(true).open(place)?),
    }
}

/// Records an action's time, if `AMD_COMGR_TIME_STATISTICS` asks for it.
pub(crate) fn record_time(action: &str, time: Duration, version: Version) -> io::Result<()> {
    let Some((unit, per_second)) = environment::time_unit(version) else { return Ok(()) };
    let line = format!("{action:<60} {:10.4} {unit}\n", time.as_secs_f64() * per_second);
    append(&environment::log_redirection().unwrap_or_else(|| "PerfStatsLog.txt".into()), &line)
}

/// Says why a function failed, if logs are both verbose and redirected. A status alone gives no cause,
/// and only actions have a log object.
pub fn report_failure(function: &str, error: &Error, version: Version) {
    if let Some(place) = environment::log_redirection()
        && Level::threshold(version) >= Level::Debug as u32
    {
        // There is nowhere left to say that this failed.
        let _ = append(&place, &format!("{function}: {}: {error}\n", error.status().name()));
    }
}
