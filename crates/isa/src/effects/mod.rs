//! What an instruction reads and writes.

mod glance;
mod plan;
mod register;
#[cfg(test)]
mod tests;

use gpuobj_target::Generation;

pub use glance::{Glance, Label};
pub use plan::{Memory, Operation, Role, Space, Unit};
pub(crate) use plan::{Plan, Step, Switch};
pub use register::RegisterId;

use crate::rules::{Rule, Slot};
use crate::tables::{Check, FORMS, MsbEffect, PLAN_OF, PLANS, Run, SLOTS, STEPS, SWITCHES};
use crate::{Half, Instruction, Register, RegisterFile, Value};

/// The registers and the kind of memory that one instruction uses.
///
/// ```
/// use gpuobj_isa::{Decoder, VgprBanks};
///
/// let instruction = Decoder::new("gfx90a".parse()?).decode(&[0x04, 0x04, 0x02, 0x76])?;
/// assert_eq!(instruction.to_string(), "v_fmac_f32_e32 v1, s4, v2");
/// let effects = instruction.effects(VgprBanks::default());
/// let reads: Vec<String> = effects.reads().map(|register| register.to_string()).collect();
/// assert_eq!(reads, ["v1", "s4", "v2", "exec_lo", "exec_hi"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
pub struct Effects {
    accesses: [Access; Self::MOST],
    count: u8,
    plan: &'static Plan,
}

/// A run of registers, and what an instruction does to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Access {
    /// The first register.
    pub first: RegisterId,
    /// How many registers.
    pub count: u8,
    /// What is done to them.
    pub role: Role,
    /// Which 16 bits, if the instruction leaves the others alone.
    pub half: Option<Half>,
    /// The operand's place in the text, from 0, or `None` if the text doesn't show it. An image's list
    /// of addresses counts as one operand.
    pub operand: Option<u8>,
}

/// The upper bits of VGPR numbers, which `s_set_vgpr_msb` sets on gfx125x. A function starts with the
/// default, and on other processors it never changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct VgprBanks(u8);

impl VgprBanks {
    /// The setting for the instruction that lies after this one. Code that only a jump can reach is
    /// taken to start with the default, as compilers arrange.
    #[inline]
    #[must_use]
    pub fn after(self, instruction: &Instruction) -> Self {
        match instruction.form.msb {
            MsbEffect::Set => Self(instruction.words.from(0) as u8),
            MsbEffect::Clear if !instruction.flow().falls_through() => Self::default(),
            _ => self,
        }
    }

    /// What is added to the number of a VGPR in this slot.
    #[inline]
    fn offset(self, slot: &Slot) -> u16 {
        slot.msb.map_or(0, |group| u16::from(self.0 >> (group * 2) & 3) * 256)
    }
}

impl Access {
    /// Each of the registers.
    #[inline]
    pub fn registers(&self) -> impl Iterator<Item = RegisterId> + Clone + use<> {
        (self.first.0..self.first.0 + u16::from(self.count)).map(RegisterId)
    }

    /// The [`RegisterId::index`] of each of the registers.
    #[inline]
    pub fn indexes(&self) -> std::ops::Range<usize> {
        self.first.index()..self.first.index() + usize::from(self.count)
    }

    /// Whether the old value matters, as an input or because part of it is kept.
    #[inline]
    pub fn is_read(&self) -> bool {
        self.role != Role::Write
    }

    /// Whether the value may change.
    #[inline]
    pub fn is_written(&self) -> bool {
        self.role != Role::Read
    }
}

impl Effects {
    /// An image instruction has data, up to 13 addresses, a resource, a sampler and `exec`.
    const MOST: usize = 18;

    /// Room for [`Instruction::write_effects`].
    #[doc(hidden)]
    pub fn none() -> Self {
        const UNUSED: Access =
            Access { first: RegisterId(0), count: 0, role: Role::Read, half: None, operand: None };
        Self { accesses: [UNUSED; Self::MOST], count: 0, plan: &PLANS[0] }
    }

