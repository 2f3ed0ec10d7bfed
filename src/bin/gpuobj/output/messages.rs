//! Errors, warnings and the exit status.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use anstyle::Style;

use super::{escape, progress, style, table};

static HAS_FAILED: AtomicBool = AtomicBool::new(false);

/// What has been printed. A command that passes over its input twice meets each fault twice.
static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// The cause of an error that lists things from the input, a line each.
#[derive(Debug)]
pub struct Choices(pub Vec<String>);

impl Display for Choices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(", "))
    }
}

impl std::error::Error for Choices {}

/// An error that only repeats what has been reported.
#[derive(Debug)]
struct Reported;

impl Display for Reported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the input is damaged")
    }
}

fn print(level: &str, style: Style, text: String) {
    let mut printed = PRINTED.lock().unwrap_or_else(PoisonError::into_inner);
    if !printed.contains(&text) {
        let style = style.bold();
        // If standard error is closed, there is nowhere to say so.
        _ = progress::suspend(|| writeln!(anstream::stderr(), "{style}{level}:{style:#} {text}"));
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
        if let Some(Choices(choices)) = cause.downcast_ref() {
            for choice in choices.iter().map(|choice| escape(choice)) {
                let room = width.map_or(usize::MAX, |width| 2 * width.max(2) - 2);
                text += &format!("\n  {}", table::cut_end(&choice, room));
            }
        } else {
            text += if text.is_empty() { "" } else { ": " };
            text += &escape(&cause.to_string());
        }
    }
    print("error", style::BAD, text);
}

/// The value, or `None` once the error is reported.
pub fn or_report<T>(result: anyhow::Result<T>) -> Option<T> {
    result.map_err(report).ok()
}

/// An error that is printed only if no other has been, since it would follow from them.
pub fn unless_reported(error: anyhow::Error) -> anyhow::Error {
    if HAS_FAILED.load(Ordering::Relaxed) { anyhow::Error::msg(Reported) } else { error }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        let kind = cause.downcast_ref::<io::Error>().map(io::Error::kind);
        let json_kind = || cause.downcast_ref::<serde_json::Error>()?.io_error_kind();
        kind.or_else(json_kind) == Some(io::ErrorKind::BrokenPipe)
    })
}

/// For a command whose work or status counts even when nothing reads what it prints.
pub fn ignore_closed_pipe(printed: anyhow::Result<()>) -> anyhow::Result<()> {
    printed.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
}

/// Reports a command's last error, and gives the status for the process.
pub fn exit_status(result: anyhow::Result<ExitCode>) -> ExitCode {
    let status = result.unwrap_or_else(|error| {
        if !error.is::<Reported>() && !is_closed_pipe(&error) {
            report(error);
        }
        ExitCode::SUCCESS
    });
    if HAS_FAILED.load(Ordering::Relaxed) { ExitCode::from(2) } else { status }
}
