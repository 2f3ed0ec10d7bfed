//! Rows as the page carries them: JSON, compressed, in Base64.
//!
//! So no text from the input is ever markup, and a page is unpacked only when it is opened.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::io::{BufWriter, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use gpuobj_object::escape;
use serde::Serialize;
use serde_json::Value;

/// Rows by field, with each distinct value once. A library has the same long names for every
/// target, and a kernel the same frames for many instructions.
#[derive(Default, Serialize)]
pub(super) struct Columns {
    length: usize,
    columns: BTreeMap<String, Column>,
}

const NO_VALUE: usize = 0;
/// The first value that no earlier row has. Counting up would compress badly.
const NEXT_VALUE: usize = 1;
const FIRST_POSITION: usize = 2;

#[derive(Default, Serialize)]
struct Column {
    values: Vec<Value>,
    /// For each row: [`NO_VALUE`], [`NEXT_VALUE`], or else the position of an earlier row's value
    /// plus [`FIRST_POSITION`]. The rows past the end have no value.
    numbers: Vec<usize>,
    #[serde(skip)]
    known: HashMap<Value, usize>,
}

impl Column {
    fn set(&mut self, row: usize, value: Value) {
        self.numbers.resize(row, NO_VALUE);
        self.numbers.push(match self.known.entry(value) {
            Entry::Occupied(known) => FIRST_POSITION + known.get(),
            Entry::Vacant(new) => {
                self.values.push(new.key().clone());
                new.insert(self.values.len() - 1);
                NEXT_VALUE
            }
        });
    }
}

impl<R: Serialize> FromIterator<R> for Columns {
    fn from_iter<I: IntoIterator<Item = R>>(rows: I) -> Self {
        let mut all = Self::default();
        for row in rows {
            let Value::Object(fields) = json(&row) else { unreachable!("a row is a struct") };
            for (name, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
                all.columns.entry(name).or_default().set(all.length, value);
            }
            all.length += 1;
        }
        all
    }
}

fn json(data: &impl Serialize) -> Value {
    serde_json::to_value(data).expect("rows have only strings for keys")
}

/// A browser hides control characters, and obeys those that turn the direction of text.
fn show_controls(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(escaped) = escape(text) {
                *text = escaped;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(show_controls),
        Value::Object(fields) => fields.values_mut().for_each(show_controls),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

pub(super) fn pack(data: &impl Serialize) -> String {
    let mut value = json(data);
    show_controls(&mut value);
    let compress = || -> std::io::Result<Vec<u8>> {
        let mut out = BufWriter::new(GzEncoder::new(Vec::new(), Compression::default()));
        serde_json::to_writer(&mut out, &value)?;
        out.flush()?;
        out.into_inner()?.finish()
    };
    STANDARD.encode(compress().expect("a Vec takes any bytes"))
}
