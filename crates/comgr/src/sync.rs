//! Locks that no `fork` finds taken.
//!
//! A forked child has only the thread that forked, so a lock that another thread held would stay taken
//! for ever. Every lock of this crate is therefore taken inside a [`Section`], and a fork waits until no
//! thread is in one. No section lasts through a callback or a compile.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{
    Mutex, MutexGuard, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard,
};

/// Sections share a gate, and a fork takes them all. There are several, each in a cache line of its own,
/// so that threads don't slow each other down.
#[repr(align(128))]
struct Gate(RwLock<()>);

static GATES: [Gate; 32] = [const { Gate(RwLock::new(())) }; _];

/// A thread's use of the gates.
struct Passage {
    gate: Cell<Option<&'static Gate>>,
    is_inside: Cell<bool>,
}

thread_local! {
    static PASSAGE: Passage = const { Passage { gate: Cell::new(None), is_inside: Cell::new(false) } };
    static CLOSED: RefCell<Vec<RwLockWriteGuard<'static, ()>>> = const { RefCell::new(Vec::new()) };
}

/// While this lives, a fork on another thread waits. Sections nest, and only the outermost passes the
/// gate, so they must end in the reverse order of their beginnings.
#[must_use]
pub(crate) struct Section(Option<RwLockReadGuard<'static, ()>>);

impl Section {
    #[inline]
    pub(crate) fn enter() -> Self {
        PASSAGE.with(|passage| {
            if passage.is_inside.replace(true) {
                return Self(None);
            }
            let gate = passage.gate.get().unwrap_or_else(|| passage.choose_gate());
            Self(Some(gate.0.read().unwrap_or_else(PoisonError::into_inner)))
        })
    }
}

impl Drop for Section {
    #[inline]
    fn drop(&mut self) {
        if self.0.is_some() {
            PASSAGE.with(|passage| passage.is_inside.set(false));
        }
    }
}

impl Passage {
    #[cold]
    fn choose_gate(&self) -> &'static Gate {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        let gate = &GATES[THREADS.fetch_add(1, Ordering::Relaxed) % GATES.len()];
        self.gate.set(Some(gate));
        gate
    }
}

/// Waits until no other thread holds a lock, and keeps it so until [`after_fork`].
pub fn before_fork() {
    let close = |gate: &'static Gate| gate.0.write().unwrap_or_else(PoisonError::into_inner);
    _ = CLOSED.try_with(|closed| closed.replace(GATES.iter().map(close).collect()));
}

/// Lets threads take locks again. Both the parent and the child call it.
pub fn after_fork() {
    _ = CLOSED.try_with(RefCell::take);
}

/// A mutex whose value stays sound if a holder panics, as all of this crate's do.
#[derive(Debug, Default)]
pub(crate) struct Lock<T>(Mutex<T>);

pub(crate) struct Locked<'a, T> {
    value: MutexGuard<'a, T>,
    /// It comes last, so that it ends last.
    _section: Section,
}

impl<T> Lock<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> Locked<'_, T> {
        let section = Section::enter();
        Locked { value: self.0.lock().unwrap_or_else(PoisonError::into_inner), _section: section }
    }
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// A value that is worked out at most once.
pub(crate) struct Once<T>(OnceLock<T>);

impl<T> Once<T> {
    pub(crate) const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline]
    pub(crate) fn get(&self) -> Option<&T> {
        self.0.get()
    }

    #[inline]
    pub(crate) fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| {
            let _section = Section::enter();
            self.0.get_or_init(make)
        })
    }
}
