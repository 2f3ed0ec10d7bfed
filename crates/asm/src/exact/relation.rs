//! What the assembler asks of several operands or modifiers together.

use gpuobj_isa::rules::{Bank, Context, Rule, Slot};
use gpuobj_isa::{Family, Instruction, Register, Value};
use gpuobj_target::{Capability, Generation};

use super::dual;
use super::operand::{Operand, is_vector};

/// Each source's bits of `op_sel` and `op_sel_hi` in a packed instruction.
const SELECTORS: [u128; 3] = [1 << 11 | 1 << 59, 1 << 12 | 1 << 60, 1 << 13 | 1 << 14];

/// `op_sel` in the long encoding.
const OP_SEL: u128 = 0xf << 11;

#[derive(Clone, Copy)]
pub(super) enum Relation {
    /// The halves of a dual instruction read different banks of registers.
    DualBanks,
    /// A matrix result is its accumulator, or lies apart from it.
    Accumulator,
    /// The result lies apart from all sources.
    SeparateResult,
    /// A scalar source of packed floats gives its lower register to both lanes.
    PackedScalars,
    /// The assembler refuses these bits, although the text shows them.
    Clear(u128),
    /// It insists on these.
    Set(u128),
    /// It takes all of these or none.
    Together(u128),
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
        let generation = instruction.fields().context().dialect.generation;
        if generation >= Generation::Gfx12 && is(&["v_pk_add_f32", "v_pk_mul_f32", "v_pk_fma_f32"])
        {
            relations.push(Self::PackedScalars);
        }
        // The result is the third source too, so both are the same half.
        if generation >= Generation::Gfx11 && is(&["v_fmac_f16_e64"]) {
            relations.push(Self::Together(0b11 << 13));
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
            Self::Together(bits) => [0, bits].contains(&(context.words.head() & bits)),
            Self::DualBanks => dual::is_written(instruction, operands),
            Self::PackedScalars => operands[1..].iter().zip(SELECTORS).all(|(operand, bits)| {
                let is_scalar = match operand.value(&context) {
                    Some(Value::Register(register)) => !is_vector(register),
                    value => matches!(value, Some(Value::Special(_))),
                };
                !is_scalar || context.words.head() & bits == 0
            }),
            Self::Accumulator => vector(0).zip(vector(3)).is_none_or(|(result, accumulator)| {
                result.count <= 4 || result == accumulator || !overlap(result, accumulator)
            }),
            Self::SeparateResult => vector(0).is_none_or(|result| {
                !(1..operands.len()).filter_map(vector).any(|source| overlap(result, source))
            }),
        }
    }
}

pub(super) fn vector(operand: &Operand, context: &Context) -> Option<Register> {
    match operand.value(context)? {
        Value::Register(register) if is_vector(register) => Some(register),
        _ => None,
    }
}

pub(super) fn overlap(a: Register, b: Register) -> bool {
    let end = |register: Register| register.index + u16::from(register.count);
    a.file == b.file && a.index < end(b) && b.index < end(a)
}

/// The bits of a form's modifiers that have one of these names.
fn modifier_bits(instruction: &Instruction, names: &[&str]) -> u128 {
    let slots = instruction.fields().slots();
    let named = slots.filter(|slot| slot.name().is_some_and(|name| names.contains(&name)));
    named.fold(0, |bits, slot| bits | slot.field.mask())
}

/// The modifiers that the text can show and the assembler doesn't take.
fn refused_modifiers(instruction: &Instruction) -> &'static [&'static str] {
    use Family::{Flat, Mtbuf, Mubuf, Smem};
    const TRANSCENDENTAL: [&str; 8] = ["cos", "exp", "log", "rcp", "rsq", "sin", "sqrt", "tanh"];
    let dialect = instruction.fields().context().dialect;
    let (mnemonic, generation) = (instruction.mnemonic(), dialect.generation);
    let operation = mnemonic.strip_prefix("v_").and_then(|rest| rest.split_once("_bf16"));
    let has_integers = mnemonic.contains("_i") || mnemonic.contains("_u");
    let is_gfx120 = generation == Generation::Gfx12 && !dialect.literal64;
    match instruction.family() {
        Smem if generation < Generation::Gfx8 => &["glc"],
        Mubuf | Mtbuf => match (mnemonic.contains("load"), is_gfx120) {
            (true, true) => &["nv"],
            (true, false) => &[],
            (false, true) => &["nv", "tfe"],
            (false, false) => &["tfe"],
        },
        Smem | Flat if is_gfx120 => &["nv", "scale_offset"],
        Smem if mnemonic.starts_with("s_buffer") => &["scale_offset"],
        Flat if generation < Generation::Gfx9 => &["offset"],
        Flat if !has_base_and_index(instruction) => &["scale_offset"],
        _ if has_fixed_selectors(instruction) => &["op_sel"],
        _ if operation.is_some_and(|(name, _)| TRANSCENDENTAL.contains(&name)) => {
            &["clamp", "omod"]
        }
        _ if generation < Generation::Gfx8 && has_integers => &["clamp"],
        _ => &[],
    }
}

/// Whether an address has both a scalar and a vector register.
fn has_base_and_index(instruction: &Instruction) -> bool {
    let bank =
        |slot: &Slot| if let Rule::Register(class) = slot.rule { Some(class.bank) } else { None };
    let banks = Vec::from_iter(instruction.fields().slots().filter_map(bank));
    !instruction.mnemonic().contains("addtid")
        && !banks.contains(&Bank::Off)
        && banks.iter().any(|&bank| bank != Bank::Vector)
}

fn refused_bits(instruction: &Instruction) -> u128 {
    let generation = instruction.fields().context().dialect.generation;
    let mnemonic = instruction.mnemonic();
    let slots = || instruction.fields().slots();
    let names = refused_modifiers(instruction);
    // A modifier with no bits of its own is in every instruction of the form.
    if slots()
        .any(|slot| slot.field.mask() == 0 && slot.name().is_some_and(|it| names.contains(&it)))
    {
        return u128::MAX;
    }
    let others = match instruction.family() {
        // Until gfx12 a flat offset has no sign, and the sign's bit has to be clear.
        Family::Flat if generation < Generation::Gfx12 && mnemonic.starts_with("flat") => {
            let offset = modifier_bits(instruction, &["offset"]);
            offset & !(offset >> 1)
        }
        _ if mnemonic.starts_with("v_div_scale") => {
            slots().fold(0, |bits, slot| bits | slot.absolute.mask())
        }
        Family::Vop3 if generation >= Generation::Gfx11 => {
            slots().fold(OP_SEL, |bits, slot| bits & !slot.field.mask())
        }
        _ => 0,
    };
    modifier_bits(instruction, names) | others
}

fn required_bits(instruction: &Instruction) -> u128 {
    match instruction.mnemonic() {
        mnemonic if mnemonic.starts_with("ds_gws") => modifier_bits(instruction, &["gds"]),
        _ if has_fixed_selectors(instruction) => modifier_bits(instruction, &["op_sel_hi"]),
        _ => 0,
    }
}

/// From CDNA 3, a dot product can't choose the halves of its sources.
fn has_fixed_selectors(instruction: &Instruction) -> bool {
    let processor = instruction.fields().context().dialect.processor;
    processor.has(Capability::FixedDotSelectors) && instruction.mnemonic().starts_with("v_dot")
}
