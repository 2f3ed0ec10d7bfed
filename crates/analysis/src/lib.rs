//! Listings, control-flow graphs, diffs and sizes of GPU code.
//!
//! Each module works on a [`CodeObject`](gpuobj_object::CodeObject). Listings use rayon's thread pool.
//!
//! ```
//! use gpuobj_analysis::cfg::Graph;
//! use gpuobj_analysis::listing::Listing;
//! use gpuobj_object::{AmdObject, CodeObject};
//!
//! fn show(object: &dyn CodeObject) -> Result<(), gpuobj_analysis::Error> {
//!     Listing::new(object).write(&mut std::io::stdout())?;
//!     for function in object.functions()? {
//!         let graph = Graph::new(object, function.address)?;
//!         let in_loops = graph.blocks().iter().filter(|block| block.loop_depth > 0);
//!         println!("{}: {} blocks in loops", function.name, in_loops.count());
//!     }
//!     Ok(())
//! }
//!
//! // The header of a gfx90a code object with nothing in it.
//! let mut elf = vec![0; 64];
//! elf[..9].copy_from_slice(b"\x7fELF\x02\x01\x01\x40\x03");
//! (elf[18], elf[48]) = (224, 0x3f);
//! show(&AmdObject::parse(elf.into())?)?;
//! # Ok::<(), gpuobj_analysis::Error>(())
//! ```

pub mod cfg;
mod code;
pub mod diff;
mod error;
mod fingerprint;
pub mod listing;
mod program;
mod routine;
pub mod size;
mod svg;
mod text;

#[doc(hidden)]
pub use code::data_directive;
pub use error::Error;
