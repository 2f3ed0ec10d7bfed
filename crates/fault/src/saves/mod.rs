//! Where a function keeps its caller's registers, by reading its code.
//!
//! The code is run on symbols from its entry, along every path, until nothing changes. So the answer
//! holds in a prologue and an epilogue too, and a register that may have been overwritten is known
//! to be. Within a file a compiler knows what each callee leaves alone and relies on it, so callees
//! are read as well.

pub mod convention;
mod state;
mod step;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use gpuobj_analysis::model::{Exit, Function, InstId, InstRange, RoutineId, RoutineKind};
use gpuobj_debug::code::Code;
use gpuobj_dwarf::{Row, UnwindSection, UnwindTable};
use gpuobj_isa::{Flow, VgprBanks};
use gpuobj_object::CodeObject;

use self::convention::{EXEC, FRAME_POINTER, RETURN_ADDRESS, Registers, STACK_POINTER};
pub use self::state::{Base, Holder, State, Value, Vector};
pub use self::step::Lanes;
use self::step::Step;
use crate::culprit::Accesses;

/// How deep a chain of callees is read. Those beyond it are taken to follow the convention.
const MOST_NESTED: usize = 48;
/// How often a function's instructions are gone over, on average, before giving up.
const MOST_PASSES: usize = 64;

/// What is known of the functions of one code object. Each is read once, when it is first needed.
pub struct Functions<'a> {
    pub code: &'a Code,
    rules: UnwindTable<'a>,
    decoded: RefCell<HashMap<RoutineId, Rc<Function<'a>>>>,
    accesses: RefCell<HashMap<RoutineId, Rc<Accesses<'a>>>>,
    /// By entry. One that is being read, or could not be, is `None`.
    readings: RefCell<HashMap<u64, Option<Rc<Reading>>>>,
    sites: RefCell<HashMap<u64, Option<Rc<Site<'a>>>>>,
    /// Where functions start that have no symbol.
    unnamed_entries: OnceCell<BTreeSet<u64>>,
    nesting: Cell<usize>,
    changed_by_convention: Registers,
    has_buffer_stack: OnceCell<bool>,
}

/// A device function, read.
struct Reading {
    entry: InstId,
    /// At the start of each block that the entry reaches.
    states: HashMap<usize, (State, VgprBanks)>,
    /// The registers that a call of it may change. `None` if it never returns.
    changed: Option<Registers>,
    has_tail_call: bool,
}

/// One instruction of a function.
pub struct Site<'a> {
    /// Where the instruction is.
    pub addresses: std::ops::Range<u64>,
    /// Where its function starts, if that is known.
    pub entry: Option<u64>,
    pub is_in_kernel: bool,
    pub wave_lanes: u32,
    pub call: Option<Call>,
    /// The state before it, without the return address that a call is about to overwrite. A kernel
    /// saves nothing, and has none.
    pub state: Option<State>,
    /// The compiler's unwind rules, if it wrote any.
    pub rules: gpuobj_dwarf::Result<Option<Row<'a>>>,
}

pub struct Call {
    /// The callee, if the code shows it.
    pub target: Option<u64>,
    /// The registers that it may change.
    pub changed: Registers,
    /// What the caller relies on being kept during the call.
    pub surviving: Option<State>,
}

fn is_call(flow: Flow) -> bool {
    matches!(flow, Flow::Call | Flow::IndirectCall)
}

impl<'a> Functions<'a> {
    pub fn new(code: &'a Code) -> Self {
        let mut rules = UnwindTable::default();
        let eh_frame = code.object().elf().section(".eh_frame");
        rules.add(code.eh_frame(), UnwindSection::Eh(eh_frame.map_or(0, |it| it.address)));
        rules.add(code.debug_frame(), UnwindSection::Debug);
        Self {
            code,
            rules,
            decoded: RefCell::default(),
            accesses: RefCell::default(),
            readings: RefCell::default(),
            sites: RefCell::default(),
            unnamed_entries: OnceCell::new(),
            nesting: Cell::new(0),
            changed_by_convention: Registers::matching(|it| !convention::is_callee_saved(it)),
            has_buffer_stack: OnceCell::new(),
        }
    }

    /// What the stack and frame pointers count for each byte of a lane's scratch memory. With
    /// `buffer_` instructions they count the bytes of the whole wave.
    pub fn stack_unit(&self, wave_lanes: u32) -> u32 {
        let has_buffer_stack = self.has_buffer_stack.get_or_init(|| {
            let program = self.code.program();
            let mut descriptors =
                program.routines().iter().filter_map(|it| program.descriptor(it.id));
            descriptors.any(|it| it.field("enable_sgpr_private_segment_buffer") == Some(1))
        });
        if *has_buffer_stack { wave_lanes } else { 1 }
    }

