//! The text of the tables, which `tables/README.md` describes. The generator writes it and the
//! build script reads it.

mod processors;
mod slot;

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

pub use processors::Processors;

use super::{Dialect, Field, List, Slot};
use crate::family::Family;

/// What is wrong with a piece of table text.
pub type Error = String;

fn number<T: TryFrom<u128>>(text: &str) -> Result<T, Error> {
    let value = match text.strip_prefix("0x") {
        Some(digits) => u128::from_str_radix(digits, 16),
        None => text.parse(),
    };
    value.ok().and_then(|value| value.try_into().ok()).ok_or(format!("bad number {text:?}"))
}

/// The item whose `Debug` text is `text` in snake case.
fn named<T: fmt::Debug + Copy>(items: &[T], text: &str) -> Result<T, Error> {
    items
        .iter()
        .copied()
        .find(|item| snake_case(item) == text)
        .ok_or(format!("unknown name {text:?}"))
}

pub fn snake_case(item: &impl fmt::Debug) -> String {
    let mut text = String::new();
    for letter in format!("{item:?}").chars() {
        if letter.is_ascii_uppercase() && !text.is_empty() {
            text.push('_');
        }
        text.push(letter.to_ascii_lowercase());
    }
    text
}

/// The lines of a table that are neither blank nor comments.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'))
}

fn columns<const N: usize>(line: &str) -> Result<[&str; N], Error> {
    let columns: Vec<_> = line.split_whitespace().collect();
    columns.try_into().map_err(|_| format!("{line:?} should have {N} columns"))
}

/// A line of `encodings.txt`: how some processors mark a family, and where its opcode is.
#[derive(Clone, Debug)]
pub struct Encoding {
    pub family: Family,
    pub processors: Processors,
    /// The upper bits of the first word, up to nine.
    pub prefix: u32,
    pub prefix_width: u32,
    pub opcode: Field,
}

impl Encoding {
    /// The encoding of a first word: the one with the longest prefix that fits.
    pub fn find(all: &[Self], dialect: Dialect, word: u32) -> Option<&Self> {
        let fits =
            |e: &&Self| e.processors.contains(dialect) && word >> (32 - e.prefix_width) == e.prefix;
        all.iter().filter(fits).max_by_key(|encoding| encoding.prefix_width)
    }

    /// The bits of the prefix and the opcode.
    pub fn mask(&self) -> u128 {
        u128::from(u32::MAX << (32 - self.prefix_width)) | self.opcode.mask()
    }

    /// Those bits for an opcode.
    pub fn bits(&self, opcode: u32) -> u128 {
        u128::from(self.prefix << (32 - self.prefix_width)) | self.opcode.place(opcode)
    }
}

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self, Error> {
        let [family, prefix, opcode, processors] = columns(line)?;
        Ok(Self {
            family: named(Family::ALL, family)?,
            processors: processors.parse()?,
            prefix: u32::from_str_radix(prefix, 2).map_err(|_| format!("bad prefix {prefix:?}"))?,
            prefix_width: prefix.len() as u32,
            opcode: opcode.trim_matches(['[', ']']).parse()?,
        })
    }
}

/// One line of a signature: an instruction's size, its slots, and the bits that it fixes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variant {
    pub size: u8,
    /// The bits, beyond prefix and opcode, that must have `value`. Any others in no slot are ignored.
    pub mask: u128,
    pub value: u128,
    pub slots: Vec<Slot>,
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.size)?;
        for (index, slot) in self.slots.iter().enumerate() {
            f.write_str(" ")?;
            slot::write(slot, index, f)?;
        }
        let mut rest = self.mask;
        f.write_str(if rest == 0 { "" } else { " if" })?;
        while rest != 0 {
            let low = rest.trailing_zeros();
            let width = (rest >> low).trailing_ones().min(32 - low % 32);
            let range = super::Range { low: low as u8, width: width as u8 };
            match (self.value & range.mask()) >> low {
                value @ ..10 => write!(f, " [{range}]={value}")?,
                value => write!(f, " [{range}]={value:#x}")?,
            }
            rest &= !range.mask();
        }
        Ok(())
    }
}

impl FromStr for Variant {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self, Error> {
        let mut words = line.split_whitespace();
        let size = number(words.next().unwrap_or_default())?;
        let slots = words.by_ref().take_while(|&word| word != "if").enumerate();
        let slots =
            slots.map(|(index, word)| slot::parse(word, index)).collect::<Result<_, _>>()?;
        let (mut mask, mut value) = (0, 0);
        for condition in words {
            let (field, wanted) =
                condition.split_once('=').ok_or(format!("bad condition {condition:?}"))?;
            let field: Field = field.trim_matches(['[', ']']).parse()?;
            mask |= field.mask();
            value |= field.place(number(wanted)?);
        }
        Ok(Self { size, mask, value, slots })
    }
}

/// A line that gives an opcode's mnemonic and signature on some processors.
#[derive(Clone, Debug)]
pub struct Row {
    pub opcode: u32,
    /// For a dual instruction, both mnemonics with `::` between them.
    pub mnemonic: String,
    pub signature: String,
    pub processors: Processors,
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { opcode, mnemonic, signature, processors } = self;
        write!(f, "{opcode:#05x} {mnemonic} {signature} {processors}")
    }
}

impl FromStr for Row {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self, Error> {
        let [opcode, mnemonic, signature, processors] = columns(line)?;
        let (mnemonic, signature) = (mnemonic.to_owned(), signature.to_owned());
        Ok(Self { opcode: number(opcode)?, mnemonic, signature, processors: processors.parse()? })
    }
}

/// One family's file.
#[derive(Default)]
pub struct Table {
    pub rows: Vec<Row>,
    pub signatures: HashMap<String, Vec<Variant>>,
}

impl FromStr for Table {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut table = Self::default();
        let mut signature = "";
        for line in lines(text) {
            let locate = |error| format!("{error}, in the line {line:?}");
            if line.starts_with("0x") {
                table.rows.push(line.parse().map_err(locate)?);
            } else if line.starts_with(' ') {
                let variants = table.signatures.entry(signature.to_owned()).or_default();
                variants.push(line.parse().map_err(locate)?);
            } else {
                signature = line.trim_end().trim_end_matches(':');
            }
        }
        Ok(table)
    }
}

/// A line of `names.txt`.
#[derive(Clone, Debug)]
pub struct NameRow {
    pub list: List,
    pub value: u8,
    pub text: String,
    pub processors: Processors,
}

impl fmt::Display for NameRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {} {}", snake_case(&self.list), self.value, self.text, self.processors)
    }
}

impl FromStr for NameRow {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self, Error> {
        use List::*;
        let [list, value, text, processors] = columns(line)?;
        let list = named(&[Hwreg, Message, SystemMessage, Format, ExportTarget, Version], list)?;
        Ok(Self {
            list,
            value: number(value)?,
            text: text.to_owned(),
            processors: processors.parse()?,
        })
    }
}
