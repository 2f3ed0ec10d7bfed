//! Where one function has its caller's registers: by its code, and by its unwind rules.

use gpuobj_debug::Register;
use gpuobj_dwarf::{Error, Expression, FrameAddress, Machine, Place, Row, Rule, Space, Vendor};
use gpuobj_target::WaveSize;

use super::registers::{Cell, Source};
use super::{FrameCode, FrameMachine, Stack, StackFrame};
use crate::saves::convention::{EXEC, RETURN_ADDRESS, is_callee_saved};
use crate::saves::{Holder, State, Value, Vector};
use crate::wave::is_vector;

const ADDRESS_SIZE: u8 = 8;
const WORD_BITS: u64 = 32;

impl Stack<'_, '_> {
    pub(super) fn sources_by_code(&self, depth: usize, cell: Cell) -> Vec<Source> {
        let frame = &self.frames[depth];
        // During a call, the copies that the caller relies on are the ones most likely to be left.
        let call = frame.code.as_ref().and_then(|code| code.site.call.as_ref());
        let surviving = call.and_then(|call| call.surviving.as_ref()).filter(|_| depth > 0);
        let states = || surviving.into_iter().chain(frame.state());
        if !is_vector(cell.register) {
            let found =
                states().find_map(|state| frame.find_scalar(state, Value::entry(cell.register)));
            return vec![found.unwrap_or(Source::Lost)];
        }
        let find = |was_active| states().find_map(|state| frame.find_lane(state, cell, was_active));
        let sources = match frame.entered.has(cell.lane) {
            None if let Some(either_way) = find(None) => vec![Some(either_way)],
            None => vec![find(Some(true)), find(Some(false))],
            was_active => vec![find(was_active)],
        };
        sources.into_iter().map(|source| source.unwrap_or(Source::Lost)).collect()
    }

    /// A frame's canonical frame address, and the stack pointer that it stands for.
    pub(super) fn frame_address(
        &self,
        depth: usize,
        row: &Row<'_>,
    ) -> gpuobj_dwarf::Result<(Place<i64>, u32)> {
        let unsupported = || Error::Unsupported("a frame address outside scratch memory".into());
        let machine = FrameMachine::new(self, depth, 0).ok_or_else(unsupported)?;
        let lanes = i64::from(machine.wave_lanes());
        let address = match row.frame_address {
            // Stock clang names the register even where that counts the bytes of one lane.
            Some(FrameAddress::Based { register, offset, space: Space::PRIVATE_WAVE }) => {
                (machine.base(register)? * lanes).wrapping_add(offset)
            }
            Some(FrameAddress::Expression(bytes)) => {
                match Expression::decode(bytes, Vendor::Amd, ADDRESS_SIZE).evaluate(&machine)? {
                    Place::Memory(Space::PRIVATE_WAVE, address) => address,
                    _ => return Err(unsupported()),
                }
            }
            _ => return Err(unsupported()),
        };
        let stack_pointer = ((address / lanes) as u32).wrapping_mul(machine.stack_unit());
        Ok((Place::Memory(Space::PRIVATE_WAVE, address), stack_pointer))
    }

    /// `None` if the frame's rules are not in use, or cannot be followed for this cell.
    pub(super) fn sources_by_rules(&self, depth: usize, cell: Cell) -> Option<Vec<Source>> {
        let frame = &self.frames[depth];
        let frame_address = frame.frame_address.as_ref()?;
        let site = &frame.code.as_ref()?.site;
        let row = site.rules.as_ref().ok()?.as_ref()?;
        let wave_size = WaveSize::from_lanes(site.wave_lanes)?;
        let (number, word) = match RETURN_ADDRESS.iter().position(|&half| half == cell.register) {
            Some(half) => (row.return_address, half as u64),
            None => (Register::of(cell.register, wave_size)?.dwarf()?, cell.lane.into()),
        };
        // No rule should mean no change, but of several saves in one clause clang 23 describes only
        // the last. So the code decides, where it could be read.
        let rule = row.rule(number).or(site.state.is_none().then_some(Rule::Same))?;
        let source = |entry_exec: u64| {
            let machine = RuleMachine { entry_exec };
            let place = match rule {
                Rule::Undefined => Place::Undefined,
                Rule::Same => Place::Register { number, bit: 0 },
                Rule::Register(number) => Place::Register { number, bit: 0 },
                // Of any other register only the inactive lanes are stored, which the rule doesn't say.
                Rule::Offset(_) if !is_callee_saved(cell.register) => Place::Undefined,
                Rule::Offset(bytes) => frame_address.moved(&machine, bytes.checked_mul(8)?).ok()?,
                Rule::Expression(bytes) => Expression::decode(bytes, Vendor::Amd, ADDRESS_SIZE)
                    .evaluate_from(&machine, Some(frame_address.clone()))
                    .ok()?,
            };
            let pieces = place.pieces(&machine, word * WORD_BITS, WORD_BITS).ok()?;
            let [whole] = &pieces[..] else { return None };
            source_at(&whole.place, site.wave_lanes)
        };
        let mut sources = vec![source(frame.entered.mask)?];
        if !frame.entered.is_exact {
            sources.push(source(u64::MAX)?);
            sources.dedup();
        }
        Some(sources)
    }
}

