//! The instruction that stopped a wave, which is seldom the one at its pc.

use std::rc::Rc;

use gpuobj_analysis::model::{Function, InstId};
use gpuobj_analysis::waits::Waits;
use gpuobj_debug::code::list;
use gpuobj_debug::{StopReason, StopReasons};
use gpuobj_isa::{
    Access, Effects, Flow, Instruction, Operation, RegisterId, Space, Value, VgprBanks,
};
use gpuobj_target::{Capability, Generation, Processor};

use crate::saves::convention::EXEC;
use crate::wave::is_vector;
use crate::{Examiner, Stack, Wave};

/// The bytes of `s_trap`.
const TRAP_SIZE: u64 = 4;

self_cell::self_cell!(
    struct OwnedWaits<'a> {
        owner: Rc<Function<'a>>,
        #[covariant]
        dependent: Waits,
    }
);

/// What is worked out once for a function, since one fault stops its waves at many pcs.
pub(crate) struct Accesses<'a> {
    waits: OwnedWaits<'a>,
    banks: Vec<VgprBanks>,
}

impl<'a> Accesses<'a> {
    pub fn new(function: Rc<Function<'a>>) -> Self {
        Self { banks: banks(&function), waits: OwnedWaits::new(function, |it| Waits::new(it)) }
    }
}

/// How a wave's pc is related to what stopped it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It is just past a trap.
    Trap,
    /// It is at an instruction that could not be run.
    Instruction,
    /// It is somewhere after a memory access, usually at the wait for it.
    Access,
    /// It is somewhere after an arithmetic exception.
    Arithmetic,
}

impl Cause {
    /// Of several reasons, the one that counts is the one that the program cannot have meant.
    pub fn of(reasons: StopReasons) -> Option<Self> {
        use StopReason::*;
        let has = |wanted: &[StopReason]| wanted.iter().any(|&reason| reasons.contains(reason));
        Some(if has(&[MemoryViolation, AddressError, Watchpoint]) {
            Self::Access
        } else if took_trap(reasons) {
            Self::Trap
        } else if has(&[IllegalInstruction]) {
            Self::Instruction
        } else if reasons.iter().any(|reason| reason != SingleStep) {
            Self::Arithmetic
        } else {
            return None;
        })
    }

    /// Whether the pc tells which instruction it was.
    pub fn is_exact(self) -> bool {
        matches!(self, Self::Trap | Self::Instruction)
    }
}

fn took_trap(reasons: StopReasons) -> bool {
    use StopReason::*;
    [AssertTrap, DebugTrap, Breakpoint, Trap].into_iter().any(|reason| reasons.contains(reason))
}

/// An instruction that may have stopped a wave.
#[derive(Clone, Debug)]
pub struct Culprit {
    /// Its address in the process.
    pub pc: u64,
    /// Its text.
    pub text: String,
    /// What it accessed, or why that is not known. `None` if it is no access, or this was not asked.
    pub addresses: Option<Result<Addresses, String>>,
    /// The registers that it writes.
    pub results: Vec<RegisterId>,
}

/// The instructions that may have stopped a wave.
#[derive(Clone, Debug, Default)]
pub struct Culprits {
    /// The latest first.
    pub candidates: Vec<Culprit>,
    /// Whether no other instruction can have done it.
    pub are_complete: bool,
}

/// The addresses of one access.
#[derive(Clone, Debug)]
pub struct Addresses {
    /// Each active lane with its address. A scalar access has one address, and no lane.
    pub by_lane: Vec<(Option<u32>, u64)>,
    /// Whether the lanes that are active now are sure to be those that made the access.
    pub lanes_are_exact: bool,
}

/// The address at which a wave's function and line are looked up. The trap handler leaves the pc
/// past a trap, where another line or even another function may begin.
pub(crate) fn lookup_address<'a>(examiner: &Examiner<'a>, wave: &dyn Wave<'a>) -> u64 {
    let reasons = wave.stop_reasons();
    let Some(before) = wave.pc().checked_sub(TRAP_SIZE).filter(|_| took_trap(reasons)) else {
        return wave.pc();
    };
    let is_trap = || {
        let located = wave.locate(before)?;
        let address = before - located.load_bias;
        let function = examiner.functions(located.code?).function(address)?;
        Some(function.inst(function.inst_at(address)?).instruction?.flow() == Flow::Trap)
    };
    // A debugger's breakpoint is in no file.
    let is_past_trap = reasons.contains(StopReason::Breakpoint) || is_trap().unwrap_or(true);
    if is_past_trap { before } else { wave.pc() }
}

