//! Groups of stopped waves, as `core` and `fault` print them.

use std::io::{self, Write};

use gpuobj::fault::{CodeObject, Culprit, Group, LaneAddress, StackFrame, Variable};
use gpuobj::symbolize::Frame;
use gpuobj::text::counted;
use gpuobj_demangle::kernel_name;

use super::style::{BAD, DIM, HEADING, paint};
use super::{Column, Table, escape};

/// How many of a group's waves are named, and how many of its culprits.
const NAMED_WAVES: usize = 8;
const NAMED_CULPRITS: usize = 8;
/// How many frames are shown at each end of a deep stack.
const FRAMES_AT_EACH_END: usize = 24;

/// One indented line with a label.
pub fn write_fact(out: &mut impl Write, label: &str, text: &str) -> io::Result<()> {
    writeln!(out, "  {} {}", paint(DIM, format_args!("{label:11}")), escape(text))
}

/// The first groups in full, and a row for each of the others.
pub fn write(out: &mut impl Write, groups: &[Group], loaded: &[CodeObject]) -> io::Result<()> {
    if groups.first().is_some_and(|group| group.stop_reasons.is_empty()) {
        writeln!(out, "{}\n", paint(HEADING, "No wave has a stop reason."))?;
    }
    let (shown, rest) = groups.split_at(groups.partition_point(|it| it.instructions.is_some()));
    for group in shown {
        if !group.stop_reasons.is_empty() {
            write!(out, "{}: ", paint(BAD.bold(), escape(&group.stop_reasons.join(", "))))?;
        }
        let waves = counted(group.waves.len(), "wave");
        writeln!(out, "{}", paint(HEADING, format_args!("{waves} at {}", group.pc)))?;
        let named: Vec<_> = group.waves.iter().take(NAMED_WAVES).map(usize::to_string).collect();
        write_fact(out, "waves", &(named.join(", ") + &and_more(group.waves.len(), NAMED_WAVES)))?;
        write_place(out, group, loaded)?;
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
        table.push([
            group.waves.len().to_string(),
            group.pc.to_string(),
            group.stop_reasons.join(", "),
            group.waves[0].to_string(),
            function_cell(group, loaded),
            source_cell(group),
        ]);
    }
    table.write(out)?;
    if table.is_empty() { Ok(()) } else { writeln!(out) }
}

fn and_more(count: usize, shown: usize) -> String {
    if count > shown { format!(" and {} more", count - shown) } else { String::new() }
}

/// A function and an offset into it, or else an address in the code object.
pub fn function_cell(group: &Group, loaded: &[CodeObject]) -> String {
    match (&group.function, group.offset, group.code_object) {
        (Some(name), Some(offset), _) => format!("{}+{offset:#x}", kernel_name(name)),
        (Some(name), None, _) => kernel_name(name).into_owned(),
        (None, _, Some(index)) => {
            format!("code object {index}+{:#x}", group.pc.0 - loaded[index].load_bias.0)
        }
        (None, _, None) => String::new(),
    }
}

pub fn source_cell(group: &Group) -> String {
    group.assertion.as_ref().or(group.frames.first()).map(place).unwrap_or_default()
}

/// Says where a group is, what stopped it, and how it came there.
pub fn write_place(out: &mut impl Write, group: &Group, loaded: &[CodeObject]) -> io::Result<()> {
    if let Some(frame) = group.assertion.as_ref().filter(|frame| frame.place.file.is_some()) {
        write_fact(out, "assertion", &source(frame, true))?;
    }
    for kernel in group.kernels.iter().filter(|&kernel| Some(kernel) != group.function.as_ref()) {
        write_fact(out, "kernel", &kernel_name(kernel))?;
    }
    if let Some(function) = &group.function {
        let label = if group.kernels.contains(function) { "kernel" } else { "function" };
        write_fact(out, label, &function_cell(group, loaded))?;
    }
    let mut label = "source";
    for frame in group.frames.iter().filter(|frame| frame.place.file.is_some()) {
        write_fact(out, label, &source(frame, group.frames.len() > 1))?;
        label = "inlined at";
    }
    let code_object = group.code_object.map(|index| &loaded[index]).map(|loaded| {
        let uri = loaded.uri.as_deref().unwrap_or_default();
        format!("{uri}, address {:#x}", group.pc.0 - loaded.load_bias.0)
    });
    write_fact(
        out,
        "code object",
        code_object.as_deref().unwrap_or("none is known at this address"),
    )?;

    for instruction in group.instructions.iter().flatten() {
        let address = instruction.address;
        let text = escape(instruction.text.as_deref().unwrap_or("(invalid instruction)"));
        if address == group.pc {
            writeln!(out, "  {}", paint(HEADING, format_args!("=> {address}  {text}")))?;
        } else {
            writeln!(out, "     {}  {text}", paint(DIM, address))?;
        }
    }
    write_culprits(out, group)?;
    write_stack(out, group)
}

/// Line 0 is code that the compiler made up, or merged from several lines.
fn place(frame: &Frame) -> String {
    match (&frame.place.file, frame.place.line) {
        (Some(file), Some(0)) => format!("{file} (no line)"),
        (Some(_), _) => frame.place.to_string(),
        (None, _) => String::new(),
    }
}

fn source(frame: &Frame, with_function: bool) -> String {
    match frame.function.as_ref().filter(|_| with_function) {
        Some(function) => format!("{} in {function}", place(frame)),
        None => place(frame),
    }
}

