//! The rule `missing_wait`: a register is used while a load to it may be outstanding.

use std::collections::{BTreeSet, HashSet};

use gpuobj_analysis::model::{BasicBlock, Exit, Function, InstId, Referent, RoutineKind};
use gpuobj_analysis::waits::{Conflict, Cursor, Outstanding, Wait, Waits};
use gpuobj_isa::{Access, Flow, Instruction, Operation, Role, Space, VgprBanks};
use gpuobj_target::Generation;

use crate::code::{self, Code};
use crate::tally::Tally;
use crate::{Finding, Gap, Rule, Severity, barrier, selection};

/// How many of a callee's first instructions are searched for the wait that it should start with.
const PROLOGUE: usize = 64;

struct Checker<'a> {
    function: &'a Function<'a>,
    code: &'a Code,
    generation: Generation,
    tally: &'a mut Tally,
    /// The loads that have a finding. One each is enough.
    reported: HashSet<InstId>,
    gaps: BTreeSet<Gap>,
}

/// Gives the reasons why some loads could not be followed.
pub fn check(function: &Function, code: &Code, tally: &mut Tally) -> BTreeSet<Gap> {
    let barriers = barrier::find(function, code);
    let waits = Waits::of_loads(function, !barriers.is_empty());
    let generation = function.program().processor().generation();
    let mut checker = Checker {
        function,
        code,
        generation,
        tally,
        reported: HashSet::new(),
        gaps: BTreeSet::new(),
    };
    for block in function.blocks().iter().filter(|block| code.is_code(block)) {
        let mut cursor = waits.cursor(block.id);
        for inst in block.insts.iter() {
            if !cursor.is_idle() {
                checker.check_inst(inst, &mut cursor);
            }
            if code.ops[inst].signals_barrier && barriers.binary_search(&inst).is_ok() {
                barrier::check(function, inst, &cursor, checker.tally);
            }
            cursor.pass(inst);
        }
        if !cursor.is_idle() {
            checker.check_exit(block, &cursor);
        }
        checker.gaps.extend(cursor.has_overflowed().then_some(Gap::TooManyLoads));
    }
    checker.gaps
}

/// The weakest wait that covers some accesses.
pub fn covering(loads: impl IntoIterator<Item = Outstanding>) -> Wait {
    loads.into_iter().fold(Wait::NONE, |wait, load| wait.and(load.counter, load.later))
}