    /// The routine that holds an address, decoded.
    pub fn function(&self, address: u64) -> Option<Rc<Function<'a>>> {
        let program = self.code.program();
        let id = program.routine_at(address)?.id;
        let mut decoded = self.decoded.borrow_mut();
        Some(decoded.entry(id).or_insert_with(|| program.function(id).into()).clone())
    }

    /// The memory accesses of the routine that holds an address.
    pub(crate) fn accesses(&self, address: u64) -> Option<Rc<Accesses<'a>>> {
        let function = self.function(address)?;
        let mut known = self.accesses.borrow_mut();
        let entry = known.entry(function.routine().id);
        Some(entry.or_insert_with(|| Accesses::new(function).into()).clone())
    }

    /// Whether a function may end by jumping to another, which then returns in its place.
    pub fn has_tail_call(&self, entry: u64) -> bool {
        self.reading(entry).is_some_and(|reading| reading.has_tail_call)
    }

    /// The instruction that holds an address.
    pub fn site(&self, address: u64) -> Option<Rc<Site<'a>>> {
        let mut sites = self.sites.borrow_mut();
        sites.entry(address).or_insert_with(|| self.read_site(address).map(Rc::new)).clone()
    }

    fn read_site(&self, address: u64) -> Option<Site<'a>> {
        let function = self.function(address)?;
        let inst = function.inst(function.inst_at(address)?);
        let is_in_kernel = function.routine().is_kernel();
        let entry = self.entry_of(&function, address);
        let reading = entry.filter(|_| !is_in_kernel).and_then(|entry| self.reading(entry));
        let mut state = reading.and_then(|reading| {
            let block = function.block_of(inst.id);
            let (mut state, mut banks) = reading.states.get(&block.id.index())?.clone();
            let start = reading.first_of(block.insts);
            let before = InstRange { start, end: inst.id };
            (start <= inst.id && self.run(&function, before, &mut state, &mut banks))
                .then_some(state)
        });
        let call = inst.instruction.filter(|it| is_call(it.flow())).map(|_| {
            let target = self.target(&function, inst.id, state.as_ref());
            let mut surviving = state.as_mut().map(|state| {
                RETURN_ADDRESS.into_iter().for_each(|half| state.set_scalar(half, Value::Unknown));
                state.clone()
            });
            let changed = self.changed_by(target).unwrap_or(self.changed_by_convention);
            if let Some(surviving) = &mut surviving {
                surviving.forget(&changed);
            }
            Call { target, changed, surviving }
        });
        let wave_lanes = function.wave_size().lanes();
        let rules = self.rules.row(address);
        let addresses = inst.addresses();
        Some(Site { addresses, entry, is_in_kernel, wave_lanes, call, state, rules })
    }

    /// Without a symbol, a function starts where unwind rules begin or where a call leads.
    fn entry_of(&self, function: &Function<'_>, address: u64) -> Option<u64> {
        let routine = function.routine();
        if routine.kind != RoutineKind::Unnamed {
            return Some(routine.code.start);
        }
        let entries = self.unnamed_entries.get_or_init(|| {
            let program = self.code.program();
            let mut entries: BTreeSet<_> = self.rules.functions().map(|code| code.start).collect();
            for routine in program.routines() {
                let function = program.function(routine.id);
                entries.extend(function.calls().iter().filter_map(|call| call.target?.address()));
            }
            entries
        });
        entries.range(routine.code.start..=address).next_back().copied()
    }

    /// Where a call or a jump through a register leads.
    fn target(&self, function: &Function<'_>, id: InstId, state: Option<&State>) -> Option<u64> {
        let calls = function.calls();
        let call =
            calls.binary_search_by_key(&id, |call| call.inst).ok().map(|index| &calls[index]);
        let followed = || match destination(function, id, state?)? {
            Value::Sum(Base::Code, address) => Some(address.into()),
            _ => None,
        };
        call.and_then(|call| call.target?.address()).or_else(followed)
    }

    /// The registers that a call may change. `None` if it never returns.
    fn changed_by(&self, target: Option<u64>) -> Option<Registers> {
        match target.and_then(|entry| self.reading(entry)) {
            Some(reading) => reading.changed,
            None => Some(self.changed_by_convention),
        }
    }

    fn reading(&self, entry: u64) -> Option<Rc<Reading>> {
        if let Some(known) = self.readings.borrow().get(&entry) {
            return known.clone();
        }
        if self.nesting.get() == MOST_NESTED {
            return None;
        }
        self.readings.borrow_mut().insert(entry, None);
        self.nesting.update(|depth| depth + 1);
        let reading = self.read(entry).map(Rc::new);
        self.nesting.update(|depth| depth - 1);
        self.readings.borrow_mut().insert(entry, reading.clone());
        reading
    }

    fn read(&self, entry: u64) -> Option<Reading> {
        let function = self.function(entry)?;
        let entry = function.inst_at(entry)?;
        let first_block = function.block_of(entry).id.index();
        let states = HashMap::from([(first_block, (State::on_entry(), VgprBanks::default()))]);
        let mut reading = Reading { entry, states, changed: None, has_tail_call: false };

        let mut budget = MOST_PASSES * function.all().len();
        let mut pending = BTreeSet::from([first_block]);
        while let Some(index) = pending.pop_first() {
            let block = &function.blocks()[index];
            budget = budget.checked_sub(block.insts.len())?;
            let (mut state, mut banks) = reading.states[&index].clone();
            let insts = InstRange { start: reading.first_of(block.insts), end: block.insts.end };
            if !self.run(&function, insts, &mut state, &mut banks) {
                continue;
            }
            for successor in block.successors().iter().map(|next| next.block.index()) {
                // Without symbols, a tail call is a branch like any other.
                let start = function.inst(function.blocks()[successor].insts.start);
                reading.has_tail_call |= start.id != entry
                    && self.entry_of(&function, start.address) == Some(start.address);
                let has_news = match reading.states.get_mut(&successor) {
                    Some((known, _)) => known.join(&state),
                    None => reading.states.insert(successor, (state.clone(), banks)).is_none(),
                };
                pending.extend(has_news.then_some(successor));
            }
            if let Some(exit) = block.exit {
                self.leave(&function, block.last(), exit, state, &mut reading);
            }
        }
        Some(reading)
    }

    /// Adds to what a function changes, given the state at one of its ways out.
    fn leave(
        &self,
        function: &Function<'_>,
        last: InstId,
        exit: Exit<'_>,
        mut state: State,
        reading: &mut Reading,
    ) {
        let returns = destination(function, last, &state) == Some(Value::entry(RETURN_ADDRESS[0]));
        let tail_callee = match exit {
            Exit::Return => None,
            _ if returns => None,
            Exit::Jump(target) => Some(target.address()),
            Exit::Indirect => Some(self.target(function, last, Some(&state))),
            _ => return,
        };
        if let Some(callee) = tail_callee {
            reading.has_tail_call = true;
            let Some(changed) = self.changed_by(callee) else { return };
            state.forget(&changed);
        }
        let is_always_kept =
            |it| EXEC.contains(&it) || [STACK_POINTER, FRAME_POINTER].contains(&it);
        let changed = Registers::matching(|it| !state.is_kept(it) && !is_always_kept(it));
        reading.changed.get_or_insert_default().add_all(&changed);
    }

    /// Runs instructions in a row, and tells whether a wave can get past them.
    fn run(
        &self,
        function: &Function<'_>,
        insts: InstRange,
        state: &mut State,
        banks: &mut VgprBanks,
    ) -> bool {
        let wave_lanes = function.wave_size().lanes();
        for inst in function.insts_in(insts) {
            // A word that cannot be decoded could write anything.
            let Some(instruction) = &inst.instruction else {
                *state = State::unknown();
                continue;
            };
            let callee =
                is_call(instruction.flow()).then(|| self.target(function, inst.id, Some(state)));
            let effects = &instruction.effects(*banks);
            Step { state, instruction, effects, next: inst.addresses().end, wave_lanes }.run();
            *banks = banks.after(instruction);
            match callee.map(|callee| self.changed_by(callee)) {
                Some(Some(changed)) => state.forget(&changed),
                Some(None) => return false,
                None => {}
            }
        }
        true
    }
}

impl Reading {
    /// The first instruction of a block. A function without a symbol may begin within one.
    fn first_of(&self, block: InstRange) -> InstId {
        if (block.start..block.end).contains(&self.entry) { self.entry } else { block.start }
    }
}

/// The low half of the address in the registers that an instruction jumps or calls through.
fn destination(function: &Function<'_>, id: InstId, state: &State) -> Option<Value> {
    let effects = function.inst(id).instruction?.effects(VgprBanks::default());
    let source = effects.accesses().iter().find(|it| it.operand.is_some() && !it.is_written())?;
    Some(state.scalar(source.first))
}
