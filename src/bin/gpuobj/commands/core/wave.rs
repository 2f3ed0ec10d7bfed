//! Single waves for people: a table of them, or one with its registers and memory.

use std::io::{self, Write};

use anyhow::Result;
use gpuobj::Hex;
use gpuobj::core::{Dump, Register, RegisterClass, RegisterValue, Report, Wave};

use super::Args;
use crate::output::groups::{function_cell, source_cell, write_fact, write_place};
use crate::output::style::{BAD, DIM, HEADING, paint};
use crate::output::{Column, Table, cell};

const WORDS_PER_LINE: usize = 8;
const REGISTERS_PER_LINE: usize = 4;

fn triple([x, y, z]: [u32; 3]) -> String {
    format!("({x}, {y}, {z})")
}

pub fn table(dump: &Dump, report: &Report) -> Result<Table> {
    let mut table = Table::new([
        Column::number("WAVE"),
        Column::text("PC"),
        Column::text("STOP REASONS"),
        Column::text("WORKGROUP"),
        Column::number("IN GROUP").optional(),
        Column::number("EXEC").optional(),
        Column::number("GPU").optional(),
        Column::number("QUEUE").optional(),
        Column::number("PACKET").optional(),
        Column::name("FUNCTION"),
        Column::path("SOURCE").optional(),
    ]);
    let groups = report.groups.iter();
    let places: Vec<_> = groups
        .clone()
        .map(|it| (function_cell(it, &report.code_objects), source_cell(it)))
        .collect();
    let members =
        groups.zip(&places).flat_map(|(it, place)| it.waves.iter().map(move |n| (*n, place)));
    let mut members: Vec<_> = members.collect();
    members.sort_unstable_by_key(|&(number, _)| number);
    for (number, (function, source)) in members {
        let wave = dump.wave(number)?;
        table.push([
            &number.to_string(),
            &wave.pc.to_string(),
            &wave.stop_reasons.join(", "),
            &cell(wave.workgroup.map(triple)),
            &cell(wave.wave_in_group),
            &wave.exec.to_string(),
            &wave.gpu_id.to_string(),
            &wave.queue_id.to_string(),
            &cell(wave.packet_id),
            function,
            source,
        ]);
    }
    Ok(table)
}

pub fn write(
    out: &mut impl Write,
    args: &Args,
    dump: &Dump,
    report: &Report,
    number: usize,
) -> Result<()> {
    let lane = args.inspection.lane.map(|lane| lane as usize);
    write_identity(out, &dump.wave(number)?)?;
    write_place(out, &dump.place(number)?, &report.code_objects)?;
    if args.registers {
        write_registers(out, &dump.registers(number)?, lane)?;
    }
    if args.lds
        && let Some(words) = dump.lds(number)?
    {
        write_memory(out, "LDS", &words)?;
    }
    if args.scratch
        && let Some(lanes) = dump.scratch(number)?
    {
        if lanes.iter().all(Vec::is_empty) {
            return Ok(write_memory(out, "scratch", &[])?);
        }
        for (index, words) in lanes.iter().enumerate() {
            if lane.is_none_or(|chosen| chosen == index) {
                write_memory(out, &format!("scratch of lane {index}"), words)?;
            }
        }
    }
    Ok(())
}

