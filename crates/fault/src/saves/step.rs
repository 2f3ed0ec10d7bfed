//! What one instruction does to a [`State`].
//!
//! Only the moves with which compilers save and restore registers are followed. Whatever else an
//! instruction writes becomes unknown.

use gpuobj_isa::{Access, Effects, Family, Instruction, Operation, RegisterId, Space};

use super::convention::{
    BASE_POINTER, EXEC, FRAME_POINTER, RETURN_ADDRESS, STACK_POINTER, is_callee_saved,
};
use super::state::{Base, Holder, State, Value, Vector};
use crate::wave::is_vector;

/// The lanes that a vector instruction writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lanes {
    /// Those that were active on entry.
    Entry,
    /// Some of those. An epilogue has all of them again, though the code doesn't show that.
    Some,
    /// The others, beside [`Lanes::Entry`] or beside [`Lanes::Some`].
    Other {
        of_entry: bool,
    },
    All,
    /// Those in a constant mask.
    Only(u32),
}

impl State {
    pub fn active_lanes(&self, wave_lanes: u32) -> Lanes {
        let high = if wave_lanes == 64 { self.scalar(EXEC[1]).constant() } else { Some(0) };
        match self.scalar(EXEC[0]) {
            Value::Sum(Base::Entry(RegisterId::EXEC_LO), 0) => Lanes::Entry,
            Value::Sum(Base::Zero, u32::MAX) => Lanes::All,
            Value::Sum(Base::Zero, mask) if high == Some(0) => Lanes::Only(mask),
            Value::OtherLanes { of_entry } => Lanes::Other { of_entry },
            _ => Lanes::Some,
        }
    }
}

/// One instruction, being applied to a state.
pub struct Step<'a> {
    pub state: &'a mut State,
    pub instruction: &'a Instruction,
    pub effects: &'a Effects,
    /// The address of the next instruction.
    pub next: u64,
    pub wave_lanes: u32,
}

