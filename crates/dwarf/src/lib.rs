//! DWARF expressions and unwind rules, with AMD's and Intel's extensions, at which general DWARF
//! readers stop.
//!
//! An [`Expression`] is evaluated on a [`Machine`] and gives a [`Place`]. The machine decides what
//! a number is: the state of a stopped wave, or a formula over registers that are not known.
//! [`UnwindTable`] reads `.eh_frame` and `.debug_frame`.
//!
//! This crate is plumbing between gpuobj's crates, and its interface may change in any release.

#![doc(hidden)]

mod evaluate;
mod expression;
mod place;
mod stock_clang;
mod unwind;

pub use evaluate::{MOST_STEPS, Machine, Operator};
pub use expression::{Expression, HexBytes, Vendor};
pub use place::{Piece, Place, Space};
pub use unwind::{FrameAddress, Row, Rule, UnwindSection, UnwindTable};

/// Why an expression or an unwind rule gives no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The machine lacks something that was asked of it. The text says what.
    #[error("{0}")]
    Missing(String),
    /// The DWARF is valid, and uses something that is not implemented.
    #[error("its DWARF uses {0}, which is not supported")]
    Unsupported(String),
    /// The DWARF contradicts itself.
    #[error("its DWARF is damaged: {0}")]
    Damaged(String),
    /// An expression loops, or builds a place without end.
    #[error("its DWARF does not end within {MOST_STEPS} steps")]
    Endless,
}

impl Error {
    fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl From<gimli::Error> for Error {
    fn from(error: gimli::Error) -> Self {
        Self::damaged(error)
    }
}

/// The result of evaluating.
pub type Result<T> = std::result::Result<T, Error>;

type Slice<'a> = gimli::EndianSlice<'a, gimli::LittleEndian>;
