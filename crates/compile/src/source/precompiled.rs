//! Precompiling a large forced include, such as the 566 KB that hiprtc puts before every source.
//!
//! Clients define other macros for each kernel. So that one precompiled header serves them all, it is
//! built without the macros that it provably never looks at.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use super::closer_look::Clearance;
use super::compilation::Compilation;
use super::hip_headers::HipHeaders;
use super::workspace::{NO_SOURCE, Workspace};
use crate::cache::{Cache, Dependencies, put_field, take_field};
use crate::compiler::base_key;
use crate::job::{Emit, Output};
use crate::options::Flag;
use crate::text::{around, contains, has_word, is_in_word, spliced, words};
use crate::unreported::Gate;

/// Below this size a header is parsed about as fast as it would be loaded.
const WORTHWHILE: u64 = 64 << 10;
/// About how much larger a header is when it is precompiled.
const GROWTH: u64 = 16;
/// Beginnings of options that define macros or read headers in a way that [`Flag`] doesn't follow.
const OTHER_PREPROCESSING: &[&str] =
    &["-D", "-U", "--define-", "--undefine-", "-include", "--include", "-imacros", "--imacros"];
/// Pragmas whose state a precompiled header doesn't keep, each with the one that ends it.
const LOST_PRAGMAS: [(&str, &str); 3] = [
    ("push_macro", "pop_macro"),
    ("visibility push", "visibility pop"),
    ("attribute push", "attribute pop"),
];
/// What else has another effect in a header that is compiled alone.
const LOST_WORDS: [&str; 3] = ["__BASE_FILE__", "__COUNTER__", "clang section"];

/// The first `-include`.
struct Header<'a> {
    compilation: &'a Compilation<'a>,
    cache: &'a Cache,
    space: &'a Workspace<'a>,
    /// Its place among the flags.
    index: usize,
    text: Vec<u8>,
    /// Whether it is HIP's own, which is small but includes megabytes.
    is_hips: bool,
}

/// A precompiled header in the scratch folder.
pub(super) struct Precompiled {
    /// The workspace's flags, with it in the place of the first `-include`.
    pub flags: Vec<Flag>,
    /// The header's warnings.
    pub log: String,
    /// The gate for text that follows it.
    pub gate: Gate,
    pub dependencies: Dependencies,
}

impl Compilation<'_> {
    /// Precompiles the first `-include`, if that is worth it and changes nothing.
    pub(super) fn precompiled_header(
        &self,
        cache: &Cache,
        space: &Workspace,
    ) -> Option<Precompiled> {
        let header = Header::find(self, cache, space).filter(|_| self.allows_precompiling())?;
        let left_out = header.unused_macros();
        let (output, dependencies) = header.precompile(&left_out)?;
        let mut bytes = &output.bytes[..];
        let gate = Gate::decode(take_field(&mut bytes)?);

        let path = space.scratch.write("header.pch", bytes).ok()?;
        // The cache has checked more than clang would, and the files have new times in each folder.
        let options = ["-include-pch", path.to_str()?, "-Xclang", "-fno-validate-pch"];
        let mut flags = space.flags.clone();
        flags[header.index] = Flag::Other(options.map(String::from).into());
        // clang would define the others again after the header, which may have changed them.
        flags.retain(|flag| flag.macro_name().is_none() || is_among(flag, &left_out));
        Some(Precompiled { flags, log: output.log, gate, dependencies })
    }

    fn allows_precompiling(&self) -> bool {
        // Debug information would lose the header's `using` declarations.
        let describes_source = |option: &str| {
            option.starts_with("-g") && !option.starts_with("-gline") && option != "-g0"
        };
        let preprocesses =
            |word: &str| OTHER_PREPROCESSING.iter().any(|start| word.starts_with(start));
        // The header would hold the scratch folder's real path.
        let writes_headers =
            !self.job.includes.is_empty() || matches!(self.hip, Some(HipHeaders::Minimal));
        self.language.has_preprocessor()
            && self.emit != Emit::Preprocessed
            && !self.options.others().any(describes_source)
            && !self.options.other_words().any(preprocesses)
            && !(self.input.on_disk && writes_headers)
    }
}

