//! Names against LLVM's, their parts, and the limits.

mod limits;
mod parts;
mod spelling;

/// Mangled names, each with what `llvm-cxxfilt` 22 prints.
fn known_names() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("../names.txt").lines().map(|line| line.split_once(' ').unwrap())
}
