//! What went wrong and where: the waves by pc and stop reason.

use std::collections::BTreeSet;
use std::io::{self, Write};

use gpuobj_debug::{CoreDump, DumpedWave, Locator, Place, SourceFrame, WaveGroup};
use gpuobj_demangle::demangle;

use crate::output::style::{BAD, DIM, HEADING, paint};
use crate::output::{Column, Table, escape};

/// How many of a group's waves are named.
const NAMED_WAVES: usize = 8;

/// How many of the first groups are shown with their instructions. The others get a row each.
pub fn detailed(groups: &[WaveGroup]) -> usize {
    match groups.iter().take_while(|group| !group.stop_reasons.is_empty()).count() {
        0 => groups.len().min(3),
        faults => faults.min(10),
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The mangled names of the kernels that these waves were launched for.
pub fn kernels(dump: &CoreDump, locator: &mut Locator, waves: &[usize]) -> BTreeSet<String> {
    let mut packets = BTreeSet::new();
    let waves = waves.iter().map(|&index| &dump.waves()[index]);
    waves
        .filter(|wave| packets.insert(wave.dispatch.map(|dispatch| dispatch.packet_address)))
        .filter_map(|wave| locator.kernel(wave))
        .collect()
}

/// `file:line:column`, as far as they are known.
fn source(frame: &SourceFrame) -> Option<String> {
    let numbers = [frame.line, frame.column].into_iter().map_while(|number| number);
    Some(numbers.fold(frame.file.clone()?, |text, number| format!("{text}:{number}")))
}

/// A function and an offset into it, or else an address in the code object.
pub fn function_cell(dump: &CoreDump, place: &Place, pc: u64) -> String {
    match (&place.function, place.code_object) {
        (Some((name, offset)), _) => format!("{}+{offset:#x}", demangle(name)),
        (None, Some(index)) => {
            format!("code object {index}+{:#x}", pc - dump.code_objects()[index].load_bias)
        }
        (None, None) => String::new(),
    }
}

pub fn source_cell(place: &Place) -> String {
    place.frames.first().and_then(source).unwrap_or_default()
}

fn wave_numbers(waves: &[usize], most: usize) -> String {
    let named: Vec<_> = waves.iter().take(most).map(usize::to_string).collect();
    let more = waves.len() - named.len();
    named.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// One indented line with a label.
pub fn write_fact(out: &mut impl Write, label: &str, text: &str) -> io::Result<()> {
    writeln!(out, "  {} {}", paint(DIM, format_args!("{label:11}")), escape(text))
}

/// Says where some waves that share a pc are, and shows the instructions there.
pub fn write_place(
    out: &mut impl Write,
    dump: &CoreDump,
    locator: &mut Locator,
    waves: &[usize],
    context: usize,
) -> io::Result<()> {
    let first: &DumpedWave = &dump.waves()[waves[0]];
    let (pc, place) = (first.wave.pc(), locator.place(first.wave.pc()));
    let mut kernels = kernels(dump, locator, waves);
    let is_in_kernel = place.function.as_ref().is_some_and(|(name, _)| kernels.remove(name));
    for kernel in kernels {
        write_fact(out, "kernel", &demangle(&kernel))?;
    }
    if place.function.is_some() {
        let label = if is_in_kernel { "kernel" } else { "function" };
        write_fact(out, label, &function_cell(dump, &place, pc))?;
    }
    let mut label = "source";
    for (frame, at) in place.frames.iter().filter_map(|frame| Some((frame, source(frame)?))) {
        match frame.function.as_deref().filter(|_| place.frames.len() > 1) {
            Some(name) => write_fact(out, label, &format!("{at} in {}", demangle(name)))?,
            None => write_fact(out, label, &at)?,
        }
        label = "inlined at";
    }
    match place.code_object.map(|index| &dump.code_objects()[index]) {
        Some(loaded) => {
            let uri = loaded.uri.as_deref().unwrap_or_default();
            write_fact(
                out,
                "code object",
                &format!("{uri}, address {:#x}", pc - loaded.load_bias),
            )?;
        }
        None => write_fact(out, "code object", "none is known at this address")?,
    }

    for line in locator.instructions(first, context) {
        let text = match line.instruction {
            Some(instruction) => instruction.to_string(),
            None => "(invalid instruction)".into(),
        };
        if line.address == pc {
            writeln!(out, "  {}", paint(HEADING, format_args!("=> {pc:#x}  {text}")))?;
        } else {
            writeln!(out, "     {}  {text}", paint(DIM, format_args!("{:#x}", line.address)))?;
        }
    }
    Ok(())
}

pub fn write(
    out: &mut impl Write,
    dump: &CoreDump,
    locator: &mut Locator,
    context: usize,
) -> io::Result<()> {
    let groups = dump.groups();
    let (shown, rest) = groups.split_at(detailed(&groups));
    if groups.first().is_none_or(|group| group.stop_reasons.is_empty()) {
        let verdict =
            if groups.is_empty() { "No waves were read." } else { "No wave has a stop reason." };
        writeln!(out, "{}\n", paint(HEADING, verdict))?;
    }
    for group in shown {
        let (waves, pc) = (count(group.waves.len(), "wave"), group.pc);
        if !group.stop_reasons.is_empty() {
            write!(out, "{}: ", paint(BAD.bold(), group.stop_reasons))?;
        }
        writeln!(out, "{}", paint(HEADING, format_args!("{waves} at {pc:#x}")))?;
        write_fact(out, "waves", &wave_numbers(&group.waves, NAMED_WAVES))?;
        write_place(out, dump, locator, &group.waves, context)?;
        writeln!(out)?;
    }

    let mut table = Table::new([
        Column::number("OTHER WAVES"),
        Column::text("PC"),
        Column::text("STOP REASONS"),
        Column::number("FIRST").optional(),
        Column::name("FUNCTION"),
        Column::path("SOURCE"),
    ]);
    for group in rest {
        let place = locator.place(group.pc);
        table.push([
            group.waves.len().to_string(),
            format!("{:#x}", group.pc),
            group.stop_reasons.to_string(),
            group.waves[0].to_string(),
            function_cell(dump, &place, group.pc),
            source_cell(&place),
        ]);
    }
    table.write(out)?;
    if !table.is_empty() {
        writeln!(out)?;
    }
    write_process(out, dump)
}

pub fn code_objects(dump: &CoreDump) -> Table {
    let mut table =
        Table::new([Column::number("CODE OBJECT"), Column::text("LOAD BIAS"), Column::path("URI")]);
    for (index, loaded) in dump.code_objects().iter().enumerate() {
        let uri = loaded.uri.clone().unwrap_or_default();
        table.push([index.to_string(), format!("{:#x}", loaded.load_bias), uri]);
    }
    table
}

/// The GPUs and queues, with what the driver recorded against them.
fn write_process(out: &mut impl Write, dump: &CoreDump) -> io::Result<()> {
    let exceptions = |names: String| match names.is_empty() {
        true => names,
        false => format!("; the driver reports {}", paint(BAD, names)),
    };
    let (mut on_agent, mut on_queue) = (vec![0; dump.agents().len()], vec![0; dump.queues().len()]);
    for wave in dump.waves() {
        on_agent[wave.agent] += 1;
        on_queue[wave.queue] += 1;
    }
    for (agent, waves) in dump.agents().iter().zip(on_agent) {
        let processor = agent.processor().map_or("unknown processor", |processor| processor.name());
        let (xccs, waves) = (count(agent.xccs as usize, "XCC"), count(waves, "wave"));
        let faults = exceptions(agent.exceptions.to_string());
        writeln!(out, "GPU {}: {processor}, {xccs}, {waves}{faults}", agent.gpu_id)?;
    }
    for (queue, waves) in dump.queues().iter().zip(on_queue) {
        let faults = exceptions(queue.exceptions.to_string());
        if waves > 0 || !faults.is_empty() {
            let (id, gpu, waves) = (queue.queue_id, queue.gpu_id, count(waves, "wave"));
            writeln!(out, "queue {id} of GPU {gpu}: {waves}{faults}")?;
        }
    }
    let totals = [
        count(dump.waves().len(), "wave"),
        count(dump.queues().len(), "queue"),
        count(dump.code_objects().len(), "code object"),
    ];
    write!(out, "{} in all", totals.join(", "))?;
    match dump.queues().iter().filter(|queue| !queue.is_aql).count() {
        0 => writeln!(out),
        others => writeln!(out, "; no waves are read from {}", count(others, "SDMA or PM4 queue")),
    }
}
