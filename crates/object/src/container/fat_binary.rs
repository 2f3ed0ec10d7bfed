//! The offload bundle that HIP's runtime loads, as `hipcc --genco` writes it.

use gpuobj_target::{Feature, TargetId};

use super::plain::{FAT_BINARY_ALIGNMENT, write_bundle};

/// A fat binary starts with an empty entry for the host, which runtimes pass over.
const HOST_ENTRY: &str = "host-x86_64-unknown-linux-gnu-";

/// Fails, with the cause, if a runtime could load either of two different targets on one GPU.
/// clang refuses those too.
pub fn check_fat_binary_targets(targets: &[TargetId]) -> Result<(), String> {
    let states = |t: &TargetId| [t.xnack(), t.sramecc()].map(|setting| setting != Feature::Any);
    for (at, a) in targets.iter().enumerate() {
        let clashes = |b: &&TargetId| a.processor() == b.processor() && states(a) != states(b);
        if let Some(b) = targets[..at].iter().find(clashes) {
            return Err(format!(
                "{b} and {a} can't share a fat binary: state the same features in both"
            ));
        }
    }
    Ok(())
}

/// Writes a plain bundle of (id, code object) entries, after one for the host.
pub fn write_fat_binary(entries: &[(String, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut all = vec![(HOST_ENTRY, &[][..])];
    all.extend(entries.iter().map(|(id, data)| (id.as_str(), data.as_ref())));
    write_bundle(&all, FAT_BINARY_ALIGNMENT)
}
