//! Statuses and their texts.

use std::ffi::{CStr, c_int};

/// `amd_dbgapi_status_t`
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(c_int);

pub type Result<T = ()> = std::result::Result<T, Status>;

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const ERROR: Self = Self(-1);
    pub const FATAL: Self = Self(-2);
    pub const NOT_AVAILABLE: Self = Self(-4);
    pub const INVALID_ARGUMENT: Self = Self(-6);
    pub const INVALID_ARGUMENT_COMPATIBILITY: Self = Self(-7);
    pub const ALREADY_INITIALIZED: Self = Self(-8);
    pub const NOT_INITIALIZED: Self = Self(-9);
    pub const INVALID_ARCHITECTURE: Self = Self(-12);
    pub const ILLEGAL_INSTRUCTION: Self = Self(-13);
    pub const INVALID_ELF_AMDGPU_MACHINE: Self = Self(-15);
    pub const INVALID_REGISTER_CLASS: Self = Self(-32);
    pub const INVALID_REGISTER: Self = Self(-33);
    pub const INVALID_ADDRESS_CLASS: Self = Self(-35);
    pub const INVALID_ADDRESS_SPACE: Self = Self(-36);
    pub const CLIENT_CALLBACK: Self = Self(-41);
    pub const SYMBOL_NOT_FOUND: Self = Self(-43);

    pub fn text(self) -> Option<&'static CStr> {
        TEXTS.get(usize::try_from(self.0.checked_neg()?).ok()?).copied()
    }
}

/// For every status of amd-dbgapi 0.77, from 0 downward, since a client may ask about any.
const TEXTS: &[&CStr] = &[
    c"the call succeeded",
    c"the call failed",
    c"the library met an internal fault",
    c"the operation is not implemented",
    c"the information does not exist for this object",
    c"the operation is not supported",
    c"an argument is invalid",
    c"the arguments do not fit each other",
    c"the library is initialized already",
    c"the library is not initialized",
    c"something keeps the process from being debugged",
    c"the process is attached already",
    c"no architecture has this handle",
    c"the bytes are not an instruction",
    c"no code object has this handle",
    c"no supported processor has this machine number",
    c"no process has this handle",
    c"the process has exited",
    c"no agent has this handle",
    c"no queue has this handle",
    c"no dispatch has this handle",
    c"no wave has this handle",
    c"the wave is running",
    c"the wave is stopped",
    c"the wave has been asked to stop already",
    c"the wave cannot be resumed",
    c"no displaced step has this handle",
    c"no buffer is free for a displaced step",
    c"the wave is in a displaced step",
    c"a wave in a displaced step can only single-step",
    c"no watchpoint has this handle",
    c"no watchpoint is free",
    c"no register class has this handle",
    c"no register has this handle",
    c"the wave has no such lane",
    c"no address class has this handle",
    c"no address space has this handle",
    c"memory cannot be reached",
    c"the address has no counterpart in that address space",
    c"no event has this handle",
    c"no breakpoint has this handle",
    c"a callback failed",
    c"the client knows no such process",
    c"no symbol was found",
    c"the wave was not given this register",
    c"no workgroup has this handle",
    c"the process is not in a state that allows this",
    c"the process is frozen",
    c"the process is frozen already",
    c"the process is not frozen",
];
