//! Errors, warnings and the exit status.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use anstyle::Style;
use gpuobj::ErrorKind;
use gpuobj::text::cut_end;

use super::{escape, pager, progress, style};

static HAS_FAILED: AtomicBool = AtomicBool::new(false);

/// What has been printed. A command that passes over its input twice meets each fault twice.
static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Prints what the library meets on standard error.
pub struct Terminal;

impl gpuobj::Sink for Terminal {
    fn damage(&self, error: gpuobj::Error) {
        report(error.into());
    }

    fn warning(&self, message: &str) {
        warn(message);
    }

    fn progress(&self, done: f64) -> ControlFlow<()> {
        progress::set(done);
        ControlFlow::Continue(())
    }

    fn partial_file(&self, path: Option<&Path>) {
        crate::signals::remove_on_signal(path);
    }
}

fn print(level: &str, style: Style, text: String) {
    let mut printed = PRINTED.lock().unwrap_or_else(PoisonError::into_inner);
    if !printed.contains(&text) {
        let style = style.bold();
        progress::suspend(|| pager::print_message(format!("{style}{level}:{style:#} {text}")));
        printed.insert(text);
    }
}

/// Says why there is nothing to print.
pub fn note(message: &str) {
    if !HAS_FAILED.load(Ordering::Relaxed) {
        print("note", Style::new(), message.to_owned());
    }
}

/// Prints a warning. It leaves the exit status alone.
pub fn warn(message: impl Display) {
    print("warning", style::WARNING, escape(&message.to_string()).into_owned());
}

/// Prints an error that the command goes on after. The exit status will be 2.
pub fn report(error: anyhow::Error) {
    HAS_FAILED.store(true, Ordering::Relaxed);
    let width =
        terminal_size::terminal_size_of(io::stderr()).map(|(width, _)| usize::from(width.0));
    let mut text = String::new();
    for cause in error.chain() {
        text += if text.is_empty() { "" } else { ": " };
        let Some(cause) = cause.downcast_ref::<gpuobj::Error>() else {
            text += &escape(&cause.to_string());
            continue;
        };
        text += &escape(&cause.headline().to_string());
        for choice in cause.choices() {
            let room = width.map_or(usize::MAX, |width| 2 * width.max(2) - 2);
            text += &format!("\n  {}", cut_end(&escape(choice), room));
        }
    }
    print("error", style::BAD, text);
}

/// The value, or `None` once the error is reported.
pub fn or_report<T>(result: anyhow::Result<T>) -> Option<T> {
    result.map_err(report).ok()
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        cause.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe)
            || cause
                .downcast_ref()
                .is_some_and(|e: &gpuobj::Error| e.kind() == ErrorKind::ClosedPipe)
    })
}

/// For a command whose work or status counts even when nothing reads what it prints.
pub fn ignore_closed_pipe(printed: Result<(), impl Into<gpuobj::Error>>) -> gpuobj::Result<()> {
    match printed.map_err(Into::into) {
        Err(error) if error.kind() == ErrorKind::ClosedPipe => Ok(()),
        printed => printed,
    }
}

/// Reports a command's last error, and gives the status for the process.
pub fn exit_status(result: anyhow::Result<ExitCode>) -> ExitCode {
    pager::finish();
    let status = result.unwrap_or_else(|error| {
        let is_repeat = error.downcast_ref().is_some_and(gpuobj::Error::follows_damage);
        if !is_repeat && !is_closed_pipe(&error) {
            report(error);
        }
        ExitCode::SUCCESS
    });
    if HAS_FAILED.load(Ordering::Relaxed) { ExitCode::from(2) } else { status }
}
