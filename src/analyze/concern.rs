//! Which kernels deserve a look, and in what order.

use gpuobj_target::Processor;
use serde::Serialize;

use super::{NextWave, Row, SpillKind, Work};
use crate::text::counted;

/// A loop is taken to run this many rounds, to weigh a spill in it against one outside.
const ROUNDS: u64 = 8;
/// With more waves than this, one more hides little latency.
const FEW_WAVES: u32 = 4;

/// The gravest thing that a kernel's code shows. Nothing here has been measured on a GPU.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Concern {
    /// What it is.
    pub kind: ConcernKind,
    /// What it is, with its numbers.
    pub message: String,
    /// Orders the kernels of one kind.
    #[serde(skip)]
    pub(super) weight: u64,
}

/// What a [`Concern`] is about. A graver one is greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ConcernKind {
    /// It has one or two waves per SIMD.
    LowOccupancy,
    /// It has few waves, and no more registers are live at once than one more wave allows.
    NearNextWave,
    /// It spills scalar registers in a loop.
    SgprSpillsInLoop,
    /// Its stack can grow, so each wave reserves a large one.
    DynamicStack,
    /// It uses private variables in scratch memory in a loop.
    ScratchInLoop,
    /// It spills vector registers, but in no loop.
    Spills,
    /// It spills vector registers in a loop.
    SpillsInLoop,
    /// It can't launch.
    CannotLaunch,
}

impl Concern {
    pub(super) fn of(row: &Row, processor: Processor) -> Option<Self> {
        use ConcernKind::*;
        let kernel = &row.kernel;
        let concern = |kind, weight, message| Some(Self { kind, message, weight });
        let size = row.counts.instructions as u64;
        if kernel.occupancy == Some(0) {
            return concern(CannotLaunch, size, "cannot launch".to_owned());
        }
        if let (count @ 1.., weight) = spills_in_loops(row, [SpillKind::Store, SpillKind::Load]) {
            return concern(SpillsInLoop, weight, format!("{} in loops", counted(count, "spill")));
        }
        if let count @ 1.. = row.counts.spill_stores + row.counts.spill_loads {
            let message = format!("{} outside loops", counted(count, "spill"));
            return concern(Spills, count as u64, message);
        }
        if let count @ 1.. = row.counts.of(Work::Scratch) - row.outside_loops.of(Work::Scratch) {
            return concern(ScratchInLoop, count as u64, format!("scratch in loops ×{count}"));
        }
        if kernel.uses_dynamic_stack == Some(true) {
            return concern(DynamicStack, size, "dynamic stack".to_owned());
        }
        let scalar = [SpillKind::ScalarStore, SpillKind::ScalarLoad];
        if let (count @ 1.., weight) = spills_in_loops(row, scalar) {
            let message = format!("{} in loops", counted(count, "SGPR spill"));
            return concern(SgprSpillsInLoop, weight, message);
        }
        let waves = kernel.occupancy.filter(|&waves| waves <= FEW_WAVES)?;
        let needed = match processor.limits().has_unified_registers {
            true => row.peak_vectors,
            false => row.peak_vgprs.max(row.peak_agprs),
        };
        // A callee's registers count too, and are not in the peak.
        let is_whole = row.calls == 0 && row.unknown.is_empty();
        let fits = |next: &NextWave| next.is_enough && u32::from(needed) <= next.vgprs;
        match row.next_wave.filter(|next| is_whole && fits(next)) {
            Some(next) => concern(NearNextWave, size, format!("peak fits {} waves", next.waves)),
            None if waves <= FEW_WAVES / 2 => {
                let weight = u64::from(FEW_WAVES - waves) << u32::BITS | size;
                concern(LowOccupancy, weight, format!("only {}", counted(waves as usize, "wave")))
            }
            None => None,
        }
    }
}

/// How many spills of some kinds are in loops, and their weight by depth.
fn spills_in_loops(row: &Row, kinds: [SpillKind; 2]) -> (usize, u64) {
    let spills =
        row.spills.iter().filter(|spill| kinds.contains(&spill.kind) && spill.loop_depth > 0);
    let weights = spills.clone().map(|spill| ROUNDS.saturating_pow(spill.loop_depth as u32));
    (spills.count(), weights.fold(0, u64::saturating_add))
}
