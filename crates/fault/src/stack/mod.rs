//! Following a wave's calls outward, to its kernel.

mod machine;
mod registers;
mod sources;

use std::rc::Rc;

use gpuobj_debug::code::Located;
use gpuobj_dwarf::Place;
use gpuobj_isa::RegisterId;

pub(crate) use self::machine::{FrameMachine, optimized_out};
use self::registers::{Active, Cell};
use crate::culprit::lookup_address;
use crate::saves::convention::{EXEC, RETURN_ADDRESS, STACK_POINTER};
use crate::saves::{Base, Functions, Lanes, Site, State, Value};
use crate::{Examiner, Wave};

/// The most frames of one wave that are followed.
pub const MOST_FRAMES: usize = 1024;

/// Both `s_swappc_b64` and `s_call_b64` have this many bytes.
const CALL_SIZE: u64 = 4;

/// A wave's calls.
pub struct Stack<'a, 'w> {
    pub(crate) wave: &'w dyn Wave<'a>,
    pub(crate) frames: Vec<StackFrame<'a>>,
    end: Option<End>,
}

/// One function on a stack, with whatever is inlined into it.
pub struct StackFrame<'a> {
    /// The wave's pc in the innermost frame, and a return address in the others.
    pub pc: u64,
    /// The address of the instruction that the frame is at: a call, a trap, or else the pc.
    pub address: u64,
    /// The code object there.
    pub located: Option<Located<'a>>,
    /// Whether it called another function than the one in the frame before. That one ended by
    /// jumping on, which leaves no frame.
    pub hides_tail_call: bool,
    /// Whether the compiler's unwind rules gave its caller, and not its code.
    pub is_unwound_by_rules: bool,
    pub(crate) code: Option<FrameCode<'a>>,
    pub(crate) active: Active,
    /// The lanes that entered the function.
    pub(crate) entered: Active,
    entry_stack_pointer: Option<u32>,
    /// The canonical frame address, while the rules are in use.
    frame_address: Option<Place<i64>>,
}

#[derive(Clone)]
pub(crate) struct FrameCode<'a> {
    pub functions: Rc<Functions<'a>>,
    pub site: Rc<Site<'a>>,
}

/// Why a stack ends before its kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum End {
    /// The last frame is in no code object.
    #[error("no code is known at {0:#x}")]
    NoCode(u64),
    /// The last frame's code object is known by its URI alone.
    #[error("the code object is not found")]
    NoCodeObject,
    /// Neither rules nor code say where its return address is.
    #[error("no unwind rules or known path from a function's entry lead to this address")]
    NoPath,
    /// There are only rules, and they cannot be used.
    #[error("the unwind rules cannot be followed: {0}")]
    BadRules(String),
    /// Its return address is somewhere that cannot be read.
    #[error("the return address cannot be read: {0}")]
    Unreadable(String),
    /// What stands for its return address is none.
    #[error("the saved return address, {0:#x}, does not follow a call of this function")]
    NoCall(u64),
    /// It depends on which lanes were active at a call, which nothing has recorded.
    #[error("the return address is either {0:#x} or {1:#x}, and nothing tells which")]
    Ambiguous(u64, u64),
    /// A caller's frame would not lie below its callee's.
    #[error("the saved stack pointers contradict each other")]
    OutOfOrder,
    /// It has [`MOST_FRAMES`].
    #[error("it is deeper than {MOST_FRAMES} frames")]
    TooDeep,
}

impl<'a> StackFrame<'a> {
    fn new(examiner: &Examiner<'a>, wave: &dyn Wave<'a>, pc: u64, address: u64) -> Self {
        let located = wave.locate(address);
        let code = located.and_then(|located| {
            let functions = examiner.functions(located.code?);
            let site = functions.site(address - located.load_bias)?;
            Some(FrameCode { functions, site })
        });
        Self {
            pc,
            address,
            located,
            hides_tail_call: false,
            is_unwound_by_rules: false,
            code,
            active: Active::default(),
            entered: Active::default(),
            entry_stack_pointer: None,
            frame_address: None,
        }
    }

