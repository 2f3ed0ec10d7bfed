//! Where `exec` switches lanes off, and where it switches them on again.
//!
//! A compiler writes an `if` and an `else` like this, and leaves out a branch over short code:
//!
//! ```text
//! s_and_saveexec_b64 s[0:1], vcc        ; narrows exec
//! s_xor_b64 s[0:1], exec, s[0:1]
//! s_cbranch_execz .Lelse
//! ...
//! .Lelse:
//! s_andn2_saveexec_b64 s[0:1], s[0:1]   ; flips it: the other lanes run
//! s_cbranch_execz .Lend
//! ...
//! .Lend:
//! s_or_b64 exec, exec, s[0:1]           ; restores it
//! ```

use gpuobj_isa::{Effects, Flow, Instruction, RegisterId, Value};

use crate::cfg::EdgeKind;
use crate::model::{BasicBlock, BlockId, Function, InstId};

/// A bit for each SGPR, and for the named registers up to `exec`.
pub(super) type Scalars = u128;

pub(super) const fn pair(low: RegisterId) -> Scalars {
    0b11 << (low.index() - RegisterId::SCALAR.start)
}

/// Code that runs with some lanes switched off.
pub(super) struct Region {
    /// The instruction after the one that switched them off.
    pub start: InstId,
    /// Where they go on.
    pub skip: Option<Skip>,
    /// The region around it.
    pub parent: Option<usize>,
    /// If it is an `else`, how the lanes changed places.
    pub flip: Option<Flip>,
    /// The registers that its mask was saved in.
    saved: Scalars,
    /// Whether it switches all lanes on instead, as is done to spill whole registers.
    is_whole_wave: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Skip {
    /// The block that the region starts in ends in a branch on `exec`, and this is its way for no lanes.
    Branch(BlockId),
    /// There is no such branch, and this instruction switches them on.
    Until(InstId),
}

#[derive(Clone, Copy)]
pub(super) struct Flip {
    /// Its first instruction. The region starts after its last.
    pub start: InstId,
    /// Where it takes the mask from.
    source: Scalars,
}

impl Flip {
    /// Whether it switches on the lanes that a region switched off.
    pub fn wakes(&self, region: &Region) -> bool {
        self.source & region.saved != 0
    }
}

/// What [`Masks`] found, each in the order of the code.
#[derive(Default)]
pub(super) struct Regions {
    pub all: Vec<Region>,
    /// The instructions that write `exec`.
    pub changes: Vec<InstId>,
    /// The ways for no lanes of the branches on `exec` that start no region. Compilers use those
    /// as branches that are always or never taken, where [`super::flags`] would have a flag. As
    /// there, a way that leads from the end of one side into the other is not among them.
    pub untaken: Vec<(BlockId, BlockId)>,
    /// The blocks that end in a branch on `vcc`.
    pub on_vcc: Vec<BlockId>,
    /// The first instruction that makes or tests a flag, or that uses `exec` as one. After it,
    /// which way a lane goes may depend on the way that it came.
    pub first_flag: Option<InstId>,
}

/// Follows `exec` through a function in the order of its addresses.
pub(super) struct Masks {
    found: Regions,
    /// The regions that have not ended, outermost first.
    open: Vec<usize>,
    /// How many of those began before the latest conditional branch.
    open_before_branch: usize,
    /// The registers that hold the saved mask of an open region, and for each of them that region.
    holding: Scalars,
    holders: [u32; Scalars::BITS as usize],
    /// The registers that hold a copy of `exec` for a region that is about to start.
    copies: Scalars,
    /// A flip that takes two instructions, after the first.
    half_flip: Option<Flip>,
    /// Whether a region was branched out of before it was clear where its lanes go on.
    has_lost_track: bool,
}

impl Default for Masks {
    fn default() -> Self {
        Self {
            found: Regions::default(),
            open: Vec::new(),
            open_before_branch: 0,
            holding: 0,
            holders: [0; Scalars::BITS as usize],
            copies: 0,
            half_flip: None,
            has_lost_track: false,
        }
    }
}

/// The scalar registers that an instruction names.
#[derive(Default)]
struct Operands {
    read: Scalars,
    written: Scalars,
    /// Whether `exec` is one of its inputs by name, as it is not for a vector instruction.
    names_exec: bool,
    writes_exec: bool,
}

impl Operands {
    #[inline]
    fn of(effects: &Effects) -> Self {
        let mut operands = Self::default();
        for access in effects.accesses() {
            let index = access.first.index();
            if [RegisterId::EXEC_LO, RegisterId::EXEC_HI].contains(&access.first) {
                operands.names_exec |= access.is_read() && access.operand.is_some();
                operands.writes_exec |= access.is_written();
            } else if (RegisterId::SCALAR.start..=RegisterId::VCC_HI.index()).contains(&index) {
                let bits = ((1_u64 << access.count) - 1) as Scalars;
                let bits = bits << (index - RegisterId::SCALAR.start);
                operands.read |= if access.is_read() { bits } else { 0 };
                operands.written |= if access.is_written() { bits } else { 0 };
            }
        }
        operands
    }
}

/// The mnemonic without its width.
pub(super) fn stem(instruction: &Instruction) -> &'static str {
    let mnemonic = instruction.mnemonic();
    mnemonic.strip_suffix("_b64").or(mnemonic.strip_suffix("_b32")).unwrap_or(mnemonic)
}

