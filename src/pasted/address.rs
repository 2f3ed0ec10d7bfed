//! Addresses from logs, debuggers and listings.
//!
//! A line is either a list of addresses and nothing else, or a tool's line about one address. Such
//! a line has other numbers too, so the address is known by the marks around it.

use super::{is_hex, is_mnemonic, without_0x};
use crate::{Error, Result};

/// What tools call the program counter.
const PC_NAMES: [&str; 4] = ["pc", "$pc", "saved_pc", "wave_pc"];

/// The addresses in some lines of text.
pub fn all_in(text: &str) -> Result<Vec<u64>> {
    let mut addresses = Vec::new();
    text.split(['\n', '\r']).try_for_each(|line| read_line(line, &mut addresses))?;
    Ok(addresses)
}

/// Text that holds exactly one address.
pub fn one(text: &str) -> Result<u64> {
    match all_in(text)?[..] {
        [address] => Ok(address),
        _ => Err(Error::invalid("give one address")),
    }
}

/// Adds a line's addresses. A line that is refused adds none.
pub fn read_line(line: &str, addresses: &mut Vec<u64>) -> Result<()> {
    if let Some(address) = hexadecimal(line) {
        addresses.push(address);
        return Ok(());
    }
    let plain = without_symbols(line);
    if let Some(address) = leading_address(&plain) {
        addresses.push(address);
        return Ok(());
    }
    let listed = || words(&plain).filter(|word| !is_pc(word));
    let Some(other) = listed().find(|word| hexadecimal(word).is_none()) else {
        // `info registers` gives a value twice.
        let mut listed = Vec::from_iter(listed().filter_map(hexadecimal));
        if words(&plain).next().is_some_and(is_pc) {
            listed.dedup();
        }
        addresses.extend(listed);
        return Ok(());
    };
    let marked = named_pc(&plain).or_else(|| in_comment(&plain)).or_else(|| in_sentence(&plain));
    let cause = || format!("\"{other:.80}\" is not a hexadecimal address of at most 64 bits");
    addresses.push(marked.ok_or_else(|| Error::invalid(cause()))?);
    Ok(())
}

/// The text without each `<reduce<float>+16>`, which debuggers and listings put after an address.
fn without_symbols(line: &str) -> String {
    let mut kept = String::new();
    let mut depth = 0_usize;
    let mut rest = line;
    while let Some(piece) = rest.split_inclusive(['<', '>']).next() {
        rest = &rest[piece.len()..];
        if depth > 0 {
            depth = depth + usize::from(piece.ends_with('<')) - usize::from(piece.ends_with('>'));
        } else if let Some(before) = piece.strip_suffix('<')
            && words(before).last().and_then(hexadecimal).is_some()
            && !rest.starts_with(|c: char| c.is_ascii_digit())
        {
            kept += before;
            depth = 1;
        } else {
            kept += piece;
        }
    }
    kept
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\u{feff},;:=()[]{}<>\"'".contains(c))
        .filter(|word| !word.is_empty())
}

fn is_pc(word: &str) -> bool {
    PC_NAMES.iter().any(|name| word.eq_ignore_ascii_case(name))
}

fn hexadecimal(word: &str) -> Option<u64> {
    let bare = word.trim_start_matches('+').trim_end_matches(['.', 'h', 'H']);
    let digits = without_0x(bare).unwrap_or(bare);
    let value = |digits: &str| u64::from_str_radix(digits, 16).ok().filter(|_| is_hex(digits));
    value(digits).or_else(|| value(&digits.replace(['_', '`'], "")))
}

/// A number that can't be a count or a word of English: it has `0x`, or the length of an address.
fn unmistakable(word: &str) -> Option<u64> {
    const SHORTEST_BARE: usize = 6;
    let is_long = word.len() >= SHORTEST_BARE && word.contains(|c: char| c.is_ascii_digit());
    hexadecimal(word).filter(|_| is_long || without_0x(word).is_some())
}

/// A listing's line: `=> 0x1f10:  s_waitcnt`, `001f10  s_waitcnt`, or `0x1f10:  0xbf8c0000`.
fn leading_address(line: &str) -> Option<u64> {
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || "\u{feff}=->".contains(c));
    let (first, rest) = line.split_at(line.find(|c: char| c.is_whitespace() || c == ':')?);
    let rest = rest.trim_start();
    match rest.strip_prefix(':') {
        // A count before a colon numbers the addresses of a list.
        Some(rest) => unmistakable(first)
            .or_else(|| hexadecimal(first).filter(|_| words(rest).any(is_mnemonic))),
        None => hexadecimal(first).filter(|_| words(rest).next().is_some_and(is_mnemonic)),
    }
}

/// A log's `pc=0x1f10`, if it has no other.
fn named_pc(line: &str) -> Option<u64> {
    let pairs = words(line).zip(words(line).skip(1));
    only(pairs.filter(|(name, _)| is_pc(name)).filter_map(|(_, value)| hexadecimal(value)))
}

/// llvm-objdump's `s_waitcnt lgkmcnt(0)  // 000000001F10: BF8CC07F`.
fn in_comment(line: &str) -> Option<u64> {
    let (_, comment) = line.split_once("//")?;
    unmistakable(comment.split_once(':')?.0.trim())
}

/// A debugger's `#1  0x1f10 in saxpy (x=0x7f00) at saxpy.hip:31`, `Breakpoint 1 at 0x1f10: file …`
/// or `$1 = (void (*)()) 0x1f10`. Arguments are in parentheses, and are never the address.
fn in_sentence(line: &str) -> Option<u64> {
    let mut depth = 0_usize;
    let is_outside = |c: &char| {
        depth = (depth + usize::from(*c == '(')).saturating_sub(usize::from(*c == ')'));
        depth == 0
    };
    let outside = String::from_iter(line.chars().filter(is_outside));
    let is_mark = |word: &str| word.starts_with(['#', '$']) || word == "at" || word == "address";
    let before = std::iter::once("").chain(words(&outside));
    let after = words(&outside).skip(1).chain([""]);
    let marked = words(&outside).zip(before.zip(after)).filter_map(|(word, (before, after))| {
        unmistakable(word).filter(|_| is_mark(before) || after == "in")
    });
    only(marked)
}

fn only(mut addresses: impl Iterator<Item = u64>) -> Option<u64> {
    let first = addresses.next()?;
    addresses.all(|other| other == first).then_some(first)
}
