//! Which memory accesses may be outstanding at each instruction, and what each wait is waiting for.
//!
//! A wave goes on while its accesses are under way. The hardware counts them, and `s_waitcnt` holds the
//! wave until a counter has fallen to a given number. Accesses of one kind finish in order, so
//! `vmcnt(2)` covers all vector loads but the last two. Scalar loads finish in any order.
//!
//! [`Waits`] follows that over every path of a function. It assumes what compilers do: that nothing is
//! outstanding when a function starts, or after a call or a trap.
//!
//! ```
//! use gpuobj_analysis::model::Program;
//! use gpuobj_analysis::waits::Waits;
//!
//! # let file = gpuobj_object::Container::read("../../samples/saxpy.hipfb")?;
//! # let entry = file.entries().flatten().find(|entry| entry.is_for("gfx90a")).unwrap();
//! # let object = gpuobj_object::AmdObject::parse(entry.data().clone())?;
//! let program = Program::new(&object)?;
//! let kernel = program.routines().iter().find(|routine| routine.is_kernel()).unwrap();
//! let function = program.function(kernel.id);
//! let waits = Waits::new(&function);
//! let (wait, accesses) = waits.awaited().next().unwrap();
//! assert_eq!(function.inst(wait).instruction.unwrap().mnemonic(), "s_waitcnt");
//! assert!(function.inst(accesses[0].inst).instruction.unwrap().mnemonic().starts_with("s_load"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod counter;
mod cursor;
mod queue;
mod state;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use gpuobj_isa::{Access, Family, Flow, Instruction, Memory, Operation, Space, VgprBanks};
use gpuobj_target::Generation;

pub use counter::Counter;
#[doc(hidden)]
pub use counter::Wait;
#[doc(hidden)]
pub use cursor::{Conflict, Cursor};
use queue::{Counting, Queue};
use state::{CAPACITY, Pending, State};

use crate::model::{BlockId, Function, Inst, InstId};

/// The accesses that may be outstanding throughout one function.
pub struct Waits<'f> {
    function: &'f Function<'f>,
    counting: Counting,
    stores: Stores,
    /// The instructions that matter to a counter, in order.
    events: Vec<Event>,
    /// The registers that the events write.
    results: Vec<Access>,
    /// For each block the index of its first event, and the state at its start.
    starts: Vec<(usize, State)>,
    has_overflowed: bool,
}

/// An access that may not have finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outstanding {
    /// The instruction that began it.
    pub inst: InstId,
    /// What it does. A message has none.
    pub memory: Option<Memory>,
    /// The counter that it is in. A flat access is in two, and this is the first that still has it.
    pub counter: Counter,
    /// How many accesses that finish after it have surely begun since. 0 is the latest.
    pub later: u8,
}

/// Which are followed of the accesses that load neither a register nor LDS.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stores {
    All,
    WhileThereIsRoom,
    None,
}

struct Event {
    inst: InstId,
    action: Action,
}

enum Action {
    Begin {
        queues: [Option<Queue>; 2],
        memory: Option<Memory>,
        results: Range<u32>,
    },
    Wait(Wait),
    /// Other code runs, or code that can't be read.
    Forget,
}

impl<'f> Waits<'f> {
    /// Follows all of a function's accesses, in time that is about linear in its size.
    pub fn new(function: &'f Function<'f>) -> Self {
        Self::following(function, Stores::All)
    }

    /// Follows all accesses that load a register or LDS, and a few of the others or none. That is faster.
    #[doc(hidden)]
    pub fn of_loads(function: &'f Function<'f>, with_some_stores: bool) -> Self {
        Self::following(
            function,
            if with_some_stores { Stores::WhileThereIsRoom } else { Stores::None },
        )
    }

