//! `gpuobj list`

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use gpuobj_object::Format;
use gpuobj_target::TargetId;
use serde::Serialize;

use crate::input::{Inputs, Item, TargetFilter};
use crate::output::{self, Column, JsonArray, Table, human_size};

/// List the targets and code objects in files and folders
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj list librocrand.so             a row for each target
  gpuobj list --all librocrand.so       a row for each code object, with its URI
  gpuobj list .venv --target gfx1100    the files in a folder that have code for a target")]
pub struct Args {
    /// A file, a folder, a file:// URI, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    targets: TargetFilter,
    /// Give each code object a row
    #[arg(short, long)]
    all: bool,
    /// Print a JSON array, with a row for each code object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    file: String,
    target: Option<String>,
    format: &'static str,
    size: u64,
    uri: Option<String>,
    bundle: usize,
    id: Option<String>,
    member: Option<String>,
    code_object_version: Option<u32>,
}

impl Row {
    /// A code object whose headers are damaged still gets a row.
    fn new(item: &Item) -> Self {
        let entry = &item.entry;
        let object = item.is_code_object().then(|| output::or_report(item.object())).flatten();
        Self {
            file: item.file.to_string(),
            target: item.target().map(str::to_owned),
            format: entry.format().name(),
            size: entry.size(),
            uri: entry.uri().map(|uri| uri.to_string()),
            bundle: entry.bundle_index(),
            id: entry.id().map(str::to_owned),
            member: entry.member().map(str::to_owned),
            code_object_version: object.and_then(|object| object.as_amd()?.version()),
        }
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let inputs = Inputs::many(&self.files);
        match (self.json, self.all) {
            (true, _) => self.print_json(&inputs),
            (false, true) => self.print_objects(&inputs),
            (false, false) => self.print_targets(&inputs),
        }?;
        Ok(ExitCode::SUCCESS)
    }

    fn print_json(&self, inputs: &Inputs) -> Result<()> {
        let mut array = JsonArray::new();
        inputs.with_items(&self.targets, |items| {
            items.map(|i| Row::new(&i)).try_for_each(|row| array.push(&row))
        })?;
        array.finish()
    }

    fn print_objects(&self, inputs: &Inputs) -> Result<()> {
        let mut table = Table::new([
            Column::text("TARGET"),
            Column::text("FORMAT").optional(),
            Column::number("SIZE"),
            Column::number("BUNDLE").optional(),
            Column::text("MEMBER").optional(),
            Column::path("WHERE"),
        ]);
        let result = inputs.with_items(&self.targets, |items| {
            for item in items {
                let row = Row::new(&item);
                let how = if item.entry.file_offset().is_none() { " (compressed)" } else { "" };
                table.push([
                    item.target_name().to_owned(),
                    format_and_version(item.entry.format(), row.code_object_version),
                    human_size(row.size),
                    row.bundle.to_string(),
                    row.member.unwrap_or_default(),
                    row.uri.unwrap_or_else(|| format!("{}{how}", row.file)),
                ]);
            }
            Ok(())
        });
        table.print()?;
        result
    }

    fn print_targets(&self, inputs: &Inputs) -> Result<()> {
        let mut files: Vec<(Arc<str>, BTreeMap<Group, Totals>)> = Vec::new();
        let count_kernels = |item: &Item| {
            let count = || -> Result<_> {
                let object = item.open()?;
                Ok((object.as_amd().and_then(|amd| amd.version()), object.kernels()?.len()))
            };
            Ok(item.is_code_object().then(count))
        };
        let result = inputs.for_each_item(&self.targets, count_kernels, |item, counted| {
            if files.last().is_none_or(|(file, _)| *file != item.file) {
                files.push((item.file.clone(), BTreeMap::new()));
            }
            let counted = counted.and_then(|c| output::or_report(c.map_err(|e| item.error(e))));
            let (version, kernels) = counted.unzip();
            let group = Group {
                target_id: item.entry.target_id(),
                target: item.target_name().to_owned(),
                format: item.entry.format(),
                version: version.flatten(),
            };
            let totals = files.last_mut().expect("just pushed").1.entry(group).or_default();
            totals.objects += 1;
            totals.size += item.entry.size();
            totals.kernels =
                kernels.map(|count| count + totals.kernels.unwrap_or(0)).or(totals.kernels);
            Ok(())
        });

        let mut table = Table::new([
            Column::path("FILE"),
            Column::text("TARGET"),
            Column::text("FORMAT").optional(),
            Column::number("OBJECTS"),
            Column::number("KERNELS"),
            Column::number("SIZE"),
        ]);
        for (file, groups) in files {
            for (group, totals) in groups {
                table.push([
                    if inputs.is_several() { file.to_string() } else { String::new() },
                    group.target,
                    format_and_version(group.format, group.version),
                    totals.objects.to_string(),
                    totals.kernels.map(|count| count.to_string()).unwrap_or_default(),
                    human_size(totals.size),
                ]);
            }
        }
        table.print()?;
        result
    }
}

/// What the code objects of one row have in common, in the order that rows are sorted by.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Group {
    target_id: Option<TargetId>,
    target: String,
    format: Format,
    version: Option<u32>,
}

#[derive(Default)]
struct Totals {
    objects: usize,
    kernels: Option<usize>,
    size: u64,
}

fn format_and_version(format: Format, version: Option<u32>) -> String {
    version.map_or_else(|| format.to_string(), |version| format!("{format} v{version}"))
}
