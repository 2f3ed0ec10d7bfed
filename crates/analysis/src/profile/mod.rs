//! What a function is made of: its opcodes by count, loop by loop, and where it spills.
//!
//! These are counts of the code. Nothing here knows how often a loop runs.
//!
//! ```
//! use gpuobj_analysis::model::Program;
//! use gpuobj_analysis::profile::{Profile, Work};
//!
//! # let file = gpuobj_object::Container::read("../../samples/saxpy.hipfb")?;
//! # let entry = file.entries().flatten().find(|entry| entry.is_for("gfx90a")).unwrap();
//! # let object = gpuobj_object::AmdObject::parse(entry.data().clone())?;
//! let program = Program::new(&object)?;
//! let reduce = program.routines().iter().find(|routine| routine.name.contains("reduce")).unwrap();
//! let profile = Profile::of(&program.function(reduce.id), None);
//! assert!(profile.loops().iter().any(|each| each.counts.of(Work::Barrier) > 0));
//! assert!(profile.spills().is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod opcodes;
mod source;
mod spills;
mod work;

use std::ops::Range;

use gpuobj_object::Resources;

use crate::model::{Function, LoopId};
#[doc(hidden)]
pub use opcodes::Opcodes;
pub use source::{SourceRange, loop_sources};
pub use spills::{Spill, SpillKind};
pub use work::Work;

/// A function's instructions, counted.
#[derive(Clone, Debug)]
pub struct Profile {
    whole: Counts,
    outside_loops: Counts,
    loops: Vec<LoopProfile>,
    spills: Vec<Spill>,
}

/// A loop's instructions, counted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoopProfile {
    /// Which loop.
    pub id: LoopId,
    /// From its first byte to its last. Blocks that are not in the loop may lie between.
    pub addresses: Range<u64>,
    /// Its instructions, with those of the loops inside it.
    pub counts: Counts,
}

/// Some instructions, counted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    opcodes: Vec<Opcode>,
    spills: [usize; SpillKind::COUNT],
}

/// The instructions that have one mnemonic. A dual instruction counts as its first half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Opcode {
    /// As in a listing, or `.long` for words that are no instruction.
    pub mnemonic: &'static str,
    /// What they do.
    pub work: Work,
    /// How many there are.
    pub count: usize,
}

impl Counts {
    /// The opcodes, the most frequent first and otherwise by name.
    pub fn opcodes(&self) -> &[Opcode] {
        &self.opcodes
    }

    /// The number of instructions.
    pub fn instructions(&self) -> usize {
        self.opcodes.iter().map(|opcode| opcode.count).sum()
    }

    /// The number of instructions that do one kind of work.
    pub fn of(&self, work: Work) -> usize {
        self.opcodes.iter().filter(|opcode| opcode.work == work).map(|opcode| opcode.count).sum()
    }

    /// The number of instructions that spill in one way.
    pub fn spills(&self, kind: SpillKind) -> usize {
        self.spills[kind as usize]
    }
}

impl Profile {
    /// Counts a function. A kernel's `resources` tell spills from private variables: see [`Spill`].
    pub fn of(function: &Function, resources: Option<&Resources>) -> Self {
        Self::with(&mut Opcodes::default(), function, resources)
    }

    /// As [`Profile::of`], and faster when many functions share the `opcodes`.
    #[doc(hidden)]
    pub fn with(opcodes: &mut Opcodes, function: &Function, resources: Option<&Resources>) -> Self {
        let mut finder = spills::Finder::new(function, resources);
        let mut numbers = Vec::with_capacity(function.all().len());
        for (id, &form) in function.all().iter().zip(function.forms()) {
            let number = opcodes.number(form, || function.inst(id).instruction);
            numbers.push(number);
            if opcodes.may_spill(number) {
                finder.consider(&function.inst(id));
            }
        }
        let spills = finder.finish();

        // The code in no loop comes after the loops.
        let outside = function.loops().len();
        let place = |id: Option<LoopId>| id.map_or(outside, LoopId::index);
        let mut tallies = vec![Tally::default(); outside + 1];
        for spill in &spills {
            tallies[place(function.block_of(spill.inst).innermost_loop)].spills
                [spill.kind as usize] += 1;
        }
        for block in function.blocks() {
            let tally = &mut tallies[place(block.innermost_loop)];
            tally.opcodes.resize(opcodes.len(), 0);
            tally.cover(&block.addresses);
            for &number in &numbers[block.insts.indexes()] {
                tally.opcodes[usize::from(number)] += 1;
            }
        }

        let outside_loops = tallies[outside].counts(opcodes);
        let mut loops = Vec::with_capacity(outside);
        for each in function.loops().iter().rev() {
            let tally = std::mem::take(&mut tallies[each.id]);
            tallies[place(each.parent)].absorb(&tally);
            let counts = tally.counts(opcodes);
            loops.push(LoopProfile {
                id: each.id,
                addresses: tally.addresses.unwrap_or(0..0),
                counts,
            });
        }
        loops.reverse();
        Self { whole: tallies[outside].counts(opcodes), outside_loops, loops, spills }
    }

    /// All of its instructions.
    pub fn whole(&self) -> &Counts {
        &self.whole
    }

    /// The instructions that are in no loop.
    pub fn outside_loops(&self) -> &Counts {
        &self.outside_loops
    }

    /// Each of [`Function::loops`].
    pub fn loops(&self) -> &[LoopProfile] {
        &self.loops
    }

    /// The instructions that spill, in order.
    pub fn spills(&self) -> &[Spill] {
        &self.spills
    }
}

#[derive(Clone, Default)]
struct Tally {
    /// By the opcode's number.
    opcodes: Vec<u32>,
    spills: [usize; SpillKind::COUNT],
    addresses: Option<Range<u64>>,
}

impl Tally {
    fn counts(&self, opcodes: &Opcodes) -> Counts {
        Counts { opcodes: opcodes.ranked(&self.opcodes), spills: self.spills }
    }

    fn cover(&mut self, more: &Range<u64>) {
        let covered = self.addresses.get_or_insert(more.clone());
        *covered = covered.start.min(more.start)..covered.end.max(more.end);
    }

    fn absorb(&mut self, inner: &Self) {
        self.opcodes.resize(inner.opcodes.len(), 0);
        self.opcodes.iter_mut().zip(&inner.opcodes).for_each(|(sum, count)| *sum += count);
        self.spills.iter_mut().zip(inner.spills).for_each(|(sum, count)| *sum += count);
        inner.addresses.iter().for_each(|addresses| self.cover(addresses));
    }
}
