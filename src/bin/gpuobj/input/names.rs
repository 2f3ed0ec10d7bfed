//! Demangling each name once. A library has the same names for every target.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

/// Past this many, the names seen so far are forgotten.
const MOST_NAMES: usize = 1 << 15;

static NAMES: LazyLock<Mutex<HashMap<Arc<str>, Arc<Name>>>> = LazyLock::new(Mutex::default);

/// A symbol's name, which dereferences to its demangled form.
pub struct Name {
    mangled: Arc<str>,
    is_claimed: AtomicBool,
    demangled: OnceLock<Box<str>>,
}

impl Name {
    pub fn mangled(&self) -> &str {
        &self.mangled
    }

    pub fn demangled(&self) -> &str {
        self.demangled.get_or_init(|| gpuobj_demangle::demangle(&self.mangled).into())
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        self.demangled()
    }
}

/// Demangles names. Threads that come with the same ones share the work.
pub fn demangle_all<'a>(mangled: impl IntoIterator<Item = &'a str>) -> Vec<Arc<Name>> {
    let mut known = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    if known.len() > MOST_NAMES {
        known.clear();
    }
    let find = |mangled: &str| {
        known.get(mangled).cloned().unwrap_or_else(|| {
            let name = Name {
                mangled: mangled.into(),
                is_claimed: false.into(),
                demangled: OnceLock::new(),
            };
            known.entry(name.mangled.clone()).or_insert(Arc::new(name)).clone()
        })
    };
    let names: Vec<_> = mangled.into_iter().map(find).collect();
    drop(known);
    for name in names.iter().filter(|name| !name.is_claimed.swap(true, Ordering::Relaxed)) {
        name.demangled();
    }
    names
}
