//! LLVM's target triples, with the target ID that may follow one.

use crate::Processor;

/// `architecture-vendor-os-environment-target`, for any vendor's GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Triple<'a> {
    /// Such as `amdgcn`, `amdgpu9.42`, `spirv64` or `nvptx64`.
    pub architecture: &'a str,
    /// Such as `gfx90a:xnack+`, `amdgcnspirv` or `sm_90`. It need not be a known one.
    pub target: Option<&'a str>,
}

impl<'a> Triple<'a> {
    /// Reads an ISA name, such as `amdgpu9.42-amd-amdhsa-unknown-gfx942`. If it is AMD's, it may
    /// also be a bundler's ID.
    pub fn parse(text: &'a str) -> Option<Self> {
        Self::in_bundle_id(text).filter(Self::is_amd).or_else(|| Self::split(text))
    }

    /// Reads a bundler's ID, which has the offload kind first: `hipv4-amdgcn-amd-amdhsa--gfx90a`.
    pub fn in_bundle_id(id: &'a str) -> Option<Self> {
        let (_kind, triple) = id.split_once('-')?;
        Self::split(triple)
    }

    fn split(text: &'a str) -> Option<Self> {
        let mut fields = text.splitn(4, '-');
        let architecture = fields.next()?;
        let _os = fields.nth(1)?;
        let target = fields.next().map(|rest| match rest.split_once('-') {
            // Older IDs have no environment, and a processor's name or features may have a dash.
            Some((_environment, target)) if !rest.starts_with("gfx") => target,
            _ => rest,
        });
        let target = target.filter(|target| !["", "unknown"].contains(target));
        Some(Self { architecture, target })
    }

    /// Whether the architecture is `amdgcn`, or `amdgpu` with or without a version.
    pub fn is_amd(&self) -> bool {
        let is_version = |text: &str| text.bytes().all(is_in_version);
        self.architecture == "amdgcn" || self.version().is_some_and(is_version)
    }

    /// Whether an AMD triple is anywhere in these bytes. Bitcode has its triple in its string table.
    pub fn amd_occurs_in(bytes: &[u8]) -> bool {
        memchr::memmem::find_iter(bytes, b"amdg").any(|start| {
            let rest = &bytes[start..];
            let after_version = rest
                .strip_prefix(b"amdgpu")
                .map(|rest| &rest[rest.iter().take_while(|&&byte| is_in_version(byte)).count()..]);
            // A dash alone is not enough, since attributes have names such as `amdgpu-no-queue-ptr`.
            let is_vendor = |rest: &[u8]| rest.starts_with(b"-amd-") || rest.starts_with(b"-mesa-");
            rest.starts_with(b"amdgcn-") || after_version.is_some_and(is_vendor)
        })
    }

    fn version(&self) -> Option<&'a str> {
        self.architecture.strip_prefix("amdgpu")
    }

    /// The processor that the architecture stands for: gfx942 for `amdgpu9.42`, and
    /// gfx9-4-generic for `amdgpu9.4`.
    pub(crate) fn implied_processor(&self) -> Option<Processor> {
        let version = self.version()?;
        let name = match version.split_once('.') {
            Some((major, chip)) if chip.len() == 2 => format!("gfx{major}{chip}"),
            _ => format!("gfx{}-generic", version.replace('.', "-")),
        };
        Processor::from_name(&name)
    }
}

fn is_in_version(byte: u8) -> bool {
    byte.is_ascii_hexdigit() || byte == b'.'
}
