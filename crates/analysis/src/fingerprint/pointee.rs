//! What a pointer points at, in terms that stay the same when it moves.

use std::ops::Range;

use gpuobj_object::layout::DESCRIPTOR_SUFFIX;
use gpuobj_object::{CodeObject, Section, Symbol};
use object::elf::{SHF_WRITE, STB_LOCAL, STV_HIDDEN};

use crate::model::{Program, Referent, RoutineId, RoutineKind};

/// How far before a table a pointer may aim, as it does when `table[i - 1]` is folded.
const MOST_BYTES_BEFORE: u64 = 64;

/// Something that is compared by its contents.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Routine(RoutineId),
    Constant(Range<u64>),
}

#[derive(Default)]
pub(crate) struct Pointee<'p> {
    pub name: Option<&'p str>,
    /// Compilers number their private functions and constants, so those names mean nothing.
    pub is_name_significant: bool,
    /// `None` for a variable, and for what another object defines.
    pub node: Option<Node>,
    /// The table that follows, if the pointer may as well aim just before that.
    pub rival: Option<Node>,
    pub offset: i64,
    pub is_through_got: bool,
}

pub(super) struct Locator<'p> {
    program: &'p Program<'p>,
    /// Where a constant without a symbol ends: at the next thing that is named or pointed at.
    boundaries: Vec<u64>,
}

fn is_constant(section: &Section) -> bool {
    section.flags & u64::from(SHF_WRITE) == 0 || section.name.starts_with(".data.rel.ro")
}

/// Linking makes a hidden symbol local.
fn is_exported(symbol: &Symbol) -> bool {
    const VISIBILITY: u8 = 3;
    symbol.binding() != STB_LOCAL && symbol.other & VISIBILITY != STV_HIDDEN
}

fn is_descriptor(symbol: &Symbol) -> bool {
    symbol.name.ends_with(DESCRIPTOR_SUFFIX)
}

impl<'p> Locator<'p> {
    pub fn new(program: &'p Program<'p>, pointers: impl Iterator<Item = Referent<'p>>) -> Self {
        let in_data =
            program.relocations().iter().filter(|r| program.routine_at(r.address).is_none());
        let stored = in_data.map(|relocation| relocation.target());
        let addresses = pointers.chain(stored).filter_map(Referent::address);
        let mut boundaries: Vec<_> =
            addresses.chain(program.symbols().iter().map(|s| s.address)).collect();
        boundaries.sort_unstable();
        Self { program, boundaries }
    }

    pub fn locate(&self, target: Referent<'p>) -> Pointee<'p> {
        let entry = match target {
            Referent::Address(address) => self.program.got_entry(address),
            Referent::Undefined(..) => None,
        };
        let pointee = match entry.unwrap_or(target) {
            Referent::Address(address) => self.at(address),
            Referent::Undefined(name, offset) => Pointee {
                name: Some(name),
                is_name_significant: true,
                offset,
                ..Pointee::default()
            },
        };
        Pointee { is_through_got: entry.is_some(), ..pointee }
    }

    fn at(&self, address: u64) -> Pointee<'p> {
        let program = self.program;
        if let Some(routine) = program.routine_at(address) {
            return Pointee {
                name: matches!(routine.kind, RoutineKind::Kernel | RoutineKind::Function)
                    .then_some(&routine.name),
                node: Some(Node::Routine(routine.id)),
                offset: (address - routine.address) as i64,
                ..Pointee::default()
            };
        }
        let mut start = address;
        match program.symbol_at(address) {
            Some(symbol) if is_descriptor(symbol) && symbol.address < address => {
                start = symbol.address.saturating_add(symbol.size);
            }
            Some(symbol) if symbol.size > 0 => {
                let rival = self.rival(symbol, address);
                return Pointee { rival, ..self.in_symbol(symbol, address) };
            }
            _ => {}
        }
        let unnamed = self.unnamed_constant(start);
        let next = program.symbols_in(start..start.saturating_add(MOST_BYTES_BEFORE)).first();
        match (unnamed, next) {
            (Some(constant), _) => Pointee {
                offset: address.wrapping_sub(constant.start) as i64,
                node: Some(Node::Constant(constant)),
                ..Pointee::default()
            },
            (None, Some(symbol)) if !is_descriptor(symbol) => self.in_symbol(symbol, address),
            (None, _) => Pointee::default(),
        }
    }

    fn in_symbol(&self, symbol: &'p Symbol, address: u64) -> Pointee<'p> {
        let section = self.program.object().elf().section_at(symbol.address);
        let section = section.filter(|section| is_constant(section) && !is_descriptor(symbol));
        let end = symbol.address.saturating_add(symbol.size);
        let constant = section.map(|section| symbol.address..end.min(section.addresses().end));
        Pointee {
            name: Some(&symbol.name),
            is_name_significant: constant.is_none() || is_exported(symbol),
            node: constant.map(Node::Constant),
            offset: address.wrapping_sub(symbol.address) as i64,
            ..Pointee::default()
        }
    }

    /// The constant after a symbol, if an address in the symbol is nearer to that one's start.
    fn rival(&self, symbol: &Symbol, address: u64) -> Option<Node> {
        let end = symbol.address.saturating_add(symbol.size);
        let reach = (address - symbol.address).min(MOST_BYTES_BEFORE);
        let near = end..end.max(address.saturating_add(reach + 1));
        match self.program.symbols_in(near.clone()).first() {
            Some(next) => self.in_symbol(next, address).node,
            None => {
                self.unnamed_constant(end).filter(|c| near.contains(&c.start)).map(Node::Constant)
            }
        }
    }

    /// The bytes up to the next boundary, without the zeros around them, which may be alignment.
    /// Pointers that are still to be relocated don't count as zeros.
    fn unnamed_constant(&self, start: u64) -> Option<Range<u64>> {
        const POINTER_BYTES: u64 = 8;
        let program = self.program;
        if program.symbol_at(start).is_some_and(|symbol| symbol.size > 0) {
            return None;
        }
        let section = program.object().elf().section_at(start)?;
        let next = self.boundaries.get(self.boundaries.partition_point(|&at| at <= start));
        let end = section.addresses().end.min(*next.unwrap_or(&u64::MAX));
        let bytes = program.object().bytes_at(start..end).ok()?;
        let filled = [bytes.iter().position(|&b| b != 0), bytes.iter().rposition(|&b| b != 0)];
        let filled = filled.into_iter().flatten().map(|offset| start + offset as u64);
        let relocations = program.relocations_in(start..end);
        let pointers = [relocations.first(), relocations.last()].into_iter().flatten();
        let pointers =
            pointers.flat_map(|r| [r.address, r.address.saturating_add(POINTER_BYTES - 1)]);
        let used = filled.chain(pointers);
        Some(used.clone().min()?..used.max()?.min(end - 1) + 1)
    }
}
