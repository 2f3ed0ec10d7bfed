//! Functions that LLVM removes because the GPU lacks a feature that they need.
//!
//! It makes their callers call address 0, and then drops whatever leads to such a call, so a kernel
//! can become a lone `s_endpgm`. It tells of this only in a remark, which it also gives for functions
//! that nothing calls.

use std::collections::HashMap;

/// The pass, whose name selects its remarks.
pub(crate) const PASS: &str = "amdgpu-remove-incompatible-functions";

/// One remark.
pub(crate) struct Removal<'a> {
    /// Empty for a function with no name.
    pub function: &'a str,
    pub feature: &'a str,
}

/// A use of a removed function by something that stays.
pub(crate) struct LostCall<'a> {
    pub caller: &'a str,
    pub function: &'a str,
    pub feature: &'a str,
}

impl LostCall<'_> {
    /// The libraries' private functions have numbers for names.
    pub fn is_to_nameless(&self) -> bool {
        self.function.bytes().all(|c| c.is_ascii_digit())
    }
}

/// Reads remarks such as `removing function 'f': +dot1-insts is not supported on the current target`.
pub(crate) fn removals(log: &str) -> Vec<Removal<'_>> {
    let remarks = log.split("removing function '").skip(1);
    let parts = remarks.filter_map(|remark| remark.split_once("': +"));
    parts
        .filter_map(|(function, rest)| {
            Some(Removal { function, feature: rest.split_whitespace().next()? })
        })
        .collect()
}

/// What each function and variable of a module refers to.
pub(crate) struct Uses<'a> {
    /// Each one's name, with the names that it uses, in the module's order.
    all: Vec<(&'a str, Vec<&'a str>)>,
    /// The functions that LLVM removes, each with the feature that it needs.
    removed: HashMap<&'a str, &'a str>,
}

impl<'a> Uses<'a> {
    /// Reads IR text. A remark can't name a function that has only a number, but every function that
    /// asks for the same feature goes too.
    pub fn new(module: &'a str, removals: &[Removal<'a>]) -> Self {
        let groups = groups_with_features(module, removals);
        let mut removed: HashMap<_, _> = removals.iter().map(|r| (r.function, r.feature)).collect();
        let mut all: Vec<(&str, Vec<&str>)> = Vec::new();
        for line in module.lines() {
            let mut names = globals(line);
            if (line.starts_with("define ") || line.starts_with('@'))
                && let Some(name) = names.next()
            {
                let feature = line.split(' ').find_map(|word| groups.get(word).copied());
                removed.extend(feature.map(|feature| (name, feature)));
                all.push((name, names.collect()));
            } else if line.starts_with(' ')
                && let Some((_, used)) = all.last_mut()
            {
                used.extend(names);
            }
        }
        Self { all, removed }
    }

    /// Each use of a removed function by something that stays.
    pub fn lost_calls(&self) -> impl Iterator<Item = LostCall<'a>> {
        self.all.iter().flat_map(|(caller, used)| self.lost_by(caller, used))
    }

    /// Those in all that `start` leads to.
    pub fn lost_calls_from(&self, start: &str) -> Vec<LostCall<'a>> {
        let mut unseen: HashMap<_, _> = self.all.iter().map(|(name, used)| (*name, used)).collect();
        let mut pending = Vec::from_iter(unseen.remove_entry(start));
        let mut calls = Vec::new();
        while let Some((caller, used)) = pending.pop() {
            calls.extend(self.lost_by(caller, used));
            pending.extend(used.iter().filter_map(|name| unseen.remove_entry(name)));
        }
        calls
    }

    fn lost_by(&self, caller: &'a str, used: &[&'a str]) -> impl Iterator<Item = LostCall<'a>> {
        // `llvm.used` and its like only keep a function alive.
        let stays = !self.removed.contains_key(caller) && !caller.starts_with("llvm.");
        let removed = used.iter().filter_map(|name| self.removed.get_key_value(name));
        removed.filter(move |_| stays).map(move |(function, feature)| LostCall {
            caller,
            function,
            feature,
        })
    }
}

/// The groups of attributes, such as `#3`, that ask for a feature which a remark names.
fn groups_with_features<'a>(
    module: &'a str,
    removals: &[Removal<'a>],
) -> HashMap<&'a str, &'a str> {
    let lacked_feature = |attributes: &str| {
        let features = attributes.split_once(r#""target-features"=""#)?.1.split('"').next()?;
        let mut asked = features.split(',').filter_map(|feature| feature.strip_prefix('+'));
        asked.find_map(|asked| removals.iter().map(|r| r.feature).find(|&lacked| lacked == asked))
    };
    (module.lines())
        .filter_map(|line| line.strip_prefix("attributes ")?.split_once(" = "))
        .filter_map(|(group, attributes)| Some((group, lacked_feature(attributes)?)))
        .collect()
}

/// The names after `@` in a line of IR, outside its strings.
fn globals(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        loop {
            let start = &rest[rest.find(['@', '"'])?..];
            let name;
            if let Some(quoted) = start.strip_prefix("@\"") {
                (name, rest) = quoted.split_once('"')?;
            } else if let Some(plain) = start.strip_prefix('@') {
                let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-$._".contains(c);
                (name, rest) =
                    plain.split_at(plain.find(|c| !is_in_name(c)).unwrap_or(plain.len()));
            } else {
                (_, rest) = start[1..].split_once('"')?;
                continue;
            }
            return Some(name);
        }
    })
}
