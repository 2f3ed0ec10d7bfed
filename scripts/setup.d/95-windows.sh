# shellcheck shell=bash
# Rust's standard library for Windows, which only the same version of the compiler can read.
rust_version=$(rustc --version | cut -d' ' -f2)
input "rust-std-windows-$rust_version" conda_prefix --no-deps "rust-std-x86_64-pc-windows-msvc==$rust_version"
