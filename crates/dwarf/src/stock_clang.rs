//! What stock clang's expressions for AMD GPUs mean, which is not what they say.
//!
//! It puts `lit1, swap, xderef` after the location of every local variable, to name an address
//! space. That loads nothing, and the space is not the one named. It also turns `regx R` into
//! `bregx R+0`, although the variable is still the register and not memory that it points to.
//! And where a value is computed from a pair of registers, it does the arithmetic on each half.

use gimli::constants as dw;

use crate::expression::{Llvm, Opcode, Operands, Operation};
use crate::{Expression, Space};

impl Operation<'_> {
    fn is(&self, opcode: gimli::DwOp) -> bool {
        self.opcode == Opcode::Standard(opcode)
    }

    fn ends_piece(&self) -> bool {
        self.is(dw::DW_OP_piece) || self.is(dw::DW_OP_bit_piece)
    }

    /// Whether it pushes the number of a space that clang gives to local variables.
    fn names_local_space(&self) -> bool {
        let space = match (self.opcode, self.operands) {
            (Opcode::Standard(dw::DW_OP_constu), Operands::Unsigned(number)) => Space(number),
            (Opcode::Standard(opcode), _) => Space(opcode.0.wrapping_sub(dw::DW_OP_lit0.0).into()),
            _ => return false,
        };
        [Space::GENERIC, Space::PRIVATE_LANE].contains(&space)
    }
}

impl Expression<'_> {
    /// Whether it is nothing but the mark of the generic space, which stock clang puts after a static
    /// variable's address too. There it is meant.
    pub fn is_generic_mark(&self) -> bool {
        let opcodes = self.operations.iter().map(|operation| operation.opcode);
        opcodes.eq([dw::DW_OP_lit1, dw::DW_OP_swap, dw::DW_OP_xderef].map(Opcode::Standard))
    }

    /// Rewrites stock clang's locations as what they mean, and leaves any other as it is.
    /// `stack_registers` are those that point into the stack, and never hold a variable.
    pub fn as_clang_means_it(mut self, stack_registers: &[u64]) -> Self {
        let mut pieces: Vec<_> =
            self.operations.split_inclusive_mut(Operation::ends_piece).collect();
        pieces.iter_mut().for_each(|piece| rewrite(piece, stack_registers));
        let computations: Vec<_> = pieces.iter().map(|piece| computation(piece)).collect();
        for (index, pair) in computations.windows(2).enumerate() {
            if pair[0].is_some() && pair[0] == pair[1] {
                pieces[index..][..2].iter_mut().for_each(|half| blank(half));
            }
        }
        self
    }
}

/// What a piece adds to its register and then does, if its value is not simply the register's.
fn computation<'a>(piece: &[Operation<'a>]) -> Option<(i64, Vec<(Opcode, Operands<'a>)>)> {
    let [Operation { operands: Operands::Based(_, added), .. }, rest @ .., _] = piece else {
        return None;
    };
    let acts = |it: &&Operation<'_>| !it.is(dw::DW_OP_nop) && !it.is(dw::DW_OP_stack_value);
    let steps: Vec<_> = rest.iter().filter(acts).map(|it| (it.opcode, it.operands)).collect();
    let is_value = rest.iter().any(|it| it.is(dw::DW_OP_stack_value));
    (is_value && (*added != 0 || !steps.is_empty())).then_some((*added, steps))
}

/// Leaves a piece its size, and no location.
fn blank(piece: &mut [Operation<'_>]) {
    for operation in piece.iter_mut().filter(|operation| !operation.ends_piece()) {
        operation.opcode = Opcode::Standard(dw::DW_OP_nop);
    }
}

fn rewrite(piece: &mut [Operation<'_>], stack_registers: &[u64]) {
    let is_mark = |mark: &[Operation<'_>]| {
        mark[0].names_local_space() && mark[1].is(dw::DW_OP_swap) && mark[2].is(dw::DW_OP_xderef)
    };
    let Some(start) = piece.windows(3).position(is_mark) else { return };
    let (location, rest) = piece.split_at_mut(start);
    let (mark, after) = rest.split_at_mut(3);
    for operation in mark.iter_mut() {
        operation.opcode = Opcode::Standard(dw::DW_OP_nop);
    }
    if after.iter().any(|operation| operation.is(dw::DW_OP_stack_value)) {
        return;
    }
    match location {
        [only @ Operation { operands: Operands::Based(_, 0), .. }]
            if let Operands::Based(register, _) = only.operands
                && !stack_registers.contains(&register) =>
        {
            only.opcode = Opcode::Standard(dw::DW_OP_regx);
            only.operands = Operands::Unsigned(register);
        }
        [only] if only.is(dw::DW_OP_regx) => {}
        _ => {
            mark[0].opcode = Opcode::Standard(dw::DW_OP_constu);
            mark[0].operands = Operands::Unsigned(Space::PRIVATE_LANE.0);
            mark[1].opcode = Opcode::Llvm(Llvm::FormAspaceAddress);
        }
    }
}
