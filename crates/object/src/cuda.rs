//! The targets that NVIDIA's cubins and PTX state of themselves.

use crate::Elf;
use crate::reader::until_nul;

/// The last `EI_ABIVERSION` with the SM number in the low byte of `e_flags`. Later ones have it in
/// the second byte.
const OLD_ABI_VERSION: u8 = 7;

/// In `e_flags`: the code is for one SM version alone, such as `sm_90a`.
const OLD_ARCH_SPECIFIC: u32 = 0x800;
const ARCH_SPECIFIC: u32 = 0x8;

/// The note with the command line of the tool that wrote the cubin.
const TOOL_NOTE: &str = ".note.nv.tkinfo";

/// PTX states its version and its target first, after comments. This much of it is searched.
const PTX_HEAD_SIZE: usize = 4096;

/// A cubin's target, such as `sm_90a`.
pub fn cubin_target(cubin: &Elf) -> String {
    let flags = cubin.flags();
    let (number, arch_specific) = match cubin.abi_version() {
        ..=OLD_ABI_VERSION => (flags as u8, OLD_ARCH_SPECIFIC),
        _ => ((flags >> 8) as u8, ARCH_SPECIFIC),
    };
    let name = format!("sm_{number}");
    let suffix = match flags & arch_specific {
        0 => suffix_in_command_line(cubin, &name).unwrap_or_default(),
        _ => "a",
    };
    name + suffix
}

/// CUDA 13 leaves the `a` and the `f` out of `e_flags`.
fn suffix_in_command_line(cubin: &Elf, name: &str) -> Option<&'static str> {
    let note = cubin.section_data(cubin.section(TOOL_NOTE)?).ok()?;
    let is_asked_for = |suffix: &&str| {
        memchr::memmem::find(note, format!("-arch {name}{suffix}").as_bytes()).is_some()
    };
    ["a", "f"].into_iter().find(is_asked_for)
}

/// What PTX starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PtxHeader<'a> {
    /// The version of the language, such as `8.4`.
    pub version: &'a str,
    /// What follows `sm_` in the target, such as `90a`.
    pub architecture: &'a str,
}

impl<'a> PtxHeader<'a> {
    /// `None` if the bytes are not PTX.
    pub fn of(data: &'a [u8]) -> Option<Self> {
        let mut rest = until_nul(&data[..data.len().min(PTX_HEAD_SIZE)]);
        let mut directive = |name: &[u8]| {
            let value = without_comments(rest)?.strip_prefix(name)?.trim_ascii_start();
            let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"._".contains(byte);
            let (word, after) = value.split_at(value.iter().take_while(is_in_word).count());
            rest = after;
            str::from_utf8(word).ok()
        };
        let version = directive(b".version")?;
        Some(Self { version, architecture: directive(b".target")?.strip_prefix("sm_")? })
    }

    /// The name that nvcc has for it, such as `compute_90a`.
    pub fn target(&self) -> String {
        format!("compute_{}", self.architecture)
    }
}

/// The text from its first word on, unless it ends within a comment.
fn without_comments(mut text: &[u8]) -> Option<&[u8]> {
    loop {
        text = text.trim_ascii_start();
        let end: &[u8] = match text {
            [b'/', b'/', ..] => b"\n",
            [b'/', b'*', ..] => b"*/",
            _ => return Some(text),
        };
        text = &text[2..];
        text = &text[memchr::memmem::find(text, end)? + end.len()..];
    }
}
