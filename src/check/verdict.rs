//! One file's bundles, judged for one GPU and put into words.

use gpuobj_object::Audience;
use gpuobj_target::{Coverage, Gap, Mismatch, Offer, TargetId};
use serde::Serialize;

use crate::input::OpenBundle;
use crate::{Error, ErrorKind, Item, Reporter, Result};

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
    pub fn of(bundle: &OpenBundle, reporter: &Reporter) -> Result<Option<Self>> {
        let mut contents = Self {
            index: bundle.bundle.index(),
            offers: Vec::new(),
            unknown_target: None,
            has_spirv: false,
            is_damaged: bundle.is_damaged,
        };
        let mut is_for_amd = bundle.is_damaged;
        for item in &bundle.items {
            let audience = reporter.tolerate(audience(item))?;
            is_for_amd |= audience != Some(Audience::NotAmd);
            match audience {
                None => contents.is_damaged = true,
                Some(Audience::NotAmd) => {}
                Some(Audience::Spirv) => contents.has_spirv = true,
                Some(Audience::Target { target, generic_version }) => {
                    contents.offers.push(Offer::new(target, generic_version));
                }
                Some(_) => contents.unknown_target = item.target().map(str::to_owned),
            }
        }
        Ok(is_for_amd.then_some(contents))
    }
}

/// An entry that no GPU could load is damaged.
fn audience(item: &Item) -> Result<Audience> {
    let audience = item.entry.audience().map_err(|error| Error::from(error).within(&item.file))?;
    match audience {
        Audience::Conflict { id: target, .. } | Audience::NotCode(target) => {
            let refusal = audience.admits(target);
            refusal
                .map(|()| audience)
                .map_err(|why| item.error(Error::new(ErrorKind::Damaged, why)))
        }
        _ => Ok(audience),
    }
}

/// Whether one file runs on one GPU.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// The file as it was given, or as found in a folder.
    pub file: String,
    /// The GPU as it was given.
    pub gpu: String,
    /// The answer.
    pub runs: bool,
    /// Why not, or on what condition.
    pub reason: Option<String>,
    /// The GPU with the settings that the answer depends on, if they were left unstated.
    pub requires: Option<String>,
    /// How many of the file's bundles are for AMD GPUs.
    pub bundles: usize,
    /// Those that have nothing for this one.
    pub uncovered: Vec<Uncovered>,
}

/// A bundle with no code that a GPU would load.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Uncovered {
    /// Its position in the file, from 0.
    pub bundle: usize,
    /// What is wrong: `processor`, `xnack`, `sramecc`, `generic_version` or `damaged`.
    pub mismatch: &'static str,
    /// The target in it that comes closest.
    pub nearest: Option<String>,
    #[serde(skip)]
    explanation: String,
}

impl Verdict {
    pub(super) fn new(file: &str, bundles: &[Contents], gpu: TargetId) -> Self {
        let offers: Vec<_> = bundles.iter().map(|bundle| bundle.offers.clone()).collect();
        let coverage = Coverage::new(&offers, gpu);
        let mut gaps = coverage.gaps.iter().peekable();
        let mut uncovered = Vec::new();
        let mut needs_spirv = false;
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