fn write_culprits(out: &mut impl Write, group: &Group) -> io::Result<()> {
    let Some(is_exact) = group.pc_is_exact else { return Ok(()) };
    if is_exact {
        let culprits = group.culprits.iter().map(|it| format!("{}  {}", it.pc, it.text));
        return culprits.into_iter().try_for_each(|text| write_fact(out, "culprit", &text));
    }
    let verdict = match group.culprits.len() {
        0 => "No culprit can be named.".to_owned(),
        1 => "One access may be outstanding there:".to_owned(),
        count => format!("{count} accesses may be outstanding there, the latest first:"),
    };
    writeln!(
        out,
        "  The pc is not exact: a wave stops some instructions after a fault. {verdict}"
    )?;
    for culprit in group.culprits.iter().take(NAMED_CULPRITS) {
        write_fact(out, "culprit", &format!("{}  {}", culprit.pc, culprit.text))?;
        let mut lead = "at";
        for frame in culprit.frames.iter().filter(|frame| frame.place.file.is_some()) {
            write_fact(out, "", &format!("{lead} {}", source(frame, true)))?;
            lead = "inlined at";
        }
        if let Some(addresses) = addresses(culprit, group.wave) {
            write_fact(out, "", &addresses)?;
        }
    }
    if let more @ 1.. = group.culprits.len().saturating_sub(NAMED_CULPRITS) {
        write_fact(out, "", &format!("--json has {more} more"))?;
    }
    if !group.culprits.is_empty() && group.culprits_are_complete == Some(false) {
        writeln!(
            out,
            "  An earlier access, such as a store in another function, is not ruled out."
        )?;
    }
    Ok(())
}

fn addresses(culprit: &Culprit, wave: usize) -> Option<String> {
    let Some(lanes) = culprit.addresses.as_deref() else {
        return culprit.no_addresses.as_ref().map(|why| format!("no addresses: {why}"));
    };
    let lowest = lanes.iter().min_by_key(|lane| lane.address)?;
    let highest = lanes.iter().max_by_key(|lane| lane.address)?;
    let of = |it: &LaneAddress| match it.lane {
        Some(lane) => format!("{} (lane {lane})", it.address),
        None => it.address.to_string(),
    };
    let mut text = match lowest.address == highest.address {
        true => format!("wave {wave} has the address {}", lowest.address),
        false => format!("wave {wave} has addresses from {} to {}", of(lowest), of(highest)),
    };
    if culprit.lanes_are_exact == Some(false) {
        text += "; other lanes may have been active then";
    }
    text += match culprit.touches_faulting_page {
        Some(true) => "; this reaches the page that faulted",
        Some(false) => "; this does not reach the page that faulted",
        None => "",
    };
    Some(text)
}

fn write_stack(out: &mut impl Write, group: &Group) -> io::Result<()> {
    let has_code = group.code_object.is_some();
    if group.stack.len() == 1 && group.lane.is_none() && (group.stack_end.is_none() || !has_code) {
        return Ok(());
    }
    let whose =
        group.lane.map(|lane| format!(", with the variables of wave {}, lane {lane}", group.wave));
    writeln!(out, "  {}", paint(HEADING, format_args!("call stack{}", whose.unwrap_or_default())))?;
    let skipped = FRAMES_AT_EACH_END..group.stack.len().saturating_sub(FRAMES_AT_EACH_END);
    for (depth, call) in group.stack.iter().enumerate() {
        if !skipped.contains(&depth) {
            write_call(out, depth, call)?;
        } else if depth == skipped.start {
            writeln!(out, "    ({}, which --json has)", counted(skipped.len(), "frame"))?;
        }
    }
    if let Some(why) = &group.stack_end {
        writeln!(out, "    The stack ends here: {}.", escape(why))?;
        let arguments = group.arguments.iter().flatten();
        arguments.into_iter().try_for_each(|it| write_variable(out, it))?;
    }
    Ok(())
}

fn write_call(out: &mut impl Write, depth: usize, call: &StackFrame) -> io::Result<()> {
    if call.tail_call {
        writeln!(out, "    (functions that ended in a tail call have left no frame here)")?;
    }
    let mut lead = format!("#{depth:<3} {}", call.pc);
    if call.frames.is_empty() {
        writeln!(out, "    {lead}  ??")?;
    }
    for (index, frame) in call.frames.iter().enumerate() {
        let function = frame.function.as_deref().unwrap_or("??");
        let inlined = if index + 1 < call.frames.len() { " (inlined)" } else { "" };
        let place = frame.place.file.as_ref().map(|_| format!(" at {}", place(frame)));
        writeln!(
            out,
            "    {lead}  {}",
            escape(&format!("{function}{inlined}{}", place.unwrap_or_default()))
        )?;
        lead = " ".repeat(lead.len());
    }
    let variables = call.variables.as_deref().unwrap_or_default();
    let has_values = variables.iter().any(|it| it.value.is_some() && !it.at_launch);
    if has_values && call.lane_is_active == Some(false) {
        writeln!(out, "           (the lane may not be active here, so these may be stale)")?;
    }
    let is_mixed = variables.iter().any(|it| it.function != variables[0].function);
    for of_function in variables.chunk_by(|one, next| one.function == next.function) {
        if let Some(function) = of_function[0].function.as_ref().filter(|_| is_mixed) {
            writeln!(out, "         in {}:", escape(function))?;
        }
        of_function.iter().try_for_each(|variable| write_variable(out, variable))?;
    }
    Ok(())
}

fn write_variable(out: &mut impl Write, variable: &Variable) -> io::Result<()> {
    let value = match (&variable.value, &variable.no_value) {
        (Some(value), _) if variable.at_launch => format!("{value} (at the kernel's launch)"),
        (Some(value), _) => value.clone(),
        (None, why) => format!("<{}>", why.as_deref().unwrap_or_default()),
    };
    writeln!(out, "           {}", escape(&format!("{} = {value}", variable.name)))
}
