//! A value as C would write it.

use gpuobj_dwarf::{Error, Result};
use gpuobj_symbolize::Symbolizer;
use gpuobj_symbolize::variables::{Kind, Member, Type, TypeId};

/// The most elements of one array that are shown, and the most parts of one value.
const MOST_ELEMENTS: u64 = 64;
const MOST_PARTS: usize = 512;
/// How deep records and arrays may nest. Damaged types can hold themselves.
const MOST_DEPTH: usize = 16;

/// Reads up to 64 bits of a value, from a whole byte on.
pub type Read<'r> = &'r dyn Fn(u64, u64) -> Result<u64>;

/// Fails only if no part of the value can be read. Other parts that are missing say why in brackets.
pub fn print(symbolizer: &Symbolizer, type_id: Option<TypeId>, read: Read<'_>) -> Result<String> {
    let mut printer = Printer { symbolizer, read, parts: 0, has_value: false, first_error: None };
    let text = printer.part(type_id.ok_or_else(unknown_type)?, 0, None, 0);
    printer.first_error.filter(|_| !printer.has_value).map_or(Ok(text), Err)
}

/// A value of which only the size is known: a number in hexadecimal, or else its 32-bit words.
pub fn untyped(size: u64, read: Read<'_>) -> Result<String> {
    if size <= 8 {
        return Ok(format!("{:#x}", read(0, size * 8)?));
    }
    let word = |index: u64| Ok(format!("{:#x}", read(index * 32, (size - index * 4).min(4) * 8)?));
    let count = size.div_ceil(4);
    let words = (0..count.min(MOST_ELEMENTS)).map(word).collect::<Result<_>>()?;
    Ok(braced(words, count))
}

fn unknown_type() -> Error {
    Error::Missing("its type is not known".into())
}

fn braced(mut parts: Vec<String>, count: u64) -> String {
    if (parts.len() as u64) < count {
        parts.push("...".into());
    }
    format!("{{{}}}", parts.join(", "))
}

struct Printer<'r> {
    symbolizer: &'r Symbolizer,
    read: Read<'r>,
    parts: usize,
    has_value: bool,
    first_error: Option<Error>,
}

impl Printer<'_> {
    fn describe(&self, id: TypeId) -> Result<Type> {
        self.symbolizer.describe(id).map_err(|error| Error::Missing(error.to_string()))
    }

    /// The part that starts at a bit. `width` is a bit field's.
    fn part(&mut self, id: TypeId, start: u64, width: Option<u64>, depth: usize) -> String {
        self.parts += 1;
        let text = self.describe(id).and_then(|Type { size, kind }| match kind {
            _ if depth == MOST_DEPTH => Ok("...".into()),
            Kind::Record(members) => Ok(self.record(&members, start, depth)),
            Kind::Array { element, counts } => self.array(element, &counts, start, depth),
            kind => {
                let bits = width.or(size.map(|size| size.saturating_mul(8)));
                let text = self.scalar(&kind, start, bits.ok_or_else(unknown_type)?)?;
                self.has_value = true;
                Ok(text)
            }
        });
        text.unwrap_or_else(|error| {
            let text = format!("<{error}>");
            self.first_error.get_or_insert(error);
            text
        })
    }

    fn record(&mut self, members: &[Member], start: u64, depth: usize) -> String {
        let mut parts = Vec::new();
        for member in members {
            if self.parts >= MOST_PARTS {
                break;
            }
            let start = start.saturating_add(member.bit_offset);
            let value = self.part(member.type_id, start, member.bits, depth + 1);
            parts.push(
                member.name.as_ref().map_or(value.clone(), |name| format!("{name} = {value}")),
            );
        }
        braced(parts, members.len() as u64)
    }

    fn array(
        &mut self,
        element: TypeId,
        counts: &[Option<u64>],
        start: u64,
        depth: usize,
    ) -> Result<String> {
        let Some((count, inner)) = counts.split_first().filter(|_| depth < MOST_DEPTH) else {
            return Ok(self.part(element, start, None, depth.min(MOST_DEPTH)));
        };
        let count = count.ok_or_else(|| Error::Missing("its length is not known".into()))?;
        let stride = self.size(element, inner, 0)?.saturating_mul(8);
        let mut parts = Vec::new();
        for index in 0..count.min(MOST_ELEMENTS) {
            if self.parts >= MOST_PARTS {
                break;
            }
            self.parts += usize::from(!inner.is_empty());
            let start = start.saturating_add(index.saturating_mul(stride));
            parts.push(self.array(element, inner, start, depth + 1)?);
        }
        Ok(braced(parts, count))
    }

    /// The bytes of an array with these dimensions.
    fn size(&self, element: TypeId, counts: &[Option<u64>], depth: usize) -> Result<u64> {
        let one = match self.describe(element)? {
            Type { size: Some(size), .. } => size,
            Type { kind: Kind::Array { element, counts }, .. } if depth < MOST_DEPTH => {
                self.size(element, &counts, depth + 1)?
            }
            _ => return Err(unknown_type()),
        };
        let all = counts.iter().try_fold(one, |size, &count| size.checked_mul(count?));
        all.ok_or_else(unknown_type)
    }

    fn bits(&self, start: u64, bits: u64) -> Result<u128> {
        let skipped = start % 8;
        if bits == 0 || bits > 128 - skipped {
            return Err(unknown_type());
        }
        let first = start - skipped;
        let all = (skipped + bits).next_multiple_of(8);
        let low = (self.read)(first, all.min(64))?;
        let high = if all > 64 { (self.read)(first.saturating_add(64), all - 64)? } else { 0 };
        Ok((u128::from(high) << 64 | u128::from(low)) >> skipped & (u128::MAX >> (128 - bits)))
    }

    fn scalar(&self, kind: &Kind, start: u64, width: u64) -> Result<String> {
        let bits = self.bits(start, width)?;
        let signed = (bits << (128 - width)) as i128 >> (128 - width);
        Ok(match (kind, width) {
            (Kind::Boolean, _) if bits <= 1 => (bits == 1).to_string(),
            (Kind::Integer { is_signed: true }, _) => signed.to_string(),
            (Kind::Boolean | Kind::Integer { .. }, _) => bits.to_string(),
            (Kind::Pointer, _) => format!("{bits:#x}"),
            (Kind::Float, 16) => format!("{:?}", half_to_float(bits as u16)),
            (Kind::BrainFloat, 16) => format!("{:?}", f32::from_bits((bits as u32) << 16)),
            (Kind::Float, 32) => format!("{:?}", f32::from_bits(bits as u32)),
            (Kind::Float, 64) => format!("{:?}", f64::from_bits(bits as u64)),
            (Kind::Enumeration { is_signed, names }, _) => {
                let value = if *is_signed { signed } else { bits as i128 };
                let name = names.iter().find(|(named, _)| *named == value as i64);
                name.map_or_else(|| value.to_string(), |(_, name)| name.clone())
            }
            _ => return Err(unknown_type()),
        })
    }
}

/// IEEE 754's 16-bit format has a sign, 5 bits of exponent and 10 of fraction.
fn half_to_float(bits: u16) -> f32 {
    let fraction = f32::from(bits & 0x3ff) / 1024.0;
    let magnitude = match i32::from(bits >> 10 & 0x1f) {
        0 => fraction * 2_f32.powi(-14),
        31 if fraction == 0.0 => f32::INFINITY,
        31 => f32::NAN,
        exponent => (1.0 + fraction) * 2_f32.powi(exponent - 15),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}
