//! The symbol table of each code object.

use std::sync::Arc;

use gpuobj_object::{CodeObject, Symbol, SymbolKind};
use serde::Serialize;

use crate::input::Vendor;
use crate::input::gather;
use crate::{Hex, Input, Item, Result};

/// One symbol.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The name as mangled. A section's symbol has the section's.
    pub name: Arc<str>,
    /// The name for people.
    pub demangled: Arc<str>,
    /// ELF's type of symbol in lower case, such as `func` or `object`.
    #[serde(rename = "type")]
    pub kind: &'static str,
    /// The address that listings and [`Input::symbolize`] use. In a relocatable object of AMD's it counts
    /// from where the section would be laid out. Intel's and CUDA's count from each kernel's start.
    pub address: Hex,
    /// The value as the file has it, which in a relocatable object counts from its section's start.
    pub value: Hex,
    /// The size in bytes.
    pub size: u64,
    /// `local`, `global` or `weak`.
    pub binding: Option<&'static str>,
    /// The section that holds it.
    pub section: Option<String>,
    /// Whether something else has to define it.
    pub undefined: bool,
    /// The code object's target.
    pub target: Option<Arc<str>>,
    /// The position of the code object's bundle in the file.
    pub bundle: usize,
    /// The path in a package, or else the name in an archive.
    pub member: Option<Arc<str>>,
}

impl Input {
    /// The symbols of each code object, in the table's order.
    pub fn symbols(&self) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.stream_symbols(|rows| rows, gather(&mut rows))?;
        Ok(rows)
    }

    /// Gives each code object's rows to `prepare` on some thread, and the results to `take` in order.
    #[doc(hidden)]
    pub fn stream_symbols<T: Send>(
        &self,
        prepare: impl Fn(Vec<Row>) -> T + Sync,
        take: impl FnMut(&Item, T) -> Result<()>,
    ) -> Result<()> {
        self.for_each_object(|item, object| self.symbol_rows(item, &**object).map(&prepare), take)
    }

    fn symbol_rows(&self, item: &Item, object: &dyn CodeObject) -> Result<Vec<Row>> {
        let symbols = object.symbols()?;
        let member = item.member_name();
        let target = item.target().map(Arc::from);
        let counts_from_kernel = item.vendor().is_some_and(Vendor::counts_from_each_kernel);
        let rows = symbols.iter().map(|symbol| Row {
            name: name(symbol, object).into(),
            demangled: self.names().of_symbol(name(symbol, object)),
            kind: symbol.kind().name(),
            address: Hex(if counts_from_kernel { symbol.value } else { symbol.address }),
            value: Hex(symbol.value),
            size: symbol.size,
            binding: ["local", "global", "weak"].get(usize::from(symbol.binding())).copied(),
            section: section(symbol, object).map(str::to_owned),
            undefined: symbol.is_undefined(),
            target: target.clone(),
            bundle: item.entry.bundle_index(),
            member: member.clone(),
        });
        Ok(rows.collect())
    }
}

fn section<'a>(symbol: &Symbol<'_>, object: &'a dyn CodeObject) -> Option<&'a str> {
    Some(&object.sections().get(symbol.section?)?.name)
}

fn name<'a>(symbol: &'a Symbol<'_>, object: &'a dyn CodeObject) -> &'a str {
    match symbol.kind() {
        SymbolKind::Section if symbol.name.is_empty() => {
            section(symbol, object).unwrap_or_default()
        }
        _ => &symbol.name,
    }
}
