//! One kernel on one screen.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::Style;
use gpuobj::TargetId;
use gpuobj::analysis::listing::{Sources, own_frame};
use gpuobj::analyze::{Counts, Row, SpillKind};
use gpuobj::symbolize::Frame;
use gpuobj::text::{counted, cut_end, width_of};

use super::loops;
use crate::output::{self, escape, style};

/// The columns that a topic's name takes.
const MARGIN: usize = 11;
/// The width where the output is no terminal.
const USUAL_WIDTH: usize = 100;
const LEAST_WIDTH: usize = 40;

/// Lines under topics, folded to the terminal's width.
pub struct Page<'w, W> {
    pub out: &'w mut W,
    /// The columns beside the margin.
    room: usize,
}

impl<W: Write> Page<'_, W> {
    /// One line as it is.
    fn raw(&mut self, topic: &str, text: impl Display) -> io::Result<()> {
        writeln!(
            self.out,
            "{}{text}",
            style::paint(style::HEADING, format_args!("{topic:MARGIN$}"))
        )
    }

    /// Parts with a separator between them, on as many lines as they take.
    pub fn list<T: AsRef<str>>(
        &mut self,
        mut topic: &str,
        color: Style,
        separator: &str,
        parts: impl IntoIterator<Item = T>,
    ) -> io::Result<()> {
        let mut line = String::new();
        for part in parts {
            let part = escape(part.as_ref());
            if !line.is_empty() {
                line += separator;
                if width_of(&line) + width_of(&part) + separator.trim_end().len() > self.room {
                    self.raw(std::mem::take(&mut topic), style::paint(color, line.trim_end()))?;
                    line.clear();
                }
            }
            line += &cut_end(&part, self.room);
        }
        self.raw(topic, style::paint(color, line))
    }

    fn sentence(&mut self, topic: &str, color: Style, text: &str) -> io::Result<()> {
        self.list(topic, color, " ", text.split(' '))
    }
}

pub fn write(row: &Row, chosen_loops: &[String], out: &mut impl Write) -> io::Result<()> {
    let kernel = &row.kernel;
    writeln!(out, "{}", style::paint(style::HEADING, output::fit(&kernel.demangled)))?;
    let file = output::path_in(&kernel.file, kernel.member.as_deref());
    let origin = format!("{}  {file}", kernel.target.as_deref().unwrap_or_default());
    writeln!(out, "{}\n", style::paint(style::DIM, output::fit(&origin)))?;

    let width = output::width().unwrap_or(USUAL_WIDTH).max(LEAST_WIDTH);
    let mut page = Page { out, room: width - MARGIN };
    write_resources(row, &mut page)?;
    write_spills(row, &mut page)?;
    write_live(row, &mut page)?;
    write_peak(row, &mut page)?;
    if let Some(estimate) = &row.estimate {
        page.sentence("Estimate", Style::new(), estimate)?;
    }
    if row.calls > 0 {
        let calls = counted(row.calls, "call");
        page.sentence(
            "Left out",
            style::WARNING,
            &format!("the code behind {calls}, which the allocation includes"),
        )?;
    }
    for caveat in &row.unknown {
        page.sentence("Unknown", style::WARNING, caveat)?;
    }
    loops::write(row, chosen_loops, &mut page)
}

/// Whether the kernel has AGPRs that its count of VGPRs includes.
fn shares_one_file(row: &Row) -> bool {
    let target = row.kernel.target.as_deref().and_then(|name| name.parse::<TargetId>().ok());
    row.kernel.agprs > Some(0)
        && target.is_some_and(|it| it.processor().limits().has_unified_registers)
}

/// A resource's name in JSON, as prose spells it.
fn in_words(resource: &str) -> String {
    match resource.strip_suffix("gprs") {
        Some(file) => format!("{}GPRs", file.to_uppercase()),
        None => resource.replace("lds", "LDS").replace('_', " "),
    }
}

fn write_resources(row: &Row, page: &mut Page<impl Write>) -> io::Result<()> {
    let kernel = &row.kernel;
    let limit = kernel.limited_by.filter(|_| kernel.occupancy != Some(0));
    let limit = limit.map(|resource| format!(", limited by {}", in_words(resource)));
    let (color, waves) = match kernel.occupancy {
        Some(0) => (style::BAD, "none".to_owned()),
        Some(waves) if kernel.unknown_dynamic_lds => {
            (style::WARNING, format!("at most {} per SIMD", counted(waves as usize, "wave")))
        }
        Some(waves) => (Style::new(), format!("{} per SIMD", counted(waves as usize, "wave"))),
        None => (style::WARNING, "unknown, since there is no metadata".to_owned()),
    };
    page.sentence("Occupancy", color, &(waves + &limit.unwrap_or_default()))?;
    if let Some(advice) = &kernel.advice {
        page.sentence("", Style::new(), advice)?;
    }

    let amount =
        |count: Option<u32>, unit: &str| Some(format!("{} {unit}", count.filter(|&n| n > 0)?));
    let stack = if kernel.uses_dynamic_stack == Some(true) { "a dynamic stack" } else { "" };
    let parts = [
        amount(kernel.vgprs, if shares_one_file(row) { "vector registers" } else { "VGPRs" }),
        amount(kernel.agprs, if shares_one_file(row) { "of them AGPRs" } else { "AGPRs" }),
        amount(kernel.sgprs, "SGPRs"),
        amount(kernel.lds_bytes, "B of LDS"),
        amount(kernel.dynamic_lds_bytes, "B of LDS at launch"),
        amount(kernel.scratch_bytes, "B of scratch"),
        Some(stack.to_owned()).filter(|stack| !stack.is_empty()),
        kernel.wavefront_size.map(|lanes| format!("wave{lanes}")),
        kernel.workgroup_size.map(|size| format!("workgroups of {size}")),
    ];
    page.list("Resources", Style::new(), ", ", parts.into_iter().flatten())
}

