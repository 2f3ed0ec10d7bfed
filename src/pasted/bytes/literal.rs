//! Bytes in a language's own syntax: a string of Python or C, or an assembler's directive.

use super::is_all_hex;
use crate::pasted::without_0x;
use crate::{Error, Result};

/// The size in bytes of each directive's numbers.
const DIRECTIVES: [(&str, usize); 8] = [
    (".byte", 1),
    (".short", 2),
    (".2byte", 2),
    (".long", 4),
    (".int", 4),
    (".4byte", 4),
    (".quad", 8),
    (".8byte", 8),
];

/// `None` if the line is no directive.
pub fn directive(line: &str) -> Option<Result<Vec<u8>>> {
    let mut words = line.split_inclusive(char::is_whitespace);
    let size_of = |word: &str| {
        DIRECTIVES.iter().find(|(name, _)| word.trim_end().eq_ignore_ascii_case(name)).map(|d| d.1)
    };
    // A listing has the address before it.
    let size = words.by_ref().filter(|word| !word.trim().is_empty()).take(2).find_map(size_of)?;
    let operands = String::from_iter(words);
    let operands = operands.split(['/', ';', '#']).next().unwrap_or_default();
    let operands = operands.split(',').map(str::trim).filter(|operand| !operand.is_empty());
    let numbers: Result<Vec<_>> = operands.map(|operand| number(operand, size)).collect();
    Some(numbers.map(|numbers| numbers.concat()))
}

/// As an assembler reads it: decimal, unless it has `0x`. A leading zero would make it octal.
fn number(text: &str, size: usize) -> Result<Vec<u8>> {
    let value = match without_0x(text) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok().filter(|&value| value == 0 || !text.starts_with('0')),
    };
    let bytes = value.map(u64::to_le_bytes).filter(|bytes| bytes[size..].iter().all(|&b| b == 0));
    let cause = || format!("\"{text:.80}\" is not a number of {} bits", 8 * size);
    Ok(bytes.ok_or_else(|| Error::invalid(cause()))?[..size].to_vec())
}

/// `None` if the line is no string, or one of hex digits.
pub fn string(line: &str) -> Option<Result<Vec<u8>>> {
    let refusal = || Error::invalid(format!("\"{line:.80}\" is not a whole string of bytes"));
    let Some(start) = line.find(['\'', '"']) else {
        let escapes = line.starts_with('\\').then(|| line.replace([' ', '\t', ','], ""))?;
        // Without quotes, what is not escaped may be anything.
        let bytes = unescape(&escapes).filter(|bytes| bytes.len() == escapes.matches('\\').count());
        return Some(bytes.ok_or_else(refusal));
    };
    let is_python = line[..start]
        .strip_suffix(['b', 'B'])
        .is_some_and(|before| !before.ends_with(|c: char| c.is_alphanumeric()));
    if is_python && is_all_hex(&line[start..]) {
        let cause =
            "is a string of hex digits, or bytes that look like them: give the digits alone";
        return Some(Err(Error::invalid(format!("\"{line:.80}\" {cause}"))));
    }
    (is_python || line.contains('\\')).then(|| quoted(&line[start..]).ok_or_else(refusal))
}

/// Strings side by side, and the punctuation that ends a statement.
fn quoted(mut rest: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(quote) = rest.chars().next() {
        let body = rest.strip_prefix(['\'', '"'])?;
        let mut is_escaped = false;
        let end = body.find(|c| {
            let is_end = c == quote && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            is_end
        })?;
        bytes.extend(unescape(&body[..end])?);
        rest =
            body[end + 1..].trim_start_matches(|c: char| c.is_whitespace() || "b),;".contains(c));
    }
    Some(bytes)
}

fn unescape(mut rest: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.is_ascii().then_some(plain)?.bytes());
        let (byte, after) = match escape.as_bytes().first()? {
            b'x' => digits(&escape[1..], 16, 2)?,
            b'0'..=b'7' => digits(escape, 8, 3)?,
            letter => {
                let position = b"abtnvfre\\'\"".iter().position(|known| known == letter)?;
                (b"\x07\x08\t\n\x0b\x0c\r\x1b\\'\""[position], &escape[1..])
            }
        };
        bytes.push(byte);
        rest = after;
    }
    bytes.extend(rest.is_ascii().then_some(rest)?.bytes());
    Some(bytes)
}

fn digits(text: &str, radix: u32, most: usize) -> Option<(u8, &str)> {
    let count = text.chars().take(most).take_while(|c| c.is_digit(radix)).count();
    Some((u8::from_str_radix(&text[..count], radix).ok()?, &text[count..]))
}