impl Checker<'_> {
    #[inline]
    fn check_inst(&mut self, inst: InstId, cursor: &mut Cursor) {
        let op = &self.code.ops[inst];
        if op.waits_first {
            let inst = self.function.inst(inst);
            inst.instruction.inspect(|instruction| cursor.begin(instruction, inst.bytes));
        }
        if self.code.accesses(inst).iter().any(|access| cursor.is_busy(access)) {
            self.check_registers(inst, cursor);
        }
        if op.memory.is_some_and(|m| m.space == Space::Lds && m.operation == Operation::Load) {
            self.check_lds(inst, cursor);
        }
        if op.is_call {
            let calls = self.function.calls();
            let call = calls.binary_search_by_key(&inst, |call| call.inst).ok();
            if let Some(target) = call.and_then(|index| calls[index].target) {
                self.check_callee(inst, target, cursor);
            }
        }
    }

    fn check_registers(&mut self, inst: InstId, cursor: &mut Cursor) {
        let Some(instruction) = self.function.inst(inst).instruction else { return };
        let conflicts = self.conflicts(cursor, Some(inst), &instruction, self.code.accesses(inst));
        if let Some(wait) = self.report_use(inst, instruction.mnemonic(), &instruction, &conflicts)
        {
            // The rest of the block is checked as if the wait were there.
            cursor.wait(wait);
        }
    }

    fn conflicts(
        &self,
        cursor: &Cursor,
        inst: Option<InstId>,
        instruction: &Instruction,
        accesses: &[Access],
    ) -> Vec<Conflict> {
        let mut conflicts = cursor.conflicts(inst, accesses);
        conflicts.retain(|Conflict { result, access, .. }| {
            // Before gfx11, compilers wait for both halves of a register at once.
            let is_other_half = self.generation >= Generation::Gfx11
                && result
                    .half
                    .is_some_and(|half| !selection::surely_uses(instruction, access, half));
            let used = selection::registers(instruction, access);
            !is_other_half && !code::shared(used, result.indexes()).is_empty()
        });
        conflicts
    }

    /// Reports the latest load among the conflicts, and gives the wait that covers them all.
    fn report_use(
        &mut self,
        inst: InstId,
        user: &str,
        instruction: &Instruction,
        conflicts: &[Conflict],
    ) -> Option<Wait> {
        let Conflict { load, result, access } =
            conflicts.iter().min_by_key(|it| (it.load.later, it.access.role != Role::Read))?;
        let registers =
            code::name(code::shared(selection::registers(instruction, access), result.indexes()));
        let verb =
            if matches!(access.role, Role::Write | Role::Merge) { "overwrites" } else { "reads" };
        let wait = covering(conflicts.iter().map(|conflict| conflict.load));
        self.report(inst, load.inst, &format!("{user} {verb} {registers}"), "it", wait);
        self.reported.extend(conflicts.iter().map(|conflict| conflict.load.inst));
        Some(wait)
    }

    /// A read of LDS can only be after the data of outstanding copies, if LDS has been given no other.
    fn check_lds(&mut self, inst: InstId, cursor: &mut Cursor) {
        let Some(oldest) = cursor.first_copies_to_lds().max_by_key(|copy| copy.later) else {
            return;
        };
        if self.function.routine().is_kernel() {
            let action = format!("{} reads LDS", code::mnemonic(self.function, inst));
            let wait = covering([oldest]);
            self.report(inst, oldest.inst, &action, "its first data", wait);
            cursor.wait(wait);
        }
    }

    /// A caller may leave loads outstanding, since a compiled function starts by waiting for all.
    fn check_callee(&mut self, call: InstId, target: Referent, cursor: &Cursor) {
        let Some(callee) = self.function.program().callee(target) else { return };
        let mut cursor = cursor.clone();
        let decoded = self.function.decoder().iter(callee.bytes, callee.code.start);
        for decoded in decoded.take(PROLOGUE) {
            let Ok(instruction) = decoded.instruction else { break };
            cursor.begin(&instruction, decoded.bytes);
            let effects = instruction.effects(VgprBanks::default());
            let conflicts = self.conflicts(&cursor, None, &instruction, effects.accesses());
            let user = format!("the callee's {} at {:#x}", instruction.mnemonic(), decoded.address);
            if self.report_use(call, &user, &instruction, &conflicts).is_some() {
                return;
            }
            // The callee's own accesses and branches would change what a later wait covers.
            let is_plain = instruction.flow() == Flow::Sequential && effects.memory().is_none();
            if cursor.is_idle() || !is_plain || instruction.mnemonic() == "s_set_vgpr_msb" {
                break;
            }
        }
        self.gaps.extend(cursor.loads().next().map(|_| Gap::UnwaitedCall));
    }

    fn check_exit(&mut self, block: &BasicBlock, cursor: &Cursor) {
        match block.exit {
            Some(Exit::Return) if self.function.routine().kind != RoutineKind::Kernel => {
                let Some((load, result)) = cursor.loads().min_by_key(|(load, _)| load.later) else {
                    return;
                };
                let registers = code::name(result.indexes()).to_string();
                let wait = covering(cursor.loads().map(|(load, _)| load));
                self.report(block.last(), load.inst, "the function returns", &registers, wait);
            }
            Some(Exit::Jump(target)) => self.check_callee(block.last(), target, cursor),
            _ => {}
        }
    }

    fn report(&mut self, inst: InstId, load: InstId, action: &str, loaded: &str, wait: Wait) {
        if !self.reported.insert(load) {
            return;
        }
        let loader = code::mnemonic(self.function, load);
        let cause = self.function.address(load);
        let wait = wait.assembly(self.generation);
        self.tally.error(Finding {
            rule: Rule::MissingWait,
            severity: Severity::Error,
            routine: self.function.routine().id,
            address: self.function.address(inst),
            message: format!(
                "{action} while {loader} at {cause:#x} may still be loading {loaded}; \
                 put `{wait}` before it"
            ),
            cause: Some(cause),
        });
    }
}
