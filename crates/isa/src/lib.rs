//! A decoder and formatter for every AMD GPU instruction, with no LLVM.
//!
//! A [`Decoder`] turns bytes into an [`Instruction`], which gives its length, mnemonic, operands
//! and control flow. Its text is LLVM's. Nothing allocates, and any bytes at all give an
//! instruction or a [`DecodeError`].
//!
//! ```
//! use gpuobj_isa::{Decoder, Flow, Formatter, RegisterFile, Value};
//!
//! let decoder = Decoder::new("gfx90a".parse()?);
//! let add = decoder.decode(&[0xf2, 0x04, 0x02, 0x02])?;
//! assert_eq!(add.to_string(), "v_add_f32_e32 v1, 1.0, v2");
//! let Some(Value::Register(result)) = add.operands().next().map(|o| o.value) else { panic!() };
//! assert_eq!((result.file, result.index), (RegisterFile::Vector, 1));
//!
//! let branch = decoder.decode(&[0x03, 0x00, 0x88, 0xbf])?;
//! assert_eq!(branch.flow(), Flow::ConditionalBranch);
//! assert_eq!(branch.branch_target(0x1000), Some(0x1010));
//!
//! // A formatter is faster than `Display`, and carries state from one instruction to the next.
//! assert_eq!(Formatter::new().format(&branch), "s_cbranch_execz 3");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod decoder;
#[doc(hidden)]
pub mod digits;
mod effects;
mod family;
mod fields;
mod flow;
mod formatter;
mod instruction;
mod operand;
#[doc(hidden)]
pub mod rules;
mod stream;
mod tables;

pub use decoder::{DecodeError, Decoder};
pub use effects::{Access, Effects, Memory, Operation, RegisterId, Role, Space, Unit, VgprBanks};
#[doc(hidden)]
pub use effects::{Glance, Label};
pub use family::Family;
#[doc(hidden)]
pub use fields::Fields;
pub use flow::Flow;
pub use formatter::Formatter;
pub use instruction::Instruction;
pub use operand::{Half, Modifier, Operand, Register, RegisterFile, Special, Value};
pub use stream::{Decoded, Instructions};
