//! Kernels that do no work of their own, and whose figures therefore mislead. Libraries leave them
//! where a template doesn't support a target.

use std::fmt;

use gpuobj_isa::{Decoder, Flow, Operation, Space};
use serde::Serialize;

/// Room for passing on a large structure of arguments.
const MOST_BYTES: usize = 1024;

/// All that a stub does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stub {
    /// It ends at once.
    Empty,
    /// It traps.
    Traps,
    /// It calls other functions.
    Calls,
}

impl Stub {
    /// A stub runs straight through, and writes nothing but its own stack.
    pub(super) fn of(decoder: &Decoder, code: &[u8], has_stack: bool) -> Option<Self> {
        if code.len() > MOST_BYTES {
            return None;
        }
        let mut stub = Self::Empty;
        for next in decoder.iter(code, 0) {
            let instruction = next.instruction.ok()?;
            match instruction.flow() {
                Flow::Sequential => {}
                Flow::Terminate => return Some(stub),
                Flow::Trap if stub == Self::Empty => return Some(Self::Traps),
                Flow::Trap => return Some(stub),
                Flow::Call | Flow::IndirectCall => stub = Self::Calls,
                _ => return None,
            }
            let is_work = match instruction.memory() {
                Some(memory) if memory.operation == Operation::Load => false,
                // Before gfx940, the stack is reached through a buffer.
                Some(memory) if memory.space == Space::Buffer => !has_stack,
                Some(memory) => memory.space != Space::Scratch,
                None => instruction.mnemonic().starts_with("exp"),
            };
            if is_work {
                return None;
            }
        }
        // A call that never returns has nothing after it.
        (stub == Self::Calls).then_some(stub)
    }

    pub(super) fn explanation(self) -> &'static str {
        match self {
            Self::Empty => {
                "a stub that does nothing, so the kernel may not be meant for this target"
            }
            Self::Traps => "a stub that only traps, so the kernel may not be meant for this target",
            Self::Calls => "a stub that only calls, so the work is in other functions",
        }
    }
}

/// The name in JSON.
impl fmt::Display for Stub {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
