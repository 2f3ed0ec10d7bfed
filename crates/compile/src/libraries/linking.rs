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

use gpuobj_target::{Generation, Processor};
use memchr::memmem;
use object::{Object, ObjectSymbol};

use super::{DeviceLibraries, LibraryOptions, default_code_object_version};
use crate::bitcode::{self, Module, Subset};
use crate::error::{Error, Result};
use crate::job::Language;

/// Functions that newer HIP headers call and older libraries lack.
const SUPPLEMENT: &str = include_str!("supplement.cl");
/// Functions that libraries older than gfx11 build from instructions which it dropped. LLVM would
/// leave a call to address zero, with no word of it, so the supplement's are used.
const OUTDATED: [&[u8]; 2] = [b"__ockl_sdot2", b"__ockl_udot2"];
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
    /// The compiled supplement, once it is known to be needed.
    supplement: Option<Vec<u8>>,
    constants: [bitcode::Constant; 8],
    unqualified: bool,
    outdated: &'static [&'static [u8]],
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
        let predate_processor =
            processor.generation() >= Generation::Gfx11 && !libraries.has_isa("1100");
        Ok(Self {
            libraries,
            files: libraries.read(language)?,
            supplement: None,
            constants: options.constants(processor, version),
            unqualified: clang_version >= FIRST_WITHOUT_QUALIFIER,
            outdated: if predate_processor { &OUTDATED } else { &[] },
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
        let (mut files, mut called) = (Vec::new(), HashSet::new());
        for (name, module) in &modules {
            let pinned = |symbol: &[u8]| self.pinned.contains(&*self.spell(symbol));
            let has_pins = !self.pinned.is_empty() && module.defined().any(pinned);
            for is_pinned in has_pins.then_some(true).into_iter().chain([false]) {
                let subset = Subset::new(module, |symbol| match is_pinned {
                    true => pinned(symbol),
                    false if !self.takes(name, symbol, &modules) => false,
                    false => called.contains(symbol) || self.is_wanted(symbol),
                });
                let subset = subset.map_err(|cause| self.libraries.damaged(name, cause))?;
                called.extend(subset.undefined());
                let bytes = subset.write(|name| self.spell(name), |name| is_pinned && pinned(name));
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
    /// `compile` turns OpenCL into bitcode.
    pub fn widen_for(
        &mut self,
        output: &[u8],
        compile: impl FnOnce(&str) -> Result<Vec<u8>>,
    ) -> Result<bool> {
        let mut undefined = undefined_names(output)?;
        undefined.retain(|name| !name.starts_with(b"llvm."));
        if undefined.is_empty() {
            return Ok(false);
        }
        let mut is_wider = false;
        if self.supplement.is_none() && self.gaps()?.iter().any(|name| undefined.contains(name)) {
            self.supplement = Some(compile(SUPPLEMENT)?);
            is_wider = true;
        }
        let missing: Vec<Vec<u8>> = (self.modules()?.iter())
            .flat_map(|(_, module)| module.defined().map(|symbol| self.spell(symbol)))
            .filter_map(|symbol| undefined.contains(&*symbol).then(|| symbol.into()))
            .collect();
        // Pinning comes last, when clang was offered everything that it lacks.
        if let Some(wanted) = &mut self.wanted {
            missing.iter().for_each(|symbol| is_wider |= wanted.insert(plain_name(symbol).into()));
        }
        if !is_wider {
            missing.into_iter().for_each(|symbol| is_wider |= self.pinned.insert(symbol));
        }
        Ok(is_wider)
    }

    /// Adds the supplement if the libraries lack anything that it has.
    pub fn complete(&mut self, compile: impl FnOnce(&str) -> Result<Vec<u8>>) -> Result<()> {
        if !self.gaps()?.is_empty() {
            self.supplement = Some(compile(SUPPLEMENT)?);
        }
        Ok(())
    }

    fn modules(&self) -> Result<Vec<(&'static str, Module<'_>)>> {
        let supplement = self.supplement.iter().map(|bytes| ("supplement", bytes));
        let files = supplement.chain(self.files.iter().map(|(name, bytes)| (*name, bytes)));
        let damaged = |name, cause| self.libraries.damaged(name, cause);
        files
            .map(|(name, bytes)| Ok((name, Module::parse(bytes).map_err(|e| damaged(name, e))?)))
            .collect()
    }

    /// What only the supplement can supply, before it has been added.
    fn gaps(&self) -> Result<HashSet<&'static [u8]>> {
        // A function's name is the last word before `(` on a line that starts with `API`.
        let heads =
            SUPPLEMENT.lines().filter_map(|line| line.strip_prefix("API ")?.split('(').next());
        let mut gaps: HashSet<_> = heads.filter_map(|head| words(head.as_bytes()).last()).collect();
        for (_, module) in self.modules()? {
            module.defined().for_each(|symbol| _ = gaps.remove(symbol));
        }
        gaps.extend(self.outdated);
        Ok(gaps)
    }

    /// Whether a function comes from this library. The supplement only fills gaps.
    fn takes(&self, library: &str, symbol: &[u8], modules: &[(&str, Module)]) -> bool {
        let is_outdated = self.outdated.contains(&symbol);
        let defines = |(_, module): &(&str, Module)| module.defined().any(|name| name == symbol);
        if library == "supplement" {
            is_outdated || !modules[1..].iter().any(defines)
        } else {
            !is_outdated
        }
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

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&c| !c.is_ascii_alphanumeric() && c != b'_').filter(|word| !word.is_empty())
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

/// What IR needs from elsewhere: the names in bitcode, and the lines that hold them in text. Damage
/// is left for clang to report.
pub(crate) fn declared_in_ir(ir: &[u8]) -> Vec<&[u8]> {
    if let Ok(module) = Module::parse(ir) {
        return module.undefined().filter(|name| !name.starts_with(b"llvm.")).collect();
    }
    let is_declaration = |line: &&[u8]| {
        let has = |text| memmem::find(line, text).is_some();
        has(b"declare ") && !has(b"@llvm.") || has(b"@__oclc_")
    };
    ir.split(|&c| c == b'\n').filter(is_declaration).collect()
}

/// What clang's output leaves undefined.
fn undefined_names(output: &[u8]) -> Result<HashSet<&[u8]>> {
    if bitcode::is_bitcode(output) {
        let module = Module::parse(output).map_err(|e| Error::bad_input("clang's output", e))?;
        return Ok(module.undefined().collect());
    }
    if let Ok(file) = object::File::parse(output) {
        let undefined = file.symbols().filter(|symbol| symbol.is_undefined());
        return Ok(undefined
            .filter_map(|symbol| symbol.name_bytes().ok())
            .filter(|name| !name.is_empty())
            .collect());
    }
    // Assembly, or IR as text: every word but those that a line defines.
    let defined = output.split(|&c| c == b'\n').filter_map(|line| {
        let is_ir = line.starts_with(b"define ");
        let name = if is_ir { line.split(|&c| c == b'@').nth(1)? } else { line };
        words(name).next().filter(|word| {
            is_ir || line.strip_prefix(*word).is_some_and(|rest| rest.starts_with(b":"))
        })
    });
    Ok(&words(output).collect::<HashSet<_>>() - &defined.collect())
}
