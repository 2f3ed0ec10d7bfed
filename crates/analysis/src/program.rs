//! An AMD code object, indexed so that an address says what it points at.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use gpuobj_demangle::demangle;
use gpuobj_object::{AmdObject, CodeObject, Symbol, SymbolKind};
use gpuobj_target::{Processor, WaveSize};

use crate::Error;
use crate::routine::{self, Kind, Routine};

pub(crate) struct Program<'a> {
    pub object: &'a AmdObject,
    pub processor: Processor,
    pub routines: Vec<Routine<'a>>,
    /// The named symbols that lie in a section, by address. The largest at an address is last.
    pub symbols: Vec<Symbol<'a>>,
    /// By address.
    pub relocations: Vec<Relocation<'a>>,
    /// By the kernel's address.
    wave_sizes: HashMap<u64, WaveSize>,
    /// A device function has no descriptor, and runs with the size of the kernels that call it.
    common_wave_size: WaveSize,
}

/// A field that the linker or the loader has yet to fill in.
pub(crate) struct Relocation<'a> {
    pub address: u64,
    pub kind: u32,
    symbol: Base<'a>,
    /// `None` if the field holds it.
    pub addend: Option<i64>,
}

enum Base<'a> {
    Address(u64),
    Undefined(Cow<'a, str>),
}

/// What a pointer points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target<'p> {
    Address(u64),
    /// An offset from a symbol that has no address in this object.
    Undefined(&'p str, i64),
}

impl Relocation<'_> {
    pub fn target(&self, offset: i64) -> Target<'_> {
        match &self.symbol {
            Base::Address(address) => Target::Address(address.wrapping_add_signed(offset)),
            Base::Undefined(name) => Target::Undefined(name, offset),
        }
    }
}

/// The object and its processor, if its instructions can be decoded.
pub(crate) fn decodable(object: &dyn CodeObject) -> Result<(&AmdObject, Processor), Error> {
    let object = object.as_amd().ok_or(Error::NotAmd)?;
    object.elf().require_sections()?;
    let unknown = || Error::UnknownProcessor(object.target_name().to_owned());
    Ok((object, object.target_id().ok_or_else(unknown)?.processor()))
}

impl<'a> Program<'a> {
    pub fn new(object: &'a dyn CodeObject) -> Result<Self, Error> {
        let (object, processor) = decodable(object)?;
        let routines = routine::all(object)?;
        let mut symbols = object.symbols()?;
        let relocations = relocations(object, &symbols)?;
        symbols.retain(|s| s.section.is_some() && s.kind() != SymbolKind::Section);
        symbols.retain(|symbol| !symbol.name.is_empty());
        symbols.sort_by_key(|symbol| (symbol.address, symbol.size));

        let descriptors: HashMap<&str, u64> =
            symbols.iter().filter_map(|s| Some((s.name.strip_suffix(".kd")?, s.address))).collect();
        let wave_size = |kernel: &Routine| {
            let descriptor = match descriptors.get(&*kernel.name) {
                Some(&address) => object.kernel_descriptor_at(address),
                None => object.kernel_code_at(kernel.address),
            };
            Ok((kernel.address, descriptor?.wave_size()))
        };
        let kernels = routines.iter().filter(|routine| routine.kind == Kind::Kernel);
        let wave_sizes: HashMap<_, _> = kernels.map(wave_size).collect::<Result<_, Error>>()?;
        let common_wave_size = *wave_sizes.values().min().unwrap_or(&processor.default_wave_size());
        Ok(Self { object, processor, routines, symbols, relocations, wave_sizes, common_wave_size })
    }

    pub fn wave_size(&self, routine: &Routine) -> WaveSize {
        *self.wave_sizes.get(&routine.address).unwrap_or(&self.common_wave_size)
    }