fn write_spills(row: &Row, page: &mut Page<impl Write>) -> io::Result<()> {
    let vector = |counts: &Counts| [counts.spill_stores, counts.spill_loads];
    let scalar = |counts: &Counts| [counts.sgpr_spill_stores, counts.sgpr_spill_loads];
    let mut topic = "Spills";
    for (file, declared, found, color) in [
        ("VGPR", row.kernel.vgpr_spills, vector as fn(&Counts) -> _, style::BAD),
        ("SGPR", row.kernel.sgpr_spills, scalar, style::WARNING),
    ] {
        let all = found(&row.counts);
        let outside = found(&row.outside_loops);
        let inside = [all[0] - outside[0], all[1] - outside[1]];
        let both = |[stores, loads]: [usize; 2]| {
            format!("{} and {}", counted(stores, "store"), counted(loads, "load"))
        };
        let text = match (declared.unwrap_or(0) as usize, all) {
            (0, [0, 0]) => continue,
            (count, [0, 0]) => {
                format!("{}, to other registers or in callees", counted(count, file))
            }
            (0, _) => format!(
                "{file}s, by their look: {} in loops, {} outside",
                both(inside),
                both(outside)
            ),
            (count, _) => format!(
                "{}: {} in loops, {} outside",
                counted(count, file),
                both(inside),
                both(outside)
            ),
        };
        let color = if inside == [0, 0] { Style::new() } else { color };
        page.sentence(std::mem::take(&mut topic), color, &text)?;
    }
    if topic.is_empty() { Ok(()) } else { page.raw(topic, "none") }
}

fn write_live(row: &Row, page: &mut Page<impl Write>) -> io::Result<()> {
    let of = |given: Option<u32>| given.map(|count| format!(" of {count}")).unwrap_or_default();
    let Row { peak_vgprs, peak_agprs, peak_vectors, kernel, .. } = row;
    let mut parts = vec![match (peak_agprs, shares_one_file(row)) {
        (0, _) => format!("at most {peak_vgprs}{} VGPRs", of(kernel.vgprs)),
        (_, true) => format!(
            "at most {peak_vectors}{} vector registers ({peak_vgprs} VGPRs, {peak_agprs} AGPRs)",
            of(kernel.vgprs)
        ),
        (_, false) => {
            format!("at most {peak_vgprs} VGPRs and {peak_agprs}{} AGPRs", of(kernel.agprs))
        }
    }];
    parts.push(format!("{}{} SGPRs", row.peak_sgprs, of(kernel.sgprs)));
    let unit = if shares_one_file(row) { "vector registers" } else { "VGPRs" };
    parts.extend(row.next_wave.map(|next| {
        let more = if next.is_enough { "" } else { ", with other savings" };
        format!("{} waves allow {} {unit}{more}", next.waves, next.vgprs)
    }));
    page.list("Live", Style::new(), "; ", parts)?;

    // Each column stands for a run of instructions.
    let columns = page.room.min(row.live.len());
    let column = |position: usize| position * columns / row.live.len();
    let mut heights = vec![0; columns];
    for (position, live) in row.live.iter().enumerate() {
        heights[column(position)] = live.vectors().max(heights[column(position)]);
    }
    let level = |height: u16| usize::from(height) * 7 / usize::from(row.peak_vectors.max(1));
    let skyline: String = heights
        .iter()
        .map(|&height| "▁▂▃▄▅▆▇█".chars().nth(level(height)).unwrap_or('█'))
        .collect();
    page.raw("", skyline)?;

    if !row.loops.is_empty() {
        let mut depths = vec![0; columns];
        for each in &row.loops {
            let covered =
                &mut depths[column(each.positions.start)..=column(each.positions.end - 1)];
            covered.iter_mut().for_each(|depth| *depth = each.depth.max(*depth));
        }
        let line: String = depths.iter().map(|&depth| [' ', '─', '═', '≡'][depth.min(3)]).collect();
        page.raw("  loops", style::paint(style::DIM, line.trim_end()))?;
    }
    let mut marks = vec![' '; columns];
    for spill in
        row.spills.iter().filter(|it| matches!(it.kind, SpillKind::Store | SpillKind::Load))
    {
        marks[column(spill.position)] = '×';
    }
    match String::from_iter(marks).trim_end() {
        "" => Ok(()),
        line => page.raw("  spills", style::paint(style::BAD, line)),
    }
}

/// The peak's own line, and the kernel's if the peak is in inlined code.
fn write_peak(row: &Row, page: &mut Page<impl Write>) -> io::Result<()> {
    let around = row
        .peak_loop
        .as_ref()
        .map_or("in no loop".to_owned(), |label| format!("in the loop {label}"));
    let of = if row.peak_agprs > 0 { "of the VGPRs " } else { "" };
    page.raw("Peak", format_args!("{of}at {}, {around}", row.peak_address))?;
    let sources = Sources::new();
    let line = |frame: &Frame| {
        let path = frame.place.file.as_deref()?;
        let line = frame.place.line.filter(|&line| line != 0)?;
        let text = sources.line(path, line).unwrap_or_default();
        Some(format!("{}:{line}  {text}", loops::file_name(path)).trim_end().to_owned())
    };
    let innermost = row.peak_frames.iter().find_map(line);
    let own = own_frame(&row.peak_frames, |frame| frame.function.as_deref()).and_then(line);
    let own = own.filter(|own| Some(own) != innermost.as_ref());
    for line in innermost.into_iter().chain(own.map(|own| format!("inlined at {own}"))) {
        page.list("", Style::new(), "", [line])?;
    }
    Ok(())
}
