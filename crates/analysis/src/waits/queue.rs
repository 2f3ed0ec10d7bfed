//! Which counters an access is counted in, and which accesses finish in order.

use gpuobj_isa::{Access, Effects, Family, Instruction, Memory, Operation, Space};
use gpuobj_target::Generation;

use super::Counter;

/// Accesses that share a counter. All but [`Queue::is_ordered`] ones finish in any order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Queue {
    Load,
    Store,
    Sample,
    Bvh,
    Parameter,
    Lds,
    Gds,
    Message,
    AsyncLoad,
    AsyncStore,
    Tensor,
    Scalar,
    /// On gfx9, the side of a flat access that turns out to have nothing to do finishes at once.
    FlatMemory,
    FlatLds,
}

/// What decides how a function's accesses are counted.
#[derive(Clone, Copy)]
pub(super) struct Counting {
    pub generation: Generation,
    /// Whether a flat access has to be waited for in the counter of LDS too.
    pub flat_reaches_lds: bool,
}

impl Queue {
    /// Whether an access finishes before any later one of the same queue.
    pub fn is_ordered(self) -> bool {
        self < Self::Scalar
    }

    pub fn counter(self, generation: Generation) -> Counter {
        match self {
            Self::Load | Self::FlatMemory => Counter::Load,
            Self::Store => Counter::Store,
            Self::Sample => Counter::Sample,
            Self::Bvh => Counter::Bvh,
            Self::Parameter => Counter::Export,
            Self::Scalar | Self::Message if generation >= Generation::Gfx12 => Counter::Scalar,
            Self::Lds | Self::Gds | Self::FlatLds | Self::Scalar | Self::Message => Counter::Lds,
            Self::AsyncLoad | Self::AsyncStore => Counter::Async,
            Self::Tensor => Counter::Tensor,
        }
    }
}

impl Counting {
    /// The queues that an instruction joins: none, one, or two for a flat access.
    pub fn queues(self, instruction: &Instruction, effects: &Effects) -> [Option<Queue>; 2] {
        let Some(memory) = effects.memory() else {
            let queue = match instruction.mnemonic() {
                "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" => Some(Queue::Message),
                "s_get_barrier_state" => Some(Queue::Scalar),
                _ => None,
            };
            return [queue, None];
        };
        let is_other = memory.operation == Operation::Other;
        let queue = match memory.space {
            _ if is_other && instruction.mnemonic().contains("prefetch") => return [None; 2],
            // Compilers count on no counter having the buffer instructions that control caches.
            _ if is_other && instruction.family() == Family::Mubuf => return [None; 2],
            Space::Scalar => Queue::Scalar,
            Space::Tensor => Queue::Tensor,
            Space::Lds if instruction.family() == Family::Ldsdir => Queue::Parameter,
            Space::Lds if self.is_gds(instruction, effects) => Queue::Gds,
            Space::Lds => Queue::Lds,
            _ => self.vector_queue(instruction, effects, memory),
        };
        match memory.space == Space::Flat && self.flat_reaches_lds {
            true if self.generation == Generation::Gfx9 => {
                [Some(Queue::FlatMemory), Some(Queue::FlatLds)]
            }
            true => [Some(queue), Some(Queue::Lds)],
            false => [Some(queue), None],
        }
    }

    fn is_gds(self, instruction: &Instruction, effects: &Effects) -> bool {
        // Looking for m0 first spares most accesses the slower look at their modifiers.
        effects.accesses().iter().any(|access| access.first == gpuobj_isa::RegisterId::M0)
            && instruction.modifiers().any(|modifier| modifier.name == "gds")
    }

    fn vector_queue(self, instruction: &Instruction, effects: &Effects, memory: Memory) -> Queue {
        if self.generation < Generation::Gfx10 {
            return Queue::Load;
        }
        let has_own_counters = self.generation >= Generation::Gfx12;
        let mnemonic = instruction.mnemonic();
        match memory.operation {
            Operation::LoadToLds if has_own_counters && mnemonic.contains("_async_") => {
                Queue::AsyncLoad
            }
            Operation::StoreFromLds if has_own_counters => Queue::AsyncStore,
            Operation::Store | Operation::StoreFromLds => Queue::Store,
            Operation::Atomic if !effects.accesses().iter().any(Access::is_written) => Queue::Store,
            Operation::Other if mnemonic.starts_with("global_wb") => Queue::Store,
            _ if instruction.family() == Family::Vsample => Queue::Sample,
            _ if has_own_counters && mnemonic.starts_with("image_bvh") => Queue::Bvh,
            _ => Queue::Load,
        }
    }
}

/// Loads through the sampler, through the ray tracer and through neither share `vmcnt` before
/// gfx12, but may write their results in any order.
pub(super) fn takes_same_path(one: &Instruction, other: &Instruction) -> bool {
    let path = |instruction: &Instruction| {
        let starts = |prefix: &str| instruction.mnemonic().starts_with(prefix);
        (
            ["image_sample", "image_gather", "image_get_lod"].into_iter().any(starts),
            starts("image_bvh"),
        )
    };
    path(one) == path(other)
}
