//! The registers and constants that the assembler takes for an operand.

use std::cell::Cell;
use std::ops::Range;

use gpuobj_isa::rules::{Bank, Class, Context, Dialect, LITERAL, LITERAL64, Number, Rule, Slot};
use gpuobj_isa::{Family, Instruction, Register, RegisterFile, Special, Value};
use gpuobj_target::Generation::{Gfx7, Gfx9, Gfx10, Gfx11, Gfx12};

/// A set of the kinds below.
type Kinds = u16;
const VECTOR: Kinds = 1;
/// Numbered scalar registers, and `vcc`.
const SCALAR: Kinds = 1 << 1;
const M0: Kinds = 1 << 2;
const EXEC: Kinds = 1 << 3;
const NULL: Kinds = 1 << 4;
/// Read-only values, such as `src_scc` and `src_shared_base`.
const STATUS: Kinds = 1 << 5;
const INLINE: Kinds = 1 << 6;
const LONG: Kinds = 1 << 7;
const LONG64: Kinds = 1 << 8;
const SCALAR_REGISTER: Kinds = SCALAR | M0 | EXEC | NULL;
const ANY: Kinds = Kinds::MAX;

/// In the general code, VGPRs start here.
const FIRST_VECTOR: u32 = 256;
/// The codes of the inline constants from -16 to 64.
const INTEGERS: Range<u32> = 128..209;
const LITERAL_CODE: u8 = 255;

pub(super) struct Operand {
    pub slot: &'static Slot,
    pub class: Class,
    kinds: Kinds,
    is_source: bool,
    /// Whether it is a matrix's accumulator, which shares the bit for AGPRs with the result.
    is_accumulator: bool,
    /// The VGPR and the AGPR after the last that it may name.
    vector_end: u32,
    accumulator_end: u32,
    /// Two runs of its field's values that the assembler takes whatever the other operands are.
    /// Most operands have one of them, and need no closer look.
    free: [Range<u32>; 2],
    /// What has been found for the values that name scalar registers.
    known: [Cell<Option<Verdict>>; 128],
}

/// What the assembler makes of one operand, whatever the others are.
#[derive(Clone, Copy)]
enum Verdict {
    Refused,
    Taken,
    /// It is taken if the [`Bus`] has room for this code.
    OnBus(u8),
}

impl Verdict {
    fn taken_if(is_taken: bool) -> Self {
        if is_taken { Self::Taken } else { Self::Refused }
    }
}

/// The distinct scalar values that a vector instruction has read so far, of the few that it may.
#[derive(Clone, Copy)]
pub(super) struct Bus {
    room: u8,
    /// Operand codes, each with its number of registers.
    read: [Option<(u8, u8)>; 2],
}

impl Bus {
    pub fn of(instruction: &Instruction) -> Self {
        const WIDE_SHIFTS: [&str; 3] = ["v_lshlrev_b64", "v_lshrrev_b64", "v_ashrrev_i64"];
        let context = instruction.fields().context();
        let mnemonic = instruction.mnemonic();
        let is_narrow = context.dialect.generation < Gfx10
            || WIDE_SHIFTS.iter().any(|shift| mnemonic.starts_with(shift));
        let room = if is_narrow { 1 } else { 2 };
        // These read `vcc` or `m0` without an operand for it.
        let has_hidden_source = mnemonic.starts_with("v_div_fmas")
            || mnemonic.starts_with("v_movrel")
            || instruction.family() == Family::Vopd && instruction.to_string().contains("cndmask");
        let room = if mnemonic.starts_with("v_") { room } else { u8::MAX };
        let mut bus = Self { room: room - u8::from(has_hidden_source), read: [None; 2] };
        // A literal that is always there counts as one that an operand's code asks for.
        match instruction.fields().slots().map(Slot::literal_size).max() {
            Some(4) => _ = bus.read(LITERAL_CODE, 1),
            Some(8) => _ = bus.read(LITERAL_CODE - 1, 2),
            _ => {}
        }
        bus
    }

