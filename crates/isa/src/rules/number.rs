//! Constants, whose text depends on the type of the operand.

use gpuobj_target::Generation;

use super::{Dialect, Text};

/// The type that an operand gives to constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Number {
    /// Any 32-bit type, and pairs of 16-bit integers.
    B32,
    I64,
    F64,
    I16,
    F16,
    Bf16,
    F16x2,
    Bf16x2,
    /// A pair of halves that takes no inline constants.
    Raw32,
    /// A pair of halves whose inline constants fill both.
    F16Splat,
    /// A half that LLVM reads as one and shows as a pair.
    F16Wide,
    /// The same for a bfloat.
    Bf16Wide,
    /// A 32-bit type whose literal LLVM never marks `lit`.
    Unmarked,
    /// A 16-bit type that LLVM 23 gives the constants of a 32-bit one.
    Low16,
    /// A 32-bit type whose literal LLVM 23 takes for the upper half of a double, and so shows as 0.
    Lost,
    /// As [`Number::Code`], for a 16-bit type in LLVM 23.
    Code16,
    /// LLVM leaves the constant undecoded, and shows its code in hex.
    Code,
}

/// An inline floating-point constant.
pub struct Float {
    pub value: f64,
    text: &'static str,
    f16: u16,
}

const fn float(value: f64, text: &'static str, f16: u16) -> Float {
    Float { value, text, f16 }
}

/// The constants of operand codes 240 to 248.
static FLOATS: [Float; 9] = [
    float(0.5, "0.5", 0x3800),
    float(-0.5, "-0.5", 0xb800),
    float(1.0, "1.0", 0x3c00),
    float(-1.0, "-1.0", 0xbc00),
    float(2.0, "2.0", 0x4000),
    float(-2.0, "-2.0", 0xc000),
    float(4.0, "4.0", 0x4400),
    float(-4.0, "-4.0", 0xc400),
    // The hardware's 1/(2π) is one unit in the last place below the nearest double.
    float(f64::from_bits(0x3fc4_5f30_6dc9_c882), "0.15915494", 0x3118),
];

/// The inline floating-point constants of a processor, in the order of their codes.
pub fn floats(dialect: Dialect) -> &'static [Float] {
    if dialect.generation >= Generation::Gfx8 { &FLOATS } else { &FLOATS[..8] }
}

impl Float {
    fn f32(&self) -> u32 {
        (self.value as f32).to_bits()
    }

    /// Whether these are the constant's bits in an operand of this type.
    #[inline]
    fn is(&self, bits: u64, number: Number) -> bool {
        match number {
            Number::B32 | Number::I16 | Number::Low16 | Number::Lost | Number::Unmarked => {
                bits as u32 == self.f32()
            }
            Number::I64 | Number::F64 => bits == self.value.to_bits(),
            Number::F16 | Number::F16Wide => bits as u16 == self.f16,
            Number::F16Splat => bits as u32 == u32::from(self.f16) * 0x1_0001,
            Number::F16x2 => bits as u32 == u32::from(self.f16),
            Number::Bf16 | Number::Bf16Wide => bits as u16 == (self.f32() >> 16) as u16,
            Number::Bf16x2 => bits as u32 == self.f32() >> 16,
            Number::Raw32 | Number::Code | Number::Code16 => false,
        }
    }
}

impl Number {
    pub const ALL: [Self; 17] = [
        Self::B32,
        Self::I64,
        Self::F64,
        Self::I16,
        Self::F16,
        Self::Bf16,
        Self::F16x2,
        Self::Bf16x2,
        Self::Raw32,
        Self::F16Splat,
        Self::F16Wide,
        Self::Bf16Wide,
        Self::Unmarked,
        Self::Low16,
        Self::Lost,
        Self::Code,
        Self::Code16,
    ];

    /// Writes an inline floating-point constant.
    pub fn write_float(self, value: f64, text: &mut Text) {
        let Some(float) = FLOATS.iter().find(|float| float.value == value) else { return };
        match self {
            Self::I16 => text.hex(float.f16.into()),
            Self::Raw32 => text.hex(float.f32().into()),
            Self::I64 | Self::F64 if float.text.len() > 4 => text.str("0.15915494309189532"),
            _ => text.str(float.text),
        };
    }