    /// Whether it is a kernel's, and so the outermost.
    pub fn is_kernel(&self) -> bool {
        self.code.as_ref().is_some_and(|code| code.site.is_in_kernel)
    }

    /// Whether a lane is running this frame's instruction, if that is known.
    pub fn is_active(&self, lane: u32) -> Option<bool> {
        self.active.has(lane)
    }

    pub(crate) fn state(&self) -> Option<&State> {
        self.code.as_ref()?.site.state.as_ref()
    }

    pub(crate) fn load_bias(&self) -> u64 {
        self.located.map_or(0, |located| located.load_bias)
    }

    /// The address in the process at which its function starts.
    fn entry(&self) -> Option<u64> {
        Some(self.load_bias().wrapping_add(self.code.as_ref()?.site.entry?))
    }

    /// Whether its instruction is a call that can have led to a frame, and if so whether only by way
    /// of a tail call.
    fn calls(&self, callee: &Self) -> Option<bool> {
        let FrameCode { functions, site } = self.code.as_ref()?;
        let after_call = self.load_bias().wrapping_add(site.addresses.end);
        let call = site.call.as_ref().filter(|_| after_call == self.pc)?;
        match call.target.zip(callee.entry()) {
            Some((target, entry)) if self.load_bias().wrapping_add(target) != entry => {
                functions.has_tail_call(target).then_some(true)
            }
            _ => Some(false),
        }
    }
}

impl<'a> Examiner<'a> {
    /// Follows a wave's calls as far as they can be followed.
    pub fn stack<'w>(&self, wave: &'w dyn Wave<'a>) -> Stack<'a, 'w> {
        let mut innermost = StackFrame::new(self, wave, wave.pc(), lookup_address(self, wave));
        innermost.active = wave.exec().map(Active::exactly).unwrap_or_default();
        let mut stack = Stack { wave, frames: vec![innermost], end: None };
        while !stack.last().is_kernel() {
            match stack.caller(self) {
                Ok(caller) => stack.frames.push(caller),
                Err(end) => return Stack { end: Some(end), ..stack },
            }
        }
        stack
    }
}

