//! Containers of GPU code, and AMD code objects.
//!
//! A [`Container`] is any file that may hold GPU code. It is a list of [`Bundle`]s, and a bundle has
//! an [`Entry`] for each target. An entry in AMD's ELF format opens as an [`AmdObject`], which
//! answers through [`CodeObject`], the interface that all vendors' code objects share.
//!
//! ```
//! use gpuobj_object::{AmdObject, CodeObject, Container, Format, write_bundle};
//!
//! let bundle = write_bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+", b"BC\xc0\xde")], 1);
//! // Or `Container::map("librocrand.so")?`.
//! let container = Container::new(bundle.into());
//! for entry in container.entries() {
//!     let entry = entry?;
//!     assert_eq!(entry.target(), Some("gfx90a:xnack+"));
//!     if entry.format() == Format::AmdgpuElf {
//!         for kernel in AmdObject::parse(entry.data().clone())?.kernels()? {
//!             println!("{} uses {:?} VGPRs", kernel.name, kernel.resources.vgprs);
//!         }
//!     }
//! }
//! # Ok::<(), gpuobj_object::Error>(())
//! ```
//!
//! Nothing is copied, and nothing is expanded before [`Bundle::entries`] asks for it. The library
//! starts no threads.

mod amdgpu;
mod code_object;
mod container;
mod elf;
mod error;
mod escape;
mod expand;
mod limits;
mod metadata;
mod reader;
mod uri;

pub use amdgpu::{AmdObject, Descriptor, Field};
pub use code_object::{CodeObject, Function, Kernel, Resources};
pub use container::{
    Bundle, BundleKind, Compression, Container, Entry, Format, compress_bundle, write_bundle,
};
#[doc(hidden)]
pub use container::{bundle_table, compress_bundle_hard};
pub use elf::{Elf, Note, Relocation, RelocationField, Section, Segment, Symbol, SymbolKind};
pub use error::{Error, ErrorKind, Result};
#[doc(hidden)]
pub use escape::escape;
pub use expand::Codec;
pub use metadata::{Metadata, Node, NodeId, Value};
pub use uri::Uri;
