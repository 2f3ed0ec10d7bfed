//! One file's bundles, judged for one GPU and put into words.

use gpuobj_object::Format;
use gpuobj_target::{Coverage, Feature, Gap, Mismatch, Offer, TargetId};
use serde::Serialize;

use crate::input::{Item, OpenBundle};
use crate::output;

/// What one bundle has for AMD GPUs. It doesn't keep the code, which can be gigabytes.
pub struct Contents {
    index: usize,
    offers: Vec<Offer>,
    /// A target whose processor is newer than our table, or was withdrawn.
    unknown_target: Option<String>,
    /// The runtime compiles `amdgcnspirv` for any GPU that has no code of its own.
    has_spirv: bool,
    is_damaged: bool,
}

impl Contents {
    /// `None` for a bundle that is for other vendors only.
    pub fn of(bundle: &OpenBundle) -> Option<Self> {
        let mut contents = Self {
            index: bundle.bundle.index(),
            offers: Vec::new(),
            unknown_target: None,
            has_spirv: false,
            is_damaged: bundle.is_damaged,
        };
        let is_amd = |item: &&Item| {
            item.entry.format() == Format::AmdgpuElf
                || item.entry.id().is_some_and(|id| id.contains("amdgcn"))
        };
        let mut items = bundle.items.iter().filter(is_amd).peekable();
        if items.peek().is_none() && !bundle.is_damaged {
            return None;
        }
        for item in items {
            match item.entry.target_id() {
                Some(target) => match output::or_report(offer(item, target)) {
                    Some(offer) => contents.offers.push(offer),
                    None => contents.is_damaged = true,
                },
                None if item.target() == Some("amdgcnspirv") => contents.has_spirv = true,
                None if item.is_code_object() && output::or_report(item.object()).is_none() => {
                    contents.is_damaged = true;
                }
                None => contents.unknown_target = item.target().map(str::to_owned),
            }
        }
        Some(contents)
    }
}

/// The runtime chooses by the entry's id, and its loader then checks the code object's header. Only
/// the header has the generic version and, before V4, the features.
fn offer(item: &Item, stated: TargetId) -> anyhow::Result<Offer> {
    if item.entry.format() == Format::Bitcode {
        return Ok(Offer::new(stated, None));
    }
    let object = item.object()?;
    let own = object.target_id().unwrap_or(stated);
    anyhow::ensure!(
        own.runs_on(stated, None).is_ok(),
        "{}: its header says {own}, so it will not load as {stated}",
        item.label()
    );
    let either = |stated, own| if stated == Feature::Any { own } else { stated };
    let target = stated
        .with_sramecc(either(stated.sramecc(), own.sramecc()))
        .with_xnack(either(stated.xnack(), own.xnack()));
    let version = object.as_amd().map(|amd| amd.generic_version());
    Ok(Offer::new(target, version))
}

#[derive(Serialize)]
pub struct Verdict {
    pub file: String,
    pub gpu: String,
    pub runs: bool,
    /// Why not, or on what condition.
    pub reason: Option<String>,
    /// The GPU with the settings that the answer depends on, if they were left unstated.
    requires: Option<String>,
    bundles: usize,
    uncovered: Vec<Uncovered>,
}

#[derive(Serialize)]
struct Uncovered {
    bundle: usize,
    mismatch: &'static str,
    nearest: Option<String>,
    #[serde(skip)]
    explanation: String,
}

impl Verdict {
    pub fn new(file: &str, bundles: &[Contents], gpu: TargetId) -> Self {
        let offers: Vec<_> = bundles.iter().map(|bundle| bundle.offers.clone()).collect();
        let coverage = Coverage::new(&offers, gpu);
        let mut gaps = coverage.gaps.iter().peekable();
        let (mut uncovered, mut needs_spirv) = (Vec::new(), false);
        for (position, bundle) in bundles.iter().enumerate() {
            let gap = gaps.next_if(|gap| gap.bundle == position);
            if gap.is_none() && !bundle.offers.is_empty() {
                continue;
            }
            needs_spirv |= bundle.has_spirv;
            uncovered
                .extend((!bundle.has_spirv).then(|| Uncovered::new(bundle, gap, coverage.gpu)));
        }

        let requires = (coverage.gpu != gpu).then(|| coverage.gpu.to_string());
        let mut reasons = Vec::new();
        if let Some(first) = uncovered.first() {
            reasons.push(match bundles.len() {
                all if all == uncovered.len() => first.explanation.clone(),
                all => format!(
                    "only {} of {all} bundles run; bundle {}: {}",
                    all - uncovered.len(),
                    first.bundle,
                    first.explanation
                ),
            });
        }
        reasons.extend(requires.as_ref().map(|gpu| format!("the GPU must be set to {gpu}")));
        reasons.extend(needs_spirv.then(|| "the runtime must be able to compile SPIR-V".into()));
        Self {
            file: file.to_owned(),
            gpu: gpu.to_string(),
            runs: uncovered.is_empty(),
            reason: (!reasons.is_empty()).then(|| reasons.join("; ")),
            requires,
            bundles: bundles.len(),
            uncovered,
        }
    }
}

impl Uncovered {
    fn new(bundle: &Contents, gap: Option<&Gap>, gpu: TargetId) -> Self {
        let nearest = gap.map(|gap| gap.nearest.to_string()).or(bundle.unknown_target.clone());
        let (mismatch, cause) = match gap.map(|gap| gap.mismatch) {
            _ if bundle.is_damaged => ("damaged", "the bundle is damaged".into()),
            Some(Mismatch::Xnack) => ("xnack", "the code needs the other xnack setting".into()),
            Some(Mismatch::Sramecc) => {
                ("sramecc", "the code needs the other sramecc setting".into())
            }
            Some(Mismatch::GenericVersion { needed, .. }) => (
                "generic_version",
                format!("{} needs generic version {needed} or later", gpu.processor()),
            ),
            _ => ("processor", format!("there is no code for {}", gpu.processor())),
        };
        let explanation = match &nearest {
            Some(nearest) => format!("{cause}; the nearest target is {nearest}"),
            None => cause,
        };
        Self { bundle: bundle.index, mismatch, nearest, explanation }
    }
}
