//! `gpuobj lint`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use gpuobj::Item;
use gpuobj::lint::{Coverage, Row, Rule, Severity};
use gpuobj::symbolize::Frame;
use gpuobj::text::counted;

use crate::input::{Filters, Launch};
use crate::output::{self, JsonArray, JsonRows, escape, ignore_closed_pipe, style};

/// Find missing waits, hazards, and what stops code from loading or launching
#[derive(clap::Args)]
#[command(after_help = "\
The status is 1 if there is an error among the findings.

Examples:
  gpuobj lint kernel.hsaco
  gpuobj lint build/ --target gfx942 --allow hazard
  gpuobj lint librocrand.so --json")]
pub struct Args {
    /// Files, folders, file:// URIs, or - for standard input
    #[arg(required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    launch: Launch,
    /// Leave out a rule's findings, such as missing_wait or hazard. May repeat
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    allow: Vec<Rule>,
    /// Print a JSON array, with a row for each finding
    #[arg(long)]
    json: bool,
}

#[derive(Default)]
struct Tally {
    errors: usize,
    warnings: usize,
}

impl Tally {
    fn count(&mut self, rows: &[Row]) {
        let errors = rows.iter().filter(|row| row.severity == Severity::Error).count();
        self.errors += errors;
        self.warnings += rows.len() - errors;
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let input = self.launch.apply(self.filters.open_all(&self.files)?);
        let mut tally = Tally::default();
        if self.json {
            let mut array = JsonArray::new();
            input.stream_lint(&self.allow, |_, rows| {
                tally.count(&rows);
                ignore_closed_pipe(array.append(JsonRows::of(rows)))
            })?;
            ignore_closed_pipe(array.finish())?;
        } else {
            let mut out = output::stdout();
            let coverage = input.stream_lint(&self.allow, |item, rows| {
                tally.count(&rows);
                let printed = rows.iter().try_for_each(|row| print(item, row, &mut out));
                ignore_closed_pipe(printed.and_then(|()| out.flush()))
            })?;
            ignore_closed_pipe(summarize(&tally, &coverage, &mut out).and_then(|()| out.flush()))?;
        }
        Ok(ExitCode::from(u8::from(tally.errors > 0)))
    }
}

/// The innermost source line that is known.
fn source_line(frames: &[Frame]) -> Option<String> {
    let known = frames.iter().find(|frame| frame.place.line.is_some_and(|line| line > 0))?;
    Some(escape(&known.place.to_string()).into_owned())
}

fn print(item: &Item, row: &Row, out: &mut impl Write) -> io::Result<()> {
    let color = if row.severity == Severity::Error { style::BAD } else { style::WARNING };
    let place = source_line(&row.frames).unwrap_or_else(|| escape(&row.file).into_owned());
    let severity = style::paint(color.bold(), format!("{}:", row.severity));
    let message = escape(&row.message);
    writeln!(out, "{}: {severity} {message} [{}]", style::paint(style::HEADING, place), row.rule)?;
    if let Some(name) = &row.demangled {
        writeln!(out, "{}", output::fit(&format!("  in {name}")))?;
    }
    writeln!(out, "  for {}", escape(&item.heading()))?;

    let cause = row.cause.as_ref();
    let mut next = None;
    for line in &row.context {
        if next.is_some_and(|next| next != line.address.0) {
            writeln!(out, "    {}", style::paint(style::DIM, "..."))?;
        }
        next = Some(line.address.0 + line.size as u64);
        let text = format!("{}  {}", line.address, line.text);
        if Some(line.address) == row.address {
            writeln!(out, "  {}", style::paint(color, format!("> {text}")))?;
        } else if let Some(cause) = cause.filter(|cause| cause.address == line.address) {
            let source = source_line(&cause.frames).map(|line| format!("  // {line}"));
            writeln!(out, "  * {text}{}", style::paint(style::DIM, source.unwrap_or_default()))?;
        } else {
            writeln!(out, "    {}", style::paint(style::DIM, text))?;
        }
    }
    writeln!(out)
}

fn summarize(tally: &Tally, coverage: &Coverage, out: &mut impl Write) -> io::Result<()> {
    let functions = counted(coverage.functions, "function");
    let objects = counted(coverage.objects, "code object");
    let found = match (tally.errors, tally.warnings) {
        (0, 0) => "no findings".to_owned(),
        (errors, 0) => counted(errors, "error"),
        (0, warnings) => counted(warnings, "warning"),
        (errors, warnings) => {
            format!("{} and {}", counted(errors, "error"), counted(warnings, "warning"))
        }
    };
    write!(out, "{found} in {functions} of {objects}")?;
    if coverage.partial_functions > 0 {
        write!(
            out,
            ", but {} could not be fully analysed",
            counted(coverage.partial_functions, "function")
        )?;
    }
    writeln!(out)?;
    if !coverage.without_hazards.is_empty() {
        let processors = Vec::from_iter(coverage.without_hazards.iter().copied()).join(", ");
        let note = format!("hazards are checked on gfx9 and CDNA only, so not on {processors}");
        writeln!(out, "{}", style::paint(style::DIM, note))?;
    }
    Ok(())
}
