//! The releases of LLVM that answers are compared with.

use std::path::PathBuf;
use std::process::Command;

use crate::{inputs, llvm};

/// A release of LLVM that `scripts/setup` installs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Release {
    /// Debian's, which still knows gfx940.
    Llvm15,
    /// Debian's, with its headers and all its tools.
    Llvm22,
    /// conda-forge's: clang and the shared library alone.
    Llvm23,
}

impl Release {
    /// The release to compile for a processor with: LLVM 22, if that knows it.
    pub fn of(processor: &str) -> Self {
        match processor {
            "gfx940" | "gfx941" => Self::Llvm15,
            "gfx1154" | "gfx1170" | "gfx1171" | "gfx1172" | "gfx1310" => Self::Llvm23,
            "gfx11-7-generic" | "gfx12-5-generic" | "gfx13-generic" => Self::Llvm23,
            _ => Self::Llvm22,
        }
    }

    /// The processor of this release that has the same instructions. Those of gfx94x are all alike.
    pub fn name_for(self, processor: &str) -> &str {
        match (self, processor) {
            (Self::Llvm15, "gfx941") => "gfx940",
            (Self::Llvm22 | Self::Llvm23, "gfx940" | "gfx941") => "gfx942",
            _ => processor,
        }
    }

    /// Its clang.
    pub fn clang(self) -> Command {
        match self {
            Self::Llvm15 => Command::new("/usr/lib/llvm-15/bin/clang"),
            Self::Llvm22 => llvm("clang"),
            Self::Llvm23 => Command::new(inputs::path("llvm-23/bin/clang-23")),
        }
    }

    /// Its shared library.
    pub fn library(self) -> PathBuf {
        match self {
            Self::Llvm15 => "/usr/lib/x86_64-linux-gnu/libLLVM-15.so.1".into(),
            Self::Llvm22 => "/usr/lib/llvm-22/lib/libLLVM.so".into(),
            Self::Llvm23 => inputs::path("llvm-23/lib/libLLVM-23.so"),
        }
    }
}