    /// The inline integer constant that has these bits.
    #[inline]
    fn integer(self, bits: u64) -> Option<i32> {
        let value = match self {
            Self::I64 | Self::F64 => bits as i64,
            Self::F16 | Self::F16Wide | Self::Bf16 | Self::Bf16Wide => i64::from(bits as i16),
            _ => i64::from(bits as i32),
        };
        (-16..=64).contains(&value).then_some(value as i32)
    }

    #[inline]
    fn float(self, bits: u64, dialect: Dialect) -> Option<&'static Float> {
        floats(dialect).iter().find(|float| float.is(bits, self))
    }

    /// Writes bits as the inline constant that has them, or else in hex.
    #[inline]
    pub fn write_bits(self, bits: u64, dialect: Dialect, text: &mut Text) {
        match (self.integer(bits), self.float(bits, dialect)) {
            (Some(integer), _) => _ = text.signed(integer),
            (_, Some(float)) if self == Self::I16 => _ = text.str(float.text),
            (_, Some(float)) => self.write_float(float.value, text),
            _ => self.write_hex(bits, text),
        }
    }

    #[inline]
    pub fn write_hex(self, bits: u64, text: &mut Text) {
        text.hex(match self {
            Self::F64 if bits as u32 == 0 => bits >> 32,
            Self::I64 | Self::F64 => bits,
            Self::I16 | Self::Low16 | Self::F16 => bits & 0xffff,
            _ => bits & 0xffff_ffff,
        });
    }

    /// Whether a 32-bit literal is marked `lit`, because it would assemble to an inline constant.
    #[inline]
    pub fn is_marked(self, bits: u64, dialect: Dialect) -> bool {
        let is_integer = match self {
            Self::F64 | Self::Lost => {
                return dialect.llvm23 && Self::F64.is_inline(bits << 32, dialect);
            }
            Self::Raw32 | Self::Unmarked => return false,
            Self::F16Splat if bits.is_multiple_of(0x1_0001) && bits & 0xffff <= 64 => true,
            _ => self.integer(bits).is_some(),
        };
        is_integer || self.float(bits, dialect).is_some()
    }

    /// Whether a 64-bit literal is marked `lit64`, because it would assemble to something shorter.
    pub fn is_marked64(bits: u64, dialect: Dialect) -> bool {
        bits >> 32 == 0 || dialect.llvm23 && Self::I64.is_inline(bits, dialect)
    }

    fn is_inline(self, bits: u64, dialect: Dialect) -> bool {
        self.integer(bits).is_some() || self.float(bits, dialect).is_some()
    }

    /// What LLVM makes of a field that it mistakes for an operand's code: the constant's bits.
    pub fn misread(self, value: u32) -> u32 {
        match (value, FLOATS.get(value.wrapping_sub(240) as usize)) {
            (128..=192, _) => value - 128,
            (193..=208, _) if self == Self::I16 => 0x1_0000 + 192 - value,
            (193..=208, _) => 192u32.wrapping_sub(value),
            (_, Some(float)) if self == Self::F16 => float.f16.into(),
            (_, Some(float)) => float.f32(),
            _ => value,
        }
    }

    /// Writes a 32-bit literal.
    #[inline]
    pub fn write_literal(self, bits: u64, dialect: Dialect, text: &mut Text) {
        match self {
            _ if self.is_marked(bits, dialect) => _ = text.str("lit(").hex(bits).byte(b')'),
            Self::Lost => _ = text.byte(b'0'),
            // The literal is the upper half of a double.
            Self::F64 => self.write_bits(bits << 32, dialect, text),
            Self::Raw32 | Self::Unmarked => self.write_bits(bits, dialect, text),
            _ => self.write_hex(bits, text),
        }
    }

    /// Writes a 64-bit literal.
    pub fn write_literal64(self, bits: u64, dialect: Dialect, text: &mut Text) {
        if Self::is_marked64(bits, dialect) {
            text.str("lit64(").hex(bits).byte(b')');
        } else {
            let shown = match self {
                Self::F16Wide => Self::F16x2,
                Self::Bf16Wide => Self::Bf16x2,
                Self::Code16 => Self::F16,
                _ => self,
            };
            shown.write_bits(bits, dialect, text);
        }
    }
}
