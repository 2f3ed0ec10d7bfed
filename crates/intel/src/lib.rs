//! Intel GPU code: zebin, its source variables, and the vISA debug blob.
//!
//! A [`Zebin`] is a [`CodeObject`](gpuobj_object::CodeObject), so it answers the same questions as
//! AMD code does. [`SourceVariables`] adds where its variables are.
//!
//! ```no_run
//! use gpuobj_intel::{SourceVariables, Zebin};
//! use gpuobj_object::CodeObject;
//!
//! let zebin = Zebin::parse(std::fs::read("kernel.bin")?.into())?;
//! let kernel = &zebin.kernels()?[0];
//! for variable in SourceVariables::new(&zebin)?.at(kernel.code.start + 0x560)? {
//!     println!("{} is at {:?}", variable.name, variable.location);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The [`visa`] module reads the compiler's own record of register allocation:
//!
//! ```
//! use gpuobj_intel::visa::{DebugInfo, PcIndex};
//!
//! # let blob = b"\x10\xd0\xad\xde\x01\0\x01\0k\0\0\0\0\0\0\0\0\x02\0\0\0\
//! #     \x01\0\0\0\0\0\0\0\x02\0\0\0\x20\0\0\0\x01\0\0\0\x03\0V33\x01\0\
//! #     \0\0\x01\0\x02\x02\x05\0\x14\0\0\0\0\0\0\0\0\0\0\0\0";
//! let info = DebugInfo::parse(blob)?;
//! let state = PcIndex::new(&info).query(0x10).next().unwrap();
//! assert_eq!(state.visa_index, Some(1));
//! assert_eq!(state.variables[0].name, "V33");
//! assert_eq!(state.variables[0].location.to_string(), "r5.20");
//! # Ok::<(), gpuobj_intel::visa::Error>(())
//! ```

mod dwarf;
mod iga;
mod ranges;
mod unnamed;
pub mod visa;
mod zebin;

pub use dwarf::{NO_DWARF_ADVICE, SourceVariable, SourceVariables};
#[doc(hidden)]
pub use iga::{Instruction, disassemble};
pub use zebin::Zebin;
