//! What a result may rest on that clang doesn't report, and that the cache so could not watch. It is
//! the clock, the files that `__has_include` finds absent, and the files that the assembler reads.
//!
//! Each needs a certain word: a clock macro, the name of a test, or `asm`. The preprocessor makes a
//! word that the text doesn't spell in only two ways, by pasting and by `_Pragma`. So text with
//! none of these is safe, which [`Gate`] finds out without running anything. Of other text,
//! clang's preprocessor is asked what it really makes, and [`review`] judges that.
//!
//! Wherever there is doubt the answer is no, since a false alarm only costs time.

mod assembly;
mod file_tests;
mod gate;
mod macros;
mod preprocessed;
mod templates;

pub(crate) use assembly::{assembly_reads_files, ir_reads_files, linking_reads_files};
pub(crate) use gate::{Gate, has_trigraph, is_opaque_option};
pub(crate) use preprocessed::{PROBE, is_harmless_message, review};

const CLOCK_MACROS: [&str; 3] = ["__TIME__", "__DATE__", "__TIMESTAMP__"];
/// What asks whether a file is there.
const FILE_TESTS: [&str; 3] = ["__has_include", "__has_include_next", "__has_embed"];
