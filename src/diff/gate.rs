//! The ways in which a kernel can get worse.

use gpuobj_analysis::diff::{Measure, Pair, Snapshot, Status};
use serde::Serialize;

/// A way in which a kernel can get worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Condition {
    /// More spilled registers, or any in a new or renamed kernel
    Spills,
    /// Fewer waves per SIMD, or a new kernel that can't launch
    Occupancy,
    /// More vector, accumulation or scalar registers
    Registers,
    /// More LDS or shared memory
    Lds,
    /// More scratch memory or a stack that has become dynamic, or either in a new or renamed kernel
    Scratch,
    /// More bytes of code
    Size,
    /// A kernel is gone
    Removed,
    /// A kernel is changed, added or removed
    Any,
}

impl Condition {
    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Spills => "spills",
            Self::Occupancy => "occupancy",
            Self::Registers => "registers",
            Self::Lds => "lds",
            Self::Scratch => "scratch",
            Self::Size => "size",
            Self::Removed => "removed",
            Self::Any => "any",
        }
    }

    fn measures(self) -> &'static [Measure] {
        match self {
            Self::Spills => &[Measure::VgprSpills, Measure::SgprSpills, Measure::SpillBytes],
            Self::Occupancy => &[Measure::Occupancy],
            Self::Registers => {
                &[Measure::Vgprs, Measure::Agprs, Measure::Sgprs, Measure::Registers]
            }
            Self::Lds => &[Measure::LdsBytes, Measure::SharedBytes],
            Self::Scratch => &[Measure::ScratchBytes, Measure::StackBytes, Measure::LocalBytes],
            Self::Size => &[Measure::CodeBytes],
            Self::Removed | Self::Any => &[],
        }
    }

    /// Whether a kernel got worse in this way. An added kernel is held to its [`Pair::former`] self
    /// if it has one, and in any case must not spill, use scratch memory or be unable to launch.
    pub fn holds(self, pair: &Pair) -> bool {
        match (self, pair.status(), pair.after()) {
            (Self::Any, status, _) => status != Status::Same,
            (Self::Removed, status, _) => status == Status::Removed,
            (_, Status::Changed, Some(new)) => {
                pair.before().is_some_and(|old| self.worsens(old, new))
            }
            (_, Status::Added, Some(new)) => {
                self.is_bad_alone(new) || pair.former().is_some_and(|old| self.worsens(old, new))
            }
            _ => false,
        }
    }

    fn worsens(self, old: &Snapshot, new: &Snapshot) -> bool {
        let has_grown = |&measure: &Measure| new.worsening_since(old, measure) > 0;
        self.measures().iter().any(has_grown)
            || self == Self::Scratch && is_dynamic(new) && !is_dynamic(old)
    }

    fn is_bad_alone(self, kernel: &Snapshot) -> bool {
        let has_any = self.measures().iter().any(|&measure| kernel.measure(measure) > Some(0));
        match self {
            Self::Spills => has_any,
            Self::Scratch => has_any || is_dynamic(kernel),
            Self::Occupancy => kernel.measure(Measure::Occupancy) == Some(0),
            _ => false,
        }
    }
}

fn is_dynamic(kernel: &Snapshot) -> bool {
    kernel.uses_dynamic_stack() == Some(true)
}
