//! NVIDIA's cubins and PTX, and the GPUs that they run on.
//!
//! [`gpuobj_object::Container`] finds them in fat binaries and libraries. A [`Cubin`] then answers
//! through [`CodeObject`](gpuobj_object::CodeObject), as other vendors' code objects do. Its
//! instructions are not decoded.
//!
//! ```
//! use gpuobj_cuda::{Ptx, Target};
//! use gpuobj_object::Container;
//!
//! # std::env::set_current_dir("../../samples")?;
//! let entry = Container::map("scale.ptx")?.entries().next().unwrap()?;
//! assert_eq!(Ptx::parse(entry.data())?.kernel_names(), ["scale"]);
//!
//! let target = Target::of(&entry).unwrap();
//! assert!(target.runs_on("sm_90".parse()?) && !target.runs_on("sm_75".parse()?));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attributes;
mod cubin;
mod ptx;
mod target;

pub use cubin::Cubin;
pub use ptx::Ptx;
pub use target::{ParseError, Sm, Target};
