//! How many registers hold a value that is still needed, before each instruction.
//!
//! A register is live where some path has written it and some path will read it. Vector registers
//! are followed lane by lane, as a compiler's register allocator follows them: a lane that an `if`
//! switches off skips to where it is switched on again, and takes its values with it.
//!
//! ```
//! use gpuobj_analysis::liveness::Solver;
//! use gpuobj_analysis::model::Program;
//!
//! # let file = gpuobj_object::Container::read("../../samples/saxpy.hipfb")?;
//! # let entry = file.entries().flatten().find(|entry| entry.is_for("gfx90a")).unwrap();
//! # let object = gpuobj_object::AmdObject::parse(entry.data().clone())?;
//! let program = Program::new(&object)?;
//! let solver = Solver::new(&program);
//! let function = program.function(program.routines()[0].id);
//! let liveness = solver.solve(&function);
//! let peak = liveness.peak(|live| live.vgprs).unwrap();
//! println!("{} VGPRs at {:#x}", liveness.counts()[peak].vgprs, function.address(peak));
//! assert_eq!(liveness.counts()[0].vgprs, 1, "a wave starts with the work-item's ID");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod calls;
mod caveats;
mod flags;
mod flow;
mod gather;
mod masks;
mod paths;
mod touches;

use std::sync::OnceLock;

use crate::model::{Function, InstId, Program};
use calls::{Signature, Signatures};
use masks::Masks;
use paths::Paths;
use touches::{Bits, File, Group, Touch, Touches};

/// The number of live registers in each file. A register counts if either half of it is live.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Live {
    /// Vector registers, without the AGPRs.
    pub vgprs: u16,
    /// Accumulation registers.
    pub agprs: u16,
    /// The numbered scalar registers, without `vcc` and the other named ones.
    pub sgprs: u16,
}

impl Live {
    /// The VGPRs and the AGPRs together.
    pub fn vectors(self) -> u16 {
        self.vgprs + self.agprs
    }

    fn max_each(self, other: Self) -> Self {
        Self {
            vgprs: self.vgprs.max(other.vgprs),
            agprs: self.agprs.max(other.agprs),
            sgprs: self.sgprs.max(other.sgprs),
        }
    }
}

/// The live registers of one function. [`Liveness::caveats`] says what they may miss, and
/// [`Liveness::estimate`] when they may differ from the compiler's.
#[derive(Clone, Debug)]
pub struct Liveness {
    counts: Vec<Live>,
    /// The instructions that pick registers by `m0`. Of such an array, only the first is seen.
    indexed: Vec<InstId>,
    /// The calls whose callee can't be read, or calls back.
    guessed_calls: Vec<InstId>,
    /// The first instruction that makes or tests a flag.
    first_flag: Option<InstId>,
}

impl Liveness {
    /// For each instruction, what is live just before it.
    pub fn counts(&self) -> &[Live] {
        &self.counts
    }

    /// The first instruction before which a count is at its highest, unless there are none.
    pub fn peak(&self, count: impl Fn(Live) -> u16) -> Option<InstId> {
        let highest = self.counts.iter().map(|&live| count(live)).max()?;
        self.counts.iter().position(|&live| count(live) == highest).map(InstId::new)
    }

    /// The highest count of each file. They need not be at the same instruction.
    pub fn most(&self) -> Live {
        self.counts.iter().copied().fold(Live::default(), Live::max_each)
    }

    /// The highest that a count gets in each of the function's loops, with the loops inside it.
    pub fn peaks_in_loops(&self, function: &Function, count: impl Fn(Live) -> u16) -> Vec<u16> {
        let mut peaks = vec![0; function.loops().len()];
        for block in function.blocks() {
            if let Some(id) = block.innermost_loop {
                let counts = self.counts[block.insts.indexes()].iter().map(|&live| count(live));
                peaks[id] = counts.fold(peaks[id], u16::max);
            }
        }
        for inner in function.loops().iter().rev() {
            if let Some(parent) = inner.parent {
                peaks[parent] = peaks[parent].max(peaks[inner.id]);
            }
        }
        peaks
    }
}