    fn following(function: &'f Function<'f>, stores: Stores) -> Self {
        let mut waits = Self {
            function,
            counting: counting(function),
            stores,
            events: Vec::new(),
            results: Vec::new(),
            starts: Vec::with_capacity(function.blocks().len()),
            has_overflowed: false,
        };
        let mut banks = VgprBanks::default();
        for block in function.blocks() {
            waits.starts.push((waits.events.len(), State::default()));
            for inst in function.insts_in(block.insts) {
                let action = match &inst.instruction {
                    Some(instruction) => waits.action(&inst, instruction, &mut banks),
                    None => Some(Action::Forget),
                };
                waits.events.extend(action.map(|action| Event { inst: inst.id, action }));
            }
        }
        waits.settle();
        waits
    }

    #[inline]
    fn action(
        &mut self,
        inst: &Inst,
        instruction: &Instruction,
        banks: &mut VgprBanks,
    ) -> Option<Action> {
        use Family::*;
        let current = std::mem::replace(banks, banks.after(instruction));
        match instruction.family() {
            Vop1 | Vop2 | Vop3 | Vop3p | Vopc | Vopd | Vopd3 | Sop2 | Sopc => return None,
            _ if matches!(instruction.flow(), Flow::Call | Flow::IndirectCall | Flow::Trap) => {
                return Some(Action::Forget);
            }
            Sopp | Sopk | Vinterp => {
                return Wait::of(instruction, inst.bytes, self.counting.generation)
                    .map(Action::Wait);
            }
            _ => {}
        }
        let effects = instruction.effects(current);
        let queues = self.counting.queues(instruction, &effects);
        queues[0]?;
        let first = self.results.len() as u32;
        self.results.extend(effects.accesses().iter().filter(|access| access.is_written()));
        let results = first..self.results.len() as u32;
        Some(Action::Begin { queues, memory: effects.memory(), results })
    }

    /// Passes each block's state on to its successors, until none changes.
    fn settle(&mut self) {
        let blocks = self.function.blocks();
        let unreached = blocks.iter().filter(|block| !block.is_reachable).map(|block| block.id);
        let order: Vec<BlockId> =
            unreached.chain(self.function.reverse_postorder().iter().copied()).collect();
        let mut rank = vec![0; blocks.len()];
        for (place, &block) in order.iter().enumerate() {
            rank[block] = place;
        }
        // A block that an edge leads back to waits for the next round, so that one round serves all loops.
        let mut work: BinaryHeap<_> = (0..order.len()).map(|place| Reverse((0, place))).collect();
        let mut is_queued = vec![true; blocks.len()];
        let mut state = State::default();
        while let Some(Reverse((round, place))) = work.pop() {
            let block = &blocks[order[place]];
            is_queued[block.id] = false;
            let (first, start) = &self.starts[block.id];
            state.clone_from(start);
            let events = self.events[*first..].iter().take_while(|e| e.inst < block.insts.end);
            for index in *first..*first + events.count() {
                self.apply(index, &mut state);
            }
            self.has_overflowed |= state.has_overflowed;
            for next in block.successors().iter().map(|successor| successor.block) {
                // Code that nothing is known to lead to may well be data.
                let is_trusted = block.is_reachable || !blocks[next].is_reachable;
                if is_trusted && self.starts[next].1.join(&state) && !is_queued[next] {
                    is_queued[next] = true;
                    work.push(Reverse((round + u32::from(rank[next] <= place), rank[next])));
                }
            }
        }
    }

    fn apply(&self, index: usize, state: &mut State) {
        match &self.events[index].action {
            Action::Begin { queues, memory, results } => {
                let is_load = !results.is_empty() || self.fills_lds(index as u32);
                let is_optional = !is_load && self.stores != Stores::All;
                state.lds_has_data |= memory.is_some_and(|memory| {
                    matches!(memory.space, Space::Lds | Space::Flat)
                        && matches!(memory.operation, Operation::Store | Operation::Atomic)
                });
                for &queue in queues.iter().flatten() {
                    state.age(queue, self.counting.generation);
                    if is_load || self.stores != Stores::None {
                        state.insert(Pending { event: index as u32, queue, age: 0, is_optional });
                    }
                }
            }
            Action::Wait(wait) => self.retire(*wait, state),
            Action::Forget => {
                state.pending.clear();
                state.lds_has_data = true;
            }
        }
    }

