//! Intel GPU code: zebin, its source variables, and the vISA debug blob.
//!
//! A [`Zebin`] is a [`CodeObject`](gpuobj_object::CodeObject), so it answers the same questions as
//! AMD code does. [`SourceVariables`] adds where its variables are.
//!
//! ```
//! use gpuobj_intel::{SourceVariables, Zebin};
//! use gpuobj_object::CodeObject;
//!
//! # std::env::set_current_dir("../../tests/samples/intel")?;
//! let zebin = Zebin::parse(std::fs::read("igc2-stack-calls-bmg.zebin")?.into())?;
//! let kernel = &zebin.kernels()?[0];
//! let variables = SourceVariables::new(&zebin)?.at(kernel.code.start + 0x900)?;
//! assert_eq!(variables[0].function.as_deref(), Some("leaf"));
//! println!("{} is at {:?}", variables[0].name, variables[0].location);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The [`visa`] module reads the compiler's own record of register allocation:
//!
//! ```
//! use gpuobj_intel::visa::{DebugInfo, PcIndex};
//!
//! # std::env::set_current_dir("../../tests/samples/intel")?;
//! let info = DebugInfo::parse(&std::fs::read("call.dbg")?)?;
//! let state = PcIndex::new(&info).query(0x100).next().unwrap();
//! assert_eq!(state.object.name, "caller");
//! for variable in &state.variables {
//!     println!("{} is in {}", variable.name, variable.location);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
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
#[doc(hidden)]
pub use zebin::code_ranges;
