//! Which part of an operand an instruction really uses.

use std::ops::Range;

use gpuobj_isa::{Access, Half, Instruction, Role};

/// The bit of `op_sel` or `op_sel_hi` for an input, unless the text leaves the modifier out.
fn bit(instruction: &Instruction, modifier: &str, operand: u8) -> Option<bool> {
    let shown = instruction.modifiers().find(|it| it.name == modifier)?;
    Some(shown.value >> operand.checked_sub(1)? & 1 == 1)
}

/// The registers of an access that are used. A packed 32-bit operation names a pair, but may take both of
/// its inputs from one register.
pub fn registers(instruction: &Instruction, access: &Access) -> Range<usize> {
    let all = access.indexes();
    let mnemonic = instruction.mnemonic();
    match access.operand {
        Some(operand @ 1..) if access.count == 2 && mnemonic.starts_with("v_pk_") => {
            let first = bit(instruction, "op_sel", operand).unwrap_or(false);
            let second = match mnemonic {
                "v_pk_mov_b32" => first,
                _ => bit(instruction, "op_sel_hi", operand).unwrap_or(true),
            };
            all.start + usize::from(first && second)..all.end - usize::from(!first && !second)
        }
        _ => all,
    }
}

/// Whether an access surely uses a half of its register. The text names halves only in true16 arithmetic.
pub fn surely_uses(instruction: &Instruction, access: &Access, half: Half) -> bool {
    let mnemonic = instruction.mnemonic();
    let is_high = half == Half::High;
    let selects = |modifier| bit(instruction, modifier, access.operand.unwrap_or(0));
    match access.half {
        Some(named) => named == half,
        None if mnemonic.starts_with("v_fma_mix") && access.role == Role::Read => {
            let is_16_bit = selects("op_sel_hi").unwrap_or(false);
            !is_16_bit || selects("op_sel").unwrap_or(false) == is_high
        }
        None if mnemonic.starts_with("v_pk_") && access.role == Role::Read => {
            selects("op_sel").unwrap_or(false) == is_high
                || selects("op_sel_hi").unwrap_or(true) == is_high
        }
        None if mnemonic.contains("_d16_hi") => is_high,
        None if mnemonic.contains("16") || mnemonic.ends_with("_b8") => {
            !is_high && !instruction.modifiers().any(|modifier| modifier.name == "op_sel")
        }
        None => true,
    }
}
