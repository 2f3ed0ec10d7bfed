//! A shortcut to the registers of an instruction that was decoded before.
//!
//! It checks nothing again, and gives each operand as a small number. So its caller can look up what
//! it needs of an operand in a table of its own.

use std::ops::Range;

use super::{Role, plan};
use crate::rules::Words;
use crate::tables::{Code, PLAN_OF, PLANS, RUNS, Run, STEPS, SWITCHES};
use crate::{Decoder, Half};

/// The name of an operand, such as `v[2:3]` or `1.0`, as a number.
#[derive(Clone, Copy, Debug)]
pub struct Label(pub u16);

impl Label {
    /// Each is less than this.
    pub const COUNT: usize = RUNS.len();

    /// The indexes of the registers that it names, and which half of them. It is `None` for a lane mask
    /// that may have either width.
    pub const fn registers(self) -> Option<(Range<usize>, Option<Half>)> {
        match RUNS[self.0 as usize] {
            Run { count: Run::BY_WAVE_SIZE, .. } => None,
            Run { first, count, half } => {
                Some((first as usize..first as usize + count as usize, half))
            }
        }
    }
}

/// What there is to know of an instruction's [`Effects`](super::Effects) beside its operands.
///
/// It is no call, doesn't set the [`VgprBanks`](super::VgprBanks), picks no register by `m0` or `op_sel`,
/// and writes `exec` only as an operand.
#[derive(Clone, Copy, Debug)]
pub struct Glance {
    /// Whether it writes `vcc` without naming it.
    pub writes_vcc: bool,
}

impl Decoder {
    /// Takes bytes that this decoder has accepted, with their [`Fields::form`](crate::Fields::form), and
    /// gives `each` the operands, as they are with the default banks. After `None`, some may be missing.
    #[doc(hidden)]
    #[inline(always)]
    pub fn glance(
        &self,
        form: usize,
        bytes: &[u8],
        mut each: impl FnMut(Label, Role),
    ) -> Option<Glance> {
        let plan = &PLANS[usize::from(PLAN_OF[form])];
        let words = Words::new(bytes);
        let switch = &SWITCHES[usize::from(plan.switch)];
        if !plan.is_plain || words.head() & switch.mask == switch.value {
            return None;
        }
        for step in &STEPS[plan.first_step.into()..][..plan.step_count.into()] {
            let code = self.config.code(step.check.as_ref()?, &words);
            if code.0 & Code::UNLABELLED.0 != 0 {
                return None;
            }
            each(Label(code.0 as u16), step.role);
        }
        Some(Glance { writes_vcc: plan.writes & plan::VCC != 0 })
    }
}
