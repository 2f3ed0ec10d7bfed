//! `gpuobj analyze`

mod loops;
mod screen;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use gpuobj::Input;
use gpuobj::analyze::{Concern, Row};
use gpuobj::kernels;
use gpuobj::text::counted;

use crate::input::{Filters, Launch};
use crate::output::{self, Column, JsonArray, JsonRows, Table, cell};

/// Show why a kernel may be slow: live registers, loops and spills
#[derive(clap::Args)]
#[command(after_help = "\
All counts are of the code. Nothing is run, so nothing says how often a loop turns.

Examples:
  gpuobj analyze lib.so -t gfx942                       the kernels that deserve a look, the worst first
  gpuobj analyze lib.so -t gfx942 -k gemm               one screen for a kernel
  gpuobj analyze lib.so -t gfx942 -k gemm --loop LBB7   the opcodes of one of its loops
  gpuobj analyze matmul.hsaco                           a Triton kernel, with the launch from its JSON")]
pub struct Args {
    /// A file, a folder, a file:// URI, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    launch: Launch,
    /// Give the opcodes of the loop with this label, and not of the three weightiest. May repeat
    #[arg(long = "loop", value_name = "LABEL", conflicts_with = "json", value_parser = gpuobj::cfg::parse_label)]
    loops: Vec<String>,
    /// Rank this many kernels
    #[arg(long, value_name = "COUNT", default_value_t = 20, conflicts_with = "json")]
    top: usize,
    /// Print a JSON array, with a row for each kernel
    #[arg(long)]
    json: bool,
}

/// What the ranking keeps of a row. A large library's rows would take a gigabyte.
struct Ranked {
    kernel: kernels::Row,
    concern: Option<Concern>,
    peak: u16,
    is_estimate: bool,
    loops: usize,
    has_unknowns: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let input = self.launch.apply(self.filters.open(&self.file)?);
        if self.json {
            let rows = input.analyze_with(|row| JsonRows::of([row]))?;
            let mut array = JsonArray::new();
            rows.into_iter().try_for_each(|row| array.append(row))?;
            array.finish()?;
        } else if input.has_kernel_filter() || !self.loops.is_empty() {
            self.print_screens(&input)?;
        } else {
            match &input.analyze_with(Ranked::of)?[..] {
                [_] => self.print_screens(&input)?,
                ranked => self.print_ranking(ranked)?,
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn print_screens(&self, input: &Input) -> Result<()> {
        let rows = input.analyze()?;
        for label in &self.loops {
            let labels = rows.iter().flat_map(|row| &row.loops).map(|each| &*each.label);
            gpuobj::cfg::require_loop(label, labels).map_err(|error| error.within(input.name()))?;
        }
        let mut out = output::stdout();
        let mut gap = "";
        for row in &rows {
            write!(out, "{}", std::mem::replace(&mut gap, "\n\n"))?;
            screen::write(row, &self.loops, &mut out)?;
        }
        Ok(out.flush()?)
    }

    fn print_ranking(&self, ranked: &[Ranked]) -> io::Result<()> {
        let concerning = ranked.partition_point(|each| each.concern.is_some());
        let shown = &ranked[..concerning.min(self.top)];
        let varies = |key: fn(&Ranked) -> Option<&str>| {
            ranked.iter().any(|each| key(each) != key(&ranked[0]))
        };
        let has_targets = varies(|each| each.kernel.target.as_deref());
        let has_files =
            varies(|each| Some(&each.kernel.file)) || varies(|each| each.kernel.member.as_deref());
        let mut table = Table::new([
            Column::text("CONCERN"),
            Column::text("TARGET"),
            Column::number("WAVES"),
            Column::number("LIVE").optional(),
            Column::number("VGPRS").optional(),
            Column::number("LOOPS").optional(),
            Column::path("FILE"),
            Column::kernel("KERNEL"),
        ]);
        for Ranked { kernel, concern, peak, is_estimate, loops, .. } in shown {
            table.push([
                cell(concern.as_ref().map(|concern| &concern.message)),
                cell(kernel.target.as_ref().filter(|_| has_targets)),
                cell(kernel.unknown_dynamic_lds.then_some("≤")) + &cell(kernel.occupancy),
                cell(is_estimate.then_some("~")) + &peak.to_string(),
                cell(kernel.vgprs),
                loops.to_string(),
                cell(has_files.then(|| output::path_in(&kernel.file, kernel.member.as_deref()))),
                kernel.name.to_string(),
            ]);
        }
        let mut out = output::stdout();
        table.write(&mut out)?;
        let all = counted(ranked.len(), "kernel");
        match concerning {
            0 => writeln!(out, "Nothing stands out in {all}.")?,
            _ if concerning == shown.len() => writeln!(out, "\nThese stand out among {all}.")?,
            _ => writeln!(out, "\n{concerning} stand out among {all}; --top shows more of them.")?,
        }
        if shown.iter().any(|each| each.kernel.unknown_dynamic_lds) {
            writeln!(out, "≤ marks LDS of unknown size, taken at launch. --dynamic-lds gives it.")?;
        }
        if shown.iter().any(|each| each.is_estimate) {
            writeln!(out, "~ marks an estimate, since the code branches on flags.")?;
        }
        if let count @ 1.. = ranked.iter().filter(|each| each.has_unknowns).count() {
            writeln!(out, "The analysis is incomplete for {}.", counted(count, "kernel"))?;
        }
        if !ranked.is_empty() {
            writeln!(out, "--kernel NAME shows one.")?;
        }
        out.flush()
    }
}

impl Ranked {
    fn of(row: Row) -> Self {
        Self {
            peak: row.peak_vectors,
            is_estimate: row.estimate.is_some(),
            loops: row.loops.len(),
            has_unknowns: !row.unknown.is_empty(),
            concern: row.concern,
            kernel: row.kernel,
        }
    }
}
