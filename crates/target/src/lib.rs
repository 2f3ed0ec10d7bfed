//! AMD GPU processors, target IDs, compatibility and occupancy.
//!
//! ```
//! use gpuobj_target::{Feature, Generation, Mismatch, Resource, TargetId, Usage, WaveSize};
//!
//! let target: TargetId = "amdgcn-amd-amdhsa--gfx90a:xnack+".parse()?;
//! assert_eq!(target.processor().generation(), Generation::Gfx9);
//! assert_eq!(target.xnack(), Feature::On);
//! assert_eq!(target.to_string(), "gfx90a:xnack+");
//!
//! let gpu: TargetId = "gfx90a:sramecc+:xnack-".parse()?;
//! assert_eq!(target.runs_on(gpu, None), Err(Mismatch::Xnack));
//!
//! let mut usage = Usage::new(WaveSize::Wave64);
//! usage.vgprs = 130;
//! let occupancy = gpu.processor().launch_occupancy(&usage);
//! assert_eq!((occupancy.waves, occupancy.limited_by), (3, Some(Resource::Vgprs)));
//! # Ok::<(), gpuobj_target::ParseError>(())
//! ```

mod capability;
mod compatibility;
mod coverage;
mod limits;
mod occupancy;
mod processor;
mod products;
mod table;
mod target_id;
mod triple;

#[doc(hidden)]
pub use capability::Capability;
pub use compatibility::Mismatch;
pub use coverage::{Coverage, Gap, Offer};
pub use limits::Limits;
pub use occupancy::{Advice, Gain, Obstacle, Occupancy, Resource, Usage};
pub use processor::{Generation, Processor, Version, WaveSize};
pub use target_id::{Feature, ParseError, TargetId};
#[doc(hidden)]
pub use triple::Triple;
