//! AMD GPU processors, target IDs, compatibility and occupancy.
//!
//! ```
//! use gpuobj_target::{Feature, Generation, TargetId};
//!
//! let target: TargetId = "amdgcn-amd-amdhsa--gfx90a:xnack+".parse()?;
//! assert_eq!(target.processor().generation(), Generation::Gfx9);
//! assert_eq!(target.xnack(), Feature::On);
//! assert_eq!(target.to_string(), "gfx90a:xnack+");
//! # Ok::<(), gpuobj_target::ParseError>(())
//! ```

mod processor;
mod table;
mod target_id;

pub use processor::{Generation, Processor, Version, WaveSize};
pub use target_id::{Feature, ParseError, TargetId};
