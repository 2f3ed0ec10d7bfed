//! Demangling each name once. A library has the same names for every target.

use std::sync::Arc;

use gpuobj_demangle::{Cache, kernel_name};

pub struct Names {
    symbols: Cache,
    code: Cache,
}

impl Default for Names {
    fn default() -> Self {
        Self { symbols: Cache::default(), code: Cache::of(kernel_name) }
    }
}

impl Names {
    /// Any symbol's name, as LLVM spells it.
    pub fn of_symbol(&self, mangled: &str) -> Arc<str> {
        self.symbols.get(mangled)
    }

    /// A kernel's or a function's name. SYCL names a kernel after a type, and this is that type.
    pub fn of_code(&self, mangled: &str) -> Arc<str> {
        self.code.get(mangled)
    }

    /// A frame as a row, with its function's name from the cache.
    pub fn frame(&self, frame: &gpuobj_symbolize::Frame) -> crate::symbolize::Frame {
        let function = frame.function.as_deref().map(|name| self.of_code(name));
        crate::symbolize::Frame { function, place: frame.location.into() }
    }
}
