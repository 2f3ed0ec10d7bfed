//! The kernels and variables that a host library registers with the HIP runtime.
//!
//! No table has them. Each translation unit has a constructor that hands its fat binary to the
//! runtime, and then makes a call for each name. This crate follows those constructors in a linked
//! x86-64 ELF file. It is plumbing for the `gpuobj` library, and its interface may change.

#![doc(hidden)]

mod constructor;
mod image;

use std::collections::BTreeMap;

use image::Image;

/// What a name is registered as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A `__global__` function.
    Kernel,
    /// A `__device__`, `__constant__` or `__managed__` variable, a texture or a surface.
    Variable,
}

/// The names that are registered with one fat binary.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Registered {
    /// Each by the name that the device code must have for it, in the order of the calls.
    pub names: Vec<(Kind, String)>,
    /// Whether there are more, in calls whose arguments could not be followed.
    pub is_partial: bool,
}

/// Where the code that a constructor registers is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FatBinary {
    /// At this offset in the file.
    At(u64),
    /// In kpack archives, under the key that ends with this index.
    InKpack(u64),
}

/// What a file registers with each of its fat binaries. One is missing if its constructor could
/// not be followed, as in any file that is not a linked x86-64 ELF file.
pub fn registered(file: &[u8]) -> BTreeMap<FatBinary, Registered> {
    Image::parse(file).map(|image| constructor::follow_all(&image)).unwrap_or_default()
}
