//! Whether two instructions are tied as a row says.

use std::ops::Range;

use gpuobj_analysis::model::{Function, InstId};
use gpuobj_isa::{Access, RegisterId, Role};

use super::leading_bits;
use super::rows::{Link, Part, Row};
use super::traits::{self, DOT, MATRIX, TAKES_MASK, is_vector};
use crate::code::{self, Code};
use crate::selection;

/// What ties two instructions.
pub enum Tie {
    /// Only that one follows the other.
    Order,
    /// Registers, and whether the first and the second instruction write them.
    Registers { indexes: Range<usize>, writes: [bool; 2] },
}

impl Tie {
    pub fn describe(&self, first: &str, second: &str) -> String {
        let Self::Registers { indexes, writes } = self else {
            return format!("{second} follows {first}");
        };
        let verbs = writes.map(|writes| if writes { "writes" } else { "reads" });
        format!("{second} {} {}, which {first} {}", verbs[1], code::name(indexes.clone()), verbs[0])
    }
}

impl Part {
    fn is_result(self) -> bool {
        matches!(self, Self::VectorResults | Self::ScalarResults)
    }

    #[inline]
    fn of(self, code: &Code, inst: InstId) -> impl Iterator<Item = &Access> + Clone {
        let accesses = code.accesses(inst);
        accesses.iter().filter(move |access| {
            let is_input = access.is_read() && access.operand.is_some();
            // An opcode that accumulates in its result has no operand for the addend.
            let is_addend =
                || access.operand == Some(if accesses[0].role == Role::Modify { 0 } else { 3 });
            let is_carry = || code.ops[inst].hazards.traits & TAKES_MASK != 0 && access.count == 2;
            let is_first_input =
                || accesses.iter().find(|it| it.role == Role::Read) == Some(access);
            match self {
                Self::VectorResults => access.is_written() && is_vector(access),
                Self::ScalarResults => access.is_written() && !is_vector(access),
                Self::Inputs => is_input,
                Self::Vcc => access.first == RegisterId::VCC_LO && access.operand.is_none(),
                Self::Masks => {
                    is_input && matches!(access.first, RegisterId::VCC_LO | RegisterId::EXEC_LO)
                }
                Self::Constants => is_input && !is_carry(),
                Self::Carry => is_input && is_carry(),
                Self::Permuted => is_first_input(),
                Self::Unpermuted => is_input && !is_first_input(),
                Self::Lane => access.operand == Some(2),
                Self::Addend => is_addend(),
                Self::Factors => is_input && !is_addend(),
                Self::Data => traits::is_wide_data(access),
            }
        })
    }
}

#[inline]
pub fn find(
    row: &Row,
    function: &Function,
    code: &Code,
    first: InstId,
    second: InstId,
) -> Option<Tie> {
    let (ours, theirs) = match row.link {
        Link::Always => return Some(Tie::Order),
        Link::SameHardwareRegister => {
            let register =
                |inst| traits::hardware_register(leading_bits(function.inst(inst).bytes));
            return (register(first) == register(second)).then_some(Tie::Order);
        }
        Link::Overlap(a, b) | Link::Same(a, b) | Link::Skewed(a, b) | Link::OtherOpcode(a, b) => {
            (a, b)
        }
    };
    for a in ours.of(code, first) {
        for b in theirs.of(code, second) {
            if code::shared(a.indexes(), b.indexes()).is_empty() {
                continue;
            }
            let instruction = function.inst(second).instruction?;
            let is_tied = match row.link {
                Link::Same(..) => a.indexes() == b.indexes(),
                Link::Skewed(..) => a.indexes() != b.indexes(),
                Link::OtherOpcode(..) => {
                    stem(code::mnemonic(function, first)) != stem(instruction.mnemonic())
                }
                _ => true,
            };
            // LLVM's conventions go by the registers that are named.
            let used =
                if row.is_convention { b.indexes() } else { selection::registers(&instruction, b) };
            let indexes = code::shared(a.indexes(), used);
            let is_replaced =
                || ours.is_result() && is_rewritten(function, code, first, second, &indexes);
            if is_tied && !indexes.is_empty() && (row.is_convention || !is_replaced()) {
                return Some(Tie::Registers {
                    indexes,
                    writes: [ours.is_result(), theirs.is_result()],
                });
            }
        }
    }
    None
}

/// Whether an instruction between the two gives the registers a new value, as far as their blocks show.
fn is_rewritten(
    function: &Function,
    code: &Code,
    first: InstId,
    second: InstId,
    indexes: &Range<usize>,
) -> bool {
    /// No row reaches further.
    const REACH: usize = 20;
    let start =
        function.block_of(second).insts.start.index().max(second.index().saturating_sub(REACH));
    let end = function.block_of(first).insts.end.index().min(first.index() + REACH);
    let after_first = (first.index() + 1..end).take_while(|&index| index != second.index());
    let before_second = (start..second.index()).rev().take_while(|&index| index != first.index());
    let mut accesses =
        after_first.chain(before_second).flat_map(|index| code.accesses(InstId::new(index)));
    accesses
        .any(|it| it.role == Role::Write && code::shared(it.indexes(), indexes.clone()) == *indexes)
}

fn stem(mnemonic: &str) -> &str {
    ["_e32", "_e64", "_dpp"]
        .iter()
        .find_map(|suffix| mnemonic.strip_suffix(suffix))
        .unwrap_or(mnemonic)
}

/// Whether a later product writes the result of the first, and so takes over its hazards.
#[inline]
pub fn supersedes(code: &Code, first: InstId, later: InstId) -> bool {
    let result = |inst| code.accesses(inst).first().map_or(0..0, Access::indexes);
    code.ops[first].hazards.traits & code.ops[later].hazards.traits & (MATRIX | DOT) != 0
        && !code::shared(result(first), result(later)).is_empty()
}
