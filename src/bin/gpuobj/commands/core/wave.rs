//! Single waves for people: a table of them, or one with its registers and memory.

use std::collections::HashMap;
use std::io::{self, Write};

use gpuobj_debug::{CoreDump, DumpedWave, Locator, RegisterClass, RegisterInfo};

use super::Args;
use super::contents::{self, Value};
use super::summary::{function_cell, source_cell, write_fact, write_place};
use crate::output::style::{BAD, DIM, HEADING, paint};
use crate::output::{Column, Table};

const WORDS_PER_LINE: usize = 8;

fn triple([x, y, z]: [u32; 3]) -> String {
    format!("({x}, {y}, {z})")
}

fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn table(dump: &CoreDump, locator: &mut Locator) -> Table {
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
    let mut places = HashMap::new();
    for (index, DumpedWave { wave, queue, dispatch, .. }) in dump.waves().iter().enumerate() {
        let (pc, queue) = (wave.pc(), &dump.queues()[*queue]);
        let [function, source] = places.entry(pc).or_insert_with(|| {
            let place = locator.place(pc);
            [function_cell(dump, &place, pc), source_cell(&place)]
        });
        table.push([
            &index.to_string(),
            &format!("{pc:#x}"),
            &wave.stop_reasons().to_string(),
            &or_empty(wave.workgroup().map(triple)),
            &or_empty(wave.wave_in_group()),
            &format!("{:#x}", wave.exec()),
            &queue.gpu_id.to_string(),
            &queue.queue_id.to_string(),
            &or_empty(dispatch.map(|dispatch| dispatch.packet_id)),
            function,
            source,
        ]);
    }
    table
}

pub fn write(
    out: &mut impl Write,
    args: &Args,
    dump: &CoreDump,
    locator: &mut Locator,
    index: usize,
) -> io::Result<()> {
    write_identity(out, dump, index)?;
    write_place(out, dump, locator, &[index], args.context)?;
    if args.registers {
        write_registers(out, &contents::registers(dump, index), args.lane)?;
    }
    if args.lds
        && let Some(words) = contents::lds(dump, index)
    {
        write_memory(out, "LDS", &words)?;
    }
    if args.scratch
        && let Some(lanes) = contents::scratch(dump, index)
    {
        if lanes.iter().all(Vec::is_empty) {
            return write_memory(out, "scratch", &[]);
        }
        for (lane, words) in lanes.iter().enumerate() {
            if args.lane.is_none_or(|chosen| chosen == lane) {
                write_memory(out, &format!("scratch of lane {lane}"), words)?;
            }
        }
    }
    Ok(())
}

fn write_identity(out: &mut impl Write, dump: &CoreDump, index: usize) -> io::Result<()> {
    let DumpedWave { wave, queue, dispatch, .. } = &dump.waves()[index];
    let (saved, queue) = (wave.saved(), &dump.queues()[*queue]);
    write!(out, "{}", paint(HEADING, format_args!("wave {index} at {:#x}", wave.pc())))?;
    match wave.stop_reasons() {
        reasons if reasons.is_empty() => writeln!(out)?,
        reasons => writeln!(out, ": {}", paint(BAD.bold(), reasons))?,
    }
    let (processor, xcc, engine) =
        (saved.architecture().processor(), saved.xcc(), saved.shader_engine());
    let (gpu, queue) = (queue.gpu_id, queue.queue_id);
    write_fact(
        out,
        "GPU",
        &format!("{gpu} ({processor}), XCC {xcc}, engine {engine}, queue {queue}"),
    )?;
    let (active, lanes) = (wave.exec().count_ones(), saved.wave_size().lanes());
    write_fact(out, "lanes", &format!("{active} of {lanes} active, exec {:#x}", wave.exec()))?;
    let group = wave.workgroup().zip(wave.wave_in_group());
    let group = group.map(|(group, number)| format!("{}, wave {number} in it", triple(group)));
    write_fact(out, "workgroup", group.as_deref().unwrap_or("unknown"))?;
    let packet = dispatch.map(|dispatch| {
        let launch = dispatch.launch.map(|launch| {
            let (grid, group) = (triple(launch.grid_size), triple(launch.workgroup_size));
            format!(
                ", grid {grid}, workgroup size {group}, arguments at {:#x}",
                launch.kernel_arguments
            )
        });
        dispatch.packet_id.to_string() + &launch.unwrap_or_default()
    });
    write_fact(out, "packet", packet.as_deref().unwrap_or("unknown"))
}

