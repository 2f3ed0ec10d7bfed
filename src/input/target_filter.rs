//! `--target`

use gpuobj_target::{Feature, TargetId};

#[derive(clap::Args, Clone, Default)]
pub struct TargetFilter {
    /// Only code for this target: gfx90a, gfx90a:xnack+ or a full ISA name. May repeat
    #[arg(short, long = "target", value_name = "TARGET", value_delimiter = ',')]
    targets: Vec<String>,
}

impl TargetFilter {
    /// The targets as given.
    pub(super) fn patterns(&self) -> impl Iterator<Item = &str> {
        self.targets.iter().map(|target| target.trim()).filter(|target| !target.is_empty())
    }

    /// Whether code for a target passes.
    pub fn matches(&self, target: Option<&str>) -> bool {
        self.patterns().next().is_none()
            || target.is_some_and(|target| self.patterns().any(|pattern| matches(pattern, target)))
    }
}

/// A feature narrows the match to the code that can run with it, which includes code that doesn't
/// state it. Other vendors' and unknown processors are matched by name.
pub(super) fn matches(pattern: &str, target: &str) -> bool {
    if let (Ok(pattern), Ok(target)) = (pattern.parse::<TargetId>(), target.parse::<TargetId>()) {
        let fits = |asked, built| asked == built || asked == Feature::Any || built == Feature::Any;
        return pattern.processor() == target.processor()
            && fits(pattern.xnack(), target.xnack())
            && fits(pattern.sramecc(), target.sramecc());
    }
    let pattern = pattern.split_once("--").map_or(pattern, |(_triple, id)| id);
    let processor = target.split(':').next().unwrap_or(target);
    pattern.eq_ignore_ascii_case(target) || pattern.eq_ignore_ascii_case(processor)
}