    fn read(&mut self, code: u8, count: u8) -> bool {
        if self.read.contains(&Some((code, count))) {
            return true;
        }
        self.read = [Some((code, count)), self.read[0]];
        self.room.checked_sub(1).map(|room| self.room = room).is_some()
    }
}

impl Operand {
    pub fn of(instruction: &Instruction, position: usize, slot: &'static Slot) -> Option<Self> {
        let Rule::Register(class) = slot.rule else { return None };
        let is_scalar_result = position < 2
            && instruction.mnemonic() != "v_writelane_b32"
            && match class.bank {
                Bank::Source => slot.field.width() <= 8,
                bank => matches!(bank, Bank::Vcc | Bank::SdwaResult),
            };
        let kinds = match instruction.mnemonic().starts_with("v_") {
            true if is_scalar_result => SCALAR | NULL,
            true => vector_source_kinds(instruction, position, class),
            false => other_kinds(instruction, position),
        };
        let dialect = instruction.fields().context().dialect;
        let has_accumulators = dialect.generation == Gfx9
            && (dialect.aligned_tuples || instruction.mnemonic().starts_with("v_"));
        let accumulator_end = if has_accumulators { FIRST_VECTOR } else { 0 };
        let vector_end =
            if has_low_registers(instruction, class) { FIRST_VECTOR / 2 } else { FIRST_VECTOR };
        let is_aligned = class.dwords == 1 || class.dwords > 1 && !dialect.aligned_tuples;
        let vectors = if is_aligned { vector_end + 1 - u32::from(class.dwords) } else { 0 };
        let is_general = class.bank == Bank::Source && slot.field.width() >= 8;
        let is_number = !matches!(class.number, Number::Code | Number::Code16);
        let free = [
            match class.bank {
                Bank::Off => 0..u32::MAX,
                Bank::Vector if kinds & VECTOR != 0 || slot.field.width() <= 8 => 0..vectors,
                Bank::Source if kinds & VECTOR != 0 => FIRST_VECTOR..FIRST_VECTOR + vectors,
                _ => 0..0,
            },
            if is_general && is_number && kinds & INLINE != 0 { INTEGERS } else { 0..0 },
        ];
        let is_source = !is_scalar_result;
        let is_accumulator = position == 3 && instruction.mnemonic().starts_with("v_mfma");
        Some(Self {
            slot,
            class,
            kinds,
            is_source,
            is_accumulator,
            vector_end,
            accumulator_end,
            free,
            known: [const { Cell::new(None) }; _],
        })
    }

    pub fn is_lane_mask(&self) -> bool {
        self.class.dwords == 0
    }

    #[inline]
    pub fn value(&self, context: &Context) -> Option<Value> {
        self.class.decode(self.slot.field.get(context.words), context.dialect)
    }

    /// Whether the assembler takes the operand's text, and gives it the same code.
    #[inline]
    pub fn is_written(&self, context: &Context, bus: &mut Bus) -> bool {
        let code = self.slot.field.get(context.words);
        if self.free[0].contains(&code) | self.free[1].contains(&code) {
            return true;
        }
        let known = self.known.get(code as usize).and_then(Cell::get);
        match known.unwrap_or_else(|| self.judge(code, context)) {
            Verdict::Refused => false,
            Verdict::Taken => true,
            Verdict::OnBus(code) => bus.read(code, self.count(context.dialect)),
        }
    }

    fn count(&self, dialect: Dialect) -> u8 {
        if self.is_lane_mask() { dialect.mask_dwords() } else { self.class.dwords }
    }

