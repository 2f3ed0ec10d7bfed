//! Clauses that can't be repeated.
//!
//! Adjacent scalar memory instructions form a clause, and so do adjacent vector ones. With XNACK, a page
//! fault repeats the whole clause, so none of it may overwrite what any of it reads.

use std::ops::Range;

use gpuobj_analysis::model::{Function, InstId};
use gpuobj_isa::{Access, Role};

use super::traits::{SMEM, VMEM};
use crate::code::{self, Code};
use crate::tally::{Convention, Tally};
use crate::{Finding, Rule, Severity};

/// How far back LLVM looks for the start of a clause.
const LONGEST: usize = 5;

pub fn check(function: &Function, code: &Code, tally: &mut Tally) {
    let kind = |index: usize| code.ops[index].hazards.traits & (SMEM | VMEM);
    for block in function.blocks().iter().filter(|block| code.is_code(block)) {
        let mut start = block.insts.start.index();
        for index in block.insts.indexes().skip(1).filter(|&index| kind(index) != 0) {
            let has_nop = code.ops[index - 1].hazards.is_nop;
            let end = index - usize::from(has_nop);
            let length =
                (start..end).rev().take(LONGEST).take_while(|&it| kind(it) == kind(index)).count();
            let Some((writer, registers)) = clash(code, end - length..end, index) else { continue };
            start = index;
            if has_nop {
                tally.kept(Convention::Clause);
            } else {
                tally.broken(
                    Convention::Clause,
                    finding(function, InstId::new(index), writer, registers),
                );
            }
        }
    }
}

/// An instruction whose results the clause would read if `next` joined it, and those registers.
fn clash(code: &Code, clause: Range<usize>, next: usize) -> Option<(InstId, Range<usize>)> {
    let accesses = |index| code.accesses(InstId::new(index)).iter();
    // A clause of stores has nothing to repeat yet.
    clause.clone().flat_map(accesses).find(|access| access.is_written())?;
    let members = clause.chain([next]);
    members.clone().find_map(|writer| {
        let results = accesses(writer).filter(|access| access.is_written());
        let inputs = members.clone().flat_map(accesses).filter(|access| access.role == Role::Read);
        let shared = results.flat_map(|result: &Access| {
            inputs.clone().map(|input| code::shared(result.indexes(), input.indexes()))
        });
        Some((InstId::new(writer), shared.into_iter().find(|shared| !shared.is_empty())?))
    })
}

fn finding(function: &Function, inst: InstId, writer: InstId, registers: Range<usize>) -> Finding {
    let cause = function.address(writer);
    Finding {
        rule: Rule::Hazard,
        severity: Severity::Warning,
        routine: function.routine().id,
        address: function.address(inst),
        message: format!(
            "{} joins a clause that reads {}, which {} at {cause:#x} overwrites; \
             with XNACK a page fault repeats the clause; put `s_nop 0` before it",
            code::mnemonic(function, inst),
            code::name(registers),
            code::mnemonic(function, writer),
        ),
        cause: Some(cause).filter(|_| writer != inst),
    }
}
