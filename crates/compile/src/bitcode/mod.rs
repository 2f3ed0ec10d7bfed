//! Reading names out of LLVM bitcode, with no LLVM.

mod assembly;
mod body;
mod codes;
mod error;
mod module;
mod names;
mod reader;
mod subset;
mod writer;

use codes::{MAGIC, WRAPPER_MAGIC};
pub use error::Error;
pub(crate) use module::{Module, producer_version};
pub use names::{name_expressions, symbol_names};
pub(crate) use subset::Subset;
pub(crate) use writer::{Constant, constants_module};

/// Whether bytes start as bitcode does.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}
