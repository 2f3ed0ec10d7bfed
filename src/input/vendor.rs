//! The one place that tells vendors and their formats apart. A new format is a row of [`READERS`].

use std::sync::Arc;

use bytes::Bytes;
use gpuobj_cuda::Cubin;
use gpuobj_intel::Zebin;
use gpuobj_object::{AmdObject, CodeObject, Format};

/// Whose GPUs some machine code is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Amd,
    Intel,
    Nvidia,
}

impl Vendor {
    /// Whether each kernel's addresses start at 0, so that an address alone could be in any of them.
    pub fn counts_from_each_kernel(self) -> bool {
        match self {
            Self::Amd => false,
            Self::Intel | Self::Nvidia => true,
        }
    }

    /// How to get source lines from the vendor's compiler.
    pub fn dwarf_advice(self) -> &'static str {
        match self {
            Self::Amd => "compile with -g",
            Self::Intel => gpuobj_intel::NO_DWARF_ADVICE,
            Self::Nvidia => "CUDA's line tables are not read",
        }
    }
}

/// What can be done with the bytes of one format.
pub struct Reader {
    format: Format,
    /// What a file of its own would be called.
    pub extension: &'static str,
    pub contents: Contents,
}

pub enum Contents {
    /// Machine code in an ELF file.
    Object(Vendor, fn(Bytes) -> gpuobj_object::Result<Arc<dyn CodeObject>>),
    /// Code that a runtime has yet to compile. It can be listed, measured and extracted.
    Uncompiled,
    Unknown,
}

const READERS: &[Reader] = &[
    Reader {
        format: Format::AmdgpuElf,
        extension: "hsaco",
        contents: Contents::Object(Vendor::Amd, |bytes| Ok(Arc::new(AmdObject::parse(bytes)?))),
    },
    Reader {
        format: Format::Zebin,
        extension: "zebin",
        contents: Contents::Object(Vendor::Intel, |bytes| Ok(Arc::new(Zebin::parse(bytes)?))),
    },
    Reader {
        format: Format::Cubin,
        extension: "cubin",
        contents: Contents::Object(Vendor::Nvidia, |bytes| Ok(Arc::new(Cubin::parse(bytes)?))),
    },
    Reader { format: Format::Ptx, extension: "ptx", contents: Contents::Uncompiled },
    Reader { format: Format::Bitcode, extension: "bc", contents: Contents::Uncompiled },
    Reader { format: Format::Spirv, extension: "spv", contents: Contents::Uncompiled },
];

const UNKNOWN: Reader =
    Reader { format: Format::Other, extension: "bin", contents: Contents::Unknown };

pub fn reader(format: Format) -> &'static Reader {
    READERS.iter().find(|reader| reader.format == format).unwrap_or(&UNKNOWN)
}
