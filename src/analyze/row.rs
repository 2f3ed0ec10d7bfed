//! What is found out about one kernel.

use std::sync::OnceLock;

use gpuobj_analysis::liveness::{Live, Liveness, Solver};
use gpuobj_analysis::model::{Function, InstId, Program, RoutineId};
use gpuobj_analysis::profile::{self, Opcode, Opcodes, Profile, SourceRange, SpillKind, Work};
use gpuobj_object::Kernel;
use gpuobj_symbolize::{Calls, Symbolizer};
use gpuobj_target::Advice;
use serde::Serialize;

use super::Concern;
use crate::input::Names;
use crate::launch::Launches;
use crate::symbolize::Frame;
use crate::{Hex, kernels};

/// One kernel's live registers, loops and spills. The code of the functions that it calls is not in it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// Its name, target, resources and occupancy.
    #[serde(flatten)]
    pub kernel: kernels::Row,
    /// Why it deserves a look, if it does.
    pub concern: Option<Concern>,
    /// The most VGPRs that are live at once, without the AGPRs.
    pub peak_vgprs: u16,
    /// The most AGPRs that are live at once.
    pub peak_agprs: u16,
    /// The most VGPRs and AGPRs that are live together.
    pub peak_vectors: u16,
    /// The most SGPRs that are live at once, without `vcc` and the other named ones.
    pub peak_sgprs: u16,
    /// The first instruction before which `peak_vgprs` are live.
    pub peak_address: Hex,
    /// The functions around that instruction, innermost first.
    pub peak_frames: Vec<Frame>,
    /// The label of the innermost loop around it.
    pub peak_loop: Option<String>,
    /// The count of vector registers that would gain a wave, if they are among what holds it back.
    pub next_wave: Option<NextWave>,
    /// All of its instructions.
    #[serde(flatten)]
    pub counts: Counts,
    /// Its instructions that are in no loop.
    pub outside_loops: Counts,
    /// Its loops, each before those inside it.
    pub loops: Vec<Loop>,
    /// How many calls it has.
    pub calls: usize,
    /// A sentence for each way in which all this may be incomplete.
    pub unknown: Vec<String>,
    /// Why the live counts may differ from the compiler's, if they may.
    pub estimate: Option<String>,
    /// For each instruction in order, what is live before it.
    #[serde(skip)]
    pub live: Vec<Live>,
    /// The instructions that spill, in order.
    #[serde(skip)]
    pub spills: Vec<Spill>,
}

/// A step up in occupancy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NextWave {
    /// The waves per SIMD after it.
    pub waves: u32,
    /// The most vector registers that allow it, counted as [`kernels::Row::vgprs`] is.
    pub vgprs: u32,
    /// Whether that is all it takes. Otherwise the kernel must also use less LDS or other registers.
    pub is_enough: bool,
}

/// One loop of a kernel.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Loop {
    /// The label of its head, as in listings.
    pub label: String,
    /// 1 for a loop that is in no other.
    pub depth: usize,
    /// Where its first byte is.
    pub address: Hex,
    /// Where its last byte ends. Blocks that are not in the loop may lie between.
    pub end_address: Hex,
    /// The same extent as positions in [`Row::live`].
    #[serde(skip)]
    pub positions: std::ops::Range<usize>,
    /// Where it comes from, if there is debug information.
    pub source: Option<Lines>,
    /// The most VGPRs that are live at once in it.
    pub peak_vgprs: u16,
    /// The most VGPRs and AGPRs that are live together in it.
    pub peak_vectors: u16,
    /// Its instructions, with those of the loops inside it.
    #[serde(flatten)]
    pub counts: Counts,
}

/// Lines of a source file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Lines {
    /// The path on the machine that compiled it.
    pub file: String,
    /// From 1.
    pub first_line: u32,
    /// The last line that is included.
    pub last_line: u32,
}

/// Some instructions, counted. [`gpuobj_analysis::profile::Spill`] says how spills are told.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// How many there are.
    pub instructions: usize,
    /// Each mnemonic with its count and its kind of work, the most frequent first.
    #[serde(serialize_with = "by_mnemonic")]
    pub mnemonics: Vec<Opcode>,
    /// How many store vector registers to scratch memory.
    pub spill_stores: usize,
    /// How many load them back.
    pub spill_loads: usize,
    /// How many put a scalar register into a lane of a VGPR.
    pub sgpr_spill_stores: usize,
    /// How many take one out.
    pub sgpr_spill_loads: usize,
}

fn by_mnemonic<S: serde::Serializer>(opcodes: &[Opcode], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(opcodes.iter().map(|opcode| (opcode.mnemonic, opcode.count)))
}

/// An instruction that spills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spill {
    /// Where it is.
    pub address: Hex,
    /// Its position in [`Row::live`].
    pub position: usize,
    /// What it does.
    pub kind: SpillKind,
    /// How many loops it is in.
    pub loop_depth: usize,
}

impl Counts {
    /// The number of instructions that do one kind of work.
    pub fn of(&self, work: Work) -> usize {
        self.mnemonics.iter().filter(|opcode| opcode.work == work).map(|opcode| opcode.count).sum()
    }
}

