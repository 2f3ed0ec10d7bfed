//! Which AMD GPUs load an entry.
//!
//! The runtime chooses an entry by its id, and its loader then checks the code object's own
//! header, so both must suit the GPU. Only the header has the generic version and, before V4, the
//! features.

use std::fmt;

use gpuobj_target::{Feature, Mismatch, TargetId};

use super::{Entry, Format};
use crate::{AmdObject, CodeObject, Error, Result};

/// The target of SPIR-V that AMD's runtime compiles for any GPU without code of its own.
const AMD_SPIRV: &str = "amdgcnspirv";

/// The GPUs that would load an entry. It doesn't keep the entry's bytes alive.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// The entry is for the host, or for another vendor.
    NotAmd,
    /// SPIR-V, for any GPU.
    Spirv,
    /// The GPUs that this target covers. Bitcode has no generic version yet.
    Target { target: TargetId, generic_version: Option<u8> },
    /// No GPU suits both the id and the header.
    Conflict { id: TargetId, header: TargetId },
    /// The id names this target, but the bytes are neither a code object nor bitcode.
    NotCode(TargetId),
    /// A processor that is not in our table, and so none that can be asked about.
    UnknownProcessor,
    /// The code is AMD's, but its target is missing or malformed.
    Unclear,
}

/// Why a GPU would not load an entry.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// The entry is for the host, or for another vendor.
    NotAmd,
    /// The code is for another GPU, or for other settings.
    #[non_exhaustive]
    Mismatch {
        /// What the entry's id and its header ask for together.
        target: TargetId,
        /// What differs.
        mismatch: Mismatch,
    },
    /// The entry's id and its header name different GPUs, so that none loads it.
    #[non_exhaustive]
    Conflict {
        /// The target in the id.
        id: TargetId,
        /// The target in the code object's header.
        header: TargetId,
    },
    /// The entry names no processor that this library knows.
    UnknownTarget,
    /// The bytes are neither a code object nor bitcode.
    NotCode,
    /// The code object's header can't be read.
    Damaged(Error),
}

impl Entry {
    /// Whether AMD's runtime would load this entry on a GPU, and if not, why. Both the entry's id
    /// and the code object's own header must suit the GPU. A feature that `gpu` leaves unstated
    /// can be either.
    pub fn loads_on(&self, gpu: TargetId) -> Result<(), Refusal> {
        self.audience().map_err(Refusal::Damaged)?.admits(gpu)
    }

    /// The rule of [`Entry::loads_on`], for asking about many GPUs or after the bytes are gone.
    #[doc(hidden)]
    pub fn audience(&self) -> Result<Audience> {
        if self.is_host() {
            return Ok(Audience::NotAmd);
        }
        if self.target() == Some(AMD_SPIRV) {
            return Ok(Audience::Spirv);
        }
        let format = self.format();
        let object = (format == Format::AmdgpuElf).then(|| AmdObject::parse(self.data().clone()));
        let object = object.transpose().map_err(|error| self.locate(error))?;
        Ok(match (self.target_id(), object) {
            (Some(id), Some(object)) => Audience::of_both(id, &object),
            (Some(target), None) if format == Format::Bitcode => {
                Audience::Target { target, generic_version: None }
            }
            (Some(target), None) => Audience::NotCode(target),
            (None, None) if !self.id().is_some_and(has_amd_triple) => Audience::NotAmd,
            (None, _) if self.target().is_some_and(is_unknown_processor) => {
                Audience::UnknownProcessor
            }
            (None, _) => Audience::Unclear,
        })
    }
}

/// LLVM 23 also spells the architecture `amdgpu`, with a version or without.
fn has_amd_triple(id: &str) -> bool {
    gpuobj_target::Triple::in_bundle_id(id).is_some_and(|triple| triple.is_amd())
}

fn is_unknown_processor(target: &str) -> bool {
    let processor = target.split(':').next().unwrap_or(target);
    processor.starts_with("unknown-")
        || processor.starts_with("gfx") && processor.parse::<TargetId>().is_err()
}

impl Audience {
    fn of_both(id: TargetId, object: &AmdObject) -> Self {
        let Some(header) = object.target_id() else { return Self::UnknownProcessor };
        let generic_version = Some(object.generic_version());
        // One of the two may be a generic processor that covers the other.
        let (narrow, wide) = if id.processor() == header.processor()
            || header.runs_on(id, generic_version).is_ok()
        {
            (id, header)
        } else {
            (header, id)
        };
        if wide.runs_on(narrow, None).is_err() {
            return Self::Conflict { id, header };
        }
        let stated = |narrow, wide| if narrow == Feature::Any { wide } else { narrow };
        let target = narrow
            .with_sramecc(stated(narrow.sramecc(), wide.sramecc()))
            .with_xnack(stated(narrow.xnack(), wide.xnack()));
        Self::Target { target, generic_version }
    }

    /// Whether the GPU is one of them.
    pub fn admits(self, gpu: TargetId) -> Result<(), Refusal> {
        match self {
            Self::Spirv => Ok(()),
            Self::Target { target, generic_version } => target
                .runs_on(gpu, generic_version)
                .map_err(|mismatch| Refusal::Mismatch { target, mismatch }),
            Self::NotAmd => Err(Refusal::NotAmd),
            Self::Conflict { id, header } => Err(Refusal::Conflict { id, header }),
            Self::NotCode(_) => Err(Refusal::NotCode),
            Self::UnknownProcessor | Self::Unclear => Err(Refusal::UnknownTarget),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAmd => f.write_str("the code is not for an AMD GPU"),
            Self::Mismatch { target, mismatch: Mismatch::GenericVersion { needed, .. } } => {
                write!(f, "the code is for {target}, but not its generic version {needed} or later")
            }
            Self::Mismatch { target, .. } => write!(f, "the code is for {target}"),
            Self::Conflict { id, header } => {
                write!(f, "its header says {header}, so it will not load as {id}")
            }
            Self::UnknownTarget => f.write_str("the code names no known processor"),
            Self::NotCode => f.write_str("not a code object: the format is unknown"),
            Self::Damaged(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Refusal {}
