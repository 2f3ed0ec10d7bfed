//! Listings, control-flow graphs, live registers, diffs and sizes of GPU code.
//!
//! Each module works on a [`CodeObject`](gpuobj_object::CodeObject). [`model`] is what the others
//! are built on, and where an analysis of your own starts.
//!
//! ```
//! use gpuobj_analysis::cfg::Graph;
//! use gpuobj_analysis::listing::Listing;
//! use gpuobj_analysis::model::Program;
//!
//! # let file = gpuobj_object::Container::read("../../samples/saxpy.hipfb")?;
//! # let entry = file.entries().flatten().find(|entry| entry.is_for("gfx90a")).unwrap();
//! # let object = gpuobj_object::AmdObject::parse(entry.data().clone())?;
//! let mut text = Vec::new();
//! Listing::new(&object).write(&mut text)?;
//! assert!(String::from_utf8(text)?.contains("s_endpgm"));
//!
//! let program = Program::new(&object)?;
//! let reduce = program.routines().iter().find(|routine| routine.name.contains("reduce")).unwrap();
//! let graph = Graph::of(&program.function(reduce.id), None);
//! assert!(graph.blocks().iter().any(|block| block.loop_depth == 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod cfg;
mod components;
pub mod diff;
mod error;
mod fingerprint;
pub mod listing;
pub mod liveness;
pub mod model;
#[doc(hidden)]
pub mod parallel;
pub mod profile;
pub mod size;
mod svg;
mod text;
pub mod waits;

pub use error::Error;
#[doc(hidden)]
pub use model::data_directive;
#[doc(hidden)]
pub use text::bar;
