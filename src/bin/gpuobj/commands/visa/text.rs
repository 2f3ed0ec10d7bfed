//! `gpuobj visa` for people. Code offsets are shown as pcs: from the kernel's start, in hexadecimal.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::io::{Result, Write};

use gpuobj::visa::{DebugInfo, Interval, Location, Object, PcState, Save};

use crate::output::{Column, Table, escape, style};

pub fn write_blob(out: &mut impl Write, info: &DebugInfo) -> Result<()> {
    writeln!(out, "vISA debug blob, layout {}", info.layout as u8)?;
    for object in &info.objects {
        let name = style::paint(style::HEADING, escape(&object.name));
        writeln!(out, "\n{name}: {} bytes of code at {:#x}", object.code_size(), object.start)?;
        write_spills(out, object)?;
        write_frame(out, object)?;
        write_tables(out, object)?;
    }
    Ok(())
}

fn pc(object: &Object, code_offset: u32) -> String {
    format!("{:#x}", u64::from(object.start) + u64::from(code_offset))
}

fn joined<T: Display>(items: impl Iterator<Item = T> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        let separator = |index| if index == 0 { "" } else { ", " };
        items.clone().enumerate().try_for_each(|(i, item)| write!(f, "{}{item}", separator(i)))
    })
}

fn by_index(intervals: &[Interval<u16>]) -> String {
    joined(intervals.iter().map(|i| format!("{} in {}-{}", i.location, i.start, i.end))).to_string()
}

fn saved(saves: &[Save]) -> String {
    let text = |save: &Save| match save.register() {
        Some(register) => format!("r{register} at {}", save.location),
        None => {
            let Save { size, register_file_offset: offset, location, .. } = save;
            format!("{size} bytes from register file offset {offset} at {location}")
        }
    };
    if saves.is_empty() { "none".to_owned() } else { joined(saves.iter().map(text)).to_string() }
}

fn write_spills(out: &mut impl Write, object: &Object) -> Result<()> {
    let intervals = object.spilled_variables().flat_map(|variable| &variable.intervals);
    let slots: BTreeSet<_> = intervals
        .filter_map(|interval| match interval.location {
            Location::Memory { offset, absolute } => Some((absolute, offset)),
            _ => None,
        })
        .collect();
    let place = |&(absolute, offset): &(bool, i32)| Location::Memory { offset, absolute };
    let Some((first, last)) = slots.first().map(place).zip(slots.last().map(place)) else {
        return writeln!(out, "Spills: none");
    };
    let spilled = object.spilled_variables().count();
    let all = object.variables.len();
    writeln!(
        out,
        "Spills: {spilled} of {all} variables, at {} offsets from {first} to {last}",
        slots.len()
    )
}

fn write_frame(out: &mut impl Write, object: &Object) -> Result<()> {
    let frame = &object.frame;
    writeln!(out, "Frame: {} bytes", frame.size)?;
    for (title, intervals) in [
        ("frame pointer", &frame.frame_pointer),
        ("caller's frame pointer", &frame.caller_frame_pointer),
        ("return address", &frame.return_address),
    ] {
        for i in intervals.iter().flatten() {
            writeln!(
                out,
                "  {title}: {} in {}-{}",
                i.location,
                pc(object, i.start),
                pc(object, i.end)
            )?;
        }
    }
    if let Some(save) = frame.channel_enable {
        let from = pc(object, save.code_offset.into());
        writeln!(out, "  channel enable: fp+{} from {from}", save.frame_offset)?;
    }
    for (title, points) in [("callee", &frame.callee_saves), ("caller", &frame.caller_saves)] {
        for point in points {
            let from = pc(object, point.code_offset);
            writeln!(out, "  {title} saves from {from}: {}", saved(&point.saves))?;
        }
    }
    Ok(())
}

fn write_table(out: &mut impl Write, table: &Table) -> Result<()> {
    if !table.is_empty() {
        writeln!(out)?;
    }
    table.write(out)
}

fn write_tables(out: &mut impl Write, object: &Object) -> Result<()> {
    let mut table = Table::new([
        Column::name("SUBROUTINE"),
        Column::text("VISA INDICES"),
        Column::text("RETURN ADDRESS"),
    ]);
    for subroutine in &object.subroutines {
        let indices = format!("{}-{}", subroutine.first_index, subroutine.last_index);
        table.push([&subroutine.name, &indices, &by_index(&subroutine.return_address)]);
    }
    write_table(out, &table)?;

    let mut table = Table::new([
        Column::name("VARIABLE"),
        Column::text("LOCATION"),
        Column::text("VISA INDICES"),
    ]);
    for variable in &object.variables {
        if variable.intervals.is_empty() {
            table.push([variable.name.as_str(), "", ""]);
        }
        for interval in &variable.intervals {
            let indices = format!("{}-{}", interval.start, interval.end);
            table.push([&variable.name, &interval.location.to_string(), &indices]);
        }
    }
    write_table(out, &table)?;

    for (title, map) in [("VISA INDEX", &object.index_map), ("VISA OFFSET", &object.offset_map)] {
        let mut table = Table::new([Column::number("PC"), Column::number(title)]);
        for entry in map {
            table.push([pc(object, entry.code_offset), entry.visa.to_string()]);
        }
        write_table(out, &table)?;
    }
    Ok(())
}

pub fn write_states(out: &mut impl Write, pc: u64, states: &[PcState<'_>]) -> Result<()> {
    if states.is_empty() {
        writeln!(out, "{pc:#x} is in no object of this blob")?;
    }
    for state in states {
        let name = style::paint(style::HEADING, escape(&state.object.name));
        write!(out, "{pc:#x}: {name}+{:#x}", state.code_offset)?;
        if let Some(subroutine) = state.subroutine {
            write!(out, ", subroutine {}", escape(&subroutine.name))?;
        }
        match state.visa_index {
            Some(index) => writeln!(out, ", vISA instruction {index}")?,
            None => writeln!(out, ", before the first vISA instruction")?,
        }
        for (title, location) in [
            ("Frame pointer", state.frame_pointer),
            ("Caller's frame pointer", state.caller_frame_pointer),
            ("Return address", state.return_address),
            ("Channel enable", state.channel_enable),
        ] {
            if let Some(location) = location {
                writeln!(out, "{title}: {location}")?;
            }
        }
        for (title, saves) in [("Callee", state.callee_saves), ("Caller", state.caller_saves)] {
            if !saves.is_empty() {
                writeln!(out, "{title} saves: {}", saved(saves))?;
            }
        }
        writeln!(
            out,
            "Live variables: {}, {} spilled",
            state.variables.len(),
            state.spills().count()
        )?;
        let mut table = Table::new([Column::name("VARIABLE"), Column::text("LOCATION")]);
        for variable in &state.variables {
            table.push([variable.name, &variable.location.to_string()]);
        }
        write_table(out, &table)?;
    }
    Ok(())
}
