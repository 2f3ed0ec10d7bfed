//! What is known of one address, as JSON and as text.

use std::io::{self, Write};
use std::ops::Deref;
use std::sync::Arc;

use gpuobj_intel::SourceVariable;
use gpuobj_symbolize::Location;
use serde::Serialize;
use serde::ser::SerializeMap;

use crate::input;
use crate::output::style::{HEADING, paint};
use crate::output::{Hex, escape};

const UNKNOWN: &str = "??";

#[derive(Serialize)]
pub struct Answer<'a> {
    /// As it was given.
    pub address: Hex,
    pub frames: Vec<Frame<'a>>,
    pub data: Option<Data<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variables: Option<Vec<Variable>>,
}

#[derive(Serialize)]
pub struct Frame<'a> {
    pub function: Option<Name>,
    #[serde(flatten)]
    pub place: Place<'a>,
}

/// The variable that holds a data address.
#[derive(Serialize)]
pub struct Data<'a> {
    pub name: Name,
    /// Of the address, from the variable's start.
    pub offset: u64,
    pub size: u64,
    #[serde(flatten)]
    pub place: Place<'a>,
}

pub enum Name {
    Mangled(String),
    Demangled(Arc<input::Name>),
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Mangled(name) => name,
            Self::Demangled(name) => name,
        }
    }
}

impl Serialize for Name {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

pub struct Place<'a>(pub Option<Location<'a>>);

impl Serialize for Place<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(3))?;
        map.serialize_entry("file", &self.0.map(|location| location.file))?;
        map.serialize_entry("line", &self.0.map(|location| location.line))?;
        map.serialize_entry("column", &self.0.map(|location| location.column))?;
        map.end()
    }
}

impl Place<'_> {
    fn write(&self, out: &mut impl Write, lead: &str) -> io::Result<()> {
        let Some(mut location) = self.0 else { return Ok(()) };
        let file = escape(location.file);
        location.file = &file;
        writeln!(out, "      {lead} {location}")
    }
}

/// A source variable that is in scope at a code address.
#[derive(Serialize)]
pub struct Variable {
    name: String,
    function: Option<String>,
    #[serde(rename = "type")]
    type_name: Option<String>,
    line: Option<u64>,
    parameter: bool,
    location: Option<String>,
    expression: Option<String>,
}

impl From<SourceVariable> for Variable {
    fn from(variable: SourceVariable) -> Self {
        Self {
            name: variable.name,
            function: variable.function,
            type_name: variable.type_name,
            line: variable.line,
            parameter: variable.is_parameter,
            location: variable.location,
            expression: variable.expression,
        }
    }
}

impl Answer<'_> {
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{}", paint(HEADING, format_args!("{:#x}", self.address.0)))?;
        for (depth, frame) in self.frames.iter().enumerate() {
            let function = escape(frame.function.as_deref().unwrap_or(UNKNOWN));
            let note = if depth + 1 < self.frames.len() { " (inlined)" } else { "" };
            writeln!(out, "  #{depth:<2} {function}{note}")?;
            frame.place.write(out, "at")?;
        }
        if let Some(Data { name, offset, size, place }) = &self.data {
            writeln!(out, "  data {}+{offset:#x} ({size} bytes)", escape(name))?;
            place.write(out, "declared at")?;
        } else if self.frames.is_empty() {
            writeln!(out, "  {UNKNOWN} (in no function or variable)")?;
        }
        for variable in self.variables.iter().flatten() {
            let type_name = variable.type_name.as_deref().unwrap_or(UNKNOWN);
            let location = variable.location.as_deref().unwrap_or("optimized out");
            writeln!(out, "  {}", escape(&format!("{type_name} {}: {location}", variable.name)))?;
        }
        Ok(())
    }
}
