//! `gpuobj prune`

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use gpuobj_prune::Pruned;
use gpuobj_target::TargetId;

use crate::input::{Source, target_names};
use crate::output::{self, Column, Table, human_size};

const STDOUT: &str = "/dev/stdout";

/// Write a smaller copy of a bundle, library or program, with only the code that some GPUs load
#[derive(clap::Args)]
#[command(override_usage = "gpuobj prune [OPTIONS] <FILE> --keep <GPU>... --output <OUT>")]
#[command(after_help = "\
Examples:
  gpuobj prune librocsparse.so --keep gfx1030 -o small.so
  gpuobj prune app --keep gfx90a:xnack- gfx1100 -o app.small   gfx1100 also keeps gfx11-generic")]
pub struct Args {
    /// An offload bundle, or an x86-64 ELF library or program
    file: PathBuf,
    /// The GPUs to keep code for: gfx90a, gfx90a:xnack+ or a full ISA name
    #[arg(short, long, required = true, num_args = 1.., value_name = "GPU")]
    keep: Vec<String>,
    /// The new file, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Print a JSON array, with a row for each target
    #[arg(long)]
    json: bool,
}

fn save(pruned: &Pruned, path: &Path, input: Option<&Path>) -> Result<()> {
    output::write_file(path, |out| {
        pruned.write_to(&mut *out)?;
        let file = out.get_ref();
        if file.metadata()?.is_file() {
            #[cfg(unix)]
            if let Some(input) = input.filter(|input| input.is_file()) {
                // A copy is as private and as executable as its original, but never set-user-ID.
                use std::os::unix::fs::PermissionsExt;
                let mode = input.metadata()?.permissions().mode() & 0o777;
                file.set_permissions(PermissionsExt::from_mode(mode))?;
            }
            file.sync_all()?;
        }
        Ok(())
    })
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let names = target_names(&self.keep).flat_map(str::split_whitespace);
        let gpus = names.map(str::parse).collect::<Result<Vec<TargetId>, _>>()?;
        ensure!(!gpus.is_empty(), "--keep names no GPU");
        let source = Source::open(&self.file)?;
        let stdin = (self.file == Path::new("-")).then_some(Path::new("/dev/stdin"));
        let input = source.container.path().or(stdin).and_then(|path| path.canonicalize().ok());
        let is_piped = self.output == Path::new("-");
        // Links are followed, so that a library's other names still lead to it.
        let output = if is_piped { Path::new(STDOUT) } else { &self.output };
        let resolved = output.canonicalize().ok();
        ensure!(
            input.is_none() || input != resolved,
            "{} is the input, which is never changed: give -o another path",
            self.output.display()
        );
        let pruned = gpuobj_prune::prune(&source.container, &gpus).map_err(|e| source.error(e))?;
        if is_piped || output == Path::new(STDOUT) {
            let stdout = io::stdout().lock();
            ensure!(!stdout.is_terminal(), "the output is binary: redirect it, or give -o a path");
            pruned.write_to(stdout)?;
        } else {
            save(&pruned, resolved.as_deref().unwrap_or(output), input.as_deref())?;
            self.print_summary(&pruned, source.container.data().len() as u64)?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn print_summary(&self, pruned: &Pruned, old_size: u64) -> Result<()> {
        if self.json {
            let mut array = output::JsonArray::new();
            for target in pruned.targets() {
                array.push(&serde_json::json!({
                    "target": target.name,
                    "kept": target.kept,
                    "code_objects": target.code_objects,
                    "size": target.bytes,
                }))?;
            }
            return array.finish();
        }
        let mut table = Table::new([
            Column::text("TARGET"),
            Column::number("OBJECTS"),
            Column::number("SIZE"),
            Column::text("RESULT"),
        ]);
        for target in pruned.targets() {
            let (count, size) = (target.code_objects.to_string(), human_size(target.bytes));
            table.push([
                target.name.as_str(),
                &count,
                &size,
                if target.kept { "kept" } else { "removed" },
            ]);
        }
        let mut out = output::stdout();
        table.write(&mut out)?;
        let name = self.output.to_string_lossy();
        let (new, old) = (human_size(pruned.size()), human_size(old_size));
        writeln!(out, "Wrote {}: {new}, from {old}", output::escape(&name))?;
        Ok(out.flush()?)
    }
}
