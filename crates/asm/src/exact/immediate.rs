//! The values of immediates and modifiers that have no text of their own.

use gpuobj_isa::rules::{BUFFER, Number, Rule, Slot, Text, wait_counts};
use gpuobj_isa::{Family, Instruction};
use gpuobj_target::Generation::{Gfx9, Gfx11, Gfx12};

/// Whether [`is_written`] can be false for a slot.
pub(super) fn has_gaps(slot: &Slot) -> bool {
    use Rule::*;
    slot.misread.is_some()
        || !matches!(
            slot.rule,
            Register(_) | Flag | Bits | Decimal | Branch | Dual | Omod | Hwreg | Depctr | Dpp8
        )
}

/// Whether the assembler takes a slot's text, and gives it the same bits.
pub(super) fn is_written(slot: &Slot, instruction: &Instruction) -> bool {
    const EXEC_LO: u32 = 126;
    let context = instruction.fields().context();
    let (value, generation) = (slot.field.get(context.words), context.dialect.generation);
    if slot.misread.is_some_and(|number| number.misread(value) != value) {
        return false;
    }
    let mnemonic = instruction.mnemonic();
    match slot.rule {
        Rule::Exec => value == EXEC_LO,
        // A smaller offset would go into the first word.
        Rule::Literal if instruction.family() == Family::Smem => value > 0xff,
        Rule::Literal if mnemonic.ends_with("f16") => value >> 16 == 0,
        // `s_setreg_imm32_b32` takes `1.0` for a double.
        Rule::LiteralConstant => {
            (-16..=64).contains(&(value as i32))
                || !Number::B32.is_marked(value.into(), context.dialect)
        }
        Rule::Literal64 => context.literal >> 32 != 0 && context.literal as u32 != 0,
        Rule::Waitcnt => {
            let counted = wait_counts(value, generation).map(|(count, _)| count.count_ones());
            counted.iter().sum::<u32>() == value.count_ones()
        }
        Rule::Delay => is_delay_written(value),
        Rule::Message if generation < Gfx11 => value & !0x37f == 0,
        Rule::Message => value <= 0xff,
        Rule::GprIndex => value <= 0xf,
        Rule::Swizzle => is_swizzle_written(value, generation >= Gfx9),
        Rule::Select => value <= 6,
        Rule::Unused => value <= 2,
        Rule::MatrixFormat => value <= 4,
        Rule::ScaleFormat => value <= 2,
        Rule::DppControl | Rule::DppControl64 => {
            let mut buffer = [0; BUFFER];
            let mut text = Text::new(&mut buffer);
            slot.write(&context, &mut text);
            let end = text.end();
            !buffer[..end].contains(&b'*')
        }
        Rule::LoadHint | Rule::StoreHint | Rule::AtomicHint => {
            is_hint_written(slot.rule, value >> 2, value & 3, instruction.family())
        }
        Rule::Signed | Rule::SignedHex if slot.number(context.words) < 0 => {
            match instruction.family() {
                Family::Smem => !mnemonic.contains("buffer"),
                Family::Flat => generation >= Gfx12 || !mnemonic.starts_with("flat"),
                Family::Mubuf | Family::Mtbuf => false,
                _ => true,
            }
        }
        _ => true,
    }
}

/// `s_delay_alu` has two dependencies of four bits, with a distance of three between them.
fn is_delay_written(value: u32) -> bool {
    const LAST_DEPENDENCY: u32 = 11;
    const LONGEST_SKIP: u32 = 5;
    value & 0xf <= LAST_DEPENDENCY
        && value >> 4 & 7 <= LONGEST_SKIP
        && value >> 7 <= LAST_DEPENDENCY
}

fn is_swizzle_written(value: u32, has_fft_and_rotate: bool) -> bool {
    let [and, or, xor] = [0, 5, 10].map(|low| value >> low & 0x1f);
    match value {
        0xe000.. if has_fft_and_rotate => value == 0xe000 | and,
        0xc000.. if has_fft_and_rotate => and == 0 && value < 0xc800,
        0x8000.. => true,
        _ => and & or == 0 && xor & !and == 0,
    }
}

fn is_hint_written(rule: Rule, hint: u32, scope: u32, family: Family) -> bool {
    const DEVICE_SCOPE: u32 = 2;
    match (rule, hint) {
        (_, 4..) if family == Family::Smem => false,
        (Rule::AtomicHint, 3) => scope <= DEVICE_SCOPE,
        (Rule::AtomicHint, 4 | 6) => scope >= DEVICE_SCOPE,
        (Rule::AtomicHint, 5 | 7) | (Rule::LoadHint, 7) => false,
        _ => true,
    }
}
