//! Library functions that compile without a word and then do the wrong thing. They are never linked.

use gpuobj_target::{Generation, Processor};

/// Debian 12's libraries, from LLVM 15, are known to be wrong, and those from LLVM 19 to be right.
/// The release that mended the sine is not known, so the next LLVM's are distrusted too.
const LAST_LLVM_WITH_BAD_SINE: u32 = 16;

/// What can be told of the libraries' age.
#[derive(Clone, Copy)]
pub(super) struct Release {
    pub llvm_version: Option<u32>,
    pub knows_gfx11: bool,
}

pub(super) struct Fault {
    pub functions: &'static [&'static str],
    /// What stands between "which" and "the device libraries" in the error.
    pub cause: &'static str,
    applies: fn(Release, Processor) -> bool,
}

static FAULTS: [Fault; 2] = [
    Fault {
        functions: &["__ocml_sin_f16", "__ocml_sin_2f16"],
        cause: "gives NaN for finite input in releases as old as",
        applies: |release, _| {
            release.llvm_version.is_some_and(|version| version <= LAST_LLVM_WITH_BAD_SINE)
        },
    },
    Fault {
        functions: &["__ockl_grid_sync", "__ockl_multi_grid_sync", "__ockl_multi_grid_is_valid"],
        cause: "uses global wave sync, which newer releases avoid on this GPU, in",
        applies: |release, processor| {
            let is_cdna3_or_later =
                processor.generation() == Generation::Gfx9 && processor.version().minor >= 4;
            let syncs_in_memory = is_cdna3_or_later || processor.generation() >= Generation::Gfx11;
            syncs_in_memory && !release.knows_gfx11
        },
    },
];

impl Release {
    pub fn faults(self, processor: Processor) -> impl Iterator<Item = &'static Fault> {
        FAULTS.iter().filter(move |fault| (fault.applies)(self, processor))
    }
}