impl Stack<'_, '_> {
    /// The instructions that may have stopped the wave.
    pub fn culprits(&self, with_addresses: bool) -> Culprits {
        let reasons = self.wave.stop_reasons();
        let at_pc = |are_complete| {
            let (function, id) = self.instruction(0)?;
            Some(Culprits { candidates: self.describe(0, &function, &[id]), are_complete })
        };
        let culprits = match Cause::of(reasons) {
            Some(Cause::Access) => match self.accesses(with_addresses) {
                Some(found) if found.candidates.is_empty() && took_trap(reasons) => at_pc(false),
                found => found,
            },
            Some(Cause::Trap | Cause::Instruction) => at_pc(true),
            _ => None,
        };
        culprits.unwrap_or_default()
    }

    fn instruction(&self, depth: usize) -> Option<(Rc<Function<'_>>, InstId)> {
        let code = self.frames.get(depth)?.code.as_ref()?;
        let function = code.functions.function(code.site.addresses.start)?;
        let id = function.inst_at(code.site.addresses.start)?;
        Some((function, id))
    }

    fn describe(&self, depth: usize, function: &Function<'_>, ids: &[InstId]) -> Vec<Culprit> {
        let load_bias = self.frames[depth].located.map_or(0, |located| located.load_bias);
        let listed = list(function, ids, load_bias).into_iter().map(|listed| Culprit {
            pc: listed.address,
            text: listed.text,
            addresses: None,
            results: Vec::new(),
        });
        listed.collect()
    }

    /// The accesses that no wait before the pc covers.
    fn accesses(&self, with_addresses: bool) -> Option<Culprits> {
        // A function begins by waiting for its caller's accesses.
        let (function, stop) = self.instruction(0)?;
        let is_wait = |it: Instruction| it.mnemonic().starts_with("s_wait");
        let mut before = function.insts().take(stop.index());
        let has_only_waited = before.all(|inst| inst.instruction.is_some_and(is_wait));
        let depth = usize::from(has_only_waited && self.frames.len() > 1);
        let (function, stop) = self.instruction(depth)?;

        // LDS has no pages to miss.
        let is_page_fault = self.wave.stop_reasons().contains(StopReason::MemoryViolation);
        let code = self.frames[depth].code.as_ref()?;
        let accesses = code.functions.accesses(code.site.addresses.start)?;
        let waits = accesses.waits.borrow_dependent();
        let outstanding = waits.outstanding(stop).into_iter().filter(|access| {
            access.memory.is_some_and(|memory| {
                memory.operation != Operation::Other
                    && !(is_page_fault && memory.space == Space::Lds)
            })
        });
        let mut ids: Vec<InstId> = outstanding.map(|access| access.inst).collect();
        ids.sort_unstable();
        ids.dedup();

        let banks = &accesses.banks;
        let mut culprits = self.describe(depth, &function, &ids);
        for (culprit, &id) in culprits.iter_mut().zip(&ids) {
            let instruction = function.inst(id).instruction?;
            let effects = instruction.effects(banks[id]);
            culprit.results = effects.writes().collect();
            culprit.addresses = with_addresses.then(|| {
                let mut written = written_between(&function, banks, id, stop);
                written.extend(&culprit.results);
                let sum = AddressSum::of(&instruction, &effects, function.program().processor());
                self.addresses(depth, &sum.ok_or("its addresses are not worked out")?, &written)
            });
        }
        // One that lies after the pc ran in a loop's earlier round.
        culprits.sort_by_key(|culprit| self.frames[depth].address.wrapping_sub(culprit.pc));

        // From gfx10 on, stores have a counter of their own, which calls and returns don't wait for.
        let is_whole_program = function.routine().is_kernel() && function.calls().is_empty();
        let calls_wait_for_all = function.program().processor().generation() < Generation::Gfx10;
        let are_complete = waits.is_complete() && (is_whole_program || calls_wait_for_all);
        Some(Culprits { candidates: culprits, are_complete })
    }

    fn addresses(
        &self,
        depth: usize,
        sum: &AddressSum,
        written: &[RegisterId],
    ) -> Result<Addresses, String> {
        let mut registers = sum.terms.iter().flat_map(Access::registers);
        if let Some(register) = registers.find(|register| written.contains(register)) {
            return Err(format!("{register} may have changed since"));
        }
        let address = |lane: Option<u32>| {
            let term = |access: &Access| {
                let words = access.registers().zip([0, 32]).map(|(register, shift)| {
                    Ok(u64::from(self.register(depth, register, lane.unwrap_or(0))?) << shift)
                });
                words.sum::<Result<u64, String>>().map(|value| sum.weigh(access, value))
            };
            let mut terms = sum.terms.iter().map(term);
            let add = |sum: u64, term: Result<u64, String>| term.map(|it| sum.wrapping_add(it));
            Ok((lane, terms.try_fold(sum.offset as u64, add)?))
        };
        if !sum.terms.iter().any(|access| is_vector(access.first)) {
            return Ok(Addresses { by_lane: vec![address(None)?], lanes_are_exact: true });
        }
        let active = self.frames[depth].active;
        let lanes = (0..u64::BITS).filter(|&lane| active.has(lane) == Some(true));
        Ok(Addresses {
            by_lane: lanes.map(Some).map(address).collect::<Result<_, String>>()?,
            lanes_are_exact: active.is_exact && !EXEC.iter().any(|half| written.contains(half)),
        })
    }
}

