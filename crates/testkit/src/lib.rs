//! What the tests and benchmarks share: reference tools, real inputs and measuring.
//! It is for this workspace alone, and may change.
//!
//! A test that needs anything which `scripts/setup` installs is marked `#[ignore = "needs …"]`.
//! `scripts/test` runs those too, and a tool or input that is missing then fails the test.

pub mod bench;
pub mod comgr;
pub mod disassembler;
pub mod inputs;
mod reference;
mod tools;

pub use reference::Release;
pub use tempfile::{TempDir, tempdir};
pub use tools::{RunExt, compile_opencl, compile_with, llvm};
