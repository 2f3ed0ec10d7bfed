//! `gpuobj targets`

use std::process::ExitCode;

use anyhow::Result;
use gpuobj::TargetId;
use gpuobj::targets::{self, Row};

use crate::output::{Column, Table, print_rows};

/// List the known AMD processors, with their features and limits
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj targets                  all of them
  gpuobj targets mi300x gfx90a    some, by product or by name
  gpuobj targets gfx11-generic    a generic processor, and those that it stands for")]
pub struct Args {
    /// Only these
    #[arg(value_name = "TARGET", value_parser = TargetId::lookup)]
    targets: Vec<TargetId>,
    /// Print a JSON array, with a row for each processor
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let rows = targets::rows(&self.targets);
        if self.json { print_rows(rows) } else { table(rows).print() }?;
        Ok(ExitCode::SUCCESS)
    }
}

fn table(rows: Vec<Row>) -> Table {
    let mut table = Table::new([
        Column::text("PROCESSOR"),
        Column::text("GENERIC"),
        Column::text("FEATURES"),
        Column::text("WAVE"),
        Column::number("WAVES/SIMD").optional(),
        Column::number("VGPRS/SIMD").optional(),
        Column::number("LDS").optional(),
        Column::name("PRODUCTS"),
        Column::name("OLD NAMES").optional(),
    ]);
    for row in rows {
        table.push([
            row.name.to_owned(),
            row.generic.unwrap_or_default().to_owned(),
            row.features.join(" "),
            row.wave_sizes.iter().map(u32::to_string).collect::<Vec<_>>().join(" "),
            row.waves_per_simd.to_string(),
            row.vgprs_per_simd.to_string(),
            format!("{} KiB", row.lds_bytes >> 10),
            row.products.join(", "),
            row.old_names.join(" "),
        ]);
    }
    table
}
