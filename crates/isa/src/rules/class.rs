//! Register operands: from a field's code to a register, an inline constant or a literal.

use gpuobj_target::Generation;

use super::number::floats;
use super::{Dialect, Number, Text};
use crate::operand::{Half, Register, RegisterFile, Special, Value};

/// What [`Class::decode`] gives for a 32-bit literal, whose bits it cannot see.
pub const LITERAL: Value = Value::Literal(32);
/// The same for a 64-bit literal.
pub const LITERAL64: Value = Value::Literal(64);

/// How a field's code selects an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Bank {
    /// A VGPR's number. Bit 8 selects the AGPR instead.
    Vector,
    /// A VGPR's number below 128, because true16 has taken bit 7.
    LowVector,
    /// An AGPR's number.
    Accumulator,
    /// The general code: scalar registers and constants, then VGPRs from 256. Bit 9 selects AGPRs.
    Source,
    /// The general code, where VGPRs from 128 are undefined because true16 has taken bit 7.
    LowSource,
    /// The general code, with AGPRs from 256.
    AccumulatorSource,
    /// The general code without its lowest bit.
    Pair,
    /// The general code without its lowest two bits.
    Quad,
    /// A VGPR's number, then a bit for its upper half.
    VectorHalf,
    /// Seven bits of a VGPR's number, then a bit for its upper half.
    ShortVectorHalf,
    /// The general code, then a bit for a VGPR's upper half.
    SourceHalf,
    /// The general code, where bit 7 of a VGPR's number selects its upper half.
    ShortSourceHalf,
    /// A VGPR's number, or with bit 8 a scalar register or inline constant.
    Sdwa,
    /// `vcc`, or with bit 7 a scalar register.
    SdwaResult,
    /// The second result of a dual instruction, then the lowest bit of the first, which it negates.
    DualResult,
    /// `vcc`, which no field encodes.
    Vcc,
    /// `m0`, which the form's fixed bits name.
    M0,
    /// `off`, which no field encodes.
    Off,
}

/// The kind of a register operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Class {
    pub bank: Bank,
    /// How many registers; 0 stands for a lane mask, which takes one or two by wave size.
    pub dwords: u8,
    /// How many more must exist after them. Matrix sources are checked at their widest format.
    pub spare: u8,
    pub number: Number,
}

impl Class {
    pub const fn new(bank: Bank, dwords: u8) -> Self {
        Self { bank, dwords, spare: 0, number: Number::B32 }
    }

    /// `None` if the code names nothing.
    #[inline]
    pub fn decode(self, code: u32, dialect: Dialect) -> Option<Value> {
        use RegisterFile::{Accumulator, Vector};
        let count = if self.dwords == 0 { dialect.mask_dwords() } else { self.dwords };
        let bit = |position: u32| code >> position & 1 == 1;
        let vector = |accumulator: bool, index: u32| {
            let (file, index) =
                (if accumulator { Accumulator } else { Vector }, index as u16 & 255);
            // VGPRs go on to v1023 in LLVM, which lets a tuple run past v255 on every processor.
            let fits = !accumulator || index + u16::from(count + self.spare) <= 256;
            fits.then_some(Value::Register(Register { file, index, count, half: None }))
        };
        let half = |index: u32, high: bool| {
            let half = Some(if high { Half::High } else { Half::Low });
            Some(Value::Register(Register { file: Vector, index: index as u16, count: 1, half }))
        };
        let scalar = |code: u32| match scalar(code as u8, count + self.spare, dialect)? {
            Value::Integer(_) | Value::Float(_) | LITERAL
                if matches!(self.number, Number::Code | Number::Code16) =>
            {
                Some(Value::Immediate((code % 256).into()))
            }
            value => Some(value),
        };
        match self.bank {
            Bank::Vector => vector(bit(8), code),
            Bank::LowVector => vector(false, code).filter(|_| !bit(7)),
            Bank::Accumulator => vector(true, code),
            Bank::Source | Bank::LowSource if bit(8) => vector(bit(9), code),
            Bank::AccumulatorSource if bit(8) => vector(true, code),
            Bank::SourceHalf if bit(8) => half(code & 255, bit(9)),
            Bank::ShortSourceHalf if bit(8) => half(code & 127, bit(7)),
            Bank::Source
            | Bank::LowSource
            | Bank::AccumulatorSource
            | Bank::SourceHalf
            | Bank::ShortSourceHalf => scalar(code),
            Bank::Pair => scalar(code << 1),
            Bank::Quad => scalar(code << 2),
            Bank::VectorHalf => half(code & 255, bit(8)),
            Bank::ShortVectorHalf => half(code & 127, bit(7)),
            Bank::Sdwa if bit(8) => scalar(code).filter(|&value| value != LITERAL),
            Bank::Sdwa => vector(false, code),
            Bank::SdwaResult if bit(7) => scalar(code & 127),
            Bank::SdwaResult | Bank::Vcc => scalar(VCC.into()),
            Bank::DualResult => vector(false, code << 1 | u32::from(!bit(7))),
            Bank::M0 => Some(Value::Special(Special::M0)),
            Bank::Off => Some(Value::Off),
        }
    }

    /// Whether LLVM decodes the code but marks it as not belonging to the operand.
    pub fn is_undefined(self, code: u32) -> bool {
        self.bank == Bank::LowSource && code >= 256 + 128
    }

