//! What the assembler asks of several operands or modifiers together.

use gpuobj_isa::rules::{Context, Rule};
use gpuobj_isa::{Family, Instruction, Register, Value};
use gpuobj_target::Generation;

use super::operand::{Operand, is_vector};

#[derive(Clone, Copy)]
pub(super) enum Relation {
    /// The halves of a dual instruction read different banks of registers.
    DualBanks,
    /// A matrix result is its accumulator, or lies apart from it.
    Accumulator,
    /// The result lies apart from all sources.
    SeparateResult,
    /// The assembler refuses these bits, although the text shows them.
    Clear(u128),
    /// It insists on these.
    Set(u128),
}

impl Relation {
    pub fn all_of(instruction: &Instruction) -> Vec<Self> {
        let mnemonic = instruction.mnemonic();
        let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| mnemonic.starts_with(prefix));
        let mut relations = Vec::new();
        if matches!(instruction.family(), Family::Vopd | Family::Vopd3) {
            relations.push(Self::DualBanks);
        }
        if is(&["v_mfma"]) {
            relations.push(Self::Accumulator);
        }
        if is(&["v_mqsad", "v_qsad"]) {
            relations.push(Self::SeparateResult);
        }
        relations.push(Self::Clear(refused_bits(instruction)));
        relations.push(Self::Set(required_bits(instruction)));
        relations.retain(|relation| !matches!(relation, Self::Clear(0) | Self::Set(0)));
        relations
    }

    pub fn holds(self, instruction: &Instruction, operands: &[Operand]) -> bool {
        let context = instruction.fields().context();
        let vector = |position: usize| vector(operands.get(position)?, &context);
        match self {
            Self::Clear(bits) => context.words.head() & bits == 0,
            Self::Set(bits) => context.words.head() & bits == bits,
            Self::DualBanks => reads_different_banks(instruction, operands),
            Self::Accumulator => vector(0).zip(vector(3)).is_none_or(|(result, accumulator)| {
                result.count <= 4 || result == accumulator || !overlap(result, accumulator)
            }),
            Self::SeparateResult => vector(0).is_none_or(|result| {
                !(1..operands.len()).filter_map(vector).any(|source| overlap(result, source))
            }),
        }
    }
}

fn vector(operand: &Operand, context: &Context) -> Option<Register> {
    match operand.value(context)? {
        Value::Register(register) if is_vector(register) => Some(register),
        _ => None,
    }
}

fn overlap(a: Register, b: Register) -> bool {
    let end = |register: Register| register.index + u16::from(register.count);
    a.file == b.file && a.index < end(b) && b.index < end(a)
}

/// The bits of a form's modifiers that have one of these names.
fn modifier_bits(instruction: &Instruction, names: &[&str]) -> u128 {
    let slots = instruction.fields().slots();
    let named = slots.filter(|slot| slot.name().is_some_and(|name| names.contains(&name)));
    named.fold(0, |bits, slot| bits | slot.field.mask())
}

fn refused_bits(instruction: &Instruction) -> u128 {
    let dialect = instruction.fields().context().dialect;
    let mnemonic = instruction.mnemonic();
    let bits = |names: &[&str]| modifier_bits(instruction, names);
    match instruction.family() {
        Family::Smem if dialect.generation < Generation::Gfx8 => bits(&["glc"]),
        _ if mnemonic.starts_with("v_div_scale") => {
            instruction.fields().slots().fold(0, |bits, slot| bits | slot.absolute.mask())
        }
        _ => 0,
    }
}

fn required_bits(instruction: &Instruction) -> u128 {
    match instruction.mnemonic() {
        mnemonic if mnemonic.starts_with("ds_gws") => modifier_bits(instruction, &["gds"]),
        _ => 0,
    }
}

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

fn reads_different_banks(instruction: &Instruction, operands: &[Operand]) -> bool {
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