impl Masks {
    /// The registers that matter at present. An instruction that names none of them, and writes none
    /// without naming it, need not be given to [`Masks::step`].
    pub fn watched(&self) -> Scalars {
        self.copies | self.holding | pair(RegisterId::EXEC_LO)
    }

    pub fn step(&mut self, inst: InstId, instruction: &Instruction, effects: &Effects) {
        let operands = Operands::of(effects);
        let is_mask_read = operands.read & (self.copies | self.holding) != 0;
        if operands.writes_exec {
            return self.change(inst, instruction, &operands);
        }
        if !operands.names_exec && !is_mask_read {
            return self.forget(operands.written);
        }
        if self.found.first_flag.is_none() && uses_flag(instruction, effects) {
            self.found.first_flag = Some(inst);
        }
        let holder = self.holder(operands.read);
        let is_of_copy = operands.read & self.copies != 0;
        self.forget(operands.written);
        match (stem(instruction), holder) {
            ("s_mov" | "s_xor", Some(region)) if !is_of_copy => self.save(region, operands.written),
            ("s_mov" | "s_xor", _) => self.copies |= operands.written,
            _ => {}
        }
    }

    fn change(&mut self, inst: InstId, instruction: &Instruction, operands: &Operands) {
        let &Operands { read, written, .. } = operands;
        self.found.changes.push(inst);
        let is_saved = self.holder(read).is_some();
        let flip = Flip { start: inst, source: read };
        let is_all_lanes = || instruction.operands().any(|o| o.value == Value::Integer(-1));
        let half_flip = self.half_flip.take();
        match stem(instruction) {
            "s_or" => self.restore(inst, read),
            "s_mov" if is_saved || read == 0 && is_all_lanes() => self.restore(inst, read),
            "s_or_saveexec" if read == 0 => self.narrow(inst, written, None).is_whole_wave = true,
            "s_or_saveexec" => {
                self.restore(inst, read);
                self.forget(written);
                self.copies = written;
                self.half_flip = Some(flip);
            }
            "s_xor" if half_flip.is_some() => _ = self.narrow(inst, read, half_flip),
            "s_xor" if is_saved => {
                self.restore(inst, read);
                self.narrow(inst, read, Some(flip));
            }
            "s_andn2_saveexec" | "s_and_not1_saveexec" => {
                self.restore(inst, read);
                self.narrow(inst, written, Some(flip));
            }
            _ => _ = self.narrow(inst, written, None),
        }
    }

    fn narrow(&mut self, inst: InstId, saved: Scalars, flip: Option<Flip>) -> &mut Region {
        let index = self.found.all.len();
        self.found.all.push(Region {
            start: InstId::new(inst.index() + 1),
            skip: None,
            parent: self.open.last().copied(),
            flip,
            saved: 0,
            is_whole_wave: false,
        });
        self.open.push(index);
        let copies = std::mem::take(&mut self.copies);
        self.save(index, saved | copies);
        &mut self.found.all[index]
    }

