//! The long branch of hand-written kernels such as Tensile's, whose distance passes through a
//! register:
//!
//! ```text
//! s_getpc_b64 s[4:5]
//! s_add_i32 s6, label, 4
//! s_add_u32 s4, s4, s6
//! ```
//!
//! A backward one has `s_abs_i32 s6, s6`, and subtracts.

use std::ops::Range;

use gpuobj_analysis::model::{Function, InstRange};
use gpuobj_isa::{Instruction, Value};

use crate::text::WORD;

/// How many instructions the whole sequence may have, with its test of the sign and its waits.
const MOST_INSTRUCTIONS: usize = 12;

pub(crate) struct FarBranch {
    /// The instruction that has the literal.
    pub literal: Range<u64>,
    /// What that instruction adds to it.
    pub bias: i64,
    pub target: u64,
}

/// The branch that starts with the `s_getpc_b64` at an address, if one does.
pub(crate) fn after(function: &Function, pc: u64) -> Option<FarBranch> {
    let rest = InstRange { start: function.inst_at(pc)?, ..function.all() };
    let insts = function.insts_in(rest).take(MOST_INSTRUCTIONS);
    let mut insts = insts.map_while(|inst| Some((inst.addresses(), inst.instruction?)));
    let pointer = first_register(&insts.next()?.1, 0)?;

    let (literal, load) = insts.find(|(_, instruction)| instruction.operands().len() > 1)?;
    let sources: Vec<_> = load.operands().skip(1).map(|operand| operand.value).collect();
    let (bits, bias) = match (load.mnemonic(), &sources[..]) {
        ("s_mov_b32", &[Value::Literal(bits)]) => (bits, 0),
        ("s_add_i32" | "s_add_co_i32", &[Value::Literal(bits), Value::Integer(bias)]) => {
            (bits, bias)
        }
        _ => return None,
    };
    let distance = first_register(&load, 0)?;
    let target = (pc + WORD as u64).wrapping_add_signed(i64::from(bits as i32) + bias);

    let mut is_negated = false;
    for (_, instruction) in insts {
        let registers = [0, 1, 2].map(|position| first_register(&instruction, position));
        let is_applied = registers == [pointer, pointer, distance].map(Some);
        match instruction.mnemonic() {
            "s_abs_i32" if registers[..2] == [Some(distance); 2] => is_negated = true,
            "s_add_u32" | "s_add_co_u32" if is_applied && !is_negated => {
                return Some(FarBranch { literal, bias, target });
            }
            "s_sub_u32" | "s_sub_co_u32" if is_applied && is_negated => {
                return Some(FarBranch { literal, bias, target });
            }
            mnemonic if registers[0] == Some(distance) && !mnemonic.starts_with("s_cmp") => break,
            _ => {}
        }
    }
    None
}

/// The number of the scalar register that an operand starts with.
fn first_register(instruction: &Instruction, position: usize) -> Option<u16> {
    match instruction.operands().nth(position)?.value {
        Value::Register(r) if r.file == gpuobj_isa::RegisterFile::Scalar => Some(r.index),
        _ => None,
    }
}
