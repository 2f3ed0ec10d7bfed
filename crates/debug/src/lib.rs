//! The debugger's view of an AMD GPU: registers, stepping, saved waves and core dumps.
//!
//! There are three levels:
//!
//! - An [`Architecture`] needs no process. It describes [`Register`]s and classifies
//!   [`Instruction`]s.
//! - A [`Wave`] is read from a [`Queue`]'s [`SaveArea`] through the [`Memory`] trait, which a live
//!   debugger can implement. It can be inspected, changed, stopped and single-stepped.
//! - A [`CoreDump`] finds all the waves of a dumped process, and a [`Locator`] their code.
//!
//! ```
//! use gpuobj_debug::{Architecture, CoreDump, CoreFile, InstructionKind, Register};
//!
//! let gfx942 = Architecture::new("gfx942".parse()?)?;
//! assert_eq!(gfx942.register_from_dwarf(16).map(|info| info.name()).as_deref(), Some("pc"));
//!
//! let jump = gfx942.decode(&[0x06, 0x1d, 0x80, 0xbe])?;
//! assert_eq!(jump.decoded().to_string(), "s_setpc_b64 s[6:7]");
//! let source = [Register::Sgpr(6), Register::Sgpr(7)];
//! assert_eq!(jump.kind(0x1000), InstructionKind::IndirectBranch { source });
//!
//! # std::env::set_current_dir("../../tests/data/cores")?;
//! let dump = CoreDump::read([CoreFile::open("gfx900-wave64.core")?])?;
//! let first = &dump.groups()[0];
//! assert_eq!((first.pc, first.stop_reasons.to_string()), (0x7f00_0000_2114, "debug_trap".into()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The answers are checked against amd-dbgapi 0.77, and not against hardware.

mod address;
mod agent;
mod architecture;
mod bits;
#[doc(hidden)]
pub mod code;
mod dump;
mod error;
mod family;
mod instruction;
mod memory;
mod queue;
mod register;
mod save_area;
mod wave;

pub use address::{AddressClass, AddressMap, AddressSpace, Apertures, Converted, Scope};
pub use agent::{Agent, Exceptions};
pub use architecture::{Architecture, TrapId};
pub use dump::{
    CodeLine, CoreDump, CoreFile, DumpedWave, LoadedCodeObject, Locator, Place, Problem,
    SourceFrame, WaveGroup,
};
pub use error::Error;
pub use instruction::{Instruction, InstructionKind, RegisterPair};
pub use memory::{Memory, MemoryError};
pub use queue::{Dispatch, Launch, Queue};
pub use register::{BitField, Half, Register, RegisterClass, RegisterInfo};
pub use save_area::{SaveArea, SavedWave};
pub use wave::{Runtime, StopReason, StopReasons, Wave, WaveState};