    fn retire(&self, wait: Wait, state: &mut State) {
        state.pending.retain(|pending| {
            let is_covered = pending.is_covered_by(wait, self.counting.generation);
            state.lds_has_data |= is_covered && self.fills_lds(pending.event);
            !is_covered
        });
    }

    fn memory(&self, event: u32) -> Option<Memory> {
        match self.events[event as usize].action {
            Action::Begin { memory, .. } => memory,
            _ => None,
        }
    }

    fn fills_lds(&self, event: u32) -> bool {
        self.memory(event).is_some_and(|memory| memory.operation == Operation::LoadToLds)
    }

    fn results(&self, event: u32) -> &[Access] {
        match &self.events[event as usize].action {
            Action::Begin { results, .. } => {
                &self.results[results.start as usize..results.end as usize]
            }
            _ => &[],
        }
    }

    fn describe(&self, pending: &Pending) -> Outstanding {
        Outstanding {
            inst: self.events[pending.event as usize].inst,
            memory: self.memory(pending.event),
            counter: pending.queue.counter(self.counting.generation),
            later: pending.age,
        }
    }

    fn describe_all<'a>(&self, pending: impl Iterator<Item = &'a Pending>) -> Vec<Outstanding> {
        let mut all: Vec<_> = pending.map(|pending| self.describe(pending)).collect();
        all.dedup_by_key(|outstanding| outstanding.inst);
        all
    }

    /// The accesses that may be outstanding just before an instruction runs, by address.
    pub fn outstanding(&self, inst: InstId) -> Vec<Outstanding> {
        let (first, start) = &self.starts[self.function.block_of(inst).id];
        let mut state = start.clone();
        for index in *first..self.events.partition_point(|event| event.inst < inst) {
            self.apply(index, &mut state);
        }
        self.describe_all(state.pending.iter())
    }

    /// Each wait in order, with the accesses that it may be waiting for. A needless wait has none.
    pub fn awaited(&self) -> impl Iterator<Item = (InstId, Vec<Outstanding>)> {
        self.function.blocks().iter().flat_map(move |block| {
            let (first, start) = &self.starts[block.id];
            let mut state = start.clone();
            let events = self.events.iter().enumerate().skip(*first);
            let events = events.take_while(|(_, event)| event.inst < block.insts.end);
            events.filter_map(move |(index, event)| {
                let found = if let Action::Wait(wait) = event.action {
                    let generation = self.counting.generation;
                    let covered =
                        state.pending.iter().filter(|p| p.is_covered_by(wait, generation));
                    Some((event.inst, self.describe_all(covered)))
                } else {
                    None
                };
                self.apply(index, &mut state);
                found
            })
        })
    }

    /// Whether every access could be followed. More than 512 at one place can't.
    pub fn is_complete(&self) -> bool {
        !self.has_overflowed
    }

    /// A sentence that says so, if not every access could be followed.
    pub fn caveat(&self) -> Option<String> {
        (!self.is_complete()).then(|| {
            format!("more than {CAPACITY} accesses at once: a wait may be for more than is shown")
        })
    }
}

fn counting(function: &Function) -> Counting {
    let program = function.program();
    let generation = program.processor().generation();
    // A workgroup that is split over compute units has no LDS. A device function is taken to be
    // compiled like the kernel that lies next after it.
    let mut following = program.routines()[function.routine().id.index()..].iter().take(1024);
    let kernel = following.find(|routine| routine.is_kernel());
    let descriptor = kernel.and_then(|kernel| program.descriptor(kernel.id));
    let is_split = descriptor.is_some_and(|it| it.field("tg_split") == Some(1));
    // Before gfx9 there are no global instructions, and compilers use flat ones in their place.
    Counting { generation, flat_reaches_lds: generation >= Generation::Gfx9 && !is_split }
}
