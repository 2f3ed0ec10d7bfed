//! `gpuobj diff`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstyle::Style;
use anyhow::{Result, ensure};
use clap::ValueEnum;
use gpuobj::analysis::parallel;
use gpuobj::demangle;
use gpuobj::diff::{Comparison, Condition, Measure, Pair, Status};
use gpuobj::text::counted;

use crate::input::Filters;
use crate::output::{self, Column, JsonArray, JsonRows, Table, style};

/// Compare the kernels of two builds
#[derive(clap::Args)]
#[command(after_help = "\
Code that only moved is the same. The exit status is 1 only if a --fail-on condition holds.

Examples:
  gpuobj diff old.so new.so                             the kernels that differ, the worst first
  gpuobj diff old.so new.so -t gfx90a -k reduce         the diff of a kernel's instructions
  gpuobj diff old.so new.so --fail-on spills,occupancy  a regression gate for CI")]
pub struct Args {
    /// The old build: a file, a file:// URI, or - for standard input
    old: PathBuf,
    /// The new build
    new: PathBuf,
    #[command(flatten)]
    filters: Filters,
    /// Exit with status 1 if any kernel got worse in one of these ways
    #[arg(long, value_name = "CONDITION", value_delimiter = ',', ignore_case = true)]
    fail_on: Vec<Condition>,
    /// Print a JSON array, with a row for each kernel, unchanged ones too
    #[arg(long)]
    json: bool,
}

/// The table's columns between the target and the name, and whether a narrow terminal keeps each.
const COLUMNS: [(Measure, &str, bool); 10] = [
    (Measure::Occupancy, "WAVES", true),
    (Measure::VgprSpills, "V-SPILLS", true),
    (Measure::SgprSpills, "S-SPILLS", false),
    (Measure::SpillBytes, "SPILLS", true),
    (Measure::Vgprs, "VGPRS", false),
    (Measure::CodeBytes, "CODE", false),
    (Measure::LdsBytes, "LDS", false),
    (Measure::ScratchBytes, "SCRATCH", false),
    (Measure::Sgprs, "SGPRS", false),
    (Measure::Agprs, "AGPRS", false),
];

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let stdin = Path::new("-");
        ensure!(
            self.old != stdin || self.new != stdin,
            "only one build can come from standard input"
        );
        let old = self.filters.open(&self.old)?;
        let comparison = Comparison::new(&old, &self.filters.open(&self.new)?)?;
        let pairs = comparison.pairs()?;
        // A gate must not open because its output went to a pipe that was closed early.
        output::ignore_closed_pipe(match self.json {
            true => print_json(&comparison, &pairs),
            false => self.print_text(&pairs, old.has_kernel_filter()),
        })?;

        let mut status = ExitCode::SUCCESS;
        for condition in self.fail_on {
            let count = pairs.iter().filter(|pair| condition.holds(pair)).count();
            if let Some(value) = condition.to_possible_value().filter(|_| count > 0) {
                let kernels = counted(count, "kernel");
                output::warn(format!("--fail-on {} holds for {kernels}", value.get_name()));
                status = ExitCode::FAILURE;
            }
        }
        Ok(status)
    }

    fn print_text(&self, pairs: &[Pair], shows_instructions: bool) -> io::Result<()> {
        let different = &pairs[..pairs.partition_point(|pair| pair.status() != Status::Same)];
        let mut out = output::stdout();
        table(different).write(&mut out)?;
        if shows_instructions {
            for pair in different.iter().filter(|pair| pair.status() == Status::Changed) {
                self.write_instructions(pair, &mut out)?;
            }
        }
        let counts =
            [Status::Changed, Status::Added, Status::Removed, Status::Same].map(|status| {
                format!(
                    "{} {}",
                    pairs.iter().filter(|pair| pair.status() == status).count(),
                    status.name()
                )
            });
        match different {
            [] => writeln!(out, "no change in {}", counted(pairs.len(), "kernel"))?,
            _ => writeln!(out, "\n{}", counts.join(", "))?,
        }
        out.flush()
    }

    fn write_instructions(&self, pair: &Pair, out: &mut impl Write) -> io::Result<()> {
        writeln!(out)?;
        for (sign, file) in [("---", &self.old), ("+++", &self.new)] {
            let line =
                format!("{sign} {}  {}  {}", file.display(), pair.target(), demangle(pair.name()));
            writeln!(out, "{}", style::paint(style::HEADING, output::fit(&line)))?;
        }
        let Some(hunks) = pair.hunks() else {
            return writeln!(out, "Instructions for this target are compared as bytes only.");
        };
        if hunks.is_empty() {
            let cause = pair.cause().unwrap_or_default();
            let cause = if cause == "instructions" { "encoding" } else { cause };
            writeln!(out, "The instructions read the same. The change is in the {cause}.")?;
        }
        for hunk in hunks {
            writeln!(out, "{}", style::paint(style::DIM, &hunk))?;
            for (sign, text) in &hunk.lines {
                let color = match sign {
                    '-' => style::BAD,
                    '+' => style::GOOD,
                    _ => Style::new(),
                };
                writeln!(out, "{}", style::paint(color, format_args!("{sign}{text}")))?;
            }
        }
        Ok(())
    }
}

/// A measure shows only where it differs, so a column in which none does is left out.
fn table(pairs: &[Pair]) -> Table {
    let measures = COLUMNS.map(|(_, title, is_kept)| match is_kept {
        true => Column::number(title),
        false => Column::number(title).optional(),
    });
    let first = [Column::text("STATUS"), Column::text("TARGET")];
    let last = [Column::text("CAUSE").optional(), Column::name("KERNEL")];
    let mut table = Table::new(first.into_iter().chain(measures).chain(last));
    for pair in pairs {
        let plain = |text: &str| (Style::new(), text.to_owned());
        let change = |(measure, ..): (Measure, _, _)| {
            let [old, new] = [pair.before(), pair.after()].map(|side| side?.measure(measure));
            let color = if pair.worsening(measure) > 0 { style::BAD } else { style::GOOD };
            let differing = old.zip(new).filter(|(old, new)| old != new);
            differing.map_or_else(|| plain(""), |(old, new)| (color, format!("{old}→{new}")))
        };
        let first = [pair.status().name(), pair.target()].map(plain);
        let cause = pair.cause().filter(|&cause| cause != "instructions").unwrap_or_default();
        table.push_styled(
            first
                .into_iter()
                .chain(COLUMNS.map(change))
                .chain([cause, &demangle(pair.name())].map(plain)),
        );
    }
    table
}

fn print_json(comparison: &Comparison, pairs: &[Pair]) -> io::Result<()> {
    const ROWS_AT_ONCE: usize = 256;
    let serialize = |pairs: &[Pair]| JsonRows::of(comparison.rows_of(pairs));
    let mut array = JsonArray::new();
    parallel::for_each(pairs.chunks(ROWS_AT_ONCE), serialize, |rows| array.append(rows))?;
    array.finish()
}
