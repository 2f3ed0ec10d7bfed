//! The step that takes one source, IR file or assembly file through clang.

mod arguments;
mod checks;
mod closer_look;
mod compilation;
mod hip_headers;
mod precompiled;
mod with_libraries;
mod workspace;

use std::path::{Path, PathBuf};

use compilation::Compilation;
use gpuobj_target::TargetId;
use hip_headers::HipHeaders;
use workspace::Workspace;

use crate::cache::{Cache, Dependencies, Key};
use crate::compiler::{Compiler, base_key, recall};
use crate::error::{Error, Result};
use crate::job::{Emit, Input, Job, Language, Output};
use crate::libraries::{DeviceLibraries, LibraryOptions, Linking};
use crate::options::{Flag, Options};
use crate::scratch::Scratch;
use crate::unreported::{assembly_reads_files, ir_reads_files, is_opaque_option};

/// clang's preprocessor passes over it, but LLVM's parsers of IR and assembly don't.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

impl Compiler {
    /// [`Compiler::compile`], for any output that needs no linker.
    pub(crate) fn compile_unlinked(
        &self,
        job: &Job,
        input: Input,
        language: Language,
        emit: Emit,
    ) -> Result<Output> {
        let possible = match language {
            Language::Assembly => emit == Emit::Relocatable,
            _ => emit != Emit::Preprocessed || language.has_preprocessor(),
        };
        if !possible {
            let cause = format!("{language:?} cannot be made {emit:?}");
            return Err(Error::bad_input(input.name(), cause));
        }
        // A copy of IR needs a relative path, since that becomes the module's name.
        let input = match input.bytes.strip_prefix(BYTE_ORDER_MARK) {
            Some(bytes) if language == Language::LlvmIr => Input { bytes, on_disk: false, ..input },
            _ => input,
        };
        let options = Options::parse(job, !input.on_disk)?;
        let result = self.with_toolchain(options.target, |toolchain| {
            let libraries = match &options.library_roots[..] {
                [] => None,
                roots => {
                    DeviceLibraries::first_under(roots.iter().rev().cloned(), toolchain.version)
                }
            };
            let libraries = libraries.as_ref().or(toolchain.device_libraries().ok());
            let hip = (language == Language::Hip)
                .then(|| HipHeaders::new(&self.environment, job, &options));
            let compiler = self;
            let options = &options;
            Compilation { compiler, toolchain, libraries, hip, job, options, input, language, emit }
                .run()
        });
        let is_unoptimized = options.others().rfind(|word| word.starts_with("-O")) == Some("-O0");
        let may_be_dead_code = |error: &Error| {
            matches!(error, Error::RemovedFunction { .. })
                || error.log().contains("Illegal instruction detected")
        };
        match result {
            Err(error) if is_unoptimized && may_be_dead_code(&error) => {
                self.compile_pruning_libraries(job, &options, input, language, emit)
            }
            other => other,
        }
    }

    /// At `-O0` the device libraries keep their branches for other GPUs, and code cannot be generated
    /// for some of those. This optimizes them alone: clang marks the source's own functions `optnone`.
    fn compile_pruning_libraries(
        &self,
        job: &Job,
        options: &Options,
        input: Input,
        language: Language,
        emit: Emit,
    ) -> Result<Output> {
        let bitcode = self.compile_unlinked(job, input, language, Emit::Bitcode)?;
        let job = options.for_code_generation(job).options(["-O1"]);
        let output = self.compile_unlinked(
            &job,
            Input::new(&input.name(), &bitcode.bytes),
            Language::LlvmIr,
            emit,
        );
        Ok(output?.after(&bitcode))
    }

    /// The device libraries as bitcode files with their names, fitted to the target and to the
    /// clang that compiles for it. Link them after the code that calls them, in this order.
    pub fn device_libraries(
        &self,
        target: TargetId,
        language: Language,
        options: LibraryOptions,
    ) -> Result<Vec<(String, Vec<u8>)>> {
        self.with_toolchain(Some(target), |toolchain| {
            let libraries = toolchain.device_libraries()?;
            let processor = target.processor();
            let linking = Linking::new(libraries, toolchain.version, language, processor, options)?;
            Ok(linking.files()?.into_iter().map(|library| (library.name, library.bytes)).collect())
        })
    }
}

