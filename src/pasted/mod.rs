//! Text as people paste it from logs, debuggers and build files. It is read rightly or refused,
//! and where it could mean two things, the reading says which it took.

pub mod address;
pub mod amount;
pub mod bytes;
mod lines;

use gpuobj_target::TargetId;

pub use lines::{Line, Lines};

use crate::check::Gpu;
use crate::{Error, Result};

/// The names in a list of targets: `a,b`, CMake's `a;b`, or `["a", "b"]`.
pub fn target_names(list: &str) -> impl Iterator<Item = &str> {
    let is_padding = |c: char| c.is_whitespace() || "\u{feff}[]\"'".contains(c);
    let names = list.split([',', ';', '\n']).map(move |name| name.trim_matches(is_padding));
    names.filter(|name| !name.is_empty())
}

/// The AMD GPUs in lists of targets or products.
pub fn gpus(lists: &[impl AsRef<str>]) -> Result<Vec<TargetId>> {
    let amd = |gpu| match gpu {
        Gpu::Amd(target) => Ok(target),
        _ => {
            Err(Error::invalid(format!("{gpu} is not an AMD GPU, and this can't be done for CUDA")))
        }
    };
    Gpu::in_lists(lists)?.into_iter().map(amd).collect()
}

/// The digits after `0x`, if it is there.
fn without_0x(word: &str) -> Option<&str> {
    word.strip_prefix("0x").or(word.strip_prefix("0X"))
}

fn is_hex(digits: &str) -> bool {
    !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Whether a word is the name of an AMD instruction, going by how it starts.
fn is_mnemonic(word: &str) -> bool {
    const UNITS: [&str; 10] =
        ["s", "v", "ds", "flat", "global", "scratch", "buffer", "tbuffer", "image", "tensor"];
    word.split_once('_').is_some_and(|(unit, _)| UNITS.contains(&unit))
}
