//! Asking clang's preprocessor whether a result rests on something that clang doesn't report.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::compilation::Compilation;
use super::workspace::{NO_SOURCE, Workspace};
use crate::cache::{Cache, Dependencies};
use crate::compiler::base_key;
use crate::job::Output;
use crate::options::Flag;
use crate::unreported::{Gate, PROBE, is_harmless_message, review};

/// These come after the caller's options, so that the log has one line for each message and note.
const OPTIONS: [&str; 13] = [
    "-E",
    "-dD",
    // clang then writes to the file that we hold open, which outlives its removal after an error.
    "-fno-temp-file",
    "-nogpulib",
    "-Qunused-arguments",
    "-w",
    "-Wno-fatal-errors",
    "-ferror-limit=0",
    "-fmacro-backtrace-limit=0",
    "-fmessage-length=0",
    "-fdiagnostics-format=clang",
    "-fno-caret-diagnostics",
    "-fno-color-diagnostics",
];
/// Beginnings of options with which `-E` prints something other than the tokens that are compiled.
const OTHER_OUTPUT: &[&str] = &[
    "-C",
    "--comments",
    "-dM",
    "--dump",
    "-fdirectives-only",
    "-fkeep-system-includes",
    "-frewrite-",
    "-traditional",
    "--traditional",
];

/// What a closer look gives when it finds nothing.
pub(super) struct Clearance {
    /// The gate for text that follows what was looked at.
    pub gate: Gate,
    pub dependencies: Dependencies,
}

impl Compilation<'_> {
    /// What the compile that has just run rests on, if that is all known. `header` is the gate of its
    /// precompiled header.
    pub(super) fn dependencies(
        &self,
        cache: &Cache,
        space: &Workspace,
        source: &Path,
        header: Option<&Gate>,
    ) -> Option<Dependencies> {
        // Each run of clang replaces these lists.
        let (read, entered) = (space.files_read()?, space.files_entered()?);
        // A pipe must not be opened again.
        if !read.iter().all(|file| space.scratch.base().join(file).is_file()) {
            return None;
        }
        let passes_given = |gate: &Gate| {
            let mut options = self.job.options.iter();
            gate.passes(self.input.bytes) && options.all(|option| gate.passes(option.as_bytes()))
        };
        let passes = |gate: &Gate, files: &[PathBuf]| {
            let passes_file = |file| space.read(file).is_some_and(|text| gate.passes(&text));
            passes_given(gate) && files.iter().map(PathBuf::as_path).all(passes_file)
        };
        let has_forced_include = space.flags.iter().any(|flag| flag.forced_include().is_some());
        let is_plain = match header {
            Some(gate) => passes(gate, &entered),
            None if passes(&Gate::default(), &entered) => true,
            None if has_forced_include && passes_given(&Gate::default()) => {
                let (gate, count) = self.clear_forced_includes(cache, space)?;
                passes(&gate, entered.get(count..)?)
            }
            None => false,
        };
        if is_plain {
            return space.dependencies(&read);
        }
        Some(self.look_closer(space, &self.preprocessor_arguments(space), source)?.dependencies)
    }

    /// Preprocesses a source with these arguments, and judges the outcome.
    pub(super) fn look_closer(
        &self,
        space: &Workspace,
        arguments: &[OsString],
        source: &Path,
    ) -> Option<Clearance> {
        let mut words = self.options.other_words();
        if words.any(|word| OTHER_OUTPUT.iter().any(|start| word.starts_with(start))) {
            return None;
        }
        let path = space.scratch.write("preprocessed", b"").ok()?;
        let mut file = File::open(space.scratch.base().join(&path)).ok()?;
        let mut all = space.probe_arguments(PROBE)?;
        all.extend_from_slice(arguments);
        all.extend(OPTIONS.map(OsString::from));
        all.extend(space.start_lists());
        all.extend(args![source, "-o", path]);
        let (status, log) = space.scratch.run(&self.toolchain.clang, &all).ok()?;
        let has_finished = status.is_none_or(|status| matches!(status.code(), Some(0 | 1)));
        if !has_finished || !log.lines().all(is_harmless_message) {
            return None;
        }
        let mut preprocessed = Vec::new();
        file.read_to_end(&mut preprocessed).ok().filter(|&size| size > 0)?;

        let read = space.files_read()?;
        let texts: Option<Vec<_>> = read.iter().map(|file| space.read(file)).collect();
        let gate = review(&preprocessed, &texts?)?;
        Some(Clearance { gate, dependencies: space.dependencies(&read)? })
    }

    /// Gives the forced includes a closer look that holds for every source. It gives their gate, and
    /// how many files clang enters for them.
    fn clear_forced_includes(&self, cache: &Cache, space: &Workspace) -> Option<(Gate, usize)> {
        let mut key = base_key("forced includes", self.toolchain, self.options);
        self.identify_surroundings(&mut key);
        key.value(self.input.name.parent());
        let found = cache.get(&key, Path::new("")).map(|(output, _)| output);
        let output = found.or_else(|| {
            let arguments = self.preprocessor_arguments(space);
            let Clearance { gate, mut dependencies } =
                self.look_closer(space, &arguments, NO_SOURCE.as_ref())?;
            let count = space.files_entered()?.len();
            let bytes = [&count.to_le_bytes(), &gate.encode()[..]].concat();
            let output = Output { bytes, ..Output::default() };
            dependencies.forget(|path| space.scratch.holds(path));
            cache.put(&key, &output, &dependencies);
            Some(output)
        })?;
        let (count, gate) = output.bytes.split_first_chunk()?;
        Some((Gate::decode(gate), usize::from_le_bytes(*count)))
    }

    /// The compile's own arguments, without a precompiled header and without what says what to write.
    fn preprocessor_arguments(&self, space: &Workspace) -> Vec<OsString> {
        let mut arguments = self.leading_arguments();
        arguments.extend(self.prefix_maps(space.scratch.aliases()));
        arguments.extend(space.flags.iter().flat_map(Flag::arguments));
        arguments
    }
}
