//! `gpuobj kernels`

mod table;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use gpuobj::kernels::{Query, SortKey};

use crate::input::Filters;
use crate::output::{self, JsonArray, JsonRows};

/// Show each kernel's registers, spills, memory and occupancy
#[derive(clap::Args)]
#[command(after_help = "\
Occupancy is in waves per SIMD, and LIMIT is what keeps out another wave. SPILLS are of VGPRs and SGPRs.

Examples:
  gpuobj kernels librocrand.so --target gfx90a --sort occupancy    the lowest occupancy first
  gpuobj kernels librocsparse.so --spills --sort spills            the kernels that spill
  gpuobj kernels app --kernel 'reduce<float>'                      what would gain this one a wave")]
pub struct Args {
    /// A file, a folder, a file:// URI, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    filters: Filters,
    /// Sort by this, the worst first, and not in file order
    #[arg(long, value_name = "KEY", ignore_case = true)]
    sort: Option<SortKey>,
    /// Only kernels that spill registers
    #[arg(long)]
    spills: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let input = self.filters.open_all(&self.files)?;
        let mut query = Query::default();
        query.spills = self.spills;
        query.sort = self.sort;

        if self.json {
            let mut array = JsonArray::new();
            input.stream_kernels(
                &query,
                |rows| JsonRows::of(rows),
                |rows| Ok(array.append(rows)?),
            )?;
            array.finish()?;
            return Ok(ExitCode::SUCCESS);
        }
        match &input.find_kernels(&query)?[..] {
            [] => output::note(if self.spills { "no kernel spills" } else { "no kernels" }),
            rows => table::print(rows, input.is_several())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
