//! Symbol tables.

use std::borrow::Cow;

use object::elf::{self, Sym64};
use object::{LittleEndian as LE, U32};

use super::section::has_no_addresses;
use super::{Elf, Section};
use crate::reader::{Budget, text, until_nul};
use crate::{Error, Result};

const STT_AMDGPU_HSA_KERNEL: u8 = 10;

/// A symbol.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol<'a> {
    /// The position in its table.
    pub index: usize,
    /// The name. A section's symbol usually has none.
    pub name: Cow<'a, str>,
    /// `st_value`, which in a relocatable object counts from the section's start.
    pub value: u64,
    /// The value as an address: see [`Section::address`].
    pub address: u64,
    /// `st_size`
    pub size: u64,
    /// The index of its section, unless it is undefined, absolute or common.
    pub section: Option<usize>,
    /// `st_shndx`
    pub shndx: u16,
    /// `st_info`: the binding and the type.
    pub info: u8,
    /// `st_other`: the visibility.
    pub other: u8,
}

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SymbolKind {
    /// A label, or anything of another type.
    NoType,
    /// A variable or a kernel descriptor.
    Object,
    /// A function, or a kernel from code object V3 on.
    Func,
    /// A section.
    Section,
    /// A source file.
    File,
    /// A variable that the linker gives room to.
    Common,
    /// A kernel in code object V2.
    HsaKernel,
}

impl SymbolKind {
    /// The name in JSON output, such as `hsa_kernel`.
    pub fn name(self) -> &'static str {
        match self {
            Self::NoType => "notype",
            Self::Object => "object",
            Self::Func => "func",
            Self::Section => "section",
            Self::File => "file",
            Self::Common => "common",
            Self::HsaKernel => "hsa_kernel",
        }
    }
}

impl Symbol<'_> {
    /// What it names.
    pub fn kind(&self) -> SymbolKind {
        match self.info & 0xf {
            elf::STT_OBJECT | elf::STT_TLS => SymbolKind::Object,
            elf::STT_FUNC => SymbolKind::Func,
            elf::STT_SECTION => SymbolKind::Section,
            elf::STT_FILE => SymbolKind::File,
            elf::STT_COMMON => SymbolKind::Common,
            STT_AMDGPU_HSA_KERNEL => SymbolKind::HsaKernel,
            _ => SymbolKind::NoType,
        }
    }

    /// `STB_LOCAL` (0), `STB_GLOBAL` (1) or `STB_WEAK` (2).
    pub fn binding(&self) -> u8 {
        self.info >> 4
    }

    /// Whether another object has to define it.
    pub fn is_undefined(&self) -> bool {
        self.shndx == elf::SHN_UNDEF
    }
}

impl Elf {
    /// The symbol table, or the dynamic one of a stripped file, without the null symbol.
    pub fn symbols(&self) -> Result<Vec<Symbol<'_>>> {
        match self.sections.iter().find(|section| section.kind == elf::SHT_SYMTAB) {
            Some(table) => self.symbols_in(table),
            None => self.dynamic_symbols(),
        }
    }

    /// The dynamic symbol table, without the null symbol.
    pub fn dynamic_symbols(&self) -> Result<Vec<Symbol<'_>>> {
        let table = self.sections.iter().find(|section| section.kind == elf::SHT_DYNSYM);
        table.map_or(Ok(Vec::new()), |table| self.symbols_in(table))
    }

    /// The symbols of one table, without the null symbol: symbol `n` is at `n - 1`.
    #[doc(hidden)]
    pub fn symbols_in(&self, table: &Section) -> Result<Vec<Symbol<'_>>> {
        let names = self.section_data(self.linked(table)?)?;
        let is_extension =
            |s: &&Section| s.kind == elf::SHT_SYMTAB_SHNDX && s.link as usize == table.index;
        let extended: &[U32<LE>] =
            self.sections.iter().find(is_extension).map_or(Ok(&[][..]), |s| self.table(s))?;
        let raw_symbols = self.table::<Sym64<LE>>(table)?;

        let mut budget = Budget::new(self.data.len(), "symbol names");
        let mut symbols = Vec::with_capacity(raw_symbols.len());
        for (index, raw) in raw_symbols.iter().enumerate().skip(1) {
            let offset = table.offset + (index * size_of_val(raw)) as u64;
            let name =
                names.get(raw.st_name.get(LE) as usize..).map(until_nul).ok_or_else(|| {
                    let cause = format!("the name of symbol {index} is outside the string table");
                    table.locate(Error::damaged(offset, cause))
                })?;
            budget.spend(name.len()).map_err(|error| table.locate(error.at(offset)))?;
            let shndx = raw.st_shndx.get(LE);
            let section = match shndx {
                elf::SHN_XINDEX => extended.get(index).map(|section| section.get(LE) as usize),
                elf::SHN_UNDEF | elf::SHN_LORESERVE.. => None,
                _ => Some(shndx.into()),
            };
            let section = section.and_then(|index| self.sections.get(index));
            let base = section.filter(|_| has_no_addresses(&self.header)).map_or(0, |s| s.address);
            symbols.push(Symbol {
                index,
                name: text(name),
                value: raw.st_value.get(LE),
                address: raw.st_value.get(LE).wrapping_add(base),
                size: raw.st_size.get(LE),
                section: section.map(|section| section.index),
                shndx,
                info: raw.st_info,
                other: raw.st_other,
            });
        }
        Ok(symbols)
    }
}
