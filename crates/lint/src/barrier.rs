//! The part of `missing_wait` that is about barriers.
//!
//! From gfx10 a workgroup can span two compute units with a cache each, so `__syncthreads()` waits for
//! the wave's accesses, meets the barrier, and then invalidates the cache. That last step shows that the
//! barrier is meant to order memory, which it does only for accesses that have finished.

use gpuobj_analysis::model::{Function, InstId};
use gpuobj_analysis::waits::{Cursor, Outstanding};
use gpuobj_isa::{Operation, Space};

use crate::code::{self, Code};
use crate::missing_wait::covering;
use crate::tally::{Convention, Tally};
use crate::{Finding, Rule, Severity};

/// The instructions that signal a barrier which is followed by an invalidation, in order.
pub fn find(function: &Function, code: &Code) -> Vec<InstId> {
    let mut found = Vec::new();
    for block in function.blocks() {
        let mut barrier = None;
        for inst in block.insts.iter() {
            let op = &code.ops[inst];
            if op.signals_barrier {
                barrier = Some(inst);
            } else if op.memory.is_some_and(|memory| memory.space != Space::Scalar) {
                let invalidates = |_: &InstId| {
                    matches!(code::mnemonic(function, inst), "buffer_gl0_inv" | "global_inv")
                };
                found.extend(barrier.take().filter(invalidates));
            }
        }
    }
    found
}

/// Whether other waves can tell if an access has finished. A global load may be of constant data.
fn is_shared(access: &Outstanding) -> bool {
    access.memory.is_some_and(|memory| match memory.operation {
        Operation::Store | Operation::Atomic => matches!(memory.space, Space::Lds | Space::Global),
        Operation::Load => memory.space == Space::Lds,
        _ => false,
    })
}

/// Checks a barrier that [`find`] gave, with the cursor just before it.
pub fn check(function: &Function, barrier: InstId, cursor: &Cursor, tally: &mut Tally) {
    // LLVM overlooks accesses that come around a loop, in so many kernels that the rule would be no use.
    let start = function.block_of(barrier).insts.start;
    let is_direct = |access: &Outstanding| {
        function.loops().is_empty() || (start..barrier).contains(&access.inst)
    };
    let unfinished = || cursor.outstanding().filter(is_shared).filter(is_direct);
    let Some(latest) = unfinished().min_by_key(|it| it.later) else {
        return tally.kept(Convention::Barrier);
    };
    let wait = covering(unfinished());
    let cause = function.address(latest.inst);
    let message = format!(
        "{} lets other waves go on while {} at {cause:#x} may be outstanding; put `{}` before it",
        code::mnemonic(function, barrier),
        code::mnemonic(function, latest.inst),
        wait.assembly(function.program().processor().generation()),
    );
    let finding = Finding {
        rule: Rule::MissingWait,
        severity: Severity::Warning,
        routine: function.routine().id,
        address: function.address(barrier),
        message,
        cause: Some(cause),
    };
    tally.broken(Convention::Barrier, finding);
}
