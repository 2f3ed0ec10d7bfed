//! The step that takes one source, IR file or assembly file through clang.

mod arguments;
mod hip_headers;
mod precompiled;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use gpuobj_target::TargetId;
use hip_headers::HipHeaders;

use crate::cache::{Dependencies, Key, is_volatile};
use crate::compiler::{Compiler, base_key, recall};
use crate::error::{Error, Result};
use crate::job::{Emit, Input, Job, Language, Output};
use crate::libraries::{DeviceLibraries, LibraryOptions, Linking, declared_in_ir};
use crate::options::{Flag, Options};
use crate::scratch::Scratch;
use crate::toolchain::Toolchain;

/// clang's preprocessor passes over it, but LLVM's parsers of IR and assembly don't.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

impl Compiler {
    /// Takes one input as far as `emit`. From [`Language::LlvmIr`] to [`Emit::Bitcode`] optimizes,
    /// and from [`Language::Assembly`] to [`Emit::Relocatable`] assembles.
    pub fn compile(
        &self,
        job: &Job,
        input: Input,
        language: Language,
        emit: Emit,
    ) -> Result<Output> {
        if emit == Emit::Executable {
            return self.build(job, &[(input, language)], emit);
        }
        let possible = match language {
            Language::Assembly => emit == Emit::Relocatable,
            _ => emit != Emit::Preprocessed || language.has_preprocessor(),
        };
        if !possible {
            let (from, to) = (format!("{language:?}"), format!("{emit:?}"));
            return Err(Error::bad_input(input.name(), format!("{from} cannot be made {to}")));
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
            let (compiler, options) = (self, &options);
            Compilation { compiler, toolchain, libraries, hip, job, options, input, language, emit }
                .run()
        });
        let is_unoptimized = options.others().rfind(|word| word.starts_with("-O")) == Some("-O0");
        match result {
            Err(error)
                if is_unoptimized && error.log().contains("Illegal instruction detected") =>
            {
                self.compile_pruning_libraries(job, &options, input, language, emit)
            }
            other => other,
        }
    }

    /// At `-O0` the device libraries keep their branches for other GPUs, and some of those cannot be
    /// encoded. This optimizes them alone: clang marks the source's own functions `optnone`.
    fn compile_pruning_libraries(
        &self,
        job: &Job,
        options: &Options,
        input: Input,
        language: Language,
        emit: Emit,
    ) -> Result<Output> {
        let bitcode = self.compile(job, input, language, Emit::Bitcode)?;
        let job = options.for_code_generation(job).options(["-O1"]);
        let output =
            self.compile(&job, Input::new(&input.name(), &bitcode.bytes), Language::LlvmIr, emit);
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
            let (libraries, processor) = (toolchain.device_libraries()?, target.processor());
            let mut linking =
                Linking::new(libraries, toolchain.version, language, processor, options)?;
            if !libraries.match_clang(toolchain.version, processor) {
                let job = Job::new().target(target);
                linking.complete(|text| self.compile_supplement(&job, toolchain, text))?;
            }
            Ok(linking.files()?.into_iter().map(|library| (library.name, library.bytes)).collect())
        })
    }

    fn compile_supplement(&self, job: &Job, toolchain: &Toolchain, text: &str) -> Result<Vec<u8>> {
        // It links into code of any version.
        let job =
            &job.bare().device_libraries(false).options(["-Xclang", "-mcode-object-version=none"]);
        let compilation = Compilation {
            compiler: self,
            toolchain,
            libraries: None,
            hip: None,
            job,
            options: &Options::parse(job, true)?,
            input: Input::new("supplement.cl", text.as_bytes()),
            language: Language::OpenCl20,
            emit: Emit::Bitcode,
        };
        Ok(compilation.run()?.bytes)
    }
}

/// One input, on its way through one toolchain.
struct Compilation<'a> {
    compiler: &'a Compiler,
    toolchain: &'a Toolchain,
    /// Those that were found, even if they are not to be linked now.
    libraries: Option<&'a DeviceLibraries>,
    hip: Option<HipHeaders>,
    job: &'a Job<'a>,
    options: &'a Options,
    input: Input<'a>,
    language: Language,
    emit: Emit,
}

