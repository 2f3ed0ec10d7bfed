//! MessagePack: a cursor that borrows strings and skips fast, and the tree built with it.

use rmp::Marker;

use super::{Metadata, Slot, Span, too_deep};
use crate::reader::text;
use crate::{Error, Result, limits};

/// A scalar, or the head of a list or map with its number of items or entries.
#[derive(Clone, Copy)]
pub(crate) enum Token<'a> {
    Null,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    String(&'a [u8]),
    List(usize),
    Map(usize),
}

impl Token<'_> {
    /// The number of values that follow a head.
    #[inline]
    fn children(self) -> usize {
        match self {
            Self::List(items) => items,
            Self::Map(entries) => entries.saturating_mul(2),
            _ => 0,
        }
    }
}

/// By first byte, the size of the commonest scalars, and 0 for all else. Skipping by table spares
/// a branch that is hard to predict.
static SHORT_SIZES: [u8; 256] = {
    let (mut sizes, mut byte) = ([0; 256], 0);
    while byte < sizes.len() {
        sizes[byte] = match Marker::from_u8(byte as u8) {
            Marker::FixPos(_) | Marker::False | Marker::True => 1,
            Marker::U8 => 2,
            Marker::U16 => 3,
            Marker::FixStr(size) => 1 + size,
            _ => 0,
        };
        byte += 1;
    }
    sizes
};

pub(crate) struct Cursor<'a> {
    size: usize,
    rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    pub fn new(data: &'a [u8]) -> Self {
        Self { size: data.len(), rest: data }
    }

    #[cold]
    pub fn error(&self, cause: &str) -> Error {
        Error::damaged(self.position(), format!("bad MessagePack: {cause}"))
    }

    fn position(&self) -> u64 {
        (self.size - self.rest.len()) as u64
    }

    #[inline(always)]
    fn bytes(&mut self, size: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..size).ok_or_else(|| self.error("truncated"))
    }

    #[inline(always)]
    fn number<const SIZE: usize>(&mut self) -> Result<u64> {
        Ok(self.bytes(SIZE)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn signed<const SIZE: usize>(&mut self) -> Result<Token<'a>> {
        let unused = 64 - 8 * SIZE;
        let number = (self.number::<SIZE>()? << unused).cast_signed() >> unused;
        Ok(u64::try_from(number).map_or(Token::Signed(number), Token::Unsigned))
    }

    #[inline(always)]
    fn string<const SIZE: usize>(&mut self) -> Result<Token<'a>> {
        let size = self.number::<SIZE>()?;
        self.bytes(size as usize).map(Token::String)
    }

    #[inline(always)]
    pub fn token(&mut self) -> Result<Token<'a>> {
        Ok(match Marker::from_u8(self.number::<1>()? as u8) {
            Marker::FixStr(size) => Token::String(self.bytes(size.into())?),
            Marker::FixPos(number) => Token::Unsigned(number.into()),
            Marker::FixMap(size) => Token::Map(size.into()),
            Marker::FixArray(size) => Token::List(size.into()),
            Marker::FixNeg(number) => Token::Signed(number.into()),
            Marker::Null => Token::Null,
            Marker::False => Token::Bool(false),
            Marker::True => Token::Bool(true),
            Marker::U8 => Token::Unsigned(self.number::<1>()?),
            Marker::U16 => Token::Unsigned(self.number::<2>()?),
            Marker::U32 => Token::Unsigned(self.number::<4>()?),
            Marker::U64 => Token::Unsigned(self.number::<8>()?),
            Marker::I8 => self.signed::<1>()?,
            Marker::I16 => self.signed::<2>()?,
            Marker::I32 => self.signed::<4>()?,
            Marker::I64 => self.signed::<8>()?,
            Marker::F32 => Token::Float(f32::from_bits(self.number::<4>()? as u32).into()),
            Marker::F64 => Token::Float(f64::from_bits(self.number::<8>()?)),
            Marker::Str8 | Marker::Bin8 => self.string::<1>()?,
            Marker::Str16 | Marker::Bin16 => self.string::<2>()?,
            Marker::Str32 | Marker::Bin32 => self.string::<4>()?,
            Marker::Array16 => Token::List(self.number::<2>()? as usize),
            Marker::Array32 => Token::List(self.number::<4>()? as usize),
            Marker::Map16 => Token::Map(self.number::<2>()? as usize),
            Marker::Map32 => Token::Map(self.number::<4>()? as usize),
            _ => return Err(self.error("an extension or reserved type")),
        })
    }

    /// Passes over what follows a token that lies within `depth` lists and maps.
    #[inline]
    pub fn skip_children(&mut self, token: Token<'_>, depth: usize) -> Result<()> {
        match token {
            Token::List(_) | Token::Map(_) => self.skip_values(token.children(), depth + 1),
            _ => Ok(()),
        }
    }

    fn skip_values(&mut self, count: usize, depth: usize) -> Result<()> {
        if depth > limits::METADATA_DEPTH {
            return Err(too_deep().at(self.position()));
        }
        let mut rest = self.rest;
        for _ in 0..count {
            let short = rest.first().map(|&marker| SHORT_SIZES[usize::from(marker)]);
            if let Some(size @ 1..) = short
                && let Some(after) = rest.get(usize::from(size)..)
            {
                rest = after;
            } else {
                self.rest = rest;
                let token = self.token()?;
                self.skip_children(token, depth)?;
                rest = self.rest;
            }
        }
        self.rest = rest;
        Ok(())
    }

    /// Reads a map's key, which is empty unless it is a string.
    #[inline(always)]
    pub fn key(&mut self) -> Result<&'a [u8]> {
        match self.token()? {
            Token::String(key) => Ok(key),
            Token::List(_) | Token::Map(_) => Err(self.error("a key is not a scalar")),
            _ => Ok(b""),
        }
    }
}

