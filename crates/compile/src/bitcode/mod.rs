//! Reading names out of LLVM bitcode, with no LLVM.

mod assembly;
mod body;
mod codes;
mod error;
mod module;
mod names;
mod reader;
mod subset;
mod writer;

use codes::{MAGIC, WRAPPER_MAGIC};
pub use error::Error;
use gpuobj_target::{Feature, TargetId};
pub(crate) use module::{Module, producer_version};
pub use names::{name_expressions, symbol_names};
pub(crate) use subset::Subset;
pub(crate) use writer::{Constant, constants_module};

/// Whether bytes start as bitcode does.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// The AMD target that a module's functions were compiled for, if they agree on one. Device
/// libraries name none.
#[doc(hidden)]
pub fn target(bytes: &[u8]) -> Option<TargetId> {
    let module = Module::parse(bytes).ok()?;
    let mut processors = module.processors().ok()?;
    processors.dedup();
    let [processor] = &processors[..] else { return None };
    let features = module.attributes("target-features").ok()?;
    let setting = |name: &str| {
        let mut all = features.iter().flat_map(|list| list.split(','));
        match all.find_map(|feature| feature.strip_suffix(name)) {
            Some("+") => Feature::On,
            Some("-") => Feature::Off,
            _ => Feature::Any,
        }
    };
    let target: TargetId = processor.parse().ok()?;
    Some(target.with_xnack(setting("xnack")).with_sramecc(setting("sramecc")))
}