    #[inline(never)]
    fn judge(&self, code: u32, context: &Context) -> Verdict {
        let dialect = context.dialect;
        let value = self.class.decode(code, dialect);
        let verdict = match value {
            Some(Value::Register(register)) if is_vector(register) => {
                let is_aligned =
                    register.count == 1 || register.index % 2 == 0 || !dialect.aligned_tuples;
                let end = u32::from(register.index) + u32::from(register.count);
                let is_chosen = self.kinds & VECTOR != 0 || self.slot.field.width() <= 8;
                let limit = match register.file {
                    RegisterFile::Vector => self.vector_end,
                    _ => self.accumulator_end,
                };
                let exists = end <= limit && !self.class.is_undefined(code);
                Verdict::taken_if(is_chosen && is_aligned && exists)
            }
            Some(value) => self.judge_scalar(value, code, context),
            None => Verdict::Refused,
        };
        if let (Some(known), Some(Value::Register(_) | Value::Special(_))) =
            (self.known.get(code as usize), value)
        {
            known.set(Some(verdict));
        }
        verdict
    }

    fn judge_scalar(&self, value: Value, code: u32, context: &Context) -> Verdict {
        const VCC: u32 = 106;
        const SDWA_EXPLICIT: u32 = 1 << 7;
        let (dialect, number) = (context.dialect, self.class.number);
        let code = match self.class.bank {
            Bank::Pair => code << 1,
            Bank::Quad => code << 2,
            Bank::Sdwa => code % FIRST_VECTOR,
            Bank::Vcc => VCC,
            Bank::M0 => return Verdict::Taken,
            Bank::SdwaResult if code == 0 => VCC,
            Bank::SdwaResult if code < SDWA_EXPLICIT || code == SDWA_EXPLICIT | VCC => {
                return Verdict::Refused;
            }
            Bank::SdwaResult => code - SDWA_EXPLICIT,
            _ if self.is_accumulator => code % (2 * FIRST_VECTOR),
            _ => code,
        };
        // The bit that chooses an AGPR or a half means nothing here.
        let Ok(code) = u8::try_from(code) else { return Verdict::Refused };
        let count = self.count(dialect);
        let is_decorated = || self.slot.decorations(context.words).contains(&true);
        let kind = match value {
            Value::Register(register) if is_whole_tuple(register, code, dialect) => SCALAR,
            Value::Special(special) => special_kind(special, count, dialect),
            LITERAL if is_literal_written(number, context.literal, is_decorated(), dialect) => LONG,
            LITERAL64 if is_literal64_written(number, context.literal, dialect) => LONG64,
            Value::Float(_) if matches!(number, Number::I16 | Number::Raw32) => {
                return Verdict::Refused;
            }
            Value::Integer(_) | Value::Float(_) => INLINE,
            _ => return Verdict::Refused,
        };
        let takes_bus = self.is_source && kind & (INLINE | NULL) == 0;
        match self.kinds & kind != 0 {
            true if takes_bus => Verdict::OnBus(code),
            is_taken => Verdict::taken_if(is_taken),
        }
    }
}

/// From gfx11 the short encodings of 16-bit operations reach only the lower VGPRs. With true16 off,
/// the text can name the others all the same.
fn has_low_registers(instruction: &Instruction, class: Class) -> bool {
    let (mnemonic, dialect) = (instruction.mnemonic(), instruction.fields().context().dialect);
    dialect.generation >= Gfx11
        && !dialect.true16
        && matches!(instruction.family(), Family::Vop1 | Family::Vop2 | Family::Vopc)
        && matches!(class.bank, Bank::Vector | Bank::Source)
        && mnemonic.contains("16")
        && (!mnemonic.starts_with("v_cvt") || mnemonic.ends_with("_dpp"))
}

pub(super) fn is_vector(register: Register) -> bool {
    matches!(register.file, RegisterFile::Vector | RegisterFile::Accumulator)
}

