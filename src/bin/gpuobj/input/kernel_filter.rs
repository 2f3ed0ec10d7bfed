//! `--kernel`

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use gpuobj_object::CodeObject;

use super::names::Name;
use super::{Inputs, TargetFilter, demangle_all, some_of};

#[derive(clap::Args, Clone, Default)]
pub struct KernelFilter {
    /// Only kernels whose mangled or demangled name contains this, spaces aside. An exact name
    /// wins. May repeat
    #[arg(short, long = "kernel", value_name = "NAME")]
    kernels: Vec<String>,
}

/// The mangled names that a [`KernelFilter`] lets through.
pub struct Selection(Option<HashSet<String>>);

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
    /// Whether `--kernel` was given.
    pub fn is_given(&self) -> bool {
        !self.kernels.is_empty()
    }

    /// Whether a kernel is called what was given, its template arguments and parameters aside.
    pub(super) fn is_base_name(&self, mangled: &str) -> bool {
        let base = without_spaces(&gpuobj_demangle::base_name(mangled));
        self.kernels.iter().any(|given| pattern_of(given) == base)
    }

    /// Finds the kernels that match. An exact name wins over all of the inputs, so this takes a
    /// pass of its own, unless there is no filter. A pattern that matches nothing is an error.
    pub fn select(&self, inputs: &[&Inputs], targets: &TargetFilter) -> Result<Selection> {
        self.select_among(inputs, targets, |object| {
            Ok(demangle_all(object.kernels()?.iter().map(|kernel| &*kernel.name)))
        })
    }

    /// As [`KernelFilter::select`], among device functions too.
    pub fn select_functions(
        &self,
        inputs: &[&Inputs],
        targets: &TargetFilter,
    ) -> Result<Selection> {
        self.select_among(inputs, targets, |object| {
            Ok(demangle_all(object.functions()?.iter().map(|function| &*function.name)))
        })
    }

    fn select_among(
        &self,
        inputs: &[&Inputs],
        targets: &TargetFilter,
        names_in: fn(&dyn CodeObject) -> Result<Vec<Arc<Name>>>,
    ) -> Result<Selection> {
        if !self.is_given() {
            return Ok(Selection(None));
        }
        let mut present = BTreeMap::new();
        for inputs in inputs {
            inputs.for_each_object(
                targets,
                |_, object| names_in(&**object),
                |_, names| {
                    present.extend(names.into_iter().map(|name| (name.mangled().to_owned(), name)));
                    Ok(())
                },
            )?;
        }
        let spellings: Vec<_> = present
            .iter()
            .map(|(mangled, name)| (mangled, [mangled, &***name].map(without_spaces)))
            .collect();
        let mut selected = HashSet::new();
        for given in &self.kernels {
            let pattern = pattern_of(given);
            let mut matches: Vec<_> =
                spellings.iter().filter(|(_, s)| s.contains(&pattern)).collect();
            if matches.is_empty() {
                matches.extend(
                    spellings.iter().filter(|(_, s)| s.iter().any(|s| s.contains(&pattern))),
                );
            }
            if matches.is_empty() {
                let files: Vec<_> = inputs.iter().map(|inputs| &*inputs.name).collect();
                let (files, count) = (files.join(", "), present.len());
                let error = anyhow!(some_of(present.values().map(|name| name.demangled())));
                return Err(
                    error.context(format!("{files}: no kernel of the {count} matches {given:?}"))
                );
            }
            selected.extend(matches.into_iter().map(|&(mangled, _)| mangled.clone()));
        }
        Ok(Selection(Some(selected)))
    }
}
