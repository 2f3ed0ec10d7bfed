//! Library functions that compile without a word and then do the wrong thing. They are never linked.

use gpuobj_target::{Generation, Processor};

use super::DeviceLibraries;

/// Debian 12's libraries, from LLVM 15, are known to be wrong, and those from LLVM 19 to be right.
/// The release that mended the sine is not known, so the next LLVM's are distrusted too.
const LAST_LLVM_WITH_BAD_SINE: u32 = 16;

pub(super) struct Fault {
    pub functions: &'static [&'static str],
    /// What stands between "which" and "the device libraries" in the error.
    pub cause: &'static str,
    applies: fn(&DeviceLibraries, Processor) -> bool,
}

static FAULTS: [Fault; 2] = [
    Fault {
        functions: &["__ocml_sin_f16", "__ocml_sin_2f16"],
        cause: "gives NaN for finite input in releases as old as",
        applies: |libraries, _| {
            libraries.llvm_version.is_some_and(|version| version <= LAST_LLVM_WITH_BAD_SINE)
        },
    },
    Fault {
        functions: &["__ockl_grid_sync", "__ockl_multi_grid_sync", "__ockl_multi_grid_is_valid"],
        cause: "uses global wave sync, which newer releases avoid on this GPU, in",
        applies: |libraries, processor| {
            let is_cdna3_or_later =
                processor.generation() == Generation::Gfx9 && processor.version().minor >= 4;
            let syncs_in_memory = is_cdna3_or_later || processor.generation() >= Generation::Gfx11;
            syncs_in_memory && !libraries.has_isa("1100")
        },
    },
];

impl DeviceLibraries {
    pub(super) fn faults(&self, processor: Processor) -> impl Iterator<Item = &'static Fault> {
        FAULTS.iter().filter(move |fault| (fault.applies)(self, processor))
    }
}
