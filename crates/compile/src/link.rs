//! The steps that join several inputs.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::bitcode;
use crate::bundles::bitcode_in;
use crate::cache::Dependencies;
use crate::compiler::{Compiler, base_key, recall};
use crate::error::{Error, Result};
use crate::job::{Input, Job, Output};
use crate::make_rule::{RULE, prerequisites};
use crate::options::{Flag, Options};
use crate::removed::{self, Removal};
use crate::scratch::Scratch;
use crate::toolchain::{TRIPLE, Toolchain};
use crate::unreported::linking_reads_files;

/// The first clang that links other bitcode into an input that is bitcode.
pub(crate) const FIRST_TO_LINK_BITCODE: u32 = 17;

/// A program that takes the inputs' paths.
struct Link<'a> {
    program: &'a Path,
    /// The arguments that come before the inputs.
    arguments: Vec<OsString>,
    /// What comes before the path of each input but the first.
    joiner: &'a [&'a str],
    /// What comes before an option for lld, unless lld doesn't run.
    to_lld: Option<&'a str>,
}

impl Compiler {
    /// Joins bitcode into one module, with no optimization. An input may also be a bundle, whose
    /// entry for the job's target is taken, or an archive of bitcode or of bundles.
    pub fn link_bitcode(&self, job: &Job, inputs: &[Input]) -> Result<Output> {
        let options = Options { target: Options::parse(job, true)?.target, ..Options::default() };
        let mut modules = Vec::new();
        for input in inputs {
            modules.extend(bitcode_in(*input, options.target)?);
        }
        for (name, bytes) in modules.iter().filter(|(_, bytes)| bitcode::is_bitcode(bytes)) {
            bitcode::Module::parse(bytes).map_err(|cause| Error::bad_input(name, cause))?;
        }
        let mut inputs: Vec<_> =
            modules.iter().map(|(name, bytes)| Input::new(name, bytes)).collect();
        // As with llvm-link, the result of linking nothing is an empty module.
        if inputs.is_empty() {
            inputs.push(Input::new("empty.ll", br#"target triple = "amdgcn-amd-amdhsa""#));
        }
        self.with_toolchain(options.target, |toolchain| {
            if toolchain.version < FIRST_TO_LINK_BITCODE {
                let needs = format!("linking bitcode needs clang {FIRST_TO_LINK_BITCODE} or newer");
                return Err(Error::Unsupported(format!(
                    "{needs}, not {}",
                    toolchain.clang.display()
                )));
            }
            let mut arguments = args!["-cc1", "-triple", "amdgcn-amd-amdhsa", "-emit-llvm-bc"];
            arguments.extend(args!["-disable-llvm-passes", "-disable-free", "-x", "ir"]);
            let joiner = &["-mlink-bitcode-file"];
            let link = Link { program: &toolchain.clang, arguments, joiner, to_lld: None };
            self.link(job, toolchain, &options, &inputs, link)
        })
    }

    /// Joins object files into one. The job's options are lld's.
    pub fn link_relocatable(&self, job: &Job, inputs: &[Input]) -> Result<Output> {
        let options = Options { target: job.target, ..Options::for_linker(job) };
        self.run_linker(job, &options, inputs, args!["-r"])
    }

    /// Links object files to a code object, in which nothing may be undefined. The job's options
    /// are clang's, so those for lld follow `-Wl,` or `-Xlinker`.
    pub fn link_executable(&self, job: &Job, inputs: &[Input]) -> Result<Output> {
        let options = Options::parse(job, true)?;
        if options.others().next().is_none() {
            return self.link_directly(job, &options, inputs);
        }
        self.with_toolchain(options.target, |toolchain| {
            let mut arguments = toolchain.common_arguments();
            let mut linker = OsString::from("--ld-path=");
            linker.push(toolchain.linker()?);
            arguments.extend(args![TRIPLE, "-nogpulib", linker]);
            arguments.extend(options.target.map(|target| format!("-mcpu={target}").into()));
            arguments.extend(options.flags.iter().flat_map(Flag::arguments));
            arguments.extend(remark_option(inputs).map(|option| format!("-Wl,{option}").into()));
            let link =
                Link { program: &toolchain.clang, arguments, joiner: &[], to_lld: Some("-Wl,") };
            self.link(job, toolchain, &options, inputs, link)
        })
    }

    /// Links to a code object without starting clang, so only the options for lld count.
    pub(crate) fn link_directly(
        &self,
        job: &Job,
        options: &Options,
        inputs: &[Input],
    ) -> Result<Output> {
        let mut arguments = args!["--no-undefined", "-shared"];
        // For inputs that are bitcode.
        let processor = options.target.map(|target| target.processor());
        arguments.extend(processor.map(|name| format!("-plugin-opt=mcpu={name}").into()));
        self.run_linker(job, options, inputs, arguments)
    }

    fn run_linker(
        &self,
        job: &Job,
        options: &Options,
        inputs: &[Input],
        mut arguments: Vec<OsString>,
    ) -> Result<Output> {
        // Code objects are small, and starting a thread for each core takes longer than linking one.
        arguments.push("--threads=1".into());
        arguments.extend(remark_option(inputs).map(OsString::from));
        arguments.extend(options.flags.iter().filter_map(|flag| match flag {
            Flag::Linker(word) => Some(word.into()),
            _ => None,
        }));
        self.with_toolchain(options.target, |toolchain| {
            let program = toolchain.linker()?;
            let arguments = arguments.clone();
            let link = Link { program, arguments, joiner: &[], to_lld: Some("") };
            self.link(job, toolchain, options, inputs, link)
        })
    }

    fn link(
        &self,
        job: &Job,
        toolchain: &Toolchain,
        options: &Options,
        inputs: &[Input],
        link: Link,
    ) -> Result<Output> {
        let Link { program, mut arguments, joiner, to_lld } = link;
        let names: Vec<_> = inputs.iter().take(3).map(Input::name).collect();
        let more = if inputs.len() > names.len() { " and others" } else { "" };
        let task = format!("linking {}{more}", names.join(", "));
        let mut key = base_key("link", toolchain, options);
        key.value((program, &arguments));
        inputs.iter().for_each(|input| _ = key.value(input.name).bytes(input.bytes));
        let cache = self.cache_for(job, options);
        if let Some(output) = recall(cache, &key, job, &task) {
            return Ok(output);
        }

        let mut scratch = Scratch::new(&self.environment, job, true)?;
        if let Some(start) = to_lld.filter(|_| cache.is_some()) {
            arguments.insert(0, format!("{start}--dependency-file={RULE}").into());
        }
        let mut given: Vec<_> = options.files.iter().flat_map(std::path::absolute).collect();
        for (index, input) in inputs.iter().enumerate() {
            let path = scratch.add_numbered(*input, "o")?;
            arguments.extend(joiner.iter().filter(|_| index > 0).map(OsString::from));
            arguments.push(path.clone().into());
            given.push(path);
        }
        let output = scratch.produce(program, &arguments, &task);
        let output = output.map_err(|error| blame_libraries(error, toolchain, options, &task))?;
        refuse_removals(&output, toolchain, &task)?;
        // lld generates code for bitcode, whose inline assembly may read files.
        let reads_unreported = || {
            inputs.iter().any(|input| linking_reads_files(input.bytes))
                || options.names_code_that_reads_files()
        };
        let is_repeatable =
            || to_lld.is_none() || read_only(&scratch, &given) && !reads_unreported();
        if let Some(cache) = cache.filter(|cache| is_repeatable() && cache.prepare()) {
            cache.put(&key, &output, &Dependencies::default());
        }
        Ok(output)
    }
}

/// Whether lld read no files but these. A linker script or `#pragma comment(lib)` can name others.
fn read_only(scratch: &Scratch, given: &[PathBuf]) -> bool {
    let real = |path: &Path| scratch.base().join(path).canonicalize().ok();
    let given: HashSet<_> = given.iter().filter_map(|path| real(path)).collect();
    let is_given = |file: &String| real(file.as_ref()).is_some_and(|file| given.contains(&file));
    let rule = std::fs::read_to_string(scratch.base().join(RULE)).unwrap_or_default();
    prerequisites(&rule).is_some_and(|files| files.iter().all(is_given))
}

fn is_bitcode(input: &Input) -> bool {
    bitcode::is_bitcode(input.bytes)
}

/// The option that makes lld tell of the functions that it removes from inputs that are bitcode.
fn remark_option(inputs: &[Input]) -> Option<String> {
    inputs.iter().any(is_bitcode).then(|| format!("-plugin-opt=-pass-remarks={}", removed::PASS))
}

/// lld has dropped the functions that nothing calls or exports, so any that it removes was needed.
fn refuse_removals(output: &Output, toolchain: &Toolchain, task: &str) -> Result<()> {
    let removals = removed::removals(&output.log);
    if removals.is_empty() {
        return Ok(());
    }
    let names = removals.iter().map(|removal| removal.function);
    let describe = |removal: &Removal| match removal.function {
        "" => ("a private function of the device libraries".into(), removal.feature.into()),
        name => (name.into(), removal.feature.into()),
    };
    Err(Error::RemovedFunction {
        task: task.into(),
        functions: removals.iter().map(describe).collect(),
        libraries: toolchain.device_libraries().ok().and_then(|all| all.old_origin_of(names)),
    })
}

/// Adds to lld's words why a function is undefined, if the device libraries should have had it.
fn blame_libraries(
    mut error: Error,
    toolchain: &Toolchain,
    options: &Options,
    task: &str,
) -> Error {
    if let Error::Failed { log, .. } = &mut error
        && let Ok(libraries) = toolchain.device_libraries()
    {
        let complaints = log.lines().filter(|line| line.contains("error: undefined "));
        let mut undefined = complaints.filter_map(|line| Some(line.split_once("symbol: ")?.1));
        let processor = options.target.map(|target| target.processor());
        let cause = undefined.find_map(|function| libraries.blame(function, processor, task));
        log.extend(cause.map(|cause| format!("note: {cause}\n")));
    }
    error
}
