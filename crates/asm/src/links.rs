//! Finding the bytes that depend on where something is, so that the source can name it instead.

use std::ops::Range;

use gpuobj_analysis::model::{Function, Reference, Referent, Relocation, Role, RoutineId};
use gpuobj_isa::{Decoder, Family, Flow, Instruction, Value};
use gpuobj_object::CodeObject;
use gpuobj_object::layout::DESCRIPTOR_ENTRY_OFFSET;
use object::elf::{SHF_WRITE, STB_LOCAL};

use crate::indexed::Object;
use crate::pieces::{Kind, Piece};
use crate::target::{Anchor, Naming, Target};
use crate::text::WORD;
use crate::{Error, far_branch, relocation};

/// An instruction or a field that holds an address or a distance.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link<'a> {
    pub address: u64,
    pub usage: Usage,
    pub target: Target<'a>,
}

/// `pc` is the address of the `s_getpc_b64` that a distance is added to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    /// A branch's 16-bit offset.
    Branch,
    /// The literal of `s_add_pc_i64`.
    Jump,
    /// A literal that a relocation of this type fills in, less `bias`.
    Literal { pc: u64, relocation: u32, bias: i64 },
    /// Half of a distance, less `bias`, that has no relocation in a relocatable object.
    Resolved { pc: u64, bias: i64, is_high: bool },
    /// A literal that is subtracted.
    Backward { pc: u64 },
    /// An inline constant from 0 to 64.
    Inline { pc: u64 },
    /// A kernel descriptor's distance to its code.
    Entry,
    /// Any other relocation, of this type.
    Relocation(u32),
}

impl Usage {
    pub fn pc(self) -> Option<u64> {
        match self {
            Self::Literal { pc, .. }
            | Self::Resolved { pc, .. }
            | Self::Backward { pc }
            | Self::Inline { pc } => Some(pc),
            _ => None,
        }
    }
}

/// What is found in a routine, or in a piece of data.
#[derive(Default)]
pub(crate) struct Links<'a> {
    /// By address.
    pub all: Vec<Link<'a>>,
    /// The instructions whose distances stay numbers, since it is not known what they lead to.
    pub pinned: Vec<u64>,
    /// Whether the last instruction goes on to the code after it.
    pub falls_through: bool,
    pub decoder: Option<Decoder>,
}

impl<'a> Links<'a> {
    /// Scans one piece, or the adjacent pieces of one routine.
    pub fn find(object: &Object<'a>, pieces: &[Piece]) -> Result<Self, Error> {
        let mut finder = Finder { object, links: Self::default(), claimed: Vec::new() };
        let (first, last) = (&pieces[0], &pieces[pieces.len() - 1]);
        let addresses = first.addresses.start..last.addresses.end;
        match first.kind {
            Kind::Code(routine) => finder.scan_code(routine, pieces, &addresses),
            Kind::Descriptor(_) => finder.add_entry(first)?,
            _ => {}
        }
        finder.add_other_relocations(addresses)?;
        finder.links.all.sort_by_key(|link| link.address);
        Ok(finder.links)
    }
}

struct Finder<'o, 'a> {
    object: &'o Object<'a>,
    links: Links<'a>,
    /// The addresses of the relocations that operands stand for.
    claimed: Vec<u64>,
}

fn reads_pc(instruction: &Instruction) -> bool {
    instruction.family() == Family::Sop1
        && matches!(instruction.mnemonic(), "s_getpc_b64" | "s_get_pc_i64")
}

/// Whether it prefetches at a distance from itself, which the assembler takes only as a number.
fn prefetches_elsewhere(instruction: &Instruction) -> bool {
    instruction.family() == Family::Smem
        && instruction.mnemonic().ends_with("_pc_rel")
        && instruction.operands().next().is_some_and(|it| it.value != Value::Immediate(0))
}

