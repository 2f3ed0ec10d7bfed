//! Opens anything that holds GPU code and answers questions about it, with no GPU, ROCm or LLVM.
//!
//! [`open`] gives an [`Input`]. Its [`target`](Input::target) and [`kernel`](Input::kernel) methods
//! narrow it as the command's flags do, and each of the others answers one command's question. The
//! answers are rows, which serde turns into the JSON that the command prints.
//!
//! ```
//! let library = gpuobj::open("samples/saxpy.hipfb")?.target("gfx90a");
//! for kernel in library.kernels()? {
//!     println!("{}: {:?} waves", kernel.demangled, kernel.occupancy);
//! }
//! # assert_eq!(library.kernels()?.len(), 4);
//! # Ok::<(), gpuobj::Error>(())
//! ```
//!
//! The library prints nothing and has no global state. Its threads end with the call that started
//! them, so it works in a forked child. By default a damaged entry fails the question. Give an
//! [`Opener`] a [`Sink`] to hear of the damage and still get the answers for the other entries.
//!
//! The crates underneath are exported too. [`Input::code_object`] leads to them.

pub mod analyze;
pub mod cfg;
pub mod check;
pub mod core;
pub mod decode;
pub mod diff;
pub mod disasm;
pub mod edit;
mod error;
mod extract;
pub mod fault;
mod hex;
mod input;
pub mod kernels;
mod launch;
pub mod lint;
pub mod list;
mod loading;
pub mod metadata;
mod output_file;
#[doc(hidden)]
pub mod pasted;
pub mod prune;
pub mod registers;
pub mod report;
mod sink;
pub mod size;
pub mod symbolize;
pub mod symbols;
pub mod targets;
#[doc(hidden)]
pub mod text;
pub mod visa;

pub use gpuobj_analysis as analysis;
pub use gpuobj_cuda as cuda;
pub use gpuobj_demangle::demangle;
pub use gpuobj_isa as isa;
pub use gpuobj_object as object;
pub use gpuobj_target as target;

pub use bytes::Bytes;
pub use error::{Error, ErrorKind, Result};
pub use gpuobj_target::TargetId;
pub use hex::Hex;
#[doc(hidden)]
pub use input::{FileId, Item, Source};
pub use input::{Input, Opener, open};
#[doc(hidden)]
pub use output_file::OutputFile;
#[doc(hidden)]
pub use sink::Reporter;
pub use sink::Sink;

/// Runs the manual's example.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Manual;
