//! Compiles GPU code through a stock clang and lld: isolated, concurrent and cached.
//!
//! LLVM runs in child processes, so bad input cannot end the caller, no lock is shared, and another
//! copy of LLVM in the process does no harm. Nothing here prints.
//!
//! ```
//! use gpuobj_compile::{Compiler, Emit, Input, Job, Language};
//!
//! let compiler = Compiler::from_env();
//! let job = Job::new()
//!     .target("gfx90a".parse()?)
//!     .options(["-cl-fast-relaxed-math"])
//!     .include(Input::new("math/scale.h", b"#define SCALE 2.0f"));
//! let source = br#"
//!     #include "math/scale.h"
//!     kernel void wave(global float *x) { x[get_global_id(0)] = SCALE * sin(x[0]); }"#;
//! match compiler.compile(&job, Input::new("wave.cl", source), Language::OpenCl12, Emit::Executable) {
//!     Ok(output) => assert!(output.bytes.starts_with(b"\x7fELF")),
//!     // For one, where clang is not installed.
//!     Err(error) => eprintln!("{}{error}", error.log()),
//! }
//! # Ok::<(), gpuobj_target::ParseError>(())
//! ```
//!
//! | To | Call |
//! |---|---|
//! | preprocess, compile, optimize, generate code or assemble | [`Compiler::compile`] |
//! | link | [`Compiler::link_bitcode`], [`Compiler::link_relocatable`], [`Compiler::link_executable`] |
//! | take several sources to one output | [`Compiler::build`], and [`Compiler::fat_binary`] for several targets |
//! | take an entry from a bundle | [`unbundle`] |

/// A list of arguments for a program, from strings and paths.
macro_rules! args {
    ($($word:expr),*) => { Vec::from([$(std::ffi::OsStr::new(&$word).to_owned()),*]) };
}

#[doc(hidden)]
pub mod bitcode;
mod bundles;
mod cache;
mod compiler;
#[doc(hidden)]
pub mod doctor;
mod environment;
mod error;
mod identity;
mod installation;
mod job;
mod libraries;
mod link;
mod make_rule;
mod options;
mod process;
mod program;
mod removed;
mod save_temps;
mod scratch;
mod source;
mod spirv;
mod text;
mod toolchain;
mod unbundle;
mod unreported;

#[doc(hidden)]
pub use compiler::CacheStatus;
pub use compiler::Compiler;
pub use error::Error;
pub use job::{Emit, Input, Job, Language, Output};
pub use libraries::{DeviceLibraries, LibraryOptions};
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[doc(hidden)]
pub use process::serve_if_asked;
pub use toolchain::Toolchain;
#[doc(hidden)]
pub use unbundle::Unbundler;
pub use unbundle::unbundle;
