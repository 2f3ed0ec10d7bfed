//! What stops a code object from loading, or a kernel from launching. `lint` and `check` both ask
//! these rules, which look only at headers, metadata and symbols.

mod bundle_id;
mod host;
mod kernels;
mod needs;
mod symbols;

use std::sync::Arc;

use gpuobj_lint::{Rule, Severity};
use gpuobj_object::CodeObject;

pub use host::Hosts;
pub use needs::Need;

use crate::{Input, Item, Result};

/// How much a fault matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// HIP doesn't load the code, or can't launch the kernel rightly.
    Stops,
    /// It is wrong, but whether that shows depends on the runtime.
    Wrong,
    /// It may do no harm.
    Doubtful,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub rule: Rule,
    pub effect: Effect,
    /// As mangled.
    pub kernel: Option<Arc<str>>,
    pub message: String,
}

impl Fault {
    fn new(rule: Rule, effect: Effect, message: String) -> Self {
        Self { rule, effect, kernel: None, message }
    }

    fn in_kernel(self, name: &str) -> Self {
        Self { kernel: Some(name.into()), ..self }
    }

    /// The message, with the kernel that it is about.
    pub fn sentence(&self) -> String {
        match self.kernel.as_deref().filter(|_| self.rule != Rule::KernelMissing) {
            Some(kernel) => format!("{}: {}", gpuobj_demangle::kernel_name(kernel), self.message),
            None => self.message.clone(),
        }
    }

    pub fn severity(&self) -> Severity {
        if self.effect == Effect::Doubtful { Severity::Warning } else { Severity::Error }
    }
}

pub const UNREAD_HOST: &str = "the kernels that the host registers were not compared with the device code, \
    as that takes a linked x86-64 ELF file whose constructors can be followed";

/// What the rules make of one code object.
#[derive(Clone, Debug, Default)]
pub struct Inspection {
    pub faults: Vec<Fault>,
    pub needs: Vec<Need>,
    /// Whether a host registers kernels from it, and not all of their names could be read.
    pub has_unread_host: bool,
}

impl Input {
    /// Applies the rules to an AMD code object. PAL's and Mesa's are loaded in other ways, so they
    /// only have to match their ID.
    pub(crate) fn inspect(
        &self,
        item: &Item,
        object: &dyn CodeObject,
        hosts: &Hosts,
    ) -> Result<Inspection> {
        let Some(amd) = object.as_amd() else { return Ok(Inspection::default()) };
        let setting = hosts.setting_of(item);
        let is_for_hsa = amd.version().is_some();
        let id_fault = bundle_id::check(item, is_for_hsa && setting.has_written_ids)?;
        let mut faults = Vec::from_iter(id_fault);
        if !is_for_hsa {
            return Ok(Inspection { faults, ..Inspection::default() });
        }
        let kernels = object.kernels()?;
        faults.extend(symbols::undefined(amd)?);
        faults.extend(kernels::check(
            &self.launches(item, object)?,
            &kernels,
            setting.is_embedded,
        )?);
        faults.extend(setting.missing_kernels(&kernels));
        Ok(Inspection { faults, needs: needs::of(amd)?, has_unread_host: setting.is_unread() })
    }
}
