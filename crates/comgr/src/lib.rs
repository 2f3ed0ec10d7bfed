//! The model of AMD's code object manager (comgr), in safe Rust. `libamd_comgr.so.2` and `.so.3` are thin
//! layers over it.
//!
//! Objects are reached through handles, which are `Copy` and can be used from any thread. One that is
//! stale or made up gives an `Error`. Each method is one function of the C interface.
//!
//! ```
//! use gpuobj_comgr::{Data, DataKind, MetadataNode, Status, Version};
//!
//! let isa = MetadataNode::of_isa(b"amdgcn-amd-amdhsa--gfx90a", Version::V3)?;
//! let lds = isa.lookup(b"LocalMemorySize")?;
//! assert_eq!(lds.with_text(<[u8]>::to_vec)?, b"65536");
//! lds.destroy()?;
//! isa.destroy()?;
//!
//! let name = Data::create(DataKind::BYTES)?;
//! name.set_bytes(b"_Z5scalePf")?;
//! assert_eq!(name.demangle()?.bytes()?, "scale(float*)");
//! name.release()?;
//! assert_eq!(name.release().unwrap_err().status(), Status::InvalidArgument);
//! # Ok::<(), gpuobj_comgr::Error>(())
//! ```
//!
//! It is plumbing for those libraries, so its items are hidden and may change. A Rust program should use
//! `gpuobj-object` and `gpuobj-compile`, which this is built on.

#![cfg(unix)]

mod action;
mod action_info;
mod code_object;
mod compiler;
mod contents;
mod data;
mod data_kind;
mod data_set;
mod disassembler;
mod document;
mod environment;
mod error;
mod handle;
mod isa;
mod listing;
mod log;
mod metadata;
mod names;
mod node_table;
mod symbol_table;
mod symbolizer;
mod symbols;
mod sync;
mod version;

#[doc(hidden)]
pub use action::Action;
#[doc(hidden)]
pub use action_info::{ActionInfo, Language, PackageEntryId};
#[doc(hidden)]
pub use code_object::FilePlace;
#[doc(hidden)]
pub use compiler::cache_identifier;
#[doc(hidden)]
pub use data::Data;
#[doc(hidden)]
pub use data_kind::DataKind;
#[doc(hidden)]
pub use data_set::DataSet;
#[doc(hidden)]
pub use disassembler::{Disassembled, Disassembler};
#[doc(hidden)]
pub use document::MetadataKind;
#[doc(hidden)]
pub use error::{Error, Result, Status};
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[doc(hidden)]
pub use gpuobj_compile::serve_if_asked;
#[doc(hidden)]
pub use handle::{HandleKind, HandleTable};
#[doc(hidden)]
pub use isa::isa_names;
#[doc(hidden)]
pub use log::report_failure;
#[doc(hidden)]
pub use metadata::MetadataNode;
#[doc(hidden)]
pub use symbol_table::{Symbol, SymbolInfo};
#[doc(hidden)]
pub use symbolizer::Symbolizer;
#[doc(hidden)]
pub use sync::{after_fork, before_fork};
#[doc(hidden)]
pub use version::Version;
