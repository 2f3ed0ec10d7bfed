//! Preparing the device libraries for one compilation.
//!
//! clang gets only the functions that the source seems to call. That is a guess from its words, so
//! the output is checked, and if it lacks a function that the libraries have, it is compiled again.

use std::borrow::Cow;
use std::collections::HashSet;

use gpuobj_target::Processor;
use memchr::memmem;
use object::{Object, ObjectSymbol};

use super::{DeviceLibraries, LibraryOptions, default_code_object_version};
use crate::bitcode::{self, Module, Subset};
use crate::error::{Error, Result};
use crate::job::Language;

/// Functions that newer HIP headers call and older libraries lack.
const SUPPLEMENT: &str = include_str!("supplement.cl");
/// Since version 20, clang leaves the generic address space out of mangled names.
const GENERIC_QUALIFIER: &[u8] = b"U3AS0";
const FIRST_WITHOUT_QUALIFIER: u32 = 20;

pub(crate) struct Linking<'a> {
    libraries: &'a DeviceLibraries,
    files: Vec<(&'static str, Vec<u8>)>,
    clang_version: u32,
    constants: [bitcode::Constant; 8],
    /// Plain names, each of which stands for all its overloads. `None` is everything.
    wanted: Option<HashSet<Vec<u8>>>,
    /// The plain names that the libraries define and clang was not given, the last time.
    withheld: HashSet<Vec<u8>>,
    /// The compiled supplement, once it is known to be needed.
    supplement: Option<Vec<u8>>,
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
        Ok(Self {
            libraries,
            files: libraries.read(language)?,
            clang_version,
            constants: options.constants(processor, version),
            wanted: None,
            withheld: HashSet::new(),
            supplement: None,
        })
    }

    /// Leaves out the functions whose names are not among the words of these texts.
    pub fn narrow_to<'t>(&mut self, texts: impl Iterator<Item = &'t [u8]>) {
        let words: HashSet<&[u8]> = texts.flat_map(words).collect();
        // A call of printf becomes one of this function, in the optimizer.
        let printf = words.contains(&b"printf"[..]).then_some(&b"__printf_alloc"[..]);
        self.wanted = Some(words.into_iter().chain(printf).map(Vec::from).collect());
    }

    /// The name and contents of each file to link, in order.
    pub fn files(&mut self) -> Result<Vec<(String, Vec<u8>)>> {
        let parse = |name, bytes| Module::parse(bytes).map_err(|e| self.libraries.damaged(name, e));
        let modules = self.files.iter().map(|(name, bytes)| Ok((*name, parse(name, bytes)?)));
        let mut modules: Vec<(&str, Module)> = modules.collect::<Result<_>>()?;
        let mut defined: HashSet<&[u8]> = HashSet::new();
        if let Some(supplement) = &self.supplement {
            defined.extend(modules.iter().flat_map(|(_, module)| module.defined()));
            modules.insert(0, ("supplement", parse("supplement", supplement)?));
        }
        let (mut files, mut called, mut withheld) = (Vec::new(), HashSet::new(), HashSet::new());
        for (name, module) in &modules {
            let subset = Subset::new(module, |symbol| {
                let plain = plain_name(symbol);
                let is_wanted = self.wanted.as_ref().is_none_or(|wanted| wanted.contains(plain));
                if !is_wanted {
                    withheld.insert(plain);
                }
                // The supplement only fills gaps.
                (is_wanted || called.contains(symbol))
                    && !(*name == "supplement" && defined.contains(symbol))
            });
            let subset = subset.map_err(|cause| self.libraries.damaged(name, cause))?;
            called.extend(subset.names().filter(|(_, defined)| !defined).map(|(name, _)| name));
            let unqualified = self.clang_version >= FIRST_WITHOUT_QUALIFIER;
            let bytes =
                subset.write(|name| if unqualified { unqualify(name) } else { name.into() });
            files.push((format!("{name}.bc"), bytes));
        }
        let (_, last) = modules.last().expect("ocml and ockl are always there");
        files.push(("oclc.bc".into(), bitcode::constants_module(last, &self.constants)));
        self.withheld = withheld.into_iter().map(Vec::from).collect();
        Ok(files)
    }

    /// Takes in what an output lacks, and says whether compiling again would give it more.
    /// `compile` turns OpenCL into bitcode.
    pub fn widen_for(
        &mut self,
        output: &[u8],
        compile: impl FnOnce(&str) -> Result<Vec<u8>>,
    ) -> Result<bool> {
        let undefined = undefined_names(output)?;
        let mut missing: Vec<&[u8]> = undefined.iter().map(|name| plain_name(name)).collect();
        let supplied: HashSet<&[u8]> = supplement_names().collect();
        let adds_supplement = self.supplement.is_none()
            && missing.iter().any(|name| supplied.contains(name) && !self.withheld.contains(*name));
        if adds_supplement {
            self.supplement = Some(compile(SUPPLEMENT)?);
        }
        missing.retain(|name| self.withheld.contains(*name) || supplied.contains(name));
        let mut is_wider = adds_supplement;
        if let Some(wanted) = &mut self.wanted {
            missing.into_iter().for_each(|name| is_wider |= wanted.insert(name.into()));
        }
        Ok(is_wider)
    }

    /// Adds the supplement if the libraries lack anything that it has.
    pub fn complete(&mut self, compile: impl FnOnce(&str) -> Result<Vec<u8>>) -> Result<()> {
        let has = |name| self.files.iter().any(|(_, file)| memmem::find(file, name).is_some());
        if !supplement_names().all(has) {
            self.supplement = Some(compile(SUPPLEMENT)?);
        }
        Ok(())
    }
}

/// The functions that the supplement defines: the last word before `(` on each line marked `API`.
fn supplement_names<'a>() -> impl Iterator<Item = &'a [u8]> {
    let heads = SUPPLEMENT.lines().filter_map(|line| line.strip_prefix("API ")?.split('(').next());
    heads.filter_map(|head| words(head.as_bytes()).last())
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

/// The qualified type still counts as a substitution, so later ones keep their numbers.
fn unqualify(name: &[u8]) -> Cow<'_, [u8]> {
    let mut name = Cow::from(name);
    while let Some(at) = memmem::find(&name, GENERIC_QUALIFIER) {
        name.to_mut().drain(at..at + GENERIC_QUALIFIER.len());
    }
    name
}

/// What an object or bitcode leaves undefined. For text, it is every word.
fn undefined_names(output: &[u8]) -> Result<HashSet<&[u8]>> {
    if bitcode::is_bitcode(output) {
        let module = Module::parse(output).map_err(|e| Error::bad_input("clang's output", e))?;
        return Ok(module.undefined().collect());
    }
    Ok(match object::File::parse(output) {
        Ok(file) => {
            let undefined = file.symbols().filter(|symbol| symbol.is_undefined());
            undefined.filter_map(|symbol| symbol.name_bytes().ok()).collect()
        }
        Err(_) => words(output).collect(),
    })
}