impl Metadata {
    /// Reads one MessagePack value. What follows it is taken as padding.
    pub fn from_msgpack(data: &[u8]) -> Result<Self> {
        // Real notes are nearly all ASCII text, which is copied and checked in one go.
        let ascii = data.iter().map(|byte| byte & 0x7f).collect();
        let mut tree =
            Self { text: String::from_utf8(ascii).unwrap_or_default(), ..Self::default() };
        // They have a value for every 6 bytes or more.
        tree.slots.reserve(data.len().min(16 << 20) / 6);
        tree.slots[0] = tree.read_value(&mut Cursor::new(data), 0)?;
        Ok(tree)
    }

    #[inline(always)]
    fn read_value(&mut self, cursor: &mut Cursor<'_>, depth: usize) -> Result<Slot> {
        let token = cursor.token()?;
        Ok(match token {
            Token::Null => Slot::Null,
            Token::Bool(value) => Slot::Bool(value),
            Token::Unsigned(number) => Slot::Unsigned(number),
            Token::Signed(number) => Slot::Signed(number),
            Token::Float(number) => Slot::Float(number),
            Token::String(bytes) if bytes.is_ascii() => {
                let end = cursor.position() as usize;
                Slot::String(Span::new(end - bytes.len()..end)?)
            }
            Token::String(bytes) => self.push_text(&text(bytes))?,
            Token::List(_) => Slot::List(self.read_children(cursor, token, depth + 1)?),
            Token::Map(_) => Slot::Map(self.read_children(cursor, token, depth + 1)?),
        })
    }

    fn read_children(
        &mut self,
        cursor: &mut Cursor<'_>,
        head: Token,
        depth: usize,
    ) -> Result<Span> {
        if depth > limits::METADATA_DEPTH {
            return Err(too_deep().at(cursor.position()));
        }
        // Every slot takes at least a byte of the input.
        let count = head.children();
        if count > cursor.rest.len() || count + self.slots.len() > cursor.size {
            return Err(cursor.error(&format!("truncated, or a count of {count} is too large")));
        }

        let span = self.push_slots(std::iter::repeat_n(Slot::Null, count))?;
        for (position, index) in span.range().enumerate() {
            let slot = self.read_value(cursor, depth)?;
            if let (Token::Map(_), 0, Slot::List(_) | Slot::Map(_)) = (head, position % 2, slot) {
                return Err(cursor.error("a key is not a scalar"));
            }
            self.slots[index] = slot;
        }
        Ok(span)
    }
}
