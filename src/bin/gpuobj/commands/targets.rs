//! `gpuobj targets`

use std::process::ExitCode;

use anyhow::Result;
use gpuobj_target::{Processor, TargetId};
use serde::Serialize;

use crate::output::{Column, Hex, JsonArray, Table};

/// List the known AMD processors, with their features and limits
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj targets                  all of them
  gpuobj targets fiji gfx90a      some, by new or old name
  gpuobj targets gfx11-generic    a generic processor, and those that it stands for")]
pub struct Args {
    /// Only these
    #[arg(value_name = "TARGET")]
    targets: Vec<TargetId>,
    /// Print a JSON array, with a row for each processor
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    name: &'static str,
    old_names: &'static [&'static str],
    machine: Hex,
    generic: Option<&'static str>,
    members: Vec<&'static str>,
    features: Vec<&'static str>,
    wave_sizes: Vec<u32>,
    waves_per_simd: u32,
    /// At the first of `wave_sizes`, as is `vgpr_granule`.
    vgprs_per_simd: u32,
    vgpr_granule: u32,
    vgprs_per_wave: u32,
    agprs_per_wave: u32,
    sgprs_per_wave: u32,
    lds_bytes: u32,
}

impl Row {
    fn new(processor: Processor) -> Self {
        let (limits, wave_size) = (processor.limits(), processor.default_wave_size());
        let features =
            [("sramecc", processor.supports_sramecc()), ("xnack", processor.supports_xnack())];
        Self {
            name: processor.name(),
            old_names: processor.old_names(),
            machine: Hex(processor.machine().into()),
            generic: processor.generic().map(Processor::name),
            members: processor.members().map(Processor::name).collect(),
            features: features.into_iter().filter_map(|(name, has)| has.then_some(name)).collect(),
            wave_sizes: limits.wave_sizes.iter().map(|size| size.lanes()).collect(),
            waves_per_simd: limits.waves_per_simd,
            vgprs_per_simd: limits.vgprs_per_simd(wave_size),
            vgpr_granule: limits.vgpr_granule(wave_size),
            vgprs_per_wave: limits.vgprs_per_wave,
            agprs_per_wave: limits.agprs_per_wave,
            sgprs_per_wave: limits.sgprs_per_wave,
            lds_bytes: limits.lds_bytes,
        }
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let is_wanted = |processor: &Processor| {
            let mut wanted = self.targets.iter().map(|target| target.processor());
            self.targets.is_empty()
                || wanted.any(|p| p == *processor || Some(p) == processor.generic())
        };
        let mut rows = Processor::all().filter(is_wanted).map(Row::new);
        if self.json {
            let mut array = JsonArray::new();
            rows.try_for_each(|row| array.push(&row))?;
            array.finish()?;
        } else {
            table(rows).print()?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn table(rows: impl Iterator<Item = Row>) -> Table {
    let mut table = Table::new([
        Column::text("PROCESSOR"),
        Column::text("GENERIC"),
        Column::text("FEATURES"),
        Column::text("WAVE"),
        Column::number("WAVES/SIMD").optional(),
        Column::number("VGPRS/SIMD").optional(),
        Column::number("LDS").optional(),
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
            row.old_names.join(" "),
        ]);
    }
    table
}
