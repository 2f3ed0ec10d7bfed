//! Demangling each name once.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

/// When the names take more than this, all are forgotten.
const MOST_BYTES: usize = 32 << 20;
/// Roughly what the table and the allocator add to each name.
const OVERHEAD_BYTES: usize = 100;

/// Remembers demangled names, for jobs that meet the same ones again and again: a library has the
/// same kernels for every target, and a profile has the same frames in many samples.
pub struct Cache {
    spell: fn(&str) -> Cow<'_, str>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    texts: HashMap<Box<str>, Arc<str>>,
    bytes: usize,
}

impl Default for Cache {
    fn default() -> Self {
        Self::of(crate::demangle)
    }
}

impl Cache {
    /// A cache of another function than [`demangle`](crate::demangle), such as
    /// [`kernel_name`](crate::kernel_name).
    pub fn of(spell: fn(&str) -> Cow<'_, str>) -> Self {
        Self { spell, known: Mutex::default() }
    }

    /// The text for a mangled name. Other threads don't wait while a new one is demangled.
    pub fn get(&self, name: &str) -> Arc<str> {
        if let Some(text) = self.lock().texts.get(name) {
            return Arc::clone(text);
        }
        let text = Arc::<str>::from((self.spell)(name));
        let mut known = self.lock();
        if known.bytes > MOST_BYTES {
            *known = Known::default();
        }
        known.bytes += name.len() + text.len() + OVERHEAD_BYTES;
        known.texts.insert(name.into(), Arc::clone(&text));
        text
    }

    fn lock(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
