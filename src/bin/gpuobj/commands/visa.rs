//! `gpuobj visa`

mod json;
mod text;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use gpuobj::pasted::address;
use gpuobj_intel::visa::{DebugInfo, PcIndex};

use crate::input::opener;
use crate::output;

/// Show an Intel vISA debug blob: where instructions, variables and spills ended up
#[derive(clap::Args)]
#[command(after_help = "\
Intel's compiler writes a blob for each kernel into its dump folder:
  IGC_ShaderDumpEnable=1 IGC_DumpToCustomDir=dump ocloc compile -file k.cl -device dg2 -options -g

Examples:
  gpuobj visa dump/*_0001.dbg              everything, with a summary of spills
  gpuobj visa dump/*_0001.dbg --pc 0x5a0   the instruction, the live variables and the frame at a pc")]
pub struct Args {
    /// A .dbg file from the compiler's dump folder, or - for standard input
    file: PathBuf,
    /// Only what holds at this offset into the kernel's code, in hexadecimal
    #[arg(long, value_name = "OFFSET", value_parser = address::one)]
    pc: Option<u64>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let source = opener().source(&self.file)?;
        let info =
            DebugInfo::parse(source.container.data()).with_context(|| source.name.clone())?;
        for object in &info.objects {
            if let Some(first) = object.frame.stray_saves().next() {
                output::warn(format_args!(
                    "{}: {} saves registers outside its frame of {} bytes, the first at {}: \
                     the compiler's save offsets can't be trusted",
                    source.name, object.name, object.frame.size, first.location,
                ));
            }
        }
        let mut out = output::stdout();
        let query = self.pc.map(|pc| (pc, PcIndex::new(&info).query(pc).collect::<Vec<_>>()));
        match (query, self.json) {
            (None, false) => text::write_blob(&mut out, &info)?,
            (None, true) => output::print_json(&json::blob(&info))?,
            (Some((pc, states)), false) => text::write_states(&mut out, pc, &states)?,
            (Some((pc, states)), true) => output::print_json(&json::states(pc, &states))?,
        }
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}
