//! What can be wrong with bitcode.

/// Why bytes are not readable bitcode.
#[derive(Clone, Debug, thiserror::Error)]
#[error("damaged bitcode at offset {offset:#x}: {cause}")]
pub struct Error {
    pub(super) offset: usize,
    pub(super) cause: &'static str,
}

pub(super) type Result<T> = std::result::Result<T, Error>;
