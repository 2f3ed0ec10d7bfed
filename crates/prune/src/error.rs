//! Why a file is not pruned.

use gpuobj_target::TargetId;

/// A reason to leave a file as it is.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is a kind of file that can't be rewritten.
    #[error(
        "only offload bundles and x86-64 ELF libraries and programs can be pruned, and this is {0}"
    )]
    NotPrunable(&'static str),
    /// The library or program has no GPU code.
    #[error("no GPU code to prune: it has no .hip_fatbin or .llvm.offloading section")]
    NoBundles,
    /// No GPU was given.
    #[error("no GPU to keep code for")]
    NoGpus,
    /// A bundle has no code that one of the GPUs would load.
    #[error(
        "bundle {bundle} at offset {offset:#x} would be left with nothing for {gpu}: it has {}",
        .targets.join(", ")
    )]
    #[non_exhaustive]
    NothingForGpu {
        /// The bundle's position in the file, from 0.
        bundle: usize,
        /// Its offset in the file.
        offset: u64,
        /// The GPU.
        gpu: TargetId,
        /// The targets that it has.
        targets: Vec<String>,
    },
    /// Something in the file's layout is not fully understood, so the result might not load.
    #[error("cannot prune this layout safely: {0}")]
    UnsupportedLayout(String),
    /// A bundle is damaged.
    #[error(transparent)]
    Bundle(#[from] gpuobj_object::Error),
    /// The file has GPU code, but all of it is of a kind that can't be removed.
    #[error("its GPU code can't be pruned: {0}")]
    CodeNotPrunable(&'static str),
}

macro_rules! unsupported {
    ($($reason:tt)*) => {
        $crate::Error::UnsupportedLayout(format!($($reason)*))
    };
}

/// Refuses the layout, with a reason, unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($reason:tt)*) => {
        if !$condition {
            return Err($crate::error::unsupported!($($reason)*));
        }
    };
}

pub(crate) use {ensure, unsupported};
