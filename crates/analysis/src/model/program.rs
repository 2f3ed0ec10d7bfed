//! An AMD code object, indexed so that an address says what it points at.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashMap;
use gpuobj_demangle::demangle;
use gpuobj_isa::Decoder;
use gpuobj_object::layout::DESCRIPTOR_SUFFIX;
use gpuobj_object::{AmdObject, CodeObject, Descriptor, Format, Symbol, SymbolKind};
use gpuobj_target::{Generation, Processor, WaveSize};

use super::{Function, Routine, RoutineId, routine};
use crate::Error;

/// An AMD code object, indexed so that an address says what it points at. Making one reads the
/// symbols, descriptors and relocations, and decodes nothing.
#[derive(Debug)]
pub struct Program<'a> {
    object: &'a AmdObject,
    processor: Processor,
    routines: Vec<Routine<'a>>,
    /// For each routine.
    descriptors: Vec<Option<Descriptor<'a>>>,
    /// Of each routine that is a kernel and states one.
    wave_sizes: Vec<Option<WaveSize>>,
    symbols: Vec<Symbol<'a>>,
    relocations: Vec<Relocation<'a>>,
    /// A device function has no descriptor, and runs with the size of the kernels that call it.
    common_wave_size: WaveSize,
    syntax: Syntax,
}

/// What overrides a function's own settings.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Syntax {
    pub wave_size: Option<WaveSize>,
    pub true16: bool,
}

/// A field that the linker or the loader has yet to fill in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Relocation<'a> {
    /// The field's address.
    pub address: u64,
    /// The ELF type, one of `R_AMDGPU_*`.
    pub kind: u32,
    /// `None` if the field holds it.
    pub addend: Option<i64>,
    pub(super) symbol: Base<'a>,
}

#[derive(Clone, Debug)]
pub(super) enum Base<'a> {
    Address(u64),
    Undefined(Cow<'a, str>),
}

/// What a branch or a pointer leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referent<'p> {
    /// A place in this object.
    Address(u64),
    /// An offset from a symbol that has no address in this object.
    Undefined(&'p str, i64),
}

impl Referent<'_> {
    /// The address, if it is in this object.
    pub fn address(self) -> Option<u64> {
        match self {
            Self::Address(address) => Some(address),
            Self::Undefined(..) => None,
        }
    }
}

impl Base<'_> {
    pub fn offset_by(&self, offset: i64) -> Referent<'_> {
        match self {
            Self::Address(address) => Referent::Address(address.wrapping_add_signed(offset)),
            Self::Undefined(name) => Referent::Undefined(name, offset),
        }
    }
}

impl Relocation<'_> {
    /// The symbol plus the addend.
    pub fn target(&self) -> Referent<'_> {
        self.symbol.offset_by(self.addend.unwrap_or(0))
    }
}

/// The object and its processor, if its instructions can be decoded.
pub(crate) fn decodable(object: &dyn CodeObject) -> Result<(&AmdObject, Processor), Error> {
    let Some(object) = object.as_amd() else {
        return Err(match Format::of(object.elf().data()) {
            Format::Zebin => Error::NotAmd,
            _ => Error::UnknownVendor(object.target_name().to_owned()),
        });
    };
    object.elf().require_sections()?;
    let unknown = || Error::UnknownProcessor(object.target_name().to_owned());
    Ok((object, object.target_id().ok_or_else(unknown)?.processor()))
}

impl<'a> Program<'a> {
    /// Indexes a code object.
    ///
    /// # Errors
    /// [`Error::NotAmd`], [`Error::UnknownVendor`] and [`Error::UnknownProcessor`] for code that can't be decoded.
    pub fn new(object: &'a dyn CodeObject) -> Result<Self, Error> {
        let (object, processor) = decodable(object)?;
        let routines = routine::all(object)?;
        let mut symbols = object.symbols()?;
        let relocations = relocations(object, &symbols)?;
        symbols.retain(|s| s.section.is_some() && s.kind() != SymbolKind::Section);
        symbols.retain(|symbol| !symbol.name.is_empty());
        symbols.sort_by_key(|symbol| (symbol.address, symbol.size));

        let descriptors = descriptors(object, &routines, &symbols)?;
        let wave_sizes = wave_sizes(object, &routines, &descriptors)?;
        let narrowest = wave_sizes.iter().flatten().min().copied();
        Ok(Self {
            object,
            processor,
            routines,
            wave_sizes,
            common_wave_size: narrowest.unwrap_or(processor.default_wave_size()),
            descriptors,
            symbols,
            relocations,
            syntax: Syntax::default(),
        })
    }

    pub(crate) fn with_syntax(self, syntax: Syntax) -> Self {
        Self { syntax, ..self }
    }

