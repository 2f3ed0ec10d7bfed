//! What the assembler asks of all the instructions that have one mnemonic and one layout.

use gpuobj_isa::rules::{Dialect, Rule, Slot};
use gpuobj_isa::{Family, Instruction};
use gpuobj_target::Generation;

use super::immediate;
use super::operand::{Bus, Operand};
use super::relation::Relation;

pub(super) struct Form {
    /// Whether the text depends on the wave size.
    pub has_lane_mask: bool,
    is_never_written: bool,
    /// The bits that the text doesn't show, and what the assembler puts in them.
    unshown: u128,
    implied: u128,
    operands: Vec<Operand>,
    /// The other slots that have values which the assembler doesn't write.
    immediates: Vec<&'static Slot>,
    bus: Bus,
    relations: Vec<Relation>,
}

impl Form {
    #[cold]
    pub fn of(instruction: &Instruction) -> Self {
        let fields = instruction.fields();
        let dialect = fields.context().dialect;
        let bits_of = |slot: &Slot| {
            slot.field.mask() | slot.negate.mask() | slot.absolute.mask() | slot.sign_extend.mask()
        };
        let shown = fields.slots().fold(fields.choosing_bits(), |bits, slot| bits | bits_of(slot));
        let literal_size = fields.slots().map(Slot::literal_size).max().unwrap_or(0);
        let size = fields.fixed_size() - usize::from(literal_size);
        let unshown = !shown & !u128::MAX.unbounded_shl(size as u32 * 8);
        let slots = fields.slots().enumerate();
        let operands: Vec<_> =
            slots.filter_map(|(position, slot)| Operand::of(instruction, position, slot)).collect();
        Self {
            has_lane_mask: operands.iter().any(Operand::is_lane_mask),
            is_never_written: is_never_written(instruction, dialect),
            unshown,
            implied: implied_bits(instruction) & unshown,
            operands,
            immediates: fields.slots().filter(|slot| immediate::has_gaps(slot)).collect(),
            bus: Bus::of(instruction),
            relations: Relation::all_of(instruction),
        }
    }

    #[inline]
    pub fn reproduces(&self, instruction: &Instruction) -> bool {
        let context = instruction.fields().context();
        let mut bus = self.bus;
        !self.is_never_written
            && context.words.head() & self.unshown == self.implied
            && self.operands.iter().all(|operand| operand.is_written(&context, &mut bus))
            && self.immediates.iter().all(|slot| immediate::is_written(slot, instruction))
            && self.relations.iter().all(|relation| relation.holds(instruction, &self.operands))
    }
}

/// The ones that the assembler puts in fields which an opcode doesn't use.
fn implied_bits(instruction: &Instruction) -> u128 {
    const OP_SEL_HI: u128 = 1 << 14 | 0b11 << 59;
    const FIRST_FORMAT: u128 = 1 << 55;
    match instruction.family() {
        Family::Vop3p => OP_SEL_HI,
        Family::Mubuf if instruction.fields().context().dialect.generation >= Generation::Gfx12 => {
            FIRST_FORMAT
        }
        _ => 0,
    }
}

fn is_never_written(instruction: &Instruction, dialect: Dialect) -> bool {
    let mnemonic = instruction.mnemonic();
    let slots = || instruction.fields().slots();
    match instruction.family() {
        // What only graphics uses has many more rules, and is not worth them.
        Family::Mimg | Family::Vsample | Family::Exp => true,
        Family::Vintrp | Family::Vinterp | Family::Ldsdir => true,
        Family::Vop3 if mnemonic.starts_with("v_interp") => true,
        Family::Vop3pGfx9 => true,
        // With no operands, the text is that of the short encoding.
        Family::Vop3 if slots().next().is_none() => true,
        Family::Vop3 if matches!(mnemonic, "v_cvt_pk_f16_fp8" | "v_cvt_pk_f16_bf8") => true,
        Family::Vopd | Family::Vopd3 if dialect.literal64 => {
            instruction.to_string().contains("dot2")
        }
        _ if mnemonic.starts_with("ds_gws") => dialect.aligned_tuples,
        _ if mnemonic.starts_with("v_mac_") && mnemonic.ends_with("_sdwa") => true,
        _ if mnemonic.contains("f64") && mnemonic.ends_with("_dpp") => !dialect.aligned_tuples,
        // gfx9 has two places for an offset's register, and uses the second only beside a number.
        Family::Smem if dialect.generation == Generation::Gfx9 => {
            const SECOND_PLACE: u8 = 57;
            slots().any(|slot| slot.field.0[0].low == SECOND_PLACE)
                && !slots().any(|slot| slot.name() == Some("offset"))
        }
        _ => slots().any(|slot| slot.rule == Rule::VectorAndVcc),
    }
}
