//! What goes wrong.

/// Why an analysis has no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The code object is damaged.
    #[error(transparent)]
    Object(#[from] gpuobj_object::Error),
    /// The debug information is damaged.
    #[error(transparent)]
    Dwarf(#[from] gpuobj_symbolize::Error),
    /// The output can't be written.
    #[error(transparent)]
    Output(#[from] std::io::Error),
    /// The code is for this target, whose instructions are not known.
    #[error("cannot decode the instructions of {0}: the processor is not known")]
    UnknownProcessor(String),
    /// The code is Intel's, for which there is only the listing for people.
    #[error("graphs, live registers, rows and the other styles of listing are for AMD code only")]
    NotAmd,
    /// The code is for this target, of a vendor whose instructions gpuobj doesn't read.
    #[error(
        "cannot disassemble code for {0}: gpuobj reads the instructions of AMD and Intel GPUs only"
    )]
    UnknownVendor(String),
    /// No function has this address.
    #[error("no function at address {0:#x}")]
    NoFunction(u64),
    /// A graph is past the limits of [`Graph::to_svg`](crate::cfg::Graph::to_svg).
    #[error("too large to draw: it has {blocks} blocks, where the limit is {most_blocks}")]
    #[non_exhaustive]
    TooLargeToDraw {
        /// The number of blocks.
        blocks: usize,
        /// The lengths of the edges, counted in blocks and summed.
        passed: usize,
        /// The limit on `blocks`.
        most_blocks: usize,
        /// The limit on `passed`, which is `usize::MAX` since there is none.
        most_passed: usize,
    },
    /// Two builds have kernels for different targets only.
    #[error("no target in common: the old build has {}, and the new one {}", old.join(", "), new.join(", "))]
    #[non_exhaustive]
    NoCommonTarget {
        /// The old build's targets.
        old: Vec<String>,
        /// The new build's targets.
        new: Vec<String>,
    },
}
