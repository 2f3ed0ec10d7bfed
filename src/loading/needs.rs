//! What else a machine must have to run a code object.

use std::fmt;

use gpuobj_object::{AmdObject, ArgumentKind, CodeObject};

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// A runtime that knows this code object version.
    Runtime(u32),
    /// PCIe atomics, which a kernel's calls to the host go through.
    Hostcall,
    /// A link, since the object is relocatable.
    Link,
}

/// Every runtime since 2021 loads this version and those before it.
const UNIVERSAL_VERSION: u32 = 4;

pub fn of(object: &AmdObject) -> Result<Vec<Need>> {
    let version = object.version().filter(|&version| version > UNIVERSAL_VERSION);
    let is_hostcall =
        |kind: &_| matches!(kind, ArgumentKind::Hidden(name) if name == "hostcall_buffer");
    let has_word = |data| {
        ["hostcall", "Hostcall"]
            .iter()
            .any(|word| memchr::memmem::find(data, word.as_bytes()).is_some())
    };
    // Reading all the arguments is slow, and most code objects don't have the word.
    let uses_hostcall = object.elf().notes()?.iter().any(|note| has_word(note.data))
        && object.arguments()?.values().flatten().any(|argument| is_hostcall(&argument.kind));
    let needs = [
        version.map(Need::Runtime),
        uses_hostcall.then_some(Need::Hostcall),
        object.elf().is_relocatable().then_some(Need::Link),
    ];
    Ok(needs.into_iter().flatten().collect())
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Runtime(6) => f.write_str("code object V6 needs ROCm 6.3 or later"),
            Self::Runtime(version) => {
                write!(f, "code object V{version} needs a ROCm runtime that is new enough for it")
            }
            Self::Hostcall => f.write_str(
                "kernels that use hostcall, as printf, assert and malloc do, need PCIe atomics",
            ),
            Self::Link => f.write_str("relocatable code has to be linked before it is loaded"),
        }
    }
}
