//! Where damage, warnings and progress go.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Error, ErrorKind, Result};

/// Hears of what a question meets on its way to the answer. A question that passes over its input
/// twice, as one with a kernel filter does, can tell of the same thing twice.
pub trait Sink: Send + Sync {
    /// A file or an entry can't be read. The answer leaves it out, and covers the rest.
    fn damage(&self, error: Error);

    /// The answer rests on a guess, or leaves out something that isn't damaged.
    fn warning(&self, message: &str);

    /// A pass over the input has come this far, from 0 to 1. [`ControlFlow::Break`] ends the
    /// question with an [`Interrupted`](ErrorKind::Interrupted) error.
    fn progress(&self, _done: f64) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// The file that has to be removed if the process ends now, or `None` once there is none.
    #[doc(hidden)]
    fn partial_file(&self, _path: Option<&Path>) {}
}

/// The library's end of a [`Sink`], which also stands in for a sink that was not given.
#[derive(Clone, Default)]
pub struct Reporter(Arc<State>);

#[derive(Default)]
struct State {
    sink: Option<Arc<dyn Sink>>,
    has_damage: AtomicBool,
    /// The warnings that had no sink to go to.
    kept: Mutex<BTreeSet<String>>,
}

impl Reporter {
    pub(crate) fn new(sink: Arc<dyn Sink>) -> Self {
        Self(Arc::new(State { sink: Some(sink), ..State::default() }))
    }

    /// Tells the sink of damage that the question can go on after. With no sink, it can't.
    pub fn damage(&self, error: Error) -> Result<()> {
        let Some(sink) = &self.0.sink else { return Err(error) };
        self.0.has_damage.store(true, Ordering::Relaxed);
        sink.damage(error);
        Ok(())
    }

    /// The value, or `None` once its error is reported as damage.
    pub fn tolerate<T>(&self, result: Result<T>) -> Result<Option<T>> {
        result.map(Some).or_else(|error| self.damage(error).map(|()| None))
    }

    /// Marks an error that may only follow from damage that has been reported.
    pub fn unless_damaged(&self, error: Error) -> Error {
        if self.0.has_damage.load(Ordering::Relaxed) { error.following_damage() } else { error }
    }

    /// Says that the answer rests on a guess, or leaves something out.
    pub fn warn(&self, message: impl Display) {
        match &self.0.sink {
            Some(sink) => sink.warning(&message.to_string()),
            None => _ = self.kept().insert(message.to_string()),
        }
    }

    /// Fails if the sink asks to stop.
    pub fn progress(&self, done: f64) -> Result<()> {
        match self.0.sink.as_ref().map(|sink| sink.progress(done)) {
            Some(ControlFlow::Break(())) => Err(Error::new(ErrorKind::Interrupted, "interrupted")),
            _ => Ok(()),
        }
    }

    pub(crate) fn partial_file(&self, path: Option<&Path>) {
        self.0.sink.iter().for_each(|sink| sink.partial_file(path));
    }

    pub(crate) fn kept(&self) -> std::sync::MutexGuard<'_, BTreeSet<String>> {
        self.0.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