/// Works out the live registers of a program's functions, on any number of threads. At the first
/// call that it meets, it learns what each device function reads and writes.
pub struct Solver<'p> {
    program: &'p Program<'p>,
    signatures: OnceLock<Signatures>,
}

impl<'p> Solver<'p> {
    /// A solver that has done no work yet.
    pub fn new(program: &'p Program<'p>) -> Self {
        Self { program, signatures: OnceLock::new() }
    }

    /// The live registers of one of the program's functions, in time linear in its size.
    pub fn solve(&self, function: &Function) -> Liveness {
        let signatures = || self.signatures.get_or_init(|| Signatures::of(self.program));
        solve(function, &|target| signatures().get(self.program, target)).0
    }
}

fn solve(function: &Function, callees: calls::Callees) -> (Liveness, Signature) {
    let mut masks = Masks::default();
    let mut touches = Touches::collect(function, callees, &mut masks);
    let regions = masks.finish();
    let paths = Paths::new(function, &regions, &touches);
    let mut signature = Signature::default();
    let mut changes = vec![[0_i16; File::COUNT]; function.all().len() + 1];
    let arrivals = calls::Arrivals::of(function);
    for (group, touches, handovers) in touches.groups() {
        calls::guess_handovers(group, touches, handovers, &paths);
        let written = touches.iter().fold(0, |all, touch| all | touch.written);
        let read = count_group(group, touches, arrivals.written(group), &paths, &mut changes);
        signature.record(group, read, written);
    }

    let mut live = [0; File::COUNT];
    let counts = changes[..function.all().len()].iter().map(|change| {
        live = std::array::from_fn(|file| live[file] + change[file]);
        let [vgprs, agprs, sgprs] = live.map(|count| count as u16);
        Live { vgprs, agprs, sgprs }
    });
    let Touches { indexed, guessed_calls, .. } = touches;
    (
        Liveness {
            counts: counts.collect(),
            indexed,
            guessed_calls,
            first_flag: regions.first_flag,
        },
        signature,
    )
}

/// Adds a group's live registers to `changes`, which holds each count's difference from the one
/// before. It returns those that are live at the entry.
fn count_group(
    group: Group,
    touches: &mut [Touch],
    at_entry: Bits,
    paths: &Paths,
    changes: &mut [[i16; File::COUNT]],
) -> Bits {
    let file = group.file();
    let mut needs = vec![flow::Transfer::default(); paths.segments.len()];
    let mut writes = needs.clone();
    for (segment, touches) in paths.split(touches) {
        for touch in touches.iter().rev() {
            needs[segment].then(touch.killed, touch.read);
            writes[segment].then(0, touch.written);
        }
    }
    let written_before = paths.forward(&writes, at_entry, Bits::MAX);
    let after = paths.backward(&needs, file != File::Scalar);

    let mut live_at_entry = 0;
    for (segment, touches) in paths.split(touches) {
        // From here on `written` has only what is written for the first time, so it can be undone.
        let mut written = written_before[segment];
        for touch in touches.iter_mut() {
            touch.written &= !written;
            written |= touch.written;
        }
        let insts = paths.segments[segment].indexes();
        let paths::After { mut live, held } = after[segment];
        let mut count = touches::count((live | held) & written);
        changes[insts.end][file as usize] -= count;
        for touch in touches.iter().rev() {
            live = live & !touch.killed | touch.read;
            written &= !touch.written;
            let before = touches::count((live | held) & written);
            changes[touch.inst.index() + 1][file as usize] += count - before;
            count = before;
        }
        changes[insts.start][file as usize] += count;
        if segment == 0 {
            live_at_entry = live;
        }
    }
    live_at_entry
}