    /// The registers that the operands name, in their order, and then the implicit ones.
    #[inline]
    pub fn accesses(&self) -> &[Access] {
        &self.accesses[..self.count.into()]
    }

    /// The first access of the operand at a place in the text, if that names any register.
    #[doc(hidden)]
    pub fn operand(&self, position: u8) -> Option<&Access> {
        self.accesses().iter().find(|access| access.operand == Some(position))
    }

    /// Each register whose old value matters, once.
    pub fn reads(&self) -> impl Iterator<Item = RegisterId> {
        self.distinct(Access::is_read)
    }

    /// Each register whose value may change, once.
    pub fn writes(&self) -> impl Iterator<Item = RegisterId> {
        self.distinct(Access::is_written)
    }

    fn distinct(&self, is_wanted: fn(&Access) -> bool) -> impl Iterator<Item = RegisterId> {
        let wanted = self.accesses().iter().filter(move |access| is_wanted(access));
        wanted.clone().enumerate().flat_map(move |(place, access)| {
            let earlier = wanted.clone().take(place);
            access.registers().filter(move |register| {
                !earlier.clone().any(|access| access.indexes().contains(&register.index()))
            })
        })
    }

    /// The part of the hardware that runs the instruction.
    #[inline]
    pub fn unit(&self) -> Unit {
        self.plan.unit
    }

    /// The kind of memory access, if it is one.
    #[inline]
    pub fn memory(&self) -> Option<Memory> {
        self.plan.memory
    }

    /// Whether `m0` is added to register numbers, so that the registers really used are not known:
    /// in this instruction for `v_movrels_b32` and its like, and in those after it for `s_set_gpr_idx_on`.
    #[inline]
    pub fn is_indexed(&self) -> bool {
        self.plan.is_indexed
    }

    #[inline]
    fn push(&mut self, access: Access) {
        self.accesses[usize::from(self.count)] = access;
        self.count += 1;
    }

    /// Adds a label's registers. Constants are common, so it has no branch on whether there are any.
    #[inline(always)]
    fn push_run(&mut self, Run { first, count, half }: Run, step: &Step) {
        let (half, operand) = (half.or(step.half), Some(step.operand));
        self.accesses[usize::from(self.count)] =
            Access { first: RegisterId(first), count, role: step.role, half, operand };
        self.count += u8::from(count != 0);
    }

    fn push_operand(&mut self, value: Value, step: &Step, offset: u16, mask: u8) {
        let mut half = step.half;
        let (first, count) = match value {
            Value::Register(register) => {
                let offset = if register.file == RegisterFile::Vector { offset } else { 0 };
                half = register.half.or(half);
                RegisterId::run(Register { index: register.index + offset, ..register })
            }
            Value::Special(special) => match RegisterId::named(special, mask) {
                Some(run) => run,
                None => return,
            },
            _ => return,
        };
        self.push(Access { first, count, role: step.role, half, operand: Some(step.operand) });
    }

    /// Adds the registers of a slot that has no label, or whose label doesn't tell them all.
    #[cold]
    fn push_by_rule(&mut self, instruction: &Instruction, step: &Step, banks: VgprBanks) {
        let slot = &SLOTS[usize::from(step.slot)];
        let (offset, mask) = (banks.offset(slot), instruction.dialect.mask_dwords());
        let mut step = *step;
        if let Rule::Register(class) = slot.rule {
            let value = class.decode(slot.field.get(&instruction.words), instruction.dialect);
            return self.push_operand(value.unwrap_or(Value::Off), &step, offset, mask);
        }
        slot.operands(&instruction.context(0), |operand| {
            self.push_operand(operand.value, &step, offset, mask);
            step.operand += u8::from(slot.rule == Rule::VectorAndVcc);
        });
    }

