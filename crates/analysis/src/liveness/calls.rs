//! The registers that pass between functions, and those that a wave starts with.
//!
//! Arguments and results travel in `v0` to `v31` and `s0` to `s29`. A caller reads no other register
//! that its callee has changed, so for the rest a call is as if it were not there.

use gpuobj_target::Generation;

use super::flow::Transfer;
use super::paths::Paths;
use super::touches::{Bits, Group, Touch, Touches, first};
use crate::components;
use crate::model::{BasicBlock, Exit, Function, InstId, Program, Referent, Routine, RoutineKind};

/// Registers that carry arguments and results.
struct Window {
    group: Group,
    all: Bits,
    /// Those that any function may read without declaring them: the work-item's ID in `v31`, and
    /// the dispatch's pointers and the workgroup's ID in `s0` to `s15`.
    implicit: Bits,
}

const WINDOWS: [Window; 2] = [
    Window { group: Group::FIRST_VECTORS, all: first(32), implicit: !first(31) },
    Window { group: Group::FIRST_SCALARS, all: first(30), implicit: first(16) },
];

/// `s32`, in its group.
const STACK_POINTER: Bits = first(1);

/// What a function does to each of the [`WINDOWS`].
#[derive(Clone, Copy, Default)]
pub(super) struct Signature {
    read: [Bits; WINDOWS.len()],
    written: [Bits; WINDOWS.len()],
}

impl Signature {
    pub fn record(&mut self, group: Group, read: Bits, written: Bits) {
        if let Some(index) = WINDOWS.iter().position(|window| window.group == group) {
            self.read[index] = read & WINDOWS[index].all;
            self.written[index] = written & WINDOWS[index].all;
        }
    }
}

/// Gives the signature of what a call leads to, if that is known.
pub(super) type Callees<'a> = &'a dyn Fn(Referent) -> Option<Signature>;

/// For each routine that is a device function, its signature.
pub(super) struct Signatures(Vec<Option<Signature>>);

impl Signatures {
    /// Solves the callees before their callers.
    pub fn of(program: &Program) -> Self {
        let is_callable =
            |routine: &Routine| !routine.is_kernel() && routine.kind != RoutineKind::Padding;
        let callees = |routine: &Routine| match is_callable(routine) {
            true => {
                program.function(routine.id).callees().map(|callee| callee.id.index()).collect()
            }
            false => Vec::new(),
        };
        let graph: Vec<_> = program.routines().iter().map(callees).collect();
        let mut signatures = Self(vec![None; graph.len()]);
        for index in components::callees_first(&graph).into_iter().flatten() {
            let routine = &program.routines()[index];
            if is_callable(routine) {
                let function = program.function(routine.id);
                let (_, own) = super::solve(&function, &|target| signatures.get(program, target));
                signatures.0[index] = Some(own);
            }
        }
        signatures
    }

    pub fn get(&self, program: &Program, target: Referent) -> Option<Signature> {
        self.0[program.callee(target)?.id]
    }
}

/// A call of an unknown function, or a return. Nothing says which registers it hands over.
pub(super) struct Handover(InstId);

pub(super) fn add_call(touches: &mut Touches, inst: InstId, callee: Option<Signature>) {
    for (index, window) in WINDOWS.iter().enumerate() {
        let touch = touches.at(window.group, inst);
        touch.read |= callee.map_or(window.implicit, |callee| callee.read[index]) & !touch.killed;
        touch.written |= callee.map_or(window.all, |callee| callee.written[index]);
        touch.killed = touch.written;
        touch.is_call = true;
    }
    touches.at(Group::SECOND_SCALARS, inst).read |= STACK_POINTER;
    if callee.is_none() {
        touches.handovers.push(Handover(inst));
        touches.guessed_calls.push(inst);
    }
}

pub(super) fn add_exit(touches: &mut Touches, block: &BasicBlock, callees: Callees) {
    match block.exit {
        Some(Exit::Jump(target)) => add_call(touches, block.last(), callees(target)),
        Some(Exit::Return) => {
            touches.at(Group::FIRST_VECTORS, block.last());
            touches.handovers.push(Handover(block.last()));
        }
        _ => {}
    }
}

/// Makes each handover read the VGPRs that were written on the way to it, and not read since.
pub(super) fn guess_handovers(
    group: Group,
    touches: &mut [Touch],
    handovers: &[Handover],
    paths: &Paths,
) {
    if group != Group::FIRST_VECTORS || handovers.is_empty() {
        return;
    }
    // A call writes whatever its callee may, and most of that is no result.
    let step = |unread: &mut Transfer, touch: &Touch| match touch.is_call {
        true => unread.then(touch.read | touch.written, 0),
        false => unread.then(touch.read, touch.written),
    };
    let mut transfers = vec![Transfer::default(); paths.segments.len()];
    for (segment, touches) in paths.split(touches) {
        touches.iter().for_each(|touch| step(&mut transfers[segment], touch));
    }
    let unread_before = paths.forward(&transfers, 0, 0);
    let mut handovers = handovers.iter().peekable();
    for (segment, touches) in paths.split(touches) {
        let mut so_far = Transfer::default();
        for touch in touches {
            if handovers.next_if(|handover| handover.0 == touch.inst).is_some() {
                touch.read |= so_far.apply(unread_before[segment]);
            }
            step(&mut so_far, touch);
        }
    }
}

/// The registers that hold a value when a function starts.
pub(super) enum Arrivals {
    /// Any may, in a device function.
    All,
    /// The hardware fills the first few for a kernel, as its descriptor asks.
    First { vgprs: usize, sgprs: usize },
}

impl Arrivals {
    pub fn of(function: &Function) -> Self {
        let program = function.program();
        let Some(descriptor) = program.descriptor(function.routine().id) else { return Self::All };
        let processor = program.processor();
        let has_packed_ids =
            processor.limits().has_unified_registers || processor.generation() >= Generation::Gfx11;
        let mut vgprs = 1;
        let mut sgprs = 0;
        for field in descriptor.fields() {
            match field.name {
                "enable_vgpr_workitem_id" if !has_packed_ids => vgprs += field.value as usize,
                "user_sgpr_count"
                | "enable_sgpr_workgroup_id_x"
                | "enable_sgpr_workgroup_id_y"
                | "enable_sgpr_workgroup_id_z"
                | "enable_sgpr_workgroup_info"
                | "enable_private_segment" => sgprs += field.value as usize,
                _ => {}
            }
        }
        Self::First { vgprs, sgprs }
    }

    pub fn written(&self, group: Group) -> Bits {
        match (self, group) {
            (Self::All, _) => Bits::MAX,
            (&Self::First { vgprs, .. }, Group::FIRST_VECTORS) => first(vgprs),
            (&Self::First { sgprs, .. }, Group::FIRST_SCALARS) => first(sgprs),
            (&Self::First { sgprs, .. }, Group::SECOND_SCALARS) => first(sgprs.saturating_sub(32)),
            _ => 0,
        }
    }
}
