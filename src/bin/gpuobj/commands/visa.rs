//! `gpuobj visa`

mod text;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use gpuobj::pasted::address;
use gpuobj::visa;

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
        let blob = opener().visa(&self.file)?;
        let mut out = output::stdout();
        match (self.pc.map(|pc| visa::at(&blob, pc)), self.json) {
            (None, false) => text::write_blob(&mut out, &blob)?,
            (None, true) => output::print_json(&blob)?,
            (Some(at), false) => text::write_states(&mut out, at.pc.0, &at.objects)?,
            (Some(at), true) => output::print_json(&at)?,
        }
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}
