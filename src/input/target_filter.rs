//! Which targets a question is about.

use gpuobj_object::target_matches;

use crate::pasted::target_names;

#[derive(Clone, Debug, Default)]
pub struct TargetFilter(Vec<String>);

impl TargetFilter {
    /// A list with no name in it is kept as it is, so that it matches nothing and not everything.
    pub fn add(&mut self, list: &str) {
        match Vec::from_iter(target_names(list)) {
            names if names.is_empty() => self.0.push(format!("{list:?}")),
            names => self.0.extend(names.into_iter().map(str::to_owned)),
        }
    }

    pub fn is_given(&self) -> bool {
        !self.0.is_empty()
    }

    /// The targets as given.
    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// Whether code for a target passes.
    pub fn matches(&self, target: Option<&str>) -> bool {
        !self.is_given()
            || target.is_some_and(|target| {
                self.patterns().any(|pattern| target_matches(pattern, target))
            })
    }
}
