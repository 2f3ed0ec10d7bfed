//! Whether code for one target runs on a GPU, by the rules of the ROCm runtime's loader.

use crate::{Feature, TargetId};

/// Why the runtime would not load a code object. A later variant is a nearer miss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Mismatch {
    /// The code is for another processor, or for a generic one that doesn't cover the GPU.
    Processor,
    /// The code is for the GPU's generic processor, but for a version from before the GPU joined.
    #[non_exhaustive]
    GenericVersion {
        /// The first version that covers the GPU.
        needed: u8,
    },
    /// The code needs the other `sramecc` setting.
    Sramecc,
    /// The code needs the other `xnack` setting.
    Xnack,
}

impl TargetId {
    /// Whether code for this target runs on `gpu`. A feature that `gpu` leaves unstated can be
    /// either. `generic_version` is the top byte of the code object's `e_flags`; `None` stands
    /// for code that is yet to be compiled, which gets the newest version.
    pub fn runs_on(self, gpu: TargetId, generic_version: Option<u8>) -> Result<(), Mismatch> {
        if self.processor() != gpu.processor() {
            let family = gpu.processor().membership();
            let (_, needed) =
                family.filter(|family| family.0 == self.processor()).ok_or(Mismatch::Processor)?;
            if generic_version.is_some_and(|version| version < needed) {
                return Err(Mismatch::GenericVersion { needed });
            }
        }
        if clash(self.sramecc(), gpu.sramecc()) {
            Err(Mismatch::Sramecc)
        } else if clash(self.xnack(), gpu.xnack()) {
            Err(Mismatch::Xnack)
        } else {
            Ok(())
        }
    }
}

fn clash(code: Feature, gpu: Feature) -> bool {
    matches!((code, gpu), (Feature::On, Feature::Off) | (Feature::Off, Feature::On))
}
