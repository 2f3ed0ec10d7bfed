//! `--json`: one array with a row on each line, or one object.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use serde::Serialize;

use super::{Stdout, escape, stdout};

/// JSON may hold characters that a terminal acts on, such as U+009B. They are only ever inside
/// strings, where `\u009b` means the same.
fn write_inert(json: &[u8], out: &mut impl Write) -> io::Result<()> {
    const DELETE: u8 = 0x7f;
    // Without an early exit, this is vectorized.
    if json.iter().fold(0, |most, &byte| byte.max(most)) < DELETE {
        return out.write_all(json);
    }
    let text = String::from_utf8_lossy(json);
    let mut rest = &*text;
    while let Some(at) = rest.bytes().position(|byte| byte >= DELETE) {
        let (plain, other) = rest.split_at(at);
        let (character, after) = other.split_at(other.ceil_char_boundary(1));
        out.write_all(plain.as_bytes())?;
        match escape(character) == character {
            true => out.write_all(character.as_bytes())?,
            false => character.encode_utf16().try_for_each(|unit| write!(out, "\\u{unit:04x}"))?,
        }
        rest = after;
    }
    out.write_all(rest.as_bytes())
}

/// Prints one value.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    /// serde_json writes whole characters, so each write can be looked at on its own.
    struct Inert(BufWriter<Stdout>);

    impl Write for Inert {
        fn write(&mut self, json: &[u8]) -> io::Result<usize> {
            write_inert(json, &mut self.0).map(|()| json.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            self.0.flush()
        }
    }

    let mut out = Inert(stdout());
    serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from)?;
    writeln!(out)?;
    Ok(out.flush()?)
}

/// Prints an array of rows.
pub fn print_rows(rows: impl IntoIterator<Item = impl Serialize>) -> io::Result<()> {
    let mut array = JsonArray::new();
    rows.into_iter().try_for_each(|row| array.push(&row))?;
    array.finish()
}

/// Room for most rows.
const USUAL_SIZE: usize = 16 << 10;

/// Rows that a worker thread has serialized, for [`JsonArray::append`].
pub struct JsonRows(serde_json::Result<Vec<u8>>);

impl JsonRows {
    pub fn of(rows: impl IntoIterator<Item = impl Serialize>) -> Self {
        let mut json = Vec::with_capacity(USUAL_SIZE);
        let written = rows.into_iter().try_for_each(|row| {
            json.extend(b",\n");
            serde_json::to_writer(&mut json, &row)
        });
        json.shrink_to_fit();
        Self(written.map(|()| json))
    }
}

/// An array that is printed as its rows come. If it is dropped after some rows, as on an error, it
/// is still closed.
pub struct JsonArray {
    out: BufWriter<Stdout>,
    is_open: bool,
}

impl JsonArray {
    pub fn new() -> Self {
        Self { out: stdout(), is_open: false }
    }

    pub fn push(&mut self, row: &impl Serialize) -> io::Result<()> {
        self.append(JsonRows::of([row]))
    }

    pub fn append(&mut self, rows: JsonRows) -> io::Result<()> {
        if let [_comma, rows @ ..] = &rows.0?[..] {
            self.out.write_all(if self.is_open { b"," } else { b"[" })?;
            self.is_open = true;
            write_inert(rows, &mut self.out)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.out.write_all(if std::mem::take(&mut self.is_open) { b"\n]\n" } else { b"[]\n" })?;
        self.out.flush()
    }
}

impl Drop for JsonArray {
    fn drop(&mut self) {
        if self.is_open {
            _ = self.out.write_all(b"\n]\n");
        }
    }
}