impl<'a> Header<'a> {
    fn find(compilation: &'a Compilation, cache: &'a Cache, space: &'a Workspace) -> Option<Self> {
        let mut flags = space.flags.iter().enumerate();
        let (index, name) = flags.find_map(|(at, flag)| Some((at, flag.forced_include()?)))?;
        let base = space.scratch.base();
        let path = space.places_of(name).find(|path| base.join(path).is_file())?;
        let size = fs::metadata(base.join(&path)).ok()?.len();
        let is_hips = compilation.hip.as_ref().is_some_and(|hip| hip.is_installed_at(&path));
        if size < WORTHWHILE && !is_hips || !cache.policy.admits(size * GROWTH) {
            return None;
        }
        let text = fs::read(base.join(path)).ok()?;
        Some(Self { compilation, cache, space, index, text, is_hips })
    }

    /// The options' macros that make no difference to the header. Its text gives a guess, and clang
    /// the proof, since a name may come from another file or from token pasting.
    fn unused_macros(&self) -> Vec<String> {
        let flags = &self.space.flags;
        let seems_used = |name: &str| {
            let in_value = |flag: &Flag| {
                flag.macro_value().is_some_and(|value| has_word(value.as_bytes(), name))
            };
            // clang's own macros use reserved names.
            name.starts_with('_')
                || !name.as_bytes().iter().all(is_in_word)
                || has_word(&self.text, name)
                || flags.iter().any(in_value)
        };
        let names = flags.iter().filter_map(Flag::macro_name).filter(|name| !seems_used(name));
        let mut names: Vec<String> = names.map(String::from).collect();
        names.sort();
        names.dedup();
        if names.is_empty() || self.never_meets(&names) { names } else { Vec::new() }
    }

    /// Preprocesses the header with these names poisoned, which makes any use of one an error. The
    /// answer is kept for the names, whatever their values.
    fn never_meets(&self, names: &[String]) -> bool {
        let poison = |name| format!("#ifdef {name}\n#error\n#endif\n#pragma GCC poison {name}\n");
        let poisons: String = names.iter().map(poison).collect();
        let answer = self.recall_or_run(&poisons, names, |mut arguments| {
            arguments.extend(self.space.probe_arguments(&poisons)?);
            arguments.push("-E".into());
            let result = self.run(arguments, "preprocessing");
            let dependencies = match result {
                Some(_) => self.space.dependencies(&self.space.files_read()?)?,
                // A "no" that has gone stale only costs time.
                None => Dependencies::default(),
            };
            let bytes = vec![u8::from(result.is_some())];
            Some((Output { bytes, ..Output::default() }, dependencies))
        });
        answer.is_some_and(|(output, _)| output.bytes == [1])
    }

    /// The entry holds the header's gate as a field, and then the precompiled header.
    fn precompile(&self, left_out: &[String]) -> Option<(Output, Dependencies)> {
        let built = self.recall_or_run("the header itself", left_out, |mut arguments| {
            let clearance =
                self.compilation.look_closer(self.space, &arguments, NO_SOURCE.as_ref());
            let is_unfit = |file: &Path| self.is_renamed(file) || self.loses_state(file);
            let Some(Clearance { gate, .. }) =
                clearance.filter(|found| !found.dependencies.files().any(is_unfit))
            else {
                // An empty entry saves finding that out again.
                let dependencies = self.space.dependencies(&self.space.files_read()?)?;
                return Some((Output::default(), dependencies));
            };
            // The driver has no way to ask for this on HIP's device side. The front end does what it is told last.
            arguments.extend(args!["-S", "-Xclang", "-emit-pch"]);
            let output = self.run(arguments, "precompiling")?;
            let mut bytes = Vec::new();
            put_field(&mut bytes, &gate.encode());
            bytes.extend(output.bytes);
            let dependencies = self.space.dependencies(&self.space.files_read()?)?;
            Some((Output { bytes, ..output }, dependencies))
        });
        let (output, dependencies) = built.filter(|(output, _)| !output.bytes.is_empty())?;
        if output.cached {
            self.compilation.job.note(format_args!("found in the cache: the precompiled header"));
        }
        Some((output, dependencies))
    }