    /// Ends the region whose mask is in `source`, with those inside it. A mask that can't be traced
    /// ends the regions that straight code leads from.
    fn restore(&mut self, inst: InstId, source: Scalars) {
        let depth = self.holder(source).and_then(|region| self.open.binary_search(&region).ok());
        self.close(depth.unwrap_or(self.open_before_branch), Some(inst));
        self.copies = 0;
    }

    fn close(&mut self, depth: usize, until: Option<InstId>) {
        for index in self.open.drain(depth..) {
            let region = &mut self.found.all[index];
            if !region.is_whole_wave {
                region.skip = region.skip.or(until.map(Skip::Until));
            }
        }
        self.open_before_branch = self.open_before_branch.min(depth);
    }

    fn save(&mut self, region: usize, mut registers: Scalars) {
        self.found.all[region].saved |= registers;
        self.holding |= registers;
        while registers != 0 {
            self.holders[registers.trailing_zeros() as usize] = region as u32;
            registers &= registers - 1;
        }
    }

    #[inline]
    fn forget(&mut self, registers: Scalars) {
        self.holding &= !registers;
        self.copies &= !registers;
    }

    /// The open region whose mask is in one of the registers.
    fn holder(&self, registers: Scalars) -> Option<usize> {
        let region = *self.holders.get((registers & self.holding).trailing_zeros() as usize)?;
        Some(region as usize).filter(|region| self.open.binary_search(region).is_ok())
    }

    pub fn end_block(&mut self, function: &Function, block: &BasicBlock) {
        self.half_flip = None;
        let Some(last) = function.inst(block.last()).instruction else { return };
        let innermost = self.open.last().map(|&index| &mut self.found.all[index]);
        let masked = innermost.filter(|region| !region.is_whole_wave);
        match last.flow() {
            Flow::ConditionalBranch => {
                if matches!(last.mnemonic(), "s_cbranch_vccz" | "s_cbranch_vccnz") {
                    self.found.on_vcc.push(block.id);
                }
                let way = way_for_no_lanes(&last, block);
                let changes_exec = self.found.changes.last() >= Some(&block.insts.start);
                let ends_a_side = function.predecessors(block.id).len() > 1 || changes_exec;
                if way.is_some() && !changes_exec {
                    self.found.first_flag.get_or_insert(block.last());
                }
                match masked {
                    Some(region) if region.start > block.insts.start && way.is_some() => {
                        region.skip = way.map(Skip::Branch);
                    }
                    Some(Region { skip: None, .. }) => self.has_lost_track = true,
                    _ if ends_a_side => {}
                    _ => self.found.untaken.extend(way.map(|to| (block.id, to))),
                }
                self.open_before_branch = self.open.len();
            }
            Flow::Branch => {
                self.has_lost_track |= masked.is_some_and(|region| region.skip.is_none());
                self.close(self.open_before_branch, Some(block.last()));
            }
            Flow::Terminate | Flow::IndirectBranch => self.close(self.open_before_branch, None),
            _ => {}
        }
    }

    pub fn finish(mut self) -> Regions {
        if self.has_lost_track {
            self.found.untaken.clear();
        }
        self.found
    }
}

/// Whether an instruction sets or clears the running lanes in a mask, or readies a branch on a mask
/// that was kept in SGPRs.
fn uses_flag(instruction: &Instruction, effects: &Effects) -> bool {
    const VCC: Option<RegisterId> = Some(RegisterId::VCC_LO);
    const EXEC: Option<RegisterId> = Some(RegisterId::EXEC_LO);
    match (stem(instruction), [0, 1, 2].map(|at| Some(effects.operand(at)?.first))) {
        ("s_andn2" | "s_and_not1" | "s_or" | "s_orn2" | "s_or_not1", [_, _, EXEC]) => true,
        ("s_and" | "s_andn2" | "s_and_not1", [VCC, EXEC, flag]) => flag != VCC,
        _ => false,
    }
}

/// Where a branch on `exec` goes when no lane is on.
fn way_for_no_lanes(branch: &Instruction, block: &BasicBlock) -> Option<BlockId> {
    let kind = match branch.mnemonic() {
        "s_cbranch_execz" => EdgeKind::Taken,
        "s_cbranch_execnz" => EdgeKind::NotTaken,
        _ => return None,
    };
    block.successors().iter().find(|successor| successor.kind == kind).map(|way| way.block)
}
