//! `gpuobj diff`

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anstyle::Style;
use anyhow::{Context, Result, anyhow, ensure};
use gpuobj_analysis::diff::{self, Measure, Pair, Snapshot, Status};
use gpuobj_demangle::demangle;
use gpuobj_object::CodeObject;
use serde::{Serialize, Serializer};

use crate::input::{Inputs, Item, KernelFilter, Selection, TargetFilter, demangle_all};
use crate::output::{self, Column, JsonArray, JsonRows, Table, style};
use crate::parallel;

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
    targets: TargetFilter,
    #[command(flatten)]
    kernels: KernelFilter,
    /// Exit with status 1 if any kernel got worse in one of these ways
    #[arg(long, value_name = "CONDITION", value_delimiter = ',', ignore_case = true)]
    fail_on: Vec<Condition>,
    /// Print a JSON array, with a row for each kernel, unchanged ones too
    #[arg(long)]
    json: bool,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Condition {
    /// More spilled registers
    Spills,
    /// Fewer waves per SIMD
    Occupancy,
    /// More vector, accumulation or scalar registers
    Registers,
    /// More LDS
    Lds,
    /// More scratch memory
    Scratch,
    /// More bytes of code
    Size,
    /// A kernel is gone
    Removed,
    /// A kernel is changed, added or removed
    Any,
}

impl Condition {
    fn holds(self, pair: &Pair) -> bool {
        let measures: &[Measure] = match self {
            Self::Spills => &[Measure::VgprSpills, Measure::SgprSpills, Measure::SpillBytes],
            Self::Occupancy => &[Measure::Occupancy],
            Self::Registers => &[Measure::Vgprs, Measure::Agprs, Measure::Sgprs],
            Self::Lds => &[Measure::LdsBytes],
            Self::Scratch => &[Measure::ScratchBytes],
            Self::Size => &[Measure::CodeBytes],
            Self::Removed => return pair.status() == Status::Removed,
            Self::Any => return pair.status() != Status::Same,
        };
        pair.status() == Status::Changed
            && measures.iter().any(|&measure| pair.worsening(measure) > 0)
    }
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    demangled: &'a str,
    target: &'a str,
    status: &'static str,
    cause: Option<&'static str>,
    old: Option<Measures<'a>>,
    new: Option<Measures<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<Vec<String>>,
}

struct Measures<'a>(&'a Snapshot);

