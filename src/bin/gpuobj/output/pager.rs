//! Sending results to a pager once they turn out to be longer than the terminal.

use std::env;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

enum State {
    /// Results go to standard output.
    Off,
    /// They do so far, and are kept for the pager in case more follow than the screen has room for.
    Watching { shown: Vec<u8>, free_lines: usize },
    /// Messages would be drawn over the pager, so they wait until it ends.
    Paging { pager: Child, messages: Vec<String> },
}

static STATE: Mutex<State> = Mutex::new(State::Off);

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lets this command's results go to a pager, if standard output is a terminal that can show one.
pub fn allow() {
    let is_capable = env::var_os("TERM").map_or(cfg!(windows), |term| term != "dumb");
    if is_capable && let Some((_, height)) = terminal_size::terminal_size_of(io::stdout()) {
        *state() = State::Watching { shown: Vec::new(), free_lines: height.0.into() };
    }
}

/// The pager's words are split as a shell would split them, but no shell runs.
fn start() -> Option<Child> {
    let line = env::var("GPUOBJ_PAGER").or_else(|_| env::var("PAGER")).unwrap_or("less".into());
    let words = shlex::split(&line)?;
    let (program, arguments) = words.split_first()?;
    let mut command = Command::new(program);
    if Path::new(program).file_stem()? == "less" {
        command.arg("--RAW-CONTROL-CHARS");
    }
    let pager = command.args(arguments).stdin(Stdio::piped()).spawn().ok()?;
    crate::signals::leave_interrupts_to_pager();
    Some(pager)
}

pub(super) fn write(bytes: &[u8]) -> io::Result<usize> {
    let mut state = state();
    if let State::Watching { shown, free_lines } = &mut *state {
        *free_lines = free_lines.saturating_sub(memchr::memchr_iter(b'\n', bytes).count());
        if *free_lines > 0 {
            shown.extend(bytes);
            return io::stdout().write_all(bytes).map(|()| bytes.len());
        }
        let shown = std::mem::take(shown);
        *state = start().map_or(State::Off, |pager| State::Paging { pager, messages: Vec::new() });
        if let State::Paging { pager: Child { stdin: Some(pipe), .. }, .. } = &mut *state {
            pipe.write_all(&shown)?;
        }
    }
    match &mut *state {
        State::Paging { pager: Child { stdin: Some(pipe), .. }, .. } => pipe.write(bytes),
        _ => io::stdout().write(bytes),
    }
}

/// Prints a line on standard error, now or once the pager has ended.
pub(super) fn print_message(line: String) {
    match &mut *state() {
        State::Paging { messages, .. } => messages.push(line),
        // If standard error is closed, there is nowhere to say so.
        _ => _ = writeln!(anstream::stderr(), "{line}"),
    }
}

/// Waits until the reader has left the pager.
pub(super) fn finish() {
    let last = std::mem::replace(&mut *state(), State::Off);
    if let State::Paging { mut pager, messages } = last {
        _ = pager.wait();
        messages.into_iter().for_each(print_message);
    }
}
