//! The symbol table, by address.

use std::cmp::Reverse;
use std::collections::HashMap;

use gpuobj_object::{CodeObject, SymbolKind};

/// A function or a variable from the symbol table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol {
    /// The name, as mangled.
    pub name: String,
    /// Its first address.
    pub address: u64,
    /// Its size. A symbol of size 0 reaches to the next one, or to the end of its section.
    pub size: u64,
    /// Whether it names instructions, and not data.
    pub is_code: bool,
    end: u64,
}

/// Sorted by address. A label or a second entry point within a symbol is left out.
pub(crate) struct Symbols(Vec<Symbol>);

impl Symbols {
    pub fn read(object: &dyn CodeObject) -> gpuobj_object::Result<Self> {
        // A vendor knows which of its function symbols are only labels, and where the others end.
        let function_ends: HashMap<_, _> =
            object.functions()?.into_iter().map(|f| ((f.address, f.name), f.code.end)).collect();
        let read = |symbol: gpuobj_object::Symbol<'_>| {
            let section = object.sections().get(symbol.section?)?;
            let kind = symbol.kind();
            let gpuobj_object::Symbol { address, size, .. } = symbol;
            let end = match kind {
                SymbolKind::Func => *function_ends.get(&(address, symbol.name.clone()))?,
                SymbolKind::Section => return None,
                _ if size == 0 => section.addresses().end,
                _ => address.saturating_add(size).min(section.addresses().end),
            };
            let is_code = section.is_code() && kind != SymbolKind::Object;
            let is_placed = section.is_loaded() && section.addresses().contains(&address);
            (is_placed && !symbol.name.is_empty()).then(|| Symbol {
                name: symbol.name.into_owned(),
                address,
                size,
                is_code,
                end,
            })
        };
        let mut table = object.symbols()?;
        // Of aliases LLVM takes the largest, and then the last.
        table.sort_unstable_by_key(|symbol| (symbol.address, Reverse((symbol.size, symbol.index))));
        let mut kept: Vec<Symbol> = table.into_iter().filter_map(read).collect();
        kept.dedup_by(|next, last| {
            next.address == last.address || last.size > 0 && next.address < last.end
        });
        Ok(Self(kept))
    }

    pub fn at(&self, address: u64) -> Option<&Symbol> {
        let before = &self.0[..self.0.partition_point(|symbol| symbol.address <= address)];
        before.last().filter(|symbol| address < symbol.end)
    }
}