    #[inline]
    fn push_implicit(&mut self, reads: u8, writes: u8, mask: u8) {
        let runs: [_; plan::IMPLICIT.len()] = [
            (RegisterId::EXEC_LO, mask),
            (RegisterId::VCC_LO, mask),
            (RegisterId::SCC, 1),
            (RegisterId::M0, 1),
            (RegisterId::FLAT_SCRATCH_LO, 2),
        ];
        let mut rest = reads | writes;
        while rest != 0 {
            let place = rest.trailing_zeros();
            let role = match (reads >> place & 1, writes >> place & 1) {
                (_, 0) => Role::Read,
                (0, _) => Role::Write,
                _ => Role::Modify,
            };
            let (first, count) = runs[place as usize];
            self.push(Access { first, count, role, half: None, operand: None });
            rest &= rest - 1;
        }
    }
}

impl std::fmt::Debug for Effects {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Effects({:?}, {:?}, {:?})", self.unit(), self.memory(), self.accesses())
    }
}

impl Instruction {
    /// What the instruction reads and writes. A call shows its own operands, and not the callee's.
    #[inline]
    pub fn effects(&self, banks: VgprBanks) -> Effects {
        let mut effects = Effects::none();
        self.write_effects(banks, &mut effects);
        effects
    }

    /// [`Instruction::effects`] for a loop over many instructions, which would spend much of its
    /// time on copying the result.
    #[doc(hidden)]
    #[inline]
    pub fn write_effects(&self, banks: VgprBanks, effects: &mut Effects) {
        let plan = self.plan();
        (effects.count, effects.plan) = (0, plan);
        for step in &STEPS[plan.first_step.into()..][..plan.step_count.into()] {
            let check = step.check.as_ref().filter(|_| banks == VgprBanks::default());
            match check.and_then(|check| self.config.code(check, &self.words).run()) {
                Some(run) => effects.push_run(run, step),
                None => effects.push_by_rule(self, step, banks),
            }
        }
        if plan.switch != 0 {
            let switch = &SWITCHES[usize::from(plan.switch)];
            if self.words.head() & switch.mask == switch.value
                && effects.accesses().first().is_some_and(|first| first.operand == Some(0))
            {
                effects.accesses[0].role = switch.role;
            }
        }
        let m0 = if self.also_reads_m0(plan) { plan::M0 } else { 0 };
        effects.push_implicit(plan.reads | m0, plan.writes, self.dialect.mask_dwords());
    }

    /// [`Effects::memory`], without the work of finding the registers.
    #[doc(hidden)]
    #[inline]
    pub fn memory(&self) -> Option<Memory> {
        self.plan().memory
    }

    /// Whether `m0` is read on account of a modifier, or because it bounds LDS addresses before gfx9.
    #[inline]
    fn also_reads_m0(&self, plan: &Plan) -> bool {
        let is_lds_address = |m: Memory| m.space == Space::Lds && m.operation != Operation::Other;
        plan.m0_flag.get(&self.words) == 1
            || self.dialect.generation < Generation::Gfx9 && plan.memory.is_some_and(is_lds_address)
    }

    #[inline]
    fn plan(&self) -> &'static Plan {
        let form = FORMS.element_offset(self.form).unwrap_or(0);
        &PLANS[usize::from(PLAN_OF[form])]
    }

    /// For the table's generator: the mnemonic's stem and the slot of each operand, for each half of a
    /// dual instruction or else for the whole.
    #[doc(hidden)]
    pub fn parts(&self) -> Vec<(&'static str, Vec<&'static Slot>)> {
        let mut parts = vec![(plan::stem(self.mnemonic()), Vec::new())];
        for slot in self.shape.slots() {
            if slot.rule == Rule::Dual {
                let dual = self.form.dual();
                let name = str::from_utf8(&dual[..dual[31].into()]).unwrap_or_default();
                parts.push((name, Vec::new()));
            }
            let last = parts.len() - 1;
            parts[last].1.extend(std::iter::repeat_n(slot, plan::operand_count(slot)));
        }
        parts
    }
}