/// Whether scalar registers exist, and their code has none of the low bits that the hardware ignores.
fn is_whole_tuple(register: Register, code: u8, dialect: Dialect) -> bool {
    let available = match (register.file, dialect.generation) {
        (RegisterFile::TrapTemporary, _) if register.count == 3 => 0,
        (RegisterFile::TrapTemporary, generation) if generation < Gfx9 => 12,
        (RegisterFile::TrapTemporary, _) => 16,
        (_, generation) if generation <= Gfx7 => 104,
        (_, generation) if generation <= Gfx9 => 102,
        _ => 106,
    };
    let alignment = register.count.next_power_of_two().min(4);
    code.is_multiple_of(alignment) && register.index + u16::from(register.count) <= available
}

/// No kind at all for a register that the assembler doesn't have on this processor.
fn special_kind(special: Special, count: u8, dialect: Dialect) -> Kinds {
    use Special::*;
    let generation = dialect.generation;
    match special {
        Vcc | VccLo | VccHi => SCALAR,
        FlatScratch | FlatScratchLo | FlatScratchHi if (Gfx7..=Gfx9).contains(&generation) => {
            SCALAR
        }
        Exec | ExecLo | ExecHi => EXEC,
        Special::M0 => self::M0,
        Null if generation >= Gfx10 && count <= 2 => NULL,
        SharedBase | SharedLimit | PrivateBase | PrivateLimit if generation >= Gfx9 => STATUS,
        FlatScratchBaseLo | FlatScratchBaseHi if dialect.literal64 => STATUS,
        Scc if count == 1 => STATUS,
        Vccz | Execz if count == 1 && generation < Gfx11 => STATUS,
        _ => 0,
    }
}

/// Whether a 32-bit literal's text is neither cut short nor taken for an inline constant.
fn is_literal_written(number: Number, bits: u64, is_decorated: bool, dialect: Dialect) -> bool {
    let looks_inline = |number: Number| number.is_marked(bits, dialect);
    match number {
        // Another operand has made the literal a long one.
        _ if bits >> 32 != 0 => false,
        Number::F64 if is_decorated => false,
        Number::B32 => !(is_decorated && looks_inline(Number::B32)),
        Number::I64 => !(looks_inline(number) || dialect.literal64 && bits >> 31 != 0),
        Number::F64 => !looks_inline(Number::I64) && !Number::I64.is_marked(bits << 32, dialect),
        Number::I16 | Number::F16 | Number::Bf16 | Number::F16Wide | Number::Bf16Wide => {
            bits >> 16 == 0 && !looks_inline(number)
        }
        Number::Code => false,
        _ => !looks_inline(number) && !looks_inline(Number::B32),
    }
}

/// The assembler writes a 64-bit literal only for a value that nothing shorter holds.
fn is_literal64_written(number: Number, bits: u64, dialect: Dialect) -> bool {
    let needs_both_halves = match number {
        Number::I64 => i32::try_from(bits as i64).is_err(),
        Number::F64 => bits as u32 != 0 && i32::try_from(bits as i64).is_err(),
        _ => false,
    };
    needs_both_halves && bits >> 32 != 0 && !Number::I64.is_marked(bits, dialect)
}

