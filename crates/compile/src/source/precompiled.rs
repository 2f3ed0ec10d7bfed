//! Precompiling a large forced include, such as the 566 KB that hiprtc puts before every source.

use std::fs;
use std::path::Path;

use memchr::memmem;

use super::{Compilation, Workspace};
use crate::cache::{Cache, Dependencies};
use crate::compiler::base_key;
use crate::job::{Emit, Output};
use crate::options::Flag;

/// Below this size a header is parsed about as fast as it would be loaded.
const WORTHWHILE: u64 = 64 << 10;

impl Compilation<'_> {
    /// Replaces the first `-include` with a precompiled header, if that is worth it and works. It
    /// gives the header's warnings and the files that went into it.
    pub(super) fn precompiled_header(
        &self,
        cache: &Cache,
        space: &mut Workspace,
    ) -> Option<(String, Dependencies)> {
        let mut flags = space.flags.iter().enumerate();
        let (index, header) = flags.find_map(|(at, flag)| Some((at, flag.forced_include()?)))?;
        let base = space.scratch.base();
        let header = &space.places_of(header).find(|path| base.join(path).is_file())?;
        let size = fs::metadata(base.join(header)).ok()?.len();
        // HIP's own header is small, and includes megabytes.
        let is_large =
            size >= WORTHWHILE || self.hip.as_ref().is_some_and(|hip| hip.is_installed_at(header));
        let possible = self.language.has_preprocessor()
            && self.emit != Emit::Preprocessed
            && !self.options.others().any(|option| ["-include-pch", "-imacros"].contains(&option))
            // Debug information would lose the header's `using` declarations, and so depend on the cache.
            && !self.options.others().any(|o| o.starts_with("-g") && !o.starts_with("-gline") && o != "-g0")
            // It would hold the scratch folder's real path.
            && (!self.input.on_disk || self.job.includes.is_empty());
        if !possible || !is_large || !cache.policy.admits(size * 16) {
            return None;
        }

        // Clients define other macros for each kernel. Those that the header never names are left
        // out, so that one precompiled header serves all. What it includes is known only afterwards.
        let text = fs::read(base.join(header)).ok()?;
        let named_in = |text: &[u8], flag: &Flag| {
            flag.macro_name().is_some_and(|name| has_word(text, name.as_bytes()))
        };
        let flags = space.flags.iter().enumerate();
        let flags = flags.filter(|&(at, flag)| at == index || !matches!(flag, Flag::Include(_)));
        let flags: Vec<&Flag> = flags.map(|(_, flag)| flag).collect();
        let (needed, left_out): (Vec<&Flag>, Vec<&Flag>) =
            flags.iter().partition(|flag| flag.macro_name().is_none() || named_in(&text, flag));
        let mut built = self.precompile(cache, space, &needed, &text)?;
        let matters = |file: &Path| {
            let text = fs::read(base.join(file)).unwrap_or_default();
            left_out.iter().any(|flag| named_in(&text, flag))
        };
        if !left_out.is_empty() && built.1.files().filter(|file| file != header).any(matters) {
            built = self.precompile(cache, space, &flags, &text)?;
        }

        let (output, dependencies) = built;
        let path = space.scratch.write("header.pch", &output.bytes).ok()?;
        // The cache has checked more than clang would, and the files have new times in each folder.
        let words = ["-include-pch", path.to_str()?, "-Xclang", "-fno-validate-pch"];
        space.flags[index] = Flag::Other(words.map(String::from).into());
        Some((output.log, dependencies))
    }

    fn precompile(
        &self,
        cache: &Cache,
        space: &Workspace,
        flags: &[&Flag],
        header: &[u8],
    ) -> Option<(Output, Dependencies)> {
        let mut arguments = self.leading_arguments();
        let mut key = base_key("precompile", self.toolchain, self.options);
        key.value((&arguments, flags, self.folder())).bytes(header);
        if let Some(found) = cache.get(&key, space.scratch.base()) {
            self.job.note(format_args!("found in the cache: the precompiled header"));
            return Some(found);
        }
        arguments.extend(flags.iter().flat_map(|flag| flag.arguments()));
        arguments.extend(space.dependency_arguments());
        // The driver has no way to ask for this on HIP's device side. The front end does what it is told last.
        arguments.extend(args!["-nogpulib", "-S", "-Xclang", "-emit-pch", "/dev/null"]);
        let output =
            space.scratch.produce(&self.toolchain.clang, &arguments, "precompiling").ok()?;
        let dependencies = space.dependencies()?;
        cache.put(&key, &output, &dependencies);
        Some((output, dependencies))
    }
}

fn has_word(text: &[u8], word: &[u8]) -> bool {
    let is_part = |c: Option<&u8>| c.is_some_and(|&c| c.is_ascii_alphanumeric() || c == b'_');
    memmem::find_iter(text, word)
        .any(|at| !is_part(text[..at].last()) && !is_part(text.get(at + word.len())))
}
