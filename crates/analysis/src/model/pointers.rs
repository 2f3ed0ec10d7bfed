//! Finding what a call through a register leads to, when the address was built well before it.
//!
//! Compilers build a callee's address ahead of the arguments, or once outside a loop, or load it
//! from the global offset table. This follows such addresses through the scalar registers.

use std::collections::VecDeque;

use gpuobj_isa::{Access, Instruction, RegisterId, Value, VgprBanks};

use super::{BasicBlock, BlockId, Exit, Function, Inst, InstId, Referent, Role};

/// Half of an address in a scalar register.
#[derive(Clone, Copy, PartialEq)]
struct Held<'p> {
    register: usize,
    target: Referent<'p>,
    is_high: bool,
}

/// What the registers hold on every path to a place.
#[derive(Clone, Default)]
struct State<'p>(Vec<Held<'p>>);

impl<'p> State<'p> {
    fn half(&self, register: usize) -> Option<Held<'p>> {
        self.0.iter().copied().find(|held| held.register == register)
    }

    /// The address in a pair of registers.
    fn pair(&self, registers: &Access) -> Option<Referent<'p>> {
        let low = self.half(registers.first.index()).filter(|low| !low.is_high)?;
        let high = self.half(low.register + 1).filter(|high| high.is_high)?;
        (low.target == high.target).then_some(low.target)
    }

    /// Takes an instruction. It returns the address in its first input, if that holds one.
    fn step(&mut self, function: &Function<'p>, inst: &Inst) -> Option<Referent<'p>> {
        let instruction = inst.instruction.as_ref()?;
        let effects = instruction.effects(VgprBanks::default());
        let scalars = effects.accesses().iter();
        let scalars = scalars.filter(|access| RegisterId::SCALAR.contains(&access.first.index()));
        let input = scalars.clone().find(|access| access.is_read());
        let address = input.and_then(|input| self.pair(input));
        let Some(result) = scalars.clone().find(|access| access.is_written()) else {
            return address;
        };

        let halves = |target| [false, true].map(|is_high| Some((target, is_high))).to_vec();
        let reference =
            function.reference(inst.id).map(|reference| (reference.role, reference.target));
        let values = match (reference, instruction.mnemonic(), input) {
            (Some((Role::Pointer, target)), ..) => halves(target),
            (Some((Role::PointerHigh, target)), ..) => vec![Some((target, true))],
            (_, "s_mov_b32" | "s_mov_b64", Some(input)) => {
                input.indexes().map(|from| self.half(from).map(|h| (h.target, h.is_high))).collect()
            }
            (_, "s_load_dwordx2" | "s_load_b64", _) if has_no_offset(instruction) => {
                let entry = address.and_then(|at| function.program().got_entry(at.address()?));
                entry.map(halves).unwrap_or_default()
            }
            _ => Vec::new(),
        };
        for written in scalars.filter(|access| access.is_written()) {
            self.0.retain(|held| !written.indexes().contains(&held.register));
        }
        for (register, value) in result.indexes().zip(values) {
            self.0.extend(value.map(|(target, is_high)| Held { register, target, is_high }));
        }
        address
    }
}

fn has_no_offset(load: &Instruction) -> bool {
    let is_zero = |value| {
        matches!(value, Value::Immediate(0) | Value::Integer(0))
            || value == Value::Special(gpuobj_isa::Special::Null)
    };
    load.operands().skip(2).all(|operand| is_zero(operand.value))
        && load.modifiers().all(|modifier| modifier.name != "offset")
}

/// The target of each call and indirect branch that has the same one on every known path to it.
pub(super) fn resolve<'p>(function: &Function<'p>) -> Vec<(InstId, Referent<'p>)> {
    let blocks = function.blocks();
    let mut before: Vec<Option<State>> = vec![None; blocks.len()];
    before[BlockId::ENTRY] = Some(State::default());
    let mut pending = VecDeque::from_iter(function.reverse_postorder().iter().copied());
    let mut is_pending = vec![true; blocks.len()];
    while let Some(id) = pending.pop_front() {
        is_pending[id] = false;
        let mut state = before[id].clone().unwrap_or_default();
        function.insts_in(blocks[id].insts).for_each(|inst| _ = state.step(function, &inst));
        for next in blocks[id].successors().iter().map(|successor| successor.block) {
            let known = before[next].get_or_insert_with(|| state.clone());
            let count = known.0.len();
            known.0.retain(|held| state.0.contains(held));
            if known.0.len() < count && !std::mem::replace(&mut is_pending[next], true) {
                pending.push_back(next);
            }
        }
    }

    let mut resolved = Vec::new();
    let mut calls = function.calls().iter().filter(|call| call.target.is_none()).peekable();
    for (block, state) in blocks.iter().zip(before) {
        let has_call = calls.peek().is_some_and(|call| call.inst < block.insts.end);
        if !has_call && block.exit != Some(Exit::Indirect) {
            continue;
        }
        let mut state = state.unwrap_or_default();
        for inst in function.insts_in(block.insts) {
            let address = state.step(function, &inst);
            if calls.next_if(|call| call.inst == inst.id).is_some() || is_jump(block, &inst) {
                resolved.extend(address.map(|target| (inst.id, target)));
            }
        }
    }
    resolved
}

fn is_jump(block: &BasicBlock, inst: &Inst) -> bool {
    inst.id == block.last() && block.exit == Some(Exit::Indirect)
}
