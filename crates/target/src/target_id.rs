//! Target IDs: a processor with its `sramecc` and `xnack` settings.

use std::fmt;
use std::str::FromStr;

use crate::{Processor, Triple, products};

/// The setting of a target feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Feature {
    /// The processor doesn't have the feature.
    Unsupported,
    /// Not stated: code that runs with the feature on or off.
    Any,
    /// `-`
    Off,
    /// `+`
    On,
}

/// A processor with its feature settings, such as `gfx90a:sramecc+:xnack-`.
///
/// It parses from that form, from a full ISA name (`amdgcn-amd-amdhsa--gfx90a:xnack+` or
/// `amdgpu9.42-amd-amdhsa-unknown-gfx942`), and from code object V3's spelling
/// (`gfx906+xnack+sram-ecc`), in any letter case. [`TargetId::lookup`] also takes products' names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetId {
    processor: Processor,
    sramecc: Feature,
    xnack: Feature,
}

/// Why text is not a processor or a target ID.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseError {
    /// No processor has this name.
    #[error("unknown processor {name:?}{}", nearest.map(|p| format!(" (did you mean {p}?)")).unwrap_or_default())]
    #[non_exhaustive]
    UnknownProcessor {
        /// The name as given.
        name: String,
        /// A processor with a similar name.
        nearest: Option<Processor>,
    },
    /// A feature is misspelled, has no sign, or is given twice.
    #[error("bad target feature {0:?}: give each of sramecc and xnack at most once, with + or -")]
    BadFeature(String),
    /// The processor has no such feature.
    #[error("{0} has no {1} setting")]
    UnsupportedFeature(Processor, &'static str),
    /// The name is like a product's, but no known product has it.
    #[error(
        "unknown GPU {name:?} (the nearest known name is {nearest}); give its processor, such as gfx1100"
    )]
    #[non_exhaustive]
    UnknownProduct {
        /// The name as given.
        name: String,
        /// A product with a similar name, which may have another processor.
        nearest: &'static str,
    },
}

impl TargetId {
    /// The processor with no feature stated.
    pub fn new(processor: Processor) -> Self {
        let unstated = |supported| if supported { Feature::Any } else { Feature::Unsupported };
        Self {
            processor,
            sramecc: unstated(processor.supports_sramecc()),
            xnack: unstated(processor.supports_xnack()),
        }
    }

    /// Reads a GPU as a person would name it: by anything that parses as a target ID, or by the
    /// name of a product, in any letter case and spacing, with or without the brand.
    ///
    /// ```
    /// # use gpuobj_target::TargetId;
    /// assert_eq!(TargetId::lookup("AMD Radeon RX 7900 XTX")?.to_string(), "gfx1100");
    /// assert_eq!(TargetId::lookup("mi300x:xnack+")?.to_string(), "gfx942:xnack+");
    /// # Ok::<(), gpuobj_target::ParseError>(())
    /// ```
    pub fn lookup(text: &str) -> Result<Self, ParseError> {
        let error = match text.parse() {
            Err(error @ ParseError::UnknownProcessor { .. }) => error,
            parsed => return parsed,
        };
        let (name, features) = split_features(text.trim());
        if let Some(processor) = products::find(name) {
            return Self::with_features(processor, &features.to_ascii_lowercase());
        }
        Err(match products::nearest(name) {
            Some(nearest) => ParseError::UnknownProduct { name: name.to_owned(), nearest },
            None => error,
        })
    }

    /// Sets `xnack`. This does nothing on a processor without it.
    #[must_use]
    pub fn with_xnack(self, setting: Feature) -> Self {
        Self { xnack: self.xnack.set(setting), ..self }
    }

    /// Sets `sramecc`. This does nothing on a processor without it.
    #[must_use]
    pub fn with_sramecc(self, setting: Feature) -> Self {
        Self { sramecc: self.sramecc.set(setting), ..self }
    }

    /// The processor.
    pub fn processor(self) -> Processor {
        self.processor
    }

    /// Whether a faulting memory access is retried.
    pub fn xnack(self) -> Feature {
        self.xnack
    }

    /// Whether on-chip memory has error correction.
    pub fn sramecc(self) -> Feature {
        self.sramecc
    }

    /// The full name that the runtime uses, such as `amdgcn-amd-amdhsa--gfx90a:xnack+`.
    pub fn isa_name(self) -> String {
        format!("amdgcn-amd-amdhsa--{self}")
    }

    /// `features` is as in `:sramecc+:xnack-` or `+xnack+sram-ecc`, in lower case.
    fn with_features(processor: Processor, features: &str) -> Result<Self, ParseError> {
        let mut target = Self::new(processor);
        if let Some(enabled) = features.strip_prefix('+') {
            enabled.split('+').try_for_each(|name| target.parse_feature(&format!("{name}+")))?;
        } else {
            features.split(':').skip(1).try_for_each(|f| target.parse_feature(f.trim()))?;
        }
        Ok(target)
    }

    /// Applies one `name+` or `name-`.
    fn parse_feature(&mut self, text: &str) -> Result<(), ParseError> {
        let bad = || ParseError::BadFeature(text.to_owned());
        let (name, setting) = match (text.strip_suffix('+'), text.strip_suffix('-')) {
            (Some(name), _) => (name, Feature::On),
            (_, Some(name)) => (name, Feature::Off),
            _ => return Err(bad()),
        };
        let (name, slot) = match name {
            "xnack" => ("xnack", &mut self.xnack),
            "sramecc" | "sram-ecc" => ("sramecc", &mut self.sramecc),
            _ => return Err(bad()),
        };
        match slot {
            Feature::Any => *slot = setting,
            Feature::Unsupported => {
                return Err(ParseError::UnsupportedFeature(self.processor, name));
            }
            Feature::On | Feature::Off => return Err(bad()),
        }
        Ok(())
    }
}

impl Feature {
    fn set(self, setting: Self) -> Self {
        match (self, setting) {
            (Self::Unsupported, _) => Self::Unsupported,
            (_, Self::Unsupported) => Self::Any,
            _ => setting,
        }
    }
}

impl From<Processor> for TargetId {
    fn from(processor: Processor) -> Self {
        Self::new(processor)
    }
}

impl FromStr for TargetId {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = text.trim().to_ascii_lowercase();
        let id = match Triple::parse(&text).filter(Triple::is_amd) {
            Some(Triple { target: Some(id), .. }) => id,
            Some(triple) => triple.implied_processor().map_or(&*text, |processor| processor.name()),
            None => &text,
        };
        let (name, features) = split_features(id);
        Self::with_features(name.parse()?, features)
    }
}

/// A name, and the features after it.
fn split_features(text: &str) -> (&str, &str) {
    text.split_at(text.find([':', '+']).unwrap_or(text.len()))
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.processor)?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            match setting {
                Feature::On => write!(f, ":{name}+")?,
                Feature::Off => write!(f, ":{name}-")?,
                Feature::Any | Feature::Unsupported => {}
            }
        }
        Ok(())
    }
}
