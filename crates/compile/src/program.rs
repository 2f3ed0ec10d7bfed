//! Taking several sources to one output, for one target or for many.

use std::collections::HashSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use gpuobj_object::layout::ELF_MAGIC;
use gpuobj_object::{AmdObject, CodeObject, check_fat_binary_targets, write_fat_binary};
use gpuobj_target::TargetId;

use crate::bitcode::Module;
use crate::compiler::Compiler;
use crate::error::{Error, Result};
use crate::job::{Emit, Input, Job, Language, Output};
use crate::options::Options;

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
        match emit {
            Emit::Executable => self.build(job, &[(input, language)], emit),
            _ => self.compile_unlinked(job, input, language, emit),
        }
    }

    /// Takes any number of inputs to one output. Several that pass through LLVM IR are linked as
    /// bitcode, so that calls between them are optimized. An ELF object is linked as it is, whatever
    /// its language is said to be.
    pub fn build(&self, job: &Job, sources: &[(Input, Language)], emit: Emit) -> Result<Output> {
        let options = Options::parse(job, true)?;
        if let Some(target) = options.target {
            sources.iter().try_for_each(|&(input, _)| check_target(input, target))?;
        }
        let (objects, sources): (Vec<_>, Vec<_>) =
            sources.iter().copied().partition(|(input, _)| input.bytes.starts_with(ELF_MAGIC));
        let (assembly, code): (Vec<_>, Vec<_>) =
            sources.into_iter().partition(|&(_, language)| language == Language::Assembly);
        if !matches!(emit, Emit::Relocatable | Emit::Executable) {
            return match objects.iter().chain(&assembly).next() {
                None => self.compile_together(job, &options, &code, emit),
                Some((input, _)) => Err(Error::bad_input(
                    input.name(),
                    "it can only become a relocatable or executable object",
                )),
            };
        }

        let mut steps = Steps::default();
        if let Some((first, _)) = code.first() {
            steps.add(*first, self.compile_together(job, &options, &code, Emit::Relocatable))?;
        }
        for (input, language) in assembly {
            steps.add(input, self.compile_unlinked(job, input, language, Emit::Relocatable))?;
        }
        let inputs: Vec<Input> = steps.inputs().chain(objects.iter().map(|pair| pair.0)).collect();
        steps.then(match (emit, &inputs[..]) {
            (Emit::Executable, _) => self.link_directly(job, &options, &inputs),
            (_, [only]) => Ok(Output::unchanged(*only)),
            _ => self.link_relocatable(&job.bare(), &inputs),
        })
    }

    /// Builds a code object for each target, side by side, and bundles them as `hipcc --genco` does.
    pub fn fat_binary(
        &self,
        job: &Job,
        sources: &[(Input, Language)],
        targets: &[TargetId],
    ) -> Result<Output> {
        let mut seen = HashSet::new();
        let targets: Vec<TargetId> = targets.iter().copied().filter(|&t| seen.insert(t)).collect();
        if targets.is_empty() {
            return Err(Error::Unsupported("a fat binary needs a target".into()));
        }
        check_fat_binary_targets(&targets).map_err(Error::Unsupported)?;
        let results: Vec<_> = targets.iter().map(|_| OnceLock::new()).collect();
        let next = AtomicUsize::new(0);
        let work = || {
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && let Some(&target) = targets.get(index)
            {
                let build = || self.build(&job.clone().target(target), sources, Emit::Executable);
                if results[index].get_or_init(build).is_err() {
                    next.store(targets.len(), Ordering::Relaxed);
                }
            }
        };
        thread::scope(|scope| {
            let cores = thread::available_parallelism().map_or(1, usize::from);
            // If a thread cannot start, the others do its share.
            (1..cores.min(targets.len()))
                .for_each(|_| _ = thread::Builder::new().spawn_scoped(scope, work));
            work();
        });

        let mut bundle = Output { cached: true, ..Output::default() };
        let mut entries = Vec::new();
        // Targets are started in order, so only those after a failure have no result.
        for (target, result) in
            targets.iter().zip(results.into_iter().map_while(OnceLock::into_inner))
        {
            let output = result.map_err(|error| error.after(&bundle.log))?;
            bundle.cached &= output.cached;
            if !bundle.log.contains(&output.log) {
                bundle.log += &output.log;
            }
            entries.push((format!("hipv4-{}", target.isa_name()), output.bytes));
        }
        Ok(Output { bytes: write_fat_binary(&entries), ..bundle })
    }

    fn compile_together(
        &self,
        job: &Job,
        options: &Options,
        sources: &[(Input, Language)],
        emit: Emit,
    ) -> Result<Output> {
        // With `-fgpu-rdc` clang stops at bitcode, and with a bundle it cannot start.
        let needs_link = options.is_relocatable_device_code() && emit == Emit::Relocatable;
        match sources {
            [(input, language)] if !needs_link && !input.is_container() => {
                return self.compile_unlinked(job, *input, *language, emit);
            }
            _ if emit == Emit::Preprocessed => {
                return Err(Error::Unsupported("preprocessing takes exactly one source".into()));
            }
            _ => {}
        }
        let mut steps = Steps::default();
        for &(input, language) in sources {
            let bitcode = match input.is_compiled() {
                true => Ok(Output::unchanged(input)),
                false => self.compile_unlinked(job, input, language, Emit::Bitcode),
            };
            steps.add(input, bitcode)?;
        }
        let rest = options.for_code_generation(job);
        let inputs: Vec<Input> = steps.inputs().collect();
        let linked = steps.then(self.link_bitcode(&rest, &inputs))?;
        let name = sources.first().map(|(input, _)| input.name()).unwrap_or_default();
        let output =
            self.compile_unlinked(&rest, Input::new(&name, &linked.bytes), Language::LlvmIr, emit);
        Ok(output.map_err(|error| error.after(&linked.log))?.after(&linked))
    }
}

