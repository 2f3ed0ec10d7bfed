//! Following the pointers that code builds from the program counter:
//!
//! ```text
//! s_getpc_b64 s[4:5]
//! s_add_u32 s4, s4, low
//! s_addc_u32 s5, s5, high
//! ```
//!
//! gfx12 sign-extends `s5` first, and gfx125x adds all 64 bits at once.

use gpuobj_isa::{Family, Flow, Instruction, RegisterFile, Value};

use super::{Inst, Program, Reference, Referent, Role, WORD};

/// Compilers keep the sequence together, but for waits and delays.
const MOST_INSTRUCTIONS_BETWEEN: u8 = 8;

#[inline]
pub(super) fn reads_pc(instruction: &Instruction) -> bool {
    instruction.family() == Family::Sop1
        && matches!(instruction.mnemonic(), "s_getpc_b64" | "s_get_pc_i64")
}

/// Where gfx125x's long branch goes, if its distance is a constant.
pub(super) fn jump_target(inst: &Inst, instruction: &Instruction) -> Option<u64> {
    if instruction.mnemonic() != "s_add_pc_i64" {
        return None;
    }
    let distance = constant(inst, instruction.operands().next()?.value)?;
    Some(inst.addresses().end.wrapping_add_signed(distance))
}

/// The scalar register that the operand at a position starts with.
pub(super) fn sgpr_operand(instruction: &Instruction, position: usize) -> Option<u16> {
    sgprs(instruction.operands().nth(position)?.value).map(|(first, _)| first)
}

/// The first register and the one after the last.
fn sgprs(value: Value) -> Option<(u16, u16)> {
    match value {
        Value::Register(r) if r.file == RegisterFile::Scalar => {
            Some((r.index, r.index + u16::from(r.count)))
        }
        _ => None,
    }
}

fn constant(inst: &Inst, value: Value) -> Option<i64> {
    match value {
        Value::Integer(value) => Some(value),
        Value::Literal(bits) if inst.bytes.len() == 2 * WORD => Some((bits as i32).into()),
        Value::Literal(bits) => Some(bits as i64),
        _ => None,
    }
}

/// A register pair that holds an address near the code.
#[derive(Clone, Copy)]
struct Pointer<'p> {
    register: u16,
    pc: u64,
    /// Set once the distance has been added.
    target: Option<Referent<'p>>,
    patience: u8,
}

pub(super) struct Tracker<'p> {
    program: &'p Program<'p>,
    pointer: Option<Pointer<'p>>,
}

impl<'p> Tracker<'p> {
    pub fn new(program: &'p Program<'p>) -> Self {
        Self { program, pointer: None }
    }

    pub fn value_of(&self, register: u16) -> Option<Referent<'p>> {
        self.pointer.filter(|pointer| pointer.register == register)?.target
    }

    /// Whether [`Tracker::step`] has any use for an instruction.
    #[inline]
    pub fn is_interested(&self, instruction: &Instruction) -> bool {
        self.pointer.is_some() || reads_pc(instruction)
    }

    /// Takes the next instruction, and says what it points at if it adds a pointer's distance.
    #[inline]
    pub fn step(&mut self, inst: &Inst, instruction: &Instruction) -> Option<Reference<'p>> {
        if reads_pc(instruction) {
            let pc = inst.addresses().end;
            let patience = MOST_INSTRUCTIONS_BETWEEN;
            let pointer = |register| Pointer { register, pc, target: None, patience };
            self.pointer = sgpr_operand(instruction, 0).map(pointer);
            return None;
        }
        self.pointer.as_ref()?;
        self.advance(inst, instruction)
    }

    fn advance(&mut self, inst: &Inst, instruction: &Instruction) -> Option<Reference<'p>> {
        let mut pointer = self.pointer.take().filter(|_| instruction.flow() == Flow::Sequential)?;
        pointer.patience = pointer.patience.checked_sub(1)?;
        let mut operands = instruction.operands().map(|operand| operand.value);
        let (result, source, addend) = (operands.next(), operands.next(), operands.next());
        let (low, high) = (pointer.register, pointer.register + 1);
        let written = result.and_then(sgprs).filter(|&(first, end)| first <= high && low < end);
        let Some((first, _)) = written.filter(|_| instruction.mnemonic() != "s_sext_i32_i16")
        else {
            self.pointer = Some(pointer);
            return None;
        };

        let distance = constant(inst, addend.filter(|_| source == result)?)?;
        let (role, target) = match (instruction.mnemonic(), pointer.target) {
            ("s_add_u32" | "s_add_co_u32" | "s_add_nc_u64", None) if first == low => {
                (Role::Pointer, self.resolve(inst, pointer.pc, distance))
            }
            ("s_sub_u32" | "s_sub_co_u32", None) if first == low => {
                (Role::Pointer, self.resolve(inst, pointer.pc, distance.wrapping_neg()))
            }
            // The low half's sign gave the high half already: no code object spans 2 GiB.
            ("s_addc_u32" | "s_add_co_ci_u32" | "s_subb_u32" | "s_sub_co_ci_u32", Some(target))
                if first == high =>
            {
                (Role::PointerHigh, target)
            }
            _ => return None,
        };
        self.pointer = Some(Pointer { target: Some(target), ..pointer });
        Some(Reference { inst: inst.id, role, target, block: None })
    }

    fn resolve(&self, inst: &Inst, pc: u64, distance: i64) -> Referent<'p> {
        let Some(relocation) = self.program.relocations_in(inst.addresses()).first() else {
            return Referent::Address(pc.wrapping_add_signed(distance));
        };
        // A relocation counts from its own field, and its addend makes up for that.
        let field_from_pc = relocation.address.wrapping_sub(pc) as i64;
        relocation
            .symbol
            .offset_by(relocation.addend.unwrap_or(distance).wrapping_sub(field_from_pc))
    }
}
