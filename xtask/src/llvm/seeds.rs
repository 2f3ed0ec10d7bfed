//! A first instruction for every opcode, from LLVM's encoder.
//!
//! Searching by random bytes misses opcodes that fix many bits. The encoder misses none.

use std::collections::HashMap;

use super::shim::{Machine, Operand};
use super::{Bytes, OPCODES};

pub fn immediate(value: i64) -> Operand {
    Operand { value, is_register: false }
}

/// Makes lists of operands, and remembers the register that it chose for each class.
pub struct Operands<'a> {
    machine: &'a Machine,
    first: HashMap<i32, Operand>,
}

impl<'a> Operands<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        Self { machine, first: HashMap::new() }
    }

    /// The first register of each operand's class, a VGPR where it can be, and zero for the rest.
    pub fn plain(&mut self, opcode: u32) -> Option<Vec<Operand>> {
        let rank = |name: &str| {
            ["VGPR", "AGPR", "SGPR0"].iter().position(|p| name.starts_with(p)).unwrap_or(3)
        };
        let first = |class| self.machine.registers(class).min_by_key(|(name, _)| rank(name));
        let operands =
            self.machine.operands(opcode)?.into_iter().map(|info| match info.register_class {
                ..0 => immediate(0),
                class => *self
                    .first
                    .entry(class)
                    .or_insert_with(|| first(class).map_or(immediate(0), |r| r.1)),
            });
        Some(operands.collect())
    }
}

/// The operands as they are, then with each immediate in turn set to each of the values.
pub fn varied(operands: Vec<Operand>, values: &[i64]) -> Vec<Vec<Operand>> {
    let mut all = vec![operands.clone()];
    for index in (0..operands.len()).filter(|&index| !operands[index].is_register) {
        for &value in values {
            let mut changed = operands.clone();
            changed[index] = immediate(value);
            all.push(changed);
        }
    }
    all
}

/// The encodings of the opcodes of every processor, of which this one decodes some.
pub fn encoded(machine: &Machine) -> Vec<Bytes> {
    /// DPP8 has no valid encoding with a zero in the field that says whether to fetch inactive lanes.
    const FETCH_INACTIVE: [i64; 2] = [0xe9, 0xea];
    let mut operands = Operands::new(machine);
    let mut all = Vec::new();
    for (opcode, name) in (0..).zip(OPCODES.iter()) {
        let Some(plain) = operands.plain(opcode) else { continue };
        let values: &[i64] = match name {
            _ if name.contains("dpp8") => &FETCH_INACTIVE,
            // With an offset of zero, these decode as the opcode that has none.
            _ if name.contains("_IMM") => &[1],
            _ => &[],
        };
        let replies = varied(plain, values).into_iter().filter_map(|o| machine.encode(opcode, &o));
        all.extend(replies.map(|reply| Bytes::padded(&reply.bytes[..reply.size as usize])));
    }
    all.sort();
    all.dedup();
    all
}
