//! A stream of text, line by line, in bounded memory.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};

use crate::{Error, ErrorKind, Result};

/// Room for the hex of the largest real kernels, with commas and `0x`.
const MOST_LINE_BYTES: usize = 64 << 20;

const BUFFER_BYTES: usize = 256 << 10;

/// Lines that end in LF, CRLF or CR.
pub struct Lines<R> {
    input: BufReader<R>,
    name: &'static str,
    text: Vec<u8>,
    number: u64,
    follows_cr: bool,
}

/// One line, without its end.
pub struct Line<'a> {
    /// From 1.
    pub number: u64,
    /// Bytes that are not UTF-8 are replaced.
    pub text: Cow<'a, str>,
    /// Whether asking for the next line may have to wait, so that answers should be sent first.
    pub is_last_at_hand: bool,
    name: &'static str,
}

impl Line<'_> {
    /// Names the line in an error.
    pub fn error(&self, error: Error) -> Error {
        error.within(format_args!("{}, line {}", self.name, self.number))
    }
}

impl<R: Read> Lines<R> {
    /// `name` is for messages.
    pub fn new(name: &'static str, input: R) -> Self {
        let input = BufReader::with_capacity(BUFFER_BYTES, input);
        Self { input, name, text: Vec::new(), number: 0, follows_cr: false }
    }

    /// The next line, or `None` after the last.
    pub fn next_line(&mut self) -> Result<Option<Line<'_>>> {
        self.text.clear();
        self.number += 1;
        let name = self.name;
        if !self.read_line().map_err(|error| error.within(name))? {
            return Ok(None);
        }
        let at_hand = self.input.buffer();
        let at_hand = at_hand.strip_prefix(b"\n").filter(|_| self.follows_cr).unwrap_or(at_hand);
        Ok(Some(Line {
            number: self.number,
            text: String::from_utf8_lossy(&self.text),
            is_last_at_hand: memchr::memchr2(b'\n', b'\r', at_hand).is_none(),
            name,
        }))
    }

    fn read_line(&mut self) -> Result<bool> {
        if std::mem::take(&mut self.follows_cr) && self.input.fill_buf()?.starts_with(b"\n") {
            self.input.consume(1);
        }
        loop {
            let buffer = self.input.fill_buf()?;
            if buffer.is_empty() {
                return Ok(!self.text.is_empty());
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let piece = &buffer[..end.unwrap_or(buffer.len())];
            if self.text.len() + piece.len() > MOST_LINE_BYTES {
                let most = MOST_LINE_BYTES >> 20;
                let cause = format!("line {} is longer than the limit of {most} MiB", self.number);
                return Err(Error::new(ErrorKind::Limit, cause));
            }
            self.text.extend_from_slice(piece);
            self.follows_cr = end.is_some_and(|end| buffer[end] == b'\r');
            let used = piece.len() + usize::from(end.is_some());
            self.input.consume(used);
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}
