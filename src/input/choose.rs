//! Choosing the one code object or kernel that a question is about.

use std::collections::BTreeSet;
use std::sync::Arc;

use gpuobj_demangle::kernel_name;
use gpuobj_object::{CodeObject, Kernel};

use super::{Input, Item};
use crate::{Error, ErrorKind, Result};

/// The code object that was chosen.
pub struct Chosen {
    pub item: Item,
    pub object: Arc<dyn CodeObject>,
}

impl Input {
    /// The one code object that the filters leave, for the crates underneath this one to work on.
    /// If there are several, the error lists them.
    ///
    /// ```
    /// let object = gpuobj::open("samples/saxpy.hipfb")?.target("gfx1100").code_object()?;
    /// assert!(object.sections().iter().any(|section| section.name == ".text"));
    /// # Ok::<(), gpuobj::Error>(())
    /// ```
    pub fn code_object(&self) -> Result<Arc<dyn CodeObject>> {
        let chosen =
            if self.has_kernel_filter() { self.one_kernel()?.0 } else { self.one_object()? };
        Ok(chosen.object)
    }

    /// The one code object that passes the target filter.
    pub(crate) fn one_object(&self) -> Result<Chosen> {
        let mut first = None;
        let mut headings = Vec::new();
        self.for_each_object(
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
        first.ok_or_else(|| self.lacks("code object"))
    }

    /// The one kernel that passes the filters, with its code object. If several do, the error
    /// lists them. Copies of a kernel for one target, as templates leave in several translation
    /// units, count as one if their code is of one size.
    pub(crate) fn one_kernel(&self) -> Result<(Chosen, Kernel<'static>)> {
        let selection = self.select_kernels()?;
        let matching = |_: &Item, object: &Arc<dyn CodeObject>| {
            let kernels = object.kernels()?.into_iter().filter(|k| selection.contains(&k.name));
            Ok((object.clone(), kernels.map(Kernel::into_owned).collect::<Vec<_>>()))
        };
        let mut found = Vec::new();
        self.for_each_object(matching, |item, (object, kernels)| {
            let chosen = || Chosen { item: item.clone(), object: object.clone() };
            found.extend(kernels.into_iter().map(|kernel| (chosen(), kernel)));
            Ok(())
        })?;
        if found.iter().any(|(_, kernel)| self.kernels.is_base_name(&kernel.name)) {
            found.retain(|(_, kernel)| self.kernels.is_base_name(&kernel.name));
        }

        let names: BTreeSet<&str> = found.iter().map(|(_, kernel)| &*kernel.name).collect();
        if names.len() > 1 {
            let cause = format!("{} kernels match; choose one with --kernel", names.len());
            let error = self.error(ErrorKind::Ambiguous, cause);
            return Err(error.with_choices(names.into_iter().map(kernel_name)));
        }
        let variants: BTreeSet<_> =
            found.iter().map(|(c, k)| (c.item.target(), k.code_size())).collect();
        if variants.len() > 1 {
            let headings: Vec<_> = found.iter().map(|(chosen, _)| chosen.item.heading()).collect();
            return Err(self.several_objects(&headings));
        }
        found.into_iter().next().ok_or_else(|| self.lacks("kernels"))
    }

    pub(crate) fn several_objects(&self, headings: &[String]) -> Error {
        let cause = format!(
            "{} code objects match; choose one with --target, give its URI as the file, or extract it",
            headings.len(),
        );
        self.error(ErrorKind::Ambiguous, cause).with_choices(headings.iter())
    }
}
