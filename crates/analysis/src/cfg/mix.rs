//! Which parts of the hardware a block's instructions keep busy.

use gpuobj_isa::{Family, Flow, Instruction};

/// A kind of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unit {
    /// Vector arithmetic and interpolation.
    Valu,
    /// MFMA and WMMA.
    Matrix,
    /// Scalar arithmetic.
    Salu,
    /// Global, scratch, buffer and image memory, and exports.
    Vmem,
    /// Scalar memory.
    Smem,
    /// The local data share.
    Lds,
    /// Branches, calls, and the end of the program.
    Branch,
    /// Waits, delays, barriers and messages.
    Control,
    /// Words that are no instruction.
    Invalid,
}

impl Unit {
    pub(super) const ALL: [Self; 9] = [
        Self::Valu,
        Self::Matrix,
        Self::Salu,
        Self::Vmem,
        Self::Smem,
        Self::Lds,
        Self::Branch,
        Self::Control,
        Self::Invalid,
    ];

    pub(crate) fn of(instruction: Option<&Instruction>) -> Self {
        use Family::*;
        let Some(instruction) = instruction else { return Self::Invalid };
        let named =
            |prefixes: &[&str]| prefixes.iter().any(|p| instruction.mnemonic().starts_with(p));
        match (instruction.flow(), instruction.family()) {
            (Flow::Trap | Flow::Halt | Flow::Barrier | Flow::Sleep, _) => Self::Control,
            (flow, _) if flow != Flow::Sequential => Self::Branch,
            (_, Sopp) => Self::Control,
            (_, Sop1 | Sopk) if named(&["s_wait", "s_barrier", "s_sendmsg"]) => Self::Control,
            (_, Sop1 | Sop2 | Sopc | Sopk) => Self::Salu,
            (_, Smem) => Self::Smem,
            (_, Ds | Ldsdir) => Self::Lds,
            (_, Mubuf | Mtbuf | Flat | Mimg | Vsample | Exp) => Self::Vmem,
            (_, Vop3p) if named(&["v_mfma", "v_smfmac", "v_wmma", "v_swmmac"]) => Self::Matrix,
            _ => Self::Valu,
        }
    }

    /// The name, and the colour in pictures and in terminals.
    fn row(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Valu => ("valu", "#2da44e", "\x1b[32m"),
            Self::Matrix => ("matrix", "#116329", "\x1b[1;32m"),
            Self::Salu => ("salu", "#54aeff", "\x1b[36m"),
            Self::Vmem => ("vmem", "#bf3989", "\x1b[35m"),
            Self::Smem => ("smem", "#0550ae", "\x1b[34m"),
            Self::Lds => ("lds", "#a475f9", "\x1b[1;35m"),
            Self::Branch => ("branch", "#d4a72c", "\x1b[33m"),
            Self::Control => ("control", "#afb8c1", "\x1b[2m"),
            Self::Invalid => ("invalid", "#cf222e", "\x1b[1;31m"),
        }
    }

    /// The name in lower case.
    pub fn name(self) -> &'static str {
        self.row().0
    }

    pub(super) fn color(self) -> &'static str {
        self.row().1
    }

    pub(crate) fn ansi(self) -> &'static str {
        self.row().2
    }
}

/// A count of instructions for each [`Unit`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mix([usize; Unit::ALL.len()]);

impl Mix {
    pub(super) fn add(&mut self, unit: Unit) {
        self.0[unit as usize] += 1;
    }

    /// How many instructions are of one kind.
    pub fn count(&self, unit: Unit) -> usize {
        self.0[unit as usize]
    }

    /// The kinds that occur, with their counts.
    pub fn iter(&self) -> impl Iterator<Item = (Unit, usize)> + use<> {
        Unit::ALL.into_iter().zip(self.0).filter(|&(_, count)| count > 0)
    }
}