/// An address in the process, as registers and a constant to add up.
struct AddressSum {
    terms: Vec<Access>,
    offset: i64,
    /// How a single VGPR counts, which is an offset from a scalar base.
    is_signed: bool,
    scale: u64,
}

/// The bytes that each lane accesses, which the mnemonic ends in as bits.
fn access_bytes(mnemonic: &str) -> Option<u64> {
    let bits: u64 = mnemonic.rsplit(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
    Some(bits / 8 * if mnemonic.contains("_pk_") { 2 } else { 1 })
}

impl AddressSum {
    /// What a term adds to the address when its registers hold `value`.
    fn weigh(&self, term: &Access, value: u64) -> u64 {
        if !is_vector(term.first) || term.count > 1 {
            return value;
        }
        let offset = if self.is_signed { value as i32 as u64 } else { value };
        offset.wrapping_mul(self.scale)
    }

    /// `None` for an access that goes through a resource, or into scratch memory or LDS.
    fn of(instruction: &Instruction, effects: &Effects, processor: Processor) -> Option<Self> {
        let memory = effects.memory()?;
        let is_plain =
            matches!(memory.operation, Operation::Load | Operation::Store | Operation::Atomic);
        let modifier = |name| instruction.modifiers().find(|modifier| modifier.name == name);
        let mnemonic = instruction.mnemonic();
        let is_special = ["buffer", "scratch", "addtid"].iter().any(|word| mnemonic.contains(word));
        let is_scaled = modifier("scale_offset").is_some();
        if !is_plain || is_special || is_scaled && memory.space == Space::Scalar {
            return None;
        }
        let scale = if is_scaled { access_bytes(mnemonic)? } else { 1 };
        let mut offset = modifier("offset").map_or(0, |modifier| modifier.value);
        let inputs =
            effects.accesses().iter().filter(|it| it.operand.is_some() && !it.is_written());
        let (vectors, scalars): (Vec<Access>, Vec<Access>) =
            inputs.partition(|it| is_vector(it.first));
        let terms = match memory.space {
            Space::Flat | Space::Global => vectors.into_iter().take(1).chain(scalars).collect(),
            Space::Scalar => {
                if let Some(Value::Immediate(distance)) =
                    instruction.operands().nth(2).map(|it| it.value)
                {
                    offset += distance;
                }
                scalars.into_iter().filter(|access| access.operand != Some(0)).collect()
            }
            _ => return None,
        };
        Some(Self {
            terms,
            offset,
            is_signed: processor.has(Capability::SignedVectorOffset),
            scale,
        })
    }
}

/// The upper bits of VGPR numbers at each instruction.
fn banks(function: &Function<'_>) -> Vec<VgprBanks> {
    let mut banks = VgprBanks::default();
    let before = function.insts().map(|inst| {
        let after = inst.instruction.map_or(banks, |instruction| banks.after(&instruction));
        std::mem::replace(&mut banks, after)
    });
    before.collect()
}

/// The registers written on any way from one instruction to another that does not pass the first again.
fn written_between(
    function: &Function<'_>,
    banks: &[VgprBanks],
    from: InstId,
    to: InstId,
) -> Vec<RegisterId> {
    let reach = |start: InstId, neighbours: &dyn Fn(InstId) -> Vec<InstId>| {
        let mut is_reached = vec![false; function.all().len()];
        let mut pending = neighbours(start);
        while let Some(id) = pending.pop() {
            if id != from && !std::mem::replace(&mut is_reached[id], true) {
                pending.extend(neighbours(id));
            }
        }
        is_reached
    };
    let blocks = function.blocks();
    let follows = reach(from, &|id| match function.block_of(id) {
        block if id != block.last() => vec![InstId::new(id.index() + 1)],
        block => block.successors().iter().map(|next| blocks[next.block].insts.start).collect(),
    });
    let precedes = reach(to, &|id| match function.block_of(id) {
        block if id != block.insts.start => vec![InstId::new(id.index() - 1)],
        block => function.predecessors(block.id).iter().map(|&it| blocks[it].last()).collect(),
    });
    let mut written = Vec::new();
    for id in function.all().iter().filter(|&id| follows[id] && precedes[id]) {
        if let Some(instruction) = function.inst(id).instruction {
            written.extend(instruction.effects(banks[id]).writes());
        }
    }
    written
}
