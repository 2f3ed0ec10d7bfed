//! `undefined_symbol`

use std::collections::BTreeSet;

use gpuobj_demangle::demangle;
use gpuobj_lint::Rule;
use gpuobj_object::{AmdObject, CodeObject};

use super::{Effect, Fault};
use crate::Result;

const STB_WEAK: u8 = 2;

/// The loader fails on a relocation whose symbol it has no address for. In a relocatable object,
/// the link may yet define it.
pub fn undefined(object: &AmdObject) -> Result<Vec<Fault>> {
    let elf = object.elf();
    let symbols = if elf.is_relocatable() { Vec::new() } else { elf.dynamic_symbols()? };
    if !symbols.iter().any(|symbol| symbol.is_undefined()) {
        return Ok(Vec::new());
    }
    let mut referenced = BTreeSet::new();
    for table in elf.sections().iter().filter(|s| s.is_relocations() && s.is_loaded()) {
        // The symbols are counted without the null symbol.
        referenced
            .extend(elf.relocations_in(table)?.iter().filter_map(|r| r.symbol.checked_sub(1)));
    }
    let referenced = referenced.into_iter().filter_map(|index| symbols.get(index));
    let faults = referenced.filter(|symbol| symbol.is_undefined()).map(|symbol| {
        let (effect, outcome) = match symbol.binding() {
            STB_WEAK => (Effect::Doubtful, "it is weak, but the loader may still refuse the code"),
            _ => (Effect::Stops, "the code won't load unless it is linked in"),
        };
        let message = format!("the symbol {} is undefined: {outcome}", demangle(&symbol.name));
        Fault::new(Rule::UndefinedSymbol, effect, message)
    });
    Ok(faults.collect())
}
