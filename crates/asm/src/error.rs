//! Why a code object is not written as assembly.

/// A reason to write no source, or to stop.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The object can't be read or decoded.
    #[error(transparent)]
    Analysis(#[from] gpuobj_analysis::Error),
    /// The assembler makes code objects of other versions.
    #[error("clang 22 assembles code objects V4 to V6, and this is V{0}")]
    Version(u32),
    /// The object is for PAL or Mesa.
    #[error("only code objects for HSA are written as assembly, and this is for {0}")]
    NotHsa(String),
    /// The assembler doesn't know the processor.
    #[error("clang 22 doesn't know {0}, so it could not assemble the source")]
    Processor(gpuobj_target::Processor),
    /// The source could not give the same object.
    #[error("cannot write this layout as assembly: {0}")]
    Layout(String),
}

impl From<gpuobj_object::Error> for Error {
    fn from(error: gpuobj_object::Error) -> Self {
        Self::Analysis(error.into())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Analysis(gpuobj_analysis::Error::Output(error))
    }
}
