//! `gpuobj core`

mod json;
mod wave;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use gpuobj::core::Report;
use gpuobj::text::counted;

use crate::input::{Inspection, opener};
use crate::output::style::{BAD, HEADING, paint};
use crate::output::{self, Column, Table, groups};

/// Show what went wrong in a GPU core dump, and its waves
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj core core.4711.gpu core.4711         what stopped, at which line and by way of which calls
  gpuobj core merged.core --variables         the same, with each frame's arguments and locals
  gpuobj core merged.core --search build/     with the program's files in another folder
  gpuobj core merged.core --all               a row for each wave
  gpuobj core merged.core --wave 3 --registers --lds
  gpuobj core merged.core --wave 3 --scratch --lane 0")]
pub struct Args {
    /// A merged core, or a GPU core and its host core, plain or compressed with zstd; - for
    /// standard input
    #[arg(required = true, num_args = 1..=2, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Look in this folder, or file, for code objects that have moved; may repeat
    #[arg(long, value_name = "DIR")]
    search: Vec<PathBuf>,
    /// Give each wave and each code object a row
    #[arg(short, long)]
    all: bool,
    /// Show one wave, by its number
    #[arg(short, long, value_name = "N")]
    wave: Option<usize>,
    /// Show registers, of every wave unless --wave is given
    #[arg(short, long)]
    registers: bool,
    /// Show the workgroup's LDS
    #[arg(long)]
    lds: bool,
    /// Show scratch memory, lane by lane
    #[arg(long)]
    scratch: bool,
    #[command(flatten)]
    inspection: Inspection,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let dump = opener().core(&self.files, &self.inspection.options(&self.search))?;
        let (report, numbers) = match self.wave {
            Some(wave) => (dump.wave(wave).and_then(|_| dump.report_on(wave))?, wave..wave + 1),
            None => (dump.report()?, 0..dump.wave_count()),
        };
        if self.json {
            let waves = json::Waves { args: &self, dump: &dump, numbers };
            output::print_json(&json::Whole { report, waves })?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut out = output::stdout();
        if self.wave.is_some() || self.registers || self.lds || self.scratch {
            for number in numbers.clone() {
                if number > numbers.start {
                    writeln!(out)?;
                }
                wave::write(&mut out, &self, &dump, &report, number)?;
            }
        } else if self.all {
            wave::table(&dump, &report)?.write(&mut out)?;
            writeln!(out)?;
            code_objects(&report).write(&mut out)?;
        } else {
            if report.groups.is_empty() {
                writeln!(out, "{}\n", paint(HEADING, "No waves were read."))?;
            }
            groups::write(&mut out, &report.groups, &report.code_objects)?;
            write_process(&mut out, &report)?;
        }
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}

fn code_objects(report: &Report) -> Table {
    let mut table =
        Table::new([Column::number("CODE OBJECT"), Column::text("LOAD BIAS"), Column::path("URI")]);
    for (index, loaded) in report.code_objects.iter().enumerate() {
        let uri = loaded.uri.clone().unwrap_or_default();
        table.push([index.to_string(), loaded.load_bias.to_string(), uri]);
    }
    table
}

/// The GPUs and queues, with what the driver recorded against them.
fn write_process(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let faults = |names: &[String]| match names {
        [] => String::new(),
        _ => format!("; the driver reports {}", paint(BAD, names.join(", "))),
    };
    for agent in &report.agents {
        let processor = agent.target.unwrap_or("unknown processor");
        let xccs = counted(agent.xccs as usize, "XCC");
        let waves = counted(agent.waves, "wave");
        writeln!(
            out,
            "GPU {}: {processor}, {xccs}, {waves}{}",
            agent.gpu_id,
            faults(&agent.exceptions)
        )?;
    }
    for queue in report.queues.iter().filter(|it| it.waves > 0 || !it.exceptions.is_empty()) {
        let waves = counted(queue.waves, "wave");
        let faults = faults(&queue.exceptions);
        writeln!(out, "queue {} of GPU {}: {waves}{faults}", queue.queue_id, queue.gpu_id)?;
    }
    let totals = [
        counted(report.agents.iter().map(|agent| agent.waves).sum(), "wave"),
        counted(report.queues.len(), "queue"),
        counted(report.code_objects.len(), "code object"),
    ];
    write!(out, "{} in all", totals.join(", "))?;
    match report.queues.iter().filter(|queue| !queue.aql).count() {
        0 => writeln!(out),
        others => {
            writeln!(out, "; no waves are read from {}", counted(others, "SDMA or PM4 queue"))
        }
    }
}
