//! Addresses as people paste them from logs, debuggers and listings.

use anyhow::{Result, anyhow};

/// The addresses on a line, with an error in the place of each word that is not one.
pub fn all_in(line: &str) -> impl Iterator<Item = Result<u64>> {
    without_symbols(line).flat_map(words).map(hexadecimal)
}

/// The text around each `<reduce<float>+16>`, which debuggers and listings put after an address.
fn without_symbols(line: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut follows_address) = (0_usize, false);
    line.split_inclusive(['<', '>']).filter(move |piece| {
        if std::mem::take(&mut follows_address) && !piece.starts_with(|c: char| c.is_ascii_digit())
        {
            depth = 1;
        }
        if depth > 0 {
            depth = depth + usize::from(piece.ends_with('<')) - usize::from(piece.ends_with('>'));
            return false;
        }
        follows_address = piece.ends_with('<')
            && words(piece).last().is_some_and(|word| hexadecimal(word).is_ok());
        true
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\u{feff},;:=()[]{}<>\"'".contains(c))
        .filter(|word| !word.is_empty() && !word.trim_start_matches('$').eq_ignore_ascii_case("pc"))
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