impl From<&profile::Counts> for Counts {
    fn from(counts: &profile::Counts) -> Self {
        Self {
            instructions: counts.instructions(),
            mnemonics: counts.opcodes().to_vec(),
            spill_stores: counts.spills(SpillKind::Store),
            spill_loads: counts.spills(SpillKind::Load),
            sgpr_spill_stores: counts.spills(SpillKind::ScalarStore),
            sgpr_spill_loads: counts.spills(SpillKind::ScalarLoad),
        }
    }
}

/// A kernel that has code.
pub(super) struct Subject<'a> {
    pub kernel: &'a Kernel<'a>,
    pub routine: RoutineId,
}

/// What the kernels of one code object share.
pub(super) struct Context<'a> {
    pub program: &'a Program<'a>,
    pub solver: Solver<'a>,
    pub symbolizer: Symbolizer,
    pub launches: &'a Launches<'a>,
    pub names: &'a Names,
    /// The first. The rows then go without source lines.
    pub dwarf_error: OnceLock<gpuobj_symbolize::Error>,
}

impl Context<'_> {
    pub fn row(
        &self,
        &Subject { kernel, routine }: &Subject,
        opcodes: &mut Opcodes,
    ) -> crate::Result<Row> {
        let function = self.program.function(routine);
        let liveness = self.solver.solve(&function);
        let profile = Profile::with(opcodes, &function, Some(&kernel.resources));
        let most = liveness.most();
        let peak = liveness.peak(|live| live.vgprs).unwrap_or(InstId::new(0));
        let loop_around = |inst| Some(&function.loops()[function.block_of(inst).innermost_loop?]);
        let spills = profile.spills().iter().map(|spill| Spill {
            address: Hex(function.address(spill.inst)),
            position: spill.inst.index(),
            kind: spill.kind,
            loop_depth: loop_around(spill.inst).map_or(0, |around| around.depth),
        });
        let mut calls = self.symbolizer.calls();
        let mut row = Row {
            kernel: self.launches.row(kernel)?,
            concern: None,
            peak_vgprs: most.vgprs,
            peak_agprs: most.agprs,
            peak_vectors: liveness.counts().iter().map(|live| live.vectors()).max().unwrap_or(0),
            peak_sgprs: most.sgprs,
            peak_address: Hex(function.address(peak)),
            peak_frames: self.frames(&mut calls, function.address(peak)),
            peak_loop: loop_around(peak).map(|around| around.head.to_string()),
            next_wave: self.next_wave(kernel),
            counts: profile.whole().into(),
            outside_loops: profile.outside_loops().into(),
            loops: self.loops(&function, &profile, &liveness, &mut calls),
            calls: function.calls().len(),
            unknown: liveness.caveats(&function),
            estimate: liveness.estimate(&function),
            live: liveness.counts().to_vec(),
            spills: spills.collect(),
        };
        row.concern = Concern::of(&row, self.program.processor());
        Ok(row)
    }

    fn tolerate<T: Default>(&self, result: Result<T, gpuobj_symbolize::Error>) -> T {
        result.map_err(|error| self.dwarf_error.set(error)).unwrap_or_default()
    }

    fn frames(&self, calls: &mut Calls, address: u64) -> Vec<Frame> {
        let frames = self.tolerate(calls.frames(address));
        frames.iter().map(|frame| self.names.frame(frame)).collect()
    }

    fn next_wave(&self, kernel: &Kernel) -> Option<NextWave> {
        let usage = self.launches.usage(kernel)?;
        let Advice::Save(gain) = self.program.processor().advice(&usage) else { return None };
        (gain.vgprs > 0).then(|| NextWave {
            waves: gain.waves,
            vgprs: usage.vgprs - gain.vgprs,
            is_enough: [gain.agprs, gain.sgprs, gain.lds_bytes] == [0; 3],
        })
    }

    fn loops(
        &self,
        function: &Function,
        profile: &Profile,
        liveness: &Liveness,
        calls: &mut Calls,
    ) -> Vec<Loop> {
        let peaks = liveness.peaks_in_loops(function, |live| live.vgprs);
        let vector_peaks = liveness.peaks_in_loops(function, Live::vectors);
        let sources = self.tolerate(profile::loop_sources(function, calls));
        let lines = |source: &SourceRange| Lines {
            file: source.file.to_owned(),
            first_line: *source.lines.start(),
            last_line: *source.lines.end(),
        };
        let position = |address| function.inst_at(address).unwrap_or(function.all().end).index();
        let loops = function.loops().iter().zip(profile.loops()).map(|(each, counted)| Loop {
            label: each.head.to_string(),
            depth: each.depth,
            address: Hex(counted.addresses.start),
            end_address: Hex(counted.addresses.end),
            positions: position(counted.addresses.start)..position(counted.addresses.end),
            source: sources.get(each.id.index()).and_then(Option::as_ref).map(lines),
            peak_vgprs: peaks[each.id],
            peak_vectors: vector_peaks[each.id],
            counts: (&counted.counts).into(),
        });
        loops.collect()
    }
}