    /// A precompiled header makes paths absolute, and that shows in `__builtin_FILE` and line tables.
    /// Those in the scratch folder are mapped back.
    fn is_renamed(&self, file: &Path) -> bool {
        self.compilation.input.on_disk && file.is_relative()
            || file.to_string_lossy().contains("/./")
    }

    fn loses_state(&self, file: &Path) -> bool {
        let text = self.space.read(file).unwrap_or_default();
        let text = spliced(&text);
        let is_unbalanced = || LOST_PRAGMAS.iter().any(|pair| leaves_open(&text, pair));
        // HIP's header leaves none open, though the C++ library's files push in alternative branches.
        !self.is_hips && is_unbalanced() || LOST_WORDS.iter().any(|word| contains(&text, word))
    }

    fn run(&self, mut arguments: Vec<OsString>, task: &str) -> Option<Output> {
        arguments.extend(self.space.start_lists());
        arguments.extend(args!["-nogpulib", "-Qunused-arguments", NO_SOURCE]);
        self.space.scratch.produce(&self.compilation.toolchain.clang, &arguments, task).ok()
    }

    /// A run of clang on the header alone, without some macros. `run` gets the arguments so far.
    fn recall_or_run(
        &self,
        purpose: &str,
        left_out: &[String],
        run: impl FnOnce(Vec<OsString>) -> Option<(Output, Dependencies)>,
    ) -> Option<(Output, Dependencies)> {
        let compilation = self.compilation;
        let is_later_include = |at, flag: &Flag| at > self.index && flag.forced_include().is_some();
        let flags = (self.space.flags.iter().enumerate())
            .filter(|&(at, flag)| !is_later_include(at, flag) && !is_among(flag, left_out));
        let mut arguments = compilation.leading_arguments();
        let folders = self.space.scratch.aliases().filter(|(ours, _)| ours.ends_with('/'));
        arguments.extend(compilation.prefix_maps(folders));
        arguments.extend(flags.flat_map(|(_, flag)| flag.arguments()));

        let mut key = base_key("precompile", compilation.toolchain, compilation.options);
        key.bytes(purpose).value((&arguments, compilation.folder())).bytes(&self.text);
        if let Some(found) = self.cache.get(&key, self.space.scratch.base()) {
            return Some(found);
        }
        let (output, dependencies) = run(arguments)?;
        self.cache.put(&key, &output, &dependencies);
        Some((output, dependencies))
    }
}

/// Whether text begins a pragma that it doesn't end. Each macro has a stack of its own.
fn leaves_open(text: &[u8], (begin, end): &(&str, &str)) -> bool {
    let begins = around(text, begin).map(|(before, after)| (before.len(), after, 1));
    let ends = around(text, end).map(|(before, after)| (before.len(), after, -1));
    let mut pragmas: Vec<_> = begins.chain(ends).collect();
    pragmas.sort_by_key(|&(position, ..)| position);
    let mut depths: HashMap<_, u32> = HashMap::new();
    for (_, operand, change) in pragmas {
        let name = words(operand).next().filter(|_| begin.ends_with("macro"));
        let depth = depths.entry(name).or_default();
        *depth = depth.saturating_add_signed(change);
    }
    depths.values().any(|&depth| depth > 0)
}

fn is_among(flag: &Flag, macros: &[String]) -> bool {
    flag.macro_name().is_some_and(|name| macros.iter().any(|other| other == name))
}