impl Serialize for Measures<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer
            .collect_map(Measure::all().map(|measure| (measure.name(), self.0.measure(measure))))
    }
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
        let (old, new) = (Inputs::one(&self.old)?, Inputs::one(&self.new)?);
        let selection = self.kernels.select(&[&old, &new], &self.targets)?;
        let (old, new) = (self.snapshots(&old, &selection)?, self.snapshots(&new, &selection)?);
        let files = || format!("{} and {}", self.old.display(), self.new.display());
        if old.is_empty() && new.is_empty() {
            return Err(output::unless_reported(anyhow!("{}: no kernels", files())));
        }
        let pairs = diff::compare(&old, &new).with_context(files)?;
        let printed = if self.json { print_json(&pairs) } else { self.print_text(&pairs) };
        self.judge(&pairs, printed)
    }

    fn snapshots(&self, inputs: &Inputs, selection: &Selection) -> Result<Vec<Snapshot>> {
        let take = |_: &Item, object: &Arc<dyn CodeObject>| {
            let keep = |name: &str| selection.contains(name);
            Ok(match self.kernels.is_given() {
                true => Snapshot::with_instructions(&**object, keep),
                false => Snapshot::of(&**object, keep),
            }?)
        };
        let (mut all, mut is_readable) = (Vec::new(), false);
        inputs.for_each_object(&self.targets, take, |_, snapshots| {
            is_readable = true;
            all.extend(snapshots);
            Ok(())
        })?;
        match is_readable {
            true => Ok(all),
            false => Err(output::unless_reported(anyhow!("no code object to compare"))),
        }
    }

    /// A gate must not open because its output went to a pipe that was closed early.
    fn judge(&self, pairs: &[Pair], printed: Result<()>) -> Result<ExitCode> {
        let mut status = ExitCode::SUCCESS;
        for &condition in &self.fail_on {
            let count = pairs.iter().filter(|pair| condition.holds(pair)).count();
            if let Some(value) =
                clap::ValueEnum::to_possible_value(&condition).filter(|_| count > 0)
            {
                output::warn(format!(
                    "--fail-on {} holds for {}",
                    value.get_name(),
                    kernels(count)
                ));
                status = ExitCode::FAILURE;
            }
        }
        match printed {
            Err(error)
                if error
                    .downcast_ref::<std::io::Error>()
                    .is_none_or(|e| e.kind() != std::io::ErrorKind::BrokenPipe) =>
            {
                Err(error)
            }
            _ => Ok(status),
        }
    }

    fn print_text(&self, pairs: &[Pair]) -> Result<()> {
        let different = &pairs[..pairs.partition_point(|pair| pair.status() != Status::Same)];
        let mut out = output::stdout();
        table(different).write(&mut out)?;
        if self.kernels.is_given() {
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
            [] => writeln!(out, "no change in {}", kernels(pairs.len()))?,
            _ => writeln!(out, "\n{}", counts.join(", "))?,
        }
        out.flush()?;

        let targets = |side: fn(&Pair) -> bool| -> BTreeSet<_> {
            pairs.iter().filter(|pair| side(pair)).map(Pair::target).collect()
        };
        let (old, new) = (targets(|p| p.before().is_some()), targets(|p| p.after().is_some()));
        for target in old.symmetric_difference(&new).filter(|_| !self.kernels.is_given()) {
            let file = if old.contains(target) { &self.old } else { &self.new };
            output::warn(format!("only {} has kernels for {target}", file.display()));
        }
        Ok(())
    }

    fn write_instructions(&self, pair: &Pair, out: &mut impl Write) -> Result<()> {
        writeln!(out)?;
        for (sign, file) in [("---", &self.old), ("+++", &self.new)] {
            let line =
                format!("{sign} {}  {}  {}", file.display(), pair.target(), demangle(pair.name()));
            writeln!(out, "{}", style::paint(style::HEADING, output::fit(&line)))?;
        }
        let Some(hunks) = pair.hunks() else {
            return Ok(writeln!(out, "Instructions for this target are compared as bytes only.")?);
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

fn kernels(count: usize) -> String {
    format!("{count} kernel{}", if count == 1 { "" } else { "s" })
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
    for (pair, name) in pairs.iter().zip(demangle_all(pairs.iter().map(Pair::name))) {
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
            first.into_iter().chain(COLUMNS.map(change)).chain([cause, &name].map(plain)),
        );
    }
    table
}

fn print_json(pairs: &[Pair]) -> Result<()> {
    const ROWS_AT_ONCE: usize = 256;
    let serialize = |pairs: &[Pair]| {
        let names = demangle_all(pairs.iter().map(Pair::name));
        JsonRows::of(pairs.iter().zip(&names).map(|(pair, demangled)| Row {
            name: pair.name(),
            demangled,
            target: pair.target(),
            status: pair.status().name(),
            cause: pair.cause(),
            old: pair.before().map(Measures),
            new: pair.after().map(Measures),
            diff: (pair.status() == Status::Changed).then(|| unified(pair)).flatten(),
        }))
    };
    let mut array = JsonArray::new();
    parallel::for_each(pairs.chunks(ROWS_AT_ONCE), serialize, |rows| array.append(&rows?))?;
    array.finish()
}

fn unified(pair: &Pair) -> Option<Vec<String>> {
    let mut lines = Vec::new();
    for hunk in pair.hunks()? {
        lines.push(hunk.to_string());
        lines.extend(hunk.lines.iter().map(|(sign, text)| format!("{sign}{text}")));
    }
    Some(lines)
}
