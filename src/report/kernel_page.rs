//! One kernel's code, loops, graph and source.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gpuobj_analysis::listing::{Sources, own_frame};
use gpuobj_analysis::model::{Function, Program};
use gpuobj_analysis::parallel;
use gpuobj_object::{CodeObject, Kernel};
use serde::Serialize;

use super::excerpts::{self, Excerpt};
use super::packing::{Columns, pack};
use super::stacks::Stacks;
use super::table::Table;
use crate::analyze::{self, SpillKind};
use crate::cfg::{self, Detail, Graph};
use crate::symbolize::Frame;
use crate::{Error, Hex, Input, Item, Opener, Reporter, Result, Sink, disasm};

/// A page that is ready for the file.
pub(super) struct Page {
    /// Its kernel's position in the table.
    pub entry: usize,
    pub packed: String,
    /// The files that it has lines of.
    pub source_files: Vec<String>,
}

/// What the script reads when the page is opened. `page/types.d.ts` describes it from the other side.
#[derive(Serialize)]
struct Contents<'a> {
    /// It was made without the launch, so the script takes occupancy and advice from the table.
    analysis: &'a analyze::Row,
    /// Each mnemonic's kind of work.
    work: BTreeMap<&'a str, &'static str>,
    spills: Vec<(Hex, &'static str)>,
    instructions: Columns,
    frames: Columns,
    blocks: Columns,
    graph: Drawing,
    files: &'a [Excerpt],
}

/// An instruction, with a place among the page's frames instead of frames of its own.
#[derive(Serialize)]
struct Instruction {
    #[serde(flatten)]
    row: disasm::Row,
    frame: Option<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Drawing {
    Svg(String),
    /// Why there is none.
    Refused(String),
}

/// Passes on damage alone. A page shows its own warnings: what is unknown, and that it has no source.
struct DamageOnly(Reporter);

impl Sink for DamageOnly {
    fn damage(&self, error: Error) {
        // It fails only without a sink, and a report always listens.
        _ = self.0.damage(error);
    }

    fn warning(&self, _: &str) {}
}

/// The pages of the kernels at some positions in the table.
pub(super) fn all(
    input: &Input,
    table: &Table,
    wanted: &BTreeSet<usize>,
    sources: Option<&Sources>,
) -> Result<Vec<Page>> {
    let pages_in = |item: &Item, object: &Arc<dyn CodeObject>| {
        let launches = input.launches(item, &**object)?;
        let mut kernels = Vec::new();
        for kernel in object.kernels()? {
            if let Some(entry) = table.position(item, &kernel.name).filter(|at| wanted.contains(at))
                && launches.row(&kernel)? == table.entries[entry].kernel
            {
                kernels.push((entry, kernel));
            }
        }
        if kernels.is_empty() {
            return Ok(Vec::new());
        }
        let opener = Opener::new().sink(Arc::new(DamageOnly(input.reporter().clone())));
        let alone = opener.open_bytes(&item.label(), item.entry.data().clone());
        of_object(alone, &**object, &kernels, sources)
    };
    let mut pages = Vec::new();
    input.for_each_object(pages_in, crate::input::gather(&mut pages))?;
    pages.sort_by_key(|page| page.entry);
    pages.dedup_by_key(|page| page.entry);
    Ok(pages)
}

/// `input` is the code object alone, since no filter tells it from others of the same target.
fn of_object(
    input: Input,
    object: &dyn CodeObject,
    kernels: &[(usize, Kernel)],
    sources: Option<&Sources>,
) -> Result<Vec<Page>> {
    let input = kernels.iter().fold(input, |input, (_, kernel)| input.kernel(&kernel.name));
    let analyses = input.analyze()?;
    let analyses = BTreeMap::from_iter(analyses.iter().map(|row| (&*row.kernel.name, row)));
    let options = disasm::Options { live: true, source: true, ..Default::default() };
    let mut instructions = input.instructions(&options)?;
    instructions.sort_by_key(|row| row.address);
    instructions.iter_mut().filter_map(|row| row.frames.as_mut()).for_each(end_at_own_frame);

    let program = Program::new(object)?;
    let page = |(entry, kernel): &(usize, Kernel)| -> Result<Option<Page>> {
        let function = program.function_at(kernel.code.start)?;
        let position = |address| instructions.partition_point(|row| row.address < Hex(address));
        let code = &function.routine().code;
        let instructions = &instructions[position(code.start)..position(code.end)];
        let analysis = analyses.get(&*kernel.name).filter(|_| !instructions.is_empty());
        Ok(analysis.map(|it| Page::new(*entry, kernel, &function, it, instructions, sources)))
    };
    let mut pages = Vec::new();
    parallel::for_each(kernels, page, |page| page.map(|page| pages.extend(page)))?;
    Ok(pages)
}

fn end_at_own_frame(frames: &mut Vec<Frame>) {
    let own = own_frame(frames, |frame| frame.function.as_deref());
    let own = own.and_then(|own| frames.iter().position(|frame| std::ptr::eq(frame, own)));
    frames.truncate(own.map_or(0, |at| at + 1));
}

fn spill_name(kind: SpillKind) -> &'static str {
    match kind {
        SpillKind::Store => "store",
        SpillKind::Load => "load",
        SpillKind::ScalarStore => "scalar_store",
        _ => "scalar_load",
    }
}

impl Instruction {
    fn new<'a>(row: &'a disasm::Row, stacks: &mut Stacks<'a>) -> Self {
        // The page is of one function, whose long name every row would otherwise repeat.
        let own = disasm::Row {
            target: Arc::default(),
            function: Arc::default(),
            text: row.text.clone(),
            label: row.label.clone(),
            reads: row.reads.clone(),
            writes: row.writes.clone(),
            waits_for: row.waits_for.clone(),
            live_is_estimate: None,
            frames: None,
            ..*row
        };
        Self { row: own, frame: stacks.add(row.frames.as_deref().unwrap_or_default()) }
    }
}

impl Page {
    fn new(
        entry: usize,
        kernel: &Kernel,
        function: &Function,
        analysis: &analyze::Row,
        instructions: &[disasm::Row],
        sources: Option<&Sources>,
    ) -> Self {
        let graph = Graph::of(function, Some(&kernel.resources));
        let files = excerpts::of(instructions, sources);
        let mut stacks = Stacks::default();
        let instructions =
            instructions.iter().map(|row| Instruction::new(row, &mut stacks)).collect();
        let opcodes = analysis.counts.mnemonics.iter();
        let packed = pack(&Contents {
            analysis,
            work: opcodes.map(|opcode| (opcode.mnemonic, opcode.work.name())).collect(),
            spills: analysis.spills.iter().map(|it| (it.address, spill_name(it.kind))).collect(),
            instructions,
            frames: stacks.columns(),
            blocks: cfg::rows(&graph).iter().collect(),
            graph: match graph.to_svg(Detail::Summary) {
                // Packing would show its line breaks, as it does a name's.
                Ok(svg) => Drawing::Svg(svg.replace('\n', "")),
                Err(error) => Drawing::Refused(error.to_string()),
            },
            files: &files,
        });
        let read = files.into_iter().filter(|file| file.lines.is_some());
        Self { entry, packed, source_files: read.map(|file| file.path).collect() }
    }
}
