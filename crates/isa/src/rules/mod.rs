//! The rules that turn an instruction's fields into operands and text.
//!
//! The tables say, for each opcode, which [`Slot`]s it has: which bits, under which [`Rule`]. This
//! module knows nothing of opcodes. It serves the decoder, the build script, which renders every
//! register name with it beforehand, and the table generator, which fits slots to LLVM's answers.

mod bits;
mod class;
mod dialect;
mod image;
mod modifier;
mod number;
mod slot;
mod symbolic;
pub mod syntax;
mod text;

pub use bits::{Field, Range, Words};
pub use class::{Bank, Class, LITERAL, LITERAL64};
pub use dialect::Dialect;
pub use image::{Gradients, Image};
pub use number::Number;
pub use slot::{Context, Rule, Slot};
pub use symbolic::{List, Name, wait_counts};
pub use text::{BUFFER, Label, Text};
