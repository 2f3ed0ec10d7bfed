//! From a GPU address to its function, source line and inline frames.
//!
//! A [`Symbolizer`] reads DWARF 2 to 5, compressed or not, from a linked or relocatable code object
//! of any vendor, and falls back on the symbol table. Names come as mangled.
//!
//! ```
//! use gpuobj_object::{AmdObject, CodeObject, Container};
//! use gpuobj_symbolize::Symbolizer;
//!
//! # std::env::set_current_dir("../../samples")?;
//! let file = Container::read("saxpy.hipfb")?;
//! let entry = file.entries().flatten().find(|entry| entry.is_for("gfx90a")).unwrap();
//! let object = AmdObject::parse(entry.data().clone())?;
//! let kernel = &object.kernels()?[0];
//!
//! let symbolizer = Symbolizer::new(&object)?;
//! let frames = symbolizer.frames(kernel.code.start)?;
//! let outermost = frames.last().unwrap();
//! assert_eq!(outermost.function.as_deref(), Some(&*kernel.name));
//! assert!(outermost.location.unwrap().file.ends_with("saxpy.hip"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod dwarf;
mod range_map;
mod symbolizer;
mod symbols;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

pub use symbolizer::Symbolizer;
pub use symbols::Symbol;
#[doc(hidden)]
pub use {
    dwarf::descent::{Found, ScopeId},
    symbolizer::Calls,
};

/// Source variables and their types, for the crates that know a vendor's registers.
#[doc(hidden)]
pub mod variables {
    pub use crate::dwarf::types::{Kind, Member, Type, TypeId};
    pub use crate::dwarf::variables::{Storage, Variable};
}

/// One function around an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// The function's name, as mangled.
    pub function: Option<Cow<'a, str>>,
    /// The instruction's place in the innermost frame, and that of the inlined call in the others.
    pub location: Option<Location<'a>>,
}

/// A place in the source. It prints as `file:line:column`, without a column of 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Location<'a> {
    /// The path on the machine that compiled it.
    pub file: &'a str,
    /// From 1. It is 0 for code that the compiler made up, or merged from several lines.
    pub line: u32,
    /// From 1, or 0 if it is not known.
    pub column: u32,
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        if self.column == 0 { Ok(()) } else { write!(f, ":{}", self.column) }
    }
}

/// Instructions in a row that come from one place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineRow<'a> {
    /// The instructions.
    pub addresses: Range<u64>,
    /// The place.
    pub location: Location<'a>,
}

/// Why a question has no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The symbol table or a debug section can't be read from the code object.
    #[error(transparent)]
    Object(#[from] gpuobj_object::Error),
    /// The DWARF is damaged.
    #[error("damaged DWARF in the unit at offset {offset:#x} of {section}: {cause}")]
    #[non_exhaustive]
    Dwarf {
        /// The section's name.
        section: &'static str,
        /// Where the damaged unit starts in the section, expanded.
        offset: u64,
        /// What is wrong with it.
        cause: String,
    },
}
