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
//! compiler does hold the second side's inputs in registers throughout the first. For the same reason, a
//! flag that stands for `break` settles nothing: the compiler holds all that the next round would need.

use std::ops::Range;

use gpuobj_isa::{Access, Flow, RegisterId, Value, VgprBanks};

use super::masks::stem;
use super::touches::Touches;
use crate::cfg::EdgeKind;
use crate::model::{BasicBlock, BlockId, Function, Inst, InstRange};

/// How many instructions of a block, and how many blocks, are searched for the last write of a register.
/// That keeps the time linear.
const LOOK_BACK: usize = 128;
const BLOCKS_BACK: usize = 16;
const MASKS: [RegisterId; 4] =
    [RegisterId::VCC_LO, RegisterId::VCC_HI, RegisterId::EXEC_LO, RegisterId::EXEC_HI];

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
pub(super) fn routes(function: &Function, touches: &Touches, blocks: &[BlockId]) -> Vec<Route> {
    let mut routes = Vec::new();
    for block in blocks.iter().map(|&id| &function.blocks()[id]) {
        let predecessors = function.predecessors(block.id);
        let Some(test) = (predecessors.len() > 1).then(|| test(function, touches, block)).flatten()
        else {
            continue;
        };
        let kind = if test.is_taken_if_set { EdgeKind::Taken } else { EdgeKind::NotTaken };
        let Some(way) = block.successors().iter().find(|way| way.kind == kind) else { continue };
        if leaves_loop(function, block, &function.blocks()[way.block]) {
            continue;
        }
        let setting =
            predecessors.iter().filter(|&&from| is_set_after(function, touches, from, &test.flag));
        routes.extend(setting.map(|&from| Route { from, through: block.id, to: way.block }));
    }
    routes
}

fn leaves_loop(function: &Function, from: &BasicBlock, to: &BasicBlock) -> bool {
    let depth =
        |block: &BasicBlock| block.innermost_loop.map_or(0, |id| function.loops()[id].depth);
    from.innermost_loop != to.innermost_loop && depth(to) <= depth(from) && depth(from) > 0
}

fn test(function: &Function, touches: &Touches, block: &BasicBlock) -> Option<Test> {
    let mut earlier = block.insts.iter().rev().map(|id| function.inst(id));
    let is_taken_if_any = earlier.next()?.instruction?.mnemonic() == "s_cbranch_vccnz";
    let writes_mask = |inst: &Inst| {
        let Some(instruction) = &inst.instruction else { return true };
        let effects = instruction.effects(VgprBanks::default());
        let is_mask = |it: &Access| MASKS.iter().any(|mask| it.indexes().contains(&mask.index()));
        instruction.flow() != Flow::Sequential
            || effects.accesses().iter().any(|access| access.is_written() && is_mask(access))
    };
    let Inst { id, instruction, .. } = earlier.take(LOOK_BACK).find(writes_mask)?;
    let and = instruction?;
    let is_negated = match stem(&and) {
        "s_and" => false,
        "s_andn2" | "s_and_not1" => true,
        _ => return None,
    };
    let effects = and.effects(VgprBanks::default());
    let [result, mask, flag] = [0, 1, 2].map(|position| effects.operand(position));
    let is_whole = u32::from(result?.count) * u32::BITS == function.wave_size().lanes();
    let is_of_lanes = result?.first == RegisterId::VCC_LO && mask?.first == RegisterId::EXEC_LO;
    let flag = flag?.indexes();
    let before = InstRange { start: block.insts.start, end: id };
    (is_whole && is_of_lanes && touches.last_write(&flag, before, LOOK_BACK)?.is_none())
        .then_some(Test { flag, is_taken_if_set: is_taken_if_any != is_negated })
}

/// Whether a flag is surely a constant with all bits set at a block's end.
fn is_set_after(
    function: &Function,
    touches: &Touches,
    block: BlockId,
    flag: &Range<usize>,
) -> bool {
    let only_predecessor = |&block: &BlockId| match function.predecessors(block) {
        &[only] if block != BlockId::ENTRY => Some(only),
        _ => None,
    };
    let blocks = std::iter::successors(Some(block), only_predecessor).take(BLOCKS_BACK);
    let mut writes =
        blocks.map_while(|id| touches.last_write(flag, function.blocks()[id].insts, LOOK_BACK));
    let Some(write) = writes.find_map(|write| write).and_then(|id| function.inst(id).instruction)
    else {
        return false;
    };
    stem(&write) == "s_mov"
        && write.operands().nth(1).is_some_and(|source| source.value == Value::Integer(-1))
        && write.effects(VgprBanks::default()).operand(0).is_some_and(|it| it.indexes() == *flag)
}
