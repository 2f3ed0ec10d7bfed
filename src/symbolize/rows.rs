//! What is known of one address.

use std::fmt;
use std::sync::Arc;

use gpuobj_intel::SourceVariable;
use gpuobj_symbolize::Location;
use serde::Serialize;

use crate::Hex;

/// The answer for one address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The address as it was given.
    pub address: Hex,
    /// The functions around an instruction: the innermost inlined one first.
    pub frames: Vec<Frame>,
    /// The variable that holds a data address.
    pub data: Option<Data>,
    /// The source variables in scope, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variables: Option<Vec<Variable>>,
}

/// One function around an instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Frame {
    /// The function's name.
    pub function: Option<Arc<str>>,
    /// The instruction's place in the innermost frame, and that of the inlined call in the others.
    #[serde(flatten)]
    pub place: Place,
}

/// A place in the source. Its fields are all known or all unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// The path on the machine that compiled it.
    pub file: Option<Arc<str>>,
    /// From 1. It is 0 for code that the compiler made up, or merged from several lines.
    pub line: Option<u32>,
    /// From 1, or 0 if it is not known.
    pub column: Option<u32>,
}

/// The variable that holds a data address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Data {
    /// The variable's name.
    pub name: Arc<str>,
    /// How far the address is from the variable's start.
    pub offset: u64,
    /// The variable's size in bytes.
    pub size: u64,
    /// Where it is declared.
    #[serde(flatten)]
    pub place: Place,
}

/// A source variable that is in scope at a code address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// The function that it belongs to.
    pub function: Option<String>,
    /// Its type, as the source spells it.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// The line that declares it.
    pub line: Option<u64>,
    /// Whether it is one of the function's parameters.
    pub parameter: bool,
    /// Where its value is, or `None` if it is optimized out here.
    pub location: Option<String>,
    /// The DWARF expression behind `location`.
    pub expression: Option<String>,
}

/// With the function's name demangled.
impl From<&gpuobj_symbolize::Frame<'_>> for Frame {
    fn from(frame: &gpuobj_symbolize::Frame<'_>) -> Self {
        let function =
            frame.function.as_deref().map(|name| gpuobj_demangle::kernel_name(name).into());
        Self { function, place: frame.location.into() }
    }
}

impl From<Option<Location<'_>>> for Place {
    fn from(location: Option<Location<'_>>) -> Self {
        location.map_or_else(Self::default, |location| Self {
            file: Some(location.file.into()),
            line: Some(location.line),
            column: Some(location.column),
        })
    }
}

/// `file:line:column`, without a column of 0. A place that is not known is `??`.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Some(file), Some(line)) = (&self.file, self.line) else { return f.write_str("??") };
        write!(f, "{file}:{line}")?;
        self.column.filter(|&column| column > 0).map_or(Ok(()), |column| write!(f, ":{column}"))
    }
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
