//! Actions: from a set of inputs to a set of results, with a log.

mod compile;
mod disassemble;
mod kind;
mod libraries;
mod old_fence;
mod options;
mod run;
mod spirv;
mod unbundle;
mod unpackage;

use std::time::Instant;

use gpuobj_compile::{Emit, Language};

pub use self::kind::Action;
use self::run::Run;
use crate::log::{self, Level};
use crate::{ActionInfo, DataKind, DataSet, Error, Result, Status};

impl Action {
    /// Runs the action and adds what it makes to `results`, the log too if `info` asks for one.
    pub fn run(self, info: ActionInfo, inputs: DataSet, results: DataSet) -> Result<()> {
        let run = Run::new(self, info, inputs, results)?;
        run.log.note(Level::Debug, || run.describe());
        let start = Instant::now();
        let outcome = run.dispatch();
        if let Err(error) = &outcome {
            run.log.note(Level::Error, || format!("error: {error}"));
        }
        if let Err(error) = log::record_time(self.name(), start.elapsed(), run.settings.version) {
            run.log.warn(format_args!("cannot write the time statistics: {error}"));
        }
        let status = outcome.as_ref().map_or_else(Error::status, |()| Status::Success);
        run.log.note(Level::Debug, || format!("\tReturnStatus: {}\n\n", status.name()));

        let log = run.log.deliver();
        if run.settings.logging {
            run.emit(DataKind::LOG, "comgr.log", log)?;
        }
        outcome
    }
}

impl Run {
    fn dispatch(&self) -> Result<()> {
        let on_request = self.settings.link_device_libraries;
        match self.action {
            Action::Preprocess => self.compile(self.language()?, Emit::Preprocessed, false),
            Action::CompileToBitcode => self.compile(self.language()?, Emit::Bitcode, on_request),
            Action::CompileWithDeviceLibraries => {
                self.compile(self.language()?, Emit::Bitcode, true)
            }
            Action::CompileToRelocatable => self.compile(self.hip_only()?, Emit::Relocatable, true),
            Action::CompileToExecutable => self.compile(self.language()?, Emit::Executable, true),
            Action::OptimizeBitcode => self.compile(Language::LlvmIr, Emit::Bitcode, on_request),
            Action::BitcodeToRelocatable => {
                self.compile(Language::LlvmIr, Emit::Relocatable, on_request)
            }
            Action::BitcodeToAssembly => self.compile(Language::LlvmIr, Emit::Assembly, on_request),
            Action::Assemble => self.compile(Language::Assembly, Emit::Relocatable, false),
            Action::CompileToFatBinary => self.compile_to_fat_binary(),
            Action::LinkBitcode => self.link_bitcode(),
            Action::LinkToRelocatable => self.link_to_relocatable(),
            Action::LinkToExecutable => self.link_to_executable(),
            Action::AddPrecompiledHeaders => self.add_precompiled_header(),
            Action::AddDeviceLibraries => self.add_device_libraries(),
            Action::DisassembleRelocatable => self.disassemble(DataKind::RELOCATABLE),
            Action::DisassembleExecutable => self.disassemble(DataKind::EXECUTABLE),
            Action::DisassembleBytes => self.disassemble(DataKind::BYTES),
            Action::Unbundle => self.unbundle(),
            Action::Unpackage => self.unpackage(),
            Action::CompileToSpirv => self.compile_to_spirv(),
            Action::SpirvToBitcode => self.translate_spirv(),
            Action::SpirvToRelocatable => self.compile_spirv(),
        }
    }

    /// The head of a verbose log, in comgr's layout.
    fn describe(&self) -> String {
        let quote = |option| format!(" {:?}", String::from_utf8_lossy(option));
        format!(
            "amd_comgr_do_action:\n\
             \t  ActionKind: {}\n\
             \t     IsaName: {}\n\
             \t     Options:{}\n\
             \t        Path: {}\n\
             \t    Language: {}\n",
            self.action.name(),
            self.settings.isa.as_ref().map_or("", |isa| &isa.text),
            self.raw_options().into_iter().map(quote).collect::<String>(),
            String::from_utf8_lossy(&self.settings.working_directory),
            self.settings.language.name(),
        )
    }
}
