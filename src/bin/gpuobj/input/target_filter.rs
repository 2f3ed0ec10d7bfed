//! `--target`

use clap::builder::NonEmptyStringValueParser;
use gpuobj_target::{Feature, TargetId};

#[derive(clap::Args, Clone, Default)]
pub struct TargetFilter {
    /// Only code for this target: gfx90a, gfx90a:xnack+ or a full ISA name. May repeat
    #[arg(short, long = "target", value_name = "TARGET", value_parser = NonEmptyStringValueParser::new())]
    targets: Vec<String>,
}

impl TargetFilter {
    /// The targets as given.
    pub(super) fn patterns(&self) -> impl Iterator<Item = &str> {
        target_names(&self.targets)
    }

    /// Whether code for a target passes.
    pub fn matches(&self, target: Option<&str>) -> bool {
        self.patterns().next().is_none()
            || target.is_some_and(|target| self.patterns().any(|pattern| matches(pattern, target)))
    }
}

/// The names in lists of targets as people paste them: `a,b`, CMake's `a;b`, or `["a", "b"]`.
pub fn target_names(lists: &[String]) -> impl Iterator<Item = &str> {
    let is_padding = |c: char| c.is_whitespace() || "\u{feff}[]\"'".contains(c);
    let names = lists.iter().flat_map(|list| list.split([',', ';', '\n']));
    names.map(move |name| name.trim_matches(is_padding)).filter(|name| !name.is_empty())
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
