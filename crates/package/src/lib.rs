//! The files in wheels, tarballs, conda packages and Debian packages, without unpacking them.
//!
//! [`Members`] yields the files of a package that may hold GPU code, one at a time, and passes over
//! the rest after a look at their first bytes. So it needs memory for one member only.
//!
//! ```
//! use gpuobj_object::Container;
//! use gpuobj_package::Members;
//!
//! # std::env::set_current_dir("../../samples")?;
//! let package = Container::map("saxpy.tar.gz")?;
//! let mut targets = Vec::new();
//! for member in Members::of(package.data()).expect("it is a package") {
//!     let member = member?;
//!     assert_eq!(member.path, "samples/saxpy.hipfb");
//!     for entry in member.container.entries() {
//!         targets.extend(entry?.target().map(str::to_owned));
//!     }
//! }
//! assert_eq!(targets, ["gfx1100", "gfx90a", "gfx942"]);
//! # Ok::<(), gpuobj_object::Error>(())
//! ```

mod body;
mod deb;
mod limits;
mod members;
mod stream;
mod tar;
mod wheel;
mod window;
mod zip;

pub use members::{Member, Members};
#[doc(hidden)]
pub use wheel::{Replacement, Wheel};
