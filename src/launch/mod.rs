//! How a kernel is launched, which its code object doesn't say and its occupancy depends on.

mod dynamic_lds;
mod triton;

use std::sync::Arc;

use gpuobj_object::{CodeObject, Kernel};
use gpuobj_target::{Processor, Usage};

use dynamic_lds::DynamicLds;
pub use triton::Settings as TritonSettings;

use crate::{Error, Input, Item, Result};

/// What is known of a launch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Launch {
    pub dynamic_lds_bytes: Option<u32>,
    pub workgroup_size: Option<u32>,
    /// Triton's `num_warps`.
    pub warps: Option<u32>,
    /// Triton's `num_stages`.
    pub stages: Option<u32>,
}

impl Launch {
    fn or(self, other: Self) -> Self {
        Self {
            dynamic_lds_bytes: self.dynamic_lds_bytes.or(other.dynamic_lds_bytes),
            workgroup_size: self.workgroup_size.or(other.workgroup_size),
            warps: self.warps.or(other.warps),
            stages: self.stages.or(other.stages),
        }
    }
}

impl From<gpuobj_object::Launch> for Launch {
    fn from(stated: gpuobj_object::Launch) -> Self {
        Self {
            dynamic_lds_bytes: Some(stated.lds_bytes),
            workgroup_size: Some(stated.workgroup_size).filter(|&size| size != 0),
            ..Self::default()
        }
    }
}

/// The launches of one code object's kernels.
pub struct Launches<'a> {
    pub(crate) input: &'a Input,
    pub(crate) item: &'a Item,
    pub(crate) object: &'a dyn CodeObject,
    pub(crate) target: Option<Arc<str>>,
    pub(crate) processor: Option<Processor>,
    /// What holds for every kernel.
    common: Launch,
    triton: Option<TritonSettings>,
    dynamic_lds: DynamicLds<'a>,
}

impl Input {
    /// Has each launch add this many bytes of LDS to a kernel's own, whatever Triton's JSON says.
    #[must_use]
    pub fn dynamic_lds(mut self, bytes: u32) -> Self {
        self.launch.dynamic_lds_bytes = Some(bytes);
        self
    }

    /// Has each kernel launched with this many work-items in a workgroup, whatever Triton's JSON
    /// says.
    #[must_use]
    pub fn workgroup_size(mut self, size: u32) -> Self {
        self.launch.workgroup_size = Some(size);
        self
    }

    /// Takes the launch from the JSON that Triton would leave beside the code object in its cache.
    #[doc(hidden)]
    pub fn triton_settings(mut self, json: &str) -> Result<Self> {
        let settings = TritonSettings::parse(json).map_err(Error::invalid);
        self.triton = Some(Arc::new(settings.map_err(|error| error.within(self.name()))?));
        Ok(self)
    }

    /// What the caller says wins over what the container or a file beside the code object does.
    pub(crate) fn launches<'a>(
        &'a self,
        item: &'a Item,
        object: &'a dyn CodeObject,
    ) -> Result<Launches<'a>> {
        Ok(Launches {
            input: self,
            item,
            object,
            target: item.target().map(Arc::from),
            processor: object.target_id().map(|target| target.processor()),
            common: self.launch.or(item.entry.launch().map(Launch::from).unwrap_or_default()),
            triton: match &self.triton {
                Some(settings) => settings.given_for(item, object, self.reporter()),
                None => triton::beside(item, object, self.reporter()),
            },
            dynamic_lds: DynamicLds::new(object),
        })
    }
}

impl Launches<'_> {
    pub fn of(&self, kernel: &Kernel<'_>) -> Launch {
        let triton = self.triton.as_ref().and_then(|settings| settings.launch_of(kernel));
        self.common.or(triton.unwrap_or_default())
    }

    /// What a kernel and its launch ask of an AMD GPU.
    pub fn usage(&self, kernel: &Kernel<'_>) -> Option<Usage> {
        let launch = self.of(kernel);
        let mut usage = kernel.resources.usage()?;
        usage.dynamic_lds_bytes = launch.dynamic_lds_bytes.unwrap_or(0);
        usage.launch_workgroup_size = launch.workgroup_size;
        Some(usage)
    }

    /// Whether the launch adds LDS, and nothing says how much.
    pub fn has_unknown_lds(&self, kernel: &Kernel<'_>) -> Result<bool> {
        Ok(self.of(kernel).dynamic_lds_bytes.is_none() && self.dynamic_lds.is_taken_by(kernel)?)
    }
}