    /// Writes anything that [`Class::decode`] gives but a literal.
    #[inline]
    pub fn write(self, value: Value, text: &mut Text) {
        match value {
            Value::Register(register) => write_register(register, text),
            Value::Special(special) => _ = text.str(special.name()),
            Value::Integer(integer) => _ = text.signed(integer as i32),
            Value::Float(float) => self.number.write_float(float, text),
            Value::Immediate(code) => _ = text.hex(code as u64),
            _ => _ = text.str("off"),
        }
    }
}

const VCC: u8 = 106;

/// The lower half of the general code.
fn scalar(code: u8, count: u8, dialect: Dialect) -> Option<Value> {
    use Generation::{Gfx7, Gfx8, Gfx9, Gfx10, Gfx11};
    use Special::*;
    let generation = dialect.generation;
    let sgprs = match generation {
        Gfx8 | Gfx9 => 102,
        _ if generation >= Gfx10 => 106,
        _ => 104,
    };
    let first_ttmp = if generation >= Gfx9 { 108 } else { 112 };
    let (m0, null) = if generation >= Gfx11 { (125, 124) } else { (124, 125) };
    // Like the hardware, ignore the bits that misalign a tuple.
    let tuple = |file, index: u8, limit| {
        let index = index & !(count.next_power_of_two().min(4) - 1);
        let register = Register { file, index: index.into(), count, half: None };
        (index + count <= limit).then_some(Value::Register(register))
    };
    let pair = |whole, low, high| match (count, code % 2) {
        (1, 0) => Some(low),
        (1, _) => Some(high),
        (2, 0) => Some(whole),
        _ => None,
    };
    let special = match code {
        _ if code < sgprs => {
            let limit = if dialect.llvm23 && count > 2 { VCC + 2 } else { VCC };
            return tuple(RegisterFile::Scalar, code, limit);
        }
        ..124 if code >= first_ttmp && count == 3 && dialect.llvm23 => return None,
        ..124 if code >= first_ttmp => {
            // LLVM takes three of them for eight.
            let limit = if count == 3 { 12 } else { 16 };
            return tuple(RegisterFile::TrapTemporary, code - first_ttmp, limit);
        }
        128..=192 => return Some(Value::Integer(i64::from(code) - 128)),
        193..=208 => return Some(Value::Integer(192 - i64::from(code))),
        240..=248 => {
            return floats(dialect).get(usize::from(code - 240)).map(|f| Value::Float(f.value));
        }
        254 if dialect.literal64 => return Some(LITERAL64),
        255 => return Some(LITERAL),
        _ if code == null && generation >= Gfx8 => Null,
        _ if count > 2 => return None,
        _ if code == m0 && count == 1 => M0,
        102 | 103 => pair(FlatScratch, FlatScratchLo, FlatScratchHi)?,
        104 | 105 if generation == Gfx7 => pair(FlatScratch, FlatScratchLo, FlatScratchHi)?,
        104 | 105 if generation >= Gfx8 => pair(XnackMask, XnackMaskLo, XnackMaskHi)?,
        VCC | 107 => pair(Vcc, VccLo, VccHi)?,
        108 | 109 => pair(Tba, TbaLo, TbaHi)?,
        110 | 111 => pair(Tma, TmaLo, TmaHi)?,
        126 | 127 => pair(Exec, ExecLo, ExecHi)?,
        230..=239 if generation < Gfx8 => return None,
        230 | 231 => pair(FlatScratchBaseLo, FlatScratchBaseLo, FlatScratchBaseHi)?,
        235 => SharedBase,
        236 => SharedLimit,
        237 => PrivateBase,
        238 => PrivateLimit,
        239 => PopsExitingWaveId,
        251 => Vccz,
        252 => Execz,
        253 => Scc,
        254 if count == 1 => LdsDirect,
        _ => return None,
    };
    Some(Value::Special(special))
}

#[inline]
pub fn write_register(Register { file, index, count, half }: Register, text: &mut Text) {
    if file == RegisterFile::Scalar && index + u16::from(count) > VCC.into() {
        return write_list_with_vcc(index, count, text);
    }
    match file {
        RegisterFile::Scalar => text.byte(b's'),
        RegisterFile::Vector => text.byte(b'v'),
        RegisterFile::Accumulator => text.byte(b'a'),
        RegisterFile::TrapTemporary => text.str("ttmp"),
    };
    let first = u32::from(index);
    match (count, half) {
        (1, None) => text.decimal(first),
        (_, Some(Half::Low)) => text.decimal(first).str(".l"),
        (_, Some(Half::High)) => text.decimal(first).str(".h"),
        _ => text
            .byte(b'[')
            .decimal(first)
            .byte(b':')
            .decimal(first + u32::from(count) - 1)
            .byte(b']'),
    };
}

/// `vcc` has the codes after the last SGPR, so a tuple can run into it: `[s104,s105,vcc_lo,vcc_hi]`.
#[cold]
fn write_list_with_vcc(first: u16, count: u8, text: &mut Text) {
    text.byte(b'[');
    for code in (first..).take(count.into()) {
        match code.checked_sub(VCC.into()) {
            None => text.byte(b's').decimal(code.into()),
            Some(0) => text.str(Special::VccLo.name()),
            Some(_) => text.str(Special::VccHi.name()),
        };
        text.byte(b',');
    }
    text.back(1);
    text.byte(b']');
}
