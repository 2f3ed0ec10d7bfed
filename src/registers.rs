//! A processor's registers as a debugger sees them.
//!
//! ```
//! let rows = gpuobj::registers::rows("gfx942".parse()?, &["pc", "v0-v1"], None)?;
//! let numbers: Vec<_> = rows.iter().map(|row| (&*row.name, row.dwarf)).collect();
//! assert_eq!(numbers, [("v0", Some(2560)), ("v1", Some(2561)), ("pc", Some(16))]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use gpuobj_debug::RegisterClass;
use gpuobj_debug::{Architecture, BitField, RegisterInfo};
use gpuobj_target::TargetId;
use serde::Serialize;

use crate::{Error, ErrorKind, Hex, Result};

/// One register.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// Its name, which comes twice where there is a register for each wave size.
    pub name: String,
    /// Its size in bytes.
    pub size: usize,
    /// Its type in amd-dbgapi's notation, such as `int32_t[64]`.
    #[serde(rename = "type")]
    pub type_name: String,
    /// The number that DWARF gives it.
    pub dwarf: Option<u64>,
    /// The groups that a debugger shows it in.
    pub classes: Vec<&'static str>,
    /// The bits that a write leaves as they were.
    pub read_only_bits: Hex,
    /// Whether writing another register can change it.
    pub volatile: bool,
    /// Whether writing it can change the volatile registers.
    pub invalidates_volatile: bool,
    /// Its named bit fields, lowest first.
    pub fields: Vec<Field>,
}

/// A named run of bits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Field {
    /// Its name, such as `EXCP.MEM_VIOL`.
    pub name: &'static str,
    /// Its lowest bit.
    pub low: u32,
    /// Its highest bit.
    pub high: u32,
    /// The values that have names.
    pub values: Vec<(u32, &'static str)>,
}

/// A processor's registers, or those of one class, in amd-dbgapi's order. If there are `names`, only
/// those are given. A name may be a run such as `v0-v7`, or a list with commas.
pub fn rows(
    target: TargetId,
    names: &[impl AsRef<str>],
    class: Option<RegisterClass>,
) -> Result<Vec<Row>> {
    let processor = target.processor();
    let architecture =
        Architecture::new(processor).map_err(|error| Error::new(ErrorKind::Unsupported, error))?;
    let in_class = |info: &RegisterInfo| class.is_none_or(|class| info.classes().contains(&class));
    let mut rows: Vec<_> = architecture.registers().filter(in_class).map(Row::new).collect();

    let names = names.iter().flat_map(|names| names.as_ref().split([' ', ',', '$']));
    let names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
    if let Some(name) = names.iter().find(|name| !rows.iter().any(|row| row.is_named(name))) {
        let runs = rows.chunk_by(Row::is_followed_by);
        let mut known: Vec<_> =
            runs.map(|run| span(&run[0].name, &run[run.len() - 1].name)).collect();
        known.dedup();
        let class = class.map(|class| format!("{} ", class.name())).unwrap_or_default();
        let cause =
            format!("{processor} has no {class}register {name:?}; it has: {}", known.join(", "));
        return Err(Error::new(ErrorKind::NoMatch, cause));
    }
    rows.retain(|row| names.is_empty() || names.iter().any(|name| row.is_named(name)));
    Ok(rows)
}

/// `first-last`, or one of them if they are equal.
#[doc(hidden)]
pub fn span<T: PartialEq + std::fmt::Display>(first: T, last: T) -> String {
    if first == last { first.to_string() } else { format!("{first}-{last}") }
}

/// Splits a name such as `v12`.
fn numbered(name: &str) -> Option<(String, u32)> {
    let (stem, number) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    Some((stem.to_ascii_lowercase(), number.parse().ok()?))
}

impl Row {
    fn new(info: RegisterInfo) -> Self {
        let field = |field: &BitField| {
            let (low, high) = field.bits().into_inner();
            let values = 0..=field.extract(u32::MAX);
            let values = values.filter_map(|value| Some((value, field.value_name(value)?)));
            Field { name: field.name(), low, high, values: values.collect() }
        };
        Self {
            name: info.name(),
            size: info.size(),
            type_name: info.type_name(),
            dwarf: info.dwarf(),
            classes: info.classes().iter().map(|class| class.name()).collect(),
            read_only_bits: Hex(info.read_only_bits()),
            volatile: info.is_volatile(),
            invalidates_volatile: info.invalidates_volatile(),
            fields: info.fields().map(field).collect(),
        }
    }

    /// Whether `next` is the register after it, in name and in DWARF's number.
    #[doc(hidden)]
    pub fn is_followed_by(&self, next: &Self) -> bool {
        let after = numbered(&self.name).map(|(stem, number)| (stem, number + 1));
        after.is_some()
            && after == numbered(&next.name)
            && self.dwarf.map(|it| it + 1) == next.dwarf
    }

    /// Whether `wanted` is its name, or a run such as `v0-v7` that holds it.
    fn is_named(&self, wanted: &str) -> bool {
        let run =
            wanted.split_once('-').and_then(|(first, last)| numbered(first).zip(numbered(last)));
        match (run, numbered(&self.name)) {
            (Some((first, last)), Some(own)) => first.0 == last.0 && (first..=last).contains(&own),
            _ => self.name.eq_ignore_ascii_case(wanted),
        }
    }
}
