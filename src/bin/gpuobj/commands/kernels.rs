//! `gpuobj kernels`

mod table;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use gpuobj::kernels::{self, Query, SortKey};

use crate::input::{Filters, Launch};
use crate::output::{self, JsonArray, JsonRows, print_rows};

/// Show each kernel's registers, spills, memory and occupancy
#[derive(clap::Args)]
#[command(after_help = "\
Occupancy is in waves per SIMD, and LIMIT is what keeps out another wave. SPILLS are of VGPRs and SGPRs.
A + marks LDS or scratch memory that is larger when the kernel runs, by an amount that the file doesn't say.

Examples:
  gpuobj kernels librocrand.so --target gfx90a --sort occupancy    the lowest occupancy first
  gpuobj kernels librocsparse.so --spills --sort spills            the kernels that spill
  gpuobj kernels app --kernel 'reduce<float>'                      what would gain this one a wave
  gpuobj kernels ~/.triton/cache                                   with each launch's warps and LDS
  gpuobj kernels lib.so -t gfx1100 --lacks 'v_wmma*' --group       the templates with no matrix code")]
pub struct Args {
    /// A file, a folder, a file:// URI, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    launch: Launch,
    /// Sort by this, the worst first, and not in file order
    #[arg(long, value_name = "KEY", ignore_case = true)]
    sort: Option<SortKey>,
    /// Only kernels that spill registers
    #[arg(long)]
    spills: bool,
    /// Only kernels that have an instruction like this, such as 'v_wmma*'. Commas give alternatives.
    /// May repeat
    #[arg(long, value_name = "GLOB")]
    uses: Vec<String>,
    /// Only kernels that have no instruction like this. May repeat
    #[arg(long, value_name = "GLOB")]
    lacks: Vec<String>,
    /// Give all the instances of a template one row
    #[arg(long)]
    group: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let input = self.launch.apply(self.filters.open_all(&self.files)?);
        let mut query = Query::default();
        query.spills = self.spills;
        query.uses = self.uses;
        query.lacks = self.lacks;
        query.sort = self.sort;

        if self.json && !self.group {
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
            rows if self.json => print_rows(kernels::group(rows))?,
            [] if query.uses.len() + query.lacks.len() > 0 => output::note("no kernel matches"),
            [] => output::note(if query.spills { "no kernel spills" } else { "no kernels" }),
            rows if self.group => table::print_groups(&kernels::group(rows))?,
            rows => table::print(rows, input.is_several())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