fn write_identity(out: &mut impl Write, wave: &Wave) -> io::Result<()> {
    let Wave { gpu_id, target, xcc, engine, queue_id, exec, lanes, .. } = wave;
    write!(out, "{}", paint(HEADING, format_args!("wave {} at {}", wave.wave, wave.pc)))?;
    match &wave.stop_reasons[..] {
        [] => writeln!(out)?,
        reasons => writeln!(out, ": {}", paint(BAD.bold(), reasons.join(", ")))?,
    }
    write_fact(
        out,
        "GPU",
        &format!("{gpu_id} ({target}), XCC {xcc}, engine {engine}, queue {queue_id}"),
    )?;
    write_fact(out, "lanes", &format!("{} of {lanes} active, exec {exec}", exec.0.count_ones()))?;
    let group = wave.workgroup.zip(wave.wave_in_group);
    let group = group.map(|(group, number)| format!("{}, wave {number} in it", triple(group)));
    write_fact(out, "workgroup", group.as_deref().unwrap_or("unknown"))?;
    let launch = wave.launch.map(|launch| {
        let grid = triple(launch.grid_size);
        let group = triple(launch.workgroup_size);
        format!(", grid {grid}, workgroup size {group}, arguments at {}", launch.arguments)
    });
    let packet = wave.packet_id.map(|id| format!("{id}{}", launch.unwrap_or_default()));
    write_fact(out, "packet", packet.as_deref().unwrap_or("unknown"))
}

fn hex_words(words: &[Hex]) -> String {
    words.iter().map(|word| format!("{:#010x}", word.0)).collect::<Vec<_>>().join(" ")
}

fn write_registers(
    out: &mut impl Write,
    registers: &[Register],
    lane: Option<usize>,
) -> io::Result<()> {
    // The small registers, which go several to a line.
    let mut sgprs = Vec::new();
    let mut ttmps = Vec::new();
    let mut one_lane = Vec::new();
    let mut vectors = Vec::new();

    writeln!(out, "\n{}", paint(HEADING, "registers"))?;
    for Register { name, size, class, value, flags, .. } in registers {
        match (value, class, lane) {
            (None, ..) => writeln!(out, "  {name:14} (not in the dump)")?,
            (Some(RegisterValue::Lanes(words)), _, None) => vectors.push((name, words)),
            (Some(RegisterValue::Lanes(words)), _, Some(lane)) => {
                one_lane.push((name, words[lane % words.len()]));
            }
            (&Some(RegisterValue::Scalar(value)), RegisterClass::Scalar, _) => {
                sgprs.push((name, value))
            }
            (&Some(RegisterValue::Scalar(value)), RegisterClass::Trap, _) => {
                ttmps.push((name, value))
            }
            (&Some(RegisterValue::Scalar(Hex(value))), ..) => {
                let digits = 2 + size * 2;
                let flags = flags.as_deref().unwrap_or_default().join(" ");
                writeln!(out, "  {}", format!("{name:14} {value:#0digits$x}  {flags}").trim_end())?;
            }
        }
    }
    for line in [sgprs, ttmps, one_lane].iter().flat_map(|cells| cells.chunks(REGISTERS_PER_LINE)) {
        let cells = line.iter().map(|(name, value)| format!("{name:6} {:#010x}", value.0));
        writeln!(out, "  {}", cells.collect::<Vec<_>>().join("   "))?;
    }
    for (name, words) in vectors {
        if words.iter().all(|&word| word == words[0]) {
            writeln!(out, "  {name:8} {:#010x} in all lanes", words[0].0)?;
            continue;
        }
        for (line, words) in words.chunks(WORDS_PER_LINE).enumerate() {
            let label = format!("{name}[{}]", line * WORDS_PER_LINE);
            writeln!(out, "  {label:8} {}", hex_words(words))?;
        }
    }
    Ok(())
}

/// Lines that repeat the one before are shown as one `*`.
fn write_memory(out: &mut impl Write, title: &str, words: &[Hex]) -> io::Result<()> {
    writeln!(out, "\n{}: {} bytes", paint(HEADING, title), words.len() * 4)?;
    let lines: Vec<_> = words.chunks(WORDS_PER_LINE).enumerate().collect();
    for run in lines.chunk_by(|a, b| a.1 == b.1) {
        let (line, words) = run[0];
        let address = line * WORDS_PER_LINE * 4;
        writeln!(out, "  {} {}", paint(DIM, format_args!("{address:#08x}")), hex_words(words))?;
        if run.len() > 1 {
            writeln!(out, "  *")?;
        }
    }
    Ok(())
}
