//! `libgpuobj_dbgapi.so`: the 23 functions of amd-dbgapi 0.77 that need no process.
//!
//! `include/gpuobj_dbgapi.h` describes them. Rust programs use `gpuobj-debug`, which has the logic.
//!
//! # Safety
//!
//! Every function has the same contract. A pointer is null, which is reported, or else valid for
//! what the header says it points to. It need not be aligned. The callbacks behave as the header
//! says, and do not unwind.

#![expect(unsafe_code, reason = "this is a C interface")]

mod address;
mod architecture;
mod client;
mod handle;
mod instruction;
mod library;
mod register;
mod status;
