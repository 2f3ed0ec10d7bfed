//! What bytes are for.

/// What some bytes of a file or of a code object are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Purpose {
    /// Of a file: entries that are stored as they are.
    GpuCode,
    /// Of a file: compressed entries and bundles.
    CompressedGpuCode,
    /// Instructions.
    Code,
    /// Variables, constants and kernel descriptors.
    Data,
    /// Notes that describe the kernels.
    Metadata,
    /// DWARF.
    DebugInfo,
    /// Symbols, relocations and what else linking needs.
    Symbols,
    /// The ELF header and its tables.
    Headers,
    /// Gaps between functions and sections.
    Padding,
    /// LLVM bitcode.
    Bitcode,
    /// SPIR-V.
    Spirv,
    /// CUDA: the second form of the code that a cubin for recent GPUs carries (`.nv.merc` and `.nv.capmerc`).
    Mercury,
    /// Anything else.
    Other,
}

impl Purpose {
    /// The name in JSON output, such as `debug_info`.
    pub fn name(self) -> &'static str {
        match self {
            Self::GpuCode => "gpu_code",
            Self::CompressedGpuCode => "compressed_gpu_code",
            Self::Code => "code",
            Self::Data => "data",
            Self::Metadata => "metadata",
            Self::DebugInfo => "debug_info",
            Self::Symbols => "symbols",
            Self::Headers => "headers",
            Self::Padding => "padding",
            Self::Bitcode => "bitcode",
            Self::Spirv => "spirv",
            Self::Mercury => "mercury",
            Self::Other => "other",
        }
    }
}
