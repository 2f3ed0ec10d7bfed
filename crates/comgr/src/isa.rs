//! ISA names in comgr's strict grammar, and the limits that it reports for each processor.

use std::ffi::CString;
use std::sync::LazyLock;

use gpuobj_target::{Feature, Generation, Processor, TargetId};

use crate::{Error, Result};

const PREFIX: &str = "amdgcn-amd-amdhsa--";

/// The name of each known ISA, with no features.
pub fn isa_names() -> &'static [CString] {
    static NAMES: LazyLock<Vec<CString>> = LazyLock::new(|| {
        Processor::all().flat_map(|p| CString::new(TargetId::new(p).isa_name())).collect()
    });
    &NAMES
}

/// A valid ISA name, as it was spelled.
#[derive(Clone, Debug)]
pub(crate) struct IsaName {
    pub text: String,
    pub target: TargetId,
}

impl IsaName {
    /// Unlike [`TargetId`]'s parser this takes only the full name in lower case, and lets a feature
    /// repeat, where the last one counts. Clients rely on being told "no" by it.
    pub(crate) fn parse(name: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(name).into_owned();
        match Self::target(&text) {
            Some(target) => Ok(Self { text, target }),
            None => Err(Error::invalid(format!("{text:?} is not a known ISA name"))),
        }
    }

    fn target(text: &str) -> Option<TargetId> {
        let mut parts = text.strip_prefix(PREFIX)?.split(':');
        let name = parts.next()?;
        let processor = Processor::all().find(|processor| processor.name() == name)?;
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

    /// The entries of the ISA's metadata, but for `Features`.
    pub(crate) fn properties(&self) -> Vec<(&'static str, String)> {
        let processor = self.target.processor();
        let texts = [
            ("Name", self.text.as_str()),
            ("Architecture", "amdgcn"),
            ("Vendor", "amd"),
            ("OS", "amdhsa"),
            ("Environment", ""),
            ("Processor", processor.name()),
            ("Version", "1.0.0"),
        ];
        let Limits { sgprs, vgprs, lds_bytes, lds_banks } = Limits::of(processor);
        let numbers = [
            ("TrapHandlerEnabled", 1),
            ("LocalMemorySize", lds_bytes),
            ("LDSBankCount", lds_banks),
            ("EUsPerCU", 4),
            ("MaxWavesPerCU", 40),
            ("MaxFlatWorkGroupSize", 1024),
            ("SGPRAllocGranule", sgprs.granule),
            ("TotalNumSGPRs", sgprs.total),
            ("AddressableNumSGPRs", sgprs.addressable),
            ("VGPRAllocGranule", vgprs.granule),
            ("TotalNumVGPRs", vgprs.total),
            ("AddressableNumVGPRs", vgprs.addressable),
        ];
        let texts = texts.into_iter().map(|(key, text)| (key, text.to_owned()));
        texts.chain(numbers.map(|(key, number)| (key, number.to_string()))).collect()
    }

    /// The entries of the metadata's `Features` map.
    pub(crate) fn features(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let features = [("sramecc", self.target.sramecc()), ("xnack", self.target.xnack())];
        features.into_iter().filter_map(|(name, setting)| match setting {
            Feature::Unsupported => None,
            Feature::Any => Some((name, "any")),
            Feature::Off => Some((name, "off")),
            Feature::On => Some((name, "on")),
        })
    }
}

#[derive(Clone, Copy)]
struct Registers {
    granule: u32,
    total: u32,
    addressable: u32,
}

/// comgr's figures, which are not the hardware's: gfx942 has 512 VGPRs, and gfx1030 no 40 waves.
/// Clients compare and compute with these, so they stay. `Processor::limits` has the true ones.
struct Limits {
    sgprs: Registers,
    vgprs: Registers,
    lds_bytes: u32,
    lds_banks: u32,
}

impl Limits {
    fn of(processor: Processor) -> Self {
        let registers = |granule, total, addressable| Registers { granule, total, addressable };
        let (generation, name) = (processor.generation(), processor.name());
        let sgprs = match (generation, name) {
            (Generation::Gfx6 | Generation::Gfx7, _) => registers(8, 512, 104),
            (_, "gfx802" | "gfx805") => registers(16, 800, 96),
            (Generation::Gfx8 | Generation::Gfx9, _) => registers(16, 800, 102),
            _ => registers(106, 800, 106),
        };
        let vgprs = match (generation, name) {
            _ if generation < Generation::Gfx10 => registers(4, 256, 256),
            (Generation::Gfx10, _) => registers(8, 256, 256),
            (_, "gfx1250" | "gfx1251") => registers(16, 1024, 1024),
            (Generation::Gfx12, _) | (_, "gfx1100" | "gfx1101" | "gfx1151") => {
                registers(24, 1536, 256)
            }
            _ => registers(16, 1024, 256),
        };
        let (lds_bytes, lds_banks) = match name {
            "gfx702" | "gfx703" | "gfx704" | "gfx705" | "gfx810" => (64 << 10, 16),
            "gfx950" => (160 << 10, 64),
            "gfx1250" | "gfx1251" => (320 << 10, 64),
            _ => (64 << 10, 32),
        };
        Self { sgprs, vgprs, lds_bytes, lds_banks }
    }
}