impl<'a> Finder<'_, 'a> {
    fn relocation_in(&self, addresses: Range<u64>) -> Option<&'a Relocation<'a>> {
        self.object.program.relocations_in(addresses).first()
    }

    fn is_relocatable(&self) -> bool {
        self.object.program.object().elf().is_relocatable()
    }

    fn scan_code(&mut self, routine: RoutineId, pieces: &[Piece], addresses: &Range<u64>) {
        let decoder = *self.links.decoder.insert(self.object.decoder(routine));
        let mut pcs = Vec::new();
        for piece in pieces {
            for next in decoder.iter(self.object.bytes(piece), piece.addresses.start) {
                let Ok(instruction) = &next.instruction else { continue };
                let flow = instruction.flow();
                if instruction.family() != Family::Sopp || flow != Flow::Sequential {
                    self.links.falls_through =
                        matches!(flow, Flow::Sequential | Flow::ConditionalBranch);
                }
                if let Some(target) = instruction.branch_target(next.address) {
                    self.add_branch(piece, next.addresses(), target);
                } else if reads_pc(instruction) {
                    pcs.push(next.address);
                } else if flow == Flow::IndirectBranch && instruction.mnemonic() == "s_add_pc_i64" {
                    self.add_jump(piece, next.addresses(), instruction);
                } else if prefetches_elsewhere(instruction) {
                    self.links.pinned.push(next.address);
                }
            }
        }
        if !pcs.is_empty() {
            self.add_pointers(routine, pieces[0].section, addresses, &pcs);
        }
    }

    fn add_branch(&mut self, piece: &Piece, addresses: Range<u64>, address: u64) {
        let Some(field) = self.relocation_in(addresses.clone()) else {
            let target = self.target_beside(piece.section, address, Naming::Local);
            return self.add_or_pin(addresses.start, Usage::Branch, target);
        };
        // The assembler leaves a branch to an exported symbol to the linker, as one to itself. Any
        // other relocation stays a `.reloc`.
        let is_exported = |target: &Target| match target.anchor {
            Anchor::Symbol(index) => {
                self.object.symbols.placed[index].symbol.binding() != STB_LOCAL
            }
            Anchor::Label(_) | Anchor::Unplaced(_) => false,
        };
        let is_usual = (field.kind, field.address, address)
            == (relocation::REL16, addresses.start, addresses.start)
            && self.is_relocatable()
            && !self.object.pads_branches();
        let target = self.object.relocated_target(field, field.target(), Naming::Any);
        if let Some(target) = target.filter(|it| is_usual && it.offset == 0 && is_exported(it)) {
            self.claimed.push(field.address);
            self.links.all.push(Link { address: addresses.start, usage: Usage::Branch, target });
        }
    }

    fn add_jump(&mut self, piece: &Piece, addresses: Range<u64>, instruction: &Instruction) {
        let distance = match instruction.operands().next().map(|operand| operand.value) {
            _ if self.relocation_in(addresses.clone()).is_some() => return,
            Some(Value::Literal(bits)) if instruction.size() == 2 * WORD => {
                Some((bits as i32).into())
            }
            Some(Value::Literal(bits)) => Some(bits as i64),
            _ => None,
        };
        let address = distance.map(|distance| addresses.end.wrapping_add_signed(distance));
        let target = address.and_then(|at| self.target_beside(piece.section, at, Naming::Local));
        self.add_or_pin(addresses.start, Usage::Jump, target);
    }

    /// The assembler works out a plain distance only within a section.
    fn target_beside(&self, section: usize, address: u64, naming: Naming) -> Option<Target<'a>> {
        let section = self.object.section(section);
        let is_inside = (section.address..=section.addresses().end).contains(&address);
        is_inside.then(|| self.object.target_in(section, address, naming))
    }

    fn add_or_pin(&mut self, address: u64, usage: Usage, target: Option<Target<'a>>) {
        match target {
            Some(target) => self.links.all.push(Link { address, usage, target }),
            None => self.links.pinned.push(address),
        }
    }

    /// Adds the distances that are added to each of `pcs`.
    fn add_pointers(
        &mut self,
        routine: RoutineId,
        section: usize,
        addresses: &Range<u64>,
        pcs: &[u64],
    ) {
        let program: &'a _ = self.object.program;
        let function = program.function(routine);
        let mut is_followed = vec![false; pcs.len()];
        for reference in function.references().iter().filter(|it| it.role != Role::Branch) {
            let address = function.address(reference.inst);
            let latest = pcs.partition_point(|&pc| pc < address).checked_sub(1);
            let Some(latest) = latest.filter(|_| addresses.contains(&address)) else { continue };
            let found = self.pointer(&function, reference, section, pcs[latest]);
            is_followed[latest] |= found.is_some() && reference.role == Role::Pointer;
            self.links.all.extend(found.map(|(usage, target)| Link { address, usage, target }));
        }
        for (&pc, _) in pcs.iter().zip(is_followed).filter(|(_, is_followed)| !is_followed) {
            let Some(far) = far_branch::after(&function, pc) else {
                self.links.pinned.push(pc);
                continue;
            };
            if self.relocation_in(far.literal.clone()).is_none() {
                let bias = far.bias;
                let usage = match self.is_relocatable() {
                    true => Usage::Resolved { pc, bias, is_high: false },
                    false => Usage::Literal { pc, relocation: relocation::REL32_LO, bias },
                };
                let target = self.target_beside(section, far.target, Naming::Local);
                self.add_or_pin(far.literal.start, usage, target);
            }
        }
    }

    fn pointer(
        &mut self,
        function: &Function<'a>,
        reference: &Reference<'a>,
        section: usize,
        pc: u64,
    ) -> Option<(Usage, Target<'a>)> {
        use relocation::{GOTPCREL, GOTPCREL32_HI, GOTPCREL32_LO, REL32_HI, REL32_LO, REL64};
        let inst = function.inst(reference.inst);
        let instruction = inst.instruction?;
        let literal = |relocation| Usage::Literal { pc, relocation, bias: 0 };
        if let Some(field) = self.relocation_in(inst.addresses()) {
            relocation::specifier(field.kind)?;
            let is_got = relocation::is_through_got(field.kind);
            let naming = if is_got { Naming::Any } else { Naming::Fixed };
            let target = self.object.relocated_target(field, reference.target, naming)?;
            self.claimed.push(field.address);
            return Some((literal(field.kind), target));
        }

        let address = reference.target.address()?;
        let distance = address.wrapping_sub(pc + WORD as u64) as i64;
        let is_subtracted = instruction.mnemonic().starts_with("s_sub");
        let stored = instruction.operands().last()?.value;
        let (in_got, direct) = match (reference.role, stored) {
            (Role::Pointer, Value::Literal(_)) if is_subtracted => {
                return Some((
                    Usage::Backward { pc },
                    self.target_beside(section, address, Naming::Local)?,
                ));
            }
            (Role::Pointer, Value::Integer(0..)) if !is_subtracted => {
                return Some((
                    Usage::Inline { pc },
                    self.target_beside(section, address, Naming::Local)?,
                ));
            }
            (Role::Pointer, Value::Literal(_)) if inst.bytes.len() > 2 * WORD => (GOTPCREL, REL64),
            (Role::Pointer, Value::Literal(_)) => (GOTPCREL32_LO, REL32_LO),
            (_, Value::Literal(bits))
                if !is_subtracted && bits as i32 == (distance >> 32) as i32 =>
            {
                (GOTPCREL32_HI, REL32_HI)
            }
            // Any other high half stays as it is: no edit moves a target to the other side.
            _ => {
                let is_turned = self.would_change_sides(section, address);
                self.links.pinned.extend(is_turned.then_some(inst.addresses().start));
                return None;
            }
        };
        if self.is_relocatable() {
            let usage = Usage::Resolved { pc, bias: 0, is_high: reference.role != Role::Pointer };
            return Some((usage, self.target_beside(section, address, Naming::Local)?));
        }
        let program: &'a _ = self.object.program;
        Some(match program.got_entry(address) {
            Some(entry) => (literal(in_got), self.object.target(entry, Naming::Any)?),
            None => (literal(direct), self.object.target(reference.target, Naming::Fixed)?),
        })
    }

    /// lld puts constants before the code and variables after it, wherever they were before.
    fn would_change_sides(&self, code: usize, address: u64) -> bool {
        let section = self.object.program.object().elf().section_at(address);
        section.filter(|section| !section.is_code()).is_some_and(|section| {
            let is_constant = section.flags & u64::from(SHF_WRITE) == 0;
            is_constant != (section.address < self.object.section(code).address)
        })
    }

    fn add_entry(&mut self, descriptor: &Piece) -> Result<(), Error> {
        let start = descriptor.addresses.start;
        let address = start + DESCRIPTOR_ENTRY_OFFSET.start as u64;
        let entry = match self.relocation_in(address..address + 1) {
            Some(field) if field.kind == relocation::REL64 => {
                self.claimed.push(address);
                field.target().address().map(|sum| sum.wrapping_sub(address - start))
            }
            Some(_) => None,
            None => {
                let field = self.object.bytes(descriptor)[DESCRIPTOR_ENTRY_OFFSET].first_chunk();
                field.map(|&distance| start.wrapping_add(u64::from_le_bytes(distance)))
            }
        };
        let target = entry.and_then(|at| self.object.target(Referent::Address(at), Naming::Local));
        let target = target.ok_or_else(|| {
            Error::Layout(format!("the kernel descriptor at {start:#x} leads to no code"))
        })?;
        self.links.all.push(Link { address, usage: Usage::Entry, target });
        Ok(())
    }

    fn add_other_relocations(&mut self, addresses: Range<u64>) -> Result<(), Error> {
        let program: &'a _ = self.object.program;
        self.claimed.sort_unstable();
        for field in program.relocations_in(addresses) {
            let Relocation { address, kind, .. } = *field;
            if self.claimed.binary_search(&address).is_ok() {
                continue;
            }
            let refuse = |cause| Error::Layout(format!("the relocation at {address:#x} {cause}"));
            relocation::name(kind).ok_or_else(|| refuse(format!("has the unknown type {kind}")))?;
            field.addend.ok_or_else(|| refuse("keeps its addend in the field".into()))?;
            let is_absolute = relocation::specifier(kind).is_none() && kind != relocation::REL16;
            let is_exported =
                is_absolute && kind != relocation::RELATIVE64 || relocation::is_through_got(kind);
            let naming = if is_exported { Naming::Any } else { Naming::Fixed };
            let target = self.object.relocated_target(field, field.target(), naming);
            let target = target.ok_or_else(|| refuse("leads outside the code and data".into()))?;
            self.links.all.push(Link { address, usage: Usage::Relocation(kind), target });
        }
        Ok(())
    }
}