/// The names of the flags that are set, and the other fields with their values.
pub fn field_names(info: RegisterInfo, value: u64) -> Vec<String> {
    let describe = |field: &gpuobj_debug::BitField| {
        let (name, value) = (field.name(), field.extract(value as u32));
        match field.value_name(value) {
            Some(value) => Some(format!("{name}={value}")),
            None if value == 0 => None,
            None if field.bits().count() == 1 => Some(name.to_owned()),
            None => Some(format!("{name}={value}")),
        }
    };
    info.fields().filter_map(describe).collect()
}

fn hex_words(words: &[u32]) -> String {
    words.iter().map(|word| format!("{word:#010x}")).collect::<Vec<_>>().join(" ")
}

fn write_registers(
    out: &mut impl Write,
    registers: &[(RegisterInfo, Option<Value>)],
    lane: Option<usize>,
) -> io::Result<()> {
    const PER_LINE: usize = 4;
    // The small registers, several to a line.
    let mut cells = [const { Vec::new() }; 3];
    let [sgprs, ttmps, one_lane] = &mut cells;
    let mut vectors = Vec::new();

    writeln!(out, "\n{}", paint(HEADING, "registers"))?;
    for (info, value) in registers {
        let (name, is) = (info.name(), |class| info.classes().contains(&class));
        match (value, lane) {
            (None, _) => writeln!(out, "  {name:14} (not in the dump)")?,
            (Some(Value::Lanes(words)), None) => vectors.push((name, words)),
            (Some(Value::Lanes(words)), Some(lane)) => {
                one_lane.extend(words.get(lane % words.len()).map(|&word| (name, word.into())));
            }
            (&Some(Value::Scalar(value)), _) if is(RegisterClass::Scalar) => {
                sgprs.push((name, value))
            }
            (&Some(Value::Scalar(value)), _) if is(RegisterClass::Trap) => {
                ttmps.push((name, value))
            }
            (&Some(Value::Scalar(value)), _) => {
                let (digits, fields) = (2 + info.size() * 2, field_names(*info, value).join(" "));
                writeln!(
                    out,
                    "  {}",
                    format!("{name:14} {value:#0digits$x}  {fields}").trim_end()
                )?;
            }
        }
    }
    for line in cells.iter().flat_map(|cells| cells.chunks(PER_LINE)) {
        let cells: Vec<_> =
            line.iter().map(|(name, value)| format!("{name:6} {value:#010x}")).collect();
        writeln!(out, "  {}", cells.join("   "))?;
    }
    for (name, words) in vectors {
        if words.iter().all(|&word| word == words[0]) {
            writeln!(out, "  {name:8} {:#010x} in all lanes", words[0])?;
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
fn write_memory(out: &mut impl Write, title: &str, words: &[u32]) -> io::Result<()> {
    writeln!(out, "\n{}: {} bytes", paint(HEADING, title), words.len() * 4)?;
    let lines: Vec<_> = words.chunks(WORDS_PER_LINE).enumerate().collect();
    for run in lines.chunk_by(|a, b| a.1 == b.1) {
        let (address, words) = (run[0].0 * WORDS_PER_LINE * 4, run[0].1);
        writeln!(out, "  {} {}", paint(DIM, format_args!("{address:#08x}")), hex_words(words))?;
        if run.len() > 1 {
            writeln!(out, "  *")?;
        }
    }
    Ok(())
}
