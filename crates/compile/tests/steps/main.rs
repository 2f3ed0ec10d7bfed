//! The library against real toolchains: clang 22 and 15, and Debian's and conda-forge's libraries.

mod bad_input;
mod bitcode;
mod builtins;
mod cache;
mod cache_property;
mod cache_spellings;
mod host;
mod math;
mod pipeline;
mod refusals;
mod support;
mod toolchains;