    pub fn routine_at(&self, address: u64) -> Result<&Routine<'a>, Error> {
        let index = routine::position(&self.routines, address).ok_or(Error::NoFunction(address))?;
        Ok(&self.routines[index])
    }

    pub fn relocations_in(&self, addresses: Range<u64>) -> &[Relocation<'a>] {
        let before = |address| self.relocations.partition_point(|r| r.address < address);
        &self.relocations[before(addresses.start)..before(addresses.end)]
    }

    pub fn symbols_in(&self, addresses: Range<u64>) -> &[Symbol<'a>] {
        let before = |address| self.symbols.partition_point(|symbol| symbol.address < address);
        &self.symbols[before(addresses.start)..before(addresses.end)]
    }

    /// The symbol that starts at an address or holds it.
    pub fn symbol_at(&self, address: u64) -> Option<&Symbol<'a>> {
        let symbol = self.symbols_in(0..address.saturating_add(1)).last()?;
        (address - symbol.address < symbol.size.max(1)).then_some(symbol)
    }

    /// What the entry of the global offset table at an address will hold.
    pub fn got_entry(&self, address: u64) -> Option<Target<'_>> {
        self.object.elf().section_at(address).filter(|section| section.name == ".got")?;
        let relocation = self.relocations_in(address..address + 1).first()?;
        Some(relocation.target(relocation.addend.unwrap_or(0)))
    }

    /// A name for people, such as `table+0x10`. It is not escaped.
    pub fn describe(&self, target: Target) -> String {
        let (target, suffix) = match target {
            Target::Address(at) => self.got_entry(at).map_or((target, ""), |entry| (entry, "@got")),
            Target::Undefined(..) => (target, ""),
        };
        let (name, offset) = match target {
            Target::Undefined(name, offset) => (name, offset),
            Target::Address(address) => {
                let in_symbol = self.symbol_at(address).map(|s| (&*s.name, s.address));
                let in_section =
                    self.object.elf().section_at(address).map(|s| (&*s.name, s.address));
                let Some((name, start)) = in_symbol.or(in_section) else {
                    return format!("{address:#x}");
                };
                (name, (address - start) as i64)
            }
        };
        let name = demangle(name);
        match offset {
            0 => format!("{name}{suffix}"),
            1.. => format!("{name}+{offset:#x}{suffix}"),
            _ => format!("{name}-{:#x}{suffix}", offset.unsigned_abs()),
        }
    }
}

/// The relocations that are still to be applied to the loaded sections.
fn relocations<'a>(
    object: &'a AmdObject,
    symbols: &[Symbol<'a>],
) -> Result<Vec<Relocation<'a>>, Error> {
    let elf = object.elf();
    let mut tables = Vec::new();
    for table in elf.sections().iter().filter(|section| section.is_relocations()) {
        if elf.is_relocatable() {
            let patched = elf.sections().get(table.info as usize).filter(|s| s.is_loaded());
            tables.extend(patched.map(|section| (table, section.address)));
        } else if table.is_loaded() {
            tables.push((table, 0));
        }
    }
    let symbols = match elf.is_relocatable() || tables.is_empty() {
        true => Cow::Borrowed(symbols),
        false => Cow::Owned(elf.dynamic_symbols()?),
    };
    let mut relocations = Vec::new();
    for (table, base) in tables {
        for raw in elf.relocations_in(table)? {
            let symbol = match raw.symbol.checked_sub(1).map(|index| symbols.get(index)) {
                None => Base::Address(0),
                Some(Some(symbol)) if symbol.section.is_some() => Base::Address(symbol.address),
                Some(Some(symbol)) => Base::Undefined(symbol.name.clone()),
                Some(None) => {
                    let cause =
                        format!("a relocation names symbol {}, which doesn't exist", raw.symbol);
                    return Err(gpuobj_object::Error::damaged(table.offset, cause).into());
                }
            };
            let address = base.wrapping_add(raw.offset);
            relocations.push(Relocation { address, kind: raw.kind, symbol, addend: raw.addend });
        }
    }
    relocations.sort_by_key(|relocation| relocation.address);
    Ok(relocations)
}