impl Compilation<'_> {
    fn run(&self) -> Result<Output> {
        let cache = self.compiler.cache_for(self.job, self.options);
        let key = self.key();
        if let Some(output) = recall(cache, &key, self.job, &self.task()) {
            return Ok(output);
        }
        self.run_anew(cache.filter(|cache| !self.reads_unreported() && cache.prepare()), &key)
    }

    /// Whether it is plain before clang runs that it may read more than it reports.
    fn reads_unreported(&self) -> bool {
        let by_input = match self.language {
            // clang reports the files that it preprocesses for source, but not for assembly.
            Language::Assembly => self.is_preprocessed() || assembly_reads_files(self.input.bytes),
            Language::LlvmIr => ir_reads_files(self.input.bytes),
            _ => self.job.options.iter().any(|option| is_opaque_option(option)),
        };
        let alike: &[&str] = match self.language {
            Language::Assembly => &["assembler"],
            Language::LlvmIr => &["ir"],
            _ => &["cl", "clcpp", "hip", "c", "c++"],
        };
        let is_other_language = self.options.languages().any(|name| !alike.contains(&name));
        by_input || is_other_language || self.options.names_code_that_reads_files()
    }

    /// Runs clang, and stores its result if nothing speaks against that.
    fn run_anew(&self, cache: Option<&Cache>, key: &Key) -> Result<Output> {
        let (space, source) = self.workspace()?;
        let header = cache.and_then(|cache| self.precompiled_header(cache, &space));
        let flags = header.as_ref().map_or(&space.flags, |header| &header.flags);
        let mut arguments = self.leading_arguments();
        arguments.extend(self.output_arguments(&space.scratch));
        arguments.extend(flags.iter().flat_map(Flag::arguments));
        let reports_files = cache.is_some() && self.language.has_preprocessor();
        if reports_files {
            arguments.extend(space.start_lists());
        }
        arguments.push(source.clone().into());

        let header_log = header.as_ref().map_or("", |header| &header.log);
        let result = self.run_checked(&space.scratch, &arguments);
        let mut output = result.map_err(|error| error.after(header_log))?;
        // While clang writes a rule, it takes a missing file in `#embed` for an empty one. The only
        // sign is that it drops the rule.
        if reports_files && space.files_read().is_none() {
            return self.run_anew(None, key);
        }
        output.log.insert_str(0, header_log);
        if self.emit == Emit::Preprocessed {
            output.bytes = space.scratch.restore_line_markers(output.bytes);
        }
        let gate = header.as_ref().map(|header| &header.gate);
        let dependencies = |cache| match reports_files {
            true => self.dependencies(cache, &space, &source, gate),
            false => Some(Dependencies::default()),
        };
        // clang may have read a newer file than the key was made from.
        if let Some(cache) = cache
            && let Some(mut dependencies) = dependencies(cache)
            && self.input.is_current()
        {
            dependencies.extend(header.map(|header| header.dependencies).unwrap_or_default());
            dependencies.forget(|path| space.scratch.holds(path));
            cache.put(key, &output, &dependencies);
        }
        Ok(output)
    }

    fn key(&self) -> Key {
        let mut key = base_key("compile", self.toolchain, self.options);
        self.identify_surroundings(&mut key);
        // Even the options that never reach clang go into HIP's name for the compilation unit.
        key.value((&self.job.options, self.emit, self.links_libraries()));
        self.libraries.iter().for_each(|libraries| libraries.identify(&mut key));
        key.value(self.input.name).bytes(self.input.bytes);
        key
    }

    /// Adds all that the preprocessor is given, other than the source.
    fn identify_surroundings(&self, key: &mut Key) {
        key.value((self.leading_arguments(), &self.options.flags, &self.hip, self.folder()));
        for include in &self.job.includes {
            key.value(include.name).bytes(include.bytes);
        }
    }

    /// Writes the files, and gives the path of the source too.
    fn workspace(&self) -> Result<(Workspace<'_>, PathBuf)> {
        let mut scratch = Scratch::new(&self.compiler.environment, self.job, !self.input.on_disk)?;
        let mut flags = [self.wave_macros(), self.options.flags.clone()].concat();
        flags.retain(|flag| !matches!(flag, Flag::Linker(_)));
        let source = match self.input.bytes.strip_prefix(BYTE_ORDER_MARK) {
            Some(bytes) if !self.is_preprocessed() => {
                scratch.add_numbered(Input { bytes, ..self.input }, "s")?
            }
            _ => scratch.add_source(self.input)?,
        };
        if !self.job.includes.is_empty() {
            let (folder, paths) = scratch.add_includes()?;
            for flag in &mut flags {
                if let Flag::Include(name) = flag
                    && let Some(index) = self.job.includes.iter().rposition(|i| i.name == name)
                {
                    *name = paths[index].clone();
                }
            }
            let source_folder =
                source.parent().filter(|at| *at != Path::new("") && !self.input.on_disk);
            flags.extend(source_folder.map(|at| Flag::Search("-iquote", folder.join(at))));
            flags.push(Flag::Search("-I", folder));
        }
        if let Some(hip) = &self.hip {
            flags.extend(hip.flags(&mut scratch)?);
        }
        Ok((Workspace::new(scratch, flags), source))
    }
}
