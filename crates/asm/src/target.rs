//! From an address to something that the source can name.

use gpuobj_analysis::model::{Referent, Relocation};
use gpuobj_object::{CodeObject, Section};
use object::elf::STB_LOCAL;

use crate::indexed::Object;
use crate::pieces::{self, Kind, Place, is_written};
use crate::symbols::Named;

/// How far outside a data section a pointer may aim, as it does when `table[i - 8]` is folded.
const MOST_BYTES_OUTSIDE: u64 = 1 << 16;

/// What a branch, a pointer or a relocation leads to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target<'a> {
    pub anchor: Anchor<'a>,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Anchor<'a> {
    /// A position in [`Symbols::placed`](crate::symbols::Symbols::placed).
    Symbol(usize),
    /// A label of the source's own.
    Label(Place),
    /// A symbol that lies in no section.
    Unplaced(&'a str),
}

/// Which symbols can stand for their place.
#[derive(Clone, Copy)]
pub(crate) enum Naming {
    /// The assembler resolves a branch only to a local one.
    Local,
    /// The linker resolves a distance only to one that it can't preempt.
    Fixed,
    Any,
}

impl Naming {
    fn admits(self, named: &Named) -> bool {
        match self {
            Self::Local => named.symbol.binding() == STB_LOCAL,
            Self::Fixed => !named.is_preemptible(),
            Self::Any => true,
        }
    }
}

impl<'a> Object<'a> {
    /// The place that a target is counted from.
    pub fn place_of(&self, target: Target) -> Option<Place> {
        match target.anchor {
            Anchor::Symbol(index) => Some(self.symbols.placed[index].place()),
            Anchor::Label(place) => Some(place),
            Anchor::Unplaced(_) => None,
        }
    }

    /// `None` if the address is in none of the source's sections, and near none with data.
    pub fn target(&self, referent: Referent<'a>, naming: Naming) -> Option<Target<'a>> {
        let address = match referent {
            Referent::Address(address) => address,
            Referent::Undefined(name, offset) => {
                return Some(Target { anchor: Anchor::Unplaced(name), offset });
            }
        };
        let section = self.section_holding(address).or_else(|| {
            let distance =
                |s: &&Section| address.abs_diff(address.clamp(s.address, s.addresses().end));
            let is_near =
                |s: &&Section| distance(s) <= if s.is_code() { 0 } else { MOST_BYTES_OUTSIDE };
            self.sections_by_address.iter().copied().filter(is_near).min_by_key(distance)
        })?;
        Some(self.target_in(section, address, naming))
    }

    /// As [`Object::target`], where a relocation says which section the address is counted from.
    pub fn relocated_target(
        &self,
        relocation: &Relocation,
        referent: Referent<'a>,
        naming: Naming,
    ) -> Option<Target<'a>> {
        let (Some(sum), Some(address)) = (relocation.target().address(), referent.address()) else {
            return self.target(referent, naming);
        };
        let base = sum.wrapping_sub(relocation.addend.unwrap_or(0) as u64);
        let has_symbol = base != 0 || self.program.object().elf().is_relocatable();
        match self.section_holding(base).filter(|_| has_symbol) {
            Some(section) => Some(self.target_in(section, address, naming)),
            None => self.target(referent, naming),
        }
    }

    /// An address by the nearest thing in a section, which need not hold it.
    pub fn target_in(&self, section: &Section, address: u64, naming: Naming) -> Target<'a> {
        let nearest = address.clamp(section.address, section.addresses().end);
        // A relocatable object's first section starts at 0.
        let nearest = if (address as i64) < 0 { section.address } else { nearest };
        let place = Place { section: section.index, address: nearest };
        let piece = &self.pieces[pieces::holding(&self.pieces, place)];
        let is_unit = matches!(piece.kind, Kind::Variable | Kind::Descriptor(_));
        let place = if is_unit { piece.start() } else { place };
        let symbol = self.symbols.at(place).find(|&i| naming.admits(&self.symbols.placed[i]));
        Target {
            anchor: symbol.map_or(Anchor::Label(place), Anchor::Symbol),
            offset: address.wrapping_sub(place.address) as i64,
        }
    }

    fn section_holding(&self, address: u64) -> Option<&'a Section> {
        let sections = &self.sections_by_address;
        let before = &sections[..sections.partition_point(|section| section.address <= address)];
        before.last().copied().filter(|section| section.addresses().contains(&address))
    }
}

/// The written sections that have bytes.
pub(crate) fn sections_by_address(object: &dyn CodeObject) -> Vec<&Section> {
    let mut sections: Vec<_> =
        object.sections().iter().filter(|s| is_written(s) && s.size > 0).collect();
    sections.sort_by_key(|section| section.address);
    sections
}
