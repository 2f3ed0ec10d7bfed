//! Typed operands.

/// One operand, in the order that the text shows them.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Operand {
    /// What it names.
    pub value: Value,
    /// `-x`
    pub negate: bool,
    /// `|x|`
    pub absolute: bool,
    /// `sext(x)`
    pub sign_extend: bool,
}

/// What an operand names.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// Numbered registers.
    Register(Register),
    /// A register that has a name.
    Special(Special),
    /// An inline integer constant, from -16 to 64.
    Integer(i64),
    /// An inline floating-point constant, which takes the operand's format.
    Float(f64),
    /// The 32 or 64 bits that follow the instruction, as they are stored.
    Literal(u64),
    /// A field of the instruction: an offset, or the bits behind text such as `vmcnt(0)`.
    Immediate(i64),
    /// A branch's distance in bytes, from the end of the instruction.
    BranchOffset(i64),
    /// An address or export source that is not used.
    Off,
}

/// A run of numbered registers, such as `v[4:7]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Register {
    /// Which registers.
    pub file: RegisterFile,
    /// The first one. On gfx125x this leaves out the bits that `s_set_vgpr_msb` supplies.
    pub index: u16,
    /// How many 32-bit registers.
    pub count: u8,
    /// Which 16 bits, in true16 syntax.
    pub half: Option<Half>,
}

/// A set of numbered registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RegisterFile {
    /// `s0`
    Scalar,
    /// `v0`
    Vector,
    /// `a0`
    Accumulator,
    /// `ttmp0`
    TrapTemporary,
}

/// Half of a vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    /// `.l`
    Low,
    /// `.h`
    High,
}

macro_rules! specials {
    ($($variant:ident $name:literal)*) => {
        /// A register that has a name. One without `Lo` or `Hi` is the whole pair.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Special {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl Special {
            /// The name in assembly.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

specials! {
    Vcc "vcc"  VccLo "vcc_lo"  VccHi "vcc_hi"
    Exec "exec"  ExecLo "exec_lo"  ExecHi "exec_hi"
    FlatScratch "flat_scratch"  FlatScratchLo "flat_scratch_lo"  FlatScratchHi "flat_scratch_hi"
    XnackMask "xnack_mask"  XnackMaskLo "xnack_mask_lo"  XnackMaskHi "xnack_mask_hi"
    Tba "tba"  TbaLo "tba_lo"  TbaHi "tba_hi"
    Tma "tma"  TmaLo "tma_lo"  TmaHi "tma_hi"
    M0 "m0"  Null "null"
    FlatScratchBaseLo "src_flat_scratch_base_lo"  FlatScratchBaseHi "src_flat_scratch_base_hi"
    SharedBase "src_shared_base"  SharedLimit "src_shared_limit"
    PrivateBase "src_private_base"  PrivateLimit "src_private_limit"
    PopsExitingWaveId "src_pops_exiting_wave_id"
    Vccz "src_vccz"  Execz "src_execz"  Scc "src_scc"
    LdsDirect "src_lds_direct"
}

/// A setting that the text shows after the operands, such as `offset:16` or `glc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Modifier {
    /// The name in assembly. `mul` and `div` are `omod`, and DPP controls are `dpp_ctrl`.
    pub name: &'static str,
    /// The field's value: 1 for a flag, and a bit for each element of a list such as `op_sel`.
    pub value: i64,
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self { value, negate: false, absolute: false, sign_extend: false }
    }
}
