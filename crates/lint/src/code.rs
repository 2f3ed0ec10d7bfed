//! A function decoded once, into what all the rules need of each instruction.

use std::fmt;
use std::ops::Range;

use gpuobj_analysis::model::{BasicBlock, Function, InstId, RoutineKind};
use gpuobj_isa::{Access, Family, Flow, Memory, RegisterFile, RegisterId, VgprBanks};

use crate::hazard;

/// Its buffers are reused from one function to the next.
#[derive(Default)]
pub struct Code {
    pub ops: Vec<Op>,
    accesses: Vec<Access>,
    /// Whether any instruction has registers that `m0` chooses.
    pub is_indexed: bool,
    has_undecodable: bool,
    is_unnamed: bool,
}

/// One instruction.
#[derive(Default)]
pub struct Op {
    accesses: Range<u32>,
    pub memory: Option<Memory>,
    pub is_call: bool,
    pub signals_barrier: bool,
    /// Whether it has a wait of its own, which comes before it reads its operands.
    pub waits_first: bool,
    pub hazards: hazard::Profile,
}

impl Code {
    pub fn read(&mut self, function: &Function, table: &hazard::Table) {
        self.ops.clear();
        self.accesses.clear();
        self.is_indexed = false;
        self.has_undecodable = false;
        self.is_unnamed = function.routine().kind == RoutineKind::Unnamed;
        let mut profiler = table.profiler();
        let mut banks = VgprBanks::default();
        let mut effects = gpuobj_isa::Effects::none();
        // Between s_set_gpr_idx_on and its end, the registers that a vector instruction names are only bases.
        let mut is_indexing = false;
        for inst in function.insts() {
            let Some(instruction) = &inst.instruction else {
                self.has_undecodable = true;
                self.ops.push(Op::default());
                continue;
            };
            instruction.write_effects(banks, &mut effects);
            banks = banks.after(instruction);
            let first = self.accesses.len() as u32;
            if effects.is_indexed() || is_indexing {
                self.is_indexed = true;
                is_indexing = match instruction.mnemonic() {
                    "s_set_gpr_idx_on" => true,
                    "s_set_gpr_idx_off" => false,
                    _ => is_indexing,
                };
                let direct = direct_operand(instruction.mnemonic());
                let is_known = |access: &&Access| {
                    access.first.index() >= RegisterId::SCALAR.end || access.operand == direct
                };
                self.accesses.extend(effects.accesses().iter().filter(is_known));
            } else {
                self.accesses.extend_from_slice(effects.accesses());
            }
            self.ops.push(Op {
                accesses: first..self.accesses.len() as u32,
                memory: effects.memory(),
                is_call: matches!(instruction.flow(), Flow::Call | Flow::IndirectCall),
                signals_barrier: matches!(instruction.family(), Family::Sopp | Family::Sop1)
                    && matches!(instruction.mnemonic(), "s_barrier" | "s_barrier_signal"),
                waits_first: instruction.family() == Family::Vinterp,
                hazards: profiler.profile(inst.bytes, instruction, &effects),
            });
        }
    }

    #[inline]
    pub fn accesses(&self, inst: InstId) -> &[Access] {
        let range = &self.ops[inst].accesses;
        &self.accesses[range.start as usize..range.end as usize]
    }

    /// Whether a block is surely code. Beside words that are no instructions, only a known path shows that.
    pub fn is_code(&self, block: &BasicBlock) -> bool {
        !self.has_undecodable || block.is_reachable && !self.is_unnamed
    }
}

/// The operand of an indexed move that `m0` is not added to.
fn direct_operand(mnemonic: &str) -> Option<u8> {
    match mnemonic.split('_').nth(1) {
        Some("movrels") => Some(0),
        Some("movreld") => Some(1),
        _ => None,
    }
}

/// The registers that two runs share.
pub fn shared(a: Range<usize>, b: Range<usize>) -> Range<usize> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// A run of registers as assembly writes it: `v4`, `s[0:3]` or `vcc`.
pub fn name(indexes: Range<usize>) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let Some(first) = RegisterId::from_index(indexes.start) else { return Ok(()) };
        let text = first.to_string();
        match first.numbered() {
            _ if indexes.len() == 1 => f.write_str(&text),
            Some((file, number)) => {
                let prefix = if file == RegisterFile::TrapTemporary { "ttmp" } else { &text[..1] };
                write!(f, "{prefix}[{number}:{}]", usize::from(number) + indexes.len() - 1)
            }
            None => f.write_str(text.trim_end_matches("_lo")),
        }
    })
}

/// An instruction's mnemonic, for a message.
pub fn mnemonic(function: &Function, inst: InstId) -> &'static str {
    function.inst(inst).instruction.map_or("a word", |instruction| instruction.mnemonic())
}
