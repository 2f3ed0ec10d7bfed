//! Telling the instructions that spill from the rest.

use gpuobj_isa::{Instruction, Register, RegisterFile, Value};
use gpuobj_object::Resources;

use crate::model::{Function, Inst, InstId};

/// An instruction that moves a register out of the way, or brings it back.
///
/// Code doesn't mark its spills, so they are known by their form: an access to a fixed place in
/// scratch memory, or to a fixed lane of a VGPR. A private variable at a fixed place has the same
/// form. So where a kernel's metadata says that it spills no VGPR, or no SGPR, none is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spill {
    /// The instruction.
    pub inst: InstId,
    /// What it does.
    pub kind: SpillKind,
}

/// What a [`Spill`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SpillKind {
    /// It stores vector registers to scratch memory.
    Store,
    /// It loads them back.
    Load,
    /// It puts a scalar register into a lane of a VGPR, which costs far less.
    ScalarStore,
    /// It takes one out.
    ScalarLoad,
}

impl SpillKind {
    pub(crate) const COUNT: usize = 4;
}

/// Whether [`Finder::consider`] has any use for an opcode.
pub(super) fn may_spill(mnemonic: &str) -> bool {
    kind(mnemonic).is_some()
}

fn kind(mnemonic: &str) -> Option<SpillKind> {
    match mnemonic.strip_prefix("scratch_").or(mnemonic.strip_prefix("buffer_")) {
        Some(access) if access.starts_with("store_") => Some(SpillKind::Store),
        Some(access) if access.starts_with("load_") => Some(SpillKind::Load),
        _ if mnemonic.starts_with("v_writelane_") => Some(SpillKind::ScalarStore),
        _ if mnemonic.starts_with("v_readlane_") => Some(SpillKind::ScalarLoad),
        _ => None,
    }
}

fn register(value: Value) -> Option<Register> {
    match value {
        Value::Register(register) => Some(register),
        _ => None,
    }
}

pub(super) struct Finder<'f> {
    function: &'f Function<'f>,
    spills_vectors: bool,
    spills_scalars: bool,
    /// The first SGPR of the buffer resource for scratch memory, once it has been looked for.
    scratch_buffer: std::cell::OnceCell<Option<u16>>,
    /// Each with the VGPR that it uses a lane of, if it does.
    found: Vec<(Spill, Option<u16>)>,
}

impl<'f> Finder<'f> {
    pub fn new(function: &'f Function, resources: Option<&Resources>) -> Self {
        let may_have = |count: fn(&Resources) -> Option<u32>| resources.and_then(count) != Some(0);
        Self {
            function,
            spills_vectors: may_have(|r| r.vgpr_spills) && may_have(|r| r.scratch_bytes),
            spills_scalars: may_have(|r| r.sgpr_spills),
            scratch_buffer: std::cell::OnceCell::new(),
            found: Vec::new(),
        }
    }

    pub fn consider(&mut self, inst: &Inst) {
        let Some(instruction) = &inst.instruction else { return };
        let Some(kind) = kind(instruction.mnemonic()) else { return };
        let spill = Spill { inst: inst.id, kind };
        match kind {
            SpillKind::Store | SpillKind::Load => {
                if self.spills_vectors && self.is_fixed_scratch(instruction) {
                    self.found.push((spill, None));
                }
            }
            SpillKind::ScalarStore | SpillKind::ScalarLoad => {
                if self.spills_scalars
                    && let Some(vgpr) = vgpr_with_fixed_lane(instruction)
                {
                    self.found.push((spill, Some(vgpr)));
                }
            }
        }
    }

    /// Whether an access is to scratch memory, at an address that no VGPR takes part in.
    fn is_fixed_scratch(&self, instruction: &Instruction) -> bool {
        let registers = instruction.operands().filter_map(|operand| register(operand.value));
        let is_scalar = |register: &Register| register.file == RegisterFile::Scalar;
        let has_only_data = registers.clone().filter(|register| !is_scalar(register)).count() == 1;
        let buffer = registers.filter(is_scalar).find(|register| register.count == 4);
        let scratch_buffer = || *self.scratch_buffer.get_or_init(|| scratch_buffer(self.function));
        has_only_data && buffer.is_none_or(|buffer| Some(buffer.index) == scratch_buffer())
    }

    /// Reading a fixed lane is also how values cross a wave, so it counts only for a VGPR that
    /// scalars are put into.
    pub fn finish(mut self) -> Vec<Spill> {
        let stores = self.found.iter().filter(|(spill, _)| spill.kind == SpillKind::ScalarStore);
        let holders: foldhash::HashSet<_> = stores.map(|&(_, vgpr)| vgpr).collect();
        self.found.retain(|(_, vgpr)| vgpr.is_none() || holders.contains(vgpr));
        self.found.into_iter().map(|(spill, _)| spill).collect()
    }
}

fn vgpr_with_fixed_lane(instruction: &Instruction) -> Option<u16> {
    let mut values = instruction.operands().map(|operand| operand.value);
    let vgpr = values
        .by_ref()
        .take(2)
        .filter_map(register)
        .filter(|r| r.file == RegisterFile::Vector)
        .last();
    vgpr.filter(|_| matches!(values.next(), Some(Value::Integer(_)))).map(|vgpr| vgpr.index)
}

/// Where a function has the buffer resource for scratch memory. It arrives in `s[0:3]`, and a kernel
/// may start by moving it out of the way.
fn scratch_buffer(function: &Function) -> Option<u16> {
    const PROLOGUE: usize = 8;
    let Some(descriptor) = function.program().descriptor(function.routine().id) else {
        return Some(0);
    };
    descriptor.field("enable_sgpr_private_segment_buffer").filter(|&enabled| enabled != 0)?;
    let moved_to = |inst: Inst| {
        let copy = inst.instruction.filter(|copy| copy.mnemonic() == "s_mov_b64")?;
        let mut registers = copy.operands().map(|operand| register(operand.value));
        let to = registers.next()??;
        let from = registers.next()??;
        (from.index == 2 && to.index % 4 == 2).then(|| to.index - 2)
    };
    Some(function.insts().take(PROLOGUE).find_map(moved_to).unwrap_or(0))
}
