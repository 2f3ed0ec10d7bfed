//! Choosing the one code object or kernel that a command needs.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use gpuobj_demangle::demangle;
use gpuobj_object::{CodeObject, Kernel};

use super::{Inputs, Item, KernelFilter, TargetFilter, some_of};
use crate::output;

/// The code object that was chosen.
pub struct Chosen {
    pub item: Item,
    pub object: Arc<dyn CodeObject>,
}

impl Inputs {
    /// The one code object that passes the filter. If several do, the error lists them.
    pub fn one_object(&self, targets: &TargetFilter) -> Result<Chosen> {
        let (mut first, mut headings) = (None, Vec::new());
        self.for_each_object(
            targets,
            |_, object| Ok(object.clone()),
            |item, object| {
                first.get_or_insert_with(|| Chosen { item: item.clone(), object });
                headings.push(item.heading());
                Ok(())
            },
        )?;
        if headings.len() > 1 {
            return Err(self.several_objects(&headings));
        }
        first.ok_or_else(|| output::unless_reported(anyhow!("{}: no code object", self.name)))
    }

    /// The one kernel that passes the filters, with its code object. If several do, the error
    /// lists them. Copies of a kernel for one target, as templates leave in several translation
    /// units, count as one if their code is of one size.
    pub fn one_kernel(
        &self,
        targets: &TargetFilter,
        filter: &KernelFilter,
    ) -> Result<(Chosen, Kernel<'static>)> {
        let selection = filter.select(&[self], targets)?;
        let matching = |_: &Item, object: &Arc<dyn CodeObject>| {
            let kernels = object.kernels()?.into_iter().filter(|k| selection.contains(&k.name));
            Ok((object.clone(), kernels.map(Kernel::into_owned).collect::<Vec<_>>()))
        };
        let mut found = Vec::new();
        self.for_each_object(targets, matching, |item, (object, kernels)| {
            let chosen = || Chosen { item: item.clone(), object: object.clone() };
            found.extend(kernels.into_iter().map(|kernel| (chosen(), kernel)));
            Ok(())
        })?;
        if found.iter().any(|(_, kernel)| filter.is_base_name(&kernel.name)) {
            found.retain(|(_, kernel)| filter.is_base_name(&kernel.name));
        }

        let names: BTreeSet<&str> = found.iter().map(|(_, kernel)| &*kernel.name).collect();
        if names.len() > 1 {
            let message =
                format!("{}: {} kernels match; choose one with --kernel", self.name, names.len());
            return Err(anyhow!(some_of(names.into_iter().map(demangle))).context(message));
        }
        let variants: BTreeSet<_> =
            found.iter().map(|(c, k)| (c.item.target(), k.code_size())).collect();
        if variants.len() > 1 {
            let headings: Vec<_> = found.iter().map(|(chosen, _)| chosen.item.heading()).collect();
            return Err(self.several_objects(&headings));
        }
        found.into_iter().next().ok_or_else(|| anyhow!("{}: no kernels", self.name))
    }

    fn several_objects(&self, headings: &[String]) -> anyhow::Error {
        anyhow!(some_of(headings.iter())).context(format!(
            "{}: {} code objects match; choose one with --target, give its URI as the file, or extract it",
            self.name,
            headings.len(),
        ))
    }
}
