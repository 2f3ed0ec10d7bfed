//! The registers as each frame had them.

use gpuobj_debug::AddressSpace;
use gpuobj_isa::RegisterId;

use super::{Stack, StackFrame};
use crate::saves::Value;
use crate::saves::convention::{EXEC, FRAME_POINTER, STACK_POINTER};
use crate::wave::is_vector;

/// The most values that one word is allowed to be a choice between.
const MOST_CANDIDATES: usize = 16;

/// A scalar register, or one lane of a vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub register: RegisterId,
    pub lane: u32,
}

impl Cell {
    pub fn of(register: RegisterId) -> Self {
        Self { register, lane: 0 }
    }

    pub fn in_lane(register: RegisterId, lane: u32) -> Self {
        Self { register, lane: if is_vector(register) { lane } else { 0 } }
    }
}

/// Lanes that are known to be active.
#[derive(Clone, Copy, Debug, Default)]
pub struct Active {
    pub mask: u64,
    /// Whether the others are known not to be.
    pub is_exact: bool,
}

impl Active {
    pub fn exactly(mask: u64) -> Self {
        Self { mask, is_exact: true }
    }

    pub fn has(self, lane: u32) -> Option<bool> {
        let is_set = self.mask.checked_shr(lane).is_some_and(|rest| rest & 1 == 1);
        (is_set || self.is_exact).then_some(is_set)
    }
}

/// Where a function has a word that was its caller's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Cell(Cell),
    Scratch { lane: u32, address: u32 },
    Known(u32),
    Lost,
}

/// What a word may be. A function saves only the active lanes of most registers, so a lane that may
/// not have been active is in one of two places.
#[derive(Default)]
pub struct Word {
    pub candidates: Vec<u32>,
    /// Why there may be another candidate.
    pub missing: Option<String>,
}

impl Word {
    fn add(&mut self, candidate: Result<u32, String>) {
        match candidate {
            Ok(value) if self.candidates.contains(&value) => {}
            Ok(_) if self.candidates.len() == MOST_CANDIDATES => self.add(Err(UNCERTAIN.into())),
            Ok(value) => self.candidates.push(value),
            Err(why) => _ = self.missing.get_or_insert(why),
        }
    }

    fn certain(self) -> Result<u32, String> {
        match (&self.candidates[..], self.missing) {
            (&[value], None) => Ok(value),
            (_, why) => Err(why.unwrap_or_else(|| UNCERTAIN.into())),
        }
    }
}

const UNCERTAIN: &str = "it depends on which lanes made a call, and that is not recorded";
const OVERWRITTEN: &str = "its register may have been overwritten";

impl StackFrame<'_> {
    /// Whether a function that has left no frame may have written a cell. After a call through a
    /// pointer, nothing shows whether there was such a function.
    fn may_lose_unseen(&self, cell: Cell) -> bool {
        let call = self.code.as_ref().and_then(|code| code.site.call.as_ref());
        let call = call.filter(|call| self.hides_tail_call || call.target.is_none());
        let is_spared = is_vector(cell.register) && self.active.has(cell.lane) == Some(false);
        !is_spared && call.is_some_and(|call| call.changed.contains(cell.register))
    }
}

impl Stack<'_, '_> {
    /// What a cell holds in the frame at `depth`, which may be the caller of the last.
    pub(super) fn word(&self, depth: usize, cell: Cell) -> Word {
        self.gather(depth, vec![Source::Cell(cell)])
    }

    /// The value of a cell in a frame, or why it is not certain.
    pub(super) fn certain(&self, depth: usize, cell: Cell) -> Result<u32, String> {
        let frame = &self.frames[depth];
        if depth > 0
            && let Some(Value::Sum(base, offset)) = frame.state().map(|it| it.scalar(cell.register))
            && let Some(base) = frame.entry_stack_pointer.and_then(|entry| base.on_stack(entry))
        {
            return Ok(base.wrapping_add(offset));
        }
        if let Some(half) =
            EXEC.iter().position(|&half| half == cell.register).filter(|_| depth > 0)
        {
            let mask = frame.active.is_exact.then_some(frame.active.mask);
            return mask.map(|mask| (mask >> (32 * half)) as u32).ok_or_else(|| UNCERTAIN.into());
        }
        let word = self.word(depth, cell);
        // A kernel's frame is at the start of its scratch memory.
        if cell.register == FRAME_POINTER && frame.is_kernel() && word.candidates.contains(&0) {
            return Ok(0);
        }
        word.certain()
    }

    /// What a frame had in a register at its instruction, or why that is not known. `lane` counts
    /// for a vector register.
    pub fn register(&self, depth: usize, register: RegisterId, lane: u32) -> Result<u32, String> {
        let cell = Cell::in_lane(register, lane);
        if self.frames[1..=depth].iter().any(|frame| frame.may_lose_unseen(cell)) {
            return Err(OVERWRITTEN.into());
        }
        self.certain(depth, cell)
    }

    /// What a scalar register held when a frame was entered, if its code has kept that.
    pub(super) fn saved_by_code(&self, depth: usize, register: RegisterId) -> Option<u32> {
        self.gather(depth, self.sources_by_code(depth, Cell::of(register))).certain().ok()
    }

    /// Follows sources in the frame at `depth` through each callee, to the wave as it is now.
    fn gather(&self, depth: usize, mut sources: Vec<Source>) -> Word {
        let mut word = Word::default();
        for callee in (0..depth).rev().map(Some).chain([None]) {
            let mut inner = Vec::new();
            for source in sources {
                match (source, callee) {
                    (Source::Cell(cell), Some(callee)) => inner.extend(self.sources(callee, cell)),
                    (Source::Cell(Cell { register, lane }), None) => {
                        let missing = || format!("{register} is not recorded");
                        word.add(self.wave.register(register, lane).ok_or_else(missing));
                    }
                    (Source::Scratch { lane, address }, _) => word.add(self.scratch(lane, address)),
                    (Source::Known(value), _) => word.add(Ok(value)),
                    (Source::Lost, _) => word.add(Err(OVERWRITTEN.into())),
                }
            }
            inner.dedup();
            if inner.len() > MOST_CANDIDATES {
                inner.truncate(MOST_CANDIDATES);
                word.add(Err(UNCERTAIN.into()));
            }
            if inner.is_empty() {
                break;
            }
            sources = inner;
        }
        word
    }

    /// Where the frame at `depth` has what its caller had in a cell. Several are alternatives.
    fn sources(&self, depth: usize, cell: Cell) -> Vec<Source> {
        if cell.register == STACK_POINTER {
            return vec![
                self.frames[depth].entry_stack_pointer.map_or(Source::Lost, Source::Known),
            ];
        }
        // Rules call a register lost throughout a function that changes it anywhere.
        let by_rules = self.sources_by_rules(depth, cell).filter(|it| !it.contains(&Source::Lost));
        by_rules.unwrap_or_else(|| self.sources_by_code(depth, cell))
    }

    fn scratch(&self, lane: u32, address: u32) -> Result<u32, String> {
        let mut bytes = [0; 4];
        self.wave.read(AddressSpace::PrivateLane, address.into(), lane, &mut bytes)?;
        Ok(u32::from_le_bytes(bytes))
    }
}
