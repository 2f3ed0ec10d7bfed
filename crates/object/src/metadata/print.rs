//! Writing metadata: as YAML, and through serde.

use std::fmt::{self, Write};

use serde::{Serialize, Serializer};

use super::yaml::plain_scalar;
use super::{Metadata, Node, Value};

impl Serialize for Metadata {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.root().serialize(serializer)
    }
}

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value() {
            Value::Null => serializer.serialize_unit(),
            Value::Bool(value) => serializer.serialize_bool(value),
            Value::Unsigned(number) => serializer.serialize_u64(number),
            Value::Signed(number) => serializer.serialize_i64(number),
            Value::Float(number) => serializer.serialize_f64(number),
            Value::String(text) => serializer.serialize_str(text),
            Value::List => serializer.collect_seq(self.items()),
            Value::Map => serializer.collect_map(self.entries().map(|(k, v)| (k.to_text(), v))),
        }
    }
}

impl fmt::Display for Metadata {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "---\n{}...\n", self.root())
    }
}

/// YAML in block style, ending with a newline. Control characters are escaped.
impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        block(f, *self, 0)
    }
}

fn has_children(node: Node<'_>) -> bool {
    node.items().len() + node.entries().len() > 0
}

/// Writes a node whose first line is already indented.
fn block(f: &mut fmt::Formatter<'_>, node: Node<'_>, indent: usize) -> fmt::Result {
    if !has_children(node) {
        scalar(f, node)?;
        return f.write_char('\n');
    }
    let margin = |position| if position == 0 { 0 } else { indent };
    for (position, item) in node.items().enumerate() {
        write!(f, "{:1$}- ", "", margin(position))?;
        block(f, item, indent + 2)?;
    }
    for (position, (key, value)) in node.entries().enumerate() {
        write!(f, "{:1$}", "", margin(position))?;
        scalar(f, key)?;
        match has_children(value) {
            true => write!(f, ":\n{:1$}", "", indent + 2)?,
            false => f.write_str(": ")?,
        }
        block(f, value, indent + 2)?;
    }
    Ok(())
}

fn scalar(f: &mut fmt::Formatter<'_>, node: Node<'_>) -> fmt::Result {
    match node.value() {
        Value::Null => f.write_str("null"),
        Value::List => f.write_str("[]"),
        Value::Map => f.write_str("{}"),
        Value::Float(number) if number.is_nan() => f.write_str(".nan"),
        Value::Float(f64::INFINITY) => f.write_str(".inf"),
        Value::Float(f64::NEG_INFINITY) => f.write_str("-.inf"),
        Value::String(text) if !is_plain(text) => quoted(f, text),
        _ => f.write_str(&node.to_text()),
    }
}

/// Whether YAML 1.1 and 1.2 both read the text back as this string without quotes.
fn is_plain(text: &str) -> bool {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-+ /".contains(&byte);
    let word = text.strip_prefix('.').unwrap_or(text);
    word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && !text.ends_with(' ')
        && text.bytes().all(is_safe)
        && (text.len() > 8 || plain_scalar(text).is_none())
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn quoted(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    f.write_char('"')?;
    for c in text.chars() {
        match c {
            '"' | '\\' => write!(f, "\\{c}")?,
            '\n' => f.write_str("\\n")?,
            ' '..='~' => f.write_char(c)?,
            _ if c.is_alphanumeric() => f.write_char(c)?,
            ..='\u{ffff}' => write!(f, "\\u{:04x}", u32::from(c))?,
            _ => write!(f, "\\U{:08x}", u32::from(c))?,
        }
    }
    f.write_char('"')
}
