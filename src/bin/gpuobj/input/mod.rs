//! From a command line's files and filters to code objects.
//!
//! [`Inputs`] holds the files. Its `for_each` runs a job on each [`Item`] that a [`TargetFilter`]
//! lets through, and its `one_object` and `one_kernel` serve the commands that need exactly one.
//! Damage is reported as it is met, the rest goes on, and the exit status becomes 2.

pub mod address;
mod choose;
mod item;
mod kernel_filter;
mod names;
mod source;
mod target_filter;
mod visit;

pub use choose::Chosen;
pub use item::Item;
pub use kernel_filter::{KernelFilter, Selection};
pub use names::{Name, demangle_all};
pub use source::{Inputs, Source};
pub use target_filter::{TargetFilter, target_names};
pub use visit::OpenBundle;

/// Names some of what is there, a line each, for the end of an error message.
fn some_of(names: impl ExactSizeIterator<Item = impl AsRef<str>>) -> crate::output::Choices {
    const SHOWN: usize = 12;
    let more = names.len().saturating_sub(SHOWN);
    let shown = names.take(SHOWN).map(|name| name.as_ref().to_owned());
    crate::output::Choices(shown.chain((more > 0).then(|| format!("and {more} more"))).collect())
}
