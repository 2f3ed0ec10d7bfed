//! Bundles, judged for an AMD GPU.

use gpuobj_object::Audience;
use gpuobj_target::{Coverage, Gap, Mismatch, Offer, TargetId};

use super::contents::{Contents, Kpack};
use super::faults::{Inspected, Tally};
use super::verdict::{Finding, Uncovered};
use crate::Item;

/// What one bundle has for AMD's GPUs.
#[derive(Clone, Default)]
pub struct Code {
    offers: Vec<Offer>,
    /// A target whose processor is newer than our table.
    unknown_target: Option<String>,
    /// The runtime compiles `amdgcnspirv` for any GPU that has no code of its own.
    has_spirv: bool,
    pub inspected: Vec<Inspected>,
}

impl Code {
    pub fn add(&mut self, audience: Audience, item: &Item) {
        match audience {
            Audience::Spirv => self.has_spirv = true,
            Audience::Target { target, generic_version } => {
                self.offer(Offer::new(target, generic_version));
            }
            _ => self.unknown_target = item.target().map(str::to_owned),
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        other.offers.iter().for_each(|&offer| self.offer(offer));
        self.unknown_target = self.unknown_target.take().or_else(|| other.unknown_target.clone());
        self.has_spirv |= other.has_spirv;
        self.inspected.extend(other.inspected.iter().cloned());
    }

    fn offer(&mut self, offer: Offer) {
        if !self.offers.contains(&offer) {
            self.offers.push(offer);
        }
    }
}

pub fn judge(bundles: &[&Contents], gpu: TargetId) -> Finding {
    let bundles: Vec<_> = bundles.iter().filter_map(|&b| Some((b, b.amd.as_ref()?))).collect();
    let offers: Vec<_> = bundles.iter().map(|(_, code)| code.offers.clone()).collect();
    let coverage = Coverage::new(&offers, gpu);
    let mut gaps = coverage.gaps.iter().peekable();
    let mut finding = Finding::default();
    let mut needs_spirv = false;
    let mut tally = Tally::default();
    for (position, (bundle, code)) in bundles.into_iter().enumerate() {
        let gap = gaps.next_if(|gap| gap.bundle == position);
        if gap.is_none() && !code.offers.is_empty() {
            finding.uncovered.extend(tally.add(bundle, &code.inspected, coverage.gpu));
            continue;
        }
        // The runtime tries no SPIR-V from a kpack archive.
        if code.has_spirv && bundle.kpack.is_none() {
            needs_spirv = true;
        } else {
            finding.uncovered.push(uncovered(bundle, code, gap, coverage.gpu));
        }
    }
    tally.write_notes(&mut finding);
    finding.requires = (coverage.gpu != gpu).then(|| coverage.gpu.to_string());
    let setting = finding.requires.as_ref().map(|gpu| format!("the GPU must be set to {gpu}"));
    finding.conditions.extend(setting);
    finding
        .conditions
        .extend(needs_spirv.then(|| "the runtime must be able to compile SPIR-V".into()));
    finding
}

fn uncovered(bundle: &Contents, code: &Code, gap: Option<&Gap>, gpu: TargetId) -> Uncovered {
    let nearest = gap.map(|gap| gap.nearest.to_string()).or(code.unknown_target.clone());
    let (mismatch, cause) = match gap.map(|gap| gap.mismatch) {
        _ if matches!(bundle.kpack, Some(Kpack::Reference { .. })) => {
            ("processor", "its code is in kpack archives, and none of those given has it".into())
        }
        Some(Mismatch::Xnack) => ("xnack", "the code needs the other xnack setting".into()),
        Some(Mismatch::Sramecc) => ("sramecc", "the code needs the other sramecc setting".into()),
        Some(Mismatch::GenericVersion { needed, .. }) => {
            let cause = format!("{} needs generic version {needed} or later", gpu.processor());
            ("generic_version", cause)
        }
        _ => ("processor", format!("there is no code for {}", gpu.processor())),
    };
    Uncovered::new(bundle, mismatch, cause, nearest)
}
