//! What the assembler asks of the two halves of a dual instruction.

use gpuobj_isa::rules::{Context, Rule};
use gpuobj_isa::{Family, Instruction, Register};
use gpuobj_target::Generation;

use super::operand::Operand;
use super::relation::{overlap, vector};

/// One half of a dual instruction: its result, and the VGPRs that it reads through each port.
#[derive(Default)]
struct Half {
    result: Option<Register>,
    ports: [Option<Register>; 3],
}

impl Half {
    fn new(mnemonic: &[u8], operands: &[Operand], context: &Context) -> Self {
        let is = |prefix: &str| mnemonic[b"v_dual_".len()..].starts_with(prefix.as_bytes());
        let [result, first, second, third] =
            [0, 1, 2, 3].map(|position| vector(operands.get(position)?, context));
        let ports = match () {
            () if is("fmamk") => [first, None, second],
            () if is("fmac") || is("dot2acc") => [first, second, result],
            () => [first, second, third],
        };
        Self { result, ports }
    }
}

/// Whether the halves read different banks of registers, and have the encoding that their text gets.
pub(super) fn is_written(instruction: &Instruction, operands: &[Operand]) -> bool {
    const MOVE: &[u8] = b"v_dual_mov_b32";
    let context = instruction.fields().context();
    let first_half = context.iter().take_while(|slot| slot.rule != Rule::Dual);
    let count = first_half.filter(|slot| matches!(slot.rule, Rule::Register(_))).count();
    let mnemonics = [instruction.mnemonic().as_bytes(), context.dual];
    let x = Half::new(mnemonics[0], &operands[..count], &context);
    let y = Half::new(mnemonics[1], &operands[count..], &context);
    let has_three_sources = instruction.family() == Family::Vopd3;
    if context.dialect.generation >= Generation::Gfx12
        && mnemonics.iter().all(|mnemonic| mnemonic.starts_with(MOVE))
        && !has_three_sources
    {
        return true;
    }
    // The assembler prefers the shorter encoding, which has fewer opcodes, operands and modifiers.
    let is_plain = |operand: &Operand| {
        operand.class.dwords == 1 && !operand.slot.decorations(context.words).contains(&true)
    };
    let could_be_short = count.max(operands.len() - count) <= 3
        && operands.iter().all(is_plain)
        && (mnemonics[0].ends_with(b"_f32") || mnemonics[0] == MOVE)
        && !mnemonics[1].starts_with(b"v_dual_bitop")
        && x.result.zip(y.result).is_some_and(|(x, y)| x.index % 2 != y.index % 2);
    if has_three_sources && could_be_short {
        return false;
    }
    let banks = [4, 4, if has_three_sources { 4 } else { 2 }];
    let conflicts = |port: usize| {
        let Some((x, y)) = x.ports[port].zip(y.ports[port]) else { return false };
        let bank_of =
            |register: Register, word: u8| (register.index + u16::from(word)) % banks[port];
        let is_shared = context.dialect.literal64 && x == y;
        !is_shared && (0..x.count).any(|i| (0..y.count).any(|j| bank_of(x, i) == bank_of(y, j)))
    };
    !(0..banks.len()).any(conflicts) && !x.result.zip(y.result).is_some_and(|(x, y)| overlap(x, y))
}
