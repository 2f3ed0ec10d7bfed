//! `gpuobj size`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use gpuobj::size::{Purpose, Row, View};

use crate::input::Targets;
use crate::output::{self, Column, Table, human_size, print_rows};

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
    targets: Targets,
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

const BAR_COLUMNS: f64 = 20.0;

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let input = self.targets.open(&self.file)?;
        let sizes = input.size()?;
        if let Some(path) = &self.svg {
            output::write_picture(&sizes.to_svg(), path, &input)?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut rows = sizes.rows();
        if self.json {
            print_rows(rows)?;
            return Ok(ExitCode::SUCCESS);
        }
        for part in rows.iter_mut().filter(|row| row.by == View::File) {
            let name = match part.purpose {
                Some(Purpose::GpuCode) => "GPU code",
                Some(Purpose::CompressedGpuCode) => "compressed GPU code",
                _ if input.has_target_filter() => "other targets, host code, headers and alignment",
                _ => "host code, headers and alignment",
            };
            part.name = name.to_owned();
        }
        let mut out = output::stdout();
        let mut gap = "";
        for parts in rows.chunk_by(|a, b| a.by == b.by) {
            let table = match parts[0].by {
                View::File if input.is_several() => {
                    table("UNPACKED FILES WITH GPU CODE", "", parts, usize::MAX)
                }
                View::File => table("FILE", "", parts, usize::MAX),
                View::Member => table("FILE", "OBJECTS", parts, self.top),
                View::Target => table("TARGET", "OBJECTS", parts, usize::MAX),
                View::Kernel => table("KERNEL", "INSTANCES", parts, self.top),
                _ => table("SECTION", "", parts, usize::MAX),
            };
            write!(out, "{}", std::mem::replace(&mut gap, "\n"))?;
            table.write(&mut out)?;
        }
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}

fn table(title: &'static str, counted: &'static str, parts: &[Row], top: usize) -> Table {
    let mut table = Table::new([
        Column::number("SIZE"),
        Column::number("SHARE"),
        Column::text(""),
        Column::number(counted).optional(),
        Column::number("DUPLICATES").optional(),
        Column::name(title),
    ]);
    let whole: u64 = parts.iter().map(|part| part.bytes).sum();
    let mut push = |name: String, parts: &[Row], has_bar: bool| {
        let sum = |field: fn(&Row) -> u64| parts.iter().map(field).sum::<u64>();
        let bytes = sum(|part| part.bytes);
        let count = sum(|part| part.count.unwrap_or(0) as u64);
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
    gpuobj::analysis::bar(((share * BAR_COLUMNS * 8.0).round() as usize).max(1))
}
