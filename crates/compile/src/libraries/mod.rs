//! AMD's device libraries: finding them, and fitting them to a clang that they didn't come with.

mod controls;
mod faults;
mod folder;
mod linking;
mod search;
mod symbols;

pub use controls::LibraryOptions;
pub use folder::DeviceLibraries;
pub(crate) use linking::Linking;
pub(crate) use symbols::declared_in_ir;
