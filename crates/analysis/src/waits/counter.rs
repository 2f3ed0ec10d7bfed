//! The counters of each generation, and the instructions that wait for them.

use std::fmt;

use gpuobj_isa::rules::wait_counts;
use gpuobj_isa::{Family, Instruction};
use gpuobj_target::Generation;

/// A hardware counter of accesses that have not finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Counter {
    /// Vector loads, and before gfx10 stores too: `vmcnt`, or `loadcnt` from gfx12.
    Load,
    /// Vector stores from gfx10: `vscnt`, or `storecnt` from gfx12.
    Store,
    /// Image samples from gfx12: `samplecnt`.
    Sample,
    /// Ray tracing from gfx12: `bvhcnt`.
    Bvh,
    /// Exports, and parameter and direct loads from LDS: `expcnt`.
    Export,
    /// LDS, and before gfx12 scalar memory and messages too: `lgkmcnt`, or `dscnt` from gfx12.
    Lds,
    /// Scalar memory and messages from gfx12: `kmcnt`.
    Scalar,
    /// Asynchronous copies to and from LDS on gfx125x: `asynccnt`.
    Async,
    /// Tensor copies on gfx125x: `tensorcnt`.
    Tensor,
}

impl Counter {
    const ALL: [Self; 9] = {
        use Counter::*;
        [Load, Sample, Bvh, Export, Lds, Scalar, Async, Tensor, Store]
    };

    /// Its name in the assembly of a generation.
    pub fn name(self, generation: Generation) -> &'static str {
        match (self, generation >= Generation::Gfx12) {
            (Self::Load, false) => "vmcnt",
            (Self::Load, true) => "loadcnt",
            (Self::Store, false) => "vscnt",
            (Self::Store, true) => "storecnt",
            (Self::Lds, false) => "lgkmcnt",
            (Self::Lds, true) => "dscnt",
            (Self::Sample, _) => "samplecnt",
            (Self::Bvh, _) => "bvhcnt",
            (Self::Export, _) => "expcnt",
            (Self::Scalar, _) => "kmcnt",
            (Self::Async, _) => "asynccnt",
            (Self::Tensor, _) => "tensorcnt",
        }
    }

    /// The most accesses that it can count.
    pub(super) fn limit(self, generation: Generation) -> u8 {
        let [vm, _, lgkm] = wait_counts(u32::MAX, generation).map(|(count, _)| count as u8);
        match self {
            Self::Load => vm,
            Self::Lds => lgkm,
            Self::Export | Self::Bvh => 7,
            Self::Scalar => 31,
            _ => 63,
        }
    }
}

/// For each counter, how many accesses may remain when the wave goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait([u8; Counter::ALL.len()]);

impl Wait {
    /// It waits for nothing.
    pub const NONE: Self = Self([u8::MAX; _]);
    /// It waits for everything.
    pub const ALL: Self = Self([0; _]);

    /// How many accesses may remain in a counter, or `None` if any number may.
    pub fn count(self, counter: Counter) -> Option<u8> {
        Some(self.0[counter as usize]).filter(|&count| count != u8::MAX)
    }

    /// The wait that also lets no more than `count` remain in a counter.
    #[must_use]
    pub fn and(mut self, counter: Counter, count: u8) -> Self {
        self.0[counter as usize] = self.0[counter as usize].min(count);
        self
    }

    /// The wait that an instruction makes, if it makes one.
    pub(super) fn of(
        instruction: &Instruction,
        bytes: &[u8],
        generation: Generation,
    ) -> Option<Self> {
        use Counter::*;
        let word = u32::from_le_bytes(*bytes.first_chunk()?);
        let one = |counter, count: u32| Self::NONE.and(counter, (count & 63) as u8);
        if instruction.family() == Family::Vinterp {
            return Some(one(Export, word >> 8 & 7));
        }
        let name = instruction.mnemonic().strip_prefix("s_wait")?;
        Some(match name {
            "cnt" if generation < Generation::Gfx12 => {
                let [vm, exp, lgkm] = wait_counts(word, generation).map(|(count, _)| count as u8);
                Self::NONE.and(Load, vm).and(Export, exp).and(Lds, lgkm)
            }
            "cnt" | "_idle" => Self::ALL,
            "cnt_vmcnt" | "_loadcnt" => one(Load, word),
            "cnt_vscnt" | "_storecnt" => one(Store, word),
            "cnt_expcnt" | "_expcnt" => one(Export, word),
            "cnt_lgkmcnt" | "_dscnt" => one(Lds, word),
            "_samplecnt" => one(Sample, word),
            "_bvhcnt" => one(Bvh, word),
            "_kmcnt" => one(Scalar, word),
            "_asynccnt" => one(Async, word),
            "_tensorcnt" => one(Tensor, word),
            "_loadcnt_dscnt" => one(Load, word >> 8).and(Lds, (word & 63) as u8),
            "_storecnt_dscnt" => one(Store, word >> 8).and(Lds, (word & 63) as u8),
            _ => return None,
        })
    }

    /// The assembly for it, such as `s_waitcnt vmcnt(2) lgkmcnt(0)`. Several instructions have `; `
    /// between them.
    pub fn assembly(self, generation: Generation) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let mut is_first = true;
            // Before gfx12 the stores have an instruction of their own, so they go last.
            for counter in Counter::ALL {
                let Some(count) = self.count(counter) else { continue };
                let name = counter.name(generation);
                let gap = if is_first { "" } else { "; " };
                match counter {
                    _ if generation >= Generation::Gfx12 => {
                        write!(f, "{gap}s_wait_{name} {count:#x}")?
                    }
                    Counter::Store => write!(f, "{gap}s_waitcnt_{name} null, {count:#x}")?,
                    _ if is_first => write!(f, "s_waitcnt {name}({count})")?,
                    _ => write!(f, " {name}({count})")?,
                }
                is_first = false;
            }
            Ok(())
        })
    }
}