    /// The code object.
    pub fn object(&self) -> &'a AmdObject {
        self.object
    }

    /// The processor that its code is for.
    pub fn processor(&self) -> Processor {
        self.processor
    }

    /// All of the code sections, cut into routines, by address.
    pub fn routines(&self) -> &[Routine<'a>] {
        &self.routines
    }

    /// The routine that holds an address.
    pub fn routine_at(&self, address: u64) -> Option<&Routine<'a>> {
        routine::holding(&self.routines, address)
    }

    /// The routine whose code starts at the target of a call or a jump.
    pub fn callee(&self, target: Referent) -> Option<&Routine<'a>> {
        let address = target.address()?;
        self.routine_at(address).filter(|routine| routine.code.start == address)
    }

    /// The record that a kernel is launched from. Other routines have none.
    pub fn descriptor(&self, routine: RoutineId) -> Option<Descriptor<'a>> {
        self.descriptors[routine]
    }

    /// A kernel's wave size is its descriptor's. A device function has that of the object's
    /// kernels, and wave32 if they disagree.
    pub fn wave_size(&self, routine: RoutineId) -> WaveSize {
        self.syntax.wave_size.or(self.wave_sizes[routine]).unwrap_or(self.common_wave_size)
    }

    /// The decoder for a routine's code, and whether that has true16 on where LLVM's default is off.
    pub(super) fn decoder(&self, routine: RoutineId) -> (Decoder, bool) {
        let decoder = Decoder::new(self.processor).with_wave_size(self.wave_size(routine));
        let decoder = decoder.with_undefined(true);
        let is_asked_for = self.syntax.true16 && self.processor.generation() >= Generation::Gfx12;
        match is_asked_for || decoder.needs_true16(self.routines[routine].bytes) {
            true => (decoder.with_true16(true), true),
            false => (decoder, false),
        }
    }

    /// Decodes a routine, in time that is about linear in its size. Nothing is cached.
    pub fn function(&self, routine: RoutineId) -> Function<'_> {
        Function::new(self, &self.routines[routine])
    }

    /// Decodes the routine that holds an address.
    pub fn function_at(&self, address: u64) -> Result<Function<'_>, Error> {
        Ok(self.function(self.routine_at(address).ok_or(Error::NoFunction(address))?.id))
    }

    /// The relocations that are still to be applied to the loaded sections, by address.
    pub fn relocations(&self) -> &[Relocation<'a>] {
        &self.relocations
    }

    /// The relocations of the fields that start within some addresses.
    pub fn relocations_in(&self, addresses: Range<u64>) -> &[Relocation<'a>] {
        let before = |address| self.relocations.partition_point(|r| r.address < address);
        &self.relocations[before(addresses.start)..before(addresses.end.max(addresses.start))]
    }

    /// The named symbols that lie in a section, by address. The largest at an address is last.
    pub fn symbols(&self) -> &[Symbol<'a>] {
        &self.symbols
    }

    /// Those of [`Program::symbols`] that start within some addresses.
    pub fn symbols_in(&self, addresses: Range<u64>) -> &[Symbol<'a>] {
        let before = |address| self.symbols.partition_point(|symbol| symbol.address < address);
        &self.symbols[before(addresses.start)..before(addresses.end.max(addresses.start))]
    }

    /// The symbol that starts at an address or holds it.
    pub fn symbol_at(&self, address: u64) -> Option<&Symbol<'a>> {
        let symbol = self.symbols_in(0..address.saturating_add(1)).last()?;
        (address - symbol.address < symbol.size.max(1)).then_some(symbol)
    }

    /// What the entry of the global offset table at an address will hold.
    pub fn got_entry(&self, address: u64) -> Option<Referent<'_>> {
        self.object.elf().section_at(address).filter(|section| section.name == ".got")?;
        Some(self.relocations_in(address..address + 1).first()?.target())
    }

    /// A name for people, such as `table+0x10`. It is not escaped.
    pub fn describe(&self, target: Referent) -> String {
        let (target, suffix) = match target {
            Referent::Address(at) => {
                self.got_entry(at).map_or((target, ""), |entry| (entry, "@got"))
            }
            Referent::Undefined(..) => (target, ""),
        };
        let (name, offset) = match target {
            Referent::Undefined(name, offset) => (name, offset),
            Referent::Address(address) => {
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

/// For each routine, the record that it is launched from.
fn descriptors<'a>(
    object: &'a AmdObject,
    routines: &[Routine],
    symbols: &[Symbol],
) -> Result<Vec<Option<Descriptor<'a>>>, Error> {
    let by_kernel: HashMap<&str, u64> = symbols
        .iter()
        .filter_map(|s| Some((s.name.strip_suffix(DESCRIPTOR_SUFFIX)?, s.address)))
        .collect();
    let read = |kernel: &Routine| match by_kernel.get(&*kernel.name) {
        Some(&address) => object.kernel_descriptor_at(address),
        None => object.kernel_code_at(kernel.address),
    };
    let descriptor = |routine: &Routine| {
        (routine.is_kernel() && !object.is_pal()).then(|| read(routine)).transpose()
    };
    Ok(routines.iter().map(descriptor).collect::<Result<_, _>>()?)
}

/// For each routine, the wave size in its descriptor, or in the metadata of a PAL pipeline.
fn wave_sizes(
    object: &AmdObject,
    routines: &[Routine],
    descriptors: &[Option<Descriptor>],
) -> Result<Vec<Option<WaveSize>>, Error> {
    if !object.is_pal() {
        return Ok(descriptors.iter().map(|d| d.as_ref().map(Descriptor::wave_size)).collect());
    }
    let stages = object.kernels()?;
    let lanes: HashMap<_, _> =
        stages.iter().map(|s| (&*s.name, s.resources.wavefront_size)).collect();
    Ok(routines
        .iter()
        .map(|routine| WaveSize::from_lanes((*lanes.get(&*routine.name)?)?))
        .collect())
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
