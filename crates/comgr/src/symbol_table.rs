//! A relocatable's symbol table, or an executable's dynamic one.

use std::sync::Arc;

use bytes::Bytes;
use gpuobj_object::{Elf, SymbolKind};
use object::elf::{SHN_COMMON, SHT_DYNSYM, SHT_SYMTAB, STT_COMMON, STT_GNU_IFUNC};

use crate::handle::{HandleKind, HandleTable, Lease};
use crate::sync::Once;
use crate::{DataKind, Error, Result};

/// AMD's V2 kernels have the number that GNU gives to indirect functions.
const STT_AMDGPU_HSA_KERNEL: u8 = STT_GNU_IFUNC;

/// The handle of a symbol. It lasts until its data object is set anew or freed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Symbol(u64);

/// What comgr tells of a symbol.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SymbolInfo {
    /// The name. A section's symbol has that of the section.
    pub name: Bytes,
    /// The ELF type if the C header has it, or else -1.
    pub type_number: i32,
    /// `st_size`
    pub size: u64,
    /// Whether another object has to define it.
    pub is_undefined: bool,
    /// `st_value`, but the size of a common symbol and 0 for an undefined one.
    pub value: u64,
}

pub(crate) struct SymbolTable {
    pub symbols: Arc<[SymbolInfo]>,
    handles: Lease<Arc<[SymbolInfo]>>,
    /// Positions in `symbols`, sorted by name and then by position.
    by_name: Once<Vec<usize>>,
}

static TABLE: HandleTable<Arc<[SymbolInfo]>> = HandleTable::new(HandleKind::Symbol);

/// A symbol's name as LLVM gives it.
pub(crate) fn name_of<'a>(elf: &'a Elf, symbol: &'a gpuobj_object::Symbol) -> &'a str {
    let is_unnamed_section = symbol.kind() == SymbolKind::Section && symbol.name.is_empty();
    let section = symbol.section.filter(|_| is_unnamed_section);
    section.map_or(&symbol.name, |index| &elf.sections()[index].name)
}

impl SymbolInfo {
    fn new(elf: &Elf, symbol: &gpuobj_object::Symbol) -> Self {
        let elf_type = symbol.info & 0xf;
        let is_named = elf_type <= STT_COMMON || elf_type == STT_AMDGPU_HSA_KERNEL;
        Self {
            name: Bytes::copy_from_slice(name_of(elf, symbol).as_bytes()),
            type_number: if is_named { elf_type.into() } else { -1 },
            size: symbol.size,
            is_undefined: symbol.is_undefined(),
            value: match symbol.shndx {
                _ if symbol.is_undefined() => 0,
                shndx if shndx == SHN_COMMON || elf_type == STT_COMMON => symbol.size,
                _ => symbol.value,
            },
        }
    }
}

impl SymbolTable {
    pub(crate) fn read(elf: &Elf, kind: DataKind) -> Result<Self> {
        let wanted = if kind == DataKind::EXECUTABLE { SHT_DYNSYM } else { SHT_SYMTAB };
        let table = elf.sections().iter().find(|section| section.kind == wanted);
        let raw = table.map(|table| elf.symbols_in(table)).transpose().map_err(Error::failed)?;
        let symbols: Arc<[_]> = raw.iter().flatten().map(|s| SymbolInfo::new(elf, s)).collect();
        let handles = TABLE.lease(Arc::clone(&symbols), symbols.len())?;
        Ok(Self { symbols, handles, by_name: Once::new() })
    }

    pub(crate) fn handles(&self) -> impl Iterator<Item = Symbol> {
        (0..self.symbols.len()).map(|position| Symbol(self.handles.handle(position)))
    }

    /// The first symbol with this name.
    pub(crate) fn find(&self, name: &[u8]) -> Option<Symbol> {
        let name_at = |position: usize| &self.symbols[position].name[..];
        let by_name = self.by_name.get_or_init(|| {
            let mut positions: Vec<usize> = (0..self.symbols.len()).collect();
            positions.sort_by_key(|&position| name_at(position));
            positions
        });
        let first = by_name.partition_point(|&position| name_at(position) < name);
        let position = *by_name.get(first)?;
        (name_at(position) == name).then(|| Symbol(self.handles.handle(position)))
    }
}

impl Symbol {
    /// Calls `visit` with what is known of the symbol. `visit` must not use any symbol.
    #[inline]
    pub fn with_info<R>(self, visit: impl FnOnce(&SymbolInfo) -> R) -> Result<R> {
        let visited =
            TABLE.with_position(self.0, |symbols, position| symbols.get(position).map(visit));
        visited?.ok_or_else(|| TABLE.not_live())
    }
}