/// A scratch folder that holds the job's includes.
struct Workspace<'a> {
    scratch: Scratch<'a>,
    /// The caller's options, and ours that lead to the includes.
    flags: Vec<Flag>,
    /// When the folder was ready. A file that changed later may not be what clang read.
    started: SystemTime,
}

impl Compilation<'_> {
    fn run(&self) -> Result<Output> {
        let task = self.task();
        let cache = self.compiler.cache_for(self.job, self.options);
        let key = self.key();
        if let Some(output) = recall(cache, &key, self.job, &task) {
            return Ok(output);
        }
        // clang reports what a preprocessor reads, but not for assembly.
        let reads_unseen = self.language == Language::Assembly
            && memchr::memmem::find(self.input.bytes, b"include").is_some();
        let is_repeatable = !reads_unseen && !self.texts().any(is_volatile);
        let cache = cache.filter(|cache| is_repeatable && cache.prepare());

        let (mut space, source) = self.workspace()?;
        let header = cache.and_then(|cache| self.precompiled_header(cache, &mut space));
        let mut arguments = self.leading_arguments();
        arguments.extend(self.output_arguments(&space.scratch));
        arguments.extend(space.flags.iter().flat_map(Flag::arguments));
        let reports_files = cache.is_some() && self.language.has_preprocessor();
        if reports_files {
            arguments.extend(space.dependency_arguments());
        }
        arguments.push(source.into());

        let mut output = self.run_with_libraries(&space.scratch, &arguments, &task);
        let mut dependencies = match reports_files {
            true => space.dependencies(),
            // clang may have read a newer file than the key was made from.
            false => (cache.is_some() && self.input.is_current()).then(Dependencies::default),
        };
        if let Some((log, of_header)) = header {
            output = output.map_err(|error| error.after(&log));
            output.iter_mut().for_each(|output| output.log.insert_str(0, &log));
            dependencies = dependencies.map(|mut all| {
                all.extend(of_header);
                all
            });
        }
        let mut output = output?;
        if self.emit == Emit::Preprocessed {
            output.bytes = space.scratch.restore_line_markers(output.bytes);
        }
        if let Some((cache, mut dependencies)) = cache.zip(dependencies) {
            dependencies.forget(|path| space.scratch.holds(path));
            cache.put(&key, &output, &dependencies);
        }
        Ok(output)
    }

    fn task(&self) -> String {
        let verb = if self.language == Language::Assembly { "assembling" } else { "compiling" };
        let target = self.options.target.map(|target| format!(" for {target}"));
        format!("{verb} {}{}", self.input.name(), target.unwrap_or_default())
    }

    fn is_preprocessed(&self) -> bool {
        self.language.has_preprocessor()
            || self.language == Language::Assembly && self.input.name().ends_with(".S")
    }

    /// The text that the caller gave: the source, the includes and the options.
    fn texts(&self) -> impl Iterator<Item = &[u8]> {
        let inputs = [&self.input].into_iter().chain(&self.job.includes).map(|input| input.bytes);
        inputs.chain(self.job.options.iter().map(String::as_bytes))
    }

    fn key(&self) -> Key {
        let mut key = base_key("compile", self.toolchain, self.options);
        key.value((self.leading_arguments(), &self.options.flags, &self.hip));
        key.value((self.emit, self.links_libraries(), self.folder()));
        self.libraries.iter().for_each(|libraries| libraries.identify(&mut key));
        for input in [&self.input].into_iter().chain(&self.job.includes) {
            key.value(input.name).bytes(input.bytes);
        }
        key
    }

    /// The caller's folder, if clang runs there.
    fn folder(&self) -> Option<PathBuf> {
        self.input.on_disk.then(|| std::env::current_dir().unwrap_or_default())
    }

    /// Writes the files, and gives the path of the source too.
    fn workspace(&self) -> Result<(Workspace<'_>, PathBuf)> {
        let mut scratch = Scratch::new(&self.compiler.environment, self.job, !self.input.on_disk)?;
        let mut flags = self.options.flags.clone();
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
        Ok((Workspace { scratch, flags, started: SystemTime::now() }, source))
    }

    fn links_libraries(&self) -> bool {
        let is_asked = match self.language {
            Language::Assembly => false,
            Language::LlvmIr => self.job.device_libraries == Some(true),
            _ => self.job.device_libraries != Some(false),
        };
        is_asked
            && self.emit != Emit::Preprocessed
            && !["-nogpulib", "--no-offloadlib", "-nostdlib"].iter().any(|o| self.options.has(o))
    }

    fn run_with_libraries(
        &self,
        scratch: &Scratch,
        arguments: &[OsString],
        task: &str,
    ) -> Result<Output> {
        let Toolchain { clang, version, .. } = self.toolchain;
        let run = |first: &[OsString]| scratch.produce(clang, &[first, arguments].concat(), task);
        if self.language == Language::Assembly {
            return run(&[]);
        }
        let is_ir = self.language == Language::LlvmIr;
        let declared = if is_ir { declared_in_ir(self.input.bytes) } else { Vec::new() };
        if !self.links_libraries() || is_ir && declared.is_empty() {
            return run(&args!["-nogpulib"]);
        }
        let libraries = self.libraries.map_or_else(|| self.toolchain.device_libraries(), Ok)?;
        let no_target =
            || Error::Unsupported(format!("{task} needs a target, for the device libraries"));
        let processor = self.options.target.ok_or_else(no_target)?.processor();
        if libraries.match_clang(*version, processor) && !is_ir {
            let mut option = OsString::from("--rocm-device-lib-path=");
            option.push(libraries.folder());
            return run(&[option]);
        }
        let options = LibraryOptions::new(self.options, self.language, processor);
        let mut linking = Linking::new(libraries, *version, self.language, processor, options)?;
        if self.language.is_opencl() {
            linking.narrow_to(self.texts());
        } else if is_ir {
            linking.narrow_to(declared.into_iter());
        }
        loop {
            let mut first = args!["-nogpulib"];
            for library in linking.files()? {
                let path = scratch.write(&library.name, &library.bytes)?;
                let option = if library.is_pinned { "bitcode-file" } else { "builtin-bitcode" };
                first.extend(args!["-Xclang", format!("-mlink-{option}"), "-Xclang", path]);
            }
            let output = run(&first)?;
            let job = self.job.bare().target(processor.into());
            let compile = |text: &str| self.compiler.compile_supplement(&job, self.toolchain, text);
            if !linking.widen_for(&output.bytes, compile)? {
                return Ok(output);
            }
        }
    }
}

