//! `--json`: one array with a row on each line, or one object.

use std::io::{BufWriter, Write};

use anyhow::Result;
use serde::{Serialize, Serializer};

use super::{Stdout, stdout};

/// An address, a mask or a register's value, which JSON has as a string: `"0x1f00"`.
#[derive(Clone, Copy)]
pub struct Hex(pub u64);

impl Serialize for Hex {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:#x}", self.0))
    }
}

/// Prints one value.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    let mut out = stdout();
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    Ok(out.flush()?)
}

/// Rows that a worker thread has serialized, for [`JsonArray::append`].
#[derive(Default)]
pub struct JsonRows(Vec<u8>);

impl JsonRows {
    pub fn of(rows: impl IntoIterator<Item = impl Serialize>) -> Result<Self> {
        let mut all = Self::default();
        rows.into_iter().try_for_each(|row| all.push(&row))?;
        Ok(all)
    }

    pub fn push(&mut self, row: &impl Serialize) -> Result<()> {
        self.0.extend(b",\n");
        Ok(serde_json::to_writer(&mut self.0, row)?)
    }

    /// Adds a row field by field, which for rows with long names takes a third of serde's time.
    pub fn push_fields(
        &mut self,
        fill: impl FnOnce(&mut JsonFields<'_>) -> Result<()>,
    ) -> Result<()> {
        self.0.extend(b",\n{");
        fill(&mut JsonFields(&mut self.0))?;
        self.0.pop_if(|last| *last == b',');
        self.0.push(b'}');
        Ok(())
    }
}

/// A row being written. Keys must need no escaping.
pub struct JsonFields<'a>(&'a mut Vec<u8>);

impl JsonFields<'_> {
    #[inline]
    fn put<const N: usize>(&mut self, pieces: [&str; N]) {
        pieces.iter().for_each(|piece| self.0.extend_from_slice(piece.as_bytes()));
    }

    #[inline]
    pub fn value(&mut self, key: &'static str, value: impl Serialize) -> Result<()> {
        self.put(["\"", key, "\":"]);
        serde_json::to_writer(&mut *self.0, &value)?;
        self.0.push(b',');
        Ok(())
    }

    #[inline]
    pub fn text(&mut self, key: &'static str, text: &str) -> Result<()> {
        // Without an early exit, this is vectorized.
        if text
            .bytes()
            .fold(false, |any, byte| any | (byte < b' ') | (byte == b'"') | (byte == b'\\'))
        {
            return self.value(key, text);
        }
        self.put(["\"", key, "\":\"", text, "\","]);
        Ok(())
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

    pub fn push(&mut self, row: &impl Serialize) -> Result<()> {
        let mut rows = JsonRows::default();
        rows.push(row)?;
        self.append(&rows)
    }

    pub fn append(&mut self, rows: &JsonRows) -> Result<()> {
        if let [_comma, rows @ ..] = &rows.0[..] {
            self.out.write_all(if self.is_open { b"," } else { b"[" })?;
            self.is_open = true;
            self.out.write_all(rows)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.out.write_all(if std::mem::take(&mut self.is_open) { b"\n]\n" } else { b"[]\n" })?;
        Ok(self.out.flush()?)
    }
}

impl Drop for JsonArray {
    fn drop(&mut self) {
        if self.is_open {
            _ = self.out.write_all(b"\n]\n");
        }
    }
}
