//! `gpuobj registers`

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Result, bail};
use gpuobj_debug::{Architecture, BitField, RegisterClass, RegisterInfo};
use gpuobj_target::TargetId;
use serde::Serialize;

use crate::output::{self, Column, Hex, JsonArray, Table};

/// Show a processor's registers as a debugger sees them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj registers gfx942                  sizes, types, classes and DWARF numbers
  gpuobj registers gfx1201 status mode     the bit fields of some registers
  gpuobj registers gfx90a --class system   the registers of one class")]
pub struct Args {
    /// A processor or a target ID, such as gfx90a
    #[arg(value_name = "TARGET")]
    target: TargetId,
    /// Show only these registers or runs (v0-v7), with their bit fields
    #[arg(value_name = "REGISTER")]
    names: Vec<String>,
    /// Show only one class
    #[arg(long, ignore_case = true, value_parser = RegisterClass::ALL.iter().map(|c| c.name()).collect::<Vec<_>>())]
    class: Option<String>,
    /// Give each register a row, and not each run such as v0-v255
    #[arg(short, long)]
    all: bool,
    /// Print a JSON array, with a row for each register
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    name: String,
    size: usize,
    r#type: String,
    dwarf: Option<u64>,
    classes: Vec<&'static str>,
    read_only_bits: Hex,
    volatile: bool,
    invalidates_volatile: bool,
    fields: Vec<Field>,
}

#[derive(Serialize)]
struct Field {
    name: &'static str,
    low: u32,
    high: u32,
}

fn class_names(info: RegisterInfo) -> Vec<&'static str> {
    info.classes().iter().map(|class| class.name()).collect()
}

impl Row {
    fn new(info: RegisterInfo) -> Self {
        let field = |field: &BitField| {
            let (low, high) = field.bits().into_inner();
            Field { name: field.name(), low, high }
        };
        Self {
            name: info.name(),
            size: info.size(),
            r#type: info.type_name(),
            dwarf: info.dwarf(),
            classes: class_names(info),
            read_only_bits: Hex(info.read_only_bits()),
            volatile: info.is_volatile(),
            invalidates_volatile: info.invalidates_volatile(),
            fields: info.fields().map(field).collect(),
        }
    }
}

/// Splits a name such as `v12`.
fn numbered(name: &str) -> Option<(String, u32)> {
    let (stem, number) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    Some((stem.to_ascii_lowercase(), number.parse().ok()?))
}

/// Whether `next` is the register after `previous` in name and DWARF number.
fn continues(previous: &RegisterInfo, next: &RegisterInfo) -> bool {
    let after = numbered(&previous.name()).map(|(stem, number)| (stem, number + 1));
    after.is_some()
        && after == numbered(&next.name())
        && previous.dwarf().map(|number| number + 1) == next.dwarf()
}

/// Whether `wanted` is a register's name, or a run such as `v0-v7` that holds it.
fn is_named(info: &RegisterInfo, wanted: &str) -> bool {
    let name = info.name();
    match wanted.split_once('-').and_then(|(first, last)| numbered(first).zip(numbered(last))) {
        Some((first, last)) => {
            first.0 == last.0 && numbered(&name).is_some_and(|own| (first..=last).contains(&own))
        }
        None => name.eq_ignore_ascii_case(wanted),
    }
}

/// `first-last`, or one of them if they are equal.
fn span<T: PartialEq + std::fmt::Display>(first: T, last: T) -> String {
    if first == last { first.to_string() } else { format!("{first}-{last}") }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let registers = self.select(Architecture::new(self.target.processor())?)?;
        if self.json {
            let mut array = JsonArray::new();
            registers.iter().try_for_each(|&info| array.push(&Row::new(info)))?;
            array.finish()?;
        } else {
            self.print(&registers)?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn select(&self, architecture: Architecture) -> Result<Vec<RegisterInfo>> {
        let in_class = |info: &RegisterInfo| {
            let has =
                |class: &String| class_names(*info).iter().any(|c| c.eq_ignore_ascii_case(class));
            self.class.as_ref().is_none_or(has)
        };
        let mut registers: Vec<_> = architecture.registers().filter(in_class).collect();
        let names = self.names.iter().flat_map(|names| names.split([' ', ',', '$']));
        let names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
        if let Some(name) = names.iter().find(|name| !registers.iter().any(|r| is_named(r, name))) {
            let runs = registers.chunk_by(continues);
            let mut known: Vec<_> =
                runs.map(|run| span(run[0].name(), run[run.len() - 1].name())).collect();
            known.dedup();
            let class = self.class.as_ref().map(|class| format!("{class} ")).unwrap_or_default();
            let processor = architecture.processor();
            bail!("{processor} has no {class}register {name:?}; it has {}", known.join(", "));
        }
        registers.retain(|info| names.is_empty() || names.iter().any(|name| is_named(info, name)));
        Ok(registers)
    }

    fn print(&self, registers: &[RegisterInfo]) -> Result<()> {
        let mut table = Table::new([
            Column::text("REGISTER"),
            Column::number("BYTES"),
            Column::text("TYPE"),
            Column::number("DWARF"),
            Column::text("CLASSES"),
            Column::number("READ-ONLY").optional(),
        ]);
        let mut fields = Table::new([
            Column::text("REGISTER"),
            Column::number("BITS"),
            Column::text("FIELD"),
            Column::name("VALUES"),
        ]);
        for run in registers.chunk_by(|previous, next| !self.all && continues(previous, next)) {
            let (first, last) = (run[0], run[run.len() - 1]);
            let read_only = Some(first.read_only_bits()).filter(|&bits| bits != 0);
            table.push([
                span(first.name(), last.name()),
                first.size().to_string(),
                if first.fields().next().is_some() {
                    "flags32_t".into()
                } else {
                    first.type_name()
                },
                first.dwarf().zip(last.dwarf()).map(|(a, b)| span(a, b)).unwrap_or_default(),
                class_names(first).join(", "),
                read_only.map(|bits| format!("{bits:#x}")).unwrap_or_default(),
            ]);
            for field in first.fields().filter(|_| !self.names.is_empty()) {
                let values = (0..=field.extract(u32::MAX))
                    .filter_map(|value| Some(format!("{value} {}", field.value_name(value)?)));
                let (low, high) = field.bits().into_inner();
                let values = values.collect::<Vec<_>>().join(", ");
                fields.push([first.name(), span(low, high), field.name().into(), values]);
            }
        }
        let mut out = output::stdout();
        table.write(&mut out)?;
        if !fields.is_empty() {
            writeln!(out)?;
            fields.write(&mut out)?;
        }
        Ok(out.flush()?)
    }
}
