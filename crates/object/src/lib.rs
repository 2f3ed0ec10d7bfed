//! Containers of GPU code, and AMD code objects.
//!
//! A [`Container`] is any file that may hold GPU code. It is a list of [`Bundle`]s, and a bundle has
//! an [`Entry`] for each target. An entry in AMD's ELF format opens as an [`AmdObject`], which
//! answers through [`CodeObject`], the interface that all vendors' code objects share.
//!
//! ```
//! use gpuobj_object::{AmdObject, CodeObject, Container};
//!
//! # std::env::set_current_dir("../../samples")?;
//! let mut names = Vec::new();
//! for entry in Container::map("saxpy.hipfb")?.entries() {
//!     let entry = entry?;
//!     if entry.is_for("gfx90a") {
//!         for kernel in AmdObject::parse(entry.data().clone())?.kernels()? {
//!             println!("{} uses {:?} VGPRs", kernel.name, kernel.resources.vgprs);
//!             names.push(kernel.name.into_owned());
//!         }
//!     }
//! }
//! assert_eq!(names.len(), 4);
//! # Ok::<(), gpuobj_object::Error>(())
//! ```
//!
//! Nothing is copied, and nothing is expanded before [`Bundle::entries`] asks for it. The library
//! starts no threads. aotriton's AKS2 packs need the cargo feature `xz`.

mod amdgpu;
mod code_object;
mod container;
#[doc(hidden)]
pub mod cuda;
mod elf;
mod error;
mod escape;
mod expand;
#[doc(hidden)]
pub mod intel;
#[doc(hidden)]
pub mod layout;
mod limits;
mod metadata;
mod reader;
mod uri;

pub use bytes::Bytes;
pub use gpuobj_target::TargetId;

pub use amdgpu::{AmdObject, Argument, ArgumentKind, Descriptor, Field};
pub use code_object::{CodeObject, Function, Kernel, Resources};
#[doc(hidden)]
pub use container::{
    Audience, Origin, References, bundle_table, compress_bundle_hard, target_matches,
};
pub use container::{
    Bundle, BundleKind, Compression, Container, Entry, Format, Launch, Refusal, compress_bundle,
    write_bundle,
};
#[doc(hidden)]
pub use container::{check_fat_binary_targets, write_fat_binary};
pub use elf::{Elf, Note, Relocation, RelocationField, Section, Segment, Symbol, SymbolKind};
pub use error::{Error, ErrorKind, Result};
#[doc(hidden)]
pub use escape::escape;
pub use expand::Codec;
#[cfg(feature = "xz")]
#[doc(hidden)]
pub use expand::xz_reader;
pub use metadata::{Metadata, Node, NodeId, Value};
pub use uri::Uri;
