//! Sizes as people type them.

use super::without_0x;
use crate::{Error, Result};

fn number(text: &str) -> Option<u32> {
    let text = text.trim().replace('_', "");
    without_0x(&text).map_or(text.parse().ok(), |digits| u32::from_str_radix(digits, 16).ok())
}

/// `49152`, `49,152`, `0xc000` or `48K`. Memory on a chip comes in units of 1,024, whichever of K,
/// KB and KiB is written.
pub fn bytes(text: &str) -> Result<u32> {
    let lower = text.trim().to_ascii_lowercase();
    let kibibytes = ["kib", "kb", "k"].iter().find_map(|unit| lower.strip_suffix(unit));
    let (digits, unit) = kibibytes.map_or((&*lower, 1), |digits| (digits.trim_end(), 1024));
    let are_thousands = digits.split(',').skip(1).all(|group| group.len() == 3);
    let count = number(&digits.replace(',', "")).filter(|_| are_thousands);
    count.and_then(|count| count.checked_mul(unit)).ok_or_else(|| {
        Error::invalid("give a whole number of bytes below 4 GiB, such as 49152 or 48K")
    })
}

/// `256`, or the dimensions: `16x16`, `16,16,1` or `(16, 16)`. A count with a comma for its
/// thousands, `1,024`, is one number.
pub fn workgroup_size(text: &str) -> Result<u32> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || "()[]{}".contains(c));
    let product = || {
        let mut dimensions = text.split(['x', 'X', '×', '*', ',']);
        dimensions.try_fold(1, |size: u32, dimension| size.checked_mul(number(dimension)?))
    };
    let whole = if text.contains(",0") { bytes(text).ok() } else { number(text) };
    whole
        .or_else(product)
        .filter(|&size| size > 0)
        .ok_or_else(|| Error::invalid("give a count of work-items, such as 256 or 16x16"))
}
