//! PTX, the text that NVIDIA's driver compiles for the GPU at hand.

use std::borrow::Cow;

use gpuobj_object::cuda::PtxHeader;
use gpuobj_object::{Error, ErrorKind, Result};

/// A module of PTX. Its kernels have no resources until it is compiled.
#[derive(Clone, Copy, Debug)]
pub struct Ptx<'a> {
    text: &'a [u8],
    header: PtxHeader<'a>,
}

impl<'a> Ptx<'a> {
    /// Reads the directives that it starts with.
    pub fn parse(text: &'a [u8]) -> Result<Self> {
        let not_ptx = || Error::new(ErrorKind::Unrecognized, "not PTX: no .version and .target");
        Ok(Self { text, header: PtxHeader::of(text).ok_or_else(not_ptx)? })
    }

    /// The version of the language, such as `8.4`. An older driver can't compile it.
    pub fn version(&self) -> &'a str {
        self.header.version
    }

    /// The kernels that it defines or declares, as mangled, each once.
    pub fn kernel_names(&self) -> Vec<Cow<'a, str>> {
        const DIRECTIVE: &[u8] = b".entry";
        let text = self.text;
        // Only a word of linkage, such as `.visible`, may stand before the directive on its line.
        let starts_statement = |&at: &usize| {
            let before = text[..at].iter().rev().take(32).take_while(|&&byte| byte != b'\n');
            before.into_iter().all(|byte| byte.is_ascii_lowercase() || b". \t".contains(byte))
        };
        let name = |at: usize| {
            let after = &text[at + DIRECTIVE.len()..];
            let name = after.first()?.is_ascii_whitespace().then(|| after.trim_ascii_start())?;
            let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_$%".contains(byte);
            Some(&name[..name.iter().take_while(is_in_name).count()])
        };
        let directives = memchr::memmem::find_iter(text, DIRECTIVE).filter(starts_statement);
        let mut seen = std::collections::HashSet::new();
        let names =
            directives.filter_map(name).filter(|name| !name.is_empty() && seen.insert(*name));
        names.map(String::from_utf8_lossy).collect()
    }
}
