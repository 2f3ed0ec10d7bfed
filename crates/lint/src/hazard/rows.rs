//! The table of hazards. The figures are those of AMD's ISA guides for Vega and CDNA 1 to 4, and of
//! LLVM's hazard recognizer. Where the two differ, a row has the lower.

use super::traits::*;
use Link::*;
use Part::*;

/// Two instructions, and the wait states that must lie between them.
pub struct Row {
    /// The processors, as a set of the constants below.
    pub on: u8,
    pub first: Kind,
    pub second: Kind,
    pub link: Link,
    /// By the first instruction's passes: 2, 4, 8 and 16. They are all the same unless it is a matrix product.
    pub wait_states: [u8; 4],
    /// Whether only LLVM asks for them. See [`crate::tally`].
    pub is_convention: bool,
}

pub const VEGA: u8 = 1;
/// gfx908
pub const CDNA1: u8 = 2;
/// gfx90a
pub const CDNA2: u8 = 4;
/// gfx940 to gfx942
pub const CDNA3: u8 = 8;
/// gfx950
pub const CDNA4: u8 = 16;
const FROM_CDNA3: u8 = CDNA3 | CDNA4;
const FROM_CDNA2: u8 = CDNA2 | FROM_CDNA3;
const ALL: u8 = VEGA | CDNA1 | FROM_CDNA2;

/// The instructions that have all of some traits and none of others.
#[derive(Clone, Copy)]
pub struct Kind {
    all: Traits,
    none: Traits,
}

impl Kind {
    pub fn has(self, traits: Traits) -> bool {
        traits & (self.all | self.none) == self.all
    }

    const fn but(self, none: Traits) -> Self {
        Self { none: self.none | none, ..self }
    }
}

const fn is(all: Traits) -> Kind {
    Kind { all, none: 0 }
}

/// What ties the two instructions together.
#[derive(Clone, Copy)]
pub enum Link {
    /// Nothing more is needed.
    Always,
    SameHardwareRegister,
    /// A part of the first and a part of the second share a register.
    Overlap(Part, Part),
    /// They are the same registers.
    Same(Part, Part),
    /// They share a register, but are not the same.
    Skewed(Part, Part),
    /// They share a register, and the two opcodes differ.
    OtherOpcode(Part, Part),
}

/// Some of an instruction's registers.
#[derive(Clone, Copy)]
pub enum Part {
    /// The VGPRs and AGPRs that it writes.
    VectorResults,
    /// The SGPRs, `vcc` and `exec` that it writes.
    ScalarResults,
    /// The operands that it reads.
    Inputs,
    /// `vcc`, where it reads that without naming it.
    Vcc,
    /// The operands that it reads in `vcc` or `exec`.
    Masks,
    /// The operands that it reads, but for a carry or a mask of lanes.
    Constants,
    /// That carry or mask.
    Carry,
    /// The first input, which DPP takes from other lanes.
    Permuted,
    /// The other inputs.
    Unpermuted,
    /// The third operand, which selects a lane.
    Lane,
    /// What a product is added to.
    Addend,
    /// A product's other inputs.
    Factors,
    /// What a wide store sends to memory.
    Data,
}

const fn by_passes(on: u8, first: Kind, second: Kind, link: Link, wait_states: [u8; 4]) -> Row {
    Row { on, first, second, link, wait_states, is_convention: false }
}

const fn row(on: u8, first: Kind, second: Kind, link: Link, wait_states: u8) -> Row {
    by_passes(on, first, second, link, [wait_states; 4])
}

const fn convention(row: Row) -> Row {
    Row { is_convention: true, ..row }
}

const ARITHMETIC: Kind = is(VALU).but(MATRIX);
const WRITES_SCALAR: Kind = is(VALU | WRITES_SGPR);
const COMPARES_TO_EXEC: Kind = is(VALU | WRITES_EXEC);
const MEMORY: Kind = is(MOVES_VGPRS);
/// A matrix product of anything but doubles, and one of singles.
const GEMM: Kind = is(MATRIX).but(DGEMM);
const SGEMM: Kind = GEMM.but(XDL);
const NOT_XDL: Kind = is(MATRIX).but(XDL);
const LARGE_DGEMM: Kind = is(DGEMM).but(SMALL_DGEMM);

