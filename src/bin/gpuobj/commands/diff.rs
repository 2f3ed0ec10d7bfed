//! `gpuobj diff`

mod cells;
mod markdown;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstyle::Style;
use anyhow::{Result, anyhow, ensure};
use gpuobj::analysis::parallel;
use gpuobj::diff::{Comparison, Condition, Options, Pair, Row, Status};
use gpuobj::text::counted;

use crate::input::{Filters, Launch};
use crate::output::{self, Column, JsonArray, JsonRows, Table, style};
use cells::{COLUMNS, Change};

/// Compare the kernels of two builds, or of two targets
#[derive(clap::Args)]
#[command(after_help = "\
Code that only moved is the same. The exit status is 1 only if a --fail-on condition holds.

Examples:
  gpuobj diff old.so new.so                             the kernels that differ, the worst first
  gpuobj diff old.so new.so -t gfx90a -k reduce         the diff of a kernel's instructions
  gpuobj diff old.so new.so -k reduce --summary         its opcode counts, loop by loop
  gpuobj diff lib.so --targets gfx90a,gfx942            one build on two GPUs
  gpuobj diff old/ new/ --fail-on spills --markdown     a gate for CI, and a comment for the pull request")]
pub struct Args {
    /// The old build: a file, a folder, a file:// URI, or - for standard input
    old: PathBuf,
    /// The new build. With --targets it is the old one, unless it is given
    #[arg(required_unless_present = "across")]
    new: Option<PathBuf>,
    #[command(flatten)]
    filters: Filters,
    /// Compare the kernels for one target with those for another
    #[arg(id = "across", long = "targets", value_name = "OLD,NEW", value_parser = parse_targets, conflicts_with = "targets")]
    targets: Option<[String; 2]>,
    #[command(flatten)]
    launch: Launch,
    /// Exit with status 1 if any kernel got worse in one of these ways
    #[arg(long, value_name = "CONDITION", value_delimiter = ',', ignore_case = true)]
    fail_on: Vec<Condition>,
    /// Count the opcodes of each changed kernel, loop by loop
    #[arg(long)]
    summary: bool,
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Print a JSON array, with a row for each kernel, unchanged ones too
    #[arg(long)]
    json: bool,
}

/// How many rows a thread prepares at a time.
const ROWS_AT_ONCE: usize = 256;

fn parse_targets(text: &str) -> Result<[String; 2]> {
    let names = Vec::from_iter(gpuobj::pasted::target_names(text).map(str::to_owned));
    names.try_into().map_err(|_| anyhow!("give two targets, as in gfx90a,gfx942"))
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let stdin = Path::new("-");
        ensure!(
            self.old != stdin || self.new.as_deref() != Some(stdin),
            "only one build can come from standard input"
        );
        let open = |file: &Path| self.filters.open(file).map(|input| self.launch.apply(input));
        let old = open(&self.old)?;
        let new = self.new.as_deref().map_or_else(|| Ok(old.clone()), open)?;
        let mut options = Options::default();
        options.targets = self.targets.clone();
        options.summary = self.summary;
        for &condition in &self.fail_on {
            if !options.fail_on.contains(&condition) {
                options.fail_on.push(condition);
            }
        }
        let comparison = Comparison::with_options(&old, &new, &options)?;
        let pairs = comparison.pairs()?;
        // A gate must not open because its output went to a pipe that was closed early.
        output::ignore_closed_pipe(match self.json {
            true => print_json(&comparison, &pairs),
            false => self.print(&comparison, &pairs, self.summary || old.has_kernel_filter()),
        })?;

        let mut status = ExitCode::SUCCESS;
        for condition in options.fail_on {
            if let count @ 1.. = pairs.iter().filter(|pair| condition.holds(pair)).count() {
                let kernels = counted(count, "kernel");
                output::warn(format!("--fail-on {} holds for {kernels}", condition.name()));
                status = ExitCode::FAILURE;
            }
        }
        Ok(status)
    }

    fn print(&self, comparison: &Comparison, pairs: &[Pair], has_details: bool) -> io::Result<()> {
        let different = &pairs[..pairs.partition_point(|pair| pair.status() != Status::Same)];
        let rows = comparison.rows_of(different);
        let mut out = output::stdout();
        if self.markdown {
            markdown::write(pairs, &rows, has_details, &mut out)?;
            return out.flush();
        }
        table(&rows).write(&mut out)?;
        for row in rows.iter().filter(|row| has_details && row.status == Status::Changed) {
            self.write_details(row, &mut out)?;
        }
        let gap = if rows.is_empty() { "" } else { "\n" };
        writeln!(out, "{gap}{}", cells::totals(pairs))?;
        out.flush()
    }

    fn write_details(&self, row: &Row, out: &mut impl Write) -> io::Result<()> {
        writeln!(out)?;
        let old = ("---", &self.old, row.old_target.as_ref().unwrap_or(&row.target));
        let new = ("+++", self.new.as_ref().unwrap_or(&self.old), &row.target);
        for (sign, file, target) in [old, new] {
            let line = format!("{sign} {}  {target}  {}", file.display(), row.demangled);
            writeln!(out, "{}", style::paint(style::HEADING, output::fit(&line)))?;
        }
        for line in cells::details(row) {
            let color = match line.bytes().next() {
                Some(b'-') => style::BAD,
                Some(b'+') => style::GOOD,
                Some(b'@') => style::DIM,
                _ => Style::new(),
            };
            writeln!(out, "{}", style::paint(color, line))?;
        }
        Ok(())
    }
}

/// A measure shows only where it differs, so a column in which none does is left out.
fn table(rows: &[Row]) -> Table {
    let measures = COLUMNS.map(|(_, title, is_kept)| match is_kept {
        true => Column::number(title),
        false => Column::number(title).optional(),
    });
    let first = [Column::text("STATUS"), Column::text("FAILS"), Column::text("TARGET")];
    let last = [
        Column::text("CAUSE").optional(),
        Column::path("FILE").optional(),
        Column::kernel("KERNEL"),
    ];
    let mut table = Table::new(first.into_iter().chain(measures).chain(last));
    for row in rows {
        let plain = |text: String| (Style::new(), text);
        let change = |(measure, _, _)| {
            let Change { text, is_worse } = Change::of(row, measure);
            (if is_worse { style::BAD } else { style::GOOD }, text)
        };
        let first = [
            plain(row.status.name().to_owned()),
            (style::BAD, cells::failed(row)),
            plain(cells::target(row)),
        ];
        let last = [cells::cause(row), row.file.clone().unwrap_or_default(), row.name.to_string()];
        table.push_styled(first.into_iter().chain(COLUMNS.map(change)).chain(last.map(plain)));
    }
    table
}

fn print_json(comparison: &Comparison, pairs: &[Pair]) -> io::Result<()> {
    let serialize = |pairs: &[Pair]| JsonRows::of(comparison.rows_of(pairs));
    let mut array = JsonArray::new();
    parallel::for_each(pairs.chunks(ROWS_AT_ONCE), serialize, |rows| array.append(rows))?;
    array.finish()
}
