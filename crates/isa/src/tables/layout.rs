//! The records that the build script writes, by their `Debug` text, and the decoder reads.

use crate::operand::Half;
use crate::{Family, Flow};

/// How many register operands are looked up and written with no loop.
pub const LEADING: usize = 4;

/// The width at which mnemonics are copied.
pub const LONGEST_MNEMONIC: usize = 48;

/// Where an encoding keeps its opcode, and where its opcodes start in the table of all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Encoding {
    pub shift: u8,
    pub mask: u16,
    pub start: u32,
}

/// A form to try, with its shape, so that the two are loaded side by side.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Candidate {
    pub form: u16,
    pub shape: u16,
}

/// One way in which an opcode can be encoded, with its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    pub mnemonic: u32,
    pub mnemonic_len: u8,
    pub dual: u8,
    pub shape: u16,
    pub flow: Flow,
    pub msb: MsbEffect,
    /// Whether the next form belongs to another opcode.
    pub is_last: bool,
}

/// What an instruction does to the state that `s_set_vgpr_msb` sets, as LLVM tracks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MsbEffect {
    Keep,
    Set,
    Clear,
}

/// The layout that forms share. Its masks are over the first 16 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The bits that must have `value`.
    pub mask: u128,
    pub value: u128,
    /// The bits that put a sign or bars on one of the `plain` operands.
    pub decorations: u128,
    /// The bits of the slots after the `always_shown`, none of which shows while they are `quiet`.
    pub modifiers: u128,
    pub quiet: u128,
    /// The checks of the `plain` operands, padded with ones that name nothing.
    pub leading: [Check; LEADING],
    /// Whether there are no more checks, and each of these is one run of bits in the first 64.
    pub is_simple: bool,
    pub first_slot: u32,
    /// The checks of the remaining register operands.
    pub first_check: u16,
    pub check_count: u8,
    pub slot_count: u8,
    /// How many slots at the start are registers with nothing but commas between them.
    pub plain: u8,
    pub always_shown: u8,
    pub size: u8,
    /// How many of those bytes are a literal that is always there.
    pub literal_size: u8,
    /// Whether a 64-bit literal overlays the last two words.
    pub overlay: bool,
    pub family: Family,
}

/// What lets the formatter deal with a slot without applying its rule.
#[derive(Clone, Copy, Debug)]
pub struct Shortcut {
    /// It applies while the `watched` bits of the first 16 bytes have `value`.
    pub watched: u128,
    pub value: u128,
    /// Where to look up the name of a register with no sign or bars. `None` leaves the slot out.
    pub register: Option<Check>,
}

/// Where a register operand's code is: a run of bits, and one more bit above them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Check {
    pub low: u8,
    pub top: u8,
    pub class: u8,
    pub mask: u16,
    pub top_weight: u16,
}

/// The registers that a label names.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// The index of the first one's `RegisterId`.
    pub first: u16,
    /// It is 0 for a constant.
    pub count: u8,
    pub half: Option<Half>,
}

impl Run {
    /// The count of a label that stands for a lane mask of either width.
    pub const BY_WAVE_SIZE: u8 = u8::MAX;
}

/// What an operand's code names: the index of its label, or one of the flags above that. The top byte
/// is the label's length, so that the place of the next is known before this one is loaded.
#[derive(Clone, Copy)]
pub struct Code(pub u32);

impl Code {
    /// Has an empty label.
    pub const NOTHING: Self = Self(0);
    pub const LITERAL: Self = Self(1 << 16);
    pub const LITERAL64: Self = Self(3 << 16);
    pub const INVALID: Self = Self(1 << 18);
    pub const UNDEFINED: Self = Self(1 << 19);
    /// Its name is too long for a label.
    pub const UNLABELLED: Self = Self(1 << 20);

    #[allow(dead_code, reason = "the build script calls it")]
    pub fn labelled(index: u16, len: u8) -> Self {
        Self(u32::from(index) | u32::from(len) << 24)
    }

    /// Has the flags of both.
    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub fn is_plain(self) -> bool {
        self.0 & 0xff << 16 == 0
    }

    /// Whether its text has to be written by the rules.
    #[inline]
    pub fn lacks_label(self) -> bool {
        self.0 & (Self::LITERAL64.0 | Self::UNLABELLED.0) != 0
    }

    #[inline]
    pub fn is_invalid(self) -> bool {
        self.0 & Self::INVALID.0 != 0
    }

    #[inline]
    pub fn is_undefined(self) -> bool {
        self.0 & Self::UNDEFINED.0 != 0
    }

    #[inline]
    pub fn literal_size(self) -> u8 {
        match self.0 & Self::LITERAL64.0 {
            0 => 0,
            flags if flags == Self::LITERAL.0 => 4,
            _ => 8,
        }
    }
}
