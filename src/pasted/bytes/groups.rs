//! Groups of hex digits, whose lengths and prefixes tell bytes from numbers.

use super::{Data, Order, Reading, separates};
use crate::pasted::{is_hex, without_0x};
use crate::{Error, Result};

const BYTE: usize = 2;
const HALF: usize = 4;
const WORD: usize = 8;
const QUAD: usize = 16;

/// Whether text is like `f2:04:02:02` or `f2-04-02-02`.
pub fn is_joined_bytes(text: &str) -> bool {
    let mut groups = text.trim().split([':', '-']).map(str::trim);
    groups.clone().count() > 2 && groups.all(|group| group.len() <= BYTE && is_hex(group))
}

/// The bytes of digits that are in memory order.
pub fn in_memory_order(digits: &str) -> impl DoubleEndedIterator<Item = u8> {
    let value = |digit: &u8| char::from(*digit).to_digit(16).unwrap_or(0) as u8;
    digits
        .as_bytes()
        .rchunks(2)
        .rev()
        .map(move |pair| pair.iter().fold(0, |b, d| b << 4 | value(d)))
}

/// The bytes of a little-endian number of `width` digits, which may lack its leading zeros.
pub fn as_number(digits: &str, width: usize) -> impl Iterator<Item = u8> {
    in_memory_order(digits).rev().chain(std::iter::repeat(0)).take(width / 2)
}

struct Groups<'a> {
    digits: Vec<&'a str>,
    /// Whether each has `0x`, which makes it a number.
    are_numbers: bool,
}

impl Groups<'_> {
    fn all(&self, has_length: impl Fn(usize) -> bool) -> bool {
        self.digits.iter().all(|digits| has_length(digits.len()))
    }

    fn numbers(&self, width: usize) -> Vec<u8> {
        self.digits.iter().flat_map(|digits| as_number(digits, width)).collect()
    }

    fn bytes(&self) -> Vec<u8> {
        self.digits.iter().flat_map(|digits| in_memory_order(digits)).collect()
    }

    /// Each eight digits as a word, and what is left over in memory order.
    fn words(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for digits in &self.digits {
            let start = bytes.len();
            bytes.extend(in_memory_order(digits));
            if digits.len() % WORD == 0 {
                bytes[start..].chunks_mut(WORD / 2).for_each(<[u8]>::reverse);
            }
        }
        bytes
    }
}

pub fn read(data: Data<'_>, order: Option<Order>) -> Result<Reading> {
    let is_joined = is_joined_bytes(data.text);
    let text = data.text.replace('_', "");
    let words = text.split(|c| separates(c) || is_joined && ":-".contains(c));
    let mut groups = Groups { digits: Vec::new(), are_numbers: true };
    for word in words.filter(|word| !word.is_empty()) {
        let digits = without_0x(word).unwrap_or(word);
        if !is_hex(digits) {
            return Err(Error::invalid(format!("\"{word:.80}\" is not bytes or a word in hex")));
        }
        groups.are_numbers &= digits.len() < word.len();
        groups.digits.push(digits);
    }

    let reading = if groups.all(|length| length <= BYTE) {
        Some(single_bytes(&groups, data.text, order))
    } else if order == Some(Order::Bytes) {
        groups.all(|length| length == 1 || length % 2 == 0).then(|| groups.bytes().into())
    } else if groups.are_numbers {
        numbers(&groups, order)
    } else if order == Some(Order::Words) {
        bare_words(&groups)
    } else {
        bare(&groups, data.has_address)
    };
    reading.ok_or_else(|| {
        Error::invalid(format!(
            "\"{:.80}\" could be read in several ways: give two digits for each byte, or eight for each word",
            data.text.trim()
        ))
    })
}

/// Python and Rust print a list of bytes in decimal.
fn single_bytes(groups: &Groups<'_>, text: &str, order: Option<Order>) -> Reading {
    let is_decimal = |digits: &&str| {
        digits.bytes().all(|digit| digit.is_ascii_digit())
            && (*digits == "0" || !digits.starts_with('0'))
    };
    let could_be_decimal = text.contains(',')
        && !groups.are_numbers
        && groups.digits.iter().all(is_decimal)
        && !groups.all(|length| length == 1);
    match could_be_decimal && order.is_none() {
        true => Reading::guessed(groups.bytes(), text.trim(), "bytes in hex, not in decimal"),
        false => groups.bytes().into(),
    }
}

/// Debuggers and programs leave out leading zeros, so the longest number gives the width of all.
fn numbers(groups: &Groups<'_>, order: Option<Order>) -> Option<Reading> {
    if groups.all(|length| (WORD + 1..=QUAD).contains(&length)) {
        return Some(groups.numbers(QUAD).into());
    }
    if !groups.all(|length| length <= WORD) {
        return None;
    }
    if order == Some(Order::Words) {
        return Some(groups.numbers(WORD).into());
    }
    if groups.all(|length| length <= HALF) {
        let are_halves = groups.digits.len() > 1 && groups.all(|length| length == HALF);
        return are_halves.then(|| groups.numbers(HALF).into());
    }
    // A short number that has a leading zero was printed as a byte or a half.
    let mut short = groups.digits.iter().filter(|digits| digits.len() <= HALF && **digits != "0");
    if short.clone().any(|digits| digits.starts_with('0')) {
        let is_whole = groups.all(|length| length <= BYTE || length == WORD);
        return is_whole.then(|| groups.words().into());
    }
    Some(match short.next() {
        Some(digits) => Reading::guessed(groups.numbers(WORD), digits, "a 32-bit word"),
        None => groups.numbers(WORD).into(),
    })
}

fn bare_words(groups: &Groups<'_>) -> Option<Reading> {
    if groups.all(|length| length <= WORD) {
        return Some(groups.numbers(WORD).into());
    }
    groups.all(|length| length % WORD == 0).then(|| groups.words().into())
}

fn bare(groups: &Groups<'_>, has_address: bool) -> Option<Reading> {
    let first = groups.digits[0];
    let guessed = |bytes, reading| Reading::guessed(bytes, first, reading);
    // llvm-objdump writes its words in capitals, and what writes bytes doesn't.
    let has_capitals = groups.digits.iter().any(|d| d.contains(|c: char| c.is_ascii_uppercase()));
    if groups.all(|length| length == WORD) {
        return Some(match groups.digits.len() {
            _ if has_address => groups.words().into(),
            1 if !has_capitals => guessed(groups.bytes(), "four bytes in memory order"),
            2.. if has_capitals => groups.words().into(),
            _ => guessed(groups.words(), "a 32-bit word"),
        });
    }
    // Only a dump's last group may be short.
    let (last, others) = groups.digits.split_last()?;
    let is_even =
        others.iter().all(|digits| digits.len() == first.len()) && last.len() <= first.len();
    if !is_even || !groups.all(|length| length % 2 == 0) || first.len() == WORD {
        return None;
    }
    Some(match first.len() {
        QUAD => guessed(groups.bytes(), "eight bytes in memory order"),
        HALF if !has_address => guessed(groups.bytes(), "two bytes in memory order"),
        // These are od's octal.
        6 if !others.is_empty() => return None,
        _ => groups.bytes().into(),
    })
}
