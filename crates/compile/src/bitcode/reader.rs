//! LLVM's bitstream: blocks of records, whose fields are packed as abbreviations describe.

use std::collections::HashMap;

use super::codes::{MAGIC, WRAPPER_MAGIC, item};
use super::error::{Error, Result};

/// LLVM writes about 20 at most. Fields that take no bits would otherwise make reading quadratic.
const MAX_ABBREVIATION_FIELDS: u64 = 64;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

#[derive(Clone, Copy)]
enum Field {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Char6,
    /// A count, then that many of the next field.
    Array,
    Blob,
}

type Abbreviation = Vec<Field>;

/// The abbreviations that every block with some ID starts with.
#[derive(Default)]
pub(super) struct BlockInfo(HashMap<u64, Vec<Abbreviation>>);

impl BlockInfo {
    pub fn read(block: Block<'_>) -> Result<Self> {
        let mut info = Self::default();
        let mut described = 0;
        let mut fields = Vec::new();
        let mut reader = Reader::new(block, &[]);
        const SET_BLOCK_ID: u64 = 1;
        loop {
            let entry = reader.next(&mut fields)?;
            info.0.entry(described).or_default().append(&mut reader.own);
            match (entry, &fields[..]) {
                (None, _) => return Ok(info),
                (Some(Entry::Record(SET_BLOCK_ID)), &[id]) => described = id,
                _ => {}
            }
        }
    }

    pub fn open<'a>(&self, block: Block<'a>) -> Reader<'a, '_> {
        Reader::new(block, self.0.get(&block.id).map_or(&[], Vec::as_slice))
    }
}

/// A block that has not been read. It is whole words, so it can be copied to another stream.
#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    pub id: u64,
    /// The size in bits of the number that introduces each item.
    pub width: u32,
    pub bytes: &'a [u8],
    offset: usize,
}

impl Block<'_> {
    pub fn error(&self, cause: &'static str) -> Error {
        Error { offset: self.offset, cause }
    }
}

pub(super) enum Entry<'a> {
    /// A record's code.
    Record(u64),
    Block(Block<'a>),
}

/// Reads the items of one block.
pub(super) struct Reader<'a, 'info> {
    block: Block<'a>,
    bit: usize,
    shared: &'info [Abbreviation],
    own: Vec<Abbreviation>,
    /// The last blob that was read.
    pub blob: &'a [u8],
}

/// The outermost blocks of a file.
pub(super) fn top_level(file: &[u8]) -> Result<impl Iterator<Item = Result<Block<'_>>>> {
    let word = |at: usize| Some(u32::from_le_bytes(*file.get(at..)?.first_chunk()?) as usize);
    let wrapped = || Some((word(8)?, file.get(word(8)?..)?.get(..word(12)?)?));
    let found = if file.starts_with(WRAPPER_MAGIC) { wrapped() } else { Some((0, file)) };
    let (offset, bytes) = found
        .filter(|(_, bytes)| bytes.starts_with(MAGIC))
        .ok_or(Error { offset: 0, cause: "it does not start with bitcode's signature" })?;
    let mut reader = Reader::new(Block { id: 0, width: 2, bytes, offset }, &[]);
    reader.bit = MAGIC.len() * 8;
    Ok(std::iter::from_fn(move || {
        // Archives and sections pad a file, with less than a block's header or with zeros.
        if reader.bits_left() < 64 || reader.fixed(2).ok()? != item::BLOCK {
            return None;
        }
        Some(reader.block().inspect_err(|_| reader.bit = bytes.len() * 8))
    }))
}

impl<'a, 'info> Reader<'a, 'info> {
    fn new(block: Block<'a>, shared: &'info [Abbreviation]) -> Self {
        Self { block, bit: 0, shared, own: Vec::new(), blob: &[] }
    }

