//! One lane of one frame, as DWARF expressions see it.

use gpuobj_debug::{AddressSpace, Register};
use gpuobj_dwarf::{Error, Expression, Machine, Place, Result, Space, Vendor};
use gpuobj_isa::RegisterId;
use gpuobj_symbolize::variables::{Kind, Type, TypeId};

use super::{FrameCode, Stack};
use crate::saves::convention::{FRAME_POINTER, STACK_POINTER, is_callee_saved};

pub(crate) struct FrameMachine<'s, 'a> {
    stack: &'s Stack<'a, 's>,
    depth: usize,
    code: &'s FrameCode<'a>,
    lane: u32,
    /// The expression of the function's `DW_AT_frame_base`.
    pub frame_base: Option<&'s [u8]>,
    /// The unit of the expression, if it is a variable's.
    pub unit: Option<TypeId>,
    /// Whether a vector register stands for all its lanes in a row, as in AMD's expressions, and not
    /// for the lane being examined.
    pub names_lanes: bool,
    /// The registers that wait for a load which may never have completed.
    pub unloaded: &'s [RegisterId],
    /// Whether only the registers that every function keeps may be read.
    pub needs_callee_saved: bool,
    /// Whether a register that is computed with is taken as signed.
    pub extends_sign: bool,
}

impl<'s, 'a> FrameMachine<'s, 'a> {
    /// `None` for a frame whose code is not known.
    pub fn new(stack: &'s Stack<'a, 's>, depth: usize, lane: u32) -> Option<Self> {
        let code = stack.frames[depth].code.as_ref()?;
        Some(Self {
            stack,
            depth,
            code,
            lane,
            frame_base: None,
            unit: None,
            names_lanes: true,
            unloaded: &[],
            needs_callee_saved: false,
            extends_sign: false,
        })
    }

    pub fn wave_lanes(&self) -> u32 {
        self.code.site.wave_lanes
    }

    pub fn stack_unit(&self) -> u32 {
        self.code.functions.stack_unit(self.wave_lanes())
    }

    /// One 32-bit word of the register that DWARF gives a number.
    fn word(&self, number: u64, word: u64) -> Result<(RegisterId, u32)> {
        let register = Register::from_dwarf(number).and_then(|register| register.id(word));
        let register = register.ok_or_else(|| {
            Error::Unsupported(format!("word {word} of the register numbered {number}"))
        })?;
        let state = self.code.site.state.as_ref();
        if register == FRAME_POINTER && state.is_some_and(|state| state.is_kept(FRAME_POINTER)) {
            return Err(Error::Missing("the function's frame is not set up here".into()));
        }
        if self.needs_callee_saved && !is_callee_saved(register) {
            return Err(optimized_out());
        }
        if self.unloaded.contains(&register) {
            return Err(Error::Missing("its load may not have completed".into()));
        }
        let lane = if self.names_lanes { word as u32 } else { self.lane };
        Ok((register, self.stack.register(self.depth, register, lane).map_err(Error::Missing)?))
    }

    /// Up to 64 bits of a place that is in one piece.
    fn read_piece(&self, place: &Place<i64>, bits: u64) -> Result<u64> {
        let mut bytes = [0; 8];
        let wanted = &mut bytes[..bits.div_ceil(8) as usize];
        match place {
            Place::Undefined | Place::Composite(_) => return Err(optimized_out()),
            &Place::Value(value) => return Ok(value as u64),
            &Place::Register { number, bit } if bit % 32 + bits <= 32 => {
                if !self.names_lanes && bit >= 32 {
                    return Err(too_large());
                }
                return Ok((self.word(number, bit / 32)?.1 >> (bit % 32)).into());
            }
            Place::Register { .. } => return Err(too_large()),
            Place::Bytes(constant) => {
                wanted.copy_from_slice(constant.get(..wanted.len()).ok_or_else(optimized_out)?);
            }
            &Place::Memory(space, address) => {
                let known = AddressSpace::ALL.iter().find(|known| known.dwarf() == space.0);
                let unknown = || Error::Unsupported(format!("address space {}", space.0));
                let read = self.stack.wave.read(
                    *known.ok_or_else(unknown)?,
                    address as u64,
                    self.lane,
                    wanted,
                );
                read.map_err(Error::Missing)?;
            }
        }
        Ok(u64::from_le_bytes(bytes))
    }
}

pub(crate) fn optimized_out() -> Error {
    Error::Missing("optimized out".into())
}

fn too_large() -> Error {
    Error::Missing("its DWARF names one register, and it needs more".into())
}

impl Machine for FrameMachine<'_, '_> {
    type Number = i64;

    fn known(&self, number: &i64) -> Option<i64> {
        Some(*number)
    }

    fn lane(&self) -> u32 {
        self.lane
    }

    fn read(&self, place: &Place<i64>, bits: u64) -> Result<i64> {
        if bits > 64 {
            return Err(Error::Unsupported("a number of more than 64 bits".into()));
        }
        let mut value = 0;
        let mut filled = 0;
        for piece in place.pieces(self, 0, bits)? {
            let Some(size @ 1..) = piece.bits else { continue };
            value |= (self.read_piece(&piece.place, size)? & (u64::MAX >> (64 - size))) << filled;
            filled += size;
        }
        Ok(value as i64)
    }

    /// A pointer into the stack comes as an address in the lane's scratch memory.
    fn base(&self, number: u64) -> Result<i64> {
        let is_vector = Register::from_dwarf(number).is_some_and(|it| it.id(2).is_some());
        let word = if is_vector && self.names_lanes { self.lane.into() } else { 0 };
        Ok(match self.word(number, word)? {
            (STACK_POINTER | FRAME_POINTER, pointer) => (pointer / self.stack_unit()).into(),
            (_, value) if self.extends_sign => value.cast_signed().into(),
            (_, value) => value.into(),
        })
    }

    fn convert(&self, number: i64, type_offset: u64) -> Result<i64> {
        let symbolizer = self.code.functions.code.symbolizer();
        match self.unit.map(|unit| symbolizer.describe(unit.plus(type_offset))) {
            Some(Ok(Type { size: Some(size @ 1..=8), kind: Kind::Integer { is_signed } })) => {
                let unused = 64 - 8 * size;
                let top = number << unused;
                Ok(if is_signed { top >> unused } else { (top as u64 >> unused) as i64 })
            }
            _ => Err(Error::Unsupported("a conversion to no integer of whole bytes".into())),
        }
    }

    fn frame_base(&self) -> Result<Place<i64>> {
        let Some(bytes) = self.frame_base else {
            // A kernel's frame is at the start of its scratch memory, and needs no register.
            let start = Place::Memory(Space::PRIVATE_LANE, 0);
            return self.code.site.is_in_kernel.then_some(start).ok_or_else(optimized_out);
        };
        let machine = Self { frame_base: None, ..*self };
        Ok(match Expression::decode(bytes, Vendor::Amd, 8).evaluate(&machine)? {
            Place::Register { number, .. } => {
                Place::Memory(Space::PRIVATE_LANE, self.base(number)?)
            }
            place => place,
        })
    }

    fn frame_address(&self) -> Result<Place<i64>> {
        let pointer = self.stack.frames[self.depth].entry_stack_pointer;
        let pointer =
            pointer.or(self.code.site.is_in_kernel.then_some(0)).ok_or_else(optimized_out)?;
        let address = i64::from(pointer / self.stack_unit()) * i64::from(self.wave_lanes());
        Ok(Place::Memory(Space::PRIVATE_WAVE, address))
    }
}
