//! `gpuobj size`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use gpuobj_analysis::size::{Breakdown, EntrySize, FileSize, Part};
use serde::Serialize;

use crate::input::{Inputs, Item, Source, TargetFilter};
use crate::output::{self, Column, JsonArray, Table, human_size};

const BAR_COLUMNS: f64 = 20.0;

/// Show what takes the space: by target, by section and by kernel
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj size librocsparse.so                   bars for targets, sections and the largest kernels
  gpuobj size librocsparse.so -t gfx90a         what one GPU needs
  gpuobj size librocsparse.so --svg size.svg    a treemap")]
pub struct Args {
    /// A file, a file:// URI, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    targets: TargetFilter,
    /// Give this many kernels a row of their own, and sum the rest
    #[arg(long, value_name = "COUNT", default_value_t = 15)]
    top: usize,
    /// Write a treemap in place of the tables, to this path or to standard output
    #[arg(long, value_name = "PATH", num_args = 0..=1, default_missing_value = "-")]
    svg: Option<PathBuf>,
    /// Print a JSON array, with a row for each part
    #[arg(long, conflicts_with = "svg")]
    json: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    by: &'static str,
    name: &'a str,
    bytes: u64,
    count: Option<usize>,
    duplicates: usize,
    duplicate_bytes: u64,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let source = Source::open(&self.file)?;
        let (mut breakdown, mut file) = (Breakdown::new(), FileSize::new(&source.container));
        let measure = |item: &Item| {
            let measure = || -> Result<_> { Ok(EntrySize::of(&*item.open()?)?) };
            Ok(item.is_code_object().then(measure))
        };
        Inputs::from(source.clone()).for_each_item(&self.targets, measure, |item, size| {
            // A damaged code object still takes its space.
            let size = size.and_then(|size| output::or_report(size.map_err(|e| item.error(e))));
            let opaque = || EntrySize::opaque(item.entry.format(), item.entry.size());
            breakdown.add(item.target_name(), size.unwrap_or_else(opaque));
            file.add(&item.entry);
            Ok(())
        })?;

        if let Some(path) = &self.svg {
            let picture = breakdown.to_svg(&source.name, human_size);
            output::write_picture(&picture, path, source.container.path())?;
            return Ok(ExitCode::SUCCESS);
        }
        let (mut file, targets) = (file.parts(), breakdown.by_target());
        let (sections, kernels) = (breakdown.by_section(), breakdown.by_kernel());
        if self.json {
            print_json([
                ("file", &file),
                ("target", &targets),
                ("section", &sections),
                ("kernel", &kernels),
            ])?;
            return Ok(ExitCode::SUCCESS);
        }
        for part in &mut file {
            part.name = match &*part.name {
                "other" if self.targets.matches(None) => {
                    "host code, headers and alignment".to_owned()
                }
                "other" => "other targets, host code, headers and alignment".to_owned(),
                name => name.replace("gpu_code", "GPU code").replace('_', " "),
            };
        }
        let mut out = output::stdout();
        table("FILE", "", &file, usize::MAX).write(&mut out)?;
        for table in [
            table("TARGET", "OBJECTS", &targets, usize::MAX),
            table("SECTION", "", &sections, usize::MAX),
            table("KERNEL", "INSTANCES", &kernels, self.top),
        ] {
            if !table.is_empty() {
                writeln!(out)?;
                table.write(&mut out)?;
            }
        }
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}

fn print_json(views: [(&'static str, &[Part]); 4]) -> Result<()> {
    let mut array = JsonArray::new();
    for (by, parts) in views {
        for &Part { ref name, bytes, count, duplicates, duplicate_bytes, .. } in parts {
            let count = (count > 0).then_some(count);
            array.push(&Row { by, name, bytes, count, duplicates, duplicate_bytes })?;
        }
    }
    array.finish()
}

fn table(title: &'static str, counted: &'static str, parts: &[Part], top: usize) -> Table {
    let mut table = Table::new([
        Column::number("SIZE"),
        Column::number("SHARE"),
        Column::text(""),
        Column::number(counted).optional(),
        Column::number("DUPLICATES").optional(),
        Column::name(title),
    ]);
    let whole: u64 = parts.iter().map(|part| part.bytes).sum();
    let mut push = |name: String, parts: &[Part], has_bar: bool| {
        let sum = |field: fn(&Part) -> u64| parts.iter().map(field).sum::<u64>();
        let (bytes, count) = (sum(|part| part.bytes), sum(|part| part.count as u64));
        let share = bytes as f64 / whole as f64;
        let duplicates = match sum(|part| part.duplicates as u64) {
            0 => String::new(),
            count => format!("{} in {count}", human_size(sum(|part| part.duplicate_bytes))),
        };
        table.push([
            human_size(bytes),
            format!("{:.1}%", 100.0 * share),
            if has_bar { bar(share) } else { " ".to_owned() },
            if count > 0 { count.to_string() } else { String::new() },
            duplicates,
            name,
        ]);
    };
    let (shown, rest) = parts.split_at(top.min(parts.len()));
    for part in shown {
        push(part.name.clone(), std::slice::from_ref(part), true);
    }
    if !rest.is_empty() {
        push(format!("{} more", rest.len()), rest, true);
    }
    if parts.len() > 1 {
        push("total".to_owned(), parts, false);
    }
    table
}

/// A bar in eighths of a column.
fn bar(share: f64) -> String {
    let eighths = ((share * BAR_COLUMNS * 8.0).round() as usize).max(1);
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