    /// The next record, whose fields replace those in `fields`, or inner block.
    pub fn next(&mut self, fields: &mut Vec<u64>) -> Result<Option<Entry<'a>>> {
        fields.clear();
        loop {
            let code = match self.fixed(self.block.width)? {
                item::END_BLOCK => return Ok(None),
                item::BLOCK => return Ok(Some(Entry::Block(self.block()?))),
                item::ABBREVIATION => {
                    let abbreviation = self.abbreviation()?;
                    self.own.push(abbreviation);
                    continue;
                }
                item::RECORD => {
                    let code = self.variable(6)?;
                    self.array(Field::Variable(6), fields)?;
                    code
                }
                id => self.abbreviated((id - item::FIRST_ABBREVIATED) as usize, fields)?,
            };
            return Ok(Some(Entry::Record(code)));
        }
    }

    /// Calls `visit` with the code and fields of each record, and passes over inner blocks.
    pub fn records(mut self, mut visit: impl FnMut(u64, &[u64])) -> Result<()> {
        let mut fields = Vec::new();
        while let Some(entry) = self.next(&mut fields)? {
            if let Entry::Record(code) = entry {
                visit(code, &fields);
            }
        }
        Ok(())
    }

    pub fn error(&self, cause: &'static str) -> Error {
        Error { offset: self.block.offset + self.bit / 8, cause }
    }

    fn bits_left(&self) -> usize {
        (self.block.bytes.len() * 8).saturating_sub(self.bit)
    }

    /// Up to 32 bits.
    #[inline]
    fn fixed(&mut self, width: u32) -> Result<u64> {
        if width as usize > self.bits_left() {
            return Err(self.error("a block ends inside a record"));
        }
        let rest = self.block.bytes.get(self.bit / 8..).unwrap_or_default();
        let word = match rest.first_chunk() {
            Some(&word) => u64::from_le_bytes(word),
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let value = word >> (self.bit % 8) & ((1 << width) - 1);
        self.bit += width as usize;
        Ok(value)
    }

    /// Chunks whose top bit says that another follows.
    #[inline]
    fn variable(&mut self, width: u32) -> Result<u64> {
        let more = 1 << (width - 1);
        let mut value = 0;
        let mut shift = 0;
        while shift < 64 {
            let chunk = self.fixed(width)?;
            value |= (chunk & (more - 1)) << shift;
            if chunk & more == 0 {
                return Ok(value);
            }
            shift += width - 1;
        }
        Err(self.error("a number has more than 64 bits"))
    }

    fn aligned_bytes(&mut self, size: u64) -> Result<&'a [u8]> {
        let start = self.bit.next_multiple_of(32) / 8;
        let bytes = self.block.bytes.get(start..).and_then(|rest| rest.get(..size as usize));
        let bytes = bytes.ok_or_else(|| self.error("a block or blob is cut short"))?;
        self.bit = ((start + bytes.len()) * 8).next_multiple_of(32);
        Ok(bytes)
    }

    fn block(&mut self) -> Result<Block<'a>> {
        let id = self.variable(8)?;
        let width = self.variable(4)?;
        if !(2..=32).contains(&width) {
            return Err(self.error("a block's item width is not from 2 to 32"));
        }
        self.bit = self.bit.next_multiple_of(32);
        let words = self.fixed(32)?;
        let offset = self.block.offset + self.bit / 8;
        Ok(Block { id, width: width as u32, bytes: self.aligned_bytes(words * 4)?, offset })
    }

    fn abbreviation(&mut self) -> Result<Abbreviation> {
        let count = self.variable(5)?;
        if !(1..=MAX_ABBREVIATION_FIELDS).contains(&count) {
            return Err(self.error("an abbreviation has no fields, or more than 64"));
        }
        let field = |_| {
            if self.fixed(1)? == 1 {
                return Ok(Field::Literal(self.variable(8)?));
            }
            Ok(match self.fixed(3)? {
                encoding @ (1 | 2) => match (encoding, self.variable(5)?) {
                    (_, 0) => Field::Literal(0),
                    (1, width @ ..=32) => Field::Fixed(width as u32),
                    (2, width @ 2..=32) => Field::Variable(width as u32),
                    _ => return Err(self.error("an abbreviation has a field of a bad width")),
                },
                3 => Field::Array,
                4 => Field::Char6,
                5 => Field::Blob,
                _ => return Err(self.error("an abbreviation has an unknown kind of field")),
            })
        };
        (0..count).map(field).collect()
    }

    #[inline]
    fn scalar(&mut self, field: Field) -> Result<u64> {
        match field {
            Field::Literal(value) => Ok(value),
            Field::Fixed(width) => self.fixed(width),
            Field::Variable(width) => self.variable(width),
            Field::Char6 => Ok(CHAR6[self.fixed(6)? as usize].into()),
            Field::Array | Field::Blob => Err(self.error("an array or blob is out of place")),
        }
    }

    fn array(&mut self, element: Field, fields: &mut Vec<u64>) -> Result<()> {
        let count = self.variable(6)?;
        if matches!(element, Field::Literal(_)) && count > MAX_ABBREVIATION_FIELDS {
            return Err(self.error("a long array has elements that take no bits"));
        }
        for _ in 0..count {
            fields.push(self.scalar(element)?);
        }
        Ok(())
    }

    fn abbreviated(&mut self, index: usize, fields: &mut Vec<u64>) -> Result<u64> {
        let field = |reader: &Self, position: usize| {
            let own = || reader.own.get(index - reader.shared.len());
            reader.shared.get(index).or_else(own)?.get(position).copied()
        };
        let first = field(self, 0).ok_or_else(|| self.error("an abbreviation is not defined"))?;
        let code = self.scalar(first)?;
        for position in 1.. {
            match field(self, position) {
                None => break,
                Some(Field::Array) => {
                    self.array(field(self, position + 1).unwrap_or(Field::Array), fields)?;
                    break;
                }
                Some(Field::Blob) => {
                    let size = self.variable(6)?;
                    self.blob = self.aligned_bytes(size)?;
                }
                Some(scalar) => fields.push(self.scalar(scalar)?),
            }
        }
        Ok(code)
    }
}
