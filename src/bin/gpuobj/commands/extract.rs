//! `gpuobj extract`

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use gpuobj_object::Format;

use crate::input::{Inputs, Item, TargetFilter};
use crate::output::{self, escape};

/// The most characters that one part of a file's name takes from the input.
const PART_LENGTH: usize = 80;

/// Write each code object to a file of its own
#[derive(clap::Args)]
#[command(after_help = "\
The files are named INPUT.BUNDLE.TARGET.hsaco (or .bc, .spv, .zebin, .bin), and their paths are printed.

Examples:
  gpuobj extract librocrand.so -o objects
  gpuobj extract librocrand.so --target gfx1030 -o objects")]
pub struct Args {
    /// A file, a file:// URI, or - for standard input
    file: PathBuf,
    /// The folder to write to, which is made if need be
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    targets: TargetFilter,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let mut uses = HashMap::new();
        Inputs::one(&self.file)?.with_items(&self.targets, |items| {
            for item in items {
                std::fs::create_dir_all(&self.output)
                    .with_context(|| format!("cannot make the folder {}", self.output.display()))?;
                let path = self.output.join(file_name(&item, &mut uses));
                let input = item.entry.path().and_then(|input| input.canonicalize().ok());
                let is_input = input.is_some() && input == path.canonicalize().ok();
                ensure!(!is_input, "{} is the input; choose another folder", path.display());
                output::write_file(&path, |out| Ok(out.write_all(item.entry.data())?))?;
                if item.is_code_object() {
                    output::or_report(item.object());
                }
                // The files are the result, so the work goes on when nothing reads their names.
                output::ignore_closed_pipe(print_path(&path))?;
            }
            Ok(())
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

fn print_path(path: &Path) -> Result<()> {
    let mut out = output::stdout();
    writeln!(out, "{}", escape(&path.to_string_lossy()))?;
    Ok(out.flush()?)
}

/// A name that no other entry gets, even where letter case doesn't count, and that a shell or a
/// file system makes nothing of.
fn file_name(item: &Item, uses: &mut HashMap<String, usize>) -> String {
    let part = |text: &str| -> String {
        let safe = |c: char| if c.is_ascii_alphanumeric() || "+-".contains(c) { c } else { '_' };
        text.trim_start_matches(['-', '.']).chars().take(PART_LENGTH).map(safe).collect()
    };
    let input = item.entry.path().and_then(Path::file_prefix).unwrap_or("stdin".as_ref());
    let (bundle, target) = (item.entry.bundle_index(), part(item.target_name()));
    let stem = format!("{}.{bundle}.{target}", part(&input.to_string_lossy()));
    let extension = match item.entry.format() {
        Format::AmdgpuElf => "hsaco",
        Format::Bitcode => "bc",
        Format::Spirv => "spv",
        Format::Zebin => "zebin",
        _ => "bin",
    };
    match *uses.entry(stem.to_lowercase()).and_modify(|count| *count += 1).or_insert(1) {
        1 => format!("{stem}.{extension}"),
        count => format!("{stem}.{count}.{extension}"),
    }
}
