//! Registers and scratch memory.

use std::fmt;

/// A set of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RegisterFile {
    /// Address registers, `a0`.
    Address,
    /// Flag registers, from `f0`.
    Flag,
    /// General registers, from `r0`.
    Grf,
}

impl RegisterFile {
    /// `address`, `flag` or `grf`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Address => "address",
            Self::Flag => "flag",
            Self::Grf => "grf",
        }
    }

    fn prefix(self) -> char {
        match self {
            Self::Address => 'a',
            Self::Flag => 'f',
            Self::Grf => 'r',
        }
    }
}

/// Where a value is. It prints as `r5.20`, `f0.1`, `scratch+64` or `fp+12`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Location {
    /// In a register.
    Register {
        /// The register's file.
        file: RegisterFile,
        /// Its number.
        register: u16,
        /// The place in it, which for a general register counts bytes.
        subregister: u16,
    },
    /// In scratch memory.
    Memory {
        /// The offset in bytes.
        offset: i32,
        /// Whether the offset counts from the start of scratch, and not from the frame pointer.
        absolute: bool,
    },
}

impl Location {
    /// Whether the value is spilled to memory.
    pub(crate) fn is_memory(self) -> bool {
        matches!(self, Self::Memory { .. })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Register { file, register, subregister } => {
                write!(f, "{}{register}.{subregister}", file.prefix())
            }
            Self::Memory { offset, absolute: true } => write!(f, "scratch{offset:+}"),
            Self::Memory { offset, absolute: false } => write!(f, "fp{offset:+}"),
        }
    }
}