impl Step<'_> {
    pub fn run(mut self) {
        // Every source is read, and the lanes are chosen, before anything is written.
        let lanes = self.state.active_lanes(self.wave_lanes);
        let scalars = self.scalar_results().unwrap_or_default();
        let vectors = self.vector_results(lanes).unwrap_or_default();
        let single = self.written_lane();

        for register in self.effects.writes() {
            let holder = Holder::Register(register);
            if !is_vector(register) {
                self.state.set_scalar(register, Value::Unknown);
            } else if single.is_none() && !vectors.iter().any(|(written, _)| *written == holder) {
                self.write(holder, &Vector::UNKNOWN, lanes);
            }
        }
        scalars.into_iter().for_each(|(register, value)| self.state.set_scalar(register, value));
        vectors.into_iter().for_each(|(holder, source)| self.write(holder, &source, lanes));
        if let Some((holder, vector)) = single {
            self.state.set_vector(holder, vector);
        }
    }

    fn register(&self, operand: u8, word: usize) -> Option<RegisterId> {
        self.effects.operand(operand)?.registers().nth(word)
    }

    /// One 32-bit word of a scalar operand.
    fn scalar(&self, operand: u8, word: usize) -> Value {
        use gpuobj_isa::Value::{Immediate, Integer, Literal};
        if self.effects.operand(operand).is_some() {
            return self.register(operand, word).map_or(Value::Unknown, |it| self.state.scalar(it));
        }
        let constant =
            match (self.instruction.operands().nth(operand.into()).map(|it| it.value), word) {
                (Some(Integer(number)), _) => (number >> (32 * word)) as u32,
                (Some(Literal(bits)), 0) => bits as u32,
                (Some(Immediate(bits)), 0) => i32::from(bits as i16) as u32,
                _ => return Value::Unknown,
            };
        Value::Sum(Base::Zero, constant)
    }

    fn scalar_results(&self) -> Option<Vec<(RegisterId, Value)>> {
        let mnemonic = self.instruction.mnemonic();
        let result =
            self.effects.operand(0).filter(|it| it.is_written() && !is_vector(it.first))?;
        let sum = |left, right| match (left, right) {
            (Value::Sum(base, a), Value::Sum(Base::Zero, b))
            | (Value::Sum(Base::Zero, a), Value::Sum(base, b)) => {
                Some(Value::Sum(base, a.wrapping_add(b)))
            }
            _ => None,
        };
        let low = match mnemonic {
            "s_mov_b32" | "s_mov_b64" | "s_movk_i32" => {
                let words = result.registers().enumerate();
                return Some(words.map(|(word, to)| (to, self.scalar(1, word))).collect());
            }
            _ if mnemonic.contains("_saveexec_") => return Some(self.saved_exec(result)),
            "s_add_i32" | "s_add_u32" | "s_add_co_i32" | "s_add_co_u32" | "s_add_nc_u64" => {
                sum(self.scalar(1, 0), self.scalar(2, 0))?
            }
            "s_addk_i32" | "s_addk_co_i32" => sum(self.scalar(0, 0), self.scalar(1, 0))?,
            "s_sub_i32" | "s_sub_u32" | "s_sub_co_i32" | "s_sub_co_u32" => {
                let negated = self.scalar(2, 0).constant()?.wrapping_neg();
                sum(self.scalar(1, 0), Value::Sum(Base::Zero, negated))?
            }
            "s_and_b32" => {
                let Value::Sum(Base::Entry(STACK_POINTER), add) = self.scalar(1, 0) else {
                    return None;
                };
                Value::Sum(Base::Aligned { add, mask: self.scalar(2, 0).constant()? }, 0)
            }
            "s_getpc_b64" | "s_get_pc_i64" => Value::Sum(Base::Code, self.next as u32),
            "v_readlane_b32" => self.vector(1, 0)?.lane(self.scalar(2, 0).constant()?),
            "v_readfirstlane_b32" => self.vector(1, 0)?.active,
            _ => return None,
        };
        (!matches!(low, Value::Lane(_))).then(|| vec![(result.first, low)])
    }

    /// `s_or_saveexec` with -1 turns on all lanes, and `s_xor_saveexec` those that were off.
    fn saved_exec(&self, copy: &Access) -> Vec<(RegisterId, Value)> {
        let halves = || copy.registers().zip(EXEC);
        let mut results: Vec<_> =
            halves().map(|(to, half)| (to, self.state.scalar(half))).collect();
        let operand = self.scalar(1, 0);
        let mnemonic = self.instruction.mnemonic();
        if operand.constant() == Some(u32::MAX) && mnemonic.starts_with("s_or_saveexec") {
            results.extend(halves().map(|(_, half)| (half, operand)));
        } else if operand.constant() == Some(u32::MAX) && mnemonic.starts_with("s_xor_saveexec") {
            let of_entry = self.state.active_lanes(self.wave_lanes) == Lanes::Entry;
            results.push((EXEC[0], Value::OtherLanes { of_entry }));
        }
        results
    }

    fn vector(&self, operand: u8, word: usize) -> Option<Vector> {
        let register = self.register(operand, word).filter(|&it| is_vector(it))?;
        Some(self.state.vector(Holder::Register(register)))
    }

    /// `v_writelane_b32` takes no notice of `exec`.
    fn written_lane(&self) -> Option<(Holder, Vector)> {
        if self.instruction.mnemonic() != "v_writelane_b32" {
            return None;
        }
        let mut vector = self.vector(0, 0)?;
        match self.scalar(2, 0).constant() {
            Some(lane) => vector.set_lane(lane % self.wave_lanes, self.scalar(1, 0)),
            None => vector = Vector::UNKNOWN,
        }
        Some((Holder::Register(self.register(0, 0)?), vector))
    }

    /// The holders that are copied into, each with what it is given.
    fn vector_results(&self, lanes: Lanes) -> Option<Vec<(Holder, Vector)>> {
        const MOVES: [&str; 4] =
            ["v_mov_b32_e32", "v_accvgpr_write_b32", "v_accvgpr_read_b32", "v_accvgpr_mov_b32"];
        if MOVES.contains(&self.instruction.mnemonic()) {
            let spread = || (lanes == Lanes::Entry).then(|| Vector::all(self.scalar(1, 0)));
            let source = self.vector(1, 0).or_else(spread)?;
            return Some(vec![(Holder::Register(self.register(0, 0)?), source)]);
        }
        let (base, offset, data) = self.stack_access()?;
        let mnemonic = self.instruction.mnemonic();
        let moves_words =
            ["dword", "b32", "b64", "b96", "b128"].iter().any(|it| mnemonic.contains(it));
        let is_store = !data.is_written();
        let copies = data.registers().zip(0..).map(|(register, word)| {
            let slot = Holder::Slot(base, offset.wrapping_add(4 * word));
            let register = Holder::Register(register);
            match (moves_words, is_store) {
                (true, true) => (slot, worth_saving(self.state.vector(register), lanes)),
                (true, false) => (register, self.state.vector(slot)),
                (false, true) => (Holder::Slot(base, offset & !3), Vector::UNKNOWN),
                (false, false) => (register, Vector::UNKNOWN),
            }
        });
        Some(copies.collect())
    }

    /// The slot and the data of a load or a store that is at the same place in each lane's stack.
    fn stack_access(&self) -> Option<(Base, i32, &Access)> {
        let memory = self.effects.memory()?;
        let (address_operand, unit) = match (memory.space, memory.operation) {
            (Space::Scratch, Operation::Load | Operation::Store) => (2, 1),
            // Here a register counts the bytes of the whole wave.
            (Space::Buffer, Operation::Load | Operation::Store)
                if self.instruction.family() == Family::Mubuf =>
            {
                (3, self.wave_lanes as i32)
            }
            _ => return None,
        };
        let mut vectors = self.effects.accesses().iter().filter(|access| is_vector(access.first));
        let (Some(data), None) = (vectors.next(), vectors.next()) else { return None };
        let Value::Sum(base, distance) = self.scalar(address_operand, 0) else { return None };
        base.on_stack(0)?;
        let offset = self.instruction.modifiers().find(|modifier| modifier.name == "offset");
        let offset = offset.map_or(0, |modifier| modifier.value as i32);
        Some((base, (distance as i32 / unit).wrapping_add(offset), data))
    }

    fn write(&mut self, holder: Holder, source: &Vector, lanes: Lanes) {
        let mut vector = self.state.vector(holder);
        // Where the lanes are not known to be the entry's, a copy counts only as the last step of a
        // restore: a register gets its own value back, or a scalar is on its way to an SGPR.
        let restored = |value: Value| match (holder, value) {
            (Holder::Register(register), Value::Lane(own)) if register == own => value,
            (Holder::Register(_), Value::Sum(..)) if self.effects.memory().is_some() => value,
            _ => Value::Unknown,
        };
        let plain = if source.single.is_empty() { source } else { &Vector::UNKNOWN };
        if !matches!(lanes, Lanes::Only(_)) && !vector.single.is_empty() {
            vector = Vector::UNKNOWN;
        }
        match lanes {
            Lanes::All => vector = source.clone(),
            Lanes::Entry => vector.active = plain.active,
            // No epilogue restores such a register, so this is an argument for a call in a branch.
            Lanes::Some if matches!(plain.active, Value::Lane(own) if !is_callee_saved(own)) => {
                vector.active = Value::Unknown;
            }
            Lanes::Some => vector.active = restored(plain.active),
            Lanes::Other { of_entry: true } => vector.inactive = plain.inactive,
            Lanes::Other { of_entry: false } => {
                vector = Vector { inactive: restored(plain.inactive), ..Vector::UNKNOWN };
            }
            Lanes::Only(mask) => {
                let chosen = (0..u32::BITS).filter(|lane| mask >> lane & 1 == 1);
                chosen.for_each(|lane| vector.set_lane(lane, source.lane(lane)));
            }
        }
        self.state.set_vector(holder, vector);
    }
}

/// What a store leaves in a slot for good. The slot of a variable can change through a pointer,
/// which is not followed, so only what a prologue would save counts.
fn worth_saving(vector: Vector, lanes: Lanes) -> Vector {
    let is_saved = match vector.active {
        Value::Lane(register) => is_callee_saved(register),
        Value::Sum(Base::Entry(register), 0) => {
            RETURN_ADDRESS.contains(&register) || [FRAME_POINTER, BASE_POINTER].contains(&register)
        }
        _ => false,
    };
    if is_saved || !matches!(lanes, Lanes::Entry | Lanes::Some) { vector } else { Vector::UNKNOWN }
}
