//! Packing code objects into a new offload bundle.

use std::collections::HashMap;
use std::path::Path;

use gpuobj_object::{
    CodeObject, Compression, check_fat_binary_targets, compress_bundle, write_fat_binary,
};

use super::Summary;
use super::object::NewObject;
use crate::{Error, ErrorKind, Input, OutputFile, Result};

/// How [`bundle`] writes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BundleOptions {
    /// Compresses the bundle.
    pub compression: Option<Compression>,
}

/// Writes an offload bundle of the inputs' code objects, as `hipcc --genco` would. Each entry's
/// target is taken from its object. An input is taken whole, whatever its filters. The output
/// appears whole or not at all.
pub fn bundle(
    objects: &[Input],
    options: &BundleOptions,
    output: impl AsRef<Path>,
) -> Result<Summary> {
    let new = NewObject::all_of(objects)?;
    let sources = || new.iter().map(|object| object.source);
    let output = OutputFile::new(output.as_ref(), sources(), objects[0].reporter())?.binary();
    check_targets(&new)?;

    let entries = Vec::from_iter(new.iter().map(|object| (id_of(object), object.data())));
    let mut bytes = write_fat_binary(&entries);
    if let Some(compression) = options.compression {
        bytes = compress_bundle(&bytes, compression)?;
    }
    sources().try_for_each(|source| source.ensure_unchanged())?;
    output.write_bytes(&bytes)?;
    Ok(Summary {
        entries: new.iter().zip(&entries).map(|(object, (id, _))| object.row(0, id)).collect(),
        findings: Vec::new(),
        size: bytes.len() as u64,
        is_on_stdout: output.is_stdout(),
    })
}

fn check_targets(objects: &[NewObject]) -> Result<()> {
    let mut seen = HashMap::new();
    for new in objects {
        if let Some(first) = seen.insert(new.target(), new) {
            let (first, second, target) = (first.label(), new.label(), new.target());
            return Err(Error::invalid(format!(
                "{first} and {second} are both for {target}, and a bundle has one object for each target"
            )));
        }
        if new.target().starts_with("unknown-") {
            let cause = "its processor is not known, and its metadata doesn't name it";
            return Err(Error::new(ErrorKind::Unsupported, cause).within(new.label()));
        }
    }
    let targets = Vec::from_iter(objects.iter().filter_map(|new| new.object.target_id()));
    check_fat_binary_targets(&targets).map_err(Error::invalid)
}

/// The runtime takes the target from the ID only if the kind says V4 or later.
fn id_of(new: &NewObject) -> String {
    let kind = if new.version >= 4 { "hipv4" } else { "hip" };
    format!("{kind}-{}", new.object.isa_name())
}
