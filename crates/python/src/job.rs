//! Asking a question with the GIL released, while Python still answers signals.
//!
//! Python runs signal handlers only on its main thread, so the question gets a thread of its own
//! and the caller's thread keeps watch. Nothing that has a lock outlives a question, so a child
//! that is forked in the middle of one can ask its own.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use gpuobj::object::escape;
use gpuobj::{Error, ErrorKind, Sink};
use pyo3::prelude::*;

use crate::errors;

/// How long a signal may wait to be noticed, and how long a stopped question is waited for.
const PATIENCE: Duration = Duration::from_millis(50);
/// As much as the command's main thread has.
const STACK_BYTES: usize = 8 << 20;
/// How many of a failed question's warnings its exception repeats.
const MOST_NOTES_IN_ERROR: usize = 12;

/// A value, with the instances of `gpuobj.AnswerWarning` that go with it.
pub type Answer<'py, T> = PyResult<(T, Vec<Bound<'py, PyAny>>)>;

/// Hears what one question meets.
#[derive(Default)]
struct Listener {
    is_stopped: AtomicBool,
    notes: Mutex<Vec<Note>>,
}

struct Note {
    text: String,
    /// It is `None` for a warning.
    damage: Option<ErrorKind>,
}

impl Sink for Listener {
    fn damage(&self, error: Error) {
        self.notes().push(Note { text: errors::text(&error), damage: Some(error.kind()) });
    }

    fn warning(&self, message: &str) {
        self.notes().push(Note { text: escape(message).into_owned(), damage: None });
    }

    fn progress(&self, _done: f64) -> ControlFlow<()> {
        match self.is_stopped.load(Ordering::Relaxed) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    }
}

impl Listener {
    fn notes(&self) -> MutexGuard<'_, Vec<Note>> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A question that passes over its input twice tells of each thing twice.
    fn distinct_notes(&self) -> Vec<Note> {
        let mut notes = std::mem::take(&mut *self.notes());
        let mut seen = HashSet::new();
        notes.retain(|note| seen.insert(note.text.clone()));
        notes
    }
}

/// Runs `question` without the GIL, and `convert` on its result with it.
pub fn ask<'py, T: Send + 'static, P>(
    py: Python<'py>,
    question: impl FnOnce(Arc<dyn Sink>) -> gpuobj::Result<T> + Send + 'static,
    convert: impl FnOnce(T) -> PyResult<P>,
) -> Answer<'py, P> {
    errors::guard(py, || {
        let listener = Arc::new(Listener::default());
        let result = run(py, &listener, question)?;
        let notes = listener.distinct_notes();
        let value = match result {
            Ok(value) => convert(value)?,
            Err(error) => return Err(failure(py, &error, notes)),
        };
        let warning = |note: &Note| {
            let class = if note.damage.is_some() { "DamageWarning" } else { "AnswerWarning" };
            errors::instance(py, class, &note.text)
        };
        Ok((value, notes.iter().map(warning).collect::<PyResult<_>>()?))
    })
}

fn run<T: Send + 'static>(
    py: Python<'_>,
    listener: &Arc<Listener>,
    question: impl FnOnce(Arc<dyn Sink>) -> gpuobj::Result<T> + Send + 'static,
) -> PyResult<gpuobj::Result<T>> {
    // Nothing is sent: the channel closes when the thread is done, even by a panic.
    let (running, mut done) = mpsc::channel::<()>();
    let sink = listener.clone();
    let spawned = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let _running = running;
        question(sink)
    });
    let worker = match spawned {
        Ok(worker) => worker,
        Err(error) => return Ok(Err(Error::from(error).within("cannot start a thread"))),
    };
    let is_running = |done: &mut Receiver<()>| {
        py.detach(move || done.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout))
    };
    while is_running(&mut done) {
        if let Err(interruption) = py.check_signals() {
            // If the thread is in the middle of a large code object, it ends by itself after that.
            listener.is_stopped.store(true, Ordering::Relaxed);
            is_running(&mut done);
            return Err(interruption);
        }
    }
    Ok(py.detach(|| worker.join()).unwrap_or_else(|panic| resume_unwind(panic)))
}

/// An error that only follows from damage gives way to that damage. The other notes go under it,
/// since they often explain it.
fn failure(py: Python<'_>, error: &Error, mut notes: Vec<Note>) -> PyErr {
    let cause = notes.iter().position(|note| error.follows_damage() && note.damage.is_some());
    let Note { mut text, damage } = match cause {
        Some(position) => notes.remove(position),
        None => Note { text: errors::text(error), damage: None },
    };
    text.extend(notes.iter().take(MOST_NOTES_IN_ERROR).map(|note| format!("\n{}", note.text)));
    if let more @ 1.. = notes.len().saturating_sub(MOST_NOTES_IN_ERROR) {
        text += &format!("\nand {more} more");
    }
    errors::of_kind(py, damage.unwrap_or(error.kind()), &text)
}
