//! The GPUs that can be asked about.

use std::fmt;
use std::str::FromStr;

use gpuobj_cuda::Sm;
use gpuobj_target::TargetId;

use crate::{Error, pasted};

/// A GPU of either vendor whose loading rules are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Gpu {
    /// Such as `gfx90a:xnack+`. A feature that it leaves unstated can be either.
    Amd(TargetId),
    /// Such as `sm_90`.
    Nvidia(Sm),
}

impl Gpu {
    /// The GPUs in lists as people paste them. It is an error if there is none.
    #[doc(hidden)]
    pub fn in_lists(lists: &[impl AsRef<str>]) -> Result<Vec<Self>, Error> {
        let mut gpus = Vec::new();
        for name in lists.iter().flat_map(|list| pasted::target_names(list.as_ref())) {
            // Spaces are within a product's name, and between the names of targets.
            let spaced: Result<Vec<Self>, _> = name.split_whitespace().map(str::parse).collect();
            gpus.extend(spaced.or_else(|_| name.parse().map(|gpu| vec![gpu]))?);
        }
        if gpus.is_empty() { Err(Error::invalid("no GPU is named")) } else { Ok(gpus) }
    }

    pub(super) fn vendor(self) -> &'static str {
        match self {
            Self::Amd(_) => "AMD",
            Self::Nvidia(_) => "NVIDIA",
        }
    }
}

impl From<TargetId> for Gpu {
    fn from(target: TargetId) -> Self {
        Self::Amd(target)
    }
}

/// Takes AMD's processors, target IDs and product names, and NVIDIA's `sm_90` or `9.0`.
impl FromStr for Gpu {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.trim().to_ascii_lowercase();
        let is_nvidias = lower.starts_with("sm") || lower.starts_with("compute");
        match text.parse() {
            Ok(sm) => Ok(Self::Nvidia(sm)),
            Err(error) if is_nvidias => Err(Error::invalid(error)),
            Err(_) => TargetId::lookup(text).map(Self::Amd).map_err(Error::invalid),
        }
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Amd(target) => target.fmt(f),
            Self::Nvidia(sm) => sm.fmt(f),
        }
    }
}
