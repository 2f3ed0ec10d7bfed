//! Which kernels a question is about.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use gpuobj_demangle::base_name;
use gpuobj_object::CodeObject;

use super::Input;
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Debug, Default)]
pub struct KernelFilter(Vec<String>);

/// The mangled names that a kernel filter lets through.
pub struct Selection(Option<HashSet<Arc<str>>>);

impl Selection {
    pub fn contains(&self, mangled: &str) -> bool {
        self.0.as_ref().is_none_or(|names| names.contains(mangled))
    }
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Profilers and the runtime's logs name a kernel by its descriptor's symbol.
fn pattern_of(given: &str) -> String {
    let name = without_spaces(given);
    let bare = ["[clone.kd]", "(.kd)", ".kd"].iter().find_map(|suffix| name.strip_suffix(suffix));
    bare.filter(|bare| !bare.is_empty()).unwrap_or(&name).to_owned()
}

impl KernelFilter {
    pub fn add(&mut self, name: &str) {
        self.0.push(name.to_owned());
    }

    pub fn is_given(&self) -> bool {
        !self.0.is_empty()
    }

    /// Whether a kernel is called what was given, its template arguments and parameters aside.
    pub fn is_base_name(&self, mangled: &str) -> bool {
        let base = without_spaces(&base_name(mangled));
        self.0.iter().any(|given| pattern_of(given) == base)
    }
}

type NamesIn = fn(&dyn CodeObject) -> Result<Vec<Arc<str>>>;

fn kernel_names(object: &dyn CodeObject) -> Result<Vec<Arc<str>>> {
    Ok(object.kernels()?.iter().map(|kernel| Arc::from(&*kernel.name)).collect())
}

fn function_names(object: &dyn CodeObject) -> Result<Vec<Arc<str>>> {
    Ok(object.functions()?.iter().map(|function| Arc::from(&*function.name)).collect())
}

impl Input {
    /// Finds the kernels that match. An exact name wins over all of the input, so this takes a
    /// pass of its own, unless there is no filter. A pattern that matches nothing is an error.
    pub(crate) fn select_kernels(&self) -> Result<Selection> {
        select(&[self], kernel_names)
    }

    /// As [`Input::select_kernels`], for the filters of two builds that are compared.
    pub(crate) fn select_kernels_with(&self, other: &Self) -> Result<Selection> {
        select(&[self, other], kernel_names)
    }

    /// As [`Input::select_kernels`], among device functions too.
    pub(crate) fn select_functions(&self) -> Result<Selection> {
        select(&[self], function_names)
    }
}

fn select(inputs: &[&Input], names_in: NamesIn) -> Result<Selection> {
    let patterns: Vec<_> = inputs.iter().flat_map(|input| &input.kernels.0).collect();
    if patterns.is_empty() {
        return Ok(Selection(None));
    }
    let mut present = BTreeMap::new();
    for input in inputs {
        input.for_each_object(
            |_, object| {
                let with_demangled = |name: Arc<str>| (name.clone(), input.names().of_code(&name));
                Ok(Vec::from_iter(names_in(&**object)?.into_iter().map(with_demangled)))
            },
            |_, names| {
                present.extend(names);
                Ok(())
            },
        )?;
    }
    let spellings: Vec<_> = present
        .iter()
        .map(|(mangled, demangled)| (mangled, [mangled, demangled].map(|s| without_spaces(s))))
        .collect();
    let matching = |is_match: &dyn Fn(&String) -> bool| -> Vec<Arc<str>> {
        let found = spellings.iter().filter(|(_, spellings)| spellings.iter().any(is_match));
        found.map(|&(mangled, _)| mangled.clone()).collect()
    };
    let mut selected = HashSet::new();
    for given in patterns {
        let pattern = pattern_of(given);
        let mut matches = matching(&|spelling| *spelling == pattern);
        if matches.is_empty() {
            matches = matching(&|spelling| spelling.contains(&pattern));
        }
        if matches.is_empty() {
            let files: Vec<_> = inputs.iter().map(|input| input.name()).collect();
            let cause = format!("no kernel of the {} matches {given:?}", present.len());
            let cause = if present.is_empty() { cause } else { cause + "; the nearest are" };
            let error = Error::new(ErrorKind::NoMatch, cause).within(files.join(", "));
            return Err(error.with_choices(
                nearest_names(given, present.keys().map(|name| &**name)).into_iter(),
            ));
        }
        selected.extend(matches);
    }
    Ok(Selection(Some(selected)))
}

/// The kernels' names, with all instances of a template as one, and the most like `given` first.
fn nearest_names<'a>(given: &str, mangled: impl Iterator<Item = &'a str>) -> Vec<String> {
    /// Comparing takes the product of two lengths.
    const COMPARED: usize = 100;
    let comparable = |name: &str| {
        let name = name.split(['<', '(']).find(|part| !part.is_empty()).unwrap_or(name);
        let last = name.rsplit([':', ' ']).next().unwrap_or(name);
        String::from_iter(last.chars().take(COMPARED)).to_lowercase()
    };
    let given = comparable(&base_name(given.trim()).replace("(anonymous namespace)", ""));
    let templates = BTreeSet::from_iter(mangled.map(base_name));
    let mut scored = Vec::from_iter(templates.into_iter().map(|template| {
        let name = comparable(&template.replace("(anonymous namespace)", ""));
        (strsim::jaro_winkler(&given, &name) + strsim::sorensen_dice(&given, &name), template)
    }));
    scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    scored.into_iter().map(|(_, template)| template.into_owned()).collect()
}
