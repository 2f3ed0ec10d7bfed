//! One number for each 32-bit register.

use std::fmt;
use std::ops::Range;

use crate::{Register, RegisterFile, Special};

/// A 32-bit register, or `scc`. The numbers are dense, so they can index an array or a bit set.
///
/// It prints as in assembly: `v1`, `a0`, `s4`, `vcc_lo`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegisterId(pub(super) u16);

const TRAP_TEMPORARIES: Range<usize> = 1388..1404;

/// The registers from `m0` on.
const LAST_NAMES: [&str; 12] = [
    "m0",
    "scc",
    "exec_lo",
    "exec_hi",
    "flat_scratch_lo",
    "flat_scratch_hi",
    "xnack_mask_lo",
    "xnack_mask_hi",
    "tba_lo",
    "tba_hi",
    "tma_lo",
    "tma_hi",
];

impl RegisterId {
    /// Every [`index`](Self::index) is less than this.
    pub const COUNT: usize = Self::M0.index() + LAST_NAMES.len();
    /// The indexes of `v0` to `v1023`.
    pub const VECTOR: Range<usize> = 0..1024;
    /// The indexes of `a0` to `a255`.
    pub const ACCUMULATOR: Range<usize> = 1024..1280;
    /// The indexes of `s0` to `s105`. The registers that have names come after them.
    pub const SCALAR: Range<usize> = 1280..1386;

    /// `vcc_lo`
    pub const VCC_LO: Self = Self(1386);
    /// `vcc_hi`
    pub const VCC_HI: Self = Self(1387);
    /// `m0`
    pub const M0: Self = Self(1404);
    /// `scc`
    pub const SCC: Self = Self(1405);
    /// `exec_lo`
    pub const EXEC_LO: Self = Self(1406);
    /// `exec_hi`
    pub const EXEC_HI: Self = Self(1407);
    pub(super) const FLAT_SCRATCH_LO: Self = Self(1408);
    const XNACK_MASK_LO: Self = Self(1410);
    const TBA_LO: Self = Self(1412);
    const TMA_LO: Self = Self(1414);

    /// A VGPR. A number beyond the last gives the last.
    pub const fn vector(number: u16) -> Self {
        Self::within(Self::VECTOR, number)
    }

    /// An AGPR. A number beyond the last gives the last.
    pub const fn accumulator(number: u16) -> Self {
        Self::within(Self::ACCUMULATOR, number)
    }

    /// An SGPR. A number beyond the last gives the last.
    pub const fn scalar(number: u16) -> Self {
        Self::within(Self::SCALAR, number)
    }

    const fn within(file: Range<usize>, number: u16) -> Self {
        let index = file.start + number as usize;
        Self(if index < file.end { index } else { file.end - 1 } as u16)
    }

    /// The register that has this [`index`](Self::index).
    pub fn from_index(index: usize) -> Option<Self> {
        (index < Self::COUNT).then_some(Self(index as u16))
    }

    /// Its place among all registers.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The file and the number within it, unless the register has a name.
    pub fn numbered(self) -> Option<(RegisterFile, u16)> {
        use RegisterFile::*;
        [Vector, Accumulator, Scalar, TrapTemporary].into_iter().find_map(|file| {
            let indexes = indexes(file);
            indexes.contains(&self.index()).then(|| (file, self.0 - indexes.start as u16))
        })
    }

    /// The first register of a run and how many there are, without any that lie beyond their file.
    #[inline]
    pub(super) fn run(register: Register) -> (Self, u8) {
        let indexes = indexes(register.file);
        let first = indexes.start + usize::from(register.index);
        let count = indexes.end.saturating_sub(first).min(register.count.into());
        (Self(first as u16), count as u8)
    }

    /// The registers behind a name, where a lane mask takes `mask` of them. Constants have none.
    pub(super) fn named(special: Special, mask: u8) -> Option<(Self, u8)> {
        use Special::*;
        let high = |low: Self| (Self(low.0 + 1), 1);
        Some(match special {
            Vcc => (Self::VCC_LO, 2),
            VccLo => (Self::VCC_LO, 1),
            VccHi => high(Self::VCC_LO),
            Vccz => (Self::VCC_LO, mask),
            Exec => (Self::EXEC_LO, 2),
            ExecLo => (Self::EXEC_LO, 1),
            ExecHi => high(Self::EXEC_LO),
            Execz => (Self::EXEC_LO, mask),
            FlatScratch => (Self::FLAT_SCRATCH_LO, 2),
            FlatScratchLo => (Self::FLAT_SCRATCH_LO, 1),
            FlatScratchHi => high(Self::FLAT_SCRATCH_LO),
            XnackMask => (Self::XNACK_MASK_LO, 2),
            XnackMaskLo => (Self::XNACK_MASK_LO, 1),
            XnackMaskHi => high(Self::XNACK_MASK_LO),
            Tba => (Self::TBA_LO, 2),
            TbaLo => (Self::TBA_LO, 1),
            TbaHi => high(Self::TBA_LO),
            Tma => (Self::TMA_LO, 2),
            TmaLo => (Self::TMA_LO, 1),
            TmaHi => high(Self::TMA_LO),
            // A direct read of LDS takes its address from m0.
            M0 | LdsDirect => (Self::M0, 1),
            Scc => (Self::SCC, 1),
            _ => return None,
        })
    }
}

#[inline]
fn indexes(file: RegisterFile) -> Range<usize> {
    match file {
        RegisterFile::Vector => RegisterId::VECTOR,
        RegisterFile::Accumulator => RegisterId::ACCUMULATOR,
        RegisterFile::Scalar => RegisterId::SCALAR,
        RegisterFile::TrapTemporary => TRAP_TEMPORARIES,
    }
}

impl fmt::Display for RegisterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.numbered() {
            Some((RegisterFile::Vector, number)) => write!(f, "v{number}"),
            Some((RegisterFile::Accumulator, number)) => write!(f, "a{number}"),
            Some((RegisterFile::Scalar, number)) => write!(f, "s{number}"),
            Some((RegisterFile::TrapTemporary, number)) => write!(f, "ttmp{number}"),
            None if *self == Self::VCC_LO => f.write_str("vcc_lo"),
            None if *self == Self::VCC_HI => f.write_str("vcc_hi"),
            None => f.write_str(LAST_NAMES[self.index() - Self::M0.index()]),
        }
    }
}

impl fmt::Debug for RegisterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
