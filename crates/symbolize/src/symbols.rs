//! The symbol table, by address.

use std::cmp::Reverse;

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
        let mut table = object.symbols()?;
        // Of aliases LLVM takes the largest, and then the last.
        table.sort_unstable_by_key(|symbol| (symbol.address, Reverse((symbol.size, symbol.index))));
        let mut kept: Vec<Symbol> = Vec::new();
        for symbol in table {
            let Some(section) = symbol.section.and_then(|index| object.sections().get(index))
            else {
                continue;
            };
            let (kind, address, size) = (symbol.kind(), symbol.address, symbol.size);
            let is_named_place = kind != SymbolKind::Section && !symbol.name.is_empty();
            let is_within_last =
                kept.last().is_some_and(|last| address - last.address < last.size.max(1));
            if is_named_place
                && !is_within_last
                && section.is_loaded()
                && section.addresses().contains(&address)
            {
                let length = if size == 0 { u64::MAX } else { size };
                kept.push(Symbol {
                    name: symbol.name.into_owned(),
                    address,
                    size,
                    is_code: section.is_code() && kind != SymbolKind::Object,
                    end: address.saturating_add(length).min(section.addresses().end),
                });
            }
        }
        Ok(Self(kept))
    }

    pub fn at(&self, address: u64) -> Option<&Symbol> {
        let before = &self.0[..self.0.partition_point(|symbol| symbol.address <= address)];
        before.last().filter(|symbol| address < symbol.end)
    }
}