fn source_at(place: &Place<i64>, wave_lanes: u32) -> Option<Source> {
    Some(match *place {
        Place::Register { number, bit } if bit % WORD_BITS == 0 => {
            let word = bit / WORD_BITS;
            Source::Cell(Cell::in_lane(Register::from_dwarf(number)?.id(word)?, word as u32))
        }
        Place::Memory(Space::PRIVATE_WAVE, offset) => {
            let word = u32::try_from(offset / 4).ok()?;
            Source::Scratch { lane: word % wave_lanes, address: word / wave_lanes * 4 }
        }
        _ => Source::Lost,
    })
}

impl StackFrame<'_> {
    fn find_scalar(&self, state: &State, wanted: Value) -> Option<Source> {
        let in_scalar = state.scalars().find(|&(_, value)| value == wanted);
        let in_vector = |(holder, vector): (Holder, &Vector)| {
            let single = vector.single.iter().find(|&(_, &value)| value == wanted);
            let spread = (vector.active == wanted && self.entered.mask != 0)
                .then(|| self.entered.mask.trailing_zeros())
                .filter(|lane| !vector.single.contains_key(lane));
            self.source(holder, single.map(|(&lane, _)| lane).or(spread)?)
        };
        let in_scalar = in_scalar.map(|(register, _)| Source::Cell(Cell::of(register)));
        in_scalar.or_else(|| state.copies().find_map(in_vector))
    }

    /// Where a lane is if it was active on entry, or was not, or in either case.
    fn find_lane(&self, state: &State, cell: Cell, was_active: Option<bool>) -> Option<Source> {
        let own = Holder::Register(cell.register);
        let has_it = |(holder, vector): (Holder, &Vector)| {
            let value = match was_active.filter(|_| !vector.single.contains_key(&cell.lane)) {
                Some(true) => vector.active,
                Some(false) => vector.inactive,
                None => vector.lane(cell.lane),
            };
            self.source(holder, cell.lane).filter(|_| value == Value::Lane(cell.register))
        };
        has_it((own, &state.vector(own))).or_else(|| state.copies().find_map(has_it))
    }

    fn source(&self, holder: Holder, lane: u32) -> Option<Source> {
        Some(match holder {
            Holder::Register(register) => Source::Cell(Cell { register, lane }),
            Holder::Slot(base, offset) => {
                let FrameCode { functions, site } = self.code.as_ref()?;
                let base = base.on_stack(self.entry_stack_pointer?)?;
                let address =
                    (base / functions.stack_unit(site.wave_lanes)).checked_add_signed(offset)?;
                Source::Scratch { lane, address }
            }
        })
    }
}

/// What a register's rule may ask. It names a place, and needs no register's value but the entry's
/// `exec`.
struct RuleMachine {
    entry_exec: u64,
}

fn reads_registers<T>() -> gpuobj_dwarf::Result<T> {
    Err(Error::Unsupported("a rule that computes with registers".into()))
}

impl Machine for RuleMachine {
    type Number = i64;

    fn known(&self, number: &i64) -> Option<i64> {
        Some(*number)
    }

    fn lane(&self) -> u32 {
        0
    }

    fn read(&self, place: &Place<i64>, _bits: u64) -> gpuobj_dwarf::Result<i64> {
        if matches!(place, Place::Bytes(_)) && *place == self.entry_mask() {
            return Ok(self.entry_exec as i64);
        }
        reads_registers()
    }

    fn base(&self, _register: u64) -> gpuobj_dwarf::Result<i64> {
        reads_registers()
    }

    fn frame_base(&self) -> gpuobj_dwarf::Result<Place<i64>> {
        reads_registers()
    }

    fn frame_address(&self) -> gpuobj_dwarf::Result<Place<i64>> {
        reads_registers()
    }

    fn entry_value(&self, register: u64) -> gpuobj_dwarf::Result<Place<i64>> {
        match Register::from_dwarf(register).and_then(|register| register.id(0)) {
            Some(id) if id == EXEC[0] => Ok(self.entry_mask()),
            _ => reads_registers(),
        }
    }
}

impl RuleMachine {
    fn entry_mask(&self) -> Place<i64> {
        Place::Bytes(self.entry_exec.to_le_bytes().into())
    }
}
