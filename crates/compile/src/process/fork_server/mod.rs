//! Starting clang and lld once for a burst of small jobs.
//!
//! Loading LLVM takes half of the time of a small compile. A fork server is the program itself with our
//! shared library preloaded. The library's constructor keeps it from reaching `main`, and forks it for
//! each job. The fork goes on into `main`, and reads the job's arguments from a response file.
//!
//! A server is no child of the host, so the host's `wait` never meets it. The host keeps no descriptor
//! for it, and finds it by the name of an abstract socket. It ends with the host, or when it is idle.

mod client;
mod protocol;
mod server;

pub(crate) use client::ForkServers;
pub use server::serve_if_asked;
