//! The environment variables that hide GPUs from a process.

use std::env;

use super::topology::Node;
use crate::{Error, ErrorKind, Reporter, Result};

/// The HSA runtime applies the first. HIP then applies the first of the others that is set, and
/// counts among the GPUs that are left.
const LAYERS: [&[&str]; 2] =
    [&["ROCR_VISIBLE_DEVICES"], &["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"]];

/// The GPUs that a HIP program would see, of those given in the order of their nodes.
pub fn filter(mut gpus: Vec<Node>, reporter: &Reporter) -> Result<Vec<Node>> {
    for variables in LAYERS {
        let Some((name, list)) =
            variables.iter().find_map(|name| Some((name, env::var(name).ok()?)))
        else {
            continue;
        };
        let chosen = chosen(&gpus, &list);
        if chosen.is_empty() {
            let cause = format!("{name}={list} hides every GPU; name one with --gpu");
            return Err(Error::new(ErrorKind::NoMatch, cause));
        }
        if chosen.len() < gpus.len() {
            let (hidden, all) = (gpus.len() - chosen.len(), gpus.len());
            reporter.warn(format_args!("{name} hides {hidden} of {all} GPUs from the runtime"));
        }
        gpus = chosen.into_iter().map(|index| gpus[index].clone()).collect();
    }
    Ok(gpus)
}

/// A list ends at the first item that names no GPU, or one that it has named before.
fn chosen(gpus: &[Node], list: &str) -> Vec<usize> {
    let mut chosen = Vec::new();
    for item in list.split(',') {
        match index_of(gpus, item.trim()) {
            Some(index) if !chosen.contains(&index) => chosen.push(index),
            _ => break,
        }
    }
    chosen
}

/// An item is an index, or `GPU-` and enough of a unique ID to match one GPU.
fn index_of(gpus: &[Node], item: &str) -> Option<usize> {
    let item = item.to_ascii_lowercase();
    let Some(start) = item.strip_prefix("gpu-").filter(|start| !start.is_empty()) else {
        return item.parse().ok().filter(|&index| index < gpus.len());
    };
    let matches = |gpu: &Node| {
        gpu.property("unique_id").is_ok_and(|id| format!("{id:016x}").starts_with(start))
    };
    let first = gpus.iter().position(matches)?;
    (gpus.iter().rposition(matches) == Some(first)).then_some(first)
}