/// Refuses an object or bitcode that was built for another GPU, which clang and lld would take.
/// What can't be read is left for them to report.
fn check_target(input: Input, target: TargetId) -> Result<()> {
    let built_for: Vec<TargetId> = if input.bytes.starts_with(ELF_MAGIC) {
        let object = AmdObject::parse(input.bytes.to_vec().into()).ok();
        object.and_then(|object| object.target_id()).into_iter().collect()
    } else {
        let names = Module::parse(input.bytes).and_then(|module| module.processors());
        names.iter().flatten().filter_map(|name| name.parse().ok()).collect()
    };
    let is_foreign = |built: &&TargetId| {
        built.processor() != target.processor() && built.runs_on(target, None).is_err()
    };
    match built_for.iter().find(is_foreign) {
        Some(built) => Err(Error::bad_input(
            input.name(),
            format!("it was built for {built}, not for {target}"),
        )),
        None => Ok(()),
    }
}

/// The results that lead to a later step, each with the name of its source.
#[derive(Default)]
struct Steps(Vec<(String, Output)>);

impl Steps {
    fn add(&mut self, source: Input, result: Result<Output>) -> Result<()> {
        let output = result.map_err(|error| error.after(&self.log()))?;
        self.0.push((source.name().into(), output));
        Ok(())
    }

    fn inputs(&self) -> impl Iterator<Item = Input<'_>> {
        self.0.iter().map(|(name, output)| Input::new(name, &output.bytes))
    }

    fn log(&self) -> String {
        self.0.iter().map(|(_, output)| output.log.as_str()).collect()
    }

    fn then(&self, result: Result<Output>) -> Result<Output> {
        let output = result.map_err(|error| error.after(&self.log()))?;
        Ok(self.0.iter().rev().fold(output, |output, (_, earlier)| output.after(earlier)))
    }
}
