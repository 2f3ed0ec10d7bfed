//! ISA names in comgr's strict grammar, and what it reports for each.

mod limits;

use std::ffi::CString;
use std::fmt::Write;

use gpuobj_object::Metadata;
use gpuobj_target::{Feature, Processor, TargetId};

use crate::sync::Once;
use crate::{Error, Result, Version};

const SPIRV_NAMES: [&str; 2] =
    ["spirv64-amd-amdhsa--amdgcnspirv", "spirv64-amd-amdhsa-unknown-amdgcnspirv"];
/// ROCm withdrew these before version 3.
const ONLY_IN_VERSION_2: &[&str] = &["gfx940", "gfx941"];
/// These came after any runtime that loads version 2.
const ONLY_IN_VERSION_3: &[&str] = &[
    "gfx1154",
    "gfx1170",
    "gfx1171",
    "gfx1172",
    "gfx1310",
    "gfx11-7-generic",
    "gfx12-5-generic",
    "gfx13-generic",
];

fn processors(version: Version) -> impl Iterator<Item = Processor> {
    let absent = match version {
        Version::V2 => ONLY_IN_VERSION_3,
        Version::V3 => ONLY_IN_VERSION_2,
    };
    Processor::all().filter(|processor| !absent.contains(&processor.name()))
}

/// The name of each ISA that a version knows, with no features.
pub fn isa_names(version: Version) -> &'static [CString] {
    static NAMES: [Once<Vec<CString>>; 2] = [const { Once::new() }; _];
    NAMES[version as usize].get_or_init(|| {
        processors(version).flat_map(|p| CString::new(TargetId::new(p).isa_name())).collect()
    })
}

/// What code is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IsaTarget {
    Gpu(TargetId),
    /// `amdgcnspirv`, which a runtime finishes for its GPU.
    Spirv,
}

/// A valid ISA name, as it was spelled.
#[derive(Clone, Debug)]
pub(crate) struct IsaName {
    pub text: String,
    pub target: IsaTarget,
}

/// The parts of `ARCHITECTURE-amd-amdhsa-ENVIRONMENT-PROCESSOR[:FEATURE...]`.
struct Fields<'a> {
    architecture: &'a str,
    environment: &'a str,
    target_id: &'a str,
}

impl<'a> Fields<'a> {
    fn of(name: &'a str) -> Option<Self> {
        let (architecture, rest) = name.split_once("-amd-amdhsa-")?;
        let (environment, target_id) = rest.split_once('-')?;
        Some(Self { architecture, environment, target_id })
    }

    fn target(&self, version: Version) -> Option<TargetId> {
        let mut parts = self.target_id.split(':');
        let processor = self.processor(parts.next()?, version)?;
        parts.try_fold(TargetId::new(processor), |target, feature| {
            let (name, setting) = match feature.strip_suffix('+') {
                Some(name) => (name, Feature::On),
                None => (feature.strip_suffix('-')?, Feature::Off),
            };
            match name {
                "xnack" if processor.supports_xnack() => Some(target.with_xnack(setting)),
                "sramecc" if processor.supports_sramecc() => Some(target.with_sramecc(setting)),
                _ => None,
            }
        })
    }

    fn processor(&self, name: &str, version: Version) -> Option<Processor> {
        let known = |name: &str| processors(version).find(|processor| processor.name() == name);
        match (self.architecture, version) {
            ("amdgcn", Version::V2) if self.environment.is_empty() => known(name),
            ("amdgcn" | "amdgpu", Version::V3) => known(name),
            // As in `amdgpu9.42`. The processor must be of that family, and may be left out.
            (family, Version::V3) if family.starts_with("amdgpu") => {
                let implied =
                    format!("{family}-amd-amdhsa--").parse::<TargetId>().ok()?.processor();
                let processor = known(if name.is_empty() { implied.name() } else { name })?;
                (processor == implied || processor.generic() == Some(implied)).then_some(processor)
            }
            _ => None,
        }
    }
}

impl IsaName {
    /// Unlike [`TargetId`]'s parser this takes only the full name in lower case, and lets a feature
    /// repeat, where the last one counts. Clients rely on being told "no" by it.
    pub(crate) fn parse(name: &[u8], version: Version) -> Result<Self> {
        let text = String::from_utf8_lossy(name).into_owned();
        let target = match version {
            Version::V3 if SPIRV_NAMES.contains(&text.as_str()) => Some(IsaTarget::Spirv),
            _ => Fields::of(&text).and_then(|fields| fields.target(version)).map(IsaTarget::Gpu),
        };
        match target {
            Some(target) => Ok(Self { text, target }),
            None => Err(Error::invalid(format!("{text:?} is not a known ISA name"))),
        }
    }

    /// The GPU, for all that can't be done for SPIR-V.
    pub(crate) fn gpu(&self) -> Result<TargetId> {
        match self.target {
            IsaTarget::Gpu(target) => Ok(target),
            IsaTarget::Spirv => Err(Error::invalid(format!("{} names no GPU", self.text))),
        }
    }

    /// The map that `amd_comgr_get_isa_metadata` gives, in which all values are strings.
    pub(crate) fn metadata(&self, version: Version) -> Result<Metadata> {
        let target = self.gpu()?;
        let fields = Fields::of(&self.text).ok_or_else(|| Error::invalid("not an ISA name"))?;
        let texts = [
            ("Name", self.text.as_str()),
            ("Architecture", fields.architecture),
            ("Vendor", "amd"),
            ("OS", "amdhsa"),
            ("Environment", fields.environment),
            ("Processor", target.processor().name()),
            ("Version", "1.0.0"),
        ];
        let mut yaml = format!("Features: {{{}}}\n", features(target).join(", "));
        for (key, text) in texts {
            _ = writeln!(yaml, "{key}: '{}'", text.replace('\'', "''"));
        }
        for (key, number) in limits::of(target.processor(), version) {
            _ = writeln!(yaml, "{key}: '{number}'");
        }
        Metadata::from_yaml(&yaml).map_err(|error| Error::invalid(error.to_string()))
    }
}

/// The entries of the metadata's `Features` map, as YAML.
fn features(target: TargetId) -> Vec<String> {
    let entry = |(name, setting)| match setting {
        Feature::Unsupported => None,
        Feature::Any => Some(format!("{name}: 'any'")),
        Feature::Off => Some(format!("{name}: 'off'")),
        Feature::On => Some(format!("{name}: 'on'")),
    };
    [("sramecc", target.sramecc()), ("xnack", target.xnack())]
        .into_iter()
        .filter_map(entry)
        .collect()
}
