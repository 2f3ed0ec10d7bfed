//! The crate's error.

use gpuobj_target::Processor;

use crate::{AddressSpace, MemoryError};

/// Why a question about a GPU's state has no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Memory could not be read or written.
    #[error(transparent)]
    Memory(#[from] MemoryError),
    /// A structure in memory or in a dump contradicts itself or passes a limit.
    #[error("{0}")]
    Damaged(String),
    /// A file cannot be read as a core dump.
    #[error("{0}")]
    BadFile(String),
    /// The debugger's view of this processor is not known.
    #[error(
        "{0} has no debugger support: the layout of its registers and saved waves is known only for gfx900 to gfx115x and for gfx12"
    )]
    UnsupportedProcessor(Processor),
    /// The kernel driver reports a target version that no known processor has.
    #[error("no known processor has the target version {0}")]
    UnknownProcessor(u32),
    /// The wave was not given this register, or has released it.
    #[error("the wave has no register {0}")]
    NoSuchRegister(String),
    /// The bytes to write do not lie within the register.
    #[error("{0} has {1} bytes, and the write goes past them")]
    PastRegister(String, usize),
    /// The operation needs a stopped wave.
    #[error("the wave is not stopped")]
    NotStopped,
    /// The instruction has to run on the hardware.
    #[error("`{0}` cannot be simulated")]
    CannotSimulate(String),
    /// The wave cannot be parked or ended, because there is nowhere to point it to.
    #[error("the queue's save area reserves no memory for a debugger")]
    NoDebuggerArea,
    /// An address in the first space names nothing in the second.
    #[error("{0} address {1:#x} has no counterpart in the {2} address space")]
    NoConversion(AddressSpace, u64, AddressSpace),
    /// The address depends on a lane, and the wave has no such lane or none was given.
    #[error("a private address needs a lane below {0}")]
    NoSuchLane(u32),
}
