//! Image operands, whose sizes no field states.
//!
//! The number of data registers follows from `dmask`, `d16` and `tfe`, and from gfx10 the number of
//! address registers follows from the opcode, `dim` and `a16`. Where those ask for something that
//! cannot be assembled, LLVM shows a default size for both, and so do we.

use gpuobj_target::Generation;

use super::class::write_register;
use super::{Bank, Class, Context, Range, Rule, Slot, Text};
use crate::operand::{Register, RegisterFile};

/// Whether an address holds derivatives, and how wide they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Gradients {
    Absent,
    Full,
    Half,
}

/// What an image opcode's operands hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Image {
    /// The default number of data registers.
    pub data: u8,
    /// A bit for each number of data registers that exists.
    pub data_sizes: u8,
    /// The default number of address registers.
    pub address: u8,
    /// A bit for each number of address registers that exists.
    pub address_sizes: u32,
    /// Whether the result has four components whatever `dmask` says.
    pub gather: bool,
    /// Whether each address register has a field of its own.
    pub scattered: bool,
    /// The registers for offset, bias and depth, which `a16` doesn't pack.
    pub extra: u8,
    pub gradients: Gradients,
    pub coordinates: bool,
    /// Whether a level of detail, a clamp or a mip level follows the coordinates.
    pub level: bool,
}

/// The coordinates, and those of them that have derivatives, by `dim`.
const DIMENSIONS: [(u8, u8); 8] = [(1, 1), (2, 2), (3, 3), (3, 2), (2, 1), (3, 2), (3, 2), (4, 2)];

impl Image {
    fn of(mut rules: impl Iterator<Item = Rule>) -> Option<Self> {
        rules.find_map(|rule| if let Rule::ImageAddress(image) = rule { Some(image) } else { None })
    }

    fn wanted_data(self, context: &Context) -> u8 {
        let components =
            if self.gather { 4 } else { context.modifier("dmask").count_ones().max(1) };
        let packed = context.modifier("d16") == 1 && context.dialect.packed_d16;
        ((if packed { components.div_ceil(2) } else { components }) + context.modifier("tfe")) as u8
    }

    fn wanted_address(self, context: &Context) -> u8 {
        if context.dialect.generation < Generation::Gfx10 {
            return self.address;
        }
        let (coordinates, derived) = DIMENSIONS[context.modifier("dim") as usize % 8];
        let components = u8::from(self.coordinates) * coordinates + u8::from(self.level);
        let total = self.extra
            + if context.modifier("a16") == 1 { components.div_ceil(2) } else { components }
            + match self.gradients {
                Gradients::Absent => 0,
                Gradients::Full => derived * 2,
                Gradients::Half => derived.next_multiple_of(2),
            };
        if total > 12 && !self.scattered { 16 } else { total }
    }

    /// The field of a scattered address register.
    fn address_field(first: Range, index: u8, generation: Generation) -> Range {
        let low = match index {
            0 => first.low,
            4 if generation >= Generation::Gfx12 => 56,
            _ if generation >= Generation::Gfx12 => 64 + index * 8,
            _ => 56 + index * 8,
        };
        Range { low, width: 8 }
    }

    /// The numbers of data and of address registers.
    fn sizes(self, context: &Context) -> (u8, u8) {
        let (data, address) = (self.wanted_data(context), self.wanted_address(context));
        let generation = context.dialect.generation;
        let can_hold = |first: u32, count: u8| {
            let aligned = count == 1 || first.is_multiple_of(2) || !context.dialect.aligned_tuples;
            first % 256 + u32::from(count) <= 256 && aligned
        };
        let fits = context.iter().all(|slot| match slot.rule {
            Rule::ImageData => data == self.data || can_hold(slot.field.get(context.words), data),
            Rule::ImageAddress(_) if !self.scattered => {
                address == self.address || can_hold(slot.field.get(context.words), address)
            }
            // From gfx11 the last field starts a tuple that takes the remaining registers.
            Rule::ImageAddress(_) if address > self.address => {
                let last = Self::address_field(slot.field.0[0], self.address - 1, generation);
                generation >= Generation::Gfx11
                    && can_hold(last.get(context.words), address - self.address + 1)
            }
            _ => true,
        });
        let exists = self.data_sizes >> data & 1 == 1 && self.address_sizes >> address & 1 == 1;
        if fits && exists { (data, address) } else { (self.data, self.address) }
    }
}

/// An image operand is valid if its default size fits in the register file.
pub fn checked_class(rule: Rule, rules: impl Iterator<Item = Rule>) -> Option<Class> {
    let image = Image::of(rules)?;
    let address = if image.scattered { 1 } else { image.address };
    Some(Class::new(Bank::Vector, if rule == Rule::ImageData { image.data } else { address }))
}

/// Gives the registers of the data slot or the address slot.
pub fn registers(slot: &Slot, context: &Context, mut each: impl FnMut(Register)) {
    let Some(image) = Image::of(context.iter().map(|slot| slot.rule)) else { return };
    let (data, address) = image.sizes(context);
    let mut tuple = |code: u32, count| {
        let file = if code > 255 { RegisterFile::Accumulator } else { RegisterFile::Vector };
        each(Register { file, index: code as u16 % 256, count, half: None });
    };
    match slot.rule {
        Rule::ImageData => tuple(slot.field.get(context.words), data),
        _ if !image.scattered => tuple(slot.field.get(context.words), address),
        _ => {
            let fields = address.min(image.address);
            for index in 0..fields {
                let field =
                    Image::address_field(slot.field.0[0], index, context.dialect.generation);
                let count = if index + 1 == fields { address - index } else { 1 };
                tuple(field.get(context.words), count);
            }
        }
    }
}

pub fn write(slot: &Slot, context: &Context, text: &mut Text) {
    let mut count = 0;
    registers(slot, context, |_| count += 1);
    text.padded(b"[", usize::from(count > 1));
    registers(slot, context, |register| {
        write_register(register, text);
        text.str(", ");
    });
    text.back(2);
    text.padded(b"]", usize::from(count > 1));
}
