//! Instruction bytes from assemblers, disassemblers, debuggers, hex dumps and programs.

mod dump;
mod groups;
mod literal;

use std::collections::HashSet;
use std::fmt;

use super::{is_hex, is_mnemonic, without_0x};
use crate::{Error, Result};

/// How to read a group of eight digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// As four bytes in memory order.
    Bytes,
    /// As a 32-bit number.
    Words,
}

/// What a line holds.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// In memory order.
    pub bytes: Vec<u8>,
    /// How the line was read, if it could also be read another way.
    pub guess: Option<Guess>,
}

/// The reading that was taken of some digits.
#[derive(Debug, PartialEq, Eq)]
pub struct Guess {
    digits: String,
    reading: &'static str,
}

impl Reading {
    fn guessed(bytes: Vec<u8>, digits: &str, reading: &'static str) -> Self {
        Self { bytes, guess: Some(Guess { digits: format!("{digits:.80}"), reading }) }
    }
}

impl fmt::Display for Guess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "read {} as {}; --bytes or --words says which is meant",
            self.digits, self.reading
        )
    }
}

impl From<Vec<u8>> for Reading {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, guess: None }
    }
}

/// Reads the lines of one text.
pub struct Reader {
    order: Option<Order>,
    is_in_dump: bool,
    /// The forms of the guesses that have been told.
    guessed: HashSet<&'static str>,
}

impl Reader {
    /// With no `order`, each line's own form decides.
    pub fn new(order: Option<Order>) -> Self {
        Self { order, is_in_dump: false, guessed: HashSet::new() }
    }

    /// A heading, a label or a comment has no bytes. Each kind of guess is given once.
    pub fn read(&mut self, line: &str) -> Result<Reading> {
        let mut reading = self.read_line(line)?;
        reading.guess.take_if(|guess| !self.guessed.insert(guess.reading));
        Ok(reading)
    }

    /// The bytes of several lines, end to end, with the first guess.
    pub fn read_all(&mut self, text: &str) -> Result<Reading> {
        let mut all = Reading::default();
        for line in text.split(['\n', '\r']).filter(|line| !line.is_empty()) {
            let Reading { bytes, guess } = self.read(line)?;
            all.bytes.extend(bytes);
            all.guess = all.guess.or(guess);
        }
        Ok(all)
    }

    fn read_line(&mut self, line: &str) -> Result<Reading> {
        let line = line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if std::mem::take(&mut self.is_in_dump) {
            match line {
                "*" => return Err(Error::invalid("the dump leaves lines out here: give it -v")),
                // od and hexdump end with the length.
                _ if is_hex(line) => return Ok(Reading::default()),
                _ => {}
            }
        }
        if let Some(reading) = dump::read(line, self.order) {
            self.is_in_dump = true;
            return Ok(reading);
        }
        if let Some(bytes) = literal::string(line).or_else(|| literal::directive(line)) {
            return bytes.map(Reading::from);
        }
        let uncommented = line.split('#').next().unwrap_or(line);
        groups::read(data_part(uncommented)?, self.order)
    }
}

/// The hex within a line.
struct Data<'a> {
    text: &'a str,
    /// Whether a tool's address came before it. Tools that print those print words as numbers.
    has_address: bool,
}

fn separates(c: char) -> bool {
    c.is_whitespace() || ",;[]{}()<>\"'".contains(c)
}

fn is_all_hex(text: &str) -> bool {
    let mut groups = text.split(separates).filter(|group| !group.is_empty());
    groups.all(|group| is_hex(without_0x(group).unwrap_or(group)))
}

/// Leaves out the text, address, symbol or comment that tools put around the hex.
fn data_part(line: &str) -> Result<Data<'_>> {
    let bare = |text| Ok(Data { text, has_address: false });
    let is_heading = line.contains("file format elf64") || line.trim() == ".text";
    if is_heading {
        return bare("");
    }
    if let Some((_, encoding)) = line.split_once("encoding:") {
        return bare(encoding);
    }
    if is_all_hex(line) || groups::is_joined_bytes(line) {
        return bare(line);
    }
    let line = match line.split_once("//").or(line.split_once(';')) {
        Some((data, _remark)) if !data.trim().is_empty() && is_all_hex(data) => return bare(data),
        // llvm-objdump puts the address and the words in a comment.
        Some((_, comment)) if starts_with_address(comment) => comment,
        Some((before, _remark)) => before,
        None => line,
    };
    let after_symbol = line.rsplit_once(">:").map(|(_, rest)| rest);
    let rest = without_instruction(after_symbol.unwrap_or(line))?;
    let rest = without_target(rest);
    let after_label = label_end(rest).map(|end| &rest[end..]);
    let has_address = after_symbol.is_some() || starts_with_address(rest);
    Ok(Data { text: after_label.unwrap_or(rest), has_address })
}

fn starts_with_address(text: &str) -> bool {
    let first = text.split_once(':').map(|(first, _)| first.trim());
    first.is_some_and(|first| is_hex(without_0x(first).unwrap_or(first)))
}

/// Where `0x1000: `, `amdgpu: Code: ` or `$1 = ` ends.
fn label_end(text: &str) -> Option<usize> {
    let ends_label = |&(at, mark): &(usize, &str)| {
        let is_spaced = text[at + 1..].chars().next().is_none_or(char::is_whitespace);
        mark == "=" || is_spaced
    };
    text.rmatch_indices([':', '=']).find(ends_label).map(|(at, _)| at + 1)
}

/// gdb and GNU objdump print an instruction's text after its bytes.
fn without_instruction(text: &str) -> Result<&str> {
    let mut start = 0;
    for word in text.split_inclusive(char::is_whitespace) {
        if is_mnemonic(word) && !word.trim_end().ends_with(':') {
            let before = &text[..start];
            let data = &before[label_end(before).unwrap_or(0)..];
            // A lone group before the text, with no address before it, is the address.
            let is_address = data.len() == before.len() && data.split_whitespace().count() == 1;
            if data.trim().is_empty() || is_address && !data.starts_with(char::is_whitespace) {
                let cause = "is an instruction's text: give its bytes in hex";
                return Err(Error::invalid(format!("\"{:.80}\" {cause}", text[start..].trim())));
            }
            return Ok(before);
        }
        start += word.len();
    }
    Ok(text)
}

/// llvm-objdump names a branch's target after its words. Linux marks one byte as `<f2>`.
fn without_target(text: &str) -> &str {
    match text.split_once('<') {
        Some((data, target)) if target.trim_end().ends_with('>') && !is_all_hex(target) => data,
        _ => text,
    }
}
