//! One file, judged for one GPU and put into words.

use gpuobj_object::Origin;
use serde::Serialize;

use super::contents::{Contents, File};
use super::{Gpu, amd, cuda};
use crate::lint::Rule;

/// Whether one file runs on one GPU.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// The file as it was given, or as found in a folder.
    pub file: String,
    /// Its path in the package, if `file` is one.
    pub member: Option<String>,
    /// The GPU as it was given.
    pub gpu: String,
    /// The answer.
    pub runs: bool,
    /// False for a file that is one of several for different GPUs, so that its "no" is no fault.
    /// If none of those runs, their folder gets a verdict of its own, which decides.
    pub decides: bool,
    /// Why not, or on what condition.
    pub reason: Option<String>,
    /// The GPU with the settings that the answer depends on, if they were left unstated.
    pub requires: Option<String>,
    /// What else the machine must have, faults that may do no harm, and what was not checked.
    pub notes: Vec<String>,
    /// How many of the file's bundles the GPU needs code from.
    pub bundles: usize,
    /// Those that have nothing for it.
    pub uncovered: Vec<Uncovered>,
}

/// A bundle with no code that a GPU would load.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Uncovered {
    /// Its position in the file, from 0.
    pub bundle: usize,
    /// What is wrong: `processor`, `xnack`, `sramecc`, `generic_version`, `damaged`, or the
    /// [rule](crate::lint::Rule) that its code for the GPU breaks.
    pub mismatch: &'static str,
    /// The target in it that comes closest.
    pub nearest: Option<String>,
    #[serde(skip)]
    explanation: String,
    #[serde(skip)]
    is_for_others: bool,
}

impl Uncovered {
    pub(super) fn new(
        bundle: &Contents,
        mismatch: &'static str,
        cause: String,
        nearest: Option<String>,
    ) -> Self {
        let (mismatch, cause) = match bundle.is_damaged {
            true => ("damaged", "the bundle is damaged".into()),
            false => (mismatch, cause),
        };
        let explanation = match &nearest {
            Some(nearest) => format!("{cause}; the nearest target is {nearest}"),
            None => cause,
        };
        let is_for_others = !bundle.is_damaged;
        Self { bundle: bundle.index, mismatch, nearest, explanation, is_for_others }
    }

    /// A bundle whose code for the GPU breaks a rule.
    pub(super) fn faulty(bundle: &Contents, rule: Rule, explanation: String) -> Self {
        let mismatch = rule.name();
        Self { bundle: bundle.index, mismatch, nearest: None, explanation, is_for_others: false }
    }
}

/// What a vendor's rules make of some bundles, each of which the GPU needs code from.
#[derive(Default)]
pub(super) struct Finding {
    pub uncovered: Vec<Uncovered>,
    pub requires: Option<String>,
    /// What else must hold, in words.
    pub conditions: Vec<String>,
    pub notes: Vec<String>,
    bundles: usize,
}

impl Finding {
    fn of_all(bundles: &[&Contents], gpu: Gpu) -> Self {
        let finding = match gpu {
            Gpu::Amd(gpu) => amd::judge(bundles, gpu),
            Gpu::Nvidia(gpu) => cuda::judge(bundles, gpu),
        };
        Self { bundles: bundles.len(), ..finding }
    }

    /// For bundles that a program chooses among, so that one is enough.
    pub fn of_any<'a>(bundles: impl IntoIterator<Item = &'a Contents>, gpu: Gpu) -> Option<Self> {
        let mut bundles = bundles.into_iter().filter(|bundle| bundle.is_for(gpu));
        let mut all = bundles.next()?.clone();
        bundles.for_each(|bundle| all.absorb(bundle));
        Some(Self::of_all(&[&all], gpu))
    }

    fn of_file(file: &File, gpu: Gpu) -> Self {
        let with = |origins: &[Origin]| -> Vec<&Contents> {
            file.bundles.iter().filter(|b| b.is_for(gpu) && origins.contains(&b.origin)).collect()
        };
        let needed = with(&[Origin::Registered, Origin::Loose]);
        let unlinked = with(&[Origin::Unlinked]);
        let embedded = Self::of_any(with(&[Origin::Data]), gpu);
        if needed.is_empty() && unlinked.is_empty() {
            return embedded.unwrap_or_default();
        }

        let mut finding = Self::of_all(if needed.is_empty() { &unlinked } else { &needed }, gpu);
        // One bundle was linked from the unlinked ones, and the driver can link those again.
        if finding.uncovered.len() == 1 && !unlinked.is_empty() {
            let relinked = Self::of_all(&unlinked, gpu);
            finding = if relinked.runs() { relinked } else { finding };
        }
        if finding.runs() && embedded.is_some_and(|embedded| !embedded.runs()) {
            let caveat = "the code in its data sections, which it may not need, is for other GPUs";
            finding.conditions.push(caveat.into());
        }
        finding
    }

    fn runs(&self) -> bool {
        self.uncovered.is_empty()
    }

    /// Why not, or on what condition.
    fn reason(&self) -> Option<String> {
        let covered = self.bundles - self.uncovered.len();
        let failure =
            self.uncovered.first().map(|Uncovered { bundle, explanation, .. }| match covered {
                0 => explanation.clone(),
                _ => format!(
                    "only {covered} of {} bundles run; bundle {bundle}: {explanation}",
                    self.bundles
                ),
            });
        let reasons: Vec<_> = failure.into_iter().chain(self.conditions.iter().cloned()).collect();
        (!reasons.is_empty()).then(|| reasons.join("; "))
    }
}

impl Verdict {
    pub(super) fn of_file(file: &File, gpu: Gpu) -> Self {
        Self::new(&file.name, file.member.as_deref(), gpu, Finding::of_file(file, gpu))
    }

    pub(super) fn new(file: &str, member: Option<&str>, gpu: Gpu, finding: Finding) -> Self {
        Self {
            file: file.to_owned(),
            member: member.map(str::to_owned),
            gpu: gpu.to_string(),
            runs: finding.runs(),
            decides: true,
            reason: finding.reason(),
            requires: finding.requires,
            notes: finding.notes,
            bundles: finding.bundles,
            uncovered: finding.uncovered,
        }
    }

    /// Whether it is a "no" only because all of the file is for other GPUs.
    pub(super) fn is_for_others(&self) -> bool {
        self.uncovered.len() == self.bundles && self.uncovered.iter().all(|u| u.is_for_others)
    }
}
