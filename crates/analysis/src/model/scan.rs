//! The one pass over a routine's bytes that finds where its instructions start and what they refer to.

use gpuobj_isa::{Decoder, Flow, Instruction};

use super::pc_relative::{Tracker, jump_target, reads_pc, sgpr_operand};
use super::{BlockId, Exit, Inst, InstId, Program, Referent, Routine, WORD};

/// Where a device function gets its return address.
const RETURN_ADDRESS_SGPR: u16 = 30;

/// An instruction whose last operand is a distance to something, so that it changes when either moves.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Reference<'p> {
    /// The instruction.
    pub inst: InstId,
    /// What the distance is used for.
    pub role: Role,
    /// What it leads to, with any relocation applied.
    pub target: Referent<'p>,
    /// The block that starts at the target, if that is an instruction of the same function.
    pub block: Option<BlockId>,
}

/// What a [`Reference`] is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// A direct branch or call.
    Branch,
    /// It is added to what `s_getpc_b64` gave: to the whole, or to the low half.
    Pointer,
    /// It is added to the high half.
    PointerHigh,
}

/// A call that returns to the next instruction. A tail call is an [`Exit::Jump`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Call<'p> {
    /// The instruction.
    pub inst: InstId,
    /// What it calls, or `None` if the code doesn't show that. See [`Program::callee`].
    pub target: Option<Referent<'p>>,
}

/// An instruction that ends a block.
pub(super) struct Transfer<'p> {
    pub inst: InstId,
    /// A [`Exit::Jump`] here may yet turn out to stay within the function.
    pub destination: Exit<'p>,
    pub is_conditional: bool,
}

/// What the pass finds, each in the order of the code.
#[derive(Default)]
pub(super) struct Scan<'p> {
    /// For each instruction the word that it starts at, and then the number of words.
    pub words: Vec<u32>,
    /// For each instruction its [`Fields::form`](gpuobj_isa::Fields::form), or 0 if it is none.
    pub forms: Vec<u16>,
    pub undecodable: Vec<InstId>,
    pub transfers: Vec<Transfer<'p>>,
    pub references: Vec<Reference<'p>>,
    pub calls: Vec<Call<'p>>,
}

/// Whether a routine may refer to anything outside itself. This is much faster than a scan, since
/// it looks only at the words that could be scalar control instructions.
pub(crate) fn may_refer_outside(program: &Program, routine: &Routine) -> bool {
    /// The top four bits of SOP1, SOPC, SOPK and SOPP.
    const SCALAR_CONTROL: u8 = 0xb;
    let decoder = Decoder::new(program.processor());
    let refers = |offset: usize| {
        let Ok(instruction) = decoder.decode(&routine.bytes[offset..]) else { return false };
        match instruction.branch_target(routine.code.start + offset as u64) {
            Some(target) => !routine.code.contains(&target),
            None => reads_pc(&instruction) || instruction.flow() == Flow::IndirectBranch,
        }
    };
    let mut words = routine.bytes.as_chunks::<WORD>().0.iter().enumerate();
    !program.relocations_in(routine.code.clone()).is_empty()
        || words.any(|(index, word)| word[WORD - 1] >> 4 == SCALAR_CONTROL && refers(index * WORD))
}

impl<'p> Scan<'p> {
    pub fn new(program: &'p Program, routine: &Routine<'p>, decoder: Decoder) -> Self {
        let word_count = routine.bytes.len().div_ceil(WORD);
        let mut scan = Self {
            words: Vec::with_capacity(word_count + 1),
            forms: Vec::with_capacity(word_count),
            ..Self::default()
        };
        let mut tracker = Tracker::new(program);
        for next in decoder.iter(routine.bytes, routine.code.start) {
            let id = InstId::new(scan.words.len());
            scan.words.push(((next.address - routine.code.start) / WORD as u64) as u32);
            let Ok(instruction) = next.instruction else {
                scan.forms.push(0);
                scan.undecodable.push(id);
                continue;
            };
            scan.forms.push(instruction.fields().form() as u16);
            let is_sequential = instruction.flow() == Flow::Sequential;
            if is_sequential && !tracker.is_interested(&instruction) {
                continue;
            }
            let inst = Inst { id, address: next.address, bytes: next.bytes, instruction: None };
            if !is_sequential {
                scan.follow(program, routine, &inst, &instruction, &tracker);
            }
            scan.references.extend(tracker.step(&inst, &instruction));
        }
        scan.words.push(word_count as u32);
        scan
    }

    fn follow(
        &mut self,
        program: &'p Program,
        routine: &Routine,
        inst: &Inst,
        instruction: &Instruction,
        tracker: &Tracker<'p>,
    ) {
        let direct = direct_target(program, inst, instruction);
        let branch = |target| Reference { inst: inst.id, role: Role::Branch, target, block: None };
        self.references.extend(direct.map(branch));

        let flow = instruction.flow();
        let destination = match (flow, direct) {
            (Flow::Call | Flow::IndirectCall, _) => {
                let target = direct.or_else(|| tracker.value_of(sgpr_operand(instruction, 1)?));
                return self.calls.push(Call { inst: inst.id, target });
            }
            (_, Some(target)) => Exit::Jump(target),
            (Flow::Terminate, _) => Exit::End,
            (Flow::IndirectBranch, _) => {
                let register = sgpr_operand(instruction, 0);
                let returns = !routine.is_kernel() && register == Some(RETURN_ADDRESS_SGPR);
                match register.and_then(|register| tracker.value_of(register)) {
                    Some(target) => Exit::Jump(target),
                    None if returns => Exit::Return,
                    None => Exit::Indirect,
                }
            }
            (Flow::ConditionalIndirectBranch | Flow::Join, _) => Exit::Indirect,
            _ => return,
        };
        let is_conditional = flow.falls_through();
        self.transfers.push(Transfer { inst: inst.id, destination, is_conditional });
    }

    /// The instruction that holds the byte at an offset within the routine.
    pub fn inst_holding(&self, offset: u64) -> InstId {
        let word = offset / WORD as u64;
        InstId::new(self.words.partition_point(|&start| u64::from(start) <= word) - 1)
    }

    /// The instruction of the routine that starts at a target.
    pub fn inst_starting(&self, routine: &Routine, target: Referent) -> Option<InstId> {
        let address = target.address().filter(|address| routine.code.contains(address))?;
        let offset = address - routine.code.start;
        let inst = self.inst_holding(offset);
        (u64::from(self.words[inst]) * WORD as u64 == offset).then_some(inst)
    }
}

/// Where a branch or call leads that holds its distance, or has a relocation for it.
fn direct_target<'p>(
    program: &'p Program,
    inst: &Inst,
    instruction: &Instruction,
) -> Option<Referent<'p>> {
    let address =
        instruction.branch_target(inst.address).or_else(|| jump_target(inst, instruction))?;
    let relocation = program.relocations_in(inst.addresses()).first();
    Some(relocation.map_or(Referent::Address(address), |relocation| relocation.target()))
}
