//! C++ names in LLVM's spelling, whole or in parts.
//!
//! ```
//! let kernel = "_ZN3lib5scaleIfLj16EEEvPT_";
//! assert_eq!(gpuobj_demangle::demangle(kernel), "void lib::scale<float, 16u>(float*)");
//! assert_eq!(gpuobj_demangle::base_name(kernel), "lib::scale");
//! assert_eq!(gpuobj_demangle::demangle("not_mangled"), "not_mangled");
//!
//! let parts = gpuobj_demangle::parts(kernel).unwrap();
//! assert_eq!(parts.name, "scale");
//! assert_eq!(parts.template_arguments, ["float", "16u"]);
//! ```
//!
//! The grammar is the Itanium C++ ABI's, with C++20's concepts and modules and Apple's blocks.
//!
//! Any text is safe to pass. A name comes back unchanged if it is not valid, is longer than
//! [`MAX_NAME_BYTES`], would print as more than 1 MiB, or nests far deeper than real names do. An
//! optimized build needs less than 128 KiB of stack for any name, and an unoptimized one 256 KiB.

mod cache;
mod parse;
mod parts;
mod print;
mod tree;

use std::borrow::Cow;

#[doc(hidden)]
pub use cache::Cache;
use parse::Symbol;
pub use parts::Parts;
use print::{Detail, print};
use tree::NodeId;

/// Longer names are not demangled.
pub const MAX_NAME_BYTES: usize = 64 << 10;

/// The name as `llvm-cxxfilt` prints it, or unchanged if it can't be demangled.
pub fn demangle(name: &str) -> Cow<'_, str> {
    text_or_unchanged(name, |symbol| symbol.whole, Detail::Full)
}

/// As [`demangle`], for a name that is known to be a kernel's. SYCL names a kernel after a type, and
/// this gives the type without the words "typeinfo name for".
///
/// ```
/// assert_eq!(gpuobj_demangle::kernel_name("_ZTS5SaxpyIfE"), "Saxpy<float>");
/// assert_eq!(gpuobj_demangle::kernel_name("_Z5saxpyPf"), "saxpy(float*)");
/// ```
pub fn kernel_name(name: &str) -> Cow<'_, str> {
    text_or_unchanged(name, |symbol| symbol.as_kernel, Detail::Full)
}

/// The qualified name without return type, template arguments, parameters or suffix, which all
/// instances of a template share. For a SYCL kernel it is that of the type that names the kernel. A
/// name that can't be demangled comes back unchanged.
pub fn base_name(name: &str) -> Cow<'_, str> {
    text_or_unchanged(name, |symbol| symbol.subject, Detail::Outline)
}

/// The parts of a name, or `None` if it can't be demangled. For a SYCL kernel they are those of the
/// type that names the kernel.
pub fn parts(name: &str) -> Option<Parts> {
    Parts::of(&Symbol::parse(name)?)
}

fn text_or_unchanged(name: &str, choose: fn(&Symbol) -> NodeId, detail: Detail) -> Cow<'_, str> {
    let text = Symbol::parse(name).and_then(|symbol| print(&symbol.tree, choose(&symbol), detail));
    text.map_or(name.into(), Cow::Owned)
}
