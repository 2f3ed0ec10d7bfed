//! A listing as a row for each instruction.

use std::sync::Arc;

use gpuobj_analysis::listing::Listing;
use gpuobj_analysis::liveness::{Live, Solver};
use gpuobj_analysis::model::{Function, Routine};
use gpuobj_analysis::parallel;
use gpuobj_analysis::waits::Waits;
use gpuobj_isa::{Formatter, RegisterId, VgprBanks};
use gpuobj_symbolize::Symbolizer;
use serde::{Serialize, Serializer};

use super::Options;
use crate::input::Vendor;
use crate::symbolize::Frame;
use crate::{Error, Hex, Input, Item, Result};

/// How many rows are held at once for one function.
const ROWS_AT_ONCE: usize = 4096;

/// An instruction, or a word that is none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The code object's target.
    pub target: Arc<str>,
    /// The name of its kernel or function as mangled, or else of its section.
    pub function: Arc<str>,
    /// Where it starts.
    pub address: Hex,
    /// Its length in bytes.
    pub size: usize,
    /// Its text as in the listing, where a branch names its target.
    pub text: String,
    /// The label that the listing has before it.
    pub label: Option<String>,
    /// The registers whose old value matters to it, implicit ones included.
    #[serde(serialize_with = "names")]
    pub reads: Vec<RegisterId>,
    /// The registers that it may change.
    #[serde(serialize_with = "names")]
    pub writes: Vec<RegisterId>,
    /// With [`Options::live`], the VGPRs that are live before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live_vgprs: Option<u16>,
    /// The AGPRs likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live_agprs: Option<u16>,
    /// The numbered SGPRs likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live_sgprs: Option<u16>,
    /// With [`Options::live`], whether its function branches on flags, so that those are an estimate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live_is_estimate: Option<bool>,
    /// With [`Options::live`], if it is a wait: the instructions that it may be waiting for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waits_for: Option<Vec<Hex>>,
    /// With [`Options::source`], the functions around it, innermost first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frames: Option<Vec<Frame>>,
}

fn names<S: Serializer>(registers: &[RegisterId], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(registers.iter().map(RegisterId::to_string))
}

impl Input {
    /// A row for each instruction of the listing. With [`Options::live`], what the counts may miss
    /// is a warning.
    pub fn instructions(&self, options: &Options) -> Result<Vec<Row>> {
        let mut all = Vec::new();
        let take = |rows| {
            all.extend(rows);
            Ok(())
        };
        self.stream_instructions(options, |rows| rows, take)?;
        Ok(all)
    }

    /// Gives some rows at a time to `prepare` on some thread, and the results to `take` in order.
    #[doc(hidden)]
    pub fn stream_instructions<T: Send>(
        &self,
        options: &Options,
        prepare: impl Fn(Vec<Row>) -> T + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.for_each_listing(options, &[Vendor::Amd], |item, object, listing: Listing| {
            let symbolizer = options.source.then(|| self.symbolizer_for_lines(item, object));
            let opened = symbolizer.transpose().and_then(|it| Ok((it, listing.program()?)));
            let opened = self.reporter().tolerate(opened.map_err(|error| item.error(error)))?;
            let Some((symbolizer, program)) = opened else { return Ok(()) };
            let solver = options.live.then(|| Solver::new(&program));
            let maker = Maker { input: self, item, solver, symbolizer };
            let work = |routine: &Routine| maker.rows(&program.function(routine.id), &prepare);
            parallel::for_each(listing.routines(&program), work, |made| {
                made.warnings.iter().for_each(|warning| self.reporter().warn(warning));
                made.prepared.into_iter().try_for_each(&mut take)?;
                made.damage.map_or(Ok(()), |error| self.reporter().damage(item.error(error)))
            })
        })
    }
}

struct Maker<'a> {
    input: &'a Input,
    item: &'a Item,
    solver: Option<Solver<'a>>,
    symbolizer: Option<Symbolizer>,
}

/// What comes of one function.
struct Made<T> {
    prepared: Vec<T>,
    warnings: Vec<String>,
    damage: Option<Error>,
}

impl Maker<'_> {
    fn rows<T>(&self, function: &Function, prepare: impl Fn(Vec<Row>) -> T) -> Made<T> {
        let target = Arc::<str>::from(self.item.target_name());
        let name = Arc::<str>::from(&*function.routine().name);
        let liveness = self.solver.as_ref().map(|solver| solver.solve(function));
        let waits = liveness.as_ref().map(|_| Waits::new(function));
        let caveats = liveness.iter().flat_map(|liveness| liveness.caveats(function));
        let caveats = caveats.chain(waits.as_ref().and_then(Waits::caveat));
        let live_is_estimate = liveness.as_ref().map(|it| it.estimate(function).is_some());
        let mut waits = waits.iter().flat_map(Waits::awaited).peekable();
        let warning = |caveat| format!("{}: {name}: {caveat}", self.item.label());
        let mut made =
            Made { prepared: Vec::new(), warnings: caveats.map(warning).collect(), damage: None };

        let mut rows = Vec::new();
        let mut formatter = Formatter::new();
        let mut banks = VgprBanks::default();
        for block in function.blocks() {
            let mut label = function.is_labelled(block).then(|| block.id.to_string());
            for inst in function.insts_in(block.insts) {
                let effects = inst.instruction.map(|instruction| instruction.effects(banks));
                banks = inst.instruction.map_or(banks, |instruction| banks.after(&instruction));
                let live: Option<Live> =
                    liveness.as_ref().map(|liveness| liveness.counts()[inst.id]);
                let awaited =
                    waits.next_if(|(wait, _)| *wait == inst.id).map(|(_, awaited)| awaited);
                let frames = self.symbolizer.as_ref().map(|it| self.frames(it, inst.address));
                rows.push(Row {
                    target: target.clone(),
                    function: name.clone(),
                    address: Hex(inst.address),
                    size: inst.bytes.len(),
                    text: function.text(&inst, &mut formatter),
                    label: label.take(),
                    reads: effects.iter().flat_map(|effects| effects.reads()).collect(),
                    writes: effects.iter().flat_map(|effects| effects.writes()).collect(),
                    live_vgprs: live.map(|live| live.vgprs),
                    live_agprs: live.map(|live| live.agprs),
                    live_sgprs: live.map(|live| live.sgprs),
                    live_is_estimate,
                    waits_for: awaited
                        .map(|all| all.iter().map(|it| Hex(function.address(it.inst))).collect()),
                    frames: frames
                        .and_then(|it| it.map_err(|error| made.damage = Some(error)).ok()),
                });
                if rows.len() == ROWS_AT_ONCE {
                    made.prepared.push(prepare(std::mem::take(&mut rows)));
                }
            }
        }
        made.prepared.push(prepare(rows));
        made
    }

    fn frames(&self, symbolizer: &Symbolizer, address: u64) -> Result<Vec<Frame>> {
        let frames = symbolizer.frames(address)?;
        Ok(frames.iter().map(|frame| self.input.names().frame(frame)).collect())
    }
}
