//! Addresses as people paste them from logs, debuggers and listings.

use anyhow::{Result, anyhow};

/// The addresses on a line, with an error in the place of each word that is not one.
pub fn all_in(line: &str) -> impl Iterator<Item = Result<u64>> {
    line.split(|c: char| c.is_whitespace() || "\u{feff},;:=()[]{}<>\"'".contains(c))
        .filter(|word| !word.is_empty() && !word.trim_start_matches('$').eq_ignore_ascii_case("pc"))
        .map(hexadecimal)
}

/// Text that holds exactly one address.
pub fn one(text: &str) -> Result<u64> {
    let mut addresses = all_in(text);
    match (addresses.next(), addresses.next()) {
        (Some(address), None) => address,
        _ => Err(anyhow!("give one address")),
    }
}

fn hexadecimal(word: &str) -> Result<u64> {
    let bare = word.trim_start_matches('+').trim_end_matches(['.', 'h', 'H']);
    let digits = bare.strip_prefix("0x").or(bare.strip_prefix("0X")).unwrap_or(bare);
    u64::from_str_radix(&digits.replace(['_', '`'], ""), 16)
        .map_err(|_| anyhow!("\"{word:.80}\" is not a hexadecimal address of at most 64 bits"))
}
