//! The kinds of instruction that the rows of the table speak of.

use gpuobj_isa::{
    Access, Effects, Family, Instruction, Operation, RegisterId, Space, Special, Unit, Value,
};

/// A set of the constants below.
pub type Traits = u64;

macro_rules! traits {
    ($bit:expr;) => {};
    ($bit:expr; $(#[$doc:meta])* $name:ident $($rest:tt)*) => {
        $(#[$doc])* pub const $name: Traits = 1 << $bit;
        traits!($bit + 1; $($rest)*);
    };
}

traits! { 0;
    SALU
    /// Any vector arithmetic, matrix products included.
    VALU
    TRANSCENDENTAL
    DOT
    MATRIX
    /// A matrix product of 8-bit, 16-bit or reduced-precision inputs.
    XDL
    /// A matrix product of doubles.
    DGEMM
    /// One that is 4 by 4.
    SMALL_DGEMM
    FMA_F64
    DPP
    /// It places its result elsewhere than at bit 0, by SDWA or `op_sel`.
    SHIFTS_RESULT
    /// It is in the packed encoding, and takes the upper half of its first input.
    PACKED
    /// `v_readlane_b32` or `v_readfirstlane_b32`.
    READS_LANE
    /// `v_readlane_b32` or `v_writelane_b32`.
    SELECTS_LANE
    /// Any of those three.
    LANE_ACCESS
    PERMLANE
    DIV_FMAS
    /// Its last operand is a carry or a mask of lanes.
    TAKES_MASK
    /// It has `src_vccz` or `src_execz` as an input.
    TAKES_ZERO_FLAG
    ACCVGPR_READ
    ACCVGPR_WRITE
    /// Buffer, image, flat, global or scratch memory.
    VMEM
    /// Those, LDS and exports.
    MOVES_VGPRS
    /// Scalar memory.
    SMEM
    /// It sends more than two registers to memory, and takes no offset from an SGPR.
    WIDE_STORE
    /// It reads `m0` earlier than arithmetic does.
    READS_M0_EARLY
    /// A buffer load to LDS, which the ISA guides don't count among those.
    BUFFER_TO_LDS
    SETREG
    GETREG
    SETVSKIP
    RFE
    /// The hardware register that it names is `MODE`.
    NAMES_MODE
    /// The hardware register that it names is `TRAPSTS`.
    NAMES_TRAP_STATUS
    /// It writes an SGPR or `vcc`.
    WRITES_SGPR
    WRITES_EXEC
    WRITES_M0
}

/// The number of the hardware register in the bits of `s_setreg` or `s_getreg`.
pub fn hardware_register(bits: u64) -> u8 {
    bits as u8 & 63
}

/// The traits of an instruction whose first eight bytes are `bits`.
pub fn of(instruction: &Instruction, bits: u64, effects: &Effects) -> Traits {
    let mut traits = match effects.unit() {
        Unit::Scalar => scalar(instruction.mnemonic(), bits),
        Unit::Memory => memory(instruction, effects),
        Unit::Export => MOVES_VGPRS,
        Unit::Matrix => VALU | MATRIX | matrix(instruction.mnemonic()),
        Unit::Dot => vector(instruction, bits, effects) | DOT,
        Unit::Transcendental => vector(instruction, bits, effects) | TRANSCENDENTAL,
        _ => vector(instruction, bits, effects),
    };
    for access in effects.accesses().iter().filter(|access| access.is_written()) {
        traits |= match access.first {
            RegisterId::EXEC_LO | RegisterId::EXEC_HI => WRITES_EXEC,
            RegisterId::M0 => WRITES_M0,
            RegisterId::SCC => 0,
            _ if is_vector(access) => 0,
            _ => WRITES_SGPR,
        };
    }
    traits
}

/// Whether an access is to VGPRs or AGPRs.
#[inline]
pub fn is_vector(access: &Access) -> bool {
    access.first.index() < RegisterId::ACCUMULATOR.end
}

fn scalar(mnemonic: &str, bits: u64) -> Traits {
    const MODE: u8 = 1;
    const TRAP_STATUS: u8 = 3;
    let register = match hardware_register(bits) {
        MODE => NAMES_MODE,
        TRAP_STATUS => NAMES_TRAP_STATUS,
        _ => 0,
    };
    SALU | match mnemonic {
        "s_setreg_b32" | "s_setreg_imm32_b32" => SETREG | register,
        "s_getreg_b32" => GETREG | register,
        "s_setvskip" => SETVSKIP,
        "s_rfe_b64" | "s_rfe_restore_b64" => RFE,
        "s_sendmsg" | "s_sendmsghalt" | "s_ttracedata" => READS_M0_EARLY,
        "s_movrels_b32" | "s_movrels_b64" | "s_movreld_b32" | "s_movreld_b64" => READS_M0_EARLY,
        _ => 0,
    }
}

fn memory(instruction: &Instruction, effects: &Effects) -> Traits {
    let Some(memory) = effects.memory() else { return 0 };
    let accesses = effects.accesses();
    let takes_m0 = accesses.iter().any(|it| it.first == RegisterId::M0 && it.operand.is_none());
    let is_counter = || matches!(instruction.mnemonic(), "ds_append" | "ds_consume");
    let early = match (memory.space, memory.operation) {
        (Space::Buffer, Operation::LoadToLds) => BUFFER_TO_LDS,
        _ if takes_m0 && !is_counter() => READS_M0_EARLY,
        _ => 0,
    };
    match memory.space {
        Space::Scalar => SMEM,
        Space::Lds => MOVES_VGPRS | early,
        space => {
            const BUFFER_OFFSET: Option<u8> = Some(3);
            let has_offset =
                space == Space::Buffer && accesses.iter().any(|it| it.operand == BUFFER_OFFSET);
            let is_wide = matches!(memory.operation, Operation::Store | Operation::Atomic)
                && space != Space::Image
                && !has_offset
                && accesses.iter().any(is_wide_data);
            VMEM | MOVES_VGPRS | early | if is_wide { WIDE_STORE } else { 0 }
        }
    }
}

/// Whether an access of a store is to data of more than 64 bits. No address is as wide.
pub fn is_wide_data(access: &Access) -> bool {
    is_vector(access) && access.is_read() && access.count > 2
}

fn matrix(mnemonic: &str) -> Traits {
    match mnemonic {
        _ if mnemonic.starts_with("v_mfma_f64_4x4") => DGEMM | SMALL_DGEMM,
        _ if mnemonic.ends_with("f64") => DGEMM,
        _ if has_single_inputs(mnemonic) => 0,
        _ => XDL,
    }
}

fn has_single_inputs(mnemonic: &str) -> bool {
    mnemonic.ends_with("f32") && !mnemonic.ends_with("_xf32")
}

/// The passes of four cycles that a matrix product takes, as 0, 1, 2 or 3 for 2, 4, 8 or 16.
pub fn passes(instruction: &Instruction, is_cdna3_or_later: bool) -> u8 {
    /// `cbsz` and `blgp` name an 8-bit format below this.
    const SIX_BITS: i64 = 2;
    let mnemonic = instruction.mnemonic();
    if mnemonic.contains("_4x4x") {
        return 0;
    }
    let is_narrow = |name| instruction.modifiers().any(|m| m.name == name && m.value >= SIX_BITS);
    let is_slow = !is_cdna3_or_later
        || has_single_inputs(mnemonic)
        || mnemonic.contains("_2b_")
        || mnemonic.contains("_4b_")
        || mnemonic.ends_with("f8f6f4") && !(is_narrow("cbsz") && is_narrow("blgp"));
    1 + u8::from(mnemonic.contains("_32x32x")) + u8::from(is_slow)
}

fn vector(instruction: &Instruction, bits: u64, effects: &Effects) -> Traits {
    let mnemonic = instruction.mnemonic();
    let (stem, suffix) = mnemonic.rsplit_once('_').unwrap_or_default();
    let (stem, encoding) = match suffix {
        "e32" => (stem, 0),
        "dpp" => (stem, DPP),
        "sdwa" => (stem, sdwa(instruction)),
        "e64" => (stem, op_sel(instruction, bits)),
        _ => (mnemonic, op_sel(instruction, bits)),
    };
    let kind = match stem {
        "v_readlane_b32" => LANE_ACCESS | READS_LANE | SELECTS_LANE,
        "v_readfirstlane_b32" => LANE_ACCESS | READS_LANE,
        "v_writelane_b32" => LANE_ACCESS | SELECTS_LANE,
        "v_permlane16_swap_b32" | "v_permlane32_swap_b32" => PERMLANE,
        "v_div_fmas_f32" | "v_div_fmas_f64" => DIV_FMAS,
        "v_fma_f64" | "v_fmac_f64" => FMA_F64,
        "v_accvgpr_read_b32" => ACCVGPR_READ,
        "v_accvgpr_write_b32" => ACCVGPR_WRITE,
        "v_cndmask_b32" | "v_addc_co_u32" | "v_subb_co_u32" | "v_subbrev_co_u32" => TAKES_MASK,
        _ if stem.starts_with("v_interp_") => READS_M0_EARLY,
        _ => zero_flag(instruction, effects),
    };
    VALU | encoding | kind
}

fn zero_flag(instruction: &Instruction, effects: &Effects) -> Traits {
    let is_mask = |access: &Access| {
        matches!(access.first, RegisterId::VCC_LO | RegisterId::EXEC_LO)
            && access.operand.is_some()
            && !access.is_written()
    };
    let is_flag = |value| matches!(value, Value::Special(Special::Vccz | Special::Execz));
    let takes_flag = effects.accesses().iter().any(is_mask)
        && instruction.operands().any(|operand| is_flag(operand.value));
    if takes_flag { TAKES_ZERO_FLAG } else { 0 }
}

fn sdwa(instruction: &Instruction) -> Traits {
    const DWORD: i64 = 6;
    let is_part = instruction.modifiers().any(|it| it.name == "dst_sel" && it.value != DWORD);
    if is_part { SHIFTS_RESULT } else { 0 }
}

fn op_sel(instruction: &Instruction, bits: u64) -> Traits {
    /// In VOP3, the bit of `op_sel` for the result. In VOP3P, that of `op_sel_hi` for the first input.
    const UPPER_RESULT: u64 = 1 << 14;
    const UPPER_FIRST_INPUT: u64 = 1 << 59;
    let has_op_sel = || instruction.modifiers().any(|modifier| modifier.name == "op_sel");
    match instruction.family() {
        Family::Vop3 if bits & UPPER_RESULT != 0 && has_op_sel() => SHIFTS_RESULT,
        Family::Vop3p
            if bits & UPPER_FIRST_INPUT != 0 && !instruction.mnemonic().starts_with("v_acc") =>
        {
            PACKED
        }
        _ => 0,
    }
}