const READ: Link = Overlap(VectorResults, Inputs);
const OVERWRITTEN: Link = Overlap(VectorResults, VectorResults);
const MULTIPLIED: Link = Overlap(VectorResults, Factors);
const ADDED_SKEWED: Link = Skewed(VectorResults, Addend);
const ADDEND_OVERWRITTEN: Link = Overlap(Addend, VectorResults);

/// From a matrix product to any use of its result but as an addend.
const CDNA2_RESULT: [u8; 4] = [5, 0, 11, 19];
const CDNA3_XDL_RESULT: [u8; 4] = [5, 7, 11, 19];
const CDNA4_XDL_RESULT: [u8; 4] = [5, 8, 12, 20];
const SGEMM_RESULT: [u8; 4] = [4, 6, 10, 18];
/// From a matrix product to a write of its addend.
const ADDEND_READ: [u8; 4] = [1, 3, 7, 15];

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    // Hardware registers and m0.
    row(ALL, is(SETREG), is(GETREG), SameHardwareRegister, 2),
    row(ALL, is(SETREG), is(SETREG), SameHardwareRegister, 2),
    row(ALL, is(SETVSKIP), is(GETREG | NAMES_MODE), Always, 2),
    row(ALL, is(SETREG | NAMES_TRAP_STATUS), is(RFE), Always, 1),
    row(ALL, is(SALU | WRITES_M0), is(READS_M0_EARLY), Always, 1),
    convention(row(ALL, is(SALU | WRITES_M0), is(BUFFER_TO_LDS), Always, 1)),

    // Vector arithmetic that writes scalar registers.
    row(ALL, WRITES_SCALAR, is(VMEM), Overlap(ScalarResults, Inputs), 5),
    row(ALL, WRITES_SCALAR, is(SELECTS_LANE), Overlap(ScalarResults, Lane), 4),
    row(ALL, WRITES_SCALAR, is(DIV_FMAS), Overlap(ScalarResults, Vcc), 4),
    row(ALL, is(VALU), is(TAKES_ZERO_FLAG), Overlap(ScalarResults, Masks), 5),
    row(ALL, COMPARES_TO_EXEC, is(DPP), Always, 5),
    row(FROM_CDNA3, is(VALU), is(VALU), Overlap(ScalarResults, Constants), 2),
    convention(row(FROM_CDNA3, WRITES_SCALAR, is(TAKES_MASK), Overlap(ScalarResults, Carry), 2)),
    row(FROM_CDNA3, COMPARES_TO_EXEC, is(LANE_ACCESS), Always, 4),
    row(CDNA4, COMPARES_TO_EXEC, is(PERMLANE), Always, 4),

    // Results that are not forwarded.
    row(ALL, is(VALU), is(DPP), Overlap(VectorResults, Permuted), 2),
    convention(row(ALL, is(VALU), is(DPP), Overlap(VectorResults, Unpermuted), 2)),
    convention(row(ALL, is(VALU), is(DPP), OVERWRITTEN, 2)),
    row(FROM_CDNA3, is(VALU), is(READS_LANE), READ, 1),
    row(CDNA4, is(VALU), is(PERMLANE), READ, 2),
    row(FROM_CDNA3, is(TRANSCENDENTAL), is(VALU).but(TRANSCENDENTAL), READ, 1),
    row(FROM_CDNA3, is(SHIFTS_RESULT), is(VALU), READ, 1),
    convention(row(FROM_CDNA3, is(PACKED), is(VALU), READ, 1)),
    convention(row(FROM_CDNA3, is(PACKED), is(VALU), OVERWRITTEN, 1)),

    // A wide store reads its data late.
    row(VEGA | CDNA1 | CDNA2, is(WIDE_STORE), is(VALU), Overlap(Data, VectorResults), 1),
    row(FROM_CDNA3, is(WIDE_STORE), is(VALU), Overlap(Data, VectorResults), 2),

    // Dot products.
    row(FROM_CDNA2, is(DOT), is(DOT), MULTIPLIED, 3),
    row(FROM_CDNA2, is(DOT), ARITHMETIC, OtherOpcode(VectorResults, Inputs), 3),
    row(FROM_CDNA2, is(DOT), ARITHMETIC, OtherOpcode(VectorResults, VectorResults), 3),
    row(FROM_CDNA2, is(DOT), MEMORY, READ, 3),

    // The first CDNA, where only AGPRs hold results and only two instructions reach them.
    row(CDNA1, COMPARES_TO_EXEC, is(ACCVGPR_WRITE), Always, 4),
    row(CDNA1, ARITHMETIC.but(ACCVGPR_WRITE), is(MATRIX), READ, 2),
    row(CDNA1, ARITHMETIC.but(ACCVGPR_WRITE), is(ACCVGPR_WRITE), READ, 2),
    row(CDNA1, is(MATRIX), is(MATRIX), ADDED_SKEWED, 2),
    row(CDNA1, is(MATRIX), is(MATRIX), Skewed(VectorResults, Factors), 4),
    by_passes(CDNA1, is(MATRIX), is(ACCVGPR_READ), READ, [4, 0, 10, 18]),
    by_passes(CDNA1, is(MATRIX), is(ACCVGPR_WRITE), OVERWRITTEN, [1, 0, 7, 15]),
    by_passes(CDNA1, is(MATRIX), is(ACCVGPR_WRITE), ADDEND_OVERWRITTEN, [0, 0, 5, 13]),
    row(CDNA1, is(ACCVGPR_WRITE), is(MATRIX), Overlap(VectorResults, Addend), 1),
    row(CDNA1, is(ACCVGPR_WRITE), is(MATRIX), MULTIPLIED, 3),
    row(CDNA1, is(ACCVGPR_WRITE), is(ACCVGPR_READ), READ, 3),
    row(CDNA1, is(ACCVGPR_READ), MEMORY, READ, 2),

    // Before a matrix product.
    row(CDNA1 | FROM_CDNA2, COMPARES_TO_EXEC, is(MATRIX), Always, 4),
    row(FROM_CDNA2, ARITHMETIC.but(DOT), is(MATRIX), READ, 2),

    // After one of anything but doubles, on CDNA 2.
    by_passes(CDNA2, GEMM, GEMM, ADDED_SKEWED, [2, 0, 8, 16]),
    by_passes(CDNA2, GEMM, is(DGEMM), ADDED_SKEWED, [3, 0, 9, 17]),
    by_passes(CDNA2, GEMM, is(MATRIX), MULTIPLIED, CDNA2_RESULT),
    by_passes(CDNA2, GEMM, ARITHMETIC, READ, CDNA2_RESULT),
    by_passes(CDNA2, GEMM, ARITHMETIC, OVERWRITTEN, CDNA2_RESULT),
    by_passes(CDNA2, GEMM, MEMORY, READ, CDNA2_RESULT),
    convention(by_passes(CDNA2, GEMM, MEMORY, OVERWRITTEN, CDNA2_RESULT)),
    by_passes(CDNA2, GEMM, ARITHMETIC, ADDEND_OVERWRITTEN, ADDEND_READ),
    convention(by_passes(CDNA2, GEMM, MEMORY, ADDEND_OVERWRITTEN, ADDEND_READ)),

    // After one of narrow inputs, from CDNA 3.
    by_passes(FROM_CDNA3, GEMM, is(MATRIX), Same(VectorResults, Addend), [2, 0, 0, 0]),
    by_passes(CDNA3, is(XDL), is(MATRIX), ADDED_SKEWED, [3, 5, 9, 17]),
    by_passes(CDNA4, is(XDL), is(MATRIX), ADDED_SKEWED, [3, 6, 10, 18]),
    by_passes(CDNA3, is(XDL), is(MATRIX), MULTIPLIED, CDNA3_XDL_RESULT),
    by_passes(CDNA3, is(XDL), ARITHMETIC, READ, CDNA3_XDL_RESULT),
    by_passes(CDNA3, is(XDL), ARITHMETIC, OVERWRITTEN, CDNA3_XDL_RESULT),
    by_passes(CDNA3, is(XDL), MEMORY, READ, CDNA3_XDL_RESULT),
    by_passes(CDNA4, is(XDL), is(MATRIX), MULTIPLIED, CDNA4_XDL_RESULT),
    by_passes(CDNA4, is(XDL), ARITHMETIC, READ, CDNA4_XDL_RESULT),
    by_passes(CDNA4, is(XDL), ARITHMETIC, OVERWRITTEN, CDNA4_XDL_RESULT),
    by_passes(CDNA4, is(XDL), MEMORY, READ, CDNA4_XDL_RESULT),
    convention(by_passes(FROM_CDNA3, is(XDL), MEMORY, OVERWRITTEN, CDNA3_XDL_RESULT)),
    by_passes(FROM_CDNA3, is(XDL), ARITHMETIC, ADDEND_OVERWRITTEN, ADDEND_READ),
    convention(by_passes(FROM_CDNA3, is(XDL), MEMORY, ADDEND_OVERWRITTEN, ADDEND_READ)),

    // After one of singles, from CDNA 3.
    by_passes(FROM_CDNA3, SGEMM, NOT_XDL, ADDED_SKEWED, [2, 4, 8, 16]),
    by_passes(FROM_CDNA3, SGEMM, is(MATRIX), MULTIPLIED, SGEMM_RESULT),
    by_passes(FROM_CDNA3, SGEMM, ARITHMETIC, READ, SGEMM_RESULT),
    by_passes(FROM_CDNA3, SGEMM, ARITHMETIC, OVERWRITTEN, SGEMM_RESULT),
    by_passes(FROM_CDNA3, SGEMM, MEMORY, READ, SGEMM_RESULT),

    // After one of doubles.
    row(FROM_CDNA2, is(DGEMM), is(FMA_F64), Always, 2),
    row(FROM_CDNA2, is(SMALL_DGEMM), is(SMALL_DGEMM), Same(VectorResults, Addend), 4),
    row(FROM_CDNA2, is(SMALL_DGEMM), is(DGEMM), ADDED_SKEWED, 4),
    row(FROM_CDNA2, is(SMALL_DGEMM), is(MATRIX), MULTIPLIED, 6),
    row(FROM_CDNA2, is(SMALL_DGEMM), ARITHMETIC, READ, 6),
    row(FROM_CDNA2, is(SMALL_DGEMM), ARITHMETIC, OVERWRITTEN, 6),
    row(FROM_CDNA2, is(SMALL_DGEMM), MEMORY, READ, 9),
    row(CDNA2 | CDNA3, LARGE_DGEMM, is(DGEMM), ADDED_SKEWED, 9),
    row(CDNA2 | CDNA3, LARGE_DGEMM, is(MATRIX), MULTIPLIED, 11),
    row(CDNA2 | CDNA3, LARGE_DGEMM, ARITHMETIC, READ, 11),
    row(CDNA4, LARGE_DGEMM, is(DGEMM), ADDED_SKEWED, 17),
    row(CDNA4, LARGE_DGEMM, is(MATRIX), MULTIPLIED, 19),
    row(CDNA4, LARGE_DGEMM, ARITHMETIC, READ, 19),
    row(FROM_CDNA2, LARGE_DGEMM, ARITHMETIC, OVERWRITTEN, 11),
    row(FROM_CDNA2, LARGE_DGEMM, MEMORY, READ, 18),
];
