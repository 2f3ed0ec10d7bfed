//! `gpuobj symbols`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use gpuobj_object::{CodeObject, Symbol, SymbolKind};
use serde::Serialize;

use crate::input::{Inputs, Item, Name, TargetFilter, demangle_all};
use crate::output::{self, Column, Hex, JsonArray, JsonRows, Table, escape, style};

/// Show the symbol table of each code object
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj symbols kernel.hsaco
  gpuobj symbols librocrand.so --target gfx90a --json")]
pub struct Args {
    /// A file, a file:// URI, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    targets: TargetFilter,
    /// Print names as they are mangled
    #[arg(long)]
    no_demangle: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    demangled: &'a str,
    r#type: &'static str,
    address: Hex,
    size: u64,
    binding: Option<&'static str>,
    section: Option<&'a str>,
    undefined: bool,
    target: Option<&'a str>,
    bundle: usize,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let inputs = Inputs::one(&self.file)?;
        if self.json {
            let mut array = JsonArray::new();
            let serialize =
                |item: &Item, object: &_| with_rows(item, object, |rows| JsonRows::of(rows))?;
            inputs.for_each_object(&self.targets, serialize, |_, rows| array.append(&rows))?;
            array.finish()?;
        } else {
            let (mut out, mut gap) = (output::stdout(), "");
            let tabulate =
                |item: &Item, object: &_| with_rows(item, object, |rows| self.table(rows));
            inputs.for_each_object(&self.targets, tabulate, |item, table| {
                let heading = style::paint(style::HEADING, escape(&item.heading()).into_owned());
                writeln!(out, "{}{heading}", std::mem::replace(&mut gap, "\n"))?;
                Ok(table.write(&mut out)?)
            })?;
            out.flush()?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn table(&self, rows: &[Row<'_>]) -> Table {
        let mut table = Table::new([
            Column::number("ADDRESS"),
            Column::number("SIZE"),
            Column::text("TYPE"),
            Column::text("BINDING").optional(),
            Column::path("SECTION").optional(),
            Column::name("NAME"),
        ]);
        for row in rows {
            table.push([
                format!("{:#x}", row.address.0).as_str(),
                &row.size.to_string(),
                row.r#type,
                row.binding.unwrap_or_default(),
                row.section.unwrap_or(if row.undefined { "undefined" } else { "" }),
                if self.no_demangle { row.name } else { row.demangled },
            ]);
        }
        table
    }
}

fn with_rows<T>(
    item: &Item,
    object: &Arc<dyn CodeObject>,
    then: impl FnOnce(&[Row<'_>]) -> T,
) -> Result<T> {
    let symbols = object.symbols()?;
    let section = |symbol: &Symbol<'_>| Some(&*object.sections().get(symbol.section?)?.name);
    let names: Vec<Arc<Name>> = demangle_all(symbols.iter().map(|symbol| match symbol.kind() {
        SymbolKind::Section if symbol.name.is_empty() => section(symbol).unwrap_or_default(),
        _ => &symbol.name,
    }));
    let rows = symbols.iter().zip(&names).map(|(symbol, name)| Row {
        name: name.mangled(),
        demangled: name.demangled(),
        r#type: symbol.kind().name(),
        address: Hex(symbol.value),
        size: symbol.size,
        binding: ["local", "global", "weak"].get(usize::from(symbol.binding())).copied(),
        section: section(symbol),
        undefined: symbol.is_undefined(),
        target: item.target(),
        bundle: item.entry.bundle_index(),
    });
    Ok(then(&rows.collect::<Vec<_>>()))
}