impl<'a> Stack<'a, '_> {
    /// The frames, innermost first. There is at least one.
    pub fn frames(&self) -> &[StackFrame<'a>] {
        &self.frames
    }

    /// Why the last frame is not the kernel's.
    pub fn end(&self) -> Option<&End> {
        self.end.as_ref()
    }

    /// The wave's number of lanes, if its code is known.
    pub fn wave_lanes(&self) -> Option<u32> {
        Some(self.frames[0].code.as_ref()?.site.wave_lanes)
    }

    fn last(&self) -> &StackFrame<'a> {
        &self.frames[self.frames.len() - 1]
    }

    fn caller(&mut self, examiner: &Examiner<'a>) -> Result<StackFrame<'a>, End> {
        let depth = self.frames.len() - 1;
        let frame = self.last();
        let Some(FrameCode { site, .. }) = frame.code.clone() else {
            let is_missing = frame.located.is_some_and(|located| located.code.is_none());
            return Err(if is_missing { End::NoCodeObject } else { End::NoCode(frame.pc) });
        };
        self.frames[depth].entry_stack_pointer = self.entry_stack_pointer(depth);
        self.frames[depth].entered = self.entered(depth);
        if self.frames.len() == MOST_FRAMES {
            return Err(End::TooDeep);
        }

        // Compilers write no rules for the restores of an epilogue, which begins by putting the return
        // address back. From there on the rules can name another function's.
        let is_in_place = |state: &State| state.is_kept(RETURN_ADDRESS[0]);
        let mut failure = End::NoPath;
        if !site.state.as_ref().is_some_and(is_in_place) {
            match self.caller_by_rules(examiner, &site) {
                Ok(caller) => return Ok(caller),
                Err(end) => failure = end,
            }
        }
        self.frames[depth].frame_address = None;
        self.frames[depth].is_unwound_by_rules = false;
        if site.state.is_none() {
            return Err(failure);
        }
        self.checked_caller(examiner)
    }

    fn caller_by_rules(
        &mut self,
        examiner: &Examiner<'a>,
        site: &Site<'a>,
    ) -> Result<StackFrame<'a>, End> {
        let bad_rules = |error: &gpuobj_dwarf::Error| End::BadRules(error.to_string());
        let row = site.rules.as_ref().map_err(bad_rules)?.as_ref().ok_or(End::NoPath)?;
        let depth = self.frames.len() - 1;
        let (place, stack_pointer) = self.frame_address(depth, row).map_err(|it| bad_rules(&it))?;
        let frame = &mut self.frames[depth];
        if *frame.entry_stack_pointer.get_or_insert(stack_pointer) != stack_pointer {
            return Err(End::OutOfOrder);
        }
        frame.frame_address = Some(place);
        frame.is_unwound_by_rules = true;
        self.checked_caller(examiner)
    }

    /// The frame of the one return address that the last frame can have.
    fn checked_caller(&self, examiner: &Examiner<'a>) -> Result<StackFrame<'a>, End> {
        let callee = self.last();
        self.check_order()?;
        let [low, high] = RETURN_ADDRESS.map(|half| self.word(self.frames.len(), Cell::of(half)));
        let addresses = high.candidates.iter().flat_map(|&high| {
            low.candidates.iter().map(move |&low| u64::from(high) << 32 | u64::from(low))
        });
        let mut callers = addresses.clone().filter_map(|pc| {
            let mut caller = StackFrame::new(examiner, self.wave, pc, pc.checked_sub(CALL_SIZE)?);
            caller.hides_tail_call = caller.calls(callee)?;
            Some(StackFrame { active: callee.entered, ..caller })
        });
        match (callers.next(), callers.next()) {
            (Some(caller), None) => Ok(caller),
            (Some(one), Some(other)) => Err(End::Ambiguous(one.pc, other.pc)),
            (None, _) => Err(match low.missing.clone().or(high.missing.clone()) {
                Some(why) => End::Unreadable(why),
                None => End::NoCall(addresses.clone().next().unwrap_or(0)),
            }),
        }
    }

    /// Stacks grow upward, and a function that calls itself needs room on them.
    fn check_order(&self) -> Result<(), End> {
        let Some((frame, inner)) = self.frames.split_last() else { return Ok(()) };
        let Some(own) = frame.entry_stack_pointer else { return Ok(()) };
        let mut not_above = inner.iter().rev().map_while(|inner| {
            inner.entry_stack_pointer.filter(|&pointer| pointer <= own).map(|it| (it, inner))
        });
        let contradicts = |(pointer, inner): (u32, &StackFrame<'a>)| {
            pointer < own || inner.entry() == frame.entry()
        };
        if not_above.any(contradicts) { Err(End::OutOfOrder) } else { Ok(()) }
    }

    /// What a scalar register held on entry, from any that has it with a known offset.
    fn solve(&self, depth: usize, register: RegisterId) -> Option<u32> {
        let own = self.frames[depth].state()?.scalar(register);
        let others = self.frames[depth].state()?.scalars();
        std::iter::once((register, own)).chain(others).find_map(|(holder, value)| match value {
            Value::Sum(base, offset) if base == Base::Entry(register) => {
                Some(self.certain(depth, Cell::of(holder)).ok()?.wrapping_sub(offset))
            }
            _ => None,
        })
    }

    fn entry_stack_pointer(&self, depth: usize) -> Option<u32> {
        self.solve(depth, STACK_POINTER)
    }

    fn entered(&self, depth: usize) -> Active {
        let frame = &self.frames[depth];
        let (Some(state), Some(code)) = (frame.state(), &frame.code) else {
            return Active::default();
        };
        let lanes = state.active_lanes(code.site.wave_lanes);
        if lanes == Lanes::Entry && frame.active.is_exact {
            return frame.active;
        }
        let saved = |half| self.solve(depth, half).or_else(|| self.saved_by_code(depth, half));
        let high = if code.site.wave_lanes == 64 { saved(EXEC[1]) } else { Some(0) };
        match (saved(EXEC[0]).zip(high), lanes) {
            (Some((low, high)), _) => Active::exactly(u64::from(high) << 32 | u64::from(low)),
            (None, Lanes::Entry | Lanes::Some) => Active { is_exact: false, ..frame.active },
            (None, _) => Active::default(),
        }
    }
}
