//! The C functions that `libamd_comgr.so.2` and `libamd_comgr.so.3` share. Each checks its pointers
//! and calls [`gpuobj_comgr`]. `include/amd_comgr.h.in` documents them, and `link/` gives them their
//! version nodes.
//!
//! Linking this crate exports every function whose meaning is the same in both libraries. The rest
//! take enum numbers, which a library states in an `Interface`:
//!
//! ```
//! use gpuobj_comgr::{Action, DataKind, Language};
//!
//! gpuobj_comgr_abi::export_interface!(gpuobj_comgr_abi::Interface {
//!     version: (2, 8),
//!     last_data_kind: DataKind::OBJ_BUNDLE,
//!     languages: &[Language::None, Language::OpenCl12],
//!     actions: &[(0, Action::Preprocess)],
//! });
//! ```

#![cfg(unix)]
#![expect(unsafe_code, reason = "a C interface")]

mod action_info;
mod code_object;
mod data;
mod disassembly;
mod guard;
mod interface;
mod isa;
mod library;
mod metadata;
mod pointer;
mod symbol;

#[doc(hidden)]
pub use guard::guard;
#[doc(hidden)]
pub use interface::Interface;
#[doc(hidden)]
pub use library::on_load;
#[doc(hidden)]
pub use pointer::{Array, Buffer, CBool, Out, Text};
