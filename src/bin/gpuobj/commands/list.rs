//! `gpuobj list`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use gpuobj::Input;
use gpuobj::object::Format;

use crate::input::Targets;
use crate::output::{self, Column, JsonArray, Table, cell, human_size};

/// List the targets and code objects in files, packages and folders
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj list librocrand.so             a row for each target
  gpuobj list --all librocrand.so       a row for each code object, with its URI
  gpuobj list torch.whl                 every library in a wheel, without unpacking it
  gpuobj list .venv --target gfx1100    the files in a folder that have code for a target")]
pub struct Args {
    /// A file, a package, a folder, a file:// URI, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    targets: Targets,
    /// Give each code object a row
    #[arg(short, long)]
    all: bool,
    /// Print a JSON array, with a row for each code object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let input = self.targets.open_all(&self.files)?;
        match (self.json, self.all) {
            (true, _) => print_json(&input),
            (false, true) => print_objects(&input),
            (false, false) => print_targets(&input),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

fn print_json(input: &Input) -> Result<()> {
    let mut array = JsonArray::new();
    input.stream_objects(|row| Ok(array.push(&row)?))?;
    Ok(array.finish()?)
}

fn print_objects(input: &Input) -> Result<()> {
    let mut table = Table::new([
        Column::text("TARGET"),
        Column::text("FORMAT").optional(),
        Column::number("SIZE"),
        Column::number("BUNDLE").optional(),
        Column::text("MEMBER").optional(),
        Column::path("WHERE"),
    ]);
    let result = input.stream_objects(|row| {
        let how = if row.is_compressed { " (compressed)" } else { "" };
        table.push([
            target_name(row.target),
            format_and_version(row.format, row.code_object_version),
            human_size(row.size),
            row.bundle.to_string(),
            cell(row.member),
            row.uri.unwrap_or_else(|| format!("{}{how}", row.file)),
        ]);
        Ok(())
    });
    table.print()?;
    Ok(result?)
}

fn print_targets(input: &Input) -> Result<()> {
    let mut table = Table::new([
        Column::path("FILE"),
        Column::text("TARGET"),
        Column::text("FORMAT").optional(),
        Column::number("OBJECTS"),
        Column::number("KERNELS"),
        Column::number("SIZE"),
    ]);
    let (rows, result) = input.summary_so_far();
    for row in rows {
        let file = match row.member {
            Some(member) if *row.file == *input.name() => member.to_string(),
            member => output::path_in(&row.file, member.as_deref()),
        };
        table.push([
            cell(input.is_several().then_some(file)),
            target_name(row.target),
            format_and_version(row.format, row.code_object_version),
            row.objects.to_string(),
            cell(row.kernels),
            human_size(row.size),
        ]);
    }
    table.print()?;
    Ok(result?)
}

fn target_name(target: Option<String>) -> String {
    target.unwrap_or_else(|| "unknown".to_owned())
}

fn format_and_version(format: Format, version: Option<u32>) -> String {
    version.map_or_else(|| format.to_string(), |version| format!("{format} v{version}"))
}
