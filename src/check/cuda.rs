//! Bundles, judged for an NVIDIA GPU.

use std::collections::BTreeSet;

use gpuobj_cuda::{Ptx, Sm, Target};

use super::contents::Contents;
use super::verdict::{Finding, Uncovered};
use crate::Item;

/// The major and minor version of the PTX language.
type PtxVersion = (u32, u32);

/// What one bundle has for NVIDIA's GPUs.
#[derive(Clone, Default)]
pub struct Code {
    targets: BTreeSet<(Target, Option<PtxVersion>)>,
}

impl Code {
    pub fn add(&mut self, target: Target, item: &Item) {
        let version = Ptx::parse(item.entry.data()).ok().and_then(|ptx| {
            let (major, minor) = ptx.version().split_once('.')?;
            major.parse().ok().zip(minor.parse().ok())
        });
        self.targets.insert((target, version));
    }

    pub fn absorb(&mut self, other: &Self) {
        self.targets.extend(&other.targets);
    }

    /// The driver takes a cubin if it can, and otherwise the newest PTX.
    fn choice(&self, gpu: Sm) -> Option<(Target, Option<PtxVersion>)> {
        let fitting = self.targets.iter().filter(|(target, _)| target.runs_on(gpu));
        fitting.max_by_key(|(target, _)| (!target.is_ptx(), target.sm())).copied()
    }

    /// The newest target that is not newer than the GPU, or else the oldest.
    fn nearest(&self, gpu: Sm) -> Option<Target> {
        let mut targets = self.targets.iter().map(|&(target, _)| target);
        targets.clone().rfind(|target| target.sm() <= gpu).or_else(|| targets.next())
    }
}

pub fn judge(bundles: &[&Contents], gpu: Sm) -> Finding {
    let mut finding = Finding::default();
    let mut compiled = Vec::new();
    for (bundle, code) in bundles.iter().filter_map(|&bundle| Some((bundle, bundle.cuda.as_ref()?)))
    {
        match code.choice(gpu) {
            Some((target, version)) => compiled.extend(target.is_ptx().then_some(version)),
            None => {
                let nearest = code.nearest(gpu).map(|target| target.to_string());
                let cause = format!("there is no code for {gpu}");
                finding.uncovered.push(Uncovered::new(bundle, "processor", cause, nearest));
            }
        }
    }
    finding.conditions.extend(compiled.into_iter().max().map(|newest| {
        let version = newest.map(|(major, minor)| format!(" {major}.{minor}")).unwrap_or_default();
        format!("the driver must be able to compile PTX{version}")
    }));
    finding
}
