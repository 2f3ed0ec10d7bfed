//! Why a wave stopped, from its exception flags and the id of the trap that it took.

use std::fmt;

use super::Wave;
use crate::family::control::Field;
use crate::{Error, Memory, TrapId};

macro_rules! stop_reasons {
    ($($(#[$doc:meta])* $reason:ident $name:literal,)*) => {
        /// One reason for a wave to stop.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum StopReason { $($(#[$doc])* $reason,)* }

        impl StopReason {
            /// Every reason.
            #[doc(hidden)]
            pub const ALL: &[Self] = &[$(Self::$reason),*];

            /// amd-dbgapi's name, in lower snake case.
            pub fn name(self) -> &'static str {
                match self { $(Self::$reason => $name,)* }
            }
        }
    };
}

stop_reasons! {
    /// It ran a breakpoint instruction.
    Breakpoint "breakpoint",
    /// It touched a watched address.
    Watchpoint "watchpoint",
    /// It finished a single step.
    SingleStep "single_step",
    /// A floating-point operand was denormal.
    FpInputDenormal "fp_input_denormal",
    /// It divided a floating-point number by zero.
    FpDivideBy0 "fp_divide_by_0",
    /// A floating-point result was too large.
    FpOverflow "fp_overflow",
    /// A floating-point result was too small.
    FpUnderflow "fp_underflow",
    /// A floating-point result was rounded.
    FpInexact "fp_inexact",
    /// A floating-point operation had no meaningful result.
    FpInvalidOperation "fp_invalid_operation",
    /// It divided an integer by zero.
    IntDivideBy0 "int_divide_by_0",
    /// It ran `__builtin_debugtrap`.
    DebugTrap "debug_trap",
    /// An assertion failed, or it ran `__builtin_trap`.
    AssertTrap "assert_trap",
    /// It took another kind of trap.
    Trap "trap",
    /// It touched a page that is not mapped, or not for that use.
    MemoryViolation "memory_violation",
    /// It used an address outside every aperture, or a misaligned one.
    AddressError "address_error",
    /// It met bytes that are no instruction.
    IllegalInstruction "illegal_instruction",
}

/// A set of [`StopReason`]s. It prints as their names with commas between.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct StopReasons(u32);

impl StopReasons {
    /// Whether the set has this reason.
    pub fn contains(self, reason: StopReason) -> bool {
        self.0 & 1 << reason as u32 != 0
    }

    /// Whether the set has no reason.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The reasons, in a fixed order.
    pub fn iter(self) -> impl Iterator<Item = StopReason> {
        StopReason::ALL.iter().copied().filter(move |&reason| self.contains(reason))
    }

    pub(super) fn insert(&mut self, reason: StopReason) {
        self.0 |= 1 << reason as u32;
    }
}

impl FromIterator<StopReason> for StopReasons {
    fn from_iter<I: IntoIterator<Item = StopReason>>(reasons: I) -> Self {
        let mut set = Self::default();
        reasons.into_iter().for_each(|reason| set.insert(reason));
        set
    }
}

impl fmt::Debug for StopReasons {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl fmt::Display for StopReasons {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.iter().map(StopReason::name).collect::<Vec<_>>().join(", "))
    }
}

/// A flag that the hardware raises, the reason that it stands for, and the bit that unmasks it.
struct Exception {
    reason: StopReason,
    raised: Field,
    enabled: Option<Field>,
}

impl Wave {
    fn exceptions(&self) -> impl Iterator<Item = Exception> + use<> {
        use StopReason::*;
        let control = &self.family().control;
        let always = |reason, raised| Exception { reason, raised, enabled: None };
        let masked = |reason, raised, enabled| Exception { reason, raised, enabled: Some(enabled) };
        // A page fault raises both flags, and a bad address only the second.
        let address = if self.is_set(control.page_fault) { MemoryViolation } else { AddressError };
        let unmaskable = [
            always(MemoryViolation, control.page_fault),
            always(address, control.bad_address),
            always(IllegalInstruction, control.illegal_instruction),
        ];
        (control.arithmetic.iter().map(move |row| masked(row.reason, row.raised, row.enabled)))
            .chain(control.watchpoints.map(|f| masked(Watchpoint, f, control.watchpoints_enabled)))
            .chain(unmaskable)
            .chain(control.stepped.map(|flag| always(SingleStep, flag)))
            .chain(control.start_and_end.into_iter().flatten().map(move |flag| always(Trap, flag)))
    }

    pub(super) fn raised_reasons(&self) -> StopReasons {
        let trap = match TrapId(self.get(self.family().ttmps.trap_id) as u8) {
            TrapId(0) => None,
            TrapId::BREAKPOINT => Some(StopReason::Breakpoint),
            TrapId::ASSERT => Some(StopReason::AssertTrap),
            TrapId::DEBUG => Some(StopReason::DebugTrap),
            _ => Some(StopReason::Trap),
        };
        self.exceptions()
            .filter(|e| self.is_set(e.raised) && e.enabled.is_none_or(|bit| self.is_set(bit)))
            .map(|exception| exception.reason)
            .chain(trap)
            .collect()
    }

    /// Lowers the flags behind the stop reasons. They are sticky, and would be reported again.
    pub(super) fn clear_stop_reasons(&mut self) {
        let reported = std::mem::take(&mut self.stop_reasons);
        for exception in self.exceptions().filter(|e| reported.contains(e.reason)) {
            self.set(exception.raised, false);
        }
    }

    /// The numbers, from 0 to 3, of the hardware's watchpoints that stopped the wave.
    pub fn triggered_watchpoints(&self) -> impl Iterator<Item = u32> {
        let watched = self.stop_reasons.contains(StopReason::Watchpoint);
        let flags = (0..).zip(self.family().control.watchpoints);
        flags.filter(move |&(_, flag)| watched && self.is_set(flag)).map(|(number, _)| number)
    }

    /// Chooses whether these exceptions stop the wave. That can be chosen for watchpoints and the
    /// arithmetic exceptions; any other reason in the set has no effect.
    pub fn set_traps_enabled(
        &mut self,
        memory: &mut dyn Memory,
        reasons: StopReasons,
        enabled: bool,
    ) -> Result<(), Error> {
        self.change(memory, |wave, _| {
            let chosen = wave.exceptions().filter(|exception| reasons.contains(exception.reason));
            chosen.filter_map(|exception| exception.enabled).for_each(|bit| wave.set(bit, enabled));
            Ok(())
        })
    }
}
