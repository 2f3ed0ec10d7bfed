//! Branches whose way is settled by where the wave comes from.
//!
//! A compiler writes a uniform `else` around divergent code as a second `if`, on a flag:
//!
//! ```text
//! s_mov_b64 s[0:1], -1
//! s_cbranch_scc0 .Lflow
//! ...                          ; the first side
//! s_mov_b64 s[0:1], 0
//! .Lflow:
//! s_and_b64 vcc, exec, s[0:1]
//! s_cbranch_vccz .Lend
//! ...                          ; the second side
//! ```
//!
//! The graph has a path past both sides, which no wave takes. Along it, what both sides overwrite
//! would seem to stay alive. The path through both sides is never taken either, but it stays: the
//! compiler does hold the second side's inputs in registers throughout the first.

use std::ops::Range;

use gpuobj_isa::{Access, Effects, Flow, Instruction, RegisterId, Value, VgprBanks};

use super::masks::stem;
use crate::cfg::EdgeKind;
use crate::model::{BasicBlock, BlockId, Function, InstId};

/// How many instructions are searched for the last write of a register, which keeps the time linear.
const LOOK_BACK: usize = 128;

/// A wave that comes to `through` from `from` goes on to `to`.
pub(super) struct Route {
    pub from: BlockId,
    pub through: BlockId,
    pub to: BlockId,
}

/// A branch on a flag that its block doesn't change.
struct Test {
    flag: Range<usize>,
    is_taken_if_set: bool,
}

/// The routes through those of `blocks` that branch on a flag.
pub(super) fn routes(function: &Function, blocks: &[BlockId]) -> Vec<Route> {
    let mut routes = Vec::new();
    for block in blocks.iter().map(|&id| &function.blocks()[id]) {
        let predecessors = function.predecessors(block.id);
        let Some(test) = (predecessors.len() > 1).then(|| test(function, block)).flatten() else {
            continue;
        };
        let kind = if test.is_taken_if_set { EdgeKind::Taken } else { EdgeKind::NotTaken };
        let Some(way) = block.successors().iter().find(|way| way.kind == kind) else { continue };
        let setting = predecessors.iter().filter(|&&from| is_set_after(function, from, &test.flag));
        routes.extend(setting.map(|&from| Route { from, through: block.id, to: way.block }));
    }
    routes
}

/// What a search for the last write of some registers finds.
enum Search {
    Found(Instruction),
    /// No instruction writes them.
    Untouched,
    /// An instruction's writes are not all known, or the search has gone far enough.
    Unknown,
}

/// Looks through instructions that are given from the last to the first.
fn last_write(
    function: &Function,
    earlier: impl Iterator<Item = InstId>,
    runs: &[Range<usize>],
) -> Search {
    let mut effects = Effects::none();
    for (distance, id) in earlier.enumerate() {
        let Some(instruction) = &function.inst(id).instruction else { return Search::Unknown };
        instruction.write_effects(VgprBanks::default(), &mut effects);
        let is_call = matches!(instruction.flow(), Flow::Call | Flow::IndirectCall);
        if is_call || effects.is_indexed() || distance == LOOK_BACK {
            return Search::Unknown;
        }
        if runs.iter().any(|run| writes(&effects, run)) {
            return Search::Found(*instruction);
        }
    }
    Search::Untouched
}

fn writes(effects: &Effects, registers: &Range<usize>) -> bool {
    let overlaps = |run: Range<usize>| run.start < registers.end && registers.start < run.end;
    effects.accesses().iter().any(|access| access.is_written() && overlaps(access.indexes()))
}

fn operand(effects: &Effects, position: u8) -> Option<&Access> {
    effects.accesses().iter().find(|access| access.operand == Some(position))
}

fn test(function: &Function, block: &BasicBlock) -> Option<Test> {
    const VCC: Range<usize> = RegisterId::VCC_LO.index()..RegisterId::VCC_HI.index() + 1;
    const EXEC: Range<usize> = RegisterId::EXEC_LO.index()..RegisterId::EXEC_HI.index() + 1;
    if block.insts.len() > LOOK_BACK {
        return None;
    }
    let mut earlier = block.insts.iter().rev();
    let branch = function.inst(earlier.next()?).instruction?;
    let is_taken_if_any = branch.mnemonic() == "s_cbranch_vccnz";
    let Search::Found(and) = last_write(function, &mut earlier, &[VCC, EXEC]) else { return None };
    let effects = and.effects(VgprBanks::default());
    let [result, mask, flag] = [0, 1, 2].map(|position| operand(&effects, position));
    let is_negated = match stem(&and) {
        "s_and" => false,
        "s_andn2" | "s_and_not1" => true,
        _ => return None,
    };
    let is_whole = u32::from(result?.count) * u32::BITS == function.wave_size().lanes();
    let is_of_lanes = result?.first == RegisterId::VCC_LO && mask?.first == RegisterId::EXEC_LO;
    let flag = flag?.indexes();
    let is_from_before =
        || matches!(last_write(function, earlier, std::slice::from_ref(&flag)), Search::Untouched);
    (is_whole && is_of_lanes && is_from_before())
        .then_some(Test { flag, is_taken_if_set: is_taken_if_any != is_negated })
}

/// Whether a flag is surely a constant with all bits set at a block's end.
fn is_set_after(function: &Function, block: BlockId, flag: &Range<usize>) -> bool {
    let only_predecessor = |&block: &BlockId| match function.predecessors(block) {
        &[only] if block != BlockId::ENTRY => Some(only),
        _ => None,
    };
    let blocks = std::iter::successors(Some(block), only_predecessor);
    let earlier = blocks.flat_map(|id| function.blocks()[id].insts.iter().rev());
    let Search::Found(write) = last_write(function, earlier, std::slice::from_ref(flag)) else {
        return false;
    };
    let effects = write.effects(VgprBanks::default());
    stem(&write) == "s_mov"
        && operand(&effects, 0).is_some_and(|result| result.indexes() == *flag)
        && write.operands().nth(1).is_some_and(|source| source.value == Value::Integer(-1))
}
