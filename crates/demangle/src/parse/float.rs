//! Floating-point literals, as glibc's `printf` writes them for `%a`.

use super::cursor::Cursor;

#[derive(Clone, Copy)]
pub enum Format {
    Single,
    Double,
    /// The 80 bits of x86's `long double`.
    Extended,
}

/// How the bits of a format are divided and shown.
struct Layout {
    exponent_bits: u32,
    /// The bits below the exponent.
    significand_bits: u32,
    /// The hexadecimal digits after the point.
    fraction_digits: u32,
    /// What is taken from the stored exponent to give the one shown.
    bias: i32,
}

const DOUBLE: Layout =
    Layout { exponent_bits: 11, significand_bits: 52, fraction_digits: 13, bias: 1023 };
/// Its leading 1 is stored, and is shown in one digit with the next three bits.
const EXTENDED: Layout =
    Layout { exponent_bits: 15, significand_bits: 64, fraction_digits: 15, bias: 16383 + 3 };

/// Reads a number's bits, which are in hexadecimal, and returns its text.
pub fn text(input: &mut Cursor, format: Format) -> Option<String> {
    let digits = input.take_while(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    let digit_count = match format {
        Format::Single => 8,
        Format::Double => 16,
        Format::Extended => 20,
    };
    let bits = u128::from_str_radix(digits, 16).ok().filter(|_| digits.len() == digit_count)?;
    let (layout, bits, suffix) = match format {
        Format::Single => (DOUBLE, f64::from(f32::from_bits(bits as u32)).to_bits().into(), "f"),
        Format::Double => (DOUBLE, bits, ""),
        Format::Extended => (EXTENDED, bits, "L"),
    };
    let low_bits = |count: u32| (1u128 << count) - 1;
    let exponent = (bits >> layout.significand_bits) & low_bits(layout.exponent_bits);
    let fraction_bits = 4 * layout.fraction_digits;
    let fraction = bits & low_bits(fraction_bits);
    let leading = match format {
        Format::Extended => (bits >> fraction_bits) & 0xf,
        _ => u128::from(exponent != 0),
    };

    let is_negative = bits >> (layout.significand_bits + layout.exponent_bits) != 0;
    let sign = if is_negative { "-" } else { "" };
    if exponent == low_bits(layout.exponent_bits) {
        let is_infinite = fraction == 0 && leading.is_power_of_two();
        return Some(format!("{sign}{}{suffix}", if is_infinite { "inf" } else { "nan" }));
    }
    let power = match (leading, fraction) {
        (0, 0) => 0,
        _ => exponent.max(1) as i32 - layout.bias,
    };
    let number =
        format!("{leading:x}.{fraction:0width$x}", width = layout.fraction_digits as usize);
    let number = number.trim_end_matches('0').trim_end_matches('.');
    Some(format!("{sign}0x{number}p{power:+}{suffix}"))
}
