//! Preparing the device libraries for one compilation.
//!
//! clang gets only the functions that the source seems to call. That is a guess from its words, so
//! the output is checked, and if it lacks a function that we can supply, it is compiled again.
//!
//! The libraries must be linked before optimizing, so that they are inlined and their code for other
//! GPUs goes away. But the optimizer adds calls too, as for OpenCL's printf. What those need is
//! *pinned*: linked although nothing calls it yet.

use std::borrow::Cow;
use std::collections::HashSet;

use gpuobj_target::Processor;
use memchr::memmem;

use super::controls::LibraryOptions;
use super::folder::{DeviceLibraries, default_code_object_version};
use super::symbols::undefined_in;
use crate::bitcode::{self, Module, Subset};
use crate::error::Result;
use crate::job::Language;
use crate::text::words;

/// Old libraries define a `printf` that prints nothing. LLVM writes to OpenCL's printf buffer only in
/// place of calls to one that is undefined.
const PRINTF_STUB: &str = "printf";
/// Since version 20, clang leaves the generic address space out of mangled names.
const GENERIC_QUALIFIER: &[u8] = b"U3AS0";
const FIRST_WITHOUT_QUALIFIER: u32 = 20;

type Names = HashSet<Vec<u8>>;

/// A bitcode file for clang.
pub(crate) struct Library {
    pub name: String,
    pub bytes: Vec<u8>,
    /// Whether it is to be linked whole, and not only as far as it is called.
    pub is_pinned: bool,
}

pub(crate) struct Linking<'a> {
    libraries: &'a DeviceLibraries,
    files: Vec<(&'static str, Vec<u8>)>,
    constants: [bitcode::Constant; 8],
    unqualified: bool,
    /// Functions that stay undefined although the libraries have them.
    withheld: Vec<&'static [u8]>,
    /// Plain names, each of which stands for all its overloads. `None` is everything.
    wanted: Option<Names>,
    /// Symbols, as clang spells them.
    pinned: Names,
}

impl<'a> Linking<'a> {
    pub fn new(
        libraries: &'a DeviceLibraries,
        clang_version: u32,
        language: Language,
        processor: Processor,
        options: LibraryOptions,
    ) -> Result<Self> {
        let version = (options.code_object_version)
            .or(libraries.code_object_version(clang_version, processor))
            .unwrap_or(default_code_object_version(clang_version));
        let faulty = libraries.faults(processor).flat_map(|fault| fault.functions);
        Ok(Self {
            libraries,
            files: libraries.read(language)?,
            constants: options.constants(processor, version),
            unqualified: clang_version >= FIRST_WITHOUT_QUALIFIER,
            withheld: faulty.chain([&PRINTF_STUB]).map(|name| name.as_bytes()).collect(),
            wanted: None,
            pinned: Names::new(),
        })
    }

    /// Leaves out the functions whose names are not among the words of these texts.
    pub fn narrow_to<'t>(&mut self, texts: impl Iterator<Item = &'t [u8]>) {
        let words: HashSet<&[u8]> = texts.flat_map(words).collect();
        self.pinned.extend(words.contains(&b"printf"[..]).then(|| b"__printf_alloc".into()));
        self.wanted = Some(words.into_iter().map(|word| plain_name(word).into()).collect());
    }

    /// The files to link, in order.
    pub fn files(&self) -> Result<Vec<Library>> {
        let modules = self.modules()?;
        let mut files = Vec::new();
        let mut called = HashSet::new();
        for (name, module) in &modules {
            let pinned = |symbol: &[u8]| self.pinned.contains(&*self.spell(symbol));
            let has_pins = !self.pinned.is_empty() && module.defined().any(pinned);
            for is_pinned in has_pins.then_some(true).into_iter().chain([false]) {
                let subset = Subset::new(module, |symbol| match is_pinned {
                    true => pinned(symbol),
                    false if self.withheld.contains(&symbol) => false,
                    false => called.contains(symbol) || self.is_wanted(symbol),
                });
                let subset = subset.map_err(|cause| self.libraries.damaged(name, cause))?;
                called.extend(subset.undefined());
                let bytes = subset.write(
                    |symbol| self.rename(symbol, module),
                    |symbol| is_pinned && pinned(symbol),
                );
                let name = format!("{name}{}.bc", if is_pinned { "-pinned" } else { "" });
                files.push(Library { name, bytes, is_pinned });
            }
        }
        let (_, last) = modules.last().expect("ocml and ockl are always there");
        let bytes = bitcode::constants_module(last, &self.constants);
        files.push(Library { name: "oclc.bc".into(), bytes, is_pinned: false });
        Ok(files)
    }

    /// Takes in what an output lacks, and says whether compiling again would give it more.
    pub fn widen_for(&mut self, output: &[u8]) -> Result<bool> {
        let undefined = undefined_in(output)?;
        if undefined.is_empty() {
            return Ok(false);
        }
        let missing: Vec<Vec<u8>> = (self.modules()?.iter())
            .flat_map(|(_, module)| module.defined())
            .filter(|symbol| !self.withheld.contains(symbol))
            .map(|symbol| self.spell(symbol))
            .filter_map(|symbol| undefined.contains(&*symbol).then(|| symbol.into()))
            .collect();
        let mut is_wider = false;
        // Pinning comes last, when clang was offered everything that it lacks.
        if let Some(wanted) = &mut self.wanted {
            missing.iter().for_each(|symbol| is_wider |= wanted.insert(plain_name(symbol).into()));
        }
        if !is_wider {
            missing.into_iter().for_each(|symbol| is_wider |= self.pinned.insert(symbol));
        }
        Ok(is_wider)
    }

    fn modules(&self) -> Result<Vec<(&'static str, Module<'_>)>> {
        let damaged = |name, cause| self.libraries.damaged(name, cause);
        (self.files.iter())
            .map(|(name, bytes)| Ok((*name, Module::parse(bytes).map_err(|e| damaged(name, e))?)))
            .collect()
    }

    /// A subset may keep more than it was asked to, so a withheld function also loses its name.
    fn rename<'s>(&self, symbol: &'s [u8], module: &Module) -> Cow<'s, [u8]> {
        if self.withheld.contains(&symbol) && module.defined().any(|name| name == symbol) {
            return [symbol, b".withheld"].concat().into();
        }
        self.spell(symbol)
    }

    fn is_wanted(&self, symbol: &[u8]) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted.contains(plain_name(symbol)))
    }

    /// A library's symbol as this clang mangles it. A type that loses its qualifier still counts as
    /// a substitution, so later ones keep their numbers.
    fn spell<'s>(&self, symbol: &'s [u8]) -> Cow<'s, [u8]> {
        let mut symbol = Cow::from(symbol);
        while self.unqualified
            && let Some(at) = memmem::find(&symbol, GENERIC_QUALIFIER)
        {
            symbol.to_mut().drain(at..at + GENERIC_QUALIFIER.len());
        }
        symbol
    }
}

/// `sin` for `_Z3sinDv4_f`.
fn plain_name(symbol: &[u8]) -> &[u8] {
    let demangle = || {
        let rest = symbol.strip_prefix(b"_Z")?;
        let (size, rest) = rest.split_at(rest.iter().position(|c| !c.is_ascii_digit())?);
        rest.get(..str::from_utf8(size).ok()?.parse().ok()?)
    };
    demangle().unwrap_or(symbol)
}
