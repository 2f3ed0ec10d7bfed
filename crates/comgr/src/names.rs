//! Mangled names, and the name expressions that hiprtc records.

use std::collections::HashMap;
use std::ffi::CStr;
use std::sync::Arc;

use bytes::Bytes;
use gpuobj_compile::bitcode;
use gpuobj_demangle::demangle;
use gpuobj_object::{Elf, Relocation};

use crate::contents::Contents;
use crate::data::DataObject;
use crate::{Data, DataKind, Error, Result};

/// For each name expression hiprtc defines a variable with this in its name. It holds two pointers: to
/// the expression's text, and to what the expression names.
const RECORD_MARK: &str = "__amdgcn_name_expr_";
const POINTER_SIZE: u64 = 8;
/// Records may share a text, but not so often that reading them takes longer than this many passes over
/// the file.
const MOST_PASSES: usize = 64;

impl Data {
    /// A new object of bytes with the demangled form of the name in this one.
    pub fn demangle(self) -> Result<Self> {
        let name = self.object_of(&[DataKind::BYTES])?.contents()?.bytes.clone();
        let plain =
            str::from_utf8(&name).map_or(name.clone(), |text| demangle(text).into_owned().into());
        DataObject::filled(DataKind::BYTES, "", plain)?.share()
    }

    fn named_contents(self) -> Result<Arc<Contents>> {
        self.object_of(&[DataKind::BC, DataKind::EXECUTABLE])?.contents()
    }

    /// Lists the symbol names of bitcode or an executable, and returns their number.
    pub fn populate_mangled_names(self) -> Result<usize> {
        let contents = self.named_contents()?;
        let read = || match contents.kind {
            DataKind::BC => {
                let names = bitcode::symbol_names(&contents.bytes).map_err(Error::failed)?;
                Ok(names.into_iter().map(Bytes::from).collect())
            }
            _ => Ok(contents.symbol_table()?.symbols.iter().map(|s| s.name.clone()).collect()),
        };
        contents.mangled_names.get_or_read(read).map(Vec::len)
    }

    /// One of the names that [`Data::populate_mangled_names`] listed.
    pub fn mangled_name(self, index: usize) -> Result<Bytes> {
        let contents = self.named_contents()?;
        let name = contents.mangled_names.get().and_then(|names| names.get(index).cloned());
        name.ok_or_else(|| Error::failed("no mangled name was listed at that index"))
    }

    /// Reads the name expressions of bitcode or an executable, and returns their number.
    pub fn populate_name_expressions(self) -> Result<usize> {
        let contents = self.named_contents()?;
        let read = || match contents.kind {
            DataKind::BC => {
                let pairs = bitcode::name_expressions(&contents.bytes).map_err(Error::failed)?;
                Ok(pairs.into_iter().map(|(text, name)| (text.into(), name.into())).collect())
            }
            _ => linked_name_expressions(&contents.elf()?),
        };
        contents.name_expressions.get_or_read(read).map(HashMap::len)
    }

    /// The symbol for one of the expressions that [`Data::populate_name_expressions`] read.
    pub fn lowered_name(self, expression: &[u8]) -> Result<Bytes> {
        let contents = self.named_contents()?;
        let name = contents.name_expressions.get().and_then(|names| names.get(expression).cloned());
        name.ok_or_else(|| {
            Error::invalid(format!("no name expression {}", expression.escape_ascii()))
        })
    }
}

/// The pointers of a record are zero in the file, and the dynamic relocations give their values.
fn linked_name_expressions(elf: &Elf) -> Result<HashMap<Bytes, Bytes>> {
    let symbols = elf.dynamic_symbols().map_err(Error::failed)?;
    let names: HashMap<u64, Bytes> =
        symbols.iter().map(|s| (s.value, Bytes::copy_from_slice(s.name.as_bytes()))).collect();
    let pointee = |relocation: &Relocation| {
        let symbol = relocation.symbol.checked_sub(1).and_then(|position| symbols.get(position));
        symbol.map_or(0, |symbol| symbol.value).wrapping_add_signed(relocation.addend.unwrap_or(0))
    };
    let mut pointers = HashMap::new();
    for table in elf.sections().iter().filter(|section| section.info == 0) {
        let relocations = elf.relocations_in(table).map_err(Error::failed)?;
        pointers
            .extend(relocations.iter().map(|relocation| (relocation.offset, pointee(relocation))));
    }

    let mut budget = elf.data().len().saturating_mul(MOST_PASSES);
    let mut expressions = HashMap::new();
    for record in symbols.iter().filter(|symbol| symbol.name.contains(RECORD_MARK)) {
        let text = pointers.get(&record.value).and_then(|&address| text_at(elf, address));
        let text =
            text.ok_or_else(|| Error::failed(format!("{} points at no text", record.name)))?;
        budget = budget
            .checked_sub(text.len())
            .ok_or_else(|| Error::failed("the name expressions are far longer than the file"))?;
        let named = pointers.get(&record.value.wrapping_add(POINTER_SIZE));
        let name = named.and_then(|address| names.get(address)).cloned().unwrap_or_default();
        expressions.insert(elf.data().slice_ref(text), name);
    }
    Ok(expressions)
}

fn text_at(elf: &Elf, address: u64) -> Option<&[u8]> {
    let rest = elf.bytes_at(address..elf.section_at(address)?.addresses().end).ok()?;
    CStr::from_bytes_until_nul(rest).ok().map(CStr::to_bytes)
}