fn vector_source_kinds(instruction: &Instruction, position: usize, class: Class) -> Kinds {
    let dialect = instruction.fields().context().dialect;
    let mnemonic = instruction.mnemonic();
    let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| mnemonic.starts_with(prefix));
    let is_long = matches!(instruction.family(), Family::Vop3 | Family::Vop3p);
    let is_dpp = mnemonic.ends_with("_dpp");
    let has_no_literal =
        is_long && dialect.generation < Gfx10 || is_dpp || instruction.family() == Family::Vopd3;
    let kinds = match position {
        _ if class.dwords == 0 => SCALAR | NULL | EXEC,
        3.. if class.dwords == 2 && is(&["v_cndmask", "v_addc", "v_subb"]) => SCALAR | EXEC,
        _ if !matches!(
            class.bank,
            Bank::Source
                | Bank::LowSource
                | Bank::AccumulatorSource
                | Bank::SourceHalf
                | Bank::ShortSourceHalf
                | Bank::Sdwa
        ) =>
        {
            VECTOR
        }
        3 if is(&["v_mfma", "v_wmma"]) && dialect.aligned_tuples | is(&["v_wmma"]) => {
            VECTOR | INLINE
        }
        _ if is(&["v_mfma", "v_smfmac", "v_wmma", "v_swmmac"]) => VECTOR,
        _ if class.dwords > 2 => VECTOR,
        1 if is(&["v_readlane", "v_readfirstlane", "v_movrels", "v_swap", "v_permlane"]) => VECTOR,
        1 if is(&["v_accvgpr_read", "v_accvgpr_mov"]) => VECTOR,
        1 if is(&["v_accvgpr_write"]) && !dialect.aligned_tuples => VECTOR | INLINE,
        1 if is(&["v_writelane"]) => ANY & !VECTOR,
        2 if is(&["v_readlane", "v_writelane"]) => SCALAR_REGISTER | INLINE,
        _ if is(&["v_permlane"]) && mnemonic.contains("_var_") => VECTOR,
        _ if is(&["v_permlane", "v_s_"]) => ANY & !VECTOR,
        1 if is(&["v_cvt_scale_pk"]) => VECTOR,
        // The assembler gives these the wrong code for some constants.
        1 if is(&[
            "v_cvt_scalef32_sr",
            "v_cvt_pk_bf8_f16",
            "v_cvt_pk_fp8_f16",
            "v_pk_fmac_f16",
        ]) =>
        {
            VECTOR | SCALAR_REGISTER
        }
        1 if is(&["v_cvt_f32_f16"]) && dialect.generation <= Gfx7 => VECTOR | SCALAR_REGISTER,
        2 if is_dpp && is(&["v_ldexp_f16"]) => VECTOR,
        ..3 if is_dpp && (dialect.generation < Gfx12 || is(&["v_fma_mix"])) => VECTOR,
        3 if is_dpp && dialect.generation < Gfx12 && mnemonic.contains("_co_") => VECTOR,
        _ => ANY,
    };
    match (has_no_literal, is_long) {
        (true, _) => kinds & !(LONG | LONG64),
        (false, true) => kinds & !LONG64,
        (false, false) => kinds,
    }
}

fn other_kinds(instruction: &Instruction, position: usize) -> Kinds {
    const NO_CONSTANTS: [&str; 8] = [
        "s_setpc",
        "s_set_pc",
        "s_rfe",
        "s_movrels",
        "s_cbranch_join",
        "s_cbranch_g_fork",
        "s_swappc",
        "s_swap_pc",
    ];
    let dialect = instruction.fields().context().dialect;
    let mnemonic = instruction.mnemonic();
    let slot = instruction.fields().slots().nth(position);
    let is_tuple = slot.is_some_and(|slot| {
        matches!(slot.rule, Rule::Register(class) if matches!(class.bank, Bank::Pair | Bank::Quad))
    });
    // On gfx6 and gfx7 the result of scalar arithmetic is a pair too, and that may be `exec`.
    let is_arithmetic = matches!(instruction.family(), Family::Sop1 | Family::Sop2);
    match instruction.family() {
        _ if is_tuple && !is_arithmetic => SCALAR,
        Family::Smem if position == 0 => SCALAR,
        Family::Smem => SCALAR | M0 | NULL,
        Family::Flat => VECTOR | SCALAR,
        Family::Mubuf | Family::Mtbuf => VECTOR | SCALAR_REGISTER | INLINE,
        Family::Sopk if mnemonic.starts_with("s_waitcnt") && dialect.generation >= Gfx11 => NULL,
        _ if NO_CONSTANTS.iter().any(|prefix| mnemonic.starts_with(prefix)) => SCALAR,
        _ if mnemonic.contains("_barrier") => M0 | INLINE | if position == 0 { 0 } else { SCALAR },
        _ => ANY,
    }
}
