//! What `tables/effects.txt` says of an opcode, as the build script lays it out for each form.

use super::Check;
use crate::operand::Half;
use crate::rules::{Range, Rule, Slot};

/// What an instruction does to a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// It is an input.
    Read,
    /// It is a result, which replaces the old value in the active lanes.
    Write,
    /// It is both an input and a result, as in `v_fmac_f32`.
    Modify,
    /// It is a result that keeps part of the old value, as in `v_writelane_b32` or a `d16` load.
    Merge,
}

/// The part of the hardware that runs an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unit {
    /// Scalar arithmetic and program control.
    Scalar,
    /// Vector arithmetic that is none of the next three.
    Vector,
    /// Reciprocals, roots, logarithms and the like.
    Transcendental,
    /// Dot products.
    Dot,
    /// Matrix products: MFMA and WMMA.
    Matrix,
    /// Any kind of memory. [`Effects::memory`](crate::Effects::memory) says which.
    Memory,
    /// Exports.
    Export,
}

/// A kind of memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Memory {
    /// How the memory is addressed.
    pub space: Space,
    /// What is done to it.
    pub operation: Operation,
}

/// How an instruction addresses memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Space {
    /// Once for the wave, through the scalar cache.
    Scalar,
    /// Through a buffer resource.
    Buffer,
    /// Through an image resource, or one for ray tracing.
    Image,
    /// By an address that may be global, scratch or LDS.
    Flat,
    /// By a global address.
    Global,
    /// By an offset into the lane's private memory.
    Scratch,
    /// By an offset into LDS, or into GDS with the `gds` modifier.
    Lds,
    /// Through a tensor descriptor.
    Tensor,
}

/// What an instruction does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operation {
    /// It reads memory into registers.
    Load,
    /// It writes registers to memory.
    Store,
    /// It changes memory in place, and may return the old value.
    Atomic,
    /// It copies memory to LDS, through no register.
    LoadToLds,
    /// It copies LDS to memory, through no register.
    StoreFromLds,
    /// It uses the memory unit for something else: cache control, a prefetch, a clock or a permutation.
    Other,
}

/// The registers that an opcode may use without naming them, in the order of a [`Plan`]'s bits.
/// `exec` and `vcc` are as wide as the wave.
pub const IMPLICIT: [&str; 5] = ["exec", "vcc", "scc", "m0", "flat_scratch"];

/// The bits of `exec`, `vcc` and `m0` among them.
#[allow(dead_code, reason = "the build script uses it")]
pub const EXEC: u8 = 1 << 0;
pub const VCC: u8 = 1 << 1;
pub const M0: u8 = 1 << 3;

/// The effects that some forms share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    pub first_step: u16,
    pub step_count: u8,
    /// A bit for each of [`IMPLICIT`].
    pub reads: u8,
    pub writes: u8,
    /// The bit of `gds` or `row_en`, either of which makes the instruction read `m0`.
    pub m0_flag: Range,
    pub unit: Unit,
    pub memory: Option<Memory>,
    pub is_indexed: bool,
    /// Whether the table has a row for the form.
    pub is_known: bool,
    /// Whether a glance tells its effects.
    pub is_plain: bool,
    /// The index of a [`Switch`], or 0 for none.
    pub switch: u8,
}

/// An operand that may name registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub slot: u16,
    /// Where to look up its label, if it is an ordinary register operand.
    pub check: Option<Check>,
    pub operand: u8,
    pub role: Role,
    pub half: Option<Half>,
}

/// Gives the first operand another role while some of the instruction's bits have a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Switch {
    pub mask: u128,
    pub value: u128,
    pub role: Role,
}

/// How many operands a slot shows, where an image's list of addresses counts as one.
pub fn operand_count(slot: &Slot) -> usize {
    match slot.rule {
        Rule::VectorAndVcc => 2,
        Rule::Dual | Rule::Exec | Rule::Overlay | Rule::Flag => 0,
        _ => usize::from(slot.name().is_none()),
    }
}

/// A mnemonic without the suffix of its encoding.
pub fn stem(mnemonic: &str) -> &str {
    let suffixes = ["_dpp", "_sdwa", "_e64", "_e32"];
    suffixes.iter().fold(mnemonic, |rest, suffix| rest.trim_end_matches(suffix))
}
