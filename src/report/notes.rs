//! The reader of a report doesn't see the terminal, so damage and warnings go into the report too.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use serde::Serialize;

use crate::{Error, Reporter, Sink};

/// Something that the report leaves out, or guesses.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "severity", content = "message", rename_all = "snake_case")]
pub(super) enum Note {
    Error(String),
    Warning(String),
}

/// Keeps what it hears, and passes it on to the caller.
pub(super) struct Notes {
    caller: Reporter,
    heard: Mutex<BTreeSet<Note>>,
    /// The first damage, if the caller has no sink to go on with.
    failure: OnceLock<Error>,
}

impl Notes {
    pub fn new(caller: &Reporter) -> Arc<Self> {
        Arc::new(Self { caller: caller.clone(), heard: Mutex::default(), failure: OnceLock::new() })
    }

    fn heard(&self) -> MutexGuard<'_, BTreeSet<Note>> {
        self.heard.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Each once, with the damage first.
    pub fn all(&self) -> Vec<Note> {
        self.heard().iter().cloned().collect()
    }

    pub fn failure(&self) -> Option<Error> {
        self.failure.get().cloned()
    }
}

impl Sink for Notes {
    fn damage(&self, error: Error) {
        let is_new = self.heard().insert(Note::Error(error.to_string()));
        if is_new && let Err(error) = self.caller.damage(error) {
            self.failure.get_or_init(|| error);
        }
    }

    fn warning(&self, message: &str) {
        let is_new = self.heard().insert(Note::Warning(message.to_owned()));
        if is_new {
            self.caller.warn(message);
        }
    }

    fn progress(&self, done: f64) -> ControlFlow<()> {
        match self.failure.get().is_none() && self.caller.progress(done).is_ok() {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        }
    }
}