impl Workspace<'_> {
    const RULE: &'static str = "gpuobj-rule";

    fn dependency_arguments(&self) -> Vec<OsString> {
        // The driver drops `-MD` on HIP's device side.
        let rule = self.scratch.path(Self::RULE);
        let words = args!["-dependency-file", rule, "-MT", "output", "-sys-header-deps"];
        words.into_iter().flat_map(|word| ["-Xclang".into(), word]).collect()
    }

    /// What the last run of clang read, if its result can be stored.
    fn dependencies(&self) -> Option<Dependencies> {
        let base = self.scratch.base();
        let rule = fs::read_to_string(base.join(self.scratch.path(Self::RULE))).ok()?;
        let search: Vec<&Path> = self.flags.iter().filter_map(Flag::search_folder).collect();
        let forced = self.flags.iter().filter_map(Flag::forced_include);
        let sought = forced.flat_map(|name| self.places_of(name)).collect();
        Dependencies::collect(&rule, base, &search, sought, self.started)
            .filter(|found| !found.files().any(|file| self.scratch.is_left_by(file)))
    }

    /// Where clang looks for a forced include.
    fn places_of(&self, name: &Path) -> impl Iterator<Item = PathBuf> {
        let folders = self.flags.iter().filter_map(Flag::search_folder);
        [Path::new("")].into_iter().chain(folders).map(move |folder| folder.join(name))
    }
}
