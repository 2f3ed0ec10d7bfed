//! `gpuobj metadata`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use gpuobj_object::{CodeObject, Metadata};

use crate::input::{Inputs, Item, KernelFilter, Selection, TargetFilter};
use crate::output::{self, JsonArray, JsonRows, escape, style};

/// Print each code object's metadata as a YAML document
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj metadata kernel.hsaco
  gpuobj metadata librocrand.so --target gfx90a --kernel philox --descriptors
  gpuobj metadata kernel.hsaco --json | jq '.[0][\"amdhsa.kernels\"]'")]
pub struct Args {
    /// A file, a file:// URI, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    targets: TargetFilter,
    #[command(flatten)]
    kernels: KernelFilter,
    /// Add each kernel's descriptor, field by field, under the key "descriptors"
    #[arg(short, long)]
    descriptors: bool,
    /// Print a JSON array, with each code object's tree
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let inputs = Inputs::one(&self.file)?;
        let selection = self.kernels.select(&[&inputs], &self.targets)?;
        let tree = |object: &Arc<dyn CodeObject>| self.tree(&**object, &selection);
        if self.json {
            let mut array = JsonArray::new();
            let serialize = |_: &Item, object: &_| JsonRows::of(tree(object)?);
            inputs.for_each_object(&self.targets, serialize, |_, rows| array.append(&rows))?;
            array.finish()?;
        } else {
            let mut out = output::stdout();
            let format = |_: &Item, object: &_| Ok(tree(object)?.map(|tree| tree.to_string()));
            inputs.for_each_object(&self.targets, format, |item, yaml| {
                let Some(yaml) = yaml else { return Ok(()) };
                let comment = format!("# {}", escape(&item.heading()));
                Ok(write!(out, "{}\n{yaml}", style::paint(style::HEADING, comment))?)
            })?;
            out.flush()?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// The tree to print, unless `--kernel` leaves nothing of this code object.
    fn tree(&self, object: &dyn CodeObject, selection: &Selection) -> Result<Option<Metadata>> {
        if !self.kernels.is_given() && !self.descriptors {
            return Ok(Some(object.metadata()?));
        }
        let mut kernels = object.kernels()?;
        kernels.retain(|kernel| selection.contains(&kernel.name));
        if self.kernels.is_given() && kernels.is_empty() {
            return Ok(None);
        }
        let mut tree = object.metadata()?;
        tree.retain_kernels(|name| selection.contains(name))?;
        if self.descriptors {
            let mut descriptors = Vec::new();
            for kernel in &kernels {
                descriptors.extend(object.descriptor(kernel)?.map(|found| (&*kernel.name, found)));
            }
            tree.add_descriptors(&descriptors)?;
        }
        Ok(Some(tree))
    }
}
