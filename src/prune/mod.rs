//! A smaller copy of a file, with only the code that some GPUs load.

mod wheel;

use std::path::Path;

use gpuobj_prune::TargetSummary;
use gpuobj_target::TargetId;
use serde::Serialize;

use crate::{Input, OutputFile, Result, Source};

/// What became of one target's code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The target.
    pub target: String,
    /// Whether its code is in the copy.
    pub kept: bool,
    /// How many code objects it has.
    pub code_objects: usize,
    /// Their bytes, expanded.
    pub size: u64,
}

/// What pruning did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// A row for each target of the input.
    pub targets: Vec<Row>,
    /// The input's size in bytes.
    pub old_size: u64,
    /// The copy's size in bytes.
    pub new_size: u64,
    /// Whether the copy went to standard output.
    #[doc(hidden)]
    pub is_on_stdout: bool,
}

impl Input {
    /// Writes a copy of a wheel, a library, a program or a bundle that has only the code that
    /// these GPUs load. The input is never touched, and the copy appears whole or not at all.
    pub fn prune(&self, gpus: &[TargetId], output: impl AsRef<Path>) -> Result<Summary> {
        let source = self.only_source()?;
        let output = OutputFile::new(output.as_ref(), [source], self.reporter())?.copy_of(source);
        let (targets, new_size) = match source.is_package() {
            true => wheel::prune(source, gpus, &output, self.reporter())?,
            false => prune_file(source, gpus, &output)?,
        };
        let old_size = source.container.data().len() as u64;
        Ok(Summary { targets, old_size, new_size, is_on_stdout: output.is_stdout() })
    }
}

/// Gives the rows and the copy's size.
fn prune_file(source: &Source, gpus: &[TargetId], output: &OutputFile) -> Result<(Vec<Row>, u64)> {
    let pruned = gpuobj_prune::prune(&source.container, gpus).map_err(|e| source.error(e))?;
    output.write(|out| {
        let written = pruned.write_to(out);
        source.ensure_unchanged()?;
        Ok(written?)
    })?;
    Ok((pruned.targets().iter().map(Row::of).collect(), pruned.size()))
}

impl Row {
    fn of(target: &TargetSummary) -> Self {
        Self {
            target: target.name.clone(),
            kept: target.kept,
            code_objects: target.code_objects,
            size: target.bytes,
        }
    }
}
